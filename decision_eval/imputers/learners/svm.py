"""Support vector classification and regression with the kernel exp(-sigma * distance**2)."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import dpstrf, dtrtri
from scipy.special import expit

from ...numerics.arrays import Floats, chunks
from ...seeds import rng_for, seed_for
from ..problem import Model, Problem
from ..sample import Sample
from .radial_kernel import decisions, padded_columns, padded_radial, radial, votes
from .svm_kernel import Dual, KernelRows, equal_rows, solve_linear
from .tuning import Fold, FoldScorer, Learner, NonNegative, Positive, bounded, learn

EXACT_ROWS, LANDMARKS = 2000, 200
KEPT_PAIRS = 64
"""Pairs of classes whose kernels are kept for the next fold. Each holds its rows, and 200 levels make 19,900 pairs."""
APPROXIMATE = f"SVM: over {EXACT_ROWS:,} distinct rows, so the kernel was approximated from {LANDMARKS} landmarks"
UNCONVERGED = "SVM: the solver stopped before it converged"
COSTS = tuple(2.0**power for power in range(-2, 6))
Duals = dict[tuple[int, ...], Floats]
"""The rows' coefficients, by pair of classes. A number has one machine, whose pair is empty."""


def svm(
    problem: Problem, *, cost: Positive | None = None, sigma: Positive | None = None, epsilon: NonNegative = 0.1
) -> Model:
    """Class scores are not probabilities. A number is standardised, so `epsilon` is in standard deviations."""
    return learn_machine(problem, problem.sample, cost, sigma, epsilon)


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


class Solution(NamedTuple):
    coef: Floats
    """One for each of the solver's vectors."""
    bias: float
    converged: bool
    dual: Floats
    """One for each of the problem's rows."""


class Exact:
    """Solves for any weighting of a sample's rows, with the kernel itself. The `vectors` are the rows."""

    notes: tuple[str, ...] = ()

    def __init__(self, x: Floats, sigma: float) -> None:
        self.vectors, self.sigma = x, sigma
        self.kernels: dict[bytes, KernelRows] = {}
        """By the rows of a pair of classes."""

    def solve(self, dual: Dual) -> Solution:
        rows = dual.rows
        kernel = self.kernels.get(rows.tobytes()) or KernelRows(self.vectors[rows], self.sigma)
        if len(self.kernels) < KEPT_PAIRS:
            self.kernels[rows.tobytes()] = kernel
        coef, (own, bias, converged) = np.zeros(len(self.vectors), np.float32), kernel.solve(dual)
        coef[rows] = own
        return Solution(coef, bias, converged, own)


class Nystrom:
    """The same, with features whose products approximate the kernel. The `vectors` are landmarks among the rows."""

    notes = (APPROXIMATE,)

    def __init__(self, x: Floats, sigma: float, seed: int) -> None:
        self.sigma, self.seed = sigma, seed_for(seed, "order")
        landmarks = x[rng_for(seed, "landmarks").choice(len(x), LANDMARKS, replace=False)]
        # Cholesky's pivots leave out a landmark that the others explain to within single precision's rounding.
        factor, pivots, rank, _ = dpstrf(radial(landmarks, landmarks, sigma).astype(float), tol=1e-4)
        self.vectors = landmarks[pivots[:rank] - 1]
        self.features = padded_radial(x, self.vectors, sigma)
        self.whitening = np.zeros((self.features.shape[1],) * 2, np.float32, order="F")
        self.whitening[:rank, :rank] = np.triu(dtrtri(factor[:rank, :rank])[0])
        self.centre = self.features[:: -(-len(x) // 1000)].mean(axis=0)  # centred rows need fewer passes
        self.groups = equal_rows(x)
        self.lengths = np.empty(len(x))
        for rows in chunks(len(x), 4 * LANDMARKS):
            block = self.features[rows]
            block -= self.centre
            block[:] = strmm(1.0, self.whitening, block.T, trans_a=True, overwrite_b=True).T
            self.lengths[rows] = np.einsum("ij,ij->i", block, block)

    def solve(self, dual: Dual) -> Solution:
        own, weights, bias, converged = solve_linear(self.features, self.lengths, self.groups, dual, self.seed)
        coef = self.whitening @ weights
        return Solution(coef[: len(self.vectors)], bias - coef.astype(float) @ self.centre, converged, own)


def _solver(sample: Sample, seed: int, sigma: float) -> Exact | Nystrom:
    """The kernel knows nothing of `y`, so all folds and costs share it: a held-out row just has no weight."""
    if (key := (Machine, seed, sigma)) not in sample.shared:
        sample.shared[key] = Exact(sample.x, sigma) if len(sample.y) <= EXACT_ROWS else Nystrom(sample.x, sigma, seed)
    return sample.shared[key]


class Machine(Learner):
    """One machine for a number, or one per pair of classes. A decision is `coef` @ kernel(`vectors`, x) + `bias`."""

    slow_to_score = True

    def __init__(self, sample: Sample, seed: int, cost: float, sigma: float, epsilon: float) -> None:
        self._fit(sample, _solver(sample, seed, sigma), cost, epsilon, {})

    @classmethod
    def fold_scorer(cls, sample: Sample, seed: int) -> FoldScorer:
        def scores(fold: Fold, cost: float, sigma: float, epsilon: float, near: Duals | None = None) -> Floats:
            machine = cls.__new__(cls)
            machine._fit(replace(sample, counts=fold.counts), _solver(sample, seed, sigma), cost, epsilon, near or {})
            return machine.scores(fold.held_x)

        return scores

    def fold_settings(self) -> dict[str, object]:
        """A fold's problem has one optimum, and most rows have the same coefficient there as here."""
        return {**self.settings, "near": self.duals}

    def _fit(self, sample: Sample, solver: Exact | Nystrom, cost: float, epsilon: float, near: Duals) -> None:
        """Rows may have a count of zero. A class with no others is numbered out."""
        y, self.centre, self.scale = sample.standard
        members = {level: np.flatnonzero(y == level) for level in range(sample.classes) if sample.mean[level] > 0}
        self.classes, self.sigma = len(members), solver.sigma
        self.pairs = np.array(list(combinations(range(self.classes), 2)))
        limit, solutions = float(cost) * sample.counts, []
        self.duals: Duals = {}
        for pair in combinations(members, 2) if members else [()]:
            start = near.get(pair, 0.0)
            if pair:
                dual = Dual.of_classes(members[pair[0]], members[pair[1]], limit, start)
            else:
                dual = Dual.of_numbers(y, limit, float(epsilon), start)
            *solution, own = solver.solve(dual)
            solutions.append(solution)
            if len(self.duals) < KEPT_PAIRS:
                self.duals[pair] = own.astype(np.float32)
        coef, self.bias, converged = map(np.array, zip(*solutions, strict=True))
        support = coef.any(axis=0)
        self.vectors, self.coef = padded_columns(solver.vectors[support]), padded_columns(coef.T[support])
        self.notes = solver.notes + (() if converged.all() else (UNCONVERGED,))

    def scores(self, x: Floats) -> Floats:
        if self.classes > 2:
            return votes(x, self.vectors, self.sigma, self.coef, self.bias, self.pairs)
        decided = decisions(x, self.vectors, self.sigma, self.coef, self.bias)
        return expit(decided * [-1, 1]) if self.classes else self.centre + self.scale * decided
