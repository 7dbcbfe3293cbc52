"""Breiman's random forest."""

import numpy as np

from ...numerics.arrays import Floats, Ints
from ...seeds import rng_for
from ..problem import Model, Problem
from .forest_kernel import BINS, NODE, add_votes, bootstrap, grow
from .sample import Sample
from .tuning import Count, Learner, bounded, learn

BINNED = f"forest: a feature with over {BINS:,} distinct values was split at {BINS:,} quantiles only"


def forest(
    problem: Problem, *, trees: Count | None = None, mtry: Count | None = None, leaf: Count | None = None
) -> Model:
    """The trees' votes, or their mean. `mtry` features compete for a split; `leaf` is the least leaf size."""
    n, d = problem.x.shape
    defaults = {
        "trees": 100,
        "mtry": int(d**0.5) if problem.classes else max(2, -(-d // 3)),
        "leaf": max(1 if problem.classes else min(5, -(-n // 10)), n // 10_000),
    }
    tries = range(1, min(d, 8) + 1)
    grid = {"mtry": tries, "leaf": (20, 10, 5)} if bounded(problem) else {"mtry": tries, "trees": (500,)}
    sample = Sample.of(problem.x, problem.y, problem.classes)
    return learn(Forest, problem, sample, {"trees": trees, "mtry": mtry, "leaf": leaf}, defaults, grid)


class Forest(Learner):
    def __init__(self, sample: Sample, seed: int, trees: int, mtry: int, leaf: int) -> None:
        y, self.centre, self.scale = sample.standard
        self.classes, self.seeds = sample.classes, rng_for(seed, "forest").integers(2**63, size=trees, dtype=np.uint64)
        n, (m, d) = len(sample.patients), sample.x.shape
        bins, lowest, highest = np.empty((d, m), np.uint16), *np.empty((2, d, min(m, BINS)), np.float32)
        for feature, column in enumerate(sample.x.T.astype(np.float32)):
            values, ranks = np.unique(column, return_inverse=True)
            used = min(len(values), BINS)
            starts = -(-np.arange(used + 1) * len(values) // used)
            bins[feature] = ranks * used // len(values)
            lowest[feature, :used], highest[feature, :used] = values[starts[:-1]], values[starts[1:] - 1]
            if len(values) > BINS:
                self.notes = (BINNED,)
        nodes, self.roots = np.empty(trees * (2 * min(m, n // leaf) + 1), NODE), np.empty(trees, np.uint64)
        size = grow(nodes, self.roots, self.seeds, bins, lowest, highest, y, sample, min(mtry, d), leaf)
        self.nodes = nodes[:size].copy()

    def _totals(self, x: Floats, trees: slice, rows: Ints, totals: Floats) -> None:
        add_votes(totals, self.nodes, self.roots[trees], x, rows, self.classes > 0)

    def scores(self, x: Floats) -> Floats:
        totals = np.zeros((len(x), self.classes or 1))
        self._totals(np.ascontiguousarray(x, np.float32), slice(None), np.arange(len(x)), totals)
        totals *= self.scale / len(self.roots)
        totals += self.centre
        return totals

    def held_out(self, sample: Sample, seed: int, folds: int | None) -> Floats:
        return super().held_out(sample, seed, folds) if folds else self._out_of_bag(sample)

    def _out_of_bag(self, sample: Sample) -> Floats:
        """A patient who is in every tree's bag gets the prediction without features."""
        x = sample.x.astype(np.float32)[sample.patients]
        totals, votes, bag = np.zeros((len(x), self.classes or 1)), np.zeros(len(x)), np.empty(len(x))
        patients = np.arange(len(x))
        for tree, tree_seed in enumerate(self.seeds):
            bootstrap(bag, patients, tree_seed)
            left_out = np.flatnonzero(bag == 0)
            self._totals(x, slice(tree, tree + 1), left_out, totals)
            votes[left_out] += 1
        totals *= self.scale / np.maximum(votes, 1)[:, None]
        totals += self.centre
        totals[votes == 0] = sample.mean
        return totals
