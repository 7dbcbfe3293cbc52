"""Columns as the learners see them: numbers and drop-first dummies, all standardised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats, Ints
from .problem import Feature


@dataclass(frozen=True, eq=False)
class Features:
    """Each array has an entry per feature."""

    columns: tuple[Column, ...]
    owner: Ints
    """The column that it comes from."""
    level: Ints
    """The level that a dummy marks; 0 for a number."""
    centre: Floats
    scale: Floats

    @staticmethod
    def of(columns: Sequence[Column], values: Floats) -> "Features":
        """`values` has at least one observed cell in every column."""
        levels = [range(1, max(len(column.levels), 2)) if column.categorical else [0] for column in columns]
        owner = np.repeat(np.arange(len(columns)), [len(marked) for marked in levels])
        unscaled = Features(tuple(columns), owner, np.concatenate(levels), np.zeros(len(owner)), np.ones(len(owner)))
        raw = unscaled._raw(values)
        centre, spread = np.nanmean(raw, axis=0), np.nanstd(raw, axis=0)
        return replace(unscaled, centre=centre, scale=np.where(spread > 1e-12 * np.abs(centre), spread, 1.0))

    @cached_property
    def blocks(self) -> list[slice]:
        """Each column's features."""
        edges = np.searchsorted(self.owner, np.arange(len(self.columns) + 1)).tolist()
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def described(self) -> list[Feature]:
        parts = zip(self.owner.tolist(), self.centre.tolist(), self.scale.tolist(), strict=True)
        return [Feature(self.columns[j], centre, scale) for j, centre, scale in parts]

    @cached_property
    def _visit(self) -> Ints:
        return np.array([column.visit for column in self.columns])[self.owner]

    def _raw(self, values: Floats) -> Floats:
        wide = values.take(self.owner, axis=1)
        np.copyto(wide, wide == self.level, where=(self.level > 0) & (wide == wide))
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
        return np.flatnonzero((self.owner != j) & (self._visit <= self.columns[j].visit))
