"""Logistic and multinomial regression by Newton's method, for every part of the package that needs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import chdtrc, softmax, xlogy

from .arrays import Floats


@dataclass(frozen=True)
class Fit:
    coef: Floats
    """Shape (d,) for two classes; else (classes - 1, d), against class 0."""
    information: Floats
    """The penalised log-likelihood's negative Hessian, over the flattened coefficients."""
    step: Floats
    """The last Newton step. Under separation it stays large for the columns at fault."""
    converged: bool

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of the information's inverse. NaN if it has none."""
        root, singular = dpotrf(self.information)
        inverse_root = dtrtri(root, overwrite_c=1)[0] * (np.nan if singular else 1.0)
        return np.square(inverse_root).sum(axis=1)


def with_intercept(x: Floats) -> Floats:
    design = np.empty((len(x), x.shape[1] + 1), order="F")
    design[:, 0], design[:, 1:] = 1.0, x
    return design


def expit(logits: Floats) -> Floats:
    """Several times as quick as SciPy's, which is not vectorised."""
    return 1 / (1 + np.exp(np.minimum(-logits, 300.0)))


def probabilities(design: Floats, coef: Floats) -> Floats:
    """Class probabilities, shape (n, classes)."""
    eta = np.atleast_2d(coef) @ design.T
    return softmax(np.vstack([np.zeros(len(design)), eta]), axis=0).T


def fit_logistic(
    design: Floats,
    y: Floats,
    classes: int = 2,
    penalty: float | Floats = 0.0,
    weights: Floats | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-6,
    start_information: Floats | None = None,
    exact_information: bool = True,
) -> Fit:
    """Maximise the log-likelihood minus sum(penalty * coef**2) / 2, with a penalty per column or one for all.

    `design` brings its own intercept, and its columns should be on a scale near 1. Convergence is quadratic, so the
    coefficients' error is about the square of `tolerance`. `start_information`, from a fit to similar rows, saves time.
    Without `exact_information`, the fit's may be that of an earlier step, so it can give no variances.
    """
    from .regression_kernel import newton  # numba takes half a second to load, and not every command fits a model

    (n, d), k = design.shape, classes - 1
    coef = np.zeros(k * d) if start is None else start.ravel().astype(float)
    if len(y) != n or (weights is not None and len(weights) != n) or len(coef) != k * d:
        raise ValueError("the outcome, weights or start do not match the design")
    step, ridge, by_row = np.zeros(k * d), np.empty((k, d)), np.empty((3 * k + 5, n))
    ridge[:], by_row[0], by_row[1] = penalty, y, 1.0 if weights is None else weights
    information = np.empty((k * d, k * d)) if start_information is None else start_information.copy()
    given = for_kernel(design.T), by_row, ridge.ravel(), float(tolerance), start_information is not None
    converged = newton(coef, step, information, *given, exact_information, np.empty((k * d + 1, k * d)))
    return Fit(coef if k == 1 else coef.reshape(k, d), information, step, converged)


def for_kernel(array: Floats) -> Floats:
    """Numba would compile again for a read-only array."""
    return np.ascontiguousarray(array, float) if array.flags.writeable else np.array(array, float, order="C")


def likelihood_ratio(y: Floats, risk: Floats, terms: int, null_risk: Floats | None = None) -> float:
    """The p-value of a model with so many more terms than that of `null_risk`, by default the intercept alone."""
    fitted, null = (
        (xlogy(y, p) + xlogy(1 - y, 1 - p)).sum() for p in (risk, y.mean() if null_risk is None else null_risk)
    )
    return float(chdtrc(terms, max(2 * (fitted - null), 0)))
