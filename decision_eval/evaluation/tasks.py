"""What a study still has to compute: planned keys minus stored keys."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib import metadata
from typing import NamedTuple

import numpy as np

from ..imputers.registry import BACKGROUND, METHODS
from .case import Case
from .cases import with_development
from .estimators import fingerprint
from .records import MASK, REFERENCE, Scenario, Slot

RESULTS_VERSION = 7
"""Raise it when a change to the code changes stored numbers, so that old and new records never mix."""
TASKS_PER_WORKER = 4
SHARED_CELLS = 200_000
"""In a larger cohort, all methods' fits are too many to hold at once, and to lose in an interruption."""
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
_SHAPING = (
    "simulate",
    "protocol",
    "folds",
    "fold_by",
    "seed",
    "missing_at",
    "formula",
    "ridge",
    "tuning",
    "min_cell",
    "log_scale",
    "scan",
)


class Task(NamedTuple):
    cohort: str
    scenario: Scenario | None
    replicate: int
    methods: tuple[str, ...]


@cache
def versions() -> dict[str, str]:
    """Of the installed libraries that can change a number."""
    return {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}


def planned_keys(cases: Sequence[Case]) -> dict[Slot, str]:
    """A key hashes all that a record depends on. Slots are ordered by replicate, so a partial run is balanced."""
    stems: dict[tuple[str, Scenario | None, str], str] = {}
    for case in with_development(cases):
        study, base = case.study, f"{data_digest(case)}-"
        own = {name: fingerprint(estimator) for name, estimator in case.estimators.items()}
        shaping = _digest(_shaping(case), own.get(study.model))
        stems[case.name, None, REFERENCE] = base + _digest(
            shaping, REFERENCE, case.has_reference, study.parameters.get(BACKGROUND)
        )
        for scenario in case.scenarios:
            mechanism = repr(case.mechanism(scenario.mechanism))
            for name in case.record_names:
                method = case.method(name)
                used = [case.recipe.parameters.get(read) for read in method.settings_read]
                stems[case.name, scenario, name] = base + _digest(
                    shaping, mechanism, scenario.rate, name, own.get(method.name), used
                )
    return {
        Slot(cohort, scenario, replicate, name): f"{stem}-{replicate}"
        for replicate in range(cases[0].study.replicates)
        for (cohort, scenario, name), stem in stems.items()
    }


def _shaping(case: Case) -> list[object]:
    """All that every record of a case depends on."""
    settings = case.study.settings()
    parts = [RESULTS_VERSION, versions(), _content(case), case.deleted_columns, repr(case.terms), repr(case.equation)]
    parts += [settings.get(key) for key in _SHAPING]
    if first := case.development:  # the shrinkage follows from the first cohort's own records
        shrunk = sorted(planned_keys([first]).values()) if case.study.shrinkage == "auto" else None
        parts += [_shaping(first), shrunk, case.study.synthetic]
    return parts


def pending(
    cases: Mapping[str, Case], plan: Mapping[Slot, str], stored: Collection[str], workers: int | None = None
) -> list[Task]:
    """A task per family of methods. Where that still leaves plenty for the `workers`, the quick families share one."""
    slots = [slot for slot, key in plan.items() if slot.cohort in cases and key not in stored]
    plenty = workers is not None and len({slot[:3] for slot in slots if slot.scenario}) >= TASKS_PER_WORKER * workers
    groups: dict[tuple[str, Scenario | None, int, str], list[str]] = defaultdict(list)
    for slot in slots:
        groups[(*slot[:3], _family(cases[slot.cohort], slot.method, plenty))].append(slot.method)
    return [Task(cohort, scenario, r, tuple(names)) for (cohort, scenario, r, _), names in groups.items()]


def _family(case: Case, name: str, may_share: bool) -> str:
    """Methods in one task share each fold's masks, encoding, design and warm start."""
    method = case.method(name)
    is_quick = method.quick and name in METHODS and case.study.tuning == "none"
    shares = may_share and is_quick and case.cohort.values.size <= SHARED_CELLS
    return "simple" if name == MASK or shares else method.family


def data_digest(case: Case) -> str:
    """Changes with any patient's value, but not with the columns' roles, or the order of rows or columns."""
    cohorts = [own.cohort for own in with_development([case])]
    tables = [table for cohort in cohorts for table in (cohort.values, cohort.side_values, cohort.events[:, None])]
    columns = (np.sort(np.nan_to_num(cells, nan=np.inf)) for table in tables for cells in table.T)
    return _digest(sorted({hashlib.sha256(cells.tobytes()).hexdigest() for cells in columns}))[:12]


def _content(case: Case) -> str:
    cohort = case.cohort
    digest = hashlib.sha256(repr((cohort.columns, cohort.targets, cohort.predictors, cohort.outcome)).encode())
    digest.update(repr(cohort.side_columns).encode())
    for array in (cohort.values, cohort.y, cohort.patients, cohort.side_values):
        digest.update(b"-" if array is None else np.nan_to_num(array, nan=np.inf).tobytes())
    return digest.hexdigest()


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
