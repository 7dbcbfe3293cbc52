"""Finding each row's leaf in grown trees, compiled."""

from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints, Keys
from ...numerics.compiled import kernel, u32, u64
from .tree_kernel import bootstrap, by_feature


def leaves(nodes: Any, x: Floats) -> Ints:
    """The place in a single tree's `nodes` of each row's leaf."""
    n = len(x)
    found = np.empty(n, u32)
    _descend(found, nodes, u64(0), by_feature(x), np.arange(n, dtype=u32), np.empty((n + 2, 3), u64))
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
