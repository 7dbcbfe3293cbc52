"""One cohort's share of the results, as the tables and figures read it."""

import inspect
import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics
from ..analysis.findings import Findings
from ..analysis.stored import Stored
from ..columns import Column
from ..evaluation.records import Scenario
from . import words

PARTIAL = "complete-case"
"""It decides for some patients only, so its decision metrics never share a table or figure with the others'."""
MOST_TARGETS = 6


class View:
    def __init__(self, results: Findings, stored: Stored) -> None:
        self.results, self.stored, self.case = results, stored, stored.case
        self.study, self.cohort, self.name = stored.study, stored.cohort, stored.case.name
        self.synthetic = bool(self.study.synthetic or self.study.simulate)
        self.apparent = self.study.protocol == "apparent"
        self.scenarios = [scenario for scenario, done in stored.replicates.items() if done]
        self.rated = [scenario for scenario in self.scenarios if scenario.rate is not None]
        self.as_is = next((scenario for scenario in self.scenarios if scenario.rate is None), None)
        self.mechanisms = list(dict.fromkeys(scenario.mechanism for scenario in self.scenarios))
        self.pick = results.verdict().best_guess
        self.real_gaps = np.isnan(self.cohort.values).sum(axis=0)
        self._frames: dict[str, pd.DataFrame] = {}

    def frame(self, name: str) -> pd.DataFrame:
        """This cohort's rows of one of Results' tables."""
        if name not in self._frames:
            frame = getattr(self.results, name)()
            self._frames[name] = frame[frame["cohort"] == self.stored.label]
        return self._frames[name]

    def rows(self, metric: str, target: str | None = None, source: str = "summary") -> pd.DataFrame:
        frame = self.frame(source)
        frame = frame[(frame["metric"] == metric) & ((frame["method"] != PARTIAL) | (metric == "coverage"))]
        return frame if target is None else frame[frame["target"] == target]

    def has(self, metric: str, target: str | None = None) -> bool:
        return any(found == metric and target in (None, its) for found, its in self._measured)

    def references(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A row per scenario: that of the method whose reference rests on the most replicates."""
        known = rows.dropna(subset="reference").sort_values("n", ascending=False, kind="stable")
        return known.drop_duplicates(["mechanism", "rate", "metric"]).sort_index()

    def column(self, target: str) -> Column:
        return self.cohort.columns[self.cohort.targets[self.case.targets.index(target)]]

    def error_metric(self, target: str) -> str:
        return "misclassified" if self.column(target).categorical else "mae"

    def gaps_fall(self, mechanism: str) -> str:
        return words.gaps_fall(self.case.mechanism(mechanism))

    def number(self, value: Any, metric: str, target: str = "", signed: bool = False, finer: int = 0) -> str:
        measure = words.MEASURES[metric]
        digits = (self._digits[target] if measure.digits is None else measure.digits) + finer
        if measure.percent and words.defined(value):
            return words.fixed(100 * value, digits, signed) + "%"
        return words.fixed(value, digits, signed)

    def draws(self, method: str) -> int:
        """The number of imputations of mice or mice-no-outcome."""
        default = inspect.signature(self.case.method(method).load()).parameters["draws"].default
        return int(self.study.parameters.get(method, {}).get("draws", default))

    @property
    def folds(self) -> int:
        """Fewer than the study asks for, if there are fewer centres or periods to hold out."""
        by = self.study.fold_by
        return min(self.study.folds, len(np.unique(self.cohort.lookup(by)[1]))) if by else self.study.folds

    @cached_property
    def targets(self) -> list[str]:
        """Those that the page has room for: the source of a cut-off, then those with the most real gaps."""
        order = sorted(self.cohort.targets, key=lambda j: (j != self.case.recipe.source, -self.real_gaps[j]))
        return [self.cohort.columns[j].name for j in order[:MOST_TARGETS]]

    @cached_property
    def on_outcome(self) -> list[Scenario]:
        return [scenario for scenario in self.rated if self.case.on_outcome(scenario)]

    @cached_property
    def hardest(self) -> Scenario | None:
        """Where deleting does most harm. Gaps that give the outcome away are passed over, if there are others."""
        rows = (
            self.rows("brier") if self.has("brier") else self.rows(self.error_metric(self.targets[0]), self.targets[0])
        )
        harm = rows.groupby(["mechanism", "rate"])["mean"].median().dropna()
        rated = [scenario for scenario in self.rated if scenario in harm.index]
        return max(rated, key=lambda s: (s not in self.on_outcome, s.rate, harm[s]), default=None)

    @property
    def focus(self) -> Scenario | None:
        """The scenario for the views that can show only one."""
        return self.as_is or self.hardest

    @cached_property
    def above_reference(self) -> pd.DataFrame:
        """The headline results whose whole interval lies above the reference."""
        rows = pd.concat([self.rows(metric) for metric in metrics.HEADLINE])
        return rows[rows["delta_low"] > 0]

    @cached_property
    def judged_by(self) -> list[str]:
        """The verdict's metric, if it is a decision metric."""
        return [metric for metric in self.results.verdict().metric.split("+") if metric in metrics.DECISION]

    @cached_property
    def _measured(self) -> set[tuple[str, str]]:
        frame = self.frame("summary").dropna(subset="mean")
        frame = frame[(frame["method"] != PARTIAL) | (frame["metric"] == "coverage")]
        return set(zip(frame["metric"], frame["target"], strict=True))

    @cached_property
    def _digits(self) -> dict[str, int]:
        spreads = pd.DataFrame(self.cohort.values[:, self.cohort.targets], columns=self.case.targets).std()
        return {name: max(2 - math.floor(math.log10(sd / 5)), 0) if sd > 0 else 3 for name, sd in spreads.items()}


def within(frame: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    at_rate = frame["rate"].isna() if scenario.rate is None else frame["rate"] == scenario.rate
    return frame[(frame["mechanism"] == scenario.mechanism) & at_rate]
