"""The neighbour search, compiled: libraries settle ties by row order, and categorical features tie all the time."""

from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints, Keys
from ...numerics.compiled import f32, helper, kernel, random_below, squared_distances, u64

CELL = 128
TIE = 1e-9
"""Squared distances this close, relatively, are equal: 69 and 71 are both one year from 70 after scaling too."""


def search(
    x: Floats, states: Keys, probes: Ints, points: Floats, cells: Floats, starts: Ints, sizes: Ints, k: int
) -> Ints:
    """Each row's `k` nearest patients in its `probes` among `cells`. Its state draws among those tied for last.

    `cells` holds the `points` in single precision, shape (cells, features, CELL). It only rules points out: those that
    could be among the nearest are measured again in double precision.
    """
    found, searched = np.empty((len(x), k), int), probes.shape[1] * CELL
    x, probes = np.ascontiguousarray(x, float), np.ascontiguousarray(probes)
    slack = 1e-6 * np.sqrt(np.einsum("ij,ij->i", x, x)) + 1e-18
    screen = x.astype(f32), slack, cells, np.empty((probes.shape[1], CELL), f32), np.empty(CELL, f32)
    _search(
        found,
        x,
        states,
        probes,
        points,
        starts,
        sizes,
        *screen,
        np.empty(k),
        np.empty(searched),
        np.empty(searched, int),
    )
    return found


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
    rough_x: Any,
    slack: Any,
    cells: Any,
    rough: Any,
    least: Any,
    smallest: Any,
    squares: Any,
    near: Any,
) -> None:
    k = len(smallest)
    for i in range(len(x)):
        # Each place in a cell keeps its nearest over the cells. These are different points, so their k-th is a bound.
        for t in range(len(least)):
            least[t] = np.inf
        for probe in range(len(rough)):
            squared_distances(rough[probe], rough_x[i], cells[probes[i, probe]])
            for t in range(len(least)):
                least[t] = rough[probe, t] if rough[probe, t] < least[t] else least[t]
        bound = f32((np.sqrt(_at_least_kth(least, k)) * 1.001 + slack[i]) ** 2)

        candidates = 0
        for t in range(len(least)):
            if least[t] <= bound:
                for probe in range(len(rough)):
                    near[u64(candidates)] = point = probes[i, probe] * CELL + t
                    candidates += (rough[probe, t] <= bound) & (point < len(points))
        for place in range(k):
            smallest[place] = 1e300
        for candidate in range(candidates):
            point, square = near[candidate], 0.0
            for j in range(x.shape[1]):
                square += (points[point, j] - x[i, j]) ** 2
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
