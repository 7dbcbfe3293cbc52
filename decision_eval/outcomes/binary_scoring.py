"""Scoring risks against outcomes that are all known. An undefined estimate is NaN."""

import numpy as np
from scipy.special import expit, logit

from ..numerics.arrays import Bools, Floats
from ..numerics.estimate import Estimate, mean_of, undefined
from ..numerics.regression import fit_logistic, with_intercept
from .base import Observed


class BinaryObserved(Observed):
    def __init__(self, y: Floats) -> None:
        self.y, self.event = y, y == 1

    def mean(self, terms: Floats | Bools, among: Bools | None = None) -> Estimate:
        return mean_of(terms, among)

    def auc(self, risk: Floats) -> Estimate:
        """From each patient's placement among the other group (DeLong et al. 1988). A tie counts a half."""
        y = self.y
        n, events = len(y), y.sum()
        if events in (0, n):
            return undefined(risk)
        placement = np.empty(risk.shape)
        for row, out in zip(risk, placement, strict=True):
            order = np.argsort(row)
            ranked, event = row[order], y[order]
            edges = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))
            before, sizes = np.concatenate([[0], np.cumsum(event)])[edges], np.diff(edges)
            events_below = np.repeat(before[:-1] + before[1:], sizes) / 2
            others_below = np.repeat(edges[:-1] + edges[1:], sizes) / 2 - events_below
            out[order] = np.where(event, others_below / (n - events), 1 - events_below / events)
        value = (placement * y).sum(axis=1) / events
        return Estimate(value, (placement - value[:, None]) * np.where(y, n / events, n / (n - events)))

    def net_benefit(self, treated: Bools, odds: float) -> Estimate:
        return mean_of(treated * np.where(self.event, 1.0, -odds))

    def calibration_slope(self, risk: Floats) -> Estimate:
        """The slope of a logistic regression of the outcome on the risk's logit."""
        y, result = self.y, undefined(risk)
        for row, logits in enumerate(_logits(risk)):
            if np.ptp(logits) > 0 and np.ptp(y) > 0:
                design = with_intercept(logits[:, None])
                fit = fit_logistic(design, y, start=np.array([0.0, 1.0]), tolerance=1e-4)
                if not fit.converged:
                    fit = fit_logistic(design, y)
                if fit.converged:
                    leverage = design @ np.linalg.inv(fit.information)[1] * len(y)
                    result.value[row], result.influence[row] = fit.coef[1], leverage * (y - expit(design @ fit.coef))
        return result

    def calibration_intercept(self, risk: Floats) -> Estimate:
        """Calibration in the large: the intercept when the risk's logit is an offset."""
        y, result = self.y, undefined(risk)
        for row, odds_against in enumerate(np.exp(-_logits(risk)) if np.ptp(y) > 0 else ()):
            shift = 0.0
            for _ in range(60):
                p = 1 / (1 + odds_against * np.exp(-shift))
                information = p @ (1 - p) / len(y)
                step = (y.mean() - p.mean()) / information
                shift += min(max(step, -1.0), 1.0)
                if abs(step) < 1e-5:
                    result.value[row], result.influence[row] = shift, (y - p) / information
                    break
        return result

    def youden(self, risk: Floats) -> float:
        """Midway between two risks; the lowest if several tie."""
        order = np.argsort(risk)
        ranked, events = risk[order].astype(float), np.cumsum(self.y[order])
        gain = (np.arange(1, len(risk) + 1) - events) * events[-1] - events * (len(risk) - events[-1])
        cuts = np.flatnonzero(ranked[1:] > ranked[:-1])
        if not len(cuts):
            return float(ranked[0])
        best = cuts[gain[cuts].argmax()]
        return float(ranked[best] + ranked[best + 1]) / 2


def _logits(risk: Floats) -> Floats:
    return logit(np.clip(risk.astype(float), 1e-7, 1 - 1e-7))
