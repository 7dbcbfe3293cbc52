"""From settings to checked cases, with every default filled in. All problems are found before any work."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics, missingness
from ..cohort.build import build_cohort
from ..cohort.cohort import Cohort
from ..cohort.spec import CohortSpec
from ..errors import InputError, unknown
from ..files.read import read_table
from ..files.table import Problems
from ..imputers import suitability
from ..imputers.registry import METHODS, PAPER_CHALLENGER, Method, checked_parameters
from ..imputers.suitability import default_benchmark
from ..pipeline import formula
from .case import Case, simulated
from .expected import read_expected
from .store import Store
from .study import STORE, Study, make_study, valid_part
from .study_file import BUILT_IN

CANCER_COLUMNS = ["mean radius", "mean texture", "mean smoothness", "mean concavity", "mean symmetry"]


def make_plan(
    settings: Mapping[str, Any], frame: pd.DataFrame | None = None, estimators: Mapping[str, Any] | None = None
) -> tuple[Study, list[Case]]:
    """The study with its defaults filled in, and a case for each of its cohorts."""
    study, found = valid_part(settings)
    problems, cases = Problems(found), []
    with problems:
        for name, variant in study.variants().items():
            with problems:
                cases.append(_case(name, variant, frame, estimators or {}))
    if study.published:
        with problems:
            read_expected(Path(study.published))
    problems.stop()
    if not study.cohorts:
        return cases[0].study, cases
    filled = ("mechanisms", "methods", "benchmark")
    cohorts = {c.name: study.cohorts[c.name] | {key: c.study.settings()[key] for key in filled} for c in cases}
    return study.changed(cohorts=cohorts, threshold=cases[0].study.threshold), cases


def _case(name: str, study: Study, frame: pd.DataFrame | None, estimators: Mapping[str, Any]) -> Case:
    problems, mechanisms, terms, cohort = Problems(_setting_problems(study, estimators)), [], None, None
    for mechanism in study.mechanisms or ():
        with problems:
            mechanisms.append(missingness.parse(mechanism, outcome=study.outcome))
    with problems:
        study = study.changed(parameters=checked_parameters(study.parameters))
    if study.formula:
        with problems:
            terms = formula.parse(study.formula, study.outcome)
    if terms and study.predictors is None and not study.time:
        study = study.changed(predictors=[c for c in formula.columns_of(terms) if c not in study.baseline])
    with problems:
        cohort = _cohort(study, frame, [mechanism.driver for mechanism in mechanisms if mechanism.driver])
    if cohort is not None and not cohort.targets:
        problems.append("No predictor has real gaps, so there is nothing to impute. Name one to delete with --target.")
    if cohort is None or not cohort.targets:
        raise InputError(*problems)

    asked = study.methods or [name for name, method in METHODS.items() if method.quick]
    skipped = {n: reason for n in asked if n in METHODS and (reason := unsuitable(METHODS[n], cohort))}
    if not set(asked) - set(skipped):
        problems.append("No method suits this study. " + " ".join(f"{n}: {reason}" for n, reason in skipped.items()))
    defaults = {
        "methods": study.methods or [name for name in asked if name not in skipped],
        "mechanisms": study.mechanisms or _default_mechanisms(study, cohort),
        "threshold": study.threshold or ("youden" if study.protocol == "apparent" else "event-rate"),
        "benchmark": study.benchmark or default_benchmark(cohort, cohort.targets),
    }
    if not (study.time or study.simulate or cohort.patients is not None):
        names = [cohort.columns[j].name for j in cohort.predictors if j not in cohort.targets]
        defaults["predictors"] = study.predictors or [name for name in names if name not in study.baseline]
        if not study.target:
            defaults["predictors"] = study.predictors or [cohort.columns[j].name for j in cohort.predictors]
    case = Case(name, study.changed(**defaults), cohort, skipped, estimators)
    for mechanism in case.study.mechanisms or ():
        with problems:
            problems += missingness.obstacles(cohort, case.mechanism(mechanism), study.rates)
    problems += _cohort_problems(case)
    problems += _formula_problems(terms, cohort) if terms else []
    problems.stop()
    return case


def _cohort(study: Study, frame: pd.DataFrame | None, drivers: list[str]) -> Cohort:
    if frame is not None:
        return build_cohort(read_table(frame, study), study, drivers)
    if bool(study.data) == bool(study.simulate):
        raise InputError("A study needs one source of patients. Give either 'data' or 'simulate'.")
    if study.data == BUILT_IN:
        from sklearn.datasets import load_breast_cancer

        data = load_breast_cancer(as_frame=True)
        frame = data.data[CANCER_COLUMNS].assign(diagnosis=data.target_names[data.target])
        cohort = _cohort(study, frame, drivers)
        return replace(cohort, reading=replace(cohort.reading, source="Wisconsin breast cancer data"))
    if study.data and not Path(study.data).is_file():
        raise InputError(
            f"There is no file {study.data!r}. Check its name and folder; in a study file, that is 'data'."
        )
    if study.data and Path(study.data).name != STORE:
        return build_cohort(read_table(study.data, study), study, drivers)

    if study.data:  # a study of a DataFrame, which lives on in its results folder
        store = Store(Path(study.data))
        cohort, fixed = next(iter(store.cohorts().values())), make_study(store.meta()["study"]).settings()
    else:
        cohort, fixed = simulated(study, 0), Study().settings()
    now, known = study.settings(), [column.name for column in (*cohort.columns, *cohort.side_columns)]
    problems = [unknown("column", driver, known) for driver in drivers if driver not in known]
    problems += [
        f"Setting {f.name!r} cannot change a simulated or stored cohort. Undo it, or set 'data' to a file."
        for f in fields(CohortSpec)
        if now.get(f.name) != fixed.get(f.name) and f.name != "min_cell"
    ]
    if problems:
        raise InputError(*problems)
    return cohort


def _setting_problems(study: Study, estimators: Mapping[str, Any]) -> Iterator[str]:
    for name in (*(study.methods or ()), *filter(None, [study.benchmark])):
        if name not in METHODS and name not in estimators:
            yield unknown("method", name, METHODS) + " Your own imputer must be passed from Python."
        elif name in METHODS and "pymc" in METHODS[name].needs and not find_spec("pymc"):
            yield f"Method {name!r} needs PyMC. Install the extra 'bayes': pip install '.[bayes]' in the source folder."
    if study.metric not in ("auto", *metrics.DECISIVE):
        yield unknown("metric for the verdict:", study.metric, metrics.DECISIVE)
    for key in ("methods", "mechanisms", "rates"):
        if getattr(study, key) == ():
            yield f"Setting {key!r} is empty. Give at least one, or leave the setting out."
    if study.model != "logistic" and study.model not in estimators:
        yield f"Model {study.model!r} is not 'logistic'. Your own classifier must be passed from Python."
    if study.model != "logistic" and study.ridge:
        yield "Setting 'ridge' applies to the logistic model only. Penalise your classifier by its own settings."
    if study.missing_at != "both" and study.protocol == "apparent":
        yield "Setting 'missing_at' needs new patients, and the apparent protocol has none. Use held-out."
    if not study.outcome and study.cutoff is None:
        given: dict[str, object] = {"formula": study.formula, "ridge": study.ridge, "model": study.model != "logistic"}
        given |= {"threshold": isinstance(study.threshold, float), "metric": study.metric in metrics.DECISION}
        given |= {"tests": study.tests == "paper", "subgroups": study.subgroups}
        yield from (f"Setting {key!r} needs a model. Give --outcome or --cutoff." for key in given if given[key])
    if study.tests == "paper" and study.methods and PAPER_CHALLENGER not in study.methods:
        yield f"The paper's form of the tests compares {PAPER_CHALLENGER!r} with the others. Add it to the methods."


def unsuitable(method: Method, cohort: Cohort) -> str | None:
    return suitability.unsuitable(method, cohort, cohort.targets)


def _default_mechanisms(study: Study, cohort: Cohort) -> list[str]:
    if not study.target and not study.simulate:
        complete = ~np.isnan(cohort.values[:, cohort.targets]).any(axis=1)
        return ["as-is", "pattern"] if not cohort.outcome and complete.any() else ["as-is"]
    if cohort.outcome and not cohort.outcome.derived_from:
        return ["mcar", "mar-1:2", "mar-2:1"]
    target, others = cohort.targets[-1], [j for j in range(len(cohort.columns)) if j not in cohort.targets]
    relation = pd.DataFrame(cohort.values[:, others], columns=others).corrwith(pd.Series(cohort.values[:, target]))
    varied = [j for j in others if len(np.unique(cohort.values[~np.isnan(cohort.values[:, j]), j])) > 1]
    baselines = [
        j for j in varied if cohort.columns[j].score and cohort.columns[j].score == cohort.columns[target].score
    ]
    driver = baselines[0] if baselines else max(varied, key=lambda j: np.nan_to_num(abs(relation[j])), default=None)
    return ["mcar", *([] if driver is None else [f"mar@{cohort.columns[driver].name}"]), "mnar"]


def _cohort_problems(case: Case) -> Iterator[str]:
    study, cohort = case.study, case.cohort
    if study.missing_at != "both" and "as-is" in (study.mechanisms or ()):
        yield "Setting 'missing_at' cannot undo real gaps, so it does not suit as-is. Use the mechanism pattern."
    for name in study.strength if isinstance(study.strength, dict) else ():
        if name not in (study.mechanisms or ()):
            yield unknown("mechanism in 'strength':", name, study.mechanisms or ())
    if study.benchmark in METHODS:
        method = METHODS[str(study.benchmark)]
        if reason := unsuitable(method, cohort) or (not method.fills and "It imputes no values."):
            yield f"Method {study.benchmark!r} cannot be the benchmark. {reason}"
    if study.protocol == "apparent":
        return
    units = len(cohort) if cohort.patients is None else len(np.unique(cohort.patients))
    if study.fold_by:
        groups = cohort.lookup(study.fold_by)[1]
        if cohort.patients is not None and len(np.unique(np.column_stack([cohort.patients, groups]), axis=0)) > units:
            yield f"Some patients have rows in several groups of {study.fold_by!r}, and would be split. Keep one each."
    elif units < 2 * study.folds:
        yield f"There are {units} patients, too few for {study.folds} folds. Use fewer folds or more patients."
    if cohort.outcome and (rarer := min(int((cohort.events == level).sum()) for level in (0, 1))) < max(study.folds, 3):
        yield f"The rarer outcome has {rarer} patients, too few for {study.folds} folds. It needs one per fold, and 3."


def _formula_problems(terms: tuple[formula.Term, ...], cohort: Cohort) -> Iterator[str]:
    predictors = {cohort.columns[j].name: j for j in cohort.predictors}
    for factor in dict.fromkeys(factor for term in terms for factor in term):
        if (j := predictors.get(factor.column)) is None:
            yield unknown("predictor in the formula:", factor.column, predictors)
        elif factor.function and cohort.columns[j].categorical:
            yield f"The formula takes {factor.function}() of {factor.column!r}, which has levels. Use it as it is."
        elif outside := formula.outside_domain(factor, cohort.values[:, j]):
            yield outside
    for name, j in predictors.items():
        if j in cohort.targets and name not in formula.columns_of(terms):
            yield f"Target {name!r} is not in the formula, so its imputation could not matter. Add it."
