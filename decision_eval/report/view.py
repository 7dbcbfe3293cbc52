"""One cohort's share of the results, as the tables and figures read it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics
from ..analysis.report_data import CohortTables, ReportData, Scenario
from ..analysis.verdict.wording import gaps_fall
from . import words


class View:
    def __init__(self, results: ReportData, cohort: CohortTables) -> None:
        self.results, self.facts, self._table = results, cohort.facts, cohort.table
        facts = self.facts
        self.study, self.name, self.outcome = facts.study, facts.name, facts.outcome
        self.labels = facts.labels
        self.methods, self.targets = list(facts.methods), list(facts.shown_targets)
        self.focus, self.on_outcome = facts.focus, facts.on_outcome
        self.apparent = self.study.protocol == "apparent"
        self.scenarios = [scenario for scenario, done in facts.replicates.items() if done]
        self.rated = [scenario for scenario in self.scenarios if scenario.rate is not None]
        self.as_is = next((scenario for scenario in self.scenarios if scenario.rate is None), None)
        self.mechanisms = list(dict.fromkeys(scenario.mechanism for scenario in self.scenarios))
        self.pick = results.verdict.method
        self._by_metric: dict[str, dict[Any, pd.DataFrame]] = {}

    def frame(self, name: str) -> pd.DataFrame:
        """One of analysis/tables.py's TABLES."""
        return self._table(name)

    def rows(self, metric: str, target: str | None = None, source: str = "summary") -> pd.DataFrame:
        """Without the methods that decide for some patients only: they never share a table or figure with the rest."""
        if source not in self._by_metric:
            self._by_metric[source] = dict(list(self._comparable(source).groupby("metric", sort=False)))
        frame = self._by_metric[source].get(metric)
        frame = self.frame(source)[:0] if frame is None else frame
        return frame if target is None else frame[frame["target"].to_numpy() == target]

    def has(self, metric: str, target: str | None = None) -> bool:
        return any(found == metric and target in (None, its) for found, its in self._measured)

    def references(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A row per scenario and metric: that of the method whose reference rests on the most replicates."""
        keys = list(zip(*(rows[name].tolist() for name in ("mechanism", "rate", "metric")), strict=True))
        order, known = np.argsort(-rows["n"].to_numpy(float), kind="stable"), rows["reference"].notna().to_numpy()
        return rows.iloc[sorted({keys[k]: k for k in order[::-1] if known[k]}.values())]

    def error_metric(self, target: str) -> str:
        return self.facts.shown_targets[target].error_metric

    def listed(self, columns: Iterable[str], most: int = 30) -> str:
        """Such as "age, weight and BMI", for a sentence."""
        return words.series(self.labels.each_in_sentence(columns), most)

    def levels(self, column: str, levels: str) -> str:
        """A level by its label, or several that were pooled as "II or III"."""
        if levels in self.labels.of(column).levels:
            return self.labels.level(column, levels)
        return " or ".join(self.labels.level(column, level) for level in levels.split(" or "))

    def gaps_fall(self, mechanism: str) -> str:
        return gaps_fall(self.facts.mechanisms[mechanism], self.labels)

    def scenario_in_words(self, scenario: Scenario) -> str:
        if scenario.rate is None:
            return "with the cohort’s own gaps" if self.facts.targets_with_gaps else "in the cohort as it is"
        what = (
            "of complete patients given gaps"
            if self.facts.mechanisms[scenario.mechanism].kind == "pattern"
            else f"of {self.listed(self.facts.targets, 4)} missing"
        )
        return f"with {words.rate(scenario.rate)} {what} ({self.gaps_fall(scenario.mechanism)})"

    def number(self, value: Any, metric: str, target: str = "", signed: bool = False, finer: int = 0) -> str:
        measure = metrics.METRICS[metric]
        digits = (self.facts.shown_targets[target].digits if measure.digits is None else measure.digits) + finer
        if measure.percent and words.defined(value):
            return words.fixed(100 * value, digits, signed) + "%"
        return words.fixed(value, digits, signed)

    def count(self, value: Any) -> str:
        """A number of patients, which is NaN if they are too few to show."""
        return f"{value:,.0f}" if words.defined(value) else f"fewer than {self.facts.min_cell}"

    @property
    def using_outcome(self) -> list[str]:
        """The methods whose imputers see the outcome."""
        return [name for name, method in self.facts.methods.items() if method.uses_outcome(self.apparent)]

    @cached_property
    def above_reference(self) -> pd.DataFrame:
        """The headline results whose whole interval lies above the reference."""
        rows = pd.concat([self.rows(metric) for metric in metrics.HEADLINE])
        return rows[rows["delta_low"] > 0]

    @cached_property
    def judged_by(self) -> list[str]:
        """The verdict's metric, if it is a decision metric."""
        return [metric for metric in self.results.verdict.metric.split("+") if metric in metrics.DECISION]

    @cached_property
    def _measured(self) -> set[tuple[str, str]]:
        frame = self._comparable("summary").dropna(subset="mean")
        return set(zip(frame["metric"].tolist(), frame["target"].tolist(), strict=True))

    def _comparable(self, source: str) -> pd.DataFrame:
        frame = self.frame(source)
        return frame[~frame["method"].isin(self.facts.partial) | (frame["metric"] == "coverage")]
