"""Tables of metrics: methods down, scenarios across."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from .. import metrics
from ..analysis.highlights import within
from ..analysis.report_data import REFERENCE, Scenario
from ..metrics import METRICS
from . import averages, words
from .table import Cell, Entry, PageTable, each_row
from .view import View

COMPLETE = "complete data"
AGAINST_REFERENCE = tuple(name for name, metric in METRICS.items() if metric.against_reference)


def marks_gains(metric: str) -> bool:
    """Whether a result that is better than with complete data is marked, as a sign of chance or of a leak."""
    own = METRICS[metric]
    return own.headline or bool(own.of == "risks" and own.better)


def _mean(view: View, row: Any) -> Cell:
    """With its interval over patients, or else its Monte Carlo error; and its replicates, where some are lacking."""
    notes = [f"±{view.number(row.mcse, row.metric, row.target, finer=1)}"] if words.defined(row.mcse) else []
    if row.metric in metrics.DECISION:
        low, high = (view.number(end, row.metric, finer=-1) for end in (row.low, row.high))
        notes = [f"{low} to {high}" if row.low < 0 else f"{low}–{high}"] if words.defined(row.low) else []
    notes += [f"n = {row.n}"] if 0 < row.n < view.study.replicates else []
    text = view.number(row.mean, row.metric, row.target)
    better = marks_gains(row.metric) and row.delta * (1 if METRICS[row.metric].better == "higher" else -1) > 0
    visibly = better and text != view.number(row.reference, row.metric, row.target)
    return Cell(text, ", ".join(notes), "above" if visibly else "")


def _interval(view: View, row: Any) -> str:
    ends = [view.number(end, row.metric, row.target) for end in (row.delta_low, row.delta_high)]
    return " to ".join(ends) if words.defined(row.delta_low) else ""


def _difference(view: View, row: Any) -> Cell:
    signed = not (METRICS[row.metric].against_reference and METRICS[row.metric].limits[0] == 0)
    return Cell(view.number(row.delta, row.metric, row.target, signed), _interval(view, row))


def _rated(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[frame["rate"].notna()]


def reference(view: View) -> PageTable:
    frame = view.frame("summary")
    shown = frame["metric"].isin(set(metrics.DECISION) - set(AGAINST_REFERENCE)) & ~frame["method"].isin(
        view.facts.partial
    )
    rows = view.references(frame[shown]).sort_values("n", ascending=False, kind="stable").drop_duplicates("metric")
    rows = rows.sort_index()
    return PageTable(
        "", ((COMPLETE, "", METRICS[r.metric].label, view.number(r.reference, r.metric)) for r in each_row(rows))
    )


def means(view: View, metric: str, target: str | None = None) -> PageTable:
    rows = _rated(view.rows(metric, target))
    truth = view.references(rows).assign(method=COMPLETE, mean=lambda f: f["reference"])
    entries: list[Entry] = [
        (COMPLETE, r.mechanism, words.rate(r.rate), view.number(r.mean, metric, r.target)) for r in each_row(truth)
    ]
    entries += [(r.method, r.mechanism, words.rate(r.rate), _mean(view, r)) for r in each_row(rows)]
    if rows["rate"].nunique() > 1:
        means = averages.over_rates(pd.concat([truth, rows])).items()
        entries += [(name, m, "Average", view.number(value, metric, target or "")) for (m, name), value in means]
    return PageTable("Method", entries)


def differences(view: View, metric: str, target: str | None = None) -> PageTable:
    rows = each_row(_rated(view.rows(metric, target)))
    return PageTable("Method", ((r.method, r.mechanism, words.rate(r.rate), _difference(view, r)) for r in rows), 9)


def real_gaps(view: View, names: Sequence[str], targets: Sequence[str | None] = (None,)) -> PageTable:
    """Under as-is there is one scenario, so the metrics go across."""
    return PageTable(
        "Method",
        (
            (r.method, view.labels.heading(target or ""), METRICS[metric].label, _mean(view, r))
            for target in targets
            for metric in names
            for r in each_row(within(view.rows(metric, target), Scenario("as-is", None)))
        ),
        8,
    )


def _p_values(row: Any) -> Cell:
    return Cell(words.p_value(row.p_adjusted), words.p_value(row.p))


def tests(view: View, metric: str) -> PageTable:
    """Against the reference."""
    rows = view.rows(metric, source="tests")
    rows = each_row(rows[rows["versus"] == REFERENCE])
    return PageTable("Method", ((r.method, r.mechanism, words.rate(r.rate), _p_values(r)) for r in rows))


def tests_of_real_gaps(view: View) -> PageTable:
    """These have no reference, so against the verdict's method."""
    return PageTable(
        "Method",
        (
            (r.versus if r.method == view.pick else r.method, "", METRICS[metric].label, _p_values(r))
            for metric in metrics.HEADLINE
            for r in each_row(view.rows(metric, source="tests"))
            if not words.defined(r.rate) and view.pick in (r.method, r.versus)
        ),
    )


def paper_tests(view: View) -> PageTable:
    return PageTable(
        f"{words.series(view.frame('tests')['method'].unique())} against",
        ((r.versus, r.mechanism, METRICS[r.metric].label, _p_values(r)) for r in each_row(view.frame("tests"))),
    )


def redrawn(view: View, metric: str) -> PageTable:
    def entries() -> Iterator[Entry]:
        for scenario in view.on_outcome:
            for label, source in (("as drawn", "summary"), ("redrawn", "redrawn")):
                rows = within(view.rows(metric, source=source), scenario)
                for value in () if metric in AGAINST_REFERENCE else view.references(rows)["reference"]:
                    yield COMPLETE, str(scenario), label, view.number(value, metric)
                yield from ((r.method, str(scenario), label, _mean(view, r)) for r in each_row(rows))

    return PageTable("Method", entries() if len(view.frame("redrawn")) else ())


def largest_gain(view: View) -> list[Any]:
    """The row of the AUC that owes most to the gaps, if any owes as much as 0.005."""
    keys = ["mechanism", "rate", "method"]
    drawn, anew = (view.rows("auc", source=source).set_index(keys)["mean"] for source in ("summary", "redrawn"))
    both = pd.DataFrame({"drawn": drawn.reindex(anew.index), "redrawn": anew}).reset_index()
    both["gain"] = both["drawn"] - both["redrawn"]
    return list(each_row(both[both["gain"] >= 0.005].nlargest(1, "gain")))


def complete_case(view: View) -> PageTable:
    def entries() -> Iterator[Entry]:
        frame = view.frame("summary")
        frame = frame[
            frame["method"].isin(view.facts.partial) & frame["metric"].isin([*filter(marks_gains, METRICS), "coverage"])
        ]
        for r in each_row(frame.sort_values("metric", key=lambda names: names != "coverage", kind="stable")):
            note = f"complete data: {view.number(r.reference, r.metric)}" if words.defined(r.reference) else ""
            yield scenario_of(r), "", METRICS[r.metric].label, Cell(view.number(r.mean, r.metric), note)

    return PageTable("Scenario", entries())


def spread(view: View, metric: str, target: str) -> PageTable:
    statistics = {"mean": "Mean", "sd": "SD", "median": "Median", "p25": "P25", "p75": "P75"}
    rows = view.rows(metric, target, "spread")
    rows = rows.sort_values("method", key=lambda names: names.map(view.methods.index), kind="stable")
    return PageTable(
        "Method, rate",
        (
            (f"{r.method}, {words.rate(r.rate)}", r.mechanism, label, view.number(getattr(r, name), metric, target))
            for r in each_row(rows)
            for name, label in statistics.items()
        ),
        15,
    )


def group_bias(view: View) -> PageTable:
    rows = averages.largest_bias(view.frame("summary"))
    rows = rows[rows["target"].isin(view.targets)]

    def cell(r: Any) -> Cell:
        truth = f"true {view.number(r.reference, r.metric, r.target)}; " if words.defined(r.reference) else ""
        text = view.number(r.bias, r.metric, r.target, signed=r.metric != "level_shift")
        return Cell(text.replace("%", " points") if truth else text, truth + scenario_of(r))

    heading = view.labels.heading
    return PageTable(
        "Method", ((r.method, heading(r.target), METRICS[r.metric].label, cell(r)) for r in each_row(rows)), 6
    )


def odds_ratios(view: View, most: int = 8) -> dict[str, PageTable]:
    """A table for each of the targets' terms, and under "" one with them all for the real gaps."""
    frame = view.frame("coefficients").rename(columns=lambda name: "odds_ratio" if name.endswith("_ratio") else name)
    frame, tables = frame[frame["of_target"].astype(bool)], {}
    for term in _rated(frame)["term"].unique()[:most]:
        rows = _rated(frame[frame["term"] == term])
        truth = each_row(view.references(rows.assign(metric="")))
        entries: list[Entry] = [
            (COMPLETE, r.mechanism, words.rate(r.rate), words.odds_ratio(r.reference)) for r in truth
        ]
        for r in each_row(rows):
            bias = words.significant(r.bias, 2) if abs(r.bias) > 1e-6 or not words.defined(r.bias) else "0"
            entries.append(
                (r.method, r.mechanism, words.rate(r.rate), Cell(words.odds_ratio(r.odds_ratio), f"bias {bias}"))
            )
        tables[view.labels.term(term)] = PageTable("Method", entries, 9)
    real = each_row(frame[frame["rate"].isna()])
    tables[""] = PageTable("Method", ((r.method, "", view.labels.term(r.term), ratio_cell(r)) for r in real), 8)
    return tables


def ratio_cell(row: Any) -> Cell:
    interval = f"{words.odds_ratio(row.low)} to {words.odds_ratio(row.high)}" if words.defined(row.low) else ""
    return Cell(words.odds_ratio(row.odds_ratio), interval)


def subgroups(view: View, name: str) -> PageTable:
    def entries(scenario: Scenario) -> Iterator[Entry]:
        for metric in filter(marks_gains, METRICS):
            rows = within(view.rows(metric, source="subgroups"), scenario)
            for (level, patients), own in rows[rows["subgroup"] == name].groupby(["level", "patients"], sort=False):
                heading = f"{view.levels(name, str(level))} (n = {patients:,})", METRICS[metric].label
                for value in view.references(own)["reference"]:
                    yield COMPLETE, *heading, view.number(value, metric)
                for r in each_row(own):
                    yield r.method, *heading, _mean(view, r) if scenario.rate is None else _difference(view, r)

    return PageTable("Method", entries(view.focus) if view.focus else (), 8)


def scenario_of(row: Any) -> str:
    return str(Scenario(row.mechanism, row.rate if words.defined(row.rate) else None))
