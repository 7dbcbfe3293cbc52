"""The neighbour search, compiled: libraries settle ties by row order, and categorical features tie all the time."""

from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints, Keys
from .compiled import kernel, random_below

CELL = 128
TIE = 1e-9
"""Squared distances this close, relatively, are equal: 69 and 71 are both one year from 70 after scaling too."""


def search(x: Floats, states: Keys, probes: Ints, cells: Floats, starts: Ints, sizes: Ints, k: int) -> Ints:
    """Each row's `k` nearest patients in its `probes` among `cells`. Its state draws among those tied for last."""
    found, searched = np.empty((len(x), k), int), probes.shape[1] * CELL
    work = np.empty((probes.shape[1], CELL)), np.empty(k), np.empty(searched, int), np.empty(searched, int)
    _search(found, np.ascontiguousarray(x, float), states, np.ascontiguousarray(probes), cells, starts, sizes, *work)
    return found


@kernel
def _search(
    found: Any,
    x: Any,
    states: Any,
    probes: Any,
    cells: Any,
    starts: Any,
    sizes: Any,
    squares: Any,
    smallest: Any,
    near: Any,
    tied: Any,
) -> None:
    k = len(smallest)
    for i in range(len(x)):
        for place in range(k):
            smallest[place] = 1e300
        reach, candidates = 1e300, 0
        for probe in range(len(squares)):
            cell = probes[i, probe]
            for t in range(squares.shape[1]):
                squares[probe, t] = 0.0
            for j in range(x.shape[1]):
                value = x[i, j]
                for t in range(squares.shape[1]):
                    squares[probe, t] += (cells[cell, j, t] - value) * (cells[cell, j, t] - value)
            for t in range(squares.shape[1]):
                square = squares[probe, t]
                if square <= reach:
                    near[candidates], candidates = probe * CELL + t, candidates + 1
                    copies, place = sizes[cell * CELL + t], k - 1
                    while place >= 0 and smallest[place] > square:  # insert it once for each of its patients
                        shifted = smallest[place - copies] if place >= copies else square
                        smallest[place], place = max(shifted, square), place - 1
                    reach = smallest[k - 1] * (1 + TIE)
        if smallest[k - 1] == 1e300:
            raise ValueError("A feature is not finite.")

        sure, ties, pool = 0, 0, 0
        for candidate in range(candidates):
            probe, t = near[candidate] // CELL, near[candidate] % CELL
            point = probes[i, probe] * CELL + t
            if squares[probe, t] < smallest[k - 1] * (1 - TIE):
                for patient in range(starts[point], starts[point] + sizes[point]):
                    found[i, sure], sure = patient, sure + 1
            elif squares[probe, t] <= reach:
                tied[ties], ties, pool = point, ties + 1, pool + sizes[point]

        state = states[i]
        for place in range(sure, k):  # Floyd's sample without replacement from the pool of tied patients
            last = pool - k + place
            state, pick = random_below(state, last + 1)
            for earlier in range(sure, place):
                pick = last if found[i, earlier] == pick else pick
            found[i, place] = pick
        for place in range(sure, k):
            tie = 0
            while found[i, place] >= sizes[tied[tie]]:
                found[i, place] -= sizes[tied[tie]]
                tie += 1
            found[i, place] += starts[tied[tie]]
