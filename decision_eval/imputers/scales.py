"""What a column's recorded values say about its scale, shape and range."""

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats

FEWEST_FOR_A_LIMIT = 5


def moments(observed: Floats) -> tuple[float, float]:
    """Skewness and excess kurtosis, which are both 0 for a normal distribution."""
    centred = observed - observed.mean()
    spread = np.sqrt(centred @ centred / len(centred))
    if not spread:
        return 0.0, 0.0
    z = centred / spread
    squares = z * z
    return float(squares @ z / len(z)), float(squares @ squares / len(z) - 3)


def positive_floor(column: Column, observed: Floats) -> float:
    """For a number whose values are all above zero, a power of ten below them, so no patient's value. Else 0."""
    if column.categorical or (column.bounds and np.isfinite(column.bounds[1])) or (least := observed.min()) <= 0:
        return 0.0
    return 1.0 if column.kind == "count" else float(10 ** np.floor(np.log10(least / 2)))


def suits_log_scale(column: Column, observed: Floats) -> bool:
    """Positive, skewed beyond 1 and beyond three standard errors, and less than half as skewed in logarithms."""
    if not positive_floor(column, observed):
        return False
    skewness = moments(observed)[0]
    return skewness > max(1, 3 * (6 / len(observed)) ** 0.5) and abs(moments(np.log(observed))[0]) < skewness / 2


def looks_normal(observed: Floats, bounds: tuple[float, float] | None) -> bool:
    """No pile of equal values, no bound within two SDs, and not rejected by Jarque and Bera's test at 1%."""
    skewness, kurtosis = moments(observed)
    if len(observed) / 6 * (skewness**2 + kurtosis**2 / 4) > 9.21:
        return False
    if bounds and min(observed.mean() - bounds[0], bounds[1] - observed.mean()) < 2 * observed.std():
        return False
    counts = np.unique(observed, return_counts=True)[1]
    return len(counts) >= 10 and counts.max() <= 0.2 * len(observed)


def extremes(observed: Floats, min_cell: int) -> tuple[Floats, Floats]:
    """The few lowest values and the few highest. A limit is made from all of them, so that it gives none away."""
    few, ordered = max(min_cell, FEWEST_FOR_A_LIMIT), np.sort(observed)
    return ordered[:few], ordered[-few:]
