"""The SVM's solvers, compiled.

Both solvers maximise goal @ b - margin * sum(|b|) - b @ K @ b / 2 over low <= b <= high. That is the dual of
regression, and with goals of -1 and 1, no margin and one-sided limits, the dual of classification.
"""

from typing import Any, NamedTuple

import numpy as np

from ...numerics.arrays import Floats, Ints, aligned, aligned_zeros
from ...numerics.compiled import (
    add_multiple,
    dot,
    f32,
    float_bits,
    helper,
    inlined,
    kernel,
    random_below,
    u64,
)
from .prefetch import prefetch_row
from .radial_kernel import padded_columns, radial_row

TOLERANCE, LINEAR_TOLERANCE = 1e-3, 0.1  # those of libsvm and liblinear
MAX_STEPS, MAX_PASSES = 2_000_000, 1000
ROWS_AHEAD = 12
"""How early the linear solver asks for a row. Visiting this many takes as long as memory needs to deliver one."""


class Dual(NamedTuple):
    """One machine's problem."""

    rows: Ints
    """Its places among the sample's rows."""
    goal: Floats
    low: Floats
    high: Floats
    margin: float
    near: Floats | float
    """The coefficients of a like problem, or zero. They may be beyond this one's limits."""

    @staticmethod
    def of_numbers(y: Floats, limit: Floats, epsilon: float, near: Floats | float) -> "Dual":
        return Dual(np.arange(len(y)), y, -limit, limit, epsilon, near)

    @staticmethod
    def of_classes(first: Ints, second: Ints, limit: Floats, near: Floats | float) -> "Dual":
        """`first` and `second` are the two classes' rows."""
        rows, firsts = np.concatenate([first, second]), slice(len(first))
        goal, low, high = np.ones(len(rows)), np.zeros(len(rows)), limit[rows]
        goal[firsts], low[firsts], high[firsts] = -1.0, -high[firsts], 0.0
        return Dual(rows, goal, low, high, 0.0, near)

    def start(self) -> Floats:
        return np.minimum(np.maximum(self.near, self.low), self.high)

    def opposed_start(self, groups: Ints) -> Floats:
        """A start at which rows with equal features pull against each other, as far as their limits allow.

        `groups` is from `equal_rows`. In the sample, a group's rows are adjacent and rise in their goals. The first
        start at their lower limits, the last at their upper ones, and one between gives the group the sum that it has
        in `near`, which is all that the predictions depend on. Most of these rows are then already where they will
        end. One at a time, they would take a number of passes to get there that grows with their counts.
        """
        start, tied = self.start(), np.flatnonzero(groups[self.rows])
        tied = tied[np.argsort(self.rows[tied], kind="stable")]
        group, low, high = groups[self.rows[tied]], self.low[tied], self.high[tied]
        near = np.broadcast_to(self.near, start.shape)[tied]
        # Each group begins at its upper limits, and its rows give way in turn until its excess is gone.
        room = high - low
        excess, room_of_group = np.bincount(group, high - near), np.bincount(group, room)
        room_before = (room.cumsum() - room) - (room_of_group.cumsum() - room_of_group)[group]
        start[tied] = np.clip(high - (excess[group] - room_before), low, high)
        return start


def equal_rows(x: Floats) -> Ints:
    """Numbers the runs of equal rows from 1. A row that equals neither neighbour gets 0."""
    is_repeat = np.r_[False, (x[1:] == x[:-1]).all(axis=1)]
    is_repeated = np.roll(is_repeat, -1)
    return (is_repeated & ~is_repeat).cumsum() * (is_repeated | is_repeat)


class KernelRows:
    """The kernel matrix of `x`. A row is computed when the solver first asks for it, and kept for later problems."""

    def __init__(self, x: Floats, sigma: float) -> None:
        self.x, self.columns, self.sigma = np.ascontiguousarray(x, f32), padded_columns(x), f32(sigma)
        self.rows, self.slot_of = aligned((len(x), self.columns.shape[1]), f32), np.full(len(x), -1)
        self._work = aligned((3, self.columns.shape[1]), f32)
        self._zero = self._solved_afresh = np.zeros((2, len(x)))
        """Coefficients, and the matrix times them. A fold starts near the last ones that were found from zero."""

    def solve(self, dual: Dual) -> tuple[Floats, float, bool]:
        """The coefficients, which sum to zero; the bias; and whether the solver converged."""
        b, (residual, up, down) = dual.start(), self._work
        afresh = isinstance(dual.near, float)
        before, fitted = self._zero if afresh else self._solved_afresh
        residual[: len(b)] = dual.goal - fitted
        matrix = self.rows, self.slot_of, self.slot_of.max() + 1, self.x, self.columns, self.sigma
        converged = _pairwise(*matrix, b, before, residual, up, down, dual.low, dual.high, dual.margin, MAX_STEPS)
        if afresh:
            self._solved_afresh = np.array([b, dual.goal - residual[: len(b)]])
        return b, _bias(residual, up, down), converged


@kernel
def _bias(residual: Any, up: Any, down: Any) -> float:
    highest, lowest = -np.inf, np.inf
    for t in range(len(residual)):
        highest, lowest = max(highest, residual[t] + up[t]), min(lowest, residual[t] + down[t])
    return (highest + lowest) / 2


@helper
def _balance(b: Any) -> None:
    """Give `b` a sum of zero. Few coefficients give way, and wholly, since the solver must revisit each that moved."""
    excess = 0.0
    for s in range(len(b)):
        excess += b[s]
    for s in range(len(b)):
        if b[s] * excess > 0:
            given = b[s] if abs(b[s]) < abs(excess) else excess
            b[s], excess = b[s] - given, excess - given


@helper
def _ranked(value: Any, position: int, last_bits: Any) -> Any:
    """A whole number that sorts as `value` does and ends in `position`, because only a plain maximum vectorises."""
    bits = float_bits(value)
    ordered = np.int32(bits ^ np.int32(np.int32(bits >> 31) & 0x7FFFFFFF))  # uncast, each step takes 64 bits
    return np.int32(np.int32(ordered & ~last_bits) | np.int32(position))


@inlined
def _computed(rows: Any, slot_of: Any, slots: int, i: Any, x: Any, columns: Any, sigma: Any) -> int:
    """Give row i of the kernel matrix a slot, if it has none. Returns the number of slots in use."""
    if slot_of[i] < 0:
        slot_of[i] = slots
        radial_row(rows[slots], x[i], columns, sigma)
    return max(slots, slot_of[i] + 1)


@helper
def _note_limits(up: Any, down: Any, s: Any, b: Any, low: Any, high: Any, margin: float) -> None:
    up[s] = -np.inf if b[s] >= high[s] else -margin if b[s] >= 0 else margin
    down[s] = np.inf if b[s] <= low[s] else margin if b[s] <= 0 else -margin


@kernel
def _pairwise(
    rows: Any,
    slot_of: Any,
    slots: int,
    x: Any,
    columns: Any,
    sigma: Any,
    b: Any,
    before: Any,
    residual: Any,
    up: Any,
    down: Any,
    low: Any,
    high: Any,
    margin: float,
    steps: int,
) -> bool:
    """Sequential minimal optimisation with libsvm's second-order choice of pair.

    Raising b[t] gains residual[t] + up[t] per unit, and lowering it loses residual[t] + down[t]. On entry, `residual`
    is that of the coefficients `before`.
    """
    _balance(b)
    for t in range(len(b), len(residual)):  # the padding can move neither way
        residual[t], up[t], down[t] = 0, -np.inf, np.inf
    for s in range(len(b)):
        _note_limits(up, down, s, b, low, high, margin)
        if b[s] != before[s]:
            slots = _computed(rows, slot_of, slots, s, x, columns, sigma)
            row, change = rows[slot_of[s]], f32(b[s] - before[s])
            for t in range(len(residual)):
                residual[t] -= change * row[t]
    best, last_bits = np.int32(-(2**31)), np.int32(1)
    while last_bits < len(residual):
        last_bits = np.int32(2 * last_bits + 1)
    for t in range(len(residual)):
        best = max(best, _ranked(residual[t] + up[t], t, last_bits))
    for _ in range(steps):
        i = u64(best & last_bits)
        slots = _computed(rows, slot_of, slots, i, x, columns, sigma)
        row_i, top, best, violations = rows[slot_of[i]], residual[i] + up[i], np.int32(0), np.int32(0)
        for t in range(len(residual)):
            gap = top - residual[t] - down[t]
            violations = np.int32(violations | np.int32(gap > f32(TOLERANCE)))
            gain = gap * gap / (f32(1.000001) - row_i[t]) if gap > 0 else f32(0)
            best = max(best, np.int32((float_bits(gain) & ~last_bits) | t))
        if not violations:
            return True
        j = u64(best & last_bits)
        slots = _computed(rows, slot_of, slots, j, x, columns, sigma)
        ceiling, floor = high[i] if b[i] >= 0 else 0.0, low[j] if b[j] <= 0 else 0.0
        step = min((top - residual[j] - down[j]) / (2.000002 - 2.0 * row_i[j]), min(ceiling - b[i], b[j] - floor))
        b[i] = ceiling if step == ceiling - b[i] else b[i] + step
        b[j] = floor if step == b[j] - floor else b[j] - step
        for moved in (i, j):
            _note_limits(up, down, moved, b, low, high, margin)
        row_j, best = rows[slot_of[j]], np.int32(-(2**31))
        for t in range(len(residual)):
            residual[t] -= f32(step) * (row_i[t] - row_j[t])
            # Less the last maximum, so that the bits that the position takes are far below the tolerance.
            best = max(best, _ranked(residual[t] + up[t] - top, t, last_bits))
    return False


def solve_linear(
    features: Floats, lengths: Floats, groups: Ints, dual: Dual, seed: int
) -> tuple[Floats, Floats, float, bool]:
    """For K = features[rows] @ features[rows].T: the coefficients, the features' weights, the bias, and convergence.

    `lengths` are the rows' sums of squares, and `groups` are from `equal_rows`.
    """
    rows, goal, low, high, margin, _ = dual
    # As in liblinear, the bias is the weight of a constant feature. A small one makes the rows less alike, which halves
    # the passes, but it must be large enough that the bias goes almost unpenalised.
    constant = 0.06 + 100 / (high - low).sum()
    table = np.column_stack([dual.opposed_start(groups), goal, low, high, 1 / (lengths[rows] + constant)])
    weights, order = aligned_zeros((1, features.shape[1]), f32), np.flatnonzero(low < high)
    bias, converged = _coordinatewise(weights, features, rows, table, order, constant, margin, u64(seed))
    return table[:, 0], weights[0], bias, converged


@kernel
def _coordinatewise(
    weights: Any, features: Any, rows: Any, table: Any, order: Any, constant: float, margin: float, state: Any
) -> tuple[float, bool]:
    """liblinear's dual coordinate descent, which sets aside rows that sit firmly at a limit until the rest settle.

    `table` holds each row's coefficient, goal, limits, and the reciprocal of its squared length.
    """
    active, worst_before, budget, bias = len(order), np.inf, MAX_PASSES * len(order), 0.0
    for t in order:
        if table[t, 0]:
            add_multiple(weights, 0, f32(table[t, 0]), features, rows[t])
            bias += table[t, 0] * constant
    while budget > 0:
        budget -= active
        everyone, worst, kept = active == len(order), 0.0, 0
        for t in range(active):
            state, other = random_below(state, t + 1)
            order[t], order[other] = order[other], order[t]
        for place in range(active):
            soon, later = order[min(place + ROWS_AHEAD, active - 1)], order[min(place + 2 * ROWS_AHEAD, active - 1)]
            prefetch_row(rows, later)  # or finding where a row's features are would itself wait on memory
            prefetch_row(features, rows[soon])
            prefetch_row(table, soon)
            t = order[place]
            b, goal, low, high, reach = table[t, 0], table[t, 1], table[t, 2], table[t, 3], table[t, 4]
            residual = goal - bias - dot(features, rows[t], weights, 0)
            up = -np.inf if b >= high else residual - (margin if b >= 0 else -margin)
            down = -np.inf if b <= low else -residual - (margin if b <= 0 else -margin)
            gain = max(up, down)
            order[place], order[kept] = order[kept], t
            kept += gain >= -worst_before
            if gain > 0:
                if up > down:
                    moved = min(b + gain * reach, high if b >= 0 else 0.0)
                else:
                    moved = max(b - gain * reach, low if b <= 0 else 0.0)
                add_multiple(weights, 0, f32(moved - b), features, rows[t])
                table[t, 0], bias, worst = moved, bias + (moved - b) * constant, max(worst, gain)
        active, worst_before = kept, worst
        if worst < LINEAR_TOLERANCE:
            if everyone:
                return bias, True
            active, worst_before = len(order), np.inf
    return bias, False
