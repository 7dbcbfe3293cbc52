"""One CART tree, for methods that match patients by leaf."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints
from ..sample import Sample
from .leaves_kernel import leaves
from .tree_kernel import Rules, grow


@dataclass(frozen=True, eq=False)
class Tree:
    nodes: Any

    def leaves(self, x: Floats) -> Ints:
        """Each row's leaf, as a number below `len(nodes)`. Every leaf holds some of the training rows."""
        return leaves(self.nodes, x)


def grow_tree(x: Floats, y: Floats, classes: int, leaf: int, seed: int, complexity: float = 1e-4) -> Tree:
    """A tree on all rows and features, with rpart's limits.

    A leaf has at least `leaf` rows, a node needs three times that to be split, and a split must remove the share
    `complexity` of the root's impurity. `classes` is 0 for a number. The seed settles ties between features.
    """
    sample = Sample(x, y.astype(float), np.ones(len(y), int), classes)
    # On the kernel's scale: a standardised number's variance, one of two classes' indicators', or that of them all.
    impurity = (1 - sample.mean @ sample.mean) / (2 if classes == 2 else 1) if classes else 1.0
    rules = Rules(x.shape[1], leaf, 3 * leaf, float(complexity * len(y) * impurity), resample=False)
    return Tree(grow(sample, np.array([seed], np.uint64), rules)[0])
