"""The tables of the final model's section."""

from collections.abc import Iterator
from typing import Any

from ..metrics import METRICS
from . import words
from .table import Entry, PageTable, each_row
from .validation import estimate_cell
from .view import View


def about(view: View) -> Any:
    return next(each_row(view.frame("model_about")))


def gap_calibration(view: View) -> PageTable:
    def entry(row: Any) -> Entry:
        cell = estimate_cell(row.metric, row.value, row.low, row.high)
        return row.group.capitalize(), "", METRICS[row.metric].label, cell

    return PageTable("Patients", map(entry, each_row(view.frame("gap_calibration"))))


def equation(view: View) -> PageTable:
    """With digits enough to compute risks from it."""
    assert view.outcome
    is_shrunk, ratio = about(view).shrinkage != 1, view.outcome.ratio_name.capitalize()

    def entries(row: Any) -> Iterator[Entry]:
        name = _term(view, row.term)
        yield name, "", "Coefficient", number(row.coefficient)
        if is_shrunk:
            yield name, "", "Before shrinkage", number(row.unshrunk)
        if view.study.develop:  # the predictors' effects have a table of their own
            return
        if words.defined(row.ratio):
            yield name, "", ratio, _ratio(row.ratio)
        if words.defined(row.low):
            yield name, "", "95% interval", f"{_ratio(row.low)} to {_ratio(row.high)}"

    return PageTable("Term", (entry for row in each_row(view.frame("model")) for entry in entries(row)))


def _term(view: View, term: str) -> str:
    """The term stays beside its label, as an equation's file needs it."""
    unquoted = term.replace("`", "")
    label = view.labels.term(unquoted)
    return term if label == unquoted else f"{label} · {term}"


def example(view: View) -> PageTable:
    rows: Any = each_row(view.frame("model").dropna(subset="example"))
    entries = [
        (_term(view, row.term), "", label, number(value))
        for row in rows
        if row.example
        for label, value in (("Value", row.example), ("× coefficient", row.example * row.coefficient))
    ]
    return PageTable("Term", [*entries, ("S, their sum", "", "× coefficient", number(about(view).example_sum))])


def number(value: float) -> str:
    """With a hyphen for the minus, so that it can be pasted into an equation's file."""
    return f"{value + 0.0:.8g}" if words.defined(value) else words.UNDEFINED


def _ratio(value: float) -> str:
    """Per unit of a finely measured column, a ratio is close to 1."""
    return f"{value:.5f}" if abs(value - 1) < 0.001 else f"{value:.3f}" if 0.1 < value < 10 else words.odds_ratio(value)
