"""A study's tables and verdict, scored on demand from its stored predictions."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from .. import metrics
from ..cohort.cohort import Cohort
from ..evaluation.records import Scenario
from ..evaluation.study import Study
from . import describe, tables
from .ledger import ledger
from .ranking import decide
from .scores import Scores, score
from .stored import Stored
from .verdict import Verdict


class Findings:
    """Every table is a DataFrame. Those of methods and masks end in the columns `cohort` and `target`."""

    def __init__(self, study: Study, cohorts: list[Stored], provenance: dict[str, Any]) -> None:
        self.study, self.cohorts = study, cohorts
        self.provenance = provenance
        """The date of the run, and the versions of Python and the libraries."""

    @property
    def complete(self) -> bool:
        """False after an interrupted run."""
        return all(len(done) == self.study.replicates for c in self.cohorts for done in c.replicates.values())

    def summary(self) -> pd.DataFrame:
        """Each metric's mean and Monte Carlo error, and its difference from the reference with a 95% interval."""
        return self._summary.copy()

    def replicates(self) -> pd.DataFrame:
        """Each metric in each replicate, the reference's included."""
        return self._table(tables.replicates, self._scores, tables.REPLICATES)

    def spread(self) -> pd.DataFrame:
        """Each metric's mean, SD, median, quartiles and range over the replicates."""
        return self._spread.copy()

    def tests(self) -> pd.DataFrame:
        """Wilcoxon signed-rank tests, with Benjamini-Hochberg adjustment. They describe this cohort only."""
        return self._tests.copy()

    def verdict(self) -> Verdict:
        return self._verdict

    def redrawn(self) -> pd.DataFrame:
        """The summary with new patients' gaps redrawn at random, for the masks that depend on the outcome."""
        return self._table(tables.summary, self._redrawn, tables.SUMMARY)

    def subgroups(self) -> pd.DataFrame:
        """The summary's decision metrics within each level of the study's `subgroups`."""
        return self._subgroups.copy()

    def coefficients(self) -> pd.DataFrame:
        """Odds ratios per unit, by Rubin's rules and averaged over folds and replicates. `bias` is in log odds."""
        return self._ledger["coefficients"].copy()

    def masks(self) -> pd.DataFrame:
        """The realised rates, and how well the gaps alone predict the outcome."""
        return self._ledger["masks"].copy()

    def failures(self) -> pd.DataFrame:
        """Failed replicates, counted by cause."""
        return self._ledger["failures"].copy()

    def notes(self) -> pd.DataFrame:
        """Fallbacks and approximations, with the number of fits that used each."""
        return self._ledger["notes"].copy()

    def costs(self) -> pd.DataFrame:
        """CPU seconds for one replicate of one scenario."""
        return self._ledger["costs"].copy()

    def chosen(self) -> pd.DataFrame:
        """The hyperparameters that tuning chose, and samplers' diagnostics."""
        return self._ledger["chosen"].copy()

    def describe(self) -> pd.DataFrame:
        """Each variable in patients without and with the event, with a test; with no outcome, in everyone."""
        return self._of_cohorts(describe.by_outcome)

    def dropout(self) -> pd.DataFrame:
        """For targets with real gaps: the logistic regression of a gap on the baseline variables."""
        return self._of_cohorts(describe.dropout)

    @cached_property
    def _scores(self) -> dict[Stored, dict[Scenario, Scores]]:
        return {
            stored: {scenario: score(stored, scenario) for scenario in stored.replicates} for stored in self.cohorts
        }

    @cached_property
    def _redrawn(self) -> dict[Stored, dict[Scenario, Scores]]:
        wanted = (*metrics.HEADLINE, "specificity", "brier", "net_benefit", "decisions_changed", "events_missed")
        return {
            stored: {s: score(stored, s, "redrawn", wanted) for s in stored.replicates if stored.case.redraws(s)}
            for stored in self.cohorts
        }

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self._table(tables.summary, self._scores, tables.SUMMARY)

    @cached_property
    def _spread(self) -> pd.DataFrame:
        keys = ["mechanism", "rate", "method", "metric", "cohort", "target"]
        values = self.replicates().astype({"value": float}).groupby(keys, sort=False, dropna=False)["value"]
        frame = values.agg(mean="mean", sd="std", median="median").assign(
            p25=values.quantile(0.25), p75=values.quantile(0.75), min=values.min(), max=values.max()
        )
        return frame.reset_index()[[*keys[:4], *frame.columns, *keys[4:]]]

    @cached_property
    def _tests(self) -> pd.DataFrame:
        if self.study.tests == "paper":
            return tables.table((b for pair in self._scores.items() for b in tables.paper_tests(*pair)), tables.TESTS)
        return self._table(tables.tests, self._scores, tables.TESTS)

    @cached_property
    def _verdict(self) -> Verdict:
        judged = []
        for stored, scenarios in self._scores.items():
            redrawn = self._redrawn[stored]
            judged.append((stored, {s: scores | redrawn.get(s, {}) for s, scores in scenarios.items()}))
        return decide(judged)

    @cached_property
    def _ledger(self) -> dict[str, pd.DataFrame]:
        return ledger(self.cohorts)

    @cached_property
    def _subgroups(self) -> pd.DataFrame:
        blocks = []
        for stored in self.cohorts:
            for name, level, rows in stored.subgroups():
                here = {"subgroup": name, "level": level, "patients": int(rows.sum())}
                for scenario in stored.replicates:
                    scores = score(stored, scenario, names=metrics.DECISION, rows=rows)
                    blocks += [here | block for block in tables.summary(stored, scenario, scores)]
        return tables.table(blocks, ["subgroup", "level", "patients", *tables.SUMMARY])

    def _of_cohorts(self, table: Callable[[Cohort], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(
            [table(stored.cohort).assign(cohort=stored.label) for stored in self.cohorts], ignore_index=True
        )

    @staticmethod
    def _table(
        blocks: Callable[[Stored, Scenario, Scores], Iterator[tables.Block]],
        scores: Mapping[Stored, Mapping[Scenario, Scores]],
        columns: list[str],
    ) -> pd.DataFrame:
        parts = (b for stored, own in scores.items() for pair in own.items() for b in blocks(stored, *pair))
        return tables.table(parts, columns)
