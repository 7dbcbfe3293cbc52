"""The compiled loops of predictive mean matching, on donors as `matching.py` packs them.

Arrays have a leading axis of draws. The donors and the features may have one entry that serves every draw.
"""

from typing import Any

import numpy as np

from ..numerics.compiled import helper, inlined, kernel, random_below, reduction, u64

STEPS = 1e9
"""From zero to the largest mean. Equal patients must tie, though a matrix product's last bit depends on the row."""
ANY_RANK = -1
_LABEL = 2**32 - 1


@helper
def _count_below(donors: Any, limit: int) -> int:
    first, size = 0, len(donors)
    while size > 1:
        half = size >> 1
        first += half * (donors[u64(first + half - 1)] < limit)
        size -= half
    return first + (donors[u64(first)] < limit)


@inlined
def _tied_with(place: int, donors: Any, starts: Any, ends: Any) -> tuple[int, int]:
    """The first donor with the same mean as this one, and their number.

    Where many donors tie, many recipients meet the same few means. So `starts` and `ends` keep the answers, by mean.
    """
    step = donors[place] >> 32
    slot = u64(step) % u64(len(starts))
    if not starts[slot] <= place < ends[slot]:
        starts[slot], ends[slot] = _count_below(donors, step << 32), _count_below(donors, (step + 1) << 32)
    return starts[slot], ends[slot] - starts[slot]


@inlined
def _find_windows(firsts: Any, wanted: Any, donors: Any, steps_per_unit: float, count: int, means: Any) -> None:
    """Write the place of the first of each recipient's `count` nearest donors."""
    # The window of nearest donors moves up by one at each midpoint of its two ends. All recipients take each step of
    # the bisection together, so that the processor overlaps them.
    for i in range(len(means)):
        firsts[i] = 0
        wanted[i] = 2 * np.int64(np.rint(min(max(means[i] * steps_per_unit, -2 * STEPS), 2 * STEPS)))
    size = len(donors) - count + 1
    while size > 1:
        half = size >> 1
        for i in range(len(means)):
            low = u64(firsts[i] + half - 1)
            firsts[i] += half * ((donors[low] >> 32) + (donors[low + u64(count)] >> 32) < wanted[i])
        size -= half


@kernel
def match(
    found: Any,
    work: Any,
    sets: Any,
    sizes: Any,
    steps_per_unit: Any,
    most: int,
    means: Any,
    keys: Any,
    salts: Any,
    rank: int,
) -> None:
    """Write each recipient's donor for each salt: number `rank` of the `most` nearest, or any of them.

    `work` has four rows, with a number for each recipient.
    """
    firsts, wanted, starts, ends = work[0], work[1], work[2], work[3]
    for draw in range(len(means)):
        own = draw % len(sets)
        donors, count, last = sets[own][: sizes[own]], min(most, sizes[own]), sizes[own] - 1
        _find_windows(firsts, wanted, donors, steps_per_unit[own], count, means[draw])
        for i in range(len(keys)):
            ends[i] = 0  # forgets the last draw's ties
        for i in range(len(keys)):
            for repeat in range(len(salts)):
                state, any_rank = random_below(keys[i] ^ salts[repeat, draw], count)
                place = firsts[i] + (any_rank if rank == ANY_RANK else rank)
                step = donors[place] >> 32
                tied_below = place > 0 and donors[place - 1] >> 32 == step
                if tied_below or (place < last and donors[place + 1] >> 32 == step):
                    start, ties = _tied_with(place, donors, starts, ends)
                    place = start + (place - start + random_below(state, ties)[1]) % ties
                found[repeat, draw, i] = donors[place] & _LABEL


@reduction
def _row_product(x: Any, row: int, coef: Any) -> float:
    total = 0.0
    for k in range(len(coef) - 1):
        total += x[row, k] * coef[k]
    return total


@kernel
def predict_means(means: Any, x: Any, rows: Any, coef: Any) -> None:
    """The last of `coef` is the intercept. Unlike BLAS, this gives a row the same bits wherever it stands."""
    for draw in range(len(coef)):
        table, own = x[draw % len(x)], coef[draw]
        for i in range(len(rows)):
            means[draw, i] = _row_product(table, u64(rows[i]), own) + own[-1]


@kernel
def uniform_pairs(first: Any, second: Any, keys: Any) -> None:
    """Write two numbers for each key, the first in (0, 1) and the second in [0, 1)."""
    for i in range(len(keys)):
        state, whole = random_below(keys[i], _LABEL)
        first[i] = (whole + 0.5) / _LABEL
        second[i] = random_below(state, _LABEL)[1] / _LABEL
