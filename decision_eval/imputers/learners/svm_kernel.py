"""The SVM's kernel matrix and solvers, compiled.

Both solvers maximise goal @ b - margin * sum(|b|) - b @ K @ b / 2 over low <= b <= high. That is the dual of
regression, and with goals of -1 and 1, no margin and one-sided limits, the dual of classification.
"""

from typing import Any

import numpy as np

from ...numerics.arrays import Floats, Ints
from .compiled import add_multiple, dot, exp_minus, f32, float_bits, helper, kernel, random_below, u64

TOLERANCE, LINEAR_TOLERANCE = 1e-3, 0.1  # those of libsvm and liblinear
MAX_STEPS, MAX_PASSES = 2_000_000, 1000


def radial(x: Floats, vectors: Floats, sigma: float) -> Floats:
    """exp(-sigma * distance**2) in single precision, shape (rows, vectors)."""
    out = np.empty((len(x), len(vectors)), f32)
    _radial(out, np.ascontiguousarray(x, f32), np.ascontiguousarray(vectors.T, f32), f32(sigma))
    return out


@kernel
def _radial(out: Any, x: Any, columns: Any, sigma: Any) -> None:
    for i in range(len(x)):
        for t in range(out.shape[1]):
            out[i, t] = 0
        for j in range(len(columns)):
            value = x[i, j]
            for t in range(out.shape[1]):
                out[i, t] += (columns[j, t] - value) * (columns[j, t] - value)
        for t in range(out.shape[1]):
            out[i, t] = exp_minus(sigma * out[i, t])


def solve_exact(matrix: Floats, goal: Floats, low: Floats, high: Floats, margin: float) -> tuple[Floats, float, bool]:
    """The coefficients, which sum to zero; the bias; and whether the solver converged."""
    b, residual = np.zeros(len(goal)), goal.astype(f32)
    up, down = np.where(high > 0, -margin, -np.inf).astype(f32), np.where(low < 0, margin, np.inf).astype(f32)
    converged = _pairwise(matrix, b, residual, up, down, low, high, margin, MAX_STEPS)
    return b, float((residual + up).max() + (residual + down).min()) / 2, converged


@helper
def _ranked(value: Any, position: int) -> Any:
    """A whole number that sorts as `value` does and ends in `position`, because only a plain maximum vectorises."""
    bits = np.int64(float_bits(value))
    return ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) | position


@kernel
def _pairwise(
    matrix: Any, b: Any, residual: Any, up: Any, down: Any, low: Any, high: Any, margin: float, steps: int
) -> bool:
    """Sequential minimal optimisation with libsvm's second-order choice of pair.

    Raising b[t] gains residual[t] + up[t] per unit, and lowering it loses residual[t] + down[t].
    """
    for _ in range(steps):
        best: Any = -(2**63)
        for t in range(len(b)):
            best = max(best, _ranked(residual[t] + up[t], t))
        i = u64(best & 0xFFFFFFFF)
        top, best, violations = residual[i] + up[i], 0, 0
        for t in range(len(b)):
            gap = top - residual[t] - down[t]
            violations |= gap > f32(TOLERANCE)
            gain = gap * gap / (f32(1.000001) - matrix[i, t]) if gap > 0 else f32(0)
            best = max(best, (np.int64(float_bits(gain)) << 32) | t)
        if not violations:
            return True
        j = u64(best & 0xFFFFFFFF)
        ceiling, floor = high[i] if b[i] >= 0 else 0.0, low[j] if b[j] <= 0 else 0.0
        step = min((top - residual[j] - down[j]) / (2.000002 - 2.0 * matrix[i, j]), min(ceiling - b[i], b[j] - floor))
        b[i] = ceiling if step == ceiling - b[i] else b[i] + step
        b[j] = floor if step == b[j] - floor else b[j] - step
        for s in (i, j):
            up[s] = -np.inf if b[s] >= high[s] else -margin if b[s] >= 0 else margin
            down[s] = np.inf if b[s] <= low[s] else margin if b[s] <= 0 else -margin
        for t in range(len(b)):
            residual[t] -= f32(step) * (matrix[i, t] - matrix[j, t])
    return False


def solve_linear(
    features: Floats, rows: Ints, goal: Floats, low: Floats, high: Floats, margin: float, seed: int
) -> tuple[Floats, bool]:
    """The features' weights for K = features[rows] @ features[rows].T, and whether the solver converged."""
    weights, order = np.zeros((1, features.shape[1]), f32), np.arange(len(rows))
    converged = _coordinatewise(weights, features, rows, np.zeros(len(rows)), order, goal, low, high, margin, u64(seed))
    return weights[0], converged


@kernel
def _coordinatewise(
    weights: Any,
    features: Any,
    rows: Any,
    b: Any,
    order: Any,
    goal: Any,
    low: Any,
    high: Any,
    margin: float,
    state: Any,
) -> bool:
    """liblinear's dual coordinate descent, which sets aside rows that sit firmly at a limit until the rest settle."""
    active, worst_before, budget = len(b), np.inf, MAX_PASSES * len(b)
    while budget > 0:
        budget -= active
        everyone, worst, place = active == len(b), 0.0, 0
        for t in range(active):
            state, other = random_below(state, t + 1)
            order[t], order[other] = order[other], order[t]
        while place < active:
            t = order[place]
            residual = goal[t] - dot(features, rows[t], weights, 0)
            up = -np.inf if b[t] >= high[t] else residual - (margin if b[t] >= 0 else -margin)
            down = -np.inf if b[t] <= low[t] else -residual - (margin if b[t] <= 0 else -margin)
            gain = max(up, down)
            if gain < -worst_before:
                active -= 1
                order[place], order[active] = order[active], t
                continue
            place += 1
            if gain > 0:
                worst, step = max(worst, gain), gain / dot(features, rows[t], features, rows[t])
                if up > down:
                    moved = min(b[t] + step, high[t] if b[t] >= 0 else 0.0)
                else:
                    moved = max(b[t] - step, low[t] if b[t] <= 0 else 0.0)
                add_multiple(weights, 0, f32(moved - b[t]), features, rows[t])
                b[t] = moved
        worst_before = worst
        if worst < LINEAR_TOLERANCE:
            if everyone:
                return True
            active, worst_before = len(b), np.inf
    return False
