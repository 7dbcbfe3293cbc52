"""What may be said of a column of numbers: its quantiles, its extremes, its mean and its SD.

Each function takes a value for every row of the gate, with NaN for a gap.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..numerics.arrays import Bools, Floats
from .counts import Gate, is_enough

SOLVABLE_VALUES = 3
"""A count, a mean and an SD are three equations, so they give the counts of this many distinct values."""
_FIRST_ROWS = 200
"""So many show that most columns vary enough, without a sort of the whole."""


def quantiles(gate: Gate, values: Floats, shares: Sequence[float], among: Bools | None = None) -> Floats:
    """Each is withheld, as NaN, if few patients lie at or beyond it on either side."""
    rows = _recorded(values, among)
    if not rows.any():
        return np.full(len(shares), np.nan)
    found = np.quantile(values.compress(rows), shares)
    beyond = [min(gate.patients_in(rows & (values <= q)), gate.patients_in(rows & (values >= q))) for q in found]
    return np.where(gate.few(np.array(beyond)), np.nan, found)


def usual_range(gate: Gate, values: Floats, tails: Sequence[int] = (5, 10, 25)) -> tuple[int, float, float] | None:
    """In place of the extremes: the first of these percentiles that may be shown, and the values at both ends."""
    for tail in tails:
        low, high = quantiles(gate, values, [tail / 100, 1 - tail / 100])
        if np.isfinite(low + high):
            return tail, float(low), float(high)
    return None


def inner_range(gate: Gate, values: Floats) -> tuple[float, float]:
    """The widest range with `min_cell` patients at or beyond each end. With too few for that, it is their middle.

    For a repeated measure, `values` may have a column per visit. Some value must be recorded.
    """
    by_visit, count = values.reshape(len(values), -1), gate.patients.max() + 1
    lowest, highest = np.full(count, np.nan), np.full(count, np.nan)
    np.fmin.at(lowest, gate.patients, np.fmin.reduce(by_visit, axis=1))
    np.fmax.at(highest, gate.patients, np.fmax.reduce(by_visit, axis=1))
    lowest, highest = np.sort(lowest[~np.isnan(lowest)]), np.sort(highest[~np.isnan(highest)])
    rank = min(gate.min_cell, (len(lowest) + 1) // 2)
    return float(lowest[rank - 1]), float(highest[-rank])


def without_extremes(gate: Gate, values: Floats) -> Floats:
    """The recorded values, with those of the outermost patients pulled in to the `inner_range`."""
    return values[~np.isnan(values)].clip(*inner_range(gate, values))


def rests_on_few(gate: Gate, values: Floats, among: Bools | None = None) -> bool:
    """Whether few patients have a value, or all but few have the same. Any summary is then about those few."""
    if clearly_varies(gate, values, among) or _splits_in_two(gate, values, among):
        return False
    _, patients = _patients_by_value(gate, values, among)
    return bool(gate.few(patients.sum()) or gate.few(patients.sum() - patients.max(initial=0)))


def mean_tells(gate: Gate, values: Floats, among: Bools | None = None) -> bool:
    """Whether the mean and SD could be solved for a few patients' values, or for a small count."""
    if clearly_varies(gate, values, among):
        return False
    _, patients = _patients_by_value(gate, values, among)
    has_rare_value = len(patients) <= SOLVABLE_VALUES and gate.few(patients).any()
    return bool(has_rare_value or rests_on_few(gate, values, among))


def without_telling_values(gate: Gate, values: Floats) -> Floats:
    """Where `mean_tells`, each value that few patients have becomes the nearest common one, as a rare level does."""
    if not mean_tells(gate, values):
        return values
    distinct, patients = _patients_by_value(gate, values, None)
    if not len(common := distinct[~gate.few(patients)]):
        return values
    nearest = common[np.abs(values[:, None] - common).argmin(axis=1)]
    return np.where(np.isnan(values), np.nan, nearest)


def round_number(number: float, values: Floats) -> float:
    """Rounded to about a tenth of these values' SD, or finer where that would leave nothing of it."""
    size = min(filter(None, (float(np.nanstd(values)), abs(number))), default=1.0)
    return round(number, 1 - math.floor(math.log10(size))) + 0.0


def clearly_varies(gate: Gate, values: Floats, among: Bools | None) -> Bools:
    """Whether the first rows alone have too many distinct values for any rule here to apply. By column, for a table."""
    first = values[:_FIRST_ROWS] if among is None else values[:_FIRST_ROWS][among[:_FIRST_ROWS]]
    ordered = np.sort(first, axis=0)  # gaps come last, and are greater than nothing
    distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    return np.asarray(distinct > max(gate.min_cell / gate.least_weight + 1, SOLVABLE_VALUES))


def _splits_in_two(gate: Gate, values: Floats, among: Bools | None) -> bool:
    """Whether enough patients have the first recorded value, and enough have another. That settles most dummies."""
    rows = _recorded(values, among)
    if not rows.any():
        return False
    same = values == values[rows.argmax()]
    return all(is_enough(gate.patients_in(rows & side), gate.min_cell) for side in (same, ~same))


def _recorded(values: Floats, among: Bools | None) -> Bools:
    return ~np.isnan(values) if among is None else among & ~np.isnan(values)


def _patients_by_value(gate: Gate, values: Floats, among: Bools | None) -> tuple[Floats, Floats]:
    """The distinct values, and the patients who have each."""
    rows = _recorded(values, among)
    recorded = values[rows]
    distinct = np.unique(recorded)
    places = np.searchsorted(distinct, recorded)  # far quicker than `return_inverse`, which orders every row
    return distinct, np.bincount(places, gate.weights[rows]).astype(float)
