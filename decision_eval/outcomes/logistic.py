"""The logistic model of a yes-or-no outcome."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from ..numerics.arrays import Floats
from ..numerics.regression import fit_logistic
from .base import Model
from .equations import LogitEquation, unstandardised
from .observed import logistic_shift

LIGHT_PENALTY = 0.16
"""A normal prior with SD 2.5 on each coefficient: per SD of a number, or per level."""


class Logistic(Model):
    """Maximum likelihood, as R's glm, or ridge. Where the maximum does not exist, a light penalty, with a note."""

    def __init__(
        self, x: Floats, y: Floats, names: Sequence[str], ridge: float = 0.0, like: Model | None = None
    ) -> None:
        """`like` is the fit to another draw of the same rows, which gives a starting point."""
        varies = np.ptp(x, axis=0) > 1e-12
        varies[0] = True
        self.notes = [
            f"{names[i]!r} did not vary in the training rows, so the model left it out."
            for i in np.flatnonzero(~varies).tolist()
        ]
        self.used = np.flatnonzero(varies)
        x = x if varies.all() else x[:, self.used]
        start, slopes = np.zeros(len(self.used)), (self.used > 0).astype(float)
        start[0] = logit(y.mean())
        fit = fit_logistic(x, y, penalty=ridge * slopes, start=like.coef[self.used] if like else start)
        if not ridge and (faulty := _at_fault(x, fit.information, fit.step, fit.converged)):
            cause, culprits = faulty
            blamed = ", ".join(repr(names[i]) for i in self.used[culprits] if i)
            self.notes.append(f"{cause}: {blamed}. The model used a light ridge penalty ({LIGHT_PENALTY}).")
            fit = fit_logistic(x, y, penalty=LIGHT_PENALTY * slopes, start=start)
        if not fit.converged:
            raise ValueError("the logistic model did not converge")
        self.coef: Floats = np.zeros(len(names))
        self.information = fit.information
        self.coef[self.used] = fit.coef

    def risk(self, x: Floats) -> Floats:
        return expit(x @ self.coef)

    def estimates(self) -> tuple[Floats, Floats]:
        """Coefficients and their variances; NaN for a column that was left out."""
        both = np.full((2, len(self.coef)), np.nan)
        both[:, self.used] = self.coef[self.used], np.linalg.inv(self.information).diagonal()
        return both[0], both[1]

    def shrunk(self, factor: float, x: Floats, y: Floats) -> Self:
        model = copy(self)
        model.coef = self.coef * factor
        model.coef[0] += logistic_shift(x @ model.coef, float(y.mean()))[0]
        return model

    def drawn(self, rng: np.random.Generator, x: Floats, y: Floats) -> Self:
        model = copy(self)
        model.coef = self.coef.copy()
        root = np.linalg.cholesky(self.information)
        model.coef[self.used] += np.linalg.solve(root.T, rng.standard_normal(len(root)))
        return model

    def log_likelihood(self, x: Floats, y: Floats) -> Floats:
        return log_expit((2 * y - 1) * (x @ self.coef))

    def in_units(self, centre: Floats, scale: Floats) -> LogitEquation:
        return LogitEquation(*unstandardised(self.coef, centre, scale))


def _at_fault(x: Floats, information: Floats, step: Floats, converged: bool) -> tuple[str, np.ndarray] | None:
    def weakest(gram: Floats) -> tuple[float, np.ndarray]:
        spread = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        values, vectors = np.linalg.eigh(gram / np.outer(spread, spread))
        return values[0], (np.abs(vectors[:, values <= max(values[0], 1e-10)]) > 0.05).any(axis=1)

    if converged and weakest(information)[0] > 1e-10:
        return None
    least, columns = weakest(x.T @ x)
    if least <= 1e-10:
        return "Predictors that duplicate each other", columns
    return "Separation (a finding that decides the outcome)", np.abs(step) >= 0.1 * np.abs(step[1:]).max()
