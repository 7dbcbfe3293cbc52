"""MICE with donors from the leaves of a classification or regression tree (Burgette and Reiter 2010)."""

from functools import partial

import numpy as np
from pydantic import PositiveInt

from ..numerics.arrays import Floats, Keys
from ..seeds import uniform
from .base import MethodFit
from .learners.tree import grow_tree
from .multiple import MultipleByLearner
from .problem import Model, Problem
from .registry import DRAWS
from .table import TrainingTable


class LeafDonors(Model):
    def __init__(self, problem: Problem, leaf: int) -> None:
        self.classes, self.seed = problem.classes, problem.seed
        self.tree = grow_tree(problem.x, problem.y, problem.classes, leaf, problem.seed)
        leaves = self.tree.leaves(problem.x)
        self.sizes = np.bincount(leaves)
        self.starts, self.donors = self.sizes.cumsum() - self.sizes, problem.y[np.argsort(leaves, kind="stable")]

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        leaves = self.tree.leaves(x)
        starts, sizes = self.starts[leaves], self.sizes[leaves]
        places = starts + (uniform(keys, self.seed, "donor", draw) * sizes).astype(int)
        # Each draw has its own bootstrap sample of a leaf's donors, which carries the uncertainty about that leaf.
        places = starts + (uniform(places.astype(np.uint64), self.seed, "bootstrap", draw) * sizes).astype(int)
        return np.eye(self.classes)[self.donors[places].astype(int)] if self.classes else self.donors[places]


def imputer(
    table: TrainingTable, *, draws: PositiveInt = DRAWS, iterations: PositiveInt = 10, leaf: PositiveInt = 5
) -> MethodFit:
    # The name only keeps the study's settings, which are the loop's, from reaching the column model.
    return MultipleByLearner(table, "leaf donors", partial(LeafDonors, leaf=leaf), draws, iterations)
