"""Growing and walking CART trees, compiled: the paper's grid is 40,000 small trees.

As in Breiman's program, the rows are sorted once by each feature. A node is a stretch of those lists, and a split keeps
their order, so the best cut of a feature takes one pass and no sort.
"""

from typing import Any, NamedTuple

import numpy as np

from ...numerics.arrays import Floats, Ints, Keys
from .compiled import f32, helper, kernel, random_below, spliced, u32, u64
from .sample import Sample

NODE = np.dtype([("feature", u32), ("left", u32), ("value", f32)])
"""A split sends x <= value to the node `left` places on, and the rest to the next one. A leaf has `left` 0."""
SIGNATURE_BITS = 64


class Training(NamedTuple):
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
    patients: Any


def by_feature(x: Floats) -> Floats:
    return np.ascontiguousarray(x.T, f32)


def _prepared(sample: Sample) -> Training:
    columns = by_feature(sample.x)
    limits = np.column_stack([columns.min(axis=1), columns.max(axis=1)])
    many = ((columns > limits[:, :1]) & (columns < limits[:, 1:])).any(axis=1)
    sorted_features = np.flatnonzero(many) if many.any() else [0]
    ordered = np.array([_stable_order(columns[feature]) for feature in sorted_features])
    two_valued = np.flatnonzero(~many)[:SIGNATURE_BITS]
    bit_of = np.zeros(len(columns), u64)
    bit_of[two_valued] = u64(1) << np.arange(len(two_valued), dtype=u64)
    signatures = bit_of[two_valued] @ (columns[two_valued] > limits[two_valued, :1])
    list_of = np.where(many, np.cumsum(many) - 1, -1)
    return Training(columns, ordered, list_of, limits, bit_of, signatures, sample.standard[0], sample.patients)


def _stable_order(values: Floats) -> Ints:
    """A stable argsort, several times faster: each value's bits, made to sort as it does, and then its position."""
    bits = values.view(np.int32).astype(np.int64)
    return np.sort((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32 | np.arange(len(values))).astype(u32)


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
    sums = sample.counts.astype(float), np.empty(m), np.empty(sample.classes), np.empty(sample.classes)
    work = lists, np.empty(m, np.uint8), np.arange(d, dtype=u32), np.empty((m + 1, 4), u64)
    used = _grow(nodes, roots, seeds, *rules, *data, *sums, *work)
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
def _cut_numbers(
    rows: Any, column: Any, bag: Any, mass: Any, mean: float, size: float, least: float, best: float
) -> tuple[float, int]:
    """The greatest merit above `best`, and the place in the sorted `rows` after which to cut, or -1."""
    left_size, left_mass, place = 0.0, 0.0, -1
    for i in range(len(rows) - 1):
        left_size += bag[rows[i]]
        left_mass += mass[rows[i]]
        deviation, sizes = left_mass - mean * left_size, left_size * (size - left_size)
        if deviation * deviation > best * sizes and sizes >= least and column[rows[i]] < column[rows[i + 1]]:
            best, place = deviation * deviation / sizes, i
    return best, place


@helper
def _cut_classes(
    rows: Any, column: Any, bag: Any, y: Any, shares: Any, left: Any, size: float, least: float, best: float
) -> tuple[float, int]:
    """The same for three or more classes, at a cost that does not grow with their number."""
    left_size, squares, cross, purity, place = 0.0, 0.0, 0.0, 0.0, -1
    for k in range(len(shares)):
        left[k], purity = 0.0, purity + shares[k] * shares[k]
    for i in range(len(rows) - 1):
        weight, k = bag[rows[i]], u64(np.int64(y[rows[i]]))
        left_size += weight
        squares += weight * (2 * left[k] + weight)
        cross += weight * shares[k]
        left[k] += weight
        deviations, sizes = squares + left_size * (left_size * purity - 2 * cross), left_size * (size - left_size)
        if deviations > best * sizes and sizes >= least and column[rows[i]] < column[rows[i + 1]]:
            best, place = deviations / sizes, i
    return best, place


@helper
def _merit_of_two_values(
    rows: Any, column: Any, low: Any, bag: Any, mass: Any, y: Any, mean: float, shares: Any, left: Any, size: float
) -> tuple[float, float]:
    """The numerator and denominator of the merit of a feature's only cut."""
    left_size, left_mass, deviations = 0.0, 0.0, 0.0
    if len(shares) <= 2:
        for row in rows:
            is_left = np.float64(column[row] == low)
            left_size += is_left * bag[row]
            left_mass += is_left * mass[row]
        return (left_mass - mean * left_size) ** 2, left_size * (size - left_size)
    for k in range(len(shares)):
        left[k] = 0.0
    for row in rows:
        weight = np.float64(column[row] == low) * bag[row]
        left_size += weight
        left[u64(np.int64(y[row]))] += weight
    for k in range(len(shares)):
        deviations += (left[k] - shares[k] * left_size) ** 2
    return deviations, left_size * (size - left_size)


@helper
def _divide(rows: Any, into: Any, goes_right: Any, middle: Any) -> None:
    """Copy the rows that go left to the start of `into`, and the others from `middle` on, without a branch."""
    left, right = u64(0), middle
    for row in rows:
        side = u64(goes_right[row])
        into[right if side else left] = row
        left, right = left + u64(1) - side, right + side


@spliced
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
    patients: Any,
    bag: Any,
    mass: Any,
    shares: Any,
    left: Any,
    lists: Any,
    goes_right: Any,
    features: Any,
    pending: Any,
) -> int:
    """`lists` holds two copies of `ordered`: a split reads one and writes the other."""
    used, classes, count = u64(0), len(shares), u64(len(ordered))
    for tree in range(len(seeds)):
        state, drawn = bootstrap(bag, patients, seeds[tree]) if resample else seeds[tree], u64(0)
        for row in range(len(bag)):
            mass[row] = bag[row] * y[row]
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
            rows = lists[copy, start:end]
            size, total, mixed, varying = 0.0, 0.0, False, u64(0)
            for row in rows:
                size += bag[row]
                total += mass[row]
                varying |= signatures[row] ^ signatures[rows[0]]
                mixed |= y[row] != y[rows[0]]
            mean, least = total / size, leaf * (size - leaf)
            if classes == 2:
                shares[0], shares[1] = (size - total) / size, mean
            elif classes and mixed:
                for k in range(classes):
                    shares[k] = 0.0
                for row in rows:
                    shares[u64(np.int64(y[row]))] += bag[row]
                for k in range(classes):
                    shares[k] /= size

            best, feature, under, over = gain / size, u32(0), f32(0), f32(0)
            for tried in range(len(features) if mixed and size >= split else 0):
                if tried >= mtry and under < over:
                    break
                state, other = random_below(state, len(features) - tried)
                candidate = features[u64(tried + other)]
                features[u64(tried + other)], features[tried] = features[tried], candidate
                column = columns[candidate]
                if list_of[candidate] >= 0:
                    in_order = lists[copy + u64(list_of[candidate]), start:end]
                    if classes > 2:
                        best, place = _cut_classes(in_order, column, bag, y, shares, left, size, least, best)
                    else:
                        best, place = _cut_numbers(in_order, column, bag, mass, mean, size, least, best)
                    if place >= 0:
                        feature, under, over = candidate, column[in_order[place]], column[in_order[place + 1]]
                elif not bit_of[candidate] & ~varying:
                    low = limits[candidate, 0]
                    deviations, sizes = _merit_of_two_values(rows, column, low, bag, mass, y, mean, shares, left, size)
                    if sizes >= least and deviations > best * sizes:
                        best, feature, under, over = deviations / sizes, candidate, low, limits[candidate, 1]

            node = nodes[at]
            node.feature, node.left, node.value = feature, 0, mean
            if under < over:
                middle, right_size = end - start, 0.0
                for row in rows:
                    goes_right[row] = side = columns[feature, row] > under
                    middle -= u64(side)
                    right_size += side * bag[row]
                both_leaves = max(right_size, size - right_size) < split
                for which in range(u64(1) if both_leaves else count):
                    into = lists[count - copy + u64(which), start:end]
                    _divide(lists[copy + u64(which), start:end], into, goes_right, middle)
                halfway = (under + over) / f32(2)
                node.left, node.value = used - at, halfway if halfway < over else under
                pending[waiting, 0], pending[waiting, 1] = used + u64(1), start + middle
                pending[waiting + 1, 0], pending[waiting + 1, 1], pending[waiting + 1, 2] = used, start, start + middle
                pending[waiting, 3] = pending[waiting + 1, 3] = count - copy
                used, waiting = used + u64(2), waiting + 2
            elif classes and mixed:
                state, node.value = _commonest(shares, state)
    return np.int64(used)


def leaves(nodes: Any, columns: Floats) -> Ints:
    """The place in a single tree's `nodes` of each row's leaf. `columns` is from `by_feature`."""
    n = columns.shape[1]
    found = np.empty(n, u32)
    _descend(found, nodes, u64(0), columns, np.arange(n, dtype=u32), np.empty((n + 2, 3), u64))
    return found.astype(int)


@kernel
def _descend(found: Any, nodes: Any, root: Any, columns: Any, rows: Any, pending: Any) -> None:
    """The rows go down together, parting at each split: unlike a walk row by row, that needs no branch."""
    pending[0, 0], pending[0, 1], pending[0, 2], waiting = root, 0, len(rows), 1
    while waiting:
        waiting -= 1
        at, start, end = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if end - start == 1:
            while nodes[at].left:
                at += u64(nodes[at].left) + u64(columns[nodes[at].feature, rows[start]] > nodes[at].value)
        feature, value, left = nodes[at].feature, nodes[at].value, u64(nodes[at].left)
        if not left:
            for i in range(start, end):
                found[rows[i]] = at
            continue
        middle = start
        for i in range(start, end):
            row = rows[i]
            rows[i], rows[middle] = rows[middle], row
            middle += u64(columns[feature, row] <= value)
        pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = at + left + u64(1), middle, end
        waiting += middle < end
        pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = at + left, start, middle
        waiting += start < middle


def tally(nodes: Any, roots: Keys, x: Floats, classes: int, seeds: Keys | None = None) -> tuple[Floats, Floats]:
    """Each row's votes by class, or its summed values; and the number of trees that spoke.

    With the trees' `seeds`, `x` holds the training patients, and a tree speaks only for those outside its bag.
    """
    n = len(x)
    totals, trees = np.zeros((n, classes or 1)), np.zeros(n)
    work = np.zeros(n), np.arange(n), np.empty(n + 1, u32), np.empty(n, u32), np.empty((n + 2, 3), u64)
    _tally(totals, trees, nodes, roots, by_feature(x), classes > 0, roots[:0] if seeds is None else seeds, *work)
    return totals, trees


@kernel
def _tally(
    totals: Any,
    trees: Any,
    nodes: Any,
    roots: Any,
    columns: Any,
    voting: bool,
    seeds: Any,
    bag: Any,
    patients: Any,
    rows: Any,
    found: Any,
    pending: Any,
) -> None:
    for tree in range(len(roots)):
        if len(seeds):
            bootstrap(bag, patients, seeds[tree])
        count = u64(0)
        for row in range(len(bag)):
            rows[count] = row
            count += u64(bag[row] == 0)
        _descend(found, nodes, roots[tree], columns, rows[:count], pending)
        for row in rows[:count]:
            value = nodes[found[row]].value
            totals[row, u64(np.int64(value)) if voting else u64(0)] += 1 if voting else value
            trees[row] += 1
