"""The key under which a record is stored: a hash of all that it depends on, so that none is reused when stale."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib import metadata

import numpy as np

from ..cohort.cohort import ROW_ARRAYS
from ..imputers.registry import BACKGROUND
from ..settings import Changes
from ..store.records import REFERENCE, Scenario, Slot
from ..study.cohort_plan import CohortPlan
from ..study.cohort_plans import with_development
from ..study.estimators import fingerprint
from ..study.settings import SETTINGS

RESULTS_VERSION = 12
"""Raise it when a change to the code changes stored numbers, so that old and new records never mix."""
_LIBRARIES = (
    "decision-eval",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "numba",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "miceforest",
    "pymc",
)


@cache
def versions() -> dict[str, str]:
    """Of the installed libraries that can change a number."""
    return {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}


def planned_keys(plans: Sequence[CohortPlan]) -> dict[Slot, str]:
    """A key hashes all that a record depends on. Slots are ordered by replicate, so a partial run is balanced."""
    stems: dict[tuple[str, Scenario | None, str], str] = {}
    for plan in with_development(plans):
        study, base = plan.study, f"{data_digest(plan)}-"
        own = {name: fingerprint(estimator) for name, estimator in plan.estimators.items()}
        common = digest_of(_common_inputs(plan), own.get(study.model))
        stems[plan.name, None, REFERENCE] = base + digest_of(
            common, REFERENCE, plan.has_reference, study.parameters.get(BACKGROUND)
        )
        for scenario in plan.scenarios:
            mechanism = repr(plan.mechanism(scenario.mechanism))
            for name in plan.record_names:
                method = plan.method(name)
                used = [plan.recipe.parameters.get(read) for read in method.settings_read]
                stems[plan.name, scenario, name] = base + digest_of(
                    common, mechanism, scenario.rate, name, own.get(method.name), used
                )
    return {
        Slot(cohort, scenario, replicate, name): f"{stem}-{replicate}"
        for replicate in range(plans[0].study.replicates)
        for (cohort, scenario, name), stem in stems.items()
    }


def _common_inputs(plan: CohortPlan) -> list[object]:
    """All that every record of a cohort depends on."""
    settings = plan.study.settings()
    parts = [RESULTS_VERSION, versions(), _content(plan), plan.deleted_columns, repr(plan.terms), repr(plan.equation)]
    parts += [settings.get(name) for name, setting in SETTINGS.items() if setting.about.changes is Changes.EVERY_FIT]
    if first := plan.development:  # the shrinkage follows from the first cohort's own records
        shrunk = sorted(planned_keys([first]).values()) if plan.study.shrinkage == "auto" else None
        parts += [_common_inputs(first), shrunk, plan.study.synthetic]
    return parts


def data_digest(plan: CohortPlan) -> str:
    """Changes with any patient's value, but not with the columns' roles, or the order of rows or columns."""
    cohorts = [own.cohort for own in with_development([plan])]
    tables = [table for cohort in cohorts for table in (cohort.values, cohort.side_values, cohort.events[:, None])]
    columns = (np.sort(np.nan_to_num(cells, nan=np.inf)) for table in tables for cells in table.T)
    return digest_of(sorted({hashlib.sha256(cells.tobytes()).hexdigest() for cells in columns}))[:12]


def _content(plan: CohortPlan) -> str:
    cohort = plan.cohort
    digest = hashlib.sha256(repr((cohort.columns, cohort.targets, cohort.predictors, cohort.outcome)).encode())
    digest.update(repr(cohort.side_columns).encode())
    for array in map(cohort.row_arrays.get, ROW_ARRAYS):
        digest.update(b"-" if array is None else np.nan_to_num(array, nan=np.inf).tobytes())
    return digest.hexdigest()


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
