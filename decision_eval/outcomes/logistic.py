"""The logistic model of a yes-or-no outcome, equal to R's glm."""

import numpy as np
from scipy.special import logit

from ..numerics.arrays import Floats
from ..numerics.regression import Fit, expit, fit_logistic
from .calibration import logistic_shift
from .equations import LogitEquation, unstandardised
from .regression import Regression


class Logistic(Regression):
    def risk(self, x: Floats) -> Floats:
        return expit(x @ self.coef)

    def log_likelihood(self, x: Floats, y: Floats) -> Floats:
        log_odds = (2 * y - 1) * (x @ self.coef)  # of the patient's own outcome
        return np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))

    def in_units(self, centre: Floats, scale: Floats) -> LogitEquation:
        return LogitEquation(*unstandardised(self.coef, centre, scale))

    def _maximise(self, x: Floats, y: Floats, penalty: Floats, like: Fit | None) -> Fit:
        if like:
            return fit_logistic(x, y, penalty=penalty, start=like.coef, start_information=like.information)
        return fit_logistic(x, y, penalty=penalty, start=np.append(logit(y.mean()), np.zeros(x.shape[1] - 1)))

    def _refit_baseline(self, x: Floats, y: Floats) -> None:
        self.coef[0] += logistic_shift((x @ self.coef)[None], float(y.mean()))[0].item()
