"""Making a study's cases, and keeping them in the store."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from ..cohort.cohort import Cohort
from ..pipeline.equation import PublishedEquation
from .case import DEVELOPMENT, Case
from .scan import ScanCase
from .store import Store
from .study import Study, make_study


def make_case(
    name: str,
    study: Study,
    cohort: Cohort,
    skipped: Mapping[str, str],
    estimators: Mapping[str, Any],
    equation: PublishedEquation | None,
    first: Cohort | None,
) -> Case:
    """In a validation, `cohort` is the second. The `first` is cross-validated with its real gaps, for shrinkage."""
    development = None
    if first is not None:
        own = study.changed(validate=None, mechanisms=["as-is"], missing_at="both", fold_by=None, subgroups=[])
        development = Case(DEVELOPMENT, own, first, skipped, estimators, equation)
    return (ScanCase if study.scan else Case)(name, study, cohort, skipped, estimators, equation, development)


def with_development(cases: Sequence[Case]) -> Iterator[Case]:
    for case in cases:
        yield from filter(None, (case, case.development))


def description(study: Study, cases: Sequence[Case]) -> dict[str, Any]:
    """What the store needs besides the cohorts to make these cases again, without the study's files."""
    equation = cases[0].equation and TypeAdapter(PublishedEquation).dump_python(cases[0].equation, mode="json")
    return {"study": study.settings(), "skipped": {case.name: case.skipped for case in cases}, "equation": equation}


def stored_cases(store: Store, estimators: Mapping[str, Any]) -> tuple[Study, list[Case]]:
    meta, cohorts = store.meta(), store.cohorts()
    study = make_study(meta["study"])
    equation = TypeAdapter(PublishedEquation).validate_python(meta["equation"]) if meta.get("equation") else None
    first = cohorts.pop(DEVELOPMENT) if study.validate else None
    return study, [
        make_case(name, study.variants()[name], cohort, meta["skipped"][name], estimators, equation, first)
        for name, cohort in cohorts.items()
    ]
