"""Cox's partial likelihood with Efron's ties. After one sort, every sum over a risk set is a running sum."""

import numpy as np
from scipy.linalg.lapack import dposv

from ..numerics.arrays import Bools, Floats
from ..numerics.regression import Fit
from .equations import hazard


class RiskSets:
    """The patients from the last to leave to the first, so that those at risk of an event come before it.

    Efron's method takes d tied events one at a time: the j-th faces the risk set less j/d of each tied patient.
    """

    def __init__(self, time: Floats, event: Bools) -> None:
        self.order = np.lexsort((event, -time))
        self.events = np.flatnonzero(event[self.order])
        self.times = time[self.order[self.events]]
        """Of each event, the latest first."""
        self._first, self._beyond = (np.searchsorted(-self.times, -self.times, side) for side in ("left", "right"))
        self._ones = np.ones((1, len(time)))

    def sums(self, values: Floats, relative: Floats) -> Floats:
        """From rows of values per sorted patient to their sums over each event's risk set, weighted by `relative`."""
        from .kernels import risk_set_sums

        out = np.empty((len(values), len(self.events)))
        risk_set_sums(out, values, relative, self.events, self._beyond, np.zeros((2, len(values))))
        return out

    def totals(self, relative: Floats) -> Floats:
        return self.sums(self._ones, relative)[0]

    def accrued(self, values: Floats) -> Floats:
        """From a value per event to their sum, for each sorted patient, over the events that they were at risk of."""
        from .kernels import accrue

        accrue(out := np.empty(len(self.order)), values, self.events, self._beyond)
        return out

    def hazard_steps(self, linear_predictor: Floats) -> Floats:
        """Each event's step in the cumulative hazard of a patient whose linear predictor is zero."""
        return 1 / self.totals(np.exp(linear_predictor[self.order]))

    def fit(self, design: Floats, penalty: float | Floats = 0.0, like: Fit | None = None) -> Fit:
        """Newton's method, with the conventions of `fit_logistic`. `like` is a fit to nearly the same design.

        The design's column of ones has no part in the likelihood. Its coefficient comes back as the log of the
        baseline cumulative hazard over all the events, and its information is a placeholder.
        """
        xt, d = design.T.take(self.order, axis=1), design.shape[1]
        observed, information, converged = xt.take(self.events, axis=1).sum(axis=1), np.eye(d), False
        best, step, move = -np.inf, np.zeros(d), np.zeros(d)
        with np.errstate(all="ignore"):  # a step that overflows is taken back like any other that loses
            coef, tolerance = (np.zeros(d), 1e-6) if like is None else (self._near(xt, observed, penalty, like), 1e-4)
            for _ in range(60 if np.any(penalty) else 30):
                relative = np.exp(coef @ xt)
                sums = self.sums(xt, relative)
                likelihood = observed @ coef - np.log(sums[0]).sum() - (penalty * coef) @ coef / 2
                if not best - 1e-9 * abs(best) <= likelihood < np.inf:
                    move = move / 2
                    coef = coef - move
                    continue
                best, means = likelihood, sums / sums[0]
                scaled = xt * np.sqrt(relative * self.accrued(1 / sums[0]))
                information = scaled @ scaled.T - means @ means.T
                information.flat[:: d + 1] += penalty
                information[0], information[:, 0], information[0, 0] = 0.0, 0.0, 1.0
                factor, newton, singular = dposv(information, observed - means.sum(axis=1) - penalty * coef)
                # A pivot that is only rounding error can give a step of zero, which would look like convergence.
                if singular or not (factor.diagonal() ** 2 > 1e-13 * len(self.events)).all():
                    break
                step = newton
                if converged := bool(np.abs(step).max() < tolerance):
                    coef = coef + step
                    coef[0] = np.log(((1 - step @ means) / sums[0]).sum())
                    break
                move = step / max(np.abs(step).max() / 2, 1)
                coef = coef + move
        return Fit(coef, information, step, converged)

    def _near(self, xt: Floats, observed: Floats, penalty: float | Floats, like: Fit) -> Floats:
        """A start near the maximum, by steps that borrow the other fit's information, the costly part of a step."""
        coef, longest = np.append(0.0, like.coef[1:]), 0.5
        for _ in range(5):
            relative = hazard(coef @ xt)
            expected = xt @ (relative * self.accrued(1 / self.totals(relative)))
            step = dposv(like.information, observed - expected - penalty * coef)[1]
            if not (length := np.abs(step).max()) < longest:
                break
            coef, longest = coef + step, length / 2
            if length < 1e-3:
                break
        return coef

    def score_residuals(self, x: Floats, slope: float) -> Floats:
        """For a model of one predictor, each patient's part in its score (Lin and Wei 1989)."""
        x = x[self.order]
        relative = np.exp(slope * x)
        totals = self.totals(relative)
        means = self.totals(relative * x) / totals
        residuals = relative * (self.accrued(means / totals) - x * self.accrued(1 / totals))
        residuals[self.events] += x[self.events] - np.bincount(self._first, means)[self._first] / (
            self._beyond - self._first
        )
        unsorted = np.empty(len(x))
        unsorted[self.order] = residuals
        return unsorted


def cumulative(times: Floats, steps: Floats, at: Floats) -> Floats:
    """The sum of the steps up to and including each time in `at`. `times` has the latest first."""
    return np.append(0, steps[::-1].cumsum())[np.searchsorted(times[::-1], at, "right")]
