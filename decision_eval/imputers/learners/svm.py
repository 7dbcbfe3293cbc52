"""Support vector classification and regression with the kernel exp(-sigma * distance**2)."""

from itertools import combinations

import numpy as np
from scipy.special import expit

from ...numerics.arrays import Floats, Ints
from ...seeds import rng_for, seed_for
from ..problem import Model, Problem
from .sample import Sample, chunks, products
from .svm_kernel import radial, solve_exact, solve_linear
from .tuning import Learner, NonNegative, Positive, bounded, learn

EXACT_ROWS, LANDMARKS = 2000, 200
APPROXIMATE = f"SVM: over {EXACT_ROWS:,} distinct rows, so the kernel was approximated from {LANDMARKS} landmarks"
UNCONVERGED = "SVM: the solver stopped before it converged"
COSTS = tuple(2.0**power for power in range(-2, 6))


def svm(
    problem: Problem, *, cost: Positive | None = None, sigma: Positive | None = None, epsilon: NonNegative = 0.1
) -> Model:
    """Class scores are not probabilities. A number is standardised, so `epsilon` is in standard deviations."""
    sample = Sample.of(problem.x, problem.y, problem.classes)
    return learn_machine(problem, sample, cost, sigma, epsilon)


def learn_machine(
    problem: Problem, sample: Sample, cost: float | None, sigma: float | None, epsilon: float
) -> "Machine":
    """The SVM of `sample`, which is the problem's own or the stack's second stage."""
    shares = sample.counts / sample.counts.sum()
    variance = float((shares @ (sample.x - shares @ sample.x) ** 2).sum())
    usual = 1 / variance if variance > 1e-12 else 1.0
    if bounded(problem):
        grid = {"cost": (0.25, 1.0, 4.0, 16.0), "sigma": (usual / 16, usual / 4, usual)}
    else:
        grid = {"cost": COSTS, "sigma": (quantile_sigma(sample, problem.seed),)} if problem.tuned else {}
    given = {"cost": cost, "sigma": sigma, "epsilon": epsilon}
    return learn(Machine, problem, sample, given, {"cost": 1.0, "sigma": usual}, grid)


def quantile_sigma(sample: Sample, seed: int) -> float:
    """As caret uses kernlab's `sigest`: the mean of 1 / (the 10% and 90% quantiles of squared distances above 0)."""
    first, second = rng_for(seed, "sigma").choice(sample.patients, (2, 2000))
    squares = ((sample.x[first] - sample.x[second]) ** 2).sum(axis=1)
    squares = squares[squares > 1e-12]
    return float(np.mean(1 / np.quantile(squares, [0.1, 0.9]))) if len(squares) else 1.0


class Machine(Learner):
    """One machine for a number, or one per pair of classes. A decision is kernel(x, `vectors`) @ `coef` + `bias`."""

    def __init__(self, sample: Sample, seed: int, cost: float, sigma: float, epsilon: float) -> None:
        y, self.centre, self.scale = sample.standard
        self.classes, self.sigma = sample.classes, sigma
        exact = len(y) <= EXACT_ROWS
        self.vectors = sample.x
        if not exact:
            self.notes = (APPROXIMATE,)
            table, whitening = self._nystrom(sample, seed)

        members = [np.flatnonzero(y == level) for level in range(self.classes)]
        self.pairs = np.array(list(combinations(range(self.classes), 2)))
        self.coef = np.zeros((len(self.pairs) or 1, len(self.vectors)), np.float32)
        self.bias, converged = np.empty(len(self.coef)), True
        for machine in range(len(self.coef)):
            rows, goal, margin = np.arange(len(y)), y, float(epsilon)
            if self.classes:
                first, second = self.pairs[machine]
                rows = np.concatenate([members[first], members[second]])
                goal, margin = np.where(y[rows] == second, 1.0, -1.0), 0.0
            limit = float(cost) * sample.counts[rows]
            low, high = (-limit * (goal < 0), limit * (goal > 0)) if self.classes else (-limit, limit)
            if exact:
                kernel = radial(sample.x[rows], sample.x[rows], sigma)
                self.coef[machine, rows], self.bias[machine], done = solve_exact(kernel, goal, low, high, margin)
            else:
                weights, done = solve_linear(table, rows, goal, low, high, margin, seed_for(seed, "order"))
                self.coef[machine], self.bias[machine] = whitening @ weights[:-1], weights[-1]
            converged &= done
        support = self.coef.any(axis=0)
        self.vectors, self.coef = self.vectors[support], self.coef.compress(support, axis=1)
        self.notes += () if converged else (UNCONVERGED,)

    def _nystrom(self, sample: Sample, seed: int) -> tuple[Floats, Floats]:
        """Features whose products approximate the kernel, then a 1 for the bias; and the map back to landmarks."""
        self.vectors = sample.x[rng_for(seed, "landmarks").choice(len(sample.y), LANDMARKS, replace=False)]
        spread, axes = np.linalg.eigh(radial(self.vectors, self.vectors, self.sigma).astype(float))
        kept = spread > 1e-6 * spread[-1]  # the rest is single precision's rounding
        whitening = (axes[:, kept] / np.sqrt(spread[kept])).astype(np.float32)
        table = np.ones((len(sample.y), whitening.shape[1] + 1), np.float32)
        for rows in chunks(len(table), LANDMARKS):
            table[rows, :-1] = radial(sample.x[rows], self.vectors, self.sigma) @ whitening
        return table, whitening

    def scores(self, x: Floats) -> Floats:
        scores = np.empty((len(x), self.classes or 1))
        for rows in chunks(len(x), max(self.coef.shape)):
            decisions = products(radial(x[rows], self.vectors, self.sigma), self.coef) + self.bias
            if self.classes > 2:
                scores[rows] = _votes(decisions, self.pairs, self.classes)
            else:
                scores[rows] = expit(decisions * [-1, 1]) if self.classes else self.centre + self.scale * decisions
        return scores


def _votes(decisions: Floats, pairs: Ints, classes: int) -> Floats:
    """Each class's wins, with its summed decisions squeezed in to break ties, as in scikit-learn. Between 0 and 1."""
    table = np.zeros((len(decisions), classes, classes))
    table[:, pairs[:, 1], pairs[:, 0]], table[:, pairs[:, 0], pairs[:, 1]] = decisions, -decisions
    strength = table.sum(axis=2)
    return ((table > 0).sum(axis=2) + 0.5 + strength / (3 * (np.abs(strength) + 1))) / classes
