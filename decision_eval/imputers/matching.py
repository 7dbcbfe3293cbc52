"""Predictive mean matching.

A donor is one whole number: its rounded mean in the upper half, and its label in the lower. NumPy sorts those several
times faster than it finds an order, and ties come out alike on every processor.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from ..numerics.arrays import Bools, Floats, Ints, Keys
from ..seeds import rng_for, seeds_for
from .matching_kernel import ANY_RANK, STEPS, match

Repeats = Sequence[Sequence[int]]
"""For each repeat and draw, a number that tells its random numbers from those of the others with the same seed."""


def salts_for(seeds: Sequence[int], repeats: Repeats) -> Keys:
    """What makes a patient's random numbers differ, shape (repeats, draws). One seed may serve every draw."""
    return seeds_for(pair for numbers in repeats for pair in zip(cycle(seeds), numbers)).reshape(len(repeats), -1)


class DonorSets:
    """Each draw's donors, ordered by predicted mean, for matching in O(log n) per recipient."""

    def __init__(self, means: Floats, count: int, labels: Ints, eligible: Bools | None = None) -> None:
        """`means` has the shape (draws, donors), or one row for all draws. So has `eligible`, if not all are."""
        self._count = count
        means = means if eligible is None else means * eligible
        self._steps_per_unit = STEPS / np.abs(means).max(axis=1, initial=1e-200)
        self._donors = np.rint(means * self._steps_per_unit[:, None]).astype(np.int64) << 32 | labels
        self._sizes = np.full(len(means), len(labels))
        if eligible is not None:
            self._sizes[:] = eligible.sum(axis=1)
            np.copyto(self._donors, np.iinfo(np.int64).max, where=~eligible)
        self._donors.sort()

    def matched(self, means: Floats, keys: Keys, salts: Keys, rank: int = ANY_RANK) -> Ints:
        """The label of one of each recipient's `count` nearest donors, shape (repeats, draws, recipients).

        `means` has the shape (draws, recipients), and `salts` (repeats, draws). Repeats share the search.
        """
        found, work = np.empty((len(salts), *means.shape), np.int64), np.empty((4, len(keys)), np.int64)
        match(found, work, self._donors, self._sizes, self._steps_per_unit, self._count, means, keys, salts, rank)
        return found


class Donors:
    """One set of donors. A match returns the donor's place in `means`."""

    def __init__(self, means: Floats, count: int, seed: int) -> None:
        self.count, self.seed = min(count, len(means)), seed
        # Ties are ordered by label, and `nearest` must not take them in the order of the file.
        self._shuffled = rng_for(seed, "donors").permutation(len(means))
        self._set = DonorSets(means[None, self._shuffled], count, np.arange(len(means)))

    def nearest(self, means: Floats, keys: Keys, draw: int = 0) -> Ints:
        """Each recipient's nearest donors, shape (n, count). Recipients choose independently among tied donors."""
        return np.column_stack([self._matched(means, keys, draw, rank) for rank in range(self.count)])

    def one(self, means: Floats, keys: Keys, draw: int = 0) -> Ints:
        """One of each recipient's nearest donors, at random."""
        return self._matched(means, keys, draw, ANY_RANK)

    def _matched(self, means: Floats, keys: Keys, draw: int, rank: int) -> Ints:
        salts = salts_for([self.seed], [[draw]])
        return self._shuffled[self._set.matched(means[None], keys, salts, rank)[0, 0]]
