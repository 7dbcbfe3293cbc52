"""Logistic and multinomial regression by Newton's method, for every part of the package that needs them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import chdtrc, softmax, xlogy

from .arrays import Floats

SAFE_CHANGE = 0.8
"""A Newton step that moves no log-odds further than this alters the curvature so little that it is sure to gain."""
WILD_CHANGE = 10.0
"""No step may cost a row more log-likelihood: it could strand a rare level where the curvature rounds to zero."""
SEPARATED = 1e-7
"""A large step that moves no row away from its outcome, by even this share, shows that there is no maximum."""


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


def _probabilities(eta: Floats) -> Floats:
    """From the log-odds against class 0, shape (classes - 1, n). numpy's exp is several times faster than expit."""
    if eta.max(initial=0) > 500:  # exp could overflow
        return softmax(np.vstack([np.zeros(eta.shape[1]), eta]), axis=0)[1:]
    odds = np.exp(eta)
    odds /= 1 + (odds if len(odds) == 1 else odds.sum(axis=0))
    return odds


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
    xt = np.ascontiguousarray(design.T)
    w = 1.0 if weights is None else weights
    hits = (y == np.arange(1, classes)[:, None]).astype(float)
    ridge = (np.zeros((k, d)) + penalty).ravel()
    coef = np.zeros(k * d) if start is None else start.ravel().astype(float)
    step, information, converged = np.zeros(k * d), np.empty((k * d, k * d)), False
    may_separate = k == 1 and not ridge.any()
    blocks, scaled = information.reshape(k, d, k, d), np.empty(xt.shape)

    def residuals(eta: Floats) -> tuple[Floats, Floats]:
        p = _probabilities(eta)
        return p, ((hits - p if weights is None else (hits - p) * w) @ xt.T).ravel()

    def log_likelihoods(eta: Floats) -> Floats:
        top = np.maximum(eta.max(axis=0), 0)
        return np.asarray((hits * eta).sum(axis=0) - top - np.log(np.exp(-top) + np.exp(eta - top).sum(axis=0)))

    eta = coef.reshape(k, d) @ xt
    p, score = residuals(eta)
    for _ in range(60 if ridge.any() else 25):
        for a in range(k):
            weighted = p[a] if weights is None else p[a] * w
            for b in range(a, k):
                # A matrix times its own transpose takes half the arithmetic.
                np.multiply(xt, np.sqrt(weighted * (1 - p[a] if a == b else p[b])), out=scaled)
                blocks[a, :, b] = blocks[b, :, a] = scaled @ scaled.T if a == b else -(scaled @ scaled.T)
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
        reach = np.abs(change).max()
        if may_separate and reach > SAFE_CHANGE and (change * (2 * hits - 1)).min() > -SEPARATED * reach:
            break
        p, score = residuals(eta + change)
        if SAFE_CHANGE < reach < np.inf and (reach > WILD_CHANGE or (score - ridge * (coef + move)) @ move < 0):
            before = log_likelihoods(eta)  # the step is wild, or has overshot
            while reach > SAFE_CHANGE:
                gains = log_likelihoods(eta + change) - before
                if np.sum(w * gains) > ridge @ (move * (coef + move / 2)) and gains.min() > -WILD_CHANGE:
                    break
                move, change, reach = move / 2, change / 2, reach / 2
            if move is not step:
                p, score = residuals(eta + change)
        coef, eta = coef + move, eta + change
    return Fit(coef if k == 1 else coef.reshape(k, d), information, step, converged)


def likelihood_ratio(y: Floats, risk: Floats, terms: int) -> float:
    """The p-value of a fitted model with so many terms, against the intercept alone."""
    fitted, null = ((xlogy(y, p) + xlogy(1 - y, 1 - p)).sum() for p in (risk, y.mean()))
    return float(chdtrc(terms, max(2 * (fitted - null), 0)))
