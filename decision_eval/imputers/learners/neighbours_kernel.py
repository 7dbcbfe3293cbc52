"""The neighbour search, compiled: libraries settle ties by row order, and categorical features tie all the time."""

from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints, Keys, aligned
from ...numerics.compiled import f32, helper, kernel, random_below, reduction, squared_distances, u64

CELL = 128
TIE = 1e-9
"""Squared distances this close, relatively, are equal: 69 and 71 are both one year from 70 after scaling too."""


def screened(x: Floats, points: Floats) -> Floats:
    """Rough squared distances to every one of `points`, which are as `for_screening` gives them: one matrix product."""
    rows = np.empty((len(x), len(points)), f32)
    rows[:, :-2], rows[:, -2], rows[:, -1] = x, np.einsum("ij,ij->i", x, x), 1
    return rows @ points


def for_screening(points: Floats) -> Floats:
    """Shape (features + 2, points), padded to whole cells with points that are far from everyone."""
    rows = np.zeros((-(-len(points) // CELL) * CELL, points.shape[1] + 2), f32)
    np.multiply(points, -2, out=rows[: len(points), :-2])
    rows[:, -2], rows[:, -1], rows[: len(points), -1] = 1, 1e30, np.einsum("ij,ij->i", points, points)
    return rows.T


def search(
    x: Floats, states: Keys, probes: Ints, points: Floats, cells: Floats, starts: Ints, sizes: Ints, k: int
) -> Ints:
    """Each row's `k` nearest patients in its `probes` among `cells`. Its state draws among those tied for last.

    `cells` holds the `points` in single precision: shape (cells, features, CELL), or where every cell is probed, as
    `for_screening` gives them. It only rules points out: those that could be among the nearest are measured again in
    double precision.
    """
    found, searched = np.empty((len(x), k), int), probes.shape[1] * CELL
    x, probes = np.ascontiguousarray(x, float), np.ascontiguousarray(probes)
    slack = 1e-6 * (x.shape[1] + 4) * np.einsum("ij,ij->i", x, x) + 1e-30  # the most that rounding can take or add
    if cells.ndim == 2:
        screen = np.empty((0, 0), f32), np.empty((0, 0, 0), f32), screened(x, cells).reshape(len(x), -1, CELL)
    else:
        screen = x.astype(f32), cells, aligned((1, probes.shape[1], CELL), f32)
    work = aligned((CELL,), f32), np.empty(k), np.empty(searched), np.empty(searched, int)
    _search(found, x, states, probes, points, starts, sizes, slack, *screen, *work)
    return found


@reduction
def _squared_distance(a: Any, b: Any) -> float:
    total = 0.0
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total


@helper
def _at_least_kth(values: Any, k: int) -> Any:
    """A number at most 1% above the k-th smallest of `values`, by bisection on its bits. Infinite if there is none."""
    bits: Any = np.int32(0)
    for bit in range(30, 15, -1):
        trial, below = np.int32(bits | (1 << bit)), np.int32(0)
        for t in range(len(values)):
            below = np.int32(below + (f32(values[t]).view(np.int32) < trial))
        bits = trial if below < k else bits
    return np.int32(min(bits + (1 << 16), 0x7F800000)).view(f32)


@kernel
def _search(
    found: Any,
    x: Any,
    states: Any,
    probes: Any,
    points: Any,
    starts: Any,
    sizes: Any,
    slack: Any,
    rough_x: Any,
    cells: Any,
    distances: Any,
    least: Any,
    smallest: Any,
    squares: Any,
    near: Any,
) -> None:
    """Without `cells`, the rough `distances` of every row are given. With them, it is work space for one row."""
    k = len(smallest)
    for i in range(len(x)):
        rough = distances[0 if len(cells) else i]
        # Each place in a cell keeps its nearest over the cells. These are different points, so their k-th is a bound.
        for t in range(len(least)):
            least[t] = np.inf
        for probe in range(len(rough)):
            if len(cells):
                squared_distances(rough[probe], rough_x[i], cells[probes[i, probe]])
            for t in range(len(least)):
                least[t] = rough[probe, t] if rough[probe, t] < least[t] else least[t]
        bound = f32(_at_least_kth(least, k) * 1.004 + slack[i])

        candidates = 0
        for t in range(len(least)):
            if least[t] <= bound:
                for probe in range(len(rough)):
                    near[u64(candidates)] = point = probes[i, probe] * CELL + t
                    candidates += (rough[probe, t] <= bound) & (point < len(points))
        for place in range(k):
            smallest[place] = 1e300
        for candidate in range(candidates):
            point = near[candidate]
            square = _squared_distance(points[point], x[i])
            squares[candidate], copies, place = square, sizes[point], k - 1
            while place >= 0 and smallest[place] > square:  # insert it once for each of its patients
                shifted = smallest[place - copies] if place >= copies else square
                smallest[place], place = max(shifted, square), place - 1
        if smallest[k - 1] == 1e300:
            raise ValueError("A feature is not finite.")

        sure, ties, pool = 0, 0, 0
        for candidate in range(candidates):
            point = near[candidate]
            if squares[candidate] < smallest[k - 1] * (1 - TIE):
                for patient in range(starts[point], starts[point] + sizes[point]):
                    found[i, sure], sure = patient, sure + 1
            elif squares[candidate] <= smallest[k - 1] * (1 + TIE):  # `near` now lists the tied points
                near[ties], ties, pool = point, ties + 1, pool + sizes[point]

        state = states[i]
        for place in range(sure, k):  # Floyd's sample without replacement from the pool of tied patients
            last = pool - k + place
            state, pick = random_below(state, last + 1)
            for earlier in range(sure, place):
                pick = last if found[i, earlier] == pick else pick
            found[i, place] = pick
        for place in range(sure, k):
            tie = 0
            while found[i, place] >= sizes[near[tie]]:
                found[i, place] -= sizes[near[tie]]
                tie += 1
            found[i, place] += starts[near[tie]]
