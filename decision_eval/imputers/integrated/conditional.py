"""One column given the others: a regression with lines, bends and products, and the map from its draws to values.

All of it works on standardised features (imputers/features.py). A column with levels has a regression for each dummy.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...numerics.arrays import Floats, Ints

FARTHEST = 3.0
"""In standard deviations. Bends and products see no value beyond this, so an odd patient is extrapolated by lines."""
FEW_DRAWS = 8
"""With fewer, a patient's terms must lie together, or their sum's last bit depends on the number of patients."""


@dataclass(frozen=True, eq=False)
class Curves:
    """The terms of a regression beside its lines: |feature - knot| for each bend, and then each product."""

    bent: Ints
    knots: Floats
    first: Ints
    second: Ints

    def __len__(self) -> int:
        return len(self.bent) + len(self.first)

    def terms(self, features: Floats) -> Floats:
        """From shape (..., features, draws) to (..., terms, draws)."""
        used, bent, first, second = self._places
        by_feature = features.swapaxes(0, -2)  # NumPy is slow along a short row, such as one patient's draws
        inside = by_feature[used].reshape(len(used), by_feature[0].size)
        inside.clip(-FARTHEST, FARTHEST, out=inside)
        terms = inside.take(np.concatenate([bent, first]), axis=0)
        bends, products = terms[: len(bent)], terms[len(bent) :]
        bends -= self.knots[:, None]
        np.abs(bends, out=bends)
        products *= inside.take(second, axis=0)
        terms = terms.reshape(len(terms), *by_feature.shape[1:]).swapaxes(0, -2)
        return np.ascontiguousarray(terms) if features.shape[-1] < FEW_DRAWS else terms

    @cached_property
    def _places(self) -> tuple[Ints, ...]:
        """The features that are used, and each term's places among those."""
        used = np.unique(np.concatenate([self.bent, self.first, self.second]))
        return used, *(np.searchsorted(used, part) for part in (self.bent, self.first, self.second))


@dataclass(frozen=True, eq=False)
class Conditional:
    intercepts: Floats
    """One for each of the column's own features."""
    lines: Floats
    """Shape (own features, all features), with 0 for those that the column may not be filled from."""
    curves: Curves
    slopes: Floats
    """Shape (own features, curves)."""
    noise: float
    """For a number, the standard deviation of what the regression leaves unexplained."""
    drawn: Floats
    recorded: Floats
    """For a number, the mean of each slice of its sorted draws, and of the same slice of its recorded values.

    Reading a draw off this map gives the draws the column's own distribution, with its skew, its floor and its ceiling.
    """

    def expected(self, features: Floats) -> Floats:
        """From shape (patients, features, draws) to (patients, own features, draws)."""
        expected = self.intercepts[:, None] + self.lines @ features
        return expected + self.slopes @ self.curves.terms(features) if len(self.curves) else expected

    def number(self, expected: Floats, normal: Floats) -> Floats:
        """A draw of a number's feature, from its expected value and a standard normal value."""
        return np.interp(expected + self.noise * normal, self.drawn, self.recorded)
