"""The tables and the figure of estimates for the cohort itself."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.report_data import Scenario
from . import canvas, words
from .figures import Builder
from .table import Cell, Entry, PageTable, each_row
from .view import View


def applies(view: View) -> bool:
    return bool(len(view.frame("pooled")) or len(view.frame("group_estimates")))


def figures(view: View) -> dict[str, Builder]:
    return {"chains": partial(chains, view)}


def ratios(view: View) -> PageTable:
    def entries(row: Any) -> Iterator[Entry]:
        term = view.labels.term(row.term)
        interval = f"{words.odds_ratio(row.low)} to {words.odds_ratio(row.high)}" if words.defined(row.low) else ""
        yield term, "", "Pooled", Cell(words.odds_ratio(row.ratio), interval)
        yield term, "", "p", words.p_value(row.p)
        yield term, "", "Missing information", words.percent(row.fmi, 0)
        yield term, "", "Complete cases only", words.odds_ratio(row.complete_cases)

    return PageTable("Term", (entry for row in each_row(view.frame("pooled")) for entry in entries(row)))


def _number(view: View, row: Any, value: Any, signed: bool = False) -> str:
    if row.estimate == "mean":
        return view.number(value, "completed_mean", row.target, signed)
    return words.fixed(100 * value, 1, signed) + "%" if words.defined(value) else words.UNDEFINED


def on_real_gaps(view: View) -> Iterator[tuple[Any, PageTable]]:
    """For each target that the page has room for: a row that describes it, and its table."""
    rows = view.frame("group_estimates")
    for target in view.targets:
        own, entries = rows[rows["rate"].isna() & (rows["target"] == target)], list[Entry]()
        for row in each_row(own):
            low, high = (_number(view, row, end) for end in (row.low, row.high))
            entries.append((row.method, "", "Estimate", _number(view, row, row.mean)))
            entries.append((row.method, "", "95% interval", f"{low} to {high}" if words.defined(row.low) else ""))
            entries.append((row.method, "", "Counts the gaps’ uncertainty", "yes" if row.carries_uncertainty else "no"))
            if words.defined(row.shift):
                for way, value in (("lower", row.if_lower), ("higher", row.if_higher)):
                    entries.append(
                        (row.method, "If the missing were", f"{row.shift:g} {way}", _number(view, row, value))
                    )
        if len(own):
            yield own.iloc[-1], PageTable("Method", entries)


def under_deletion(view: View) -> PageTable:
    rows, entries = view.frame("group_estimates").dropna(subset="rate"), list[Entry]()
    for row in each_row(rows[rows["target"].isin(view.targets)]):
        name = f"{view.labels.name(row.target)}, " * (len(view.targets) > 1) + str(Scenario(row.mechanism, row.rate))
        entries.append((name, row.method, "Bias", _number(view, row, row.bias, signed=True)))
        entries.append((name, row.method, "Coverage", words.percent(row.coverage, 0)))
    return PageTable("Scenario", entries)


def chains(view: View) -> Figure | None:
    panels = view.frame("chains").groupby(["column", "statistic"], sort=False)
    if not len(panels):
        return None
    figure, axes = canvas.panels(view, len(panels), min(len(panels), 4), 1.7)
    for ax, ((column, statistic), rows) in zip(axes, panels, strict=True):
        lines = rows.pivot(index="iteration", columns="draw", values="value")
        ax.set_prop_cycle(color=canvas.COLOURS)
        ax.plot(lines.index, lines.to_numpy(), linewidth=0.6, alpha=0.8)
        canvas.title(ax, f"{canvas.short(view.labels.name(column), 18)}: {statistic}")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set_xlabel("Iteration")
    return figure
