"""A table as the page shows it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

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


class Part(NamedTuple):
    groups: list[tuple[str, int]]
    labels: list[str]
    rows: list[tuple[str, list[Cell]]]


class Table:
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

    def parts(self) -> Iterator[Part]:
        """Slices of at most `widest` columns, cut between groups where possible, so that each fits a printed page."""
        slices: list[list[Heading]] = []
        for group in map(list, self.groups.values()):
            for start in range(0, len(group), self.widest):
                piece = group[start : start + self.widest]
                if not slices or len(slices[-1]) + len(piece) > self.widest:
                    slices.append([])
                slices[-1] += piece
        for headings in slices:
            groups = [(name, len(list(run))) for name, run in groupby(group for group, _ in headings)]
            rows = [(row, [cells.get(h, Cell("")) for h in headings]) for row, cells in self.rows.items()]
            rows = [(row, cells) for row, cells in rows if len(slices) == 1 or any(cell.text for cell in cells)]
            yield Part(groups if any(name for name, _ in groups) else [], [label for _, label in headings], rows)
