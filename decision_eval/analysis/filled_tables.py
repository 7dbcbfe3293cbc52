"""Filling a file's gaps: one table, or draws for analysis or for testing predictions."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..cohort.new_data.patients import NewPatients
from ..cohort.new_data.second import outcomes_of
from ..deployment.reader import Reading, require_a_usable_row, stacked
from ..errors import InputError, RunError, unknown
from ..files.table import listed
from ..files.write import require_room
from ..final.fit import fitted_filler
from ..imputers.registry import FOR_ANALYSIS
from ..missingness.masks import FEWEST_LEFT
from ..numerics.arrays import Floats
from ..seeds import row_keys
from ..study.cohort_plan import CohortPlan
from .estimates.pooled import analysis_draws
from .final_model import chosen, reader_of, recommended
from .study_analysis import Analysis

PURPOSES = ("analysis", "prediction")
SINGLE = (
    "A single filled table treats its guesses as data, so it understates uncertainty. For an analysis, use `draws`."
)
FOR_PREDICTION = "These draws are for testing predictions: they never saw an outcome, and would shrink associations."
WITH_OUTCOME = "These draws are for analysis: they used the outcome, so never test predictions on them."
WITHOUT_OUTCOME = "These draws are for analysis of this file's columns. They used no separate outcome."


class Imputed(NamedTuple):
    frame: pd.DataFrame
    patients: NewPatients
    method: str
    fitted_on: int
    """Rows."""
    kind: str
    """What the table may be used for, in words."""
    notes: list[str]


def impute(
    analysis: Analysis,
    data: Any,
    method: Any,
    draws: bool,
    purpose: str | None,
    mids: bool,
    reading: Reading,
    output: Path | None = None,
) -> Imputed:
    """One table by the recommended method, or the best that imputes. Draws, by default, by multiple imputation.

    If the table is meant for an `output` that cannot hold it, that is said before anything is fitted.
    """
    if purpose not in (None, *PURPOSES):
        raise InputError(unknown("purpose", str(purpose), PURPOSES))
    draws = draws or mids or purpose == "analysis"
    plan, name = chosen(analysis, method or (FOR_ANALYSIS if draws else _best_that_fills(analysis)))
    if not plan.method(name).fills:
        raise InputError(f"Method {name!r} imputes no values. Choose another with `method`.")
    is_multiple = plan.method(name).carries_uncertainty(plan.study.parameters)
    if not is_multiple and (mids or purpose == "analysis"):
        raise InputError(f"Method {name!r} gives one value per gap, which no analysis can pool. Use {FOR_ANALYSIS}.")
    reader = reader_of(plan)
    patients = reader.read(data, reading, range(len(plan.cohort.columns)), plan.cohort)
    require_a_usable_row(patients)
    if output:
        tables_written = (plan.method(name).draws(plan.study.parameters) if draws and is_multiple else 1) + mids
        require_room(output, len(patients.table.frame) * tables_written)
    if holds := plan.method(name).holds:
        warnings.warn(f"The fitted {name} imputer holds patient data ({holds}). Protect its output.", stacklevel=3)
    y = outcomes_of(patients, plan.cohort, plan.study) if draws and is_multiple else None
    if y is not None and not plan.method(name).uses_outcome(apparent=False):
        if purpose == "analysis":
            raise InputError(f"Method {name!r} never sees the outcome, so it shrinks associations. Use {FOR_ANALYSIS}.")
        purpose = "prediction"
    if draws and is_multiple and (purpose or _purpose(plan, patients, y)) == "analysis":
        tables, notes = _for_analysis(plan, name, patients, y)
        kind = WITHOUT_OUTCOME if y is None else WITH_OUTCOME
        return Imputed(stacked(patients, tables, mids), patients, name, len(patients.values), kind, notes)
    filler, notes = fitted_filler(plan.recipe, plan.cohort.values, plan.method(name), plan.final_seed)
    kind = FOR_PREDICTION if draws and is_multiple else SINGLE
    return Imputed(reader.filled(patients, filler, draws, mids), patients, name, len(plan.cohort), kind, notes)


def _purpose(plan: CohortPlan, patients: NewPatients, y: Floats | None) -> str:
    """Analysis for the study's own patients, and prediction for those without outcomes. Others could be either."""
    cohort, outcome = plan.cohort, plan.cohort.outcome
    scores = [j for j, column in enumerate(cohort.columns) if outcome and column.name in outcome.derived_from]
    has_outcome = y is not None or not np.isnan(patients.values[:, scores]).all()
    known = outcome.known(y) if outcome and y is not None else slice(None)
    is_own = set(row_keys(cohort.values).tolist()) == set(row_keys(patients.values[known]).tolist())
    if is_own and (has_outcome or not outcome):
        return "analysis"
    if has_outcome:
        raise InputError(
            f"{patients.table.name} holds an outcome, and is not the study's own cohort. Say what the draws are for: "
            '`purpose="analysis"` uses the outcome, as a regression on them needs. '
            '`purpose="prediction"` does not, as the '
            "outcome would leak into a test of predictions."
        )
    return "prediction"


def _for_analysis(plan: CohortPlan, method: str, patients: NewPatients, y: Floats | None) -> tuple[Floats, list[str]]:
    """From these patients alone, so they must have what there is to learn from."""
    cohort, outcome = plan.cohort, plan.cohort.outcome
    if outcome and y is None and not outcome.derived_from:
        raise InputError(f"Draws for analysis need the outcome, {outcome.name!r}. Without it they shrink associations.")
    recorded = (~np.isnan(patients.values)).sum(axis=0)
    if few := [column.name for column, count in zip(cohort.columns, recorded, strict=True) if count < FEWEST_LEFT]:
        raise InputError(
            f"Draws for analysis come from the file's own values, and {listed(map(repr, few))} has too few."
        )
    try:
        draws = analysis_draws(plan, patients.values, y, method)
    except ValueError as error:
        raise RunError(f"{method} could not be fitted on these patients: {error}.") from error
    return draws.tables, sorted(draws.notes)


def _best_that_fills(analysis: Analysis) -> str:
    plan, name = analysis.cohorts[0].plan, recommended(analysis)
    if plan.method(name).fills:
        return name
    verdict = analysis.verdict
    if not (instead := verdict.best_of([other for other in plan.methods if plan.method(other).fills])):
        raise InputError(f"The recommended {name} imputes no values. Choose another with `method`.")
    text = f"The recommended {name} imputes nothing. Using {instead.method}, the best method that does."
    warnings.warn(f"{text} {verdict.loss_in_words(instead)}", stacklevel=4)
    return instead.method
