"""Logistic and multinomial regression by Newton's method, for every part of the package that needs them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit, softmax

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
    slope_before = np.inf
    for _ in range(60 if ridge.any() else 25):
        eta = coef.reshape(k, d) @ xt
        p = expit(eta) if k == 1 else softmax(np.vstack([np.zeros(len(y)), eta]), axis=0)[1:]
        gradient = (((hits - p) * w) @ design).ravel() - ridge * coef
        if gradient @ step < -0.5 * slope_before:  # the last step overshot the maximum along its line
            step, slope_before = step / 2, slope_before / 2
            coef = coef - step
            continue
        for a in range(k):
            for b in range(a, k):
                block = (xt * (w * p[a] * ((a == b) - p[b]))) @ design
                information[a * d : (a + 1) * d, b * d : (b + 1) * d] = block
                information[b * d : (b + 1) * d, a * d : (a + 1) * d] = block
        information.flat[:: k * d + 1] += ridge
        _, newton, singular = dposv(information, gradient)
        if singular:
            break
        step, slope_before = newton, gradient @ newton
        coef = coef + step
        if converged := bool(np.abs(step).max() < tolerance):
            break
    return Fit(coef if k == 1 else coef.reshape(k, d), information, step, converged)
