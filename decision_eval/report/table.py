"""A table as the page shows it."""

from collections import namedtuple
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

Heading = tuple[str, str]
"""A column's group, which may be empty, and its own label."""


class Cell(NamedTuple):
    text: str
    note: str = ""
    """Small print beneath."""
    flag: str = ""
    """above, drift or nothing."""


Entry = tuple[str, str, str, Cell | str]
"""Row, column group, column, and content."""


class TablePart(NamedTuple):
    groups: list[tuple[str, int]]
    labels: list[str]
    rows: list[tuple[str, list[Cell]]]

    def shares_of_width(self, corner: str) -> list[float]:
        """For a page that cannot lay a table out by itself: the rows' names, then each column, by its longest text."""
        columns = [[corner, *(name for name, _ in self.rows)]]
        for place, label in enumerate(self.labels):
            cells = [own[place] for _, own in self.rows]
            columns.append([*label.split(), *(cell.text for cell in cells), *(cell.note for cell in cells)])
        lengths = [min(max(map(len, texts)), 30) + 3 for texts in columns]
        return [length / sum(lengths) for length in lengths]


class PageTable:
    """Rows and columns appear in the order of their first entries. It is false when empty."""

    def __init__(self, corner: str, entries: Iterable[Entry], widest: int = 12, prose: bool = False) -> None:
        self.corner, self.widest, self.prose = corner, widest, prose
        self.rows: dict[str, dict[Heading, Cell]] = {}
        self.groups: dict[str, dict[Heading, None]] = {}
        for row, group, label, cell in entries:
            self.rows.setdefault(row, {})[group, label] = cell if isinstance(cell, Cell) else Cell(cell)
            self.groups.setdefault(group, {})[group, label] = None

    def __bool__(self) -> bool:
        return bool(self.rows)

    def parts(self, widest: int | None = None) -> Iterator[TablePart]:
        """Slices of at most `widest` columns, cut between groups where possible, so that each fits a printed page."""
        widest = min(widest or self.widest, self.widest)
        slices: list[list[Heading]] = []
        for group in map(list, self.groups.values()):
            for start in range(0, len(group), widest):
                piece = group[start : start + widest]
                if not slices or len(slices[-1]) + len(piece) > widest:
                    slices.append([])
                slices[-1] += piece
        for headings in slices:
            groups = [(name, len(list(run))) for name, run in groupby(group for group, _ in headings)]
            rows = [(row, [cells.get(h, Cell("")) for h in headings]) for row, cells in self.rows.items()]
            rows = [(row, cells) for row, cells in rows if len(slices) == 1 or any(cell.text for cell in cells)]
            yield TablePart(groups if any(name for name, _ in groups) else [], [label for _, label in headings], rows)


def each_row(frame: pd.DataFrame) -> Iterator[Any]:
    """As named tuples. On the few rows of a page's table, `itertuples` takes ten times as long.

    >>> list(each_row(pd.DataFrame({"method": ["mode"], "n": [3], "mean": [0.5]})))
    [Row(method='mode', n=3, mean=0.5)]
    """
    return map(_row_type(tuple(frame.columns.tolist()))._make, frame.to_numpy(object).tolist())


@lru_cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns, rename=True)
