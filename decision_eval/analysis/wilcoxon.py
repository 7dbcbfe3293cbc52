"""Wilcoxon's signed-rank test as R's wilcox.test does it, many at a time, and the Benjamini-Hochberg adjustment."""

from functools import cache

import numpy as np
from scipy.special import ndtr

from ..numerics.arrays import Floats


def signed_rank(differences: Floats, greater: bool = False) -> Floats:
    """A p-value per row; two-sided unless `greater`. NaN marks an absent pair.

    Zeros are dropped. The test is exact below 50 differences without ties or zeros, and otherwise normal with a
    continuity correction. Only zeros give 1, and no pairs at all give NaN.
    """
    d = np.atleast_2d(differences)
    used = np.isfinite(d) & (d != 0)
    ranks, n = _midranks(np.where(used, np.abs(d), np.inf)) * used, used.sum(axis=1)
    v, squares = (ranks * (d > 0)).sum(axis=1), (ranks**2).sum(axis=1)
    excess, spread = v - n * (n + 1) / 4, np.sqrt(np.maximum(squares, 1)) / 2
    p = ndtr((0.5 - excess) / spread) if greater else 2 * ndtr(-np.abs(excess - 0.5 * np.sign(excess)) / spread)
    exact = (n < 50) & ~(d == 0).any(axis=1) & (squares == n * (n + 1) * (2 * n + 1) / 6)
    for size in np.unique(n[exact]):
        rows, total = exact & (n == size), size * (size + 1) // 2
        below, statistic = _cumulative(int(size)), v[rows].astype(int)
        p[rows] = below[total - statistic] if greater else 2 * below[np.minimum(statistic, total - statistic)]
    return np.where(np.isfinite(d).any(axis=1), np.where(n > 0, np.minimum(p, 1), 1.0), np.nan)


def benjamini_hochberg(p: Floats) -> Floats:
    """Undefined tests stay NaN, and do not count towards the family."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def _midranks(values: Floats) -> Floats:
    # scipy.stats.rankdata does this, but importing scipy.stats costs more than all of a study's tests.
    order, places = np.argsort(values, axis=1), np.arange(values.shape[1])
    ranked = np.take_along_axis(values, order, axis=1)
    differs = np.pad(ranked[:, 1:] != ranked[:, :-1], ((0, 0), (1, 1)), constant_values=True)
    first = np.maximum.accumulate(np.where(differs[:, :-1], places, 0), axis=1)
    last = np.minimum.accumulate(np.where(differs[:, 1:], places, len(places))[:, ::-1], axis=1)[:, ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last) / 2 + 1, axis=1)
    return ranks


@cache
def _cumulative(n: int) -> Floats:
    """P(V <= v) under the null, for v from 0 to n(n + 1)/2."""
    ways = np.ones(1)
    for rank in range(1, n + 1):
        ways = np.pad(ways, (0, rank)) + np.pad(ways, (rank, 0))
    return np.cumsum(ways) / 2.0**n
