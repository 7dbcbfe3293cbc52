"""Tables about the patients: how the data were read, who they are, and their real gaps."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd

from . import words
from .table import Cell, Entry, PageTable, each_row
from .tables_metrics import ratio_cell
from .view import View

MOST_VARIABLES = 100
WITHHELD = "withheld"


def reading(view: View) -> PageTable:
    def entries() -> Iterator[Entry]:
        for r in sorted(each_row(view.frame("reading")), key=lambda r: r.role == "left out"):
            tokens = ", ".join(f"“{token}”" if token else "blank" for token in r.missing_tokens)
            gaps = "" if r.role == "left out" else _count(r.gaps)
            named = {"Label": view.labels.heading(r.column) if r.column in view.labels.columns else ""}
            cells = (named if view.labels.columns else {}) | {
                "Role": r.role,
                "Read as": r.read_as,
                "Gaps": gaps,
                "Read as missing": tokens,
            }
            yield from ((r.column, "", label, text) for label, text in cells.items())

    return PageTable("Column", entries(), prose=True)


def characteristics(view: View, source: str) -> PageTable:
    def entries() -> Iterator[Entry]:
        variables = groupby(each_row(view.frame(source)), lambda r: r.variable)
        for variable, own in islice(variables, MOST_VARIABLES):
            rows = list(own)
            name = view.labels.heading(variable)
            labels = [f"{name}: {view.levels(variable, r.level)}" if r.level else name for r in rows]
            headings = [f"{r.group} (n = {r.patients:,.0f})" for r in rows]
            for label, heading, r in zip(labels, headings, rows, strict=True):
                yield label, "", heading, _summary(r)
            # By gaps, the row would only repeat the column's gaps, and less exactly.
            has_gaps = source != "by_gaps" and any(r.n < r.patients for r in rows)
            for heading, r in zip(headings, rows, strict=True) if has_gaps else ():
                yield f"{view.labels.name(variable)} (not recorded)", "", heading, _count(r.patients - r.n)
            if rows[0].test:
                yield labels[0], "", "p", Cell(words.p_value(rows[0].p), rows[0].test)

    return PageTable("Variable", entries())


def _count(count: Any, share: Any = None) -> str:
    if not words.defined(count):
        return WITHHELD
    return f"{count:,.0f}" + (f" ({words.percent(share)})" if words.defined(share) else "")


def _summary(row: Any) -> Cell:
    if words.defined(row.count):
        return Cell(_count(row.count, row.share))
    if not words.defined(row.mean):
        return Cell(words.UNDEFINED if row.n <= 1 else WITHHELD)
    digits = max(2 - int(np.floor(np.log10(row.sd))), 0) if row.sd > 0 else 2
    mean, sd, median, p25, p75 = (words.fixed(v, digits) for v in (row.mean, row.sd, row.median, row.p25, row.p75))
    quartiles = f" ({p25} to {p75})" if words.defined(row.p25 + row.p75) else ""
    return Cell(f"{mean} (SD {sd})", f"median {median}{quartiles}" if words.defined(row.median) else "")


def gaps(view: View) -> PageTable:
    def entries() -> Iterator[Entry]:
        for r in each_row(view.frame("real_gaps")):
            yield view.labels.name(r.variable), "", "Gaps", _count(r.gaps, r.share)
            yield (
                view.labels.name(r.variable),
                "",
                "Filled by",
                "each method" if r.is_target else "regression, alike for all",
            )

    return PageTable("Column", entries())


def gap_counts(view: View) -> PageTable:
    rows = each_row(view.frame("real_gaps"))
    return PageTable("Variable", ((view.labels.name(r.variable), "", "Missing", _count(r.gaps, r.share)) for r in rows))


def gaps_by_centre(view: View) -> PageTable:
    column, rows = str(view.study.fold_by), each_row(view.frame("gaps_by_centre"))
    entries = (
        (view.levels(column, str(r.centre)), "", view.labels.name(str(r.variable)), words.percent(r.share, 0))
        for r in rows
    )
    return PageTable(view.labels.name(column), entries)


def never_recording(view: View, variable: str) -> list[str]:
    """The centres in which nearly every patient lacks it."""
    rows = view.frame("gaps_by_centre")
    centres = rows.loc[(rows["variable"] == variable) & (rows["share"] >= 0.95), "centre"]
    return [view.levels(str(view.study.fold_by), centre) for centre in centres]


def patterns(view: View) -> PageTable:
    def entries() -> Iterator[Entry]:
        for k, r in enumerate(each_row(view.frame("gap_patterns")), 1):
            row = "rest" if r.missing is None else str(k)
            names = ["rarer patterns"] if r.missing is None else view.labels.each_in_sentence(r.missing)
            yield row, "", "Missing", ", ".join(names) or "nothing"
            yield row, "", "Patients", _count(r.patients, r.share)

    return PageTable("Pattern", entries(), prose=True)


def dropout(view: View) -> list[tuple[Any, PageTable]]:
    """By target: a row that holds the facts of its whole regression, and the table of its terms."""

    def entries(frame: pd.DataFrame) -> Iterator[Entry]:
        for r in each_row(frame):
            cell = ratio_cell(r)
            cells = {"Odds ratio": cell.text, "95% interval": cell.note, "p": words.p_value(r.p)}
            cells = cells if words.defined(r.odds_ratio) else {"Odds ratio": WITHHELD}
            yield from ((view.labels.term(r.term), "", label, text) for label, text in cells.items())

    groups = view.frame("shown_dropout").groupby("target", sort=False)
    return [(next(each_row(own)), PageTable("Variable", entries(own))) for _, own in groups]
