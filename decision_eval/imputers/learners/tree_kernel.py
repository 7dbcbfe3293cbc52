"""Growing CART trees, compiled: the paper's grid is 40,000 small trees.

As in Breiman's program, the rows are sorted once by each feature. A node is a stretch of those lists, and a split keeps
their order, so the best cut of a feature takes one pass and no sort.
"""

from typing import Any, NamedTuple

import numpy as np

from ...numerics.arrays import Floats, Keys
from ...numerics.compiled import f32, helper, inlined, kernel, random_below, u32, u64
from ..sample import Sample, stable_order

NODE = np.dtype([("feature", u32), ("left", u32), ("value", f32)])
"""A split sends x <= value to the node `left` places on, and the rest to the next one. A leaf has `left` 0."""
SIGNATURE_BITS = 64
PLACES = 2**26 - 1
"""The last bits of a cut's rank, which hold its place among the rows."""
NO_CUT = -1


class TreeSample(NamedTuple):
    """A sample as the kernel reads it."""

    columns: Any
    """Shape (features, rows)."""
    ordered: Any
    """The rows in order of each feature that has more than two values, or else one list in any order."""
    list_of: Any
    """By feature, its place in `ordered`, or -1."""
    limits: Any
    """By feature, its lowest and highest value."""
    bit_of: Any
    signatures: Any
    """A bit for each two-valued feature shows at a glance which of them no longer vary in a node."""
    y: Any
    labels: Any
    patients: Any


def by_feature(x: Floats) -> Floats:
    return np.ascontiguousarray(x.T, f32)


def _prepared(sample: Sample) -> TreeSample:
    columns = by_feature(sample.x)
    limits = np.column_stack([columns.min(axis=1), columns.max(axis=1)])
    many = ((columns > limits[:, :1]) & (columns < limits[:, 1:])).any(axis=1)
    sorted_features = np.flatnonzero(many) if many.any() else [0]
    ordered = np.array([stable_order(columns[feature]) for feature in sorted_features])
    two_valued = np.flatnonzero(~many)[:SIGNATURE_BITS]
    bit_of = np.zeros(len(columns), u64)
    bit_of[two_valued] = u64(1) << np.arange(len(two_valued), dtype=u64)
    signatures = bit_of[two_valued] @ (columns[two_valued] > limits[two_valued, :1])
    list_of = np.where(many, np.cumsum(many) - 1, -1)
    y = sample.standard[0]
    labels = y.astype(np.uint16) if sample.classes else np.empty(0, np.uint16)
    return TreeSample(columns, ordered, list_of, limits, bit_of, signatures, y, labels, sample.patients)


class Rules(NamedTuple):
    mtry: int
    """Features that compete for a split."""
    leaf: int
    """Fewest patients in a leaf."""
    split: int
    """Fewest patients in a node that is split."""
    gain: float = -1.0
    """The impurity that a split must remove. Below zero, any split will do."""
    resample: bool = True


def grow(sample: Sample, seeds: Keys, rules: Rules) -> tuple[Any, Keys]:
    """A tree per seed, on a bootstrap sample or on the sample itself: all their nodes, and each one's root.

    A leaf's value is its commonest class, or its mean on the scale of `sample.standard`.
    """
    data, (m, d) = _prepared(sample), sample.x.shape
    nodes = np.empty(len(seeds) * (2 * min(m, len(sample.patients) // rules.leaf) + 1), NODE)
    roots, lists = np.empty(len(seeds), u64), np.empty((2 * len(data.ordered), m + 1), u32)
    sums = sample.counts.astype(float), np.empty(m), *np.empty((2, sample.classes)), np.zeros(2 * sample.classes)
    work = lists, np.empty(m, np.uint8), np.arange(d, dtype=u32), np.empty((m + 1, 4), u64)
    bits = len(sample.patients).bit_length()
    packing = u64(bits if 2 < sample.classes <= 64 // bits else 0), np.empty(m, u64)
    used = _grow(nodes, roots, seeds, *rules, *data, *packing, *sums, *work)
    return nodes[:used].copy(), roots


@kernel
def bootstrap(bag: Any, patients: Any, state: Any) -> Any:
    """Count in `bag` how often each row is drawn, in as many draws as there are patients."""
    for row in range(len(bag)):
        bag[row] = 0
    for _ in range(len(patients)):
        state, drawn = random_below(state, len(patients))
        bag[u64(patients[u64(drawn)])] += 1
    return state


# A cut's merit is the squared error that it removes, over the node's size: (the left side's summed deviations from the
# node's mean)**2 / (left size * right size). Gini impurity is that of the classes' indicators, added up, and with two
# classes one indicator says it all. `least` is the product of the sizes when one side is the smallest leaf allowed.


@helper
def _rank(merit: float, place: int, allowed: bool) -> Any:
    """A whole number that sorts as the merit does, to eight digits, and then puts the earlier place first.

    The best cut is then a plain maximum. A branch at each new record would often be mispredicted.
    """
    return (np.float64(abs(merit)).view(np.int64) | PLACES) - place | (np.int64(allowed) - 1)


@helper
def _cut_numbers(rows: Any, column: Any, bag: Any, mass: Any, mean: float, size: float, least: float) -> int:
    """The rank of the best place in the sorted `rows` after which to cut."""
    left_size, left_mass, best = 0.0, 0.0, NO_CUT
    for i in range(len(rows) - 1):
        left_size += bag[rows[i]]
        left_mass += mass[rows[i]]
        deviation, sizes = left_mass - mean * left_size, left_size * (size - left_size)
        allowed = (sizes >= least) & (column[rows[i]] < column[rows[i + 1]])
        best = max(best, _rank(deviation * deviation / sizes, i, allowed))
    return best


# Adding to a class's count in memory waits for the last addition. So where they fit, all counts share one word, with
# `bits` each. Otherwise `bits` is 0.


@helper
def _count_of(counts: Any, k: Any, bits: Any) -> float:
    return np.float64(np.int64((counts >> (bits * u64(k))) & ((u64(1) << bits) - u64(1))))


@helper
def _cut_classes(
    rows: Any, column: Any, bag: Any, labels: Any, bits: Any, shares: Any, left: Any, size: float, least: float
) -> int:
    """The same for three or more classes, at a cost that does not grow with their number."""
    left_size, squares, cross, purity, best, counts = 0.0, 0.0, 0.0, 0.0, NO_CUT, u64(0)
    for k in range(len(shares)):
        left[k], purity = 0.0, purity + shares[k] * shares[k]
    for i in range(len(rows) - 1):
        weight, k = bag[rows[i]], labels[rows[i]]
        left_size += weight
        if bits:
            before = _count_of(counts, k, bits)
            counts += u64(np.int64(weight)) << (bits * k)
        else:
            before = left[k]
            left[k] += weight
        squares += weight * (2 * before + weight)
        cross += weight * shares[k]
        deviations, sizes = squares + left_size * (left_size * purity - 2 * cross), left_size * (size - left_size)
        allowed = (sizes >= least) & (column[rows[i]] < column[rows[i + 1]])
        best = max(best, _rank(deviations / sizes, i, allowed))
    return best


@helper
def _two_values_numbers(rows: Any, column: Any, low: Any, bag: Any, mass: Any, mean: float) -> tuple[float, float]:
    """For a feature's only cut, the numerator of its merit, and the left side's size."""
    left_size, left_mass = 0.0, 0.0
    for i in range(len(rows)):
        is_left = 0.0 if column[rows[i]] > low else 1.0
        left_size += is_left * bag[rows[i]]
        left_mass += is_left * mass[rows[i]]
    return (left_mass - mean * left_size) ** 2, left_size


@helper
def _two_values_classes(
    rows: Any, column: Any, low: Any, bag: Any, labels: Any, bits: Any, packed: Any, shares: Any, sides: Any
) -> tuple[float, float]:
    """The same for three or more classes. `sides` counts each class on the left, then on the right."""
    left_size, deviations = 0.0, 0.0
    if bits:
        counts = u64(0)
        for i in range(len(rows)):
            counts += packed[rows[i]] * u64(column[rows[i]] == low)
        for k in range(len(shares)):
            sides[2 * k] = _count_of(counts, k, bits)
    else:
        for i in range(len(rows)):
            sides[u64(2) * u64(labels[rows[i]]) + u64(column[rows[i]] > low)] += bag[rows[i]]
    for k in range(len(shares)):
        left_size += sides[2 * k]
    for k in range(len(shares)):
        deviations += (sides[2 * k] - shares[k] * left_size) ** 2
        sides[2 * k] = sides[2 * k + 1] = 0.0
    return deviations, left_size


@helper
def _divide(rows: Any, into: Any, shifts: Any, middle: Any) -> None:
    """Copy the rows that go left to the start of `into`, and the others from `middle` on, without a branch.

    One word holds both sides' next places. A row's shift, 0 for left or 32 for right, picks its half.
    """
    places = middle << u64(32)
    for i in range(len(rows)):
        row = rows[i]
        shift = u64(shifts[row])
        into[u32(places >> shift)] = row
        places += u64(1) << shift


@inlined
def _commonest(shares: Any, state: Any) -> tuple[Any, int]:
    """The generator's next state, and the class with the largest share. Chance settles a tie."""
    most, ties, winner = 0.0, 0, 0
    for k in range(len(shares)):
        if shares[k] > most:
            winner, most, ties = k, shares[k], 1
        elif shares[k] == most > 0:
            ties += 1
            state, pick = random_below(state, ties)
            winner = k if pick == 0 else winner
    return state, winner


@kernel
def _grow(
    nodes: Any,
    roots: Any,
    seeds: Any,
    mtry: int,
    leaf: int,
    split: int,
    gain: float,
    resample: bool,
    columns: Any,
    ordered: Any,
    list_of: Any,
    limits: Any,
    bit_of: Any,
    signatures: Any,
    y: Any,
    labels: Any,
    patients: Any,
    bits: Any,
    packed: Any,
    bag: Any,
    mass: Any,
    shares: Any,
    left: Any,
    sides: Any,
    lists: Any,
    shifts: Any,
    features: Any,
    pending: Any,
) -> Any:
    """`lists` holds two copies of `ordered`: a split reads one and writes the other."""
    used, classes, count = u64(0), len(shares), u64(len(ordered))
    for tree in range(len(seeds)):
        state, drawn = bootstrap(bag, patients, seeds[tree]) if resample else seeds[tree], u64(0)
        for row in range(len(bag)):
            mass[row] = bag[row] * y[row]
        for row in range(len(bag) if bits else 0):
            packed[row] = u64(np.int64(bag[row])) << (bits * labels[row])
        for which in range(count):
            drawn = u64(0)
            for row in ordered[which]:
                lists[which, drawn] = row
                drawn += u64(bag[row] > 0)
        roots[tree], pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = used, used, 0, drawn, 0
        used, waiting = used + u64(1), 1
        while waiting:
            waiting -= 1
            at, start, end, copy = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2], pending[waiting, 3]
            rows = lists[copy][start:end]
            size, total, mixed, varying, first = 0.0, 0.0, False, u64(0), rows[0]
            for i in range(1, len(rows)):
                if y[rows[i]] != y[first]:
                    mixed = True
                    break
            node = nodes[at]
            node.feature, node.left, node.value = 0, 0, y[first]
            if not mixed:
                continue
            for k in range(classes):
                shares[k] = 0.0
            counts = u64(0)
            for i in range(len(rows)):
                row = rows[i]
                size, total = size + bag[row], total + mass[row]
                varying |= signatures[row] ^ signatures[first]
            for i in range(len(rows) if bits else 0):
                counts += packed[rows[i]]
            for i in range(len(rows) if classes > 2 and not bits else 0):
                shares[labels[rows[i]]] += bag[rows[i]]
            if classes == 2:
                shares[0], shares[1] = size - total, total
            for k in range(classes):
                shares[k] = (_count_of(counts, k, bits) if bits else shares[k]) / size
            mean, least = total / size, leaf * (size - leaf)

            best, feature, under, over = _rank(gain / size, 0, gain >= 0), u32(0), f32(0), f32(0)
            for tried in range(len(features) if size >= split else 0):
                if tried >= mtry and under < over:
                    break
                state, other = random_below(state, len(features) - tried)
                candidate = features[u64(tried + other)]
                features[u64(tried + other)], features[tried] = features[tried], candidate
                column = columns[candidate]
                if list_of[candidate] >= 0:
                    in_order = lists[copy + u64(list_of[candidate])][start:end]
                    if classes > 2:
                        rank = _cut_classes(in_order, column, bag, labels, bits, shares, left, size, least)
                    else:
                        rank = _cut_numbers(in_order, column, bag, mass, mean, size, least)
                    if rank > best:
                        best, place = rank | PLACES, ~rank & PLACES
                        feature, under, over = candidate, column[in_order[place]], column[in_order[place + 1]]
                elif not bit_of[candidate] & ~varying:
                    low = limits[candidate, 0]
                    if classes > 2:
                        deviations, left_size = _two_values_classes(
                            rows, column, low, bag, labels, bits, packed, shares, sides
                        )
                    else:
                        deviations, left_size = _two_values_numbers(rows, column, low, bag, mass, mean)
                    sizes = left_size * (size - left_size)
                    rank = _rank(deviations / sizes, 0, sizes >= least)
                    if rank > best:
                        best, feature, under, over = rank, candidate, low, limits[candidate, 1]

            if under < over:
                middle, column = end - start, columns[feature]
                for i in range(len(rows)):
                    goes_right = u64(column[rows[i]] > under)
                    shifts[rows[i]], middle = u64(32) * goes_right, middle - goes_right
                for which in range(count if size - leaf >= split else u64(1)):  # leaves need only one list
                    into = lists[count - copy + u64(which)][start:end]
                    _divide(lists[copy + u64(which)][start:end], into, shifts, middle)
                halfway = (under + over) / f32(2)
                node.feature, node.left, node.value = feature, used - at, halfway if halfway < over else under
                pending[waiting, 0], pending[waiting, 1] = used + u64(1), start + middle
                pending[waiting + 1, 0], pending[waiting + 1, 1], pending[waiting + 1, 2] = used, start, start + middle
                pending[waiting, 3] = pending[waiting + 1, 3] = count - copy
                used, waiting = used + u64(2), waiting + 2
            elif classes:
                state, node.value = _commonest(shares, state)
            else:
                node.value = mean
    return used
