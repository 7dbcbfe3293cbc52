"""The tables of a model's validation in other patients, and of its results by centre."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..analysis.highlights import within
from ..analysis.performance.centres import NEW_CENTRE, POOLED
from ..analysis.performance.validation import CARRIED_OVER, COMPARED, DEVELOPMENT, LOCAL
from ..metrics import METRICS
from . import words
from .table import Cell, Entry, PageTable, each_row
from .view import View

SHOWN = ("auc", "brier", "observed_over_expected", "calibration_slope", "net_benefit")
_SPREAD = {POOLED: "All centres, pooled", NEW_CENTRE: "Likely range in a new centre"}


def estimate_cell(metric: str, value: Any, low: Any, high: Any, signed: bool = False) -> Cell:
    texts = [words.fixed(number, METRICS[metric].digits or 3, signed) for number in (value, low, high)]
    return Cell(texts[0], f"{texts[1]} to {texts[2]}" if words.defined(low) else "")


def _in_focus(view: View, imputer: str) -> pd.DataFrame:
    rows = view.frame("validation")
    rows = rows[(rows["imputer"] == imputer) & ~rows["method"].isin(view.facts.partial)]
    return rows if imputer == DEVELOPMENT or view.focus is None else within(rows, view.focus)


def _figures(rows: pd.DataFrame, label: str | None = None) -> Iterator[Entry]:
    for metric in SHOWN:
        for row in each_row(rows[rows["metric"] == metric]):
            yield label or row.method, "", METRICS[metric].label, estimate_cell(metric, row.mean, row.low, row.high)


def transport(view: View) -> PageTable:
    """The recommended pipeline in both cohorts."""
    labels = {DEVELOPMENT: "First cohort, cross-validated", CARRIED_OVER: "Second cohort"}
    parts = ((label, _in_focus(view, imputer)) for imputer, label in labels.items())
    return PageTable(
        "", (entry for label, rows in parts for entry in _figures(rows[rows["method"] == view.pick], label))
    )


def by_method(view: View) -> PageTable:
    return PageTable("Method", _figures(_in_focus(view, CARRIED_OVER)))


def local(view: View) -> PageTable:
    rows = _in_focus(view, LOCAL)
    return PageTable("Method", _changes(rows[rows["metric"].isin(COMPARED)], "method"))


def repairs(view: View) -> PageTable:
    rows = view.frame("recalibration")
    lines = [
        (row.repair, "The line", label, words.fixed(value, 3))
        for row in each_row(rows)
        for label, value in (("Intercept", row.intercept), ("Slope", row.slope))
    ]
    return PageTable("Recalibration", [*lines, *_changes(rows[rows["metric"] != "auc"], "repair")])


def _changes(rows: pd.DataFrame, name: str) -> Iterator[Entry]:
    for row in each_row(rows):
        cell = estimate_cell(row.metric, row.difference, row.difference_low, row.difference_high, signed=True)
        yield getattr(row, name), "Change in", METRICS[row.metric].label, cell


def centres(view: View) -> PageTable:
    entries: list[Entry] = []
    column = str(view.study.fold_by)
    for row in each_row(view.frame("centres")):
        name = _SPREAD.get(row.row) or view.labels.level(column, row.centre)
        cell = estimate_cell(row.metric, row.mean, row.low, row.high)
        entries.append((name, "", "Patients", "" if row.row in _SPREAD else view.count(row.patients)))
        entries.append((name, "", METRICS[row.metric].label, Cell(cell.note) if row.row == NEW_CENTRE else cell))
    return PageTable(view.labels.name(column), entries)
