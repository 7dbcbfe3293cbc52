"""Breiman's random forest."""

import numpy as np

from ...numerics.arrays import Floats
from ...seeds import rng_for
from ..problem import Model, Problem
from ..sample import Sample
from .leaves_kernel import tally
from .tree_kernel import Rules, grow
from .tuning import Count, Learner, bounded, learn


def forest(
    problem: Problem, *, trees: Count | None = None, mtry: Count | None = None, leaf: Count | None = None
) -> Model:
    """The trees' votes, or their mean. `mtry` features compete for a split; `leaf` is the least leaf size."""
    n, d = problem.x.shape
    defaults = default_settings(n, d, problem.classes > 0)
    tries = range(1, min(d, 8) + 1)
    grid = {"mtry": tries, "leaf": (20, 10, 5)} if bounded(problem) else {"mtry": tries, "trees": (500,)}
    return learn(Forest, problem, problem.sample, {"trees": trees, "mtry": mtry, "leaf": leaf}, defaults, grid)


def default_settings(rows: int, features: int, categorical: bool) -> dict[str, int]:
    return {
        "trees": 100,
        "mtry": int(features**0.5) if categorical else max(2, -(-features // 3)),
        "leaf": max(1 if categorical else min(5, -(-rows // 10)), rows // 10_000),
    }


class Forest(Learner):
    """The trees' `nodes`, each tree's place among them in `roots`, and the `seeds` that say who was in its bag."""

    slow_to_score = True

    def __init__(self, sample: Sample, seed: int, trees: int, mtry: int, leaf: int) -> None:
        _, self.centre, self.scale = sample.standard
        self.classes, self.seeds = sample.classes, rng_for(seed, "forest").integers(2**63, size=trees, dtype=np.uint64)
        self.nodes, self.roots = grow(sample, self.seeds, Rules(mtry, leaf, 2 * leaf))

    def scores(self, x: Floats) -> Floats:
        totals, _ = tally(self.nodes, self.roots, x, self.classes)
        return totals * (self.scale / len(self.roots)) + self.centre

    def out_of_bag(self, sample: Sample) -> Floats:
        """A patient who is in every tree's bag gets the prediction without features."""
        totals, trees = tally(self.nodes, self.roots, sample.x[sample.patients], self.classes, self.seeds)
        scores = totals * (self.scale / np.maximum(trees, 1)[:, None]) + self.centre
        scores[trees == 0] = sample.mean
        return scores
