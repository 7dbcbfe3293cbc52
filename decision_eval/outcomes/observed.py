"""Scoring risks against outcomes. An undefined estimate is NaN.

Each formula takes a weight per patient, so that censoring (censored.py) needs few of its own.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..numerics.arrays import Bools, Floats, Ints
from ..numerics.estimate import Estimate, mean_of, undefined
from . import calibration
from .calibration import Recalibration
from .sample_size import SampleSize, for_binary


class Observed:
    """The known outcomes of the patients who are being scored. Risks and decisions have shape (rows, patients)."""

    def __init__(self, event: Bools, weights: Floats | None = None) -> None:
        """`weights` have a mean of 1."""
        self.event, self.weights = event, np.ones(len(event)) if weights is None else weights
        self._cases, self._controls = self.weights * event, self.weights * ~event
        self._has_both = bool(self._cases.sum() > 0 and self._controls.sum() > 0)

    @cached_property
    def event_rate(self) -> float:
        return float(self._cases.mean())

    def residual_degrees(self, parameters: int) -> int:
        """The degrees of freedom of a regression on these outcomes, if no predictor had gaps: mice's `dfcom`."""
        return max(len(self.event) - parameters, 1)

    def mean(self, terms: Floats | Bools, among: Bools | None = None) -> Estimate:
        """The mean of terms that depend on the outcome, over the patients marked in `among`."""
        return mean_of(terms, among)

    def auc(self, risk: Floats) -> Estimate:
        """From each patient's placement among the other group (DeLong et al. 1988). A tie counts a half."""
        from .kernels import placements

        if not self._has_both:
            return undefined(risk)
        n, cases, controls = len(self.event), self._cases.sum(), self._controls.sum()
        placement = np.empty(risk.shape)
        # Fresh arrays of one layout, as numba would compile again for each other kind.
        order, event = np.ascontiguousarray(np.argsort(risk)), self.event.copy()
        placements(placement, risk.astype(float, order="C"), order, self._cases, self._controls, event)
        value = (placement * self._cases).sum(axis=1) / cases
        influence = (placement - value[:, None]) * np.where(self.event, n / cases, n / controls)
        return Estimate(value, self._weighted(influence))

    def net_benefit(self, treated: Bools, odds: float) -> Estimate:
        """Per patient: true positives, minus false positives times `odds`."""
        return mean_of(treated * np.where(self.event, 1.0, -odds))

    def calibration_slope(self, risk: Floats) -> Estimate:
        """On the scale of the outcome's own model, so that it can serve to shrink that model's slopes."""
        return self._logistic_slope(risk)

    def calibration_slope_at_horizon(self, risk: Floats) -> Estimate | None:
        """The logistic slope, where `calibration_slope` is another one."""
        return None

    def calibration_intercept(self, risk: Floats) -> Estimate:
        """Calibration in the large: the intercept when the risk's logit is an offset."""
        return self._calibration(calibration.intercept, risk)

    def recalibration(self, risk: Floats, slope: bool = True) -> Recalibration:
        """For one row of risks, the best line for these patients. Without `slope`, only its intercept is fitted."""
        if not slope:
            return Recalibration(float(self.calibration_intercept(risk[None]).value[0]), 1.0)
        return calibration.line(risk, self.event, self.weights) if self._has_both else Recalibration(np.nan, np.nan)

    def cox_snell(self, risk: Floats) -> float:
        """Cox and Snell's R² of one row of risks as they are. It is negative if the event rate does better."""
        risk, rate = calibration.inside(risk), self.event_rate
        gain = np.log(np.where(self.event, risk / rate, (1 - risk) / (1 - rate)))
        return float(-np.expm1(-2 * gain.mean()))

    def sample_size(self, cox_snell: float, parameters: int) -> SampleSize:
        """The number of such patients that it takes to develop a model."""
        return for_binary(cox_snell, parameters, self.event_rate)

    def youden(self, risk: Floats) -> float:
        """For one row of risks, the threshold with the largest sensitivity + specificity.

        It lies midway between two risks, and is the lowest if several tie.
        """
        from .kernels import youden_cut

        return youden_cut(risk.astype(float), np.argsort(risk), self._cases, self._controls)

    def roc(self, risk: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
        """Over all rows, the rate of false alarms and the sensitivity at each of the ascending thresholds."""
        passed, count = _passed(risk, thresholds).ravel(), len(thresholds) + 1
        totals = (np.bincount(passed, np.tile(group, len(risk)), count) for group in (self._controls, self._cases))
        false_alarms, sensitivity = (_at_or_above(total) / total.sum() for total in totals)
        return false_alarms, sensitivity

    def calibration_groups(self, risk: Floats, cuts: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean risk, the observed risk and the patients per row, for each group between cuts that has any."""
        groups, count = _passed(risk, cuts), len(cuts) + 1
        sizes, totals = (np.bincount(groups.ravel(), values, count) for values in (None, risk.ravel()))
        filled, observed = sizes > 0, self._event_rates(self._tally(groups, count))
        return totals[filled] / sizes[filled], observed[filled], sizes[filled] / len(risk)

    def decision_curve(self, risk: Floats, thresholds: Floats) -> Floats:
        """The net benefit, over all rows, of treating those at or above each of the ascending thresholds."""
        treated = _at_or_above(self._tally(_passed(risk, thresholds), len(thresholds) + 1))
        rates = self._event_rates(treated)
        return treated.sum(axis=1) / risk.size * (rates - (1 - rates) * thresholds / (1 - thresholds))

    def _states(self) -> tuple[Ints, int]:
        """A number for each patient's outcome, and how many there can be."""
        return self.event.astype(int), 2

    def _tally(self, groups: Ints, count: int) -> Ints:
        """Patients by group and state."""
        states, width = self._states()
        return np.bincount((groups * width + states).ravel(), minlength=count * width).reshape(count, width)

    def _event_rates(self, tally: Ints) -> Floats:
        """The observed risk in each group; 0 in an empty one."""
        return tally[:, 1] / np.maximum(tally.sum(axis=1), 1)

    def _weighted(self, influence: Floats) -> Floats:
        """A weighted estimate's influence values, from those that it would have if every outcome were known."""
        return influence

    def _logistic_slope(self, risk: Floats) -> Estimate:
        """The slope of a logistic regression of the outcome on the risk's logit."""
        return self._calibration(calibration.slope, risk)

    def _calibration(self, estimator: Callable[[Floats, Bools, Floats], Estimate], risk: Floats) -> Estimate:
        """As many rows at a time as stay in the processor's cache, since Newton's method goes over them many times."""
        if not self._has_both:
            return undefined(risk)
        size = max(10_000 // risk.shape[1], 1)
        blocks = (
            estimator(risk[start : start + size], self.event, self.weights) for start in range(0, len(risk), size)
        )
        value, influence = map(np.concatenate, zip(*blocks, strict=True))
        return Estimate(value, self._weighted(influence))


def _passed(risk: Floats, thresholds: Floats) -> Ints:
    """How many of the ascending thresholds each risk reaches, in the precision in which risks are stored."""
    return np.searchsorted(thresholds.astype(risk.dtype), risk, "right")


def _at_or_above(totals: np.ndarray) -> np.ndarray:
    """From totals by the number of thresholds passed to totals per threshold."""
    return totals[::-1].cumsum(axis=0)[::-1][1:]
