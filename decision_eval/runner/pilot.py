"""How long a study will take, from one fold of each method on a part of the cohort."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..imputers.registry import FOR_ANALYSIS
from ..study.cohort_plan import CohortPlan
from ..study.cohort_plans import with_development
from ..study.settings import OWN_REGRESSION
from .work import run_task

PILOT_ROWS, FIRST_WIDTH = 5000, 32
PATIENCE = 0.5
"""CPU seconds after which the pilot takes no more columns."""
POOLING = 2.5
"""The cost of the draws for analysis, in folds of their method."""
SCORING = 0.15
"""CPU seconds to score a million stored risks."""


def expected_duration(plans: Sequence[CohortPlan], workers: int) -> tuple[float, bool]:
    """In seconds, and whether it is extrapolated from fewer columns."""
    work, extrapolated = 0.0, False
    for plan in with_development(plans):
        (size, width), study = plan.cohort.values.shape, plan.study
        _one_fold(_part(replace(plan, study=study.changed(tuning="none")), 200, 8))  # loads the libraries
        seconds, columns = _of_all_columns(plan, None)
        folds = plan.masked_cohort(None, 0).folds.max() + 1 if study.protocol == "held-out" else 1
        scoring = len(plan.record_names) * (SCORING * size / 1e6 + 2e-4)
        work += len(plan.scenarios) * (
            seconds * _growth(size) * (folds * study.replicates + 1) + scoring * study.replicates
        )
        extrapolated |= columns < width
    return work / workers + _pooling(plans[0].development or plans[0]), extrapolated


def _growth(rows: int) -> float:
    """Ten times the rows cost about 13 times as much, as they outgrow the processor's cache."""
    return max(rows / PILOT_ROWS, 1) ** 1.12


def _pooling(plan: CohortPlan) -> float:
    """The report's draws for analysis, which one core makes."""
    if plan.study.scan or not plan.pools:
        return 0.0
    incomplete = tuple(np.flatnonzero(np.isnan(plan.cohort.values).any(axis=0)).tolist())
    study = plan.study.changed(mechanisms=["as-is"], target=[], tuning="none", protocol="held-out")
    as_is = replace(plan, study=study, cohort=replace(plan.cohort, targets=incomplete))
    return POOLING * _of_all_columns(as_is, [FOR_ANALYSIS])[0] * _growth(len(plan.cohort))


def _of_all_columns(plan: CohortPlan, methods: Sequence[str] | None) -> tuple[float, int]:
    """The seconds of one fold, and the columns that were timed. They are doubled while that is quick."""
    width = len(plan.cohort.columns)
    columns, before = width if width <= 2 * FIRST_WIDTH else FIRST_WIDTH, None
    while True:
        seconds = _one_fold(_part(plan, PILOT_ROWS, columns), methods)
        if columns >= width:
            return seconds, width
        if before and seconds > PATIENCE:
            # Of the time, some is fixed, some grows with the columns, and some with their square.
            least = 1.0 if plan.study.scan and plan.study.target else 1.5  # those targets are as many at any width
            power = min(max(math.log2(seconds / before), least), 3.0)
            return seconds * (width / columns) ** power, columns
        columns, before = 2 * columns, seconds


def _one_fold(plan: CohortPlan, methods: Sequence[str] | None = None) -> float:
    start = time.process_time()
    run_task(plan, plan.scenarios[len(plan.scenarios) // 2], 0, methods or plan.record_names, folds=1)
    return time.process_time() - start


def _part(plan: CohortPlan, rows: int, columns: int) -> CohortPlan:
    """The rows are in random order, so the first are a sample."""
    plan = replace(plan, development=None)  # a fold of the second cohort stands in for the fit on the first
    cohort = plan.cohort
    first_rows: dict[str, Any] = {name: array[:rows] for name, array in cohort.row_arrays.items()}
    cohort = replace(cohort, **first_rows)
    if columns >= (width := len(cohort.columns)):
        return replace(plan, cohort=cohort)
    # Counted from the end, where the targets are, so that their share of the columns stays about the same.
    kept = sorted({width - 1 - k * width // columns for k in range(columns)} | {cohort.targets[-1]})
    narrow = replace(
        cohort,
        columns=tuple(replace(cohort.columns[j], derived=None) for j in kept),
        values=cohort.values[:, kept],
        targets=tuple(place for place, j in enumerate(kept) if j in cohort.targets),
        predictors=tuple(place for place, j in enumerate(kept) if j in cohort.predictors),
    )
    mechanisms = ["as-is" if scenario.rate is None else "mcar" for scenario in plan.scenarios]
    scanned = [narrow.columns[j].name for j in narrow.predictors[: len(plan.study.target)]] if plan.study.scan else []
    study = plan.study.changed(
        formula=None, added=[], model=OWN_REGRESSION, assume=[], target=scanned, mechanisms=mechanisms, strength=1
    )
    return replace(plan, study=study, cohort=narrow, equation=None)
