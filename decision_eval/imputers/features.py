"""Columns as the learners see them: numbers, some as logarithms, and drop-first dummies, all standardised."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..columns import Column, derived_places
from ..numerics.arrays import Bools, Floats, Ints
from .problem import Feature


@dataclass(frozen=True, eq=False)
class Features:
    columns: tuple[Column, ...]
    log_floor: Floats
    """By column: 0, or if its model scale is the logarithm, the value that anything smaller is raised to."""
    owner: Ints
    """By feature, as the rest: the column that it comes from."""
    level: Ints
    """The level that a dummy marks; 0 for a number."""
    centre: Floats
    scale: Floats

    @staticmethod
    def of(columns: Sequence[Column], values: Floats, log_floor: Floats | None = None) -> "Features":
        """`values` has at least one observed cell in every column."""
        levels = [range(1, max(len(column.levels), 2)) if column.categorical else [0] for column in columns]
        owner = np.repeat(np.arange(len(columns)), [len(marked) for marked in levels])
        log_floor = np.zeros(len(columns)) if log_floor is None else log_floor
        plain = Features(
            tuple(columns), log_floor, owner, np.concatenate(levels), np.zeros(len(owner)), np.ones(len(owner))
        )
        raw = plain.unscaled(values).T
        gaps = np.isnan(raw)
        raw[gaps], observed = 0.0, len(values) - np.count_nonzero(gaps, axis=1)
        centre = raw.sum(axis=1) / observed
        raw -= centre[:, None]
        raw[gaps] = 0.0
        spread = np.sqrt(np.square(raw, out=raw).sum(axis=1) / observed)
        return replace(plain, centre=centre, scale=np.where(spread > 1e-12 * np.abs(centre), spread, 1.0))

    @cached_property
    def logged(self) -> list[bool]:
        return [floor > 0 for floor in self.log_floor]

    @cached_property
    def blocks(self) -> list[slice]:
        """Each column's features."""
        edges = np.searchsorted(self.owner, np.arange(len(self.columns) + 1)).tolist()
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def described(self) -> list[Feature]:
        parts = zip(self.owner.tolist(), self.centre.tolist(), self.scale.tolist(), strict=True)
        return [Feature(self.columns[j], centre, scale) for j, centre, scale in parts]

    def unscaled(self, values: Floats) -> Floats:
        """The features before they are standardised. A gap gives NaN in each of its features."""
        wide = values.T.take(self.owner, axis=0)  # by feature, as NumPy is slow along a short row
        if len(dummies := self._dummies):
            levels = wide[dummies]
            marked = levels == self._marked_levels
            levels *= 0  # a gap stays NaN
            levels += marked
            wide[dummies] = levels
        for j in np.flatnonzero(self.log_floor).tolist():
            wide[self.blocks[j].start] = self.modelled(j, values[:, j])
        return wide.T

    @cached_property
    def _dummies(self) -> Ints:
        return np.flatnonzero(self.level)

    @cached_property
    def _marked_levels(self) -> Floats:
        return self.level[self._dummies, None].astype(float)

    def modelled(self, j: int, cells: Floats) -> Floats:
        """Column j's values on its model scale."""
        return np.log(np.maximum(cells, self.log_floor[j])) if self.logged[j] else cells

    def in_units(self, j: int, cells: Floats) -> Floats:
        """The inverse of `modelled`."""
        if not self.logged[j]:
            return cells
        cells = cells.clip(-100, 100)
        # Twelve digits, so that a donor's 3.1 does not come back as 3.1000000000000005.
        shift = 10.0 ** np.maximum(11 - np.floor(cells / np.log(10)), 0)
        return np.rint(np.exp(cells) * shift) / shift

    def encode(self, values: Floats) -> Floats:
        """Gaps start at the mean."""
        x = self.unscaled(values)
        x -= self.centre
        x /= self.scale
        x[np.isnan(x)] = 0.0
        return np.ascontiguousarray(x)

    def standardised(self, j: int, cells: Floats) -> Floats:
        """Column j's features, from its values on the model scale or from its class probabilities."""
        if cells.ndim == 1:
            return self.of_values(j, cells)
        block = self.blocks[j]
        return (cells[:, -(block.stop - block.start) :] - self.centre[block]) / self.scale[block]

    def of_values(self, j: int, cells: Floats) -> Floats:
        """Column j's features along a new last axis, from an array of its values on the model scale."""
        block = self.blocks[j]
        raw = cells[..., None] == self.level[block] if self.columns[j].categorical else cells[..., None]
        return (raw - self.centre[block]) / self.scale[block]

    def put(self, x: Floats, rows: Ints, j: int, cells: Floats) -> None:
        """Write `standardised(j, cells)` into those rows of `x`."""
        x[rows, self.blocks[j]] = self.standardised(j, cells)

    def inputs(self, j: int) -> Ints:
        """The features that may predict column j: not its own, a later visit's, or those computed from it."""
        return np.flatnonzero(~self.barred[j])

    @cached_property
    def barred(self) -> Bools:
        """By column and feature, whether the feature is none of the column's `inputs`."""
        visits = np.array([column.visit for column in self.columns])
        barred = (self.owner == np.arange(len(visits))[:, None]) | (visits[self.owner] > visits[:, None])
        for k, column in enumerate(self.columns):
            if column.derived:
                barred[sorted(with_parts(self.columns, [k])), self.blocks[k]] = True
        return barred


def with_parts(columns: Sequence[Column], places: Iterable[int]) -> set[int]:
    """These columns, and all that they are computed from."""
    names, found = [column.name for column in columns], set(places)
    for j in reversed(derived_places(columns)):
        if j in found and (derivation := columns[j].derived):
            found.update(names.index(name) for name in derivation.parts)
    return found
