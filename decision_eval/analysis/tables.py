"""The registry of a study's tables. `Results`, the CSV files and the report all get theirs here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from ..cohort.disclosure import Disclosure
from .describe import dropout, patients, run_log
from .develop import answers, calibration, effects, fairness, models, sufficiency
from .estimates import pooled
from .final_model import recommended_model
from .highlights import shown_targets
from .performance import centres, curves, gap_calibration, histograms, methods, thresholds, validation
from .stored import StoredCohort
from .study_analysis import Analysis

Maker = Callable[[Analysis, StoredCohort], pd.DataFrame]
"""Makes one cohort's table, with no rows where it does not apply. It asks `stored.disclosure` about counts and
extremes. Rare levels' names are removed for it."""


@dataclass(frozen=True)
class Csv:
    """How a table is written to the results folder, under its own name."""

    header: str
    """How it starts, which tells it from a user's file of the same name."""
    always: bool = False
    """Whether it is written even without rows."""
    decimals: int | None = 10
    """The last bits of a matrix product depend on the processor."""


@dataclass(frozen=True)
class RegisteredTable:
    make: Maker
    csv: Csv | None = None
    names_cohort: bool = False
    """Whether it gains the column `cohort` even where the study has only one."""
    of_first_cohort: bool = False
    """Whether, in a validation, it tells only of the cohort that the model was developed on."""

    def __call__(self, analysis: Analysis, stored: StoredCohort) -> pd.DataFrame:
        described = stored.developed if self.of_first_cohort else stored
        return described.disclosure.redact.table(analysis.once(self.make, stored))


def _of_patients(describe: Callable[[Disclosure], pd.DataFrame]) -> Maker:
    return lambda _, stored: describe(stored.disclosure)


def _by_centre(describe: Callable[[Disclosure, str | None], pd.DataFrame]) -> Maker:
    return lambda _, stored: describe(stored.disclosure, stored.study.fold_by)


def _shown_dropout(_: Analysis, stored: StoredCohort) -> pd.DataFrame:
    """Of the targets that the report has room for. Each takes a regression, and a wide table has hundreds."""
    return dropout.dropout(stored.disclosure, stored.study.fold_by, shown_targets(stored))


def _of_final_model(part: str) -> Maker:
    return lambda analysis, stored: getattr(analysis.once(recommended_model, stored), part)


TABLES = {
    # The methods.
    "summary": RegisteredTable(Analysis.summary, Csv("mechanism,rate,method,metric", always=True)),
    "replicates": RegisteredTable(methods.replicates, Csv("mechanism,rate,replicate", always=True)),
    "tests": RegisteredTable(methods.tests, Csv("mechanism,rate,metric", always=True, decimals=None)),
    "spread": RegisteredTable(methods.spread),
    "redrawn": RegisteredTable(methods.redrawn),
    "subgroups": RegisteredTable(methods.by_subgroup, Csv("subgroup,level,patients")),
    "histograms": RegisteredTable(histograms.histograms),
    # The run.
    "masks": RegisteredTable(run_log.masks),
    "failures": RegisteredTable(partial(run_log.logged, "failures")),
    "notes": RegisteredTable(partial(run_log.logged, "notes")),
    "costs": RegisteredTable(partial(run_log.logged, "costs")),
    "chosen": RegisteredTable(partial(run_log.logged, "chosen")),
    # The patients.
    "reading": RegisteredTable(_of_patients(patients.reading)),
    "by_outcome": RegisteredTable(_of_patients(patients.by_outcome), names_cohort=True),
    "by_gaps": RegisteredTable(_of_patients(patients.by_gaps)),
    "real_gaps": RegisteredTable(_of_patients(patients.real_gaps)),
    "gap_patterns": RegisteredTable(_of_patients(patients.gap_patterns)),
    "dropout": RegisteredTable(_by_centre(dropout.dropout), names_cohort=True),
    "shown_dropout": RegisteredTable(_shown_dropout),
    "gaps_by_centre": RegisteredTable(_by_centre(dropout.gaps_by_centre)),
    "both_cohorts": RegisteredTable(validation.both_cohorts),
    # Estimates for the cohort.
    "coefficients": RegisteredTable(run_log.ratios, Csv("mechanism,rate,method,term"), of_first_cohort=True),
    "pooled": RegisteredTable(pooled.pooled, Csv("term,ratio,low", decimals=None), of_first_cohort=True),
    "chains": RegisteredTable(pooled.chains, of_first_cohort=True),
    "group_estimates": RegisteredTable(pooled.of_groups, Csv("mechanism,rate,target")),
    # The model.
    "model": RegisteredTable(
        _of_final_model("terms"), Csv("term,coefficient,unshrunk", decimals=None), of_first_cohort=True
    ),
    "model_patient": RegisteredTable(_of_final_model("patient"), of_first_cohort=True),
    "model_about": RegisteredTable(_of_final_model("about"), of_first_cohort=True),
    "curves": RegisteredTable(curves.curves),
    "gap_calibration": RegisteredTable(gap_calibration.gap_calibration),
    "thresholds": RegisteredTable(thresholds.thresholds),
    "validation": RegisteredTable(validation.validation, Csv("imputer,mechanism,rate")),
    "recalibration": RegisteredTable(validation.recalibration, Csv("method,scenario,repair")),
    "centres": RegisteredTable(centres.centres, Csv("row,centre,patients")),
    # A paper about the model.
    "answers": RegisteredTable(answers.answers),
    "models": RegisteredTable(models.models, Csv("model,metric,value")),
    "compared_patients": RegisteredTable(models.compared_patients),
    "model_curves": RegisteredTable(models.model_curves),
    "calibration_curve": RegisteredTable(calibration.calibration_curve),
    "risk_spread": RegisteredTable(calibration.risk_spread),
    "predictor_effects": RegisteredTable(
        effects.effects, Csv("predictor,value,versus", decimals=None), of_first_cohort=True
    ),
    "effect_curves": RegisteredTable(effects.effect_curves, of_first_cohort=True),
    "sample_size": RegisteredTable(sufficiency.sample_size, Csv("criterion,needed")),
    "stability": RegisteredTable(sufficiency.stability),
    "fairness": RegisteredTable(fairness.fairness, Csv("subgroup,level,versus")),
}


def cohort_table(analysis: Analysis, stored: StoredCohort, name: str) -> pd.DataFrame:
    """One cohort's table, after disclosure control. It is made once, so it must not be changed."""
    return analysis.once(TABLES[name], stored)


def table(analysis: Analysis, name: str) -> pd.DataFrame:
    """A new table for all the study's cohorts. With several, it has the column `cohort`."""
    parts = [cohort_table(analysis, stored, name) for stored in analysis.cohorts]
    if len(parts) > 1 or TABLES[name].names_cohort:
        parts = [part.assign(cohort=stored.label) for part, stored in zip(parts, analysis.cohorts, strict=True)]
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
