"""Growing and walking CART trees, compiled: the paper's grid is 40,000 small trees."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .compiled import f32, helper, kernel, random_below, u32, u64
from .sample import Sample

BINS = 64 * 64
"""A node marks its occupied bins in a two-level bitmap, which lists them in order without a sort."""
WALKERS = 8192
NODE = np.dtype([("feature", u32), ("left", u32), ("value", f32)])
"""A split sends x <= value to the node `left` places on, and the rest to the next one. A leaf has `left` 0."""


@kernel
def bootstrap(bag: Any, patients: Any, state: Any) -> Any:
    """Count in `bag` how often each row is drawn, in as many draws as there are patients."""
    for row in range(len(bag)):
        bag[row] = 0
    for _ in range(len(patients)):
        state, drawn = random_below(state, len(patients))
        bag[u64(patients[u64(drawn)])] += 1
    return state


def grow(
    nodes: Any,
    roots: Any,
    seeds: Any,
    bins: Any,
    lowest: Any,
    highest: Any,
    y: Any,
    sample: Sample,
    mtry: int,
    leaf: int,
) -> int:
    """Fill `nodes` and `roots` with a tree per seed, and return the number of nodes.

    Gini impurity is the squared error of the class indicators, so one criterion serves both kinds: a row adds its
    amount (1, or its value) to its slot (its class, or the only one).
    """
    (d, m), width = bins.shape, sample.classes or 1
    slots, amounts = (y.astype(u32), np.ones(m)) if sample.classes else (np.zeros(m, u32), y)
    # A bit for each two-valued feature shows at a glance which of them no longer vary in a node.
    two_valued = np.flatnonzero(bins.max(axis=1) <= 1)[:64]
    flags = np.zeros(d, u64)
    flags[two_valued] = u64(1) << np.arange(len(two_valued), dtype=u64)
    data = bins, lowest, highest, slots, amounts, sample.patients, flags, flags[two_valued] @ bins[two_valued]
    sums = np.empty(m), np.empty(m), np.zeros((lowest.shape[1], width + 1)), np.empty(width), np.empty(width)
    lists = np.empty(m, u32), np.empty(m, u32), np.arange(d, dtype=u32), np.empty((m + 1, 3), int), np.zeros(64, u64)
    return int(_grow(nodes, roots, seeds, mtry, leaf, sample.classes > 0, *data, *sums, *lists))


@helper
def _best_cut(
    rows: Any,
    start: Any,
    end: Any,
    bins: Any,
    feature: Any,
    slots: Any,
    bag: Any,
    mass: Any,
    total: Any,
    size: float,
    leaf: int,
    histogram: Any,
    left: Any,
    words: Any,
) -> tuple[float, Any, Any]:
    """The best cut's sum of (side's sum)**2 / (side's size), or -1, with the occupied bins on each side of it."""
    width, top, first_word = u64(len(total)), u64(0), u64(0)
    for i in range(start, end):
        row = rows[i]
        b = u64(bins[feature, row])
        histogram[b, slots[row]] += mass[row]
        histogram[b, width] += bag[row]
        if b < u64(64):  # most features end here, and a register is faster than memory
            first_word |= u64(1) << b
        else:
            words[b >> u64(6)] |= u64(1) << (b & u64(63))
            top |= u64(1) << (b >> u64(6))
    words[0], top = first_word, top | u64(1)
    for k in range(width):
        left[k] = 0.0
    best, below, above, previous, left_size, merit = -1.0, u64(0), u64(0), u64(0), 0.0, -1.0
    while top:
        w = trailing_zeros(top)
        top &= top - u64(1)
        word, words[w] = words[w], 0
        while word:
            b = (w << u64(6)) + trailing_zeros(word)
            word &= word - u64(1)
            if merit > best:
                best, below, above = merit, previous, b
            left_size += histogram[b, width]
            histogram[b, width], left_squares, right_squares = 0.0, 0.0, 0.0
            for k in range(width):
                value = left[k] + histogram[b, k]
                left[k], histogram[b, k] = value, 0.0
                left_squares += value * value
                right_squares += (total[k] - value) * (total[k] - value)
            allowed = (left_size >= leaf) & (size - left_size >= leaf)
            merit, previous = left_squares / left_size + right_squares / (size - left_size) if allowed else -1.0, b
    return best, below, above


@kernel
def _grow(
    nodes: Any,
    roots: Any,
    seeds: Any,
    mtry: int,
    leaf: int,
    voting: bool,
    bins: Any,
    lowest: Any,
    highest: Any,
    slots: Any,
    amounts: Any,
    patients: Any,
    flags: Any,
    signatures: Any,
    bag: Any,
    mass: Any,
    histogram: Any,
    total: Any,
    left: Any,
    rows: Any,
    spare: Any,
    features: Any,
    pending: Any,
    words: Any,
) -> int:
    used = 0
    for tree in range(len(seeds)):
        state, drawn = bootstrap(bag, patients, seeds[tree]), 0
        for row in range(len(bag)):
            rows[u64(drawn)], mass[row] = row, bag[row] * amounts[row]
            drawn += bag[row] > 0
        roots[tree], pending[0, 0], pending[0, 1], pending[0, 2] = used, used, 0, drawn
        used, waiting = used + 1, 1
        while waiting:
            waiting -= 1
            place, start, end = pending[waiting, 0], u64(pending[waiting, 1]), u64(pending[waiting, 2])
            for k in range(len(total)):
                total[k] = 0.0
            size, mixed, varying, first = 0.0, False, u64(0), rows[start]
            for i in range(start, end):
                row = rows[i]
                total[slots[row]] += mass[row]
                size += bag[row]
                varying |= signatures[row] ^ signatures[first]
                mixed |= (slots[row] != slots[first]) | (amounts[row] != amounts[first])

            best, feature, below, above = -1.0, u32(0), u64(0), u64(0)
            for tried in range(len(features) if mixed and size >= 2 * leaf else 0):
                if tried >= mtry and best >= 0:
                    break
                state, other = random_below(state, len(features) - tried)
                candidate = features[u64(tried + other)]
                features[u64(tried + other)], features[tried] = features[tried], candidate
                if flags[candidate] & ~varying:
                    continue
                merit, low, high = _best_cut(
                    rows, start, end, bins, candidate, slots, bag, mass, total, size, leaf, histogram, left, words
                )
                if merit > best:
                    best, feature, below, above = merit, candidate, low, high

            node = nodes[place]
            node.feature, node.left, node.value = feature, 0, total[0] / size
            if best >= 0:
                middle, moved = start, u64(0)
                for i in range(start, end):
                    rows[middle] = spare[moved] = row = rows[i]
                    goes_left = u64(bins[feature, row] <= below)
                    middle, moved = middle + goes_left, moved + u64(1) - goes_left
                for i in range(moved):
                    rows[middle + i] = spare[i]
                under, over = highest[feature, below], lowest[feature, above]
                halfway = (under + over) / f32(2)
                node.left, node.value = used - place, halfway if halfway < over else under
                pending[waiting, 0], pending[waiting, 1] = used + 1, middle
                pending[waiting + 1, 0], pending[waiting + 1, 1], pending[waiting + 1, 2] = used, start, middle
                used, waiting = used + 2, waiting + 2
            elif voting:
                most, ties = 0.0, 0
                for k in range(len(total)):
                    if total[k] > most:
                        node.value, most, ties = k, total[k], 1
                    elif total[k] == most > 0:
                        ties += 1
                        state, pick = random_below(state, ties)
                        node.value = k if pick == 0 else node.value
    return used


def add_votes(totals: Any, nodes: Any, roots: Any, x: Any, rows: Any, voting: bool) -> None:
    """Add each tree's vote, or value, to the `totals` of these `rows` of `x`."""
    for start in range(0, len(rows), WALKERS):
        some = rows[start : start + WALKERS]
        _walk(totals, nodes, roots, x, some, voting, np.empty(len(some), u64), np.empty(len(some), u64))


@kernel
def _walk(totals: Any, nodes: Any, roots: Any, x: Any, rows: Any, voting: bool, places: Any, walking: Any) -> None:
    """All rows go down a level at a time, without a branch, so that their memory reads overlap."""
    for root in roots:
        for i in range(len(rows)):
            places[i], walking[i] = root, i
        active = len(rows) if nodes[root].left else 0
        while active:
            still = 0
            for turn in range(active):
                walker = walking[turn]
                node = nodes[places[walker]]
                place = places[walker] + u64(node.left) + u64(x[u64(rows[walker]), node.feature] > node.value)
                places[walker], walking[u64(still)] = place, walker
                still += nodes[place].left > 0
            active = still
        for i in range(len(rows)):
            value = nodes[places[i]].value
            totals[u64(rows[i]), u64(value) if voting else u64(0)] += 1 if voting else value
