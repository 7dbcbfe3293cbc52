"""The figures of the first screen: the headline metrics, and the slider's stops."""

from typing import Any, NamedTuple

from .. import metrics
from ..analysis.focus import within
from ..analysis.shareable import REFERENCE, Scenario
from . import words
from .view import View

PER_1000 = {
    "flagged": "Flagged",
    "found": "Events found",
    "missed": "Events missed",
    "false_alarms": "False alarms",
    "net_benefit": "Net benefit",
}


class Headline(NamedTuple):
    metric: metrics.Metric
    value: str
    interval: str


def headlines(view: View) -> list[Headline]:
    """The verdict's method in the scenario nearest to the cohort as it is, as the verdict judges it."""
    scenario, found = view.facts.nearest, []
    source = "redrawn" if scenario in view.facts.judged_redrawn else "summary"
    for name in metrics.HEADLINE:
        rows = within(view.rows(name, source=source), scenario)
        for r in rows[rows["method"] == view.pick].dropna(subset="mean").itertuples():
            interval = f"{words.fixed(r.low, 2)} to {words.fixed(r.high, 2)}" if words.defined(r.low) else ""
            found.append(Headline(metrics.METRICS[name], words.fixed(r.mean, 2), interval))
    return found


class Slider(NamedTuple):
    scenario: Scenario
    headings: list[str]
    stops: list[dict[str, str]]
    """At each, the text of every figure, by the name that the page gives its element."""
    start: int


def slider(view: View) -> Slider | None:
    frame, counts = view.frame("thresholds"), view.results.verdict.counts
    if frame.empty or counts is None:
        return None
    own, other = (list(frame[frame["method"] == name].itertuples()) for name in (counts.method, counts.versus))
    pairs = [pair for pair in zip(own, other, strict=True) if pair[0].own or 0.5 < pair[0].flagged < 999.5]
    return Slider(
        next(scenario for scenario in view.scenarios if str(scenario) == counts.scenario),
        ["As advised", "With no gaps" if counts.versus == REFERENCE else "The alternative"],
        [_stop(view, *pair) for pair in pairs],
        next(k for k, pair in enumerate(pairs) if pair[0].own),
    )


def _stop(view: View, own: Any, other: Any) -> dict[str, str]:
    threshold = f"Act from a risk of {words.rate(own.threshold)}"
    if own.own and isinstance(rule := view.study.threshold, str):
        threshold = (
            "Act from Youden’s threshold"
            if rule == "youden"
            else f"Act from the event rate, {words.rate(own.threshold)}"
        )
    texts = {"threshold": threshold, "decisions_changed": words.fixed(own.decisions_changed, 0)}
    for suffix, row in (("", own), ("-versus", other)):
        for name in PER_1000:
            texts[name + suffix] = words.fixed(getattr(row, name) * (1000 if name == "net_benefit" else 1), 0)
    missed = round(own.events_missed)
    more = words.plural(abs(missed), "more event" if missed > 0 else "fewer event") if missed else "no more events"
    return texts | {"events_missed": more}
