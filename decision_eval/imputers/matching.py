"""Predictive mean matching."""

import numpy as np

from ..numerics.arrays import Floats, Ints, Keys
from ..seeds import rng_for, uniform


class Donors:
    """Observed rows ordered by predicted mean, for matching in O(log n) per recipient."""

    def __init__(self, means: Floats, count: int, seed: int) -> None:
        self.count, self.seed = min(count, len(means)), seed
        self.unit = float(np.abs(means).max()) or 1.0
        shuffled = rng_for(seed, "donors").permutation(len(means))
        means = self._rounded(means)[shuffled]
        order = np.argsort(means, kind="stable")  # the default orders ties differently on different processors
        self.rows, ranked = shuffled[order], means[order]
        # The window of nearest donors moves up by one at each of these midpoints.
        self.edges = (ranked[: -self.count] + ranked[self.count :]) / 2
        starts = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1]])
        sizes = np.diff(starts, append=len(ranked))
        self.tie_start, self.tie_size = np.repeat(starts, sizes), np.repeat(sizes, sizes)

    def _rounded(self, means: Floats) -> Floats:
        """Equal patients must tie, though a matrix product's last bit depends on the row's position."""
        return np.rint(means * (1e9 / self.unit))

    def nearest(self, means: Floats, keys: Keys, draw: int = 0) -> Ints:
        """Each recipient's nearest donors, shape (n, count). Recipients choose independently among tied donors."""
        places = np.searchsorted(self.edges, self._rounded(means))[:, None] + np.arange(self.count)
        return self._rotated(places, uniform(keys, self.seed, "ties", draw)[:, None])

    def one(self, means: Floats, keys: Keys, draw: int = 0) -> Ints:
        """One of each recipient's nearest donors, at random."""
        offset, turn = np.divmod(uniform(keys, self.seed, "donor", draw) * self.count, 1)
        return self._rotated(np.searchsorted(self.edges, self._rounded(means)) + offset.astype(int), turn)

    def _rotated(self, places: Ints, turn: Floats) -> Ints:
        start, size = self.tie_start[places], self.tie_size[places]
        return self.rows[start + (places - start + (turn * size).astype(int)) % size]
