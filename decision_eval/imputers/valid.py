"""The values that each column can take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..columns import Column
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
        column, low, high = self.columns[j], self.low[j], self.high[j]
        if not np.isfinite(cells).all():
            raise ValueError(f"it left gaps or infinite values in {column.name!r}")
        if column.bounds and not column.categorical:
            slack = 1e-9 * (high - low) if np.isfinite(high - low) else 0.0
            into.clipped[j] = np.zeros(len(into.values), dtype=bool)
            into.clipped[j][rows] = (cells < low - slack) | (cells > high + slack)
        rounded = column.categorical or (whole and column.kind == "count")
        into.values[rows, j] = (np.rint(cells) if rounded else cells).clip(low, high)

    def completed(self, values: Floats, answer: Floats) -> Completed:
        """`values`, with its gaps taken from the full table `answer`."""
        completed = Completed(values.copy())
        for j, rows in gaps_in(values, self.columns).items():
            self.write(completed, rows, j, answer[rows, j])
        return completed
