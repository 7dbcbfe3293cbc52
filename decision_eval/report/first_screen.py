"""The first screen's figures: one scenario, at each stop of the slider, in whole patients that add up."""

import math
from typing import Any, NamedTuple

from .. import metrics
from ..analysis.highlights import within
from ..analysis.report_data import REFERENCE, Scenario
from ..analysis.verdict.wording import effect_on_decisions, effect_on_false_alarms, whole_false_alarms, whom_it_flags
from ..wording import capitalised
from . import words
from .table import Entry, PageTable, each_row
from .view import View

PER_1000 = {
    "found": "Events found",
    "missed": "Events missed",
    "false_alarms": "False alarms",
    "cleared": "Rightly not flagged",
    "flagged": "Flagged in all",
}
SIMILAR = "similar"
"""In place of a count that differs from the first column's by a few particular patients."""

Stop = dict[str, str]
"""The text of every figure at one threshold, by the name that the page gives its element."""


class Headline(NamedTuple):
    metric: metrics.Metric
    value: str
    interval: str


def headlines(view: View, scenario: Scenario | None = None) -> list[Headline]:
    """The verdict's method as the verdict judges it, by default in the scenario nearest to the cohort as it is."""
    scenario, found = scenario or view.facts.nearest, []
    source = "redrawn" if scenario in view.facts.judged_redrawn else "summary"
    for name in metrics.HEADLINE:
        rows = within(view.rows(name, source=source), scenario)
        for r in each_row(rows[rows["method"] == view.pick].dropna(subset="mean")):
            interval = f"{words.fixed(r.low, 2)} to {words.fixed(r.high, 2)}" if words.defined(r.low) else ""
            found.append(Headline(metrics.METRICS[name], words.fixed(r.mean, 2), interval))
    return found


class Slider(NamedTuple):
    view: View
    scenario: Scenario
    versus: str | None
    """The method in the second column, if there is one."""
    events: int
    """Per 1,000 patients."""
    stops: list[Stop]
    start: int
    """The place of the study's own threshold."""

    @property
    def is_redrawn(self) -> bool:
        return self.scenario in self.view.facts.judged_redrawn

    @property
    def without_deletion(self) -> str:
        """What the reference has. The cohort's own gaps in a target stay in it, so it may not have "no gaps"."""
        facts = self.view.facts
        return "nothing deleted" if set(facts.targets_with_gaps) & set(facts.predictors) else "no gaps"

    @property
    def versus_heading(self) -> str:
        return f"With {self.without_deletion if self.versus == REFERENCE else self.versus}"

    @property
    def auc(self) -> Headline | None:
        return next((own for own in headlines(self.view, self.scenario) if own.metric.name == "auc"), None)

    @property
    def withholds(self) -> bool:
        return any(SIMILAR in stop.values() for stop in self.stops)

    def table(self) -> PageTable:
        """Every stop, for print and for a reader without scripts."""
        entries: list[Entry] = []
        for stop in self.stops:
            row = capitalised(stop["threshold"])
            own = {label: stop[name] for name, label in PER_1000.items()}
            own |= {"Sensitivity": stop["sensitivity"], "Kappa": stop["kappa"]}
            entries += [(row, "As recommended", label, text) for label, text in own.items()]
            if self.versus:
                other = {label: stop[f"{name}-versus"] for name, label in PER_1000.items()}
                other = {label: other[label] for label in (PER_1000["missed"], PER_1000["false_alarms"])}
                other["Decisions that differ"] = stop["decisions_changed"]
                entries += [(row, self.versus_heading, label, text) for label, text in other.items()]
        return PageTable("Threshold", entries)


def slider(view: View) -> Slider | None:
    frame = view.frame("thresholds")
    if frame.empty:
        return None
    methods = {name: list(each_row(own)) for name, own in frame.groupby("method", sort=False)}
    stops = [rows for rows in zip(*methods.values(), strict=True) if rows[0].own or 0.5 < rows[0].flagged < 999.5]
    # A learned threshold differs from fold to fold, so only the patients that it flags give it a place.
    stops.sort(key=lambda rows: (-round(rows[0].flagged, 6), rows[0].threshold))
    events = round(stops[0][0].found + stops[0][0].missed)
    return Slider(
        view,
        next(scenario for scenario in view.scenarios if str(scenario) == stops[0][0].scenario),
        next((str(name) for name in methods if name != view.pick), None),
        events,
        [_stop(view, events, *rows) for rows in stops],
        next(place for place, rows in enumerate(stops) if rows[0].own),
    )


def _stop(view: View, events: int, own: Any, other: Any = None) -> Stop:
    """Each count is within one of its exact value. The second column is the first plus the rounded differences."""
    missed, false_alarms = min(round(own.missed), events), min(round(own.false_alarms), 1000 - events)
    texts = {"threshold": _threshold(view, own), "flags": whom_it_flags(own.sensitivity, own.specificity)}
    texts |= {"sensitivity": words.percent(own.sensitivity, 0), "kappa": words.fixed(own.kappa, 2)}
    texts |= _counts(events, missed, false_alarms)
    if other is None:
        return texts
    changed = _whole(own.decisions_changed)
    more_missed = _within(own.events_missed, missed - events, missed)
    more_alarms = whole_false_alarms(own.false_alarms - other.false_alarms, more_missed, changed)
    more_alarms = _within(more_alarms, false_alarms + events - 1000, false_alarms)
    counts = _counts(events, missed - more_missed, false_alarms - more_alarms)
    if not words.defined(other.flagged):
        counts["flagged"] = SIMILAR
    few, about = view.facts.few_per_1000, "about " * view.facts.rounds_changes
    texts["decisions_changed"] = f"fewer than {few}" if math.isnan(changed) else f"{about * bool(changed)}{changed}"
    texts["effect"] = effect_on_decisions(changed, more_missed, few, view.facts.rounds_changes)
    texts["alarms"] = effect_on_false_alarms(more_alarms, few)
    return texts | {f"{name}-versus": text for name, text in counts.items()}


def _whole(count: float) -> float:
    return round(count) if words.defined(count) else math.nan


def _within(difference: float, least: int, most: int) -> float:
    """Rounded, and such that it leaves no count below zero."""
    return min(max(round(difference), least), most) if words.defined(difference) else math.nan


def _counts(events: int, missed: float, false_alarms: float) -> Stop:
    """The other three follow from these two, so that they add up."""
    found = events - missed
    counts = (found, missed, false_alarms, 1000 - events - false_alarms, found + false_alarms)
    return {name: SIMILAR if math.isnan(n) else f"{n:.0f}" for name, n in zip(PER_1000, counts, strict=True)}


def _threshold(view: View, row: Any) -> str:
    """Completes "Flag a patient from ..."."""
    risk = words.rate(row.threshold)
    learned = {"youden": "Youden’s threshold", "event-rate": f"the event rate, about {risk}"}
    return learned.get(str(view.study.threshold) if row.own else "", f"a risk of {risk}")
