"""The values that each column can take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..columns import Column, compute_derived
from ..numerics.arrays import Bools, Floats, Ints
from .base import Completed, gaps_in


class Imputations(NamedTuple):
    """One column's valid imputations, by draw and gap."""

    cells: Floats
    clipped: Bools | None
    """Which had left the column's bounds, if it has any."""

    def write(self, into: Completed, rows: Ints, j: int, draw: int = 0) -> None:
        into.values[:, j][rows] = self.cells[draw]
        if self.clipped is not None:
            into.clipped[j] = np.zeros(len(into.values), dtype=bool)
            into.clipped[j][rows] = self.clipped[draw]


@dataclass(frozen=True, eq=False)
class ValidValues:
    columns: tuple[Column, ...]
    low: Floats
    high: Floats

    @staticmethod
    def of(columns: Sequence[Column], values: Floats) -> "ValidValues":
        """A level that exists, or a number within its bounds. Without bounds, not negative if none was."""
        floors = np.where((values < 0).any(axis=0), -np.inf, 0.0)
        limits = [
            (0, len(column.levels) - 1) if column.categorical else column.bounds or (floor, np.inf)
            for column, floor in zip(columns, floors, strict=True)
        ]
        return ValidValues(tuple(columns), *np.array(limits, dtype=float).reshape(-1, 2).T)

    def checked(self, j: int, cells: Floats, whole: bool = True) -> Imputations:
        """Column j's, by draw and gap: levels rounded, counts too if `whole`, and all within the limits."""
        column, clipped = self.columns[j], None
        if not np.isfinite(cells).all():
            raise ValueError(f"it left gaps or infinite values in {column.name!r}")
        if column.bounds and not column.categorical:
            low, high = column.bounds
            slack = 1e-9 * (high - low) if np.isfinite(high - low) else 0.0
            clipped = (cells < low - slack) | (cells > high + slack)
        rounded = np.rint(cells) if column.categorical or (whole and column.kind == "count") else cells
        return Imputations(np.minimum(np.maximum(rounded, self.low[j]), self.high[j]), clipped)

    def derive(self, into: Completed, gaps: Mapping[int, Ints]) -> None:
        """Replace the imputations of derived columns by what their completed parts give."""
        if derived := [j for j in gaps if self.columns[j].derived]:
            marked = np.zeros(into.values.shape, dtype=bool)
            for j in derived:
                marked[gaps[j], j] = True
                into.clipped.pop(j, None)
            compute_derived(into.values, self.columns, marked)

    def completed(
        self, values: Floats, gaps: Mapping[int, Ints], cells: Mapping[int, Floats], whole: bool = True
    ) -> Completed:
        """`values`, with each column's `cells` written to its `gaps`."""
        return next(self.completed_draws(values, gaps, {j: cells[j][None] for j in gaps}, 1, whole))

    def completed_draws(
        self, values: Floats, gaps: Mapping[int, Ints], cells: Mapping[int, Floats], draws: int, whole: bool = True
    ) -> Iterator[Completed]:
        """The same for `cells` with a row for each draw."""
        checked = {j: self.checked(j, cells[j], whole) for j in gaps}
        for draw in range(draws):
            completed = Completed(values.copy("F"))
            for j, rows in gaps.items():
                checked[j].write(completed, rows, j, draw)
            self.derive(completed, gaps)
            yield completed

    def taken_from(self, answer: Floats, values: Floats) -> Completed:
        """`values`, with its gaps filled from the full table `answer`."""
        gaps = gaps_in(values, self.columns)
        return self.completed(values, gaps, {j: answer[rows, j] for j, rows in gaps.items()})
