"""Step 1, draws: the mixed model for repeated measures (MMRM), fitted by restricted maximum likelihood (REML).

A patient's scores are normal with mean x'B, where B has a column for each visit, and one unstructured covariance S.
For a given S, B is the generalised least squares estimate. S is found by Fisher scoring (Jennrich and Schluchter 1986).
Every array's first axis runs over the samples, which are fitted side by side.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from ..numerics.arrays import Bools, Floats
from .patterns import Patterns

TOLERANCE = 1e-8
"""The squared length of the last step, in standard errors."""
MOST_STEPS, MOST_HALVINGS = 500, 30
ROUNDING = 1e-6
"""A fall in the log-likelihood that is put down to rounding."""
SINGULAR = 1e-7
"""The smallest eigenvalue that the visits' correlation matrix may have."""


class NotEstimableError(ArithmeticError):
    """The likelihood has no maximum at a covariance of full rank."""


@dataclass(frozen=True, eq=False)
class MixedModel:
    covariance: Floats
    """S, of shape (samples, visits, visits)."""
    weights: Floats
    """W, of shape (samples, patterns, visits, visits): the inverse of S over a pattern's visits, and 0 elsewhere."""
    coefficients: Floats
    """B, of shape (samples, terms, visits)."""
    coefficient_covariance: Floats
    """The inverse of X'WX, of shape (samples, visits, terms, visits, terms)."""
    residual_products: Floats
    """(Y - XB)'(Y - XB) for each pattern. Only the entries of its observed visits have a meaning."""
    log_likelihood: Floats
    """The restricted one, without its constant."""


def fit(patterns: Patterns, start: Floats | None = None) -> MixedModel:
    """The REML fit of each sample. `start` is a covariance near the answer, such as the whole trial's."""
    if start is None:
        start = np.diag(np.nanvar(patterns.trial.scores, axis=0))
    ridge = patterns.trial.ridge / np.diag(start).max()
    try:
        model = _at_covariance(patterns, np.repeat(start[None], len(patterns.patients), axis=0), ridge)
        for _ in range(MOST_STEPS):
            score = _score(patterns, model)
            step = _scoring_step(patterns, model, score)
            if np.abs((score * step).sum(axis=(1, 2))).max() < TOLERANCE:
                return model
            model = _climb(patterns, model, step, ridge)
    except np.linalg.LinAlgError:
        pass
    raise NotEstimableError


def _at_covariance(patterns: Patterns, covariance: Floats, ridge: Floats) -> MixedModel:
    """The model with this S, and the B that is best for it."""
    samples, _, terms, visits = patterns.xy.shape
    both_observed = patterns.observed[:, :, None] & patterns.observed[:, None, :]
    # A gap's row and column are the identity's, which leaves the rest's inverse and determinant as they are.
    padded = np.where(both_observed, covariance[:, None], np.eye(visits))
    weights = np.linalg.inv(padded) * both_observed

    xwx = _kronecker_sum(weights, patterns.xx)
    for visit in range(visits):
        xwx[:, visit, :, visit] += ridge
    xwy = (weights @ patterns.xy.mT).sum(axis=1).reshape(samples, visits * terms, 1)
    inverse, log_det_xwx = _inverses_and_log_dets(xwx.reshape(samples, visits * terms, visits * terms))
    coefficients = (inverse @ xwy).reshape(samples, visits, terms).mT

    b = coefficients[:, None]
    x_residuals = patterns.xy - patterns.xx @ b
    residual_products = patterns.yy - patterns.xy.mT @ b - b.mT @ x_residuals

    log_det_covariance = (patterns.patients * np.linalg.slogdet(padded).logabsdet).sum(axis=1)
    weighted_squares = (weights * residual_products).sum(axis=(1, 2, 3))
    return MixedModel(
        covariance,
        weights,
        coefficients,
        inverse.reshape(samples, visits, terms, visits, terms),
        residual_products,
        log_likelihood=-(log_det_covariance + log_det_xwx + weighted_squares) / 2,
    )


def _inverses_and_log_dets(matrices: Floats) -> tuple[Floats, Floats]:
    """Of positive definite matrices. One Cholesky factor gives both, for a third of what NumPy's two functions cost."""
    triangles, pivots = np.empty(matrices.shape), np.empty(matrices.shape[:2])
    for sample, matrix in enumerate(matrices):
        root, failed = dpotrf(matrix.T)
        if failed:
            raise np.linalg.LinAlgError
        pivots[sample] = root.diagonal()
        triangles[sample] = dpotri(root, overwrite_c=True)[0].T
    inverses, diagonal = triangles + triangles.mT, np.arange(matrices.shape[1])
    inverses[:, diagonal, diagonal] /= 2
    return inverses, 2 * np.log(pivots).sum(axis=1)


def _score(patterns: Patterns, model: MixedModel) -> Floats:
    """The restricted log-likelihood's derivative in S: half the sum over the patterns of W(R + F)W - nW.

    R is the residuals' products. F is the summed covariance of the fitted means, which is what REML adds to ML.
    """
    samples, count, terms, visits = patterns.xy.shape
    by_pair_of_terms = model.coefficient_covariance.transpose(0, 2, 4, 1, 3).reshape(samples, terms**2, visits**2)
    fitted_covariance = patterns.xx.reshape(samples, count, terms**2) @ by_pair_of_terms
    products = model.residual_products + fitted_covariance.reshape(model.weights.shape)
    expected = patterns.patients[:, :, None, None] * model.weights
    return (model.weights @ products @ model.weights - expected).sum(axis=1) / 2


def _scoring_step(patterns: Patterns, model: MixedModel, score: Floats) -> Floats:
    """The change in S that solves information x change = score. The information is half the sum of n (W ⊗ W)."""
    row, column = np.triu_indices(patterns.trial.visits)
    kronecker = _kronecker_sum(patterns.patients[:, :, None, None] * model.weights, model.weights)
    equations = kronecker[:, row, column] / 2
    information = equations[:, :, row, column] + equations[:, :, column, row]
    upper = np.zeros_like(score)
    upper[:, row, column] = np.linalg.solve(information, score[:, row, column, None])[:, :, 0]
    return upper + upper.mT


def _climb(patterns: Patterns, model: MixedModel, step: Floats, ridge: Floats) -> MixedModel:
    """The model after the step, which is halved until S is positive definite and the likelihood does not fall."""
    for _ in range(MOST_HALVINGS):
        too_long = ~_positive_definite(model.covariance + step)
        if not too_long.any():
            moved = _at_covariance(patterns, model.covariance + step, ridge)
            too_long = moved.log_likelihood < model.log_likelihood - ROUNDING
            if not too_long.any():
                return moved
        step = np.where(too_long[:, None, None], step / 2, step)
    raise NotEstimableError


def _positive_definite(covariance: Floats) -> Bools:
    sds = np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2)))
    products = np.maximum(sds[:, :, None] * sds[:, None, :], np.finfo(float).tiny)
    return np.linalg.eigvalsh(covariance / products)[:, 0] > SINGULAR


def _kronecker_sum(left: Floats, right: Floats) -> Floats:
    """The sum over the patterns of left ⊗ right. Its entry [sample, i, k, j, l] sums left[i, j] x right[k, l]."""
    samples, count, m, _ = left.shape
    n = right.shape[-1]
    sums = left.reshape(samples, count, m * m).mT @ right.reshape(samples, count, n * n)
    return sums.reshape(samples, m, m, n, n).transpose(0, 1, 3, 2, 4)
