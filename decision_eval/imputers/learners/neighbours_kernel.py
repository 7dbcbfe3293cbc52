"""The neighbour search, compiled: libraries settle ties by row order, and categorical features tie all the time."""

from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints, Keys, aligned
from ...numerics.compiled import f32, helper, kernel, random_below, reduction, squared_distances, u64

CELL = 128
LONG_ROW = 40
ROUNDING = 1e-6
"""Per feature, twice the most that single precision can move a squared distance, over the row's squared length."""
TIE = 1e-9
"""Squared distances this close, relatively, are equal: 69 and 71 are both one year from 70 after scaling too."""


def for_screening(points: Floats) -> Floats:
    """Shape (features + 2, points), padded to whole cells with points that are far from everyone."""
    rows = np.zeros((-(-len(points) // CELL) * CELL, points.shape[1] + 2), f32)
    rows[len(points) :, -1] = 1e30
    _extend(rows, np.ascontiguousarray(points), -2.0, 1)
    return rows.T


@kernel
def _extend(out: Any, x: Any, factor: float, place: int) -> None:
    """Each row times `factor`, then a 1 and its squared length, which takes this `place` of the two.

    With a factor of 1 in place 0 against -2 in place 1, two rows' product is their squared distance.
    """
    d = x.shape[1]
    for i in range(len(x)):
        for j in range(d):
            out[i, j] = factor * x[i, j]
        out[i, d + place], out[i, d + 1 - place] = _squared_length(x[i]), 1


def search(
    x: Floats, states: Keys, probes: Ints, points: Floats, cells: Floats, starts: Ints, sizes: Ints, k: int
) -> Ints:
    """Each row's `k` nearest patients in its `probes` among `cells`. Its state draws among those tied for last.

    `cells` holds the `points` in single precision: shape (cells, features, CELL), or where one row of `probes`
    lists every cell, as `for_screening` gives them. It only rules points out: those that could be among the nearest are
    measured again in double precision.
    """
    found, searched = np.empty((len(x), k), int), probes.shape[1] * CELL
    x, probes = np.ascontiguousarray(x, float), np.ascontiguousarray(probes)
    _extend(extended := np.empty((len(x), x.shape[1] + 2), f32), x, 1.0, 0)
    if cells.ndim == 2:
        screen = np.empty((0, 0, 0), f32), (extended @ cells).reshape(len(x), -1, CELL)
    else:
        screen = cells, aligned((1, probes.shape[1], CELL), f32)
    work = np.empty(CELL, f32), np.empty(k), np.empty(searched), np.empty(searched, int)
    _search(found, x, states, probes, points, starts, sizes, extended, *screen, *work)
    return found


@reduction
def _squared_length(a: Any) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * a[j]
    return total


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
    if k == 1:
        bits = np.int32(0x7F800000)
        for t in range(len(values)):
            bits = min(bits, f32(values[t]).view(np.int32))
        return np.int32(max(bits, 0)).view(f32)
    for bit in range(30, 15, -1):
        trial, below = np.int32(bits | (1 << bit)), np.int32(0)
        for t in range(len(values)):
            below = np.int32(below + (f32(values[t]).view(np.int32) < trial))
        bits = trial if below < k else bits
    return np.int32(min(bits + (1 << 16), 0x7F800000)).view(f32)


@helper
def _kth(smallest: Any, squares: Any, near: Any, sizes: Any) -> float:
    """Fill `smallest` with the least of `squares`, each once for each of its point's patients, and return the last."""
    for place in range(len(smallest)):
        smallest[place] = 1e300
    for candidate in range(len(squares)):
        square, copies, place = squares[candidate], sizes[near[candidate]], len(smallest) - 1
        while place >= 0 and smallest[place] > square:
            shifted = smallest[place - copies] if place >= copies else square
            smallest[place], place = max(shifted, square), place - 1
    return smallest[-1]


@kernel
def _search(
    found: Any,
    x: Any,
    states: Any,
    probes: Any,
    points: Any,
    starts: Any,
    sizes: Any,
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
        rough, own_probes = distances[0 if len(cells) else i], probes[i if len(cells) else 0]
        # Each place in a cell keeps its nearest over the cells. These are different points, so their k-th is a bound.
        for t in range(len(least)):
            least[t] = np.inf
        for probe in range(len(rough)):
            if len(cells):
                squared_distances(rough[probe], rough_x[i, :-2], cells[own_probes[probe]])
            for t in range(len(least)):
                least[t] = rough[probe, t] if rough[probe, t] < least[t] else least[t]
        slack = ROUNDING * (x.shape[1] + 4) * rough_x[i, -2] + 1e-30
        bound = f32(_at_least_kth(least, k) * (1.001 + ROUNDING * x.shape[1]) + slack)

        candidates = 0
        for t in range(len(least)):
            if least[t] <= bound:
                for probe in range(len(rough)):
                    near[u64(candidates)] = point = own_probes[probe] * CELL + t
                    squares[u64(candidates)] = rough[probe, t]
                    candidates += (rough[probe, t] <= bound) & (point < len(points))
        # A long row is slow to measure again, and only those near the k-th can be on the wrong side of it.
        kth, doubt = 0.0, np.inf
        if x.shape[1] > LONG_ROW:
            kth = _kth(smallest, squares[:candidates], near, sizes)
            doubt = 1.5 * (slack + ROUNDING * (x.shape[1] + 4) * kth)
        for candidate in range(candidates):
            if abs(squares[candidate] - kth) <= doubt:
                squares[candidate] = _squared_distance(points[near[candidate]], x[i])
        if _kth(smallest, squares[:candidates], near, sizes) == 1e300:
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
