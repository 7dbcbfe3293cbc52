"""Logistic and multinomial regression by Newton's method, for every part of the package that needs them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import chdtrc, expit, softmax, xlogy

from .arrays import Floats

SAFE_CHANGE = 0.8
"""A Newton step that moves no log-odds further than this alters the curvature so little that it is sure to gain."""
WILD_CHANGE = 10.0
"""No step may cost a row more log-likelihood: it could strand a rare level where the curvature rounds to zero."""


@dataclass(frozen=True)
class Fit:
    coef: Floats
    """Shape (d,) for two classes; else (classes - 1, d), against class 0."""
    information: Floats
    """The penalised log-likelihood's negative Hessian, over the flattened coefficients."""
    step: Floats
    """The last Newton step. Under separation it stays large for the columns at fault."""
    converged: bool


def with_intercept(x: Floats) -> Floats:
    design = np.empty((len(x), x.shape[1] + 1), order="F")
    design[:, 0], design[:, 1:] = 1.0, x
    return design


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
) -> Fit:
    """Maximise the log-likelihood minus sum(penalty * coef**2) / 2, with a penalty per column or one for all.

    `design` brings its own intercept, and its columns should be on a scale near 1. Convergence is quadratic, so the
    coefficients' error is about the square of `tolerance`.
    """
    d, k = design.shape[1], classes - 1
    xt = design.T
    w = 1.0 if weights is None else weights
    hits = (y == np.arange(1, classes)[:, None]).astype(float)
    ridge = np.tile(np.broadcast_to(penalty, d), k)
    coef = np.zeros(k * d) if start is None else start.ravel().astype(float)
    step, information, converged = np.zeros(k * d), np.empty((k * d, k * d)), False

    def residuals(eta: Floats) -> tuple[Floats, Floats]:
        p = expit(eta) if k == 1 else softmax(np.vstack([np.zeros(len(y)), eta]), axis=0)[1:]
        return p, (((hits - p) * w) @ design).ravel()

    def log_likelihoods(eta: Floats) -> Floats:
        top = np.maximum(eta.max(axis=0), 0)
        return np.asarray((hits * eta).sum(axis=0) - top - np.log(np.exp(-top) + np.exp(eta - top).sum(axis=0)))

    eta = coef.reshape(k, d) @ xt
    p, score = residuals(eta)
    for _ in range(60 if ridge.any() else 25):
        for a in range(k):
            for b in range(a, k):
                block = (xt * (w * p[a] * ((a == b) - p[b]))) @ design
                information[a * d : (a + 1) * d, b * d : (b + 1) * d] = block
                information[b * d : (b + 1) * d, a * d : (a + 1) * d] = block
        information.flat[:: k * d + 1] += ridge
        factor, newton, singular = dposv(information, score - ridge * coef)
        # A pivot that is only rounding error can give a step of zero, which would look like convergence.
        if singular or not (factor.diagonal() ** 2 > 1e-13 * information.diagonal()).all():
            break
        step = newton
        if converged := bool(np.abs(step).max() < tolerance):
            coef = coef + step
            break
        move, change = step, step.reshape(k, d) @ xt
        p, score = residuals(eta + change)
        reach, overshot = np.abs(change).max(), (score - ridge * (coef + move)) @ move < 0
        if (SAFE_CHANGE if overshot else WILD_CHANGE) < reach < np.inf:
            before = log_likelihoods(eta)
            while reach > SAFE_CHANGE:
                gains = log_likelihoods(eta + change) - before
                if np.sum(w * gains) > ridge @ (move * (coef + move / 2)) and gains.min() > -WILD_CHANGE:
                    break
                move, change, reach = move / 2, change / 2, reach / 2
            p, score = residuals(eta + change)
        coef, eta = coef + move, eta + change
    return Fit(coef if k == 1 else coef.reshape(k, d), information, step, converged)


def likelihood_ratio(y: Floats, risk: Floats, terms: int) -> float:
    """The p-value of a fitted model with so many terms, against the intercept alone."""
    fitted, null = ((xlogy(y, p) + xlogy(1 - y, 1 - p)).sum() for p in (risk, y.mean()))
    return float(chdtrc(terms, max(2 * (fitted - null), 0)))
