"""Linear, logistic and multinomial regression."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv

from ...numerics.arrays import Floats, Keys, chunks
from ...numerics.regression import fit_logistic, with_intercept
from ..problem import Model, Problem
from ..sample import Sample, products
from .tuning import Learner, Positive, learn

NEWTON_COEFFICIENTS = 200
UNCONVERGED = "logistic regression stopped before it converged"


def linear(problem: Problem, *, penalty: Positive | None = None) -> Model:
    """Least squares, or class probabilities under a ridge just strong enough to survive separation."""
    defaults = {"penalty": 0.1 if problem.classes else 0.0, "near": problem.near}
    return learn(Linear, problem, problem.sample, {"penalty": penalty}, defaults)


@dataclass(frozen=True, eq=False)
class LinearPredictor(Model):
    """intercept + coef @ x: one row for a number, or one for each class, whose probabilities are their softmax."""

    intercept: Floats
    coef: Floats

    def scores(self, x: Floats) -> Floats:
        scores = products(x, self.coef)
        scores += self.intercept
        if len(self.coef) > 1:
            for rows in chunks(len(x), len(self.coef)):
                scores[rows] = _softmax(scores[rows].T.copy()).T
        return scores

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        return self.scores(x) if len(self.coef) > 1 else self.scores(x)[:, 0]


def _softmax(by_class: Floats) -> Floats:
    """The classes are added one by one, so that a row gives the same bits alone as among others."""
    odds = np.exp(by_class - by_class.max(axis=0))
    return odds / reduce(np.add, odds)


class Linear(Learner):
    def __init__(self, sample: Sample, seed: int, penalty: float, near: LinearPredictor | None = None) -> None:
        self.classes, converged = sample.classes, True
        centre = (sample.counts / sample.counts.sum()) @ sample.x
        centred, ridge = sample.x - centre, np.append(0.0, np.full(len(centre), penalty))
        if not self.classes:
            coef = np.append(sample.mean, _least_squares(centred, sample, penalty))[None]
        elif (self.classes - 1) * len(ridge) <= NEWTON_COEFFICIENTS:
            start = np.zeros((self.classes - 1, len(ridge)))
            start[:, 0] = np.log(sample.mean[1:] / sample.mean[0])
            if near and len(near.coef) == self.classes:
                start = np.column_stack([near.intercept + near.coef @ centre, near.coef])[1:]
            design, weights = with_intercept(centred), sample.counts.astype(float)
            fit = fit_logistic(design, sample.y, self.classes, ridge, weights, start, 1e-3, exact_information=False)
            coef, converged = np.vstack([np.zeros(len(ridge)), fit.coef]), fit.converged
        else:
            coef, converged = _quasi_newton(centred, sample, penalty)
        self.equation = LinearPredictor(coef[:, 0] - coef[:, 1:] @ centre, np.ascontiguousarray(coef[:, 1:]))
        self.notes = () if converged else (UNCONVERGED,)

    def scores(self, x: Floats) -> Floats:
        return self.equation.scores(x)

    def fold_settings(self) -> dict[str, object]:
        """Newton's method reaches a fold's own optimum from any start, and from this one in half the steps."""
        return {**self.settings, "near": self.equation}

    def for_prediction(self) -> LinearPredictor:
        return self.equation


def _cross_products(centred: Floats, sample: Sample) -> Floats:
    """Only the lower triangle holds."""
    weighted = centred if sample.counts.max() == 1 else centred * np.sqrt(sample.counts)[:, None]
    return dsyrk(1.0, weighted.T, lower=1)


def _least_squares(centred: Floats, sample: Sample, penalty: float) -> Floats:
    products, moments = _cross_products(centred, sample), (sample.counts * (sample.y - sample.mean)) @ centred
    largest = max(products.diagonal().max(), 1.0)
    np.fill_diagonal(products, products.diagonal() + penalty)
    factor, slopes, singular = dposv(products, moments, lower=1, overwrite_a=1)
    if not singular and factor.diagonal().min() ** 2 > 1e-6 * largest:
        return slopes
    axes, spread = _principal_axes(_cross_products(centred, sample))
    return axes @ (moments @ axes / (spread + penalty))


def _principal_axes(products: Floats) -> tuple[Floats, Floats]:
    """The directions in which the centred features vary, and their sums of squares. Collinear ones have no effect."""
    spread, axes = np.linalg.eigh(products)
    varying = spread > 1e-11 * max(spread[-1], 1.0)
    return axes[:, varying], spread[varying]


def _quasi_newton(centred: Floats, sample: Sample, penalty: float) -> tuple[Floats, bool]:
    """The optimum of `fit_logistic` without its Hessian, whose cost is the square of classes times features."""
    from scipy.optimize import minimize

    design, (axes, spread) = with_intercept(centred), _principal_axes(_cross_products(centred, sample))
    basis = np.zeros((1 + len(spread), design.shape[1]))
    basis[0, 0], basis[1:, 1:] = 1.0, axes.T
    # In these units the Hessian at the start is close to the identity.
    units = (np.outer(sample.mean, np.r_[sample.counts.sum(), spread]) + penalty) ** -0.5
    y = sample.y.astype(int)

    def coefficients(position: Floats) -> Floats:
        coef = (position.reshape(units.shape) * units) @ basis
        coef[:, 0] += np.log(sample.mean)
        return coef - coef[0]

    def objective(position: Floats) -> tuple[float, Floats]:
        coef = coefficients(position)
        loss, gradient = penalty / 2 * np.sum(coef[:, 1:] ** 2), penalty * coef
        gradient[:, 0] = 0.0
        for rows in chunks(len(y), 4 * sample.classes):
            eta, counts = coef @ design[rows].T, sample.counts[rows]
            eta -= eta.max(axis=0)
            observed = y[rows], np.arange(len(counts))
            loss -= counts @ eta[observed]
            total = np.exp(eta, out=eta).sum(axis=0)
            loss += counts @ np.log(total)
            eta *= counts / total
            eta[observed] -= counts
            gradient += eta @ design[rows]
        gradient[0] = -gradient[1:].sum(axis=0)
        return float(loss), (gradient @ basis.T * units).ravel()

    options = {"maxiter": 1000, "gtol": 1e-3, "ftol": 1e-12}
    result = minimize(objective, np.zeros(units.size), jac=True, method="L-BFGS-B", options=options)
    return coefficients(result.x), bool(result.success)
