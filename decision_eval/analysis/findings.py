"""A study's tables and verdict, scored on demand from its stored predictions, after disclosure control."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from .. import metrics
from ..evaluation.records import Scenario
from ..evaluation.study import Study
from . import describe, dropout, tables, withheld
from .disclosure import Disclosure
from .ranking import decide
from .run_tables import run_tables
from .scores import Scores, score
from .scoring import Scoring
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
        self.scoring = Scoring(cohorts)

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
        """Each metric's mean, its interval over patients, and its difference from the reference.

        Returns
        -------
        DataFrame
            As summary.csv: a row per scenario, method and metric.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> auc = results().summary().query("metric == 'auc'")
        >>> list(auc["method"]), bool((auc["low"] < auc["mean"]).all())
        (['mode', 'expected'], True)
        """
        return self._summary.copy()

    def replicates(self) -> pd.DataFrame:
        """Each metric in each replicate, the reference's included.

        Returns
        -------
        DataFrame
            As replicates.csv.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().replicates()["replicate"].unique().tolist()
        [1, 2, 3]
        """
        return self._replicates.copy()

    def spread(self) -> pd.DataFrame:
        """Each metric's mean, SD, median, quartiles and range over the replicates.

        Returns
        -------
        DataFrame
            A row per scenario, method and metric.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().spread().columns[4:11])
        ['mean', 'sd', 'median', 'p25', 'p75', 'min', 'max']
        """
        return self._spread.copy()

    def tests(self) -> pd.DataFrame:
        """Wilcoxon signed-rank tests, with Benjamini-Hochberg adjustment. They describe this cohort only.

        Returns
        -------
        DataFrame
            As tests.csv: `method` against `versus`, with `p` and `p_adjusted`.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().tests().query("metric == 'auc'")["versus"])
        ['reference', 'reference', 'expected']
        """
        return self._tests.copy()

    def verdict(self) -> Verdict:
        """The method to use on new patients, and how sure that is.

        Returns
        -------
        Verdict
            As verdict.json.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().verdict().method
        'expected'
        """
        return self._verdict

    def redrawn(self) -> pd.DataFrame:
        """The summary with new patients' gaps redrawn at random, for the masks that depend on the outcome.

        Returns
        -------
        DataFrame
            With the summary's columns, and no rows if no mask depends on the outcome.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> len(results().redrawn())
        0
        """
        return self._controlled(self._table(tables.summary, self.scoring.redrawn, tables.SUMMARY), withheld.in_scores)

    def subgroups(self) -> pd.DataFrame:
        """The summary's decision metrics within each level of the study's `subgroups`.

        Returns
        -------
        DataFrame
            As subgroups.csv. Levels with few patients or few events are pooled.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().subgroups().columns[:3])
        ['subgroup', 'level', 'patients']
        """
        return self._subgroups.copy()

    def coefficients(self) -> pd.DataFrame:
        """Each method's odds or hazard ratios per unit, pooled by Rubin's rules, with their intervals.

        Returns
        -------
        DataFrame
            As coefficients.csv. `bias` is that of the ratio's logarithm, against complete data.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().coefficients().query("of_target")["term"].unique().tolist()
        ['marker']
        """
        return self._controlled(self._run_tables["coefficients"], _ratios)

    def masks(self) -> pd.DataFrame:
        """The realised rates, and how well the gaps alone predict the outcome.

        Returns
        -------
        DataFrame
            A row per scenario and target. A figure that rests on few patients is NaN.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().masks()["realised"].round(2).item()
        0.3
        """
        return self._controlled(self._run_tables["masks"], withheld.in_masks)

    def failures(self) -> pd.DataFrame:
        """Failed replicates, counted by cause.

        Returns
        -------
        DataFrame
            A row per scenario, method and `cause`.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> results().failures().empty
        True
        """
        return self._controlled(self._run_tables["failures"], Disclosure.table)

    def notes(self) -> pd.DataFrame:
        """Fallbacks and approximations, with the number of fits that used each.

        Returns
        -------
        DataFrame
            A row per method and `note`.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().notes().columns[:3])
        ['method', 'note', 'fits']
        """
        return self._controlled(self._run_tables["notes"], Disclosure.table)

    def costs(self) -> pd.DataFrame:
        """CPU seconds for one replicate of one scenario.

        Returns
        -------
        DataFrame
            A row per method.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().costs()["method"])
        ['mode', 'expected']
        """
        return self._run_tables["costs"].copy()

    def chosen(self) -> pd.DataFrame:
        """The hyperparameters that tuning chose, and samplers' diagnostics.

        Returns
        -------
        DataFrame
            A row per fit and `setting`, and none if nothing was tuned or sampled.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> len(results().chosen())
        0
        """
        return self._controlled(self._run_tables["chosen"], Disclosure.table)

    def describe(self) -> pd.DataFrame:
        """Each variable in patients without and with the event, with a test; with no outcome, in everyone.

        Returns
        -------
        DataFrame
            A row per variable, level and group. Levels with few patients are pooled.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().describe().query("variable == 'age'")["group"])
        ['No event', 'Event']
        """
        return self._of_cohorts(describe.by_outcome)

    def dropout(self) -> pd.DataFrame:
        """For targets with real gaps: the logistic regression of a gap on the baseline variables.

        Returns
        -------
        DataFrame
            A row per target and term. `model_p` tests whether values are missing completely at random.

        Examples
        --------
        >>> from decision_eval.studies.examples import results
        >>> list(results().dropout()["term"])
        ['age', 'sex: male vs female']
        """
        return self._of_cohorts(dropout.dropout)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self._controlled(self._table(tables.summary, self.scoring.as_drawn, tables.SUMMARY), withheld.in_scores)

    @cached_property
    def _replicates(self) -> pd.DataFrame:
        return self._controlled(
            self._table(tables.replicates, self.scoring.as_drawn, tables.REPLICATES), withheld.in_scores
        )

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
            return tables.table(
                (b for pair in self.scoring.as_drawn.items() for b in tables.paper_tests(*pair)), tables.TESTS
            )
        return self._table(tables.tests, self.scoring.as_drawn, tables.TESTS)

    @cached_property
    def _verdict(self) -> Verdict:
        verdict = decide(self.scoring.as_drawn, self.scoring.redrawn)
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


def _ratios(disclosure: Disclosure, coefficients: pd.DataFrame) -> pd.DataFrame:
    """Under their own name, so that nobody copies a hazard ratio as an odds ratio."""
    outcome = disclosure.cohort.outcome
    names = {"odds_ratio": outcome.ratio_name.replace(" ", "_")} if outcome else {}
    return withheld.in_coefficients(disclosure, coefficients).rename(columns=names)
