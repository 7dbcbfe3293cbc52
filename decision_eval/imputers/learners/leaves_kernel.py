"""Finding each row's leaf in grown trees, compiled."""

from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints, Keys
from ...numerics.compiled import f32, kernel, u32, u64
from .tree_kernel import bootstrap


def leaves(nodes: Any, x: Floats) -> Ints:
    """The place in a single tree's `nodes` of each row's leaf."""
    found = np.empty(len(x), u32)
    _descend(found, nodes, u64(0), np.ascontiguousarray(x, f32), np.arange(len(x), dtype=u32))
    return found.astype(int)


@kernel
def _descend(found: Any, nodes: Any, root: Any, x: Any, rows: Any) -> None:
    """All `rows` go down a level at a time, which needs no branch, and those that reach a leaf drop off the list."""
    for row in rows:
        found[row] = root
    left_over = u64(len(rows))
    while left_over:
        descending, left_over = left_over, u64(0)
        for i in range(descending):
            row = rows[i]
            node = nodes[found[row]]
            splits = u32(node.left > 0)
            found[row] += node.left + (splits & u32(x[row, node.feature] > node.value))
            rows[left_over] = row
            left_over += u64(splits)


def tally(nodes: Any, roots: Keys, x: Floats, classes: int, seeds: Keys | None = None) -> tuple[Floats, Floats]:
    """Each row's votes by class, or its summed values; and the number of trees that spoke.

    With the trees' `seeds`, `x` holds the training patients, and a tree speaks only for those outside its bag.
    """
    n = len(x)
    totals, trees = np.zeros((n, classes or 1)), np.zeros(n)
    work = np.zeros(n), np.arange(n), *np.empty((3, n + 1), u32)
    _tally(
        totals,
        trees,
        nodes,
        roots,
        np.ascontiguousarray(x, f32),
        classes > 0,
        roots[:0] if seeds is None else seeds,
        *work,
    )
    return totals, trees


@kernel
def _tally(
    totals: Any,
    trees: Any,
    nodes: Any,
    roots: Any,
    x: Any,
    voting: bool,
    seeds: Any,
    bag: Any,
    patients: Any,
    rows: Any,
    found: Any,
    descending: Any,
) -> None:
    for tree in range(len(roots)):
        if len(seeds):
            bootstrap(bag, patients, seeds[tree])
        count = u64(0)
        for row in range(len(bag)):
            rows[count] = descending[count] = row
            count += u64(bag[row] == 0)
        _descend(found, nodes, roots[tree], x, descending[:count])
        for row in rows[:count]:
            value = nodes[found[row]].value
            totals[row, u64(np.int64(value)) if voting else u64(0)] += 1 if voting else value
            trees[row] += 1
