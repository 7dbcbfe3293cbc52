"""Tables about the patients: how the data were read, who they are, and their real gaps."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..analysis import describe
from . import words
from .table import Cell, Entry, Table
from .tables_metrics import ratio_cell
from .view import View

MOST_VARIABLES = 100


class Facts(NamedTuple):
    rows: int
    patients: int
    events: int
    known: int
    """The rows with a known outcome."""
    incomplete: int
    predictors: list[str]
    auxiliary: list[str]
    targets_with_gaps: list[str]
    others_with_gaps: list[str]


def facts(view: View) -> Facts:
    cohort, names = view.cohort, [column.name for column in view.cohort.columns]
    y, gappy = np.empty(0) if cohort.y is None else cohort.y, np.flatnonzero(view.real_gaps)
    return Facts(
        len(cohort),
        len(cohort) if cohort.patients is None else len(np.unique(cohort.patients)),
        int((y == 1).sum()),
        int(np.isfinite(y).sum()),
        int(np.isnan(cohort.values).any(axis=1).sum()),
        [names[j] for j in cohort.predictors],
        [name for j, name in enumerate(names) if j not in (*cohort.predictors, *cohort.targets)],
        [names[j] for j in gappy if j in cohort.targets],
        [names[j] for j in gappy if j not in cohort.targets],
    )


def reading(view: View) -> Table:
    def entries() -> Iterator[Entry]:
        for column in sorted(view.cohort.reading.columns, key=lambda column: column.role == "left out"):
            tokens = ", ".join(f"“{token}”" if token else "blank" for token in column.missing_tokens)
            cells = {
                "Role": column.role,
                "Read as": column.read_as,
                "Gaps": "" if column.role == "left out" else f"{column.gaps:,}",
                "Read as missing": tokens,
            }
            yield from ((column.name, "", label, text) for label, text in cells.items())

    return Table("Column", entries(), prose=True)


def characteristics(view: View, by: str) -> Table:
    def entries(frame: pd.DataFrame) -> Iterator[Entry]:
        frame = frame[frame["variable"].isin(frame["variable"].unique()[:MOST_VARIABLES])]
        for variable, own in frame.groupby("variable", sort=False):
            rows = list(own.itertuples())
            labels = [f"{variable}: {r.level}" if r.level else str(variable) for r in rows]
            headings = [f"{r.group} (n = {r.patients:,})" for r in rows]
            for label, heading, r in zip(labels, headings, rows, strict=True):
                yield label, "", heading, _summary(r)
            for heading, r in zip(headings, rows, strict=True) if (own["n"] < own["patients"]).any() else ():
                yield f"{variable} (not recorded)", "", heading, f"{r.patients - r.n:,}"
            if rows[0].test:
                yield labels[0], "", "p", Cell(words.p_value(rows[0].p), rows[0].test)

    return Table(
        "Variable", entries(describe.by_gaps(view.cohort) if by == "gaps" else describe.by_outcome(view.cohort))
    )


def _summary(row: Any) -> Cell:
    if words.defined(row.share):
        return Cell(f"{row.count:,.0f} ({words.percent(row.share)})")
    if not words.defined(row.mean):
        return Cell(words.UNDEFINED)
    digits = max(2 - int(np.floor(np.log10(row.sd))), 0) if row.sd > 0 else 2
    mean, sd, median, p25, p75 = (words.fixed(v, digits) for v in (row.mean, row.sd, row.median, row.p25, row.p75))
    return Cell(f"{mean} (SD {sd})", f"median {median} ({p25} to {p75})")


def gaps(view: View) -> Table:
    def entries() -> Iterator[Entry]:
        for r in describe.real_gaps(view.cohort).itertuples():
            yield r.variable, "", "Gaps", f"{r.gaps:,} ({words.percent(r.share)})"
            yield r.variable, "", "Filled by", "each method" if r.is_target else "regression, alike for all"

    return Table("Column", entries())


def patterns(view: View) -> Table:
    def entries() -> Iterator[Entry]:
        for k, r in enumerate(describe.gap_patterns(view.cohort).itertuples(), 1):
            row = "rest" if r.missing is None else str(k)
            yield row, "", "Missing", "rarer patterns" if r.missing is None else ", ".join(r.missing) or "nothing"
            yield row, "", "Patients", f"{r.patients:,} ({words.percent(r.share)})"

    return Table("Pattern", entries(), prose=True)


def dropout(view: View) -> list[tuple[Any, Table]]:
    """By target: a row that holds the facts of its whole regression, and the table of its terms."""

    def entries(frame: pd.DataFrame) -> Iterator[Entry]:
        for r in frame.itertuples():
            cell = ratio_cell(r)
            cells = {"Odds ratio": cell.text, "95% interval": cell.note, "p": words.p_value(r.p)}
            yield from ((r.term, "", label, text) for label, text in cells.items())

    groups = describe.dropout(view.cohort).groupby("target", sort=False)
    return [(next(own.itertuples()), Table("Variable", entries(own))) for name, own in groups if name in view.targets]
