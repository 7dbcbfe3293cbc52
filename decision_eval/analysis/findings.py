"""A study's tables and verdict, scored on demand from its stored predictions, after disclosure control."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any

import pandas as pd

from .. import metrics
from ..evaluation.case import Case
from ..evaluation.records import Scenario, Slot
from ..evaluation.store import Store
from ..evaluation.study import Study
from ..numerics.spread import Spread
from . import describe, dropout, tables, withheld
from .disclosure import Disclosure
from .ranking import decide
from .run_tables import run_tables
from .scores import Scores, score
from .stored import Stored
from .subgroups import subgroups
from .verdict import Verdict


class Findings:
    """Every table is a DataFrame. Those of methods and masks end in the columns `cohort` and `target`."""

    def __init__(
        self, study: Study, cohorts: list[Stored], provenance: dict[str, Any], development: Stored | None = None
    ) -> None:
        self.study, self.cohorts, self.development = study, cohorts, development
        self.provenance = provenance
        """The date of the run, and the versions of Python and the libraries."""
        self.made: dict[tuple[str, Stored], pd.DataFrame] = {}
        """The report's tables so far, by name and cohort."""
        self._scoring: Iterator[Scores] | None = None

    @property
    def developed(self) -> Stored:
        """The cohort that the final pipeline is fitted on. In a validation, it is not the one that is scored."""
        return self.development or self.cohorts[0]

    def disclosure(self, stored: Stored) -> Disclosure:
        """What may be said of this cohort."""
        return self._disclosures[stored]

    @staticmethod
    def of_cohort(table: pd.DataFrame, stored: Stored) -> pd.DataFrame:
        return table[table["cohort"] == stored.label]

    @property
    def complete(self) -> bool:
        """False after an interrupted run."""
        return all(len(done) == self.study.replicates for c in self.cohorts for done in c.replicates.values())

    def summary(self) -> pd.DataFrame:
        """Each metric's mean and Monte Carlo error, and its difference from the reference with a 95% interval."""
        return self._summary.copy()

    def replicates(self) -> pd.DataFrame:
        """Each metric in each replicate, the reference's included."""
        return self._replicates.copy()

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
        return self._controlled(self._table(tables.summary, self._redrawn, tables.SUMMARY), withheld.in_scores)

    def subgroups(self) -> pd.DataFrame:
        """The summary's decision metrics within each level of the study's `subgroups`."""
        return self._subgroups.copy()

    def coefficients(self) -> pd.DataFrame:
        """Odds ratios per unit, by Rubin's rules and averaged over folds and replicates. `bias` is in log odds."""
        return self._controlled(self._run_tables["coefficients"], withheld.in_coefficients)

    def masks(self) -> pd.DataFrame:
        """The realised rates, and how well the gaps alone predict the outcome."""
        return self._controlled(self._run_tables["masks"], withheld.in_masks)

    def failures(self) -> pd.DataFrame:
        """Failed replicates, counted by cause."""
        return self._controlled(self._run_tables["failures"], Disclosure.table)

    def notes(self) -> pd.DataFrame:
        """Fallbacks and approximations, with the number of fits that used each."""
        return self._controlled(self._run_tables["notes"], Disclosure.table)

    def costs(self) -> pd.DataFrame:
        """CPU seconds for one replicate of one scenario."""
        return self._run_tables["costs"].copy()

    def chosen(self) -> pd.DataFrame:
        """The hyperparameters that tuning chose, and samplers' diagnostics."""
        return self._controlled(self._run_tables["chosen"], Disclosure.table)

    def describe(self) -> pd.DataFrame:
        """Each variable in patients without and with the event, with a test; with no outcome, in everyone."""
        return self._of_cohorts(describe.by_outcome)

    def dropout(self) -> pd.DataFrame:
        """For targets with real gaps: the logistic regression of a gap on the baseline variables."""
        return self._of_cohorts(dropout.dropout)

    def start_scoring(self, spread: Spread) -> None:
        """Have workers score the scenarios, each reading the store by itself. The tables wait for them."""
        if not self._scoring and spread is not starmap and all(stored.store.path for stored in self.cohorts):
            jobs = [(stored.case, stored.store.path, stored.plan, *job) for stored, *job in self._to_score()]
            self._scoring = spread(_score_apart, jobs)

    def _to_score(self) -> list[tuple[Stored, Scenario, str, tuple[str, ...]]]:
        every = [(stored, scenario) for stored in self.cohorts for scenario in stored.replicates]
        redrawn = [(stored, s, "redrawn", metrics.DECISION) for stored, s in every if stored.case.redraws(s)]
        return [(stored, scenario, "risks", metrics.ALL) for stored, scenario in every] + redrawn

    @cached_property
    def _all_scores(self) -> dict[str, dict[Stored, dict[Scenario, Scores]]]:
        found: dict[str, dict[Stored, dict[Scenario, Scores]]]
        found, jobs = (
            {risks: {stored: {} for stored in self.cohorts} for risks in ("risks", "redrawn")},
            self._to_score(),
        )
        for (stored, scenario, risks, _), scores in zip(jobs, self._scoring or starmap(score, jobs), strict=True):
            found[risks][stored][scenario] = scores
        return found

    @property
    def _scores(self) -> dict[Stored, dict[Scenario, Scores]]:
        return self._all_scores["risks"]

    @property
    def _redrawn(self) -> dict[Stored, dict[Scenario, Scores]]:
        return self._all_scores["redrawn"]

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self._controlled(self._table(tables.summary, self._scores, tables.SUMMARY), withheld.in_scores)

    @cached_property
    def _replicates(self) -> pd.DataFrame:
        return self._controlled(self._table(tables.replicates, self._scores, tables.REPLICATES), withheld.in_scores)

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
        verdict = decide(self._scores, self._redrawn)
        for disclosure in self._disclosures.values():
            verdict = disclosure.record(verdict)
        return verdict

    @cached_property
    def _disclosures(self) -> dict[Stored, Disclosure]:
        def of(stored: Stored, developed: Disclosure | None = None) -> Disclosure:
            exempt = stored.study.synthetic or stored.study.simulate
            return Disclosure(stored.cohort, 1 if exempt else stored.study.min_cell, developed)

        first = {self.development: of(self.development)} if self.development else {}
        return first | {stored: of(stored, *first.values()) for stored in self.cohorts}

    def _scored_disclosures(self) -> list[tuple[Stored, Disclosure]]:
        return [(stored, self._disclosures[stored]) for stored in self.cohorts]

    @cached_property
    def _run_tables(self) -> dict[str, pd.DataFrame]:
        return run_tables(self.cohorts)

    @cached_property
    def _subgroups(self) -> pd.DataFrame:
        blocks = []
        for stored in self.cohorts:
            for name, level, rows in subgroups(self.disclosure(stored), stored.study.subgroups):
                here = {"subgroup": name, "level": level, "patients": int(rows.sum())}
                for scenario in stored.replicates:
                    scores = score(stored, scenario, names=metrics.DECISION, rows=rows)
                    blocks += [here | block for block in tables.summary(stored, scenario, scores)]
        return tables.table(blocks, ["subgroup", "level", "patients", *tables.SUMMARY])

    def _of_cohorts(self, table: Callable[[Disclosure], pd.DataFrame]) -> pd.DataFrame:
        parts = [own.table(table(own)).assign(cohort=stored.label) for stored, own in self._scored_disclosures()]
        return pd.concat(parts, ignore_index=True)

    def _controlled(
        self, table: pd.DataFrame, rule: Callable[[Disclosure, pd.DataFrame], pd.DataFrame]
    ) -> pd.DataFrame:
        """A new table, in which each cohort's rows have been through `rule`."""
        parts = [rule(own, self.of_cohort(table, stored)) for stored, own in self._scored_disclosures()]
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    @staticmethod
    def _table(
        blocks: Callable[[Stored, Scenario, Scores], Iterator[tables.Block]],
        scores: Mapping[Stored, Mapping[Scenario, Scores]],
        columns: list[str],
    ) -> pd.DataFrame:
        parts = (b for stored, own in scores.items() for pair in own.items() for b in blocks(stored, *pair))
        return tables.table(parts, columns)


def _score_apart(case: Case, path: Path, plan: Mapping[Slot, str], *job: Any) -> Scores:
    return score(Stored(case, Store(path), plan), *job)
