"""The cumulative incidence under two cause-specific Cox models, in a form that holds no event times.

The Aalen-Johansen product runs over every event time. But a patient enters it through two numbers only, their two
cumulative hazards at the horizon, and it is smooth in both. So a Chebyshev series of fixed size can take its place.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from ..numerics.arrays import Floats

TERMS = 16
CERTAIN = 16.0
"""A cumulative hazard that fewer than one in a million survive. TERMS is enough up to here."""
_NODES = chebpts1(TERMS)
_GRID = np.repeat((_NODES + 1) / 2, TERMS), np.tile((_NODES + 1) / 2, TERMS)
_TO_SERIES = np.linalg.inv(chebvander(_NODES, TERMS - 1))


@dataclass(frozen=True)
class Incidence:
    """A patient whose hazards, as shares of their limits, add up to more than 1 has both scaled down until they don't.

    Such a patient is all but certain to have one of the events. Unscaled, the product could leave the range 0 to 1.
    """

    limits: tuple[float, float]
    """For each cause, the cumulative hazard at which some step's chance would reach 1, or CERTAIN if that is less."""
    series: tuple[tuple[float, ...], ...]
    """Of the risk over the event's share of its limit. Rows go with that share, and columns with the other."""

    javascript: ClassVar[str] = """(incidence, event, competing) => {
  const shares = [event / incidence.limits[0], competing / incidence.limits[1]];
  const [a, b] = shares.map((share) => share / Math.max(shares[0] + shares[1], 1));
  const sum = (terms, at) => terms.reduce((total, term, k) => total + term * Math.cos(k * Math.acos(2 * at - 1)), 0);
  return Math.min(Math.max(a * sum(incidence.series.map((row) => sum(row, b)), a), 0), 1);
}"""

    @classmethod
    def of(cls, event: Floats, competing: Floats) -> Self:
        """From each cause's share of its baseline hazard at every event time, the earliest first."""
        from .kernels import aalen_johansen

        limits = min(float(1 / event.max()), CERTAIN), min(float(1 / competing.max()), CERTAIN)
        values = np.zeros(TERMS**2)
        aalen_johansen(values, np.ones(TERMS**2), *_GRID, event * limits[0], competing * limits[1])
        return cls(limits, tuple(map(tuple, (_TO_SERIES @ values.reshape(TERMS, TERMS) @ _TO_SERIES.T).tolist())))

    def risk(self, event: Floats, competing: Floats) -> Floats:
        """From each patient's two cumulative hazards at the horizon."""
        shares = np.array([event / self.limits[0], competing / self.limits[1]])
        shares /= np.maximum(shares.sum(axis=0), 1)
        rows, columns = chebvander(2 * shares - 1, TERMS - 1).swapaxes(1, 2)
        return (shares[0] * np.einsum("ki,ki->i", np.array(self.series) @ columns, rows)).clip(0, 1)
