"""Training rows as the learners hold them: each distinct row once, with its count, in an order set by its values."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ...numerics.arrays import Floats, Ints
from ...seeds import rng_for


def products(x: Floats, weights: Floats) -> Floats:
    """x @ weights.T, without BLAS, where a row's last bit depends on its position among the others."""
    return np.einsum("ij,kj->ik", np.ascontiguousarray(x), np.ascontiguousarray(weights))


def chunks(rows: int, width: int) -> list[slice]:
    """Slices of `rows` rows, each of which takes a few megabytes at `width` numbers a row."""
    size = max(1, 2**19 // max(width, 1))
    return [slice(start, start + size) for start in range(0, rows, size)]


@cache
def _direction(features: int) -> Floats:
    return rng_for("direction").standard_normal((1, features))


@dataclass(frozen=True, eq=False)
class Sample:
    """Equal rows of `x` are adjacent. Nothing here depends on the order in which the patients came."""

    x: Floats
    y: Floats
    counts: Ints
    classes: int

    @staticmethod
    def of(x: Floats, y: Floats, classes: int) -> "Sample":
        order = np.lexsort((y, products(x, _direction(x.shape[1]))[:, 0]))
        x, y = np.ascontiguousarray(x[order], dtype=float), y[order].astype(float)
        starts = np.flatnonzero(np.r_[True, (y[1:] != y[:-1]) | (x[1:] != x[:-1]).any(axis=1)])
        if len(starts) < len(y):
            x = x[starts]
        return Sample(x, y[starts], np.diff(starts, append=len(y)), classes)

    @cached_property
    def patients(self) -> Ints:
        """For each patient, the position of their distinct row."""
        return np.repeat(np.arange(len(self.y)), self.counts)

    @cached_property
    def mean(self) -> Floats:
        """The prediction without features: the classes' shares, or the mean as an array of one."""
        if self.classes:
            return np.bincount(self.y.astype(int), self.counts, self.classes) / self.counts.sum()
        return np.array([self.counts @ self.y / self.counts.sum()])

    @cached_property
    def standard(self) -> tuple[Floats, float, float]:
        """(y - centre) / scale, the centre and the scale. Class numbers stay as they are."""
        if self.classes:
            return self.y, 0.0, 1.0
        centre = float(self.mean[0])
        scale = float(np.sqrt(self.counts @ (self.y - centre) ** 2 / self.counts.sum())) or 1.0
        return (self.y - centre) / scale, centre, scale

    def recounted(self, counts: Ints) -> tuple["Sample", Ints]:
        """The rows with a count above zero, and the score columns they speak for: absent classes are numbered out."""
        kept = counts > 0
        if not self.classes:
            return Sample(self.x[kept], self.y[kept], counts[kept], 0), np.array([0])
        present, y = np.unique(self.y[kept].astype(int), return_inverse=True)
        return Sample(self.x[kept], y.astype(float), counts[kept], len(present)), present
