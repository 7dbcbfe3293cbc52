"""What the logistic and Cox models share: columns left out, the penalty, and the fallback when there is no maximum."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri, dtrtrs

from ..numerics.arrays import Floats, Ints
from ..numerics.regression import Fit
from .base import Model

LIGHT_PENALTY = 0.16
"""A normal prior with SD 2.5 on each coefficient: per SD of a number, or per level."""
FIRST_ROWS = 128
"""Most columns are seen to vary in these, which spares a pass over the rest."""
_NOTHING = 1e-10
"""An eigenvalue of a correlation matrix that is only rounding error."""


class Regression(Model):
    """Maximum likelihood, or ridge. Where the maximum does not exist, a light penalty, with a note."""

    def __init__(
        self, x: Floats, y: Floats, names: Sequence[str], ridge: float = 0.0, like: Model | None = None
    ) -> None:
        """`like` is the fit to another draw of the same rows, which gives a starting point."""
        varies = np.ptp(x[:FIRST_ROWS], axis=0) > 1e-12
        varies[0] = True
        varies[~varies] = np.ptp(x[:, ~varies], axis=0) > 1e-12
        self.notes = [
            f"{names[i]!r} did not vary in the training rows, so the model left it out."
            for i in np.flatnonzero(~varies).tolist()
        ]
        self.used: Ints = np.flatnonzero(varies)
        x = x if varies.all() else x[:, self.used]
        slopes = (self.used > 0).astype(float)
        alike = like._fit if isinstance(like, Regression) and np.array_equal(like.used, self.used) else None
        fit = self._maximise(x, y, ridge * slopes, alike)
        if not ridge and (faulty := _at_fault(x, fit)):
            cause, culprits = faulty
            blamed = ", ".join(repr(names[i]) for i in self.used[culprits] if i)
            self.notes.append(f"{cause}: {blamed}. The model used a light ridge penalty ({LIGHT_PENALTY}).")
            fit = self._maximise(x, y, LIGHT_PENALTY * slopes, alike)
        if not fit.converged:
            raise ValueError("the model did not converge")
        self.coef: Floats = np.zeros(len(names))
        self._fit: Fit = fit
        self.coef[self.used] = fit.coef

    @abstractmethod
    def _maximise(self, x: Floats, y: Floats, penalty: Floats, like: Fit | None) -> Fit: ...

    @abstractmethod
    def _refit_baseline(self, x: Floats, y: Floats) -> None:
        """Fit `coef[0]` again, given the slopes."""

    def estimates(self) -> tuple[Floats, Floats]:
        both = np.full((2, len(self.coef)), np.nan)
        inverse_root = dtrtri(dpotrf(self._fit.information)[0], overwrite_c=1)[0]
        both[:, self.used] = self.coef[self.used], np.einsum("ij,ij->i", inverse_root, inverse_root)
        return both[0], both[1]

    def shrunk(self, factor: float, x: Floats, y: Floats) -> Self:
        model = copy(self)
        model.coef = self.coef * factor
        model._refit_baseline(x, y)
        return model

    def drawn(self, rng: np.random.Generator, x: Floats, y: Floats) -> Self:
        model = copy(self)
        model.coef = self.coef.copy()
        root = np.linalg.cholesky(self._fit.information)
        model.coef[self.used] += dtrtrs(root.T, rng.standard_normal(len(root)))[0]
        return model


def _at_fault(x: Floats, fit: Fit) -> tuple[str, np.ndarray] | None:
    if fit.converged and not dpotrf(fit.information - np.diag(_NOTHING * fit.information.diagonal()))[1]:
        return None
    gram = x.T @ x
    spread = np.sqrt(gram.diagonal())
    values, vectors = np.linalg.eigh(gram / np.outer(spread, spread))
    if values[0] <= _NOTHING:
        return "Predictors that duplicate each other", (np.abs(vectors[:, values <= _NOTHING]) > 0.05).any(axis=1)
    return "Separation (a finding that decides the outcome)", np.abs(fit.step) >= 0.1 * np.abs(fit.step[1:]).max()
