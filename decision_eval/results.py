"""What the API returns: a study's stored predictions, scored on demand. Nothing here refits a method."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from . import metrics
from .analysis import describe, tables
from .analysis.ledger import ledger
from .analysis.ranking import decide
from .analysis.scores import Scores, score
from .analysis.stored import Stored
from .analysis.verdict import Verdict
from .case import Case
from .data.cohort import Cohort
from .errors import InputError
from .records import Scenario
from .store import Store
from .study import Study, make_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .check import Check
    from .deploy import Pipeline

Source: TypeAlias = pd.DataFrame | str | Path


class Results:
    """Every table is a DataFrame. Those of methods and masks end in the columns `cohort` and `target`."""

    def __init__(self, study: Study, cohorts: list[Stored], provenance: dict[str, Any]) -> None:
        self.study, self.cohorts = study, cohorts
        self.provenance = provenance
        """The date of the run, and the versions of Python and the libraries."""

    @staticmethod
    def of(store: Store, estimators: Mapping[str, Any] | None = None) -> "Results":
        if not (meta := store.meta()):
            raise InputError(f"{store.path} holds no study yet. Run the study again.")
        study, plan = make_study(meta["study"]), store.plan()
        cohorts = [
            Stored(Case(name, study.variants()[name], cohort, meta["skipped"][name], estimators or {}), store, plan)
            for name, cohort in store.cohorts().items()
        ]
        return Results(study, cohorts, meta["provenance"])

    def __repr__(self) -> str:
        case = self.cohorts[0].case
        sizes = f"{len(case.methods)} methods, {len(case.scenarios)} scenarios, {self.study.replicates} replicates"
        return f"<Results: {sizes}>"

    @property
    def complete(self) -> bool:
        """False after an interrupted run."""
        return all(len(done) == self.study.replicates for c in self.cohorts for done in c.replicates.values())

    def with_threshold(self, threshold: float | str) -> "Results":
        """The same predictions, judged at another threshold."""
        study = self.study.changed(threshold=threshold)
        if not all(stored.cohort.outcome for stored in self.cohorts):
            raise InputError("This study has no outcome, so no decisions for a threshold. Leave it out.")
        cohorts = [Stored(replace(s.case, study=study.variants()[s.case.name]), s.store, s.plan) for s in self.cohorts]
        return Results(study, cohorts, self.provenance)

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

    def plot(self, name: str = "auc", cohort: str | None = None) -> "Figure":
        """A metric against the rate, or another of the report's figures by its name."""
        from .report.page import figure

        return figure(self, name, cohort)

    def report(self, path: str | Path) -> Path:
        """Write the report as one self-contained page."""
        from .report.page import write_report

        path = Path(path).expanduser()
        if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
            raise InputError(f"Cannot write the report to {path}. Name an .html file in a folder that exists.")
        write_report(self, path)
        return path

    def check(self, expected: Source) -> "Check":
        """Compare the summary with expected values. The answer is true if all agree."""
        from .check import check

        return check(self, expected)

    def pipeline(self, method: Any = None, *, model: Any = None, filling: bool = False) -> "Pipeline":
        """A method, by default the recommended one, refitted on the whole cohort."""
        from .deploy import refit

        return refit(self, method, model, filling)

    def impute(self, data: Source, method: Any = None, *, draws: bool = False, **reading: Any) -> pd.DataFrame:
        return self.pipeline(method, filling=True).impute(data, draws=draws, **reading)

    def predict(self, data: Source, method: Any = None, *, model: Any = None, **reading: Any) -> pd.DataFrame:
        return self.pipeline(method, model=model).predict(data, **reading)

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
