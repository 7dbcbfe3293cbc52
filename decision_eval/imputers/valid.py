"""The values that each column can take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..columns import Column, compute_derived
from ..numerics.arrays import Floats, Ints
from .base import Completed, gaps_in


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

    def write(self, into: Completed, rows: Ints, j: int, cells: Floats, whole: bool = True) -> None:
        """Put imputations into column j: levels rounded, counts too if `whole`, and all within the limits."""
        column = self.columns[j]
        if not np.isfinite(cells).all():
            raise ValueError(f"it left gaps or infinite values in {column.name!r}")
        if column.bounds and not column.categorical:
            low, high = column.bounds
            slack = 1e-9 * (high - low) if np.isfinite(high - low) else 0.0
            into.clipped[j] = np.zeros(len(into.values), dtype=bool)
            into.clipped[j][rows] = (cells < low - slack) | (cells > high + slack)
        rounded = column.categorical or (whole and column.kind == "count")
        into.values[rows, j] = np.minimum(np.maximum(np.rint(cells) if rounded else cells, self.low[j]), self.high[j])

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
        completed = Completed(values.copy())
        for j, rows in gaps.items():
            self.write(completed, rows, j, cells[j], whole)
        self.derive(completed, gaps)
        return completed

    def taken_from(self, answer: Floats, values: Floats) -> Completed:
        """`values`, with its gaps filled from the full table `answer`."""
        gaps = gaps_in(values, self.columns)
        return self.completed(values, gaps, {j: answer[rows, j] for j, rows in gaps.items()})
