"""What the logistic and Cox models share: columns left out, the penalty, and the fallback when there is no maximum."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from ..numerics.arrays import Bools, Floats, Ints
from ..numerics.regression import Fit, for_kernel
from .base import OutcomeModel
from .candidates import Candidates, Ridge

LIGHT_PENALTY = 0.16
"""A normal prior with SD 2.5 on each coefficient: per SD of a number, or per level."""
_CONSTANT = "did not vary in the training rows, so the model left it out."
_NOTHING = 1e-10
"""An eigenvalue of a correlation matrix that is only rounding error."""


class LikelihoodRegression(OutcomeModel):
    """Maximum likelihood, or ridge. Where the maximum does not exist, a light penalty, with a note."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        names: Sequence[str],
        ridge: Ridge = 0.0,
        like: OutcomeModel | None = None,
        candidates: Candidates | None = None,
    ) -> None:
        """The arguments are those of `Outcome.fit`."""
        self._varies = _varying(x)
        self.used: Ints = self._varies.nonzero()[0]
        self.notes = []
        if len(self.used) < len(names):
            self.notes += [f"{names[i]!r} {_CONSTANT}" for i in np.flatnonzero(~self._varies).tolist()]
            x = x[:, self._varies]
        alike = (
            like._fit if isinstance(like, LikelihoodRegression) and like.used.tobytes() == self.used.tobytes() else None
        )

        def maximum(ridge: Ridge) -> Fit:
            if candidates:
                return self._maximise_over(candidates, x, y, ridge, alike)
            assert ridge != "learned"
            return self._maximise(x, y, np.where(self.used, ridge, 0.0), alike)

        fit = maximum(ridge)
        if not ridge and (faulty := _at_fault(x, fit)):
            cause, culprits = faulty
            blamed = ", ".join(repr(names[i]) for i in self.used[culprits] if i)
            self.notes.append(f"{cause}: {blamed}. The model used a light ridge penalty ({LIGHT_PENALTY}).")
            fit = maximum(LIGHT_PENALTY)
        if not fit.converged:
            raise ValueError("the model did not converge")
        self.coef: Floats = np.zeros(len(names))
        self._fit: Fit = fit
        self.coef[self.used] = fit.coef

    @abstractmethod
    def _maximise(self, x: Floats, y: Floats, penalty: Floats, like: Fit | None) -> Fit: ...

    @abstractmethod
    def _maximise_over(self, candidates: Candidates, x: Floats, y: Floats, ridge: Ridge, like: Fit | None) -> Fit: ...

    @abstractmethod
    def _refit_baseline(self, x: Floats, y: Floats) -> None:
        """Fit `coef[0]` again, given the slopes."""

    def slopes(self) -> Floats:
        slopes = np.where(self._varies, self.coef, np.nan)
        slopes[0] = np.nan
        return slopes

    def estimates(self) -> tuple[Floats, Floats]:
        both = np.full((2, len(self.coef)), np.nan)
        both[:, self.used] = self.coef[self.used], self._fit.variances
        return both[0], both[1]

    def covariance(self) -> Floats:
        covariance = np.full((len(self.coef), len(self.coef)), np.nan)
        covariance[np.ix_(self.used, self.used)] = np.linalg.inv(self._fit.information)
        return covariance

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


def _varying(x: Floats) -> Bools:
    from .kernels import mark_varying

    varies = np.empty(x.shape[1], bool)
    mark_varying(varies, for_kernel(x.T))
    return varies


def _at_fault(x: Floats, fit: Fit) -> tuple[str, np.ndarray] | None:
    lowered = fit.information.copy()  # it has a Cholesky factor only if no eigenvalue is that small
    lowered.ravel()[:: len(lowered) + 1] *= 1 - _NOTHING
    if fit.converged and not dpotrf(lowered.T, clean=0, overwrite_a=1)[1]:
        return None
    gram = x.T @ x
    spread = np.sqrt(gram.diagonal())
    values, vectors = np.linalg.eigh(gram / np.outer(spread, spread))
    if values[0] <= _NOTHING:
        return "Predictors that duplicate each other", (np.abs(vectors[:, values <= _NOTHING]) > 0.05).any(axis=1)
    return "Separation (a finding that decides the outcome)", np.abs(fit.step) >= 0.1 * np.abs(fit.step[1:]).max()
