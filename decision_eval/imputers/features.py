"""Columns as the learners see them: numbers and drop-first dummies, all standardised."""

from collections.abc import Sequence

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats, Ints
from .problem import Feature


class Features:
    def __init__(self, columns: Sequence[Column], values: Floats) -> None:
        """`values` has at least one observed cell in every column."""
        self.columns = columns
        widths = [max(len(column.levels) - 1, 1) for column in columns]
        self.owner = np.repeat(np.arange(len(columns)), widths)
        self.blocks = [slice(end - width, end) for end, width in zip(np.cumsum(widths), widths, strict=True)]
        self.level = np.concatenate([np.arange(1, width + 1) for width in widths])
        self.dummy = np.array([column.categorical for column in columns])[self.owner]
        self.visit = np.array([column.visit for column in columns])[self.owner]
        raw = self._raw(values)
        self.centre, spread = np.nanmean(raw, axis=0), np.nanstd(raw, axis=0)
        self.scale = np.where(spread > 1e-12 * np.abs(self.centre), spread, 1.0)
        self.described = [
            Feature(columns[j], float(centre), float(scale))
            for j, centre, scale in zip(self.owner.tolist(), self.centre, self.scale, strict=True)
        ]

    def _raw(self, values: Floats) -> Floats:
        wide = values.take(self.owner, axis=1)
        np.copyto(wide, wide == self.level, where=self.dummy & (wide == wide))
        return wide

    def encode(self, values: Floats) -> Floats:
        """Gaps start at the mean."""
        x = self._raw(values)
        x -= self.centre
        x /= self.scale
        x[np.isnan(x)] = 0.0
        return x

    def put(self, x: Floats, rows: Ints, j: int, cells: Floats) -> None:
        """Write column j's values, or its class probabilities, into those rows of `x`."""
        block = self.blocks[j]
        if cells.ndim == 2:
            raw = cells[:, -(block.stop - block.start) :]
        else:
            raw = cells[:, None] == self.level[block] if self.columns[j].categorical else cells[:, None]
        x[rows, block] = (raw - self.centre[block]) / self.scale[block]

    def inputs(self, j: int) -> Ints:
        """The features that may predict column j: every other column's, but never a later visit's."""
        return np.flatnonzero((self.owner != j) & (self.visit <= self.columns[j].visit))
