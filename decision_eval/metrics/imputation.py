"""How imputed values compare with the deleted ones, cell by cell and as a distribution.

Errors are those of the pooled value. Distributions are those of one draw, as pooling would shrink them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..columns import Column
from ..numerics.arrays import Bools, Floats
from ..numerics.estimate import Estimate, mean_of, root_of
from ..outcomes import Outcome

NO_INTERVAL = np.empty(0)


@dataclass(frozen=True, eq=False)
class Imputations:
    """One target in one replicate. `pooled` and `drawn` have a row per method, and a column per gap."""

    column: Column
    truth: Floats
    """Every patient's value before any was deleted."""
    gaps: Bools
    deleted: bool
    """False for real gaps, whose true values are unknown."""
    pooled: Floats
    drawn: Floats
    clipped: Floats
    benchmark: Floats | None = None
    """The pooled values of the method that UMBRAE compares with."""
    benchmark_on_top: bool = False
    outcome: Outcome | None = None

    @cached_property
    def error(self) -> Floats | None:
        return np.abs(self.pooled - self.truth[self.gaps]) if self.deleted and self.gaps.any() else None

    @cached_property
    def known(self) -> Bools:
        """The patients who have a value, recorded or imputed."""
        return self.gaps | ~np.isnan(self.truth)

    @cached_property
    def completed(self) -> Floats:
        completed = np.tile(self.truth, (len(self.drawn), 1))
        completed[:, self.gaps] = self.drawn
        return completed[:, self.known]


class Compared(NamedTuple):
    patients: Bools
    """Those behind the estimate."""
    methods: Estimate
    truth: Estimate | None = None


def mae(i: Imputations) -> Compared | None:
    return None if i.error is None or i.column.categorical else Compared(i.gaps, mean_of(i.error))


def rmse(i: Imputations) -> Compared | None:
    return None if i.error is None or i.column.categorical else Compared(i.gaps, root_of(mean_of(i.error**2)))


def misclassified(i: Imputations) -> Compared | None:
    return Compared(i.gaps, mean_of(i.error > 0)) if i.error is not None and i.column.categorical else None


def umbrae(i: Imputations) -> Compared | None:
    if i.error is None or i.column.categorical or i.benchmark is None:
        return None
    rival = np.abs(i.benchmark - i.truth[i.gaps])
    ratio = unscaled_relative_error(rival, i.error) if i.benchmark_on_top else unscaled_relative_error(i.error, rival)
    return Compared(i.gaps, Estimate(ratio, NO_INTERVAL))


def unscaled_relative_error(error: Floats, benchmark: Floats) -> Floats:
    """UMBRAE (Chen, Twycross and Garibaldi 2017), from absolute errors. Below 1 beats the benchmark."""
    total = error + benchmark
    bounded = np.divide(error, total, out=np.full(total.shape, 0.5), where=total > 0).mean(axis=-1)
    return bounded / np.where(bounded < 1, 1 - bounded, np.nan)


def out_of_range(i: Imputations) -> Compared | None:
    return Compared(i.gaps, Estimate(i.clipped, NO_INTERVAL)) if i.gaps.any() and i.column.bounds else None


def share_at(i: Imputations, floor: bool = False, ceiling: bool = False) -> Compared | None:
    if not (i.gaps.any() and i.column.bounds):
        return None
    low, high = i.column.bounds
    own, real = (mean_of(((v == low) & floor) | ((v == high) & ceiling)) for v in (i.drawn, i.truth[None, i.gaps]))
    return Compared(i.gaps, own, real if i.deleted else None)


def completed_mean(i: Imputations) -> Compared | None:
    return None if i.column.categorical else _of_completed(i, mean_of)


def completed_sd(i: Imputations) -> Compared | None:
    def sd(values: Floats) -> Estimate:
        n = values.shape[1]
        return root_of(mean_of(mean_of(values).influence ** 2 * n / max(n - 1, 1)))

    return None if i.column.categorical else _of_completed(i, sd)


def beyond_cutoff(i: Imputations) -> Compared | None:
    outcome = i.outcome
    if outcome is None or i.column.name not in outcome.derived_from:
        return None
    return _of_completed(i, lambda values: mean_of(np.asarray(outcome.from_column(i.column.name, values))))


def level_shift(i: Imputations) -> Compared | None:
    if not (i.column.categorical and i.deleted):
        return None
    levels = len(i.column.levels)
    counts = np.array([np.bincount(v.astype(int), minlength=levels) for v in (i.truth[i.gaps], *i.drawn)])
    return Compared(i.known, Estimate(np.abs(counts[1:] - counts[0]).sum(axis=1) / 2 / i.known.sum(), NO_INTERVAL))


def _of_completed(i: Imputations, statistic: Callable[[Floats], Estimate]) -> Compared:
    return Compared(i.known, statistic(i.completed), statistic(i.truth[None, i.known]) if i.deleted else None)
