"""Backpropagation and L-BFGS, compiled: the paper's grid is 960 fits of under a millisecond each."""

import math
from typing import Any

import numpy as np

from ...numerics.arrays import aligned_zeros
from ...numerics.compiled import add_multiple, dot, exp_minus, f32, helper, inlined, kernel, reduction

MEMORY = 10
# Rows of L-BFGS's work table. The remembered steps and changes of gradient come first.
HERE, GRADIENT, TRIAL, TRIAL_GRADIENT, DIRECTION = range(2 * MEMORY, 2 * MEMORY + 5)


@helper
def _log1p(e: Any) -> Any:
    """For e between 0 and 1. Unlike the C library's, it vectorises."""
    z = e / (f32(2) + e)  # log(1 + e) = 2 atanh(z), with z at most 1/3
    s = z * z
    return z * (f32(2) + s * (f32(2 / 3) + s * (f32(2 / 5) + s * (f32(2 / 7) + s * (f32(2 / 9) + s * f32(2 / 10))))))


@inlined
def _log(v: Any) -> Any:
    """For v of at least 1, from its exponent and mantissa."""
    doublings = np.int32((f32(v).view(np.int32) >> 23) - 127)
    return f32(doublings) * f32(math.log(2)) + _log1p(v * np.int32((127 - doublings) << 23).view(f32) - f32(1))


@helper
def _logistic_and_softplus(v: Any) -> tuple[Any, Any]:
    e = exp_minus(v if v > 0 else -v)
    return (f32(1) if v > 0 else e) / (f32(1) + e), (v if v > 0 else f32(0)) + _log1p(e)


@reduction
def _weighted_sum(losses: Any, counts: Any, block: int) -> float:
    total = 0.0
    for t in range(counts.shape[1]):
        total += losses[0, t] * counts[block, t]
    return total


@inlined
def _four_rows(source: Any, first: int, left: int) -> tuple[Any, Any, Any, Any]:
    """A pass takes four rows, as memory costs more than arithmetic. With fewer `left`, the last one repeats."""
    last = first + left - 1
    return source[first], source[min(first + 1, last)], source[min(first + 2, last)], source[min(first + 3, last)]


@helper
def _combine(
    out: Any, units: int, work: Any, weight: int, by_unit: int, by_row: int, source: Any, first: int, count: int
) -> None:
    """For each of the `units`, out[unit] = the weighted sum of `count` rows of `source`, from `first` on.

    The weights start at `weight`, and lie `by_unit` and `by_row` apart. Each four rows serve all units in turn.
    """
    for j in range(0, count, 4):
        a, b, c, d = _four_rows(source, first + j, count - j)
        for unit in range(units):
            at, left = weight + unit * by_unit + j * by_row, count - j
            p = work[TRIAL, at]
            q = work[TRIAL, at + by_row] if left > 1 else f32(0)
            r = work[TRIAL, at + 2 * by_row] if left > 2 else f32(0)
            s = work[TRIAL, at + 3 * by_row] if left > 3 else f32(0)
            for t in range(out.shape[1]):
                out[unit, t] = (out[unit, t] if j else f32(0)) + p * a[t] + q * b[t] + r * c[t] + s * d[t]


@reduction
def _correlate(work: Any, weight: int, errors: Any, units: int, source: Any, first: int, count: int) -> None:
    """Add to the gradient of the weights that lead from `count` rows of `source` to the `units` with these errors."""
    for j in range(0, count, 4):
        a, b, c, d = _four_rows(source, first + j, count - j)
        for unit in range(units):
            p = q = r = s = f32(0)
            for t in range(errors.shape[1]):
                error = errors[unit, t]
                p, q, r, s = p + error * a[t], q + error * b[t], r + error * c[t], s + error * d[t]
            for place in range(min(4, count - j)):
                work[TRIAL_GRADIENT, weight + unit * count + j + place] += (p, q, r, s)[place]


@inlined
def _errors(out: Any, y: Any, counts: Any, block: int, classes: int, scratch: Any) -> float:
    """The block's loss. `out` becomes its derivative."""
    rows = out.shape[1]
    if classes == 0:
        for t in range(rows):
            error = out[0, t] - y[block, t]
            scratch[0, t], out[0, t] = error * error, f32(2) * error * counts[block, t]
    elif classes == 2:
        for t in range(rows):
            sign = f32(1) - f32(2) * y[block, t]
            miss, scratch[0, t] = _logistic_and_softplus(sign * out[0, t])
            out[0, t] = sign * miss * counts[block, t]
    else:
        top, total = 1, 2
        for t in range(rows):
            scratch[top, t], scratch[total, t] = out[0, t], 0
        for k in range(classes):
            for t in range(rows):
                scratch[0, t] = out[k, t] if y[block, t] == f32(k) else scratch[0, t]
                scratch[top, t] = out[k, t] if out[k, t] > scratch[top, t] else scratch[top, t]
        for k in range(classes):
            for t in range(rows):
                out[k, t] = exp_minus(scratch[top, t] - out[k, t])
                scratch[total, t] += out[k, t]
        for k in range(classes):
            for t in range(rows):
                out[k, t] = (out[k, t] / scratch[total, t] - f32(y[block, t] == f32(k))) * counts[block, t]
        for t in range(rows):
            scratch[0, t] = scratch[top, t] - scratch[0, t] + _log(scratch[total, t])
    return _weighted_sum(scratch, counts, block)


def minimise(
    weights: Any, decays: Any, x: Any, y: Any, counts: Any, size: int, classes: int, softplus: bool, iterations: int
) -> None:
    """Improve `weights` in place. `x` is (blocks * inputs, rows); `y` and `counts` are (blocks, rows)."""
    rows, work = x.shape[1], np.zeros((DIRECTION + 1, len(weights)), f32)
    work[TRIAL] = weights
    hidden, slopes = aligned_zeros((2, size + 1, rows), f32)
    hidden[-1] = 1  # it feeds the output's bias
    buffers = hidden, slopes, aligned_zeros((classes if classes > 2 else 1, rows), f32), aligned_zeros((3, rows), f32)
    _minimise(work, np.zeros((2, MEMORY), f32), decays, x, y, counts, classes, softplus, iterations, buffers)
    weights[:] = work[HERE]


@inlined
def _objective(
    work: Any, decays: Any, x: Any, y: Any, counts: Any, classes: int, softplus: bool, buffers: Any
) -> float:
    """The penalised loss at work[TRIAL]. Its gradient goes to work[TRIAL_GRADIENT]."""
    hidden, slopes, out, scratch = buffers
    size, inputs, rows, loss = len(hidden) - 1, len(x) // len(y), x.shape[1], 0.0
    for t in range(len(decays)):
        work[TRIAL_GRADIENT, t] = f32(2) * decays[t] * work[TRIAL, t]
    loss += 0.5 * dot(work, TRIAL, work, TRIAL_GRADIENT)
    for block in range(len(y)):
        _combine(hidden, size, work, 0, inputs, 1, x, block * inputs, inputs)
        for h in range(size):
            if softplus:
                for t in range(rows):
                    slopes[h, t], hidden[h, t] = _logistic_and_softplus(hidden[h, t])
            else:
                for t in range(rows):
                    hidden[h, t] = logistic = _logistic_and_softplus(hidden[h, t])[0]
                    slopes[h, t] = logistic * (f32(1) - logistic)
        _combine(out, len(out), work, size * inputs, size + 1, 1, hidden, 0, size + 1)
        loss += _errors(out, y, counts, block, classes, scratch)
        _correlate(work, size * inputs, out, len(out), hidden, 0, size + 1)
        _combine(hidden, size, work, size * inputs, 1, size + 1, out, 0, len(out))  # now the errors that reach them
        for h in range(size):
            for t in range(rows):
                hidden[h, t] *= slopes[h, t]
        _correlate(work, 0, hidden, size, x, block * inputs, inputs)
    return loss


@kernel
def _minimise(
    work: Any,
    notes: Any,
    decays: Any,
    x: Any,
    y: Any,
    counts: Any,
    classes: int,
    softplus: bool,
    iterations: int,
    buffers: Any,
) -> None:
    """Nocedal and Wright's algorithm 7.4, with a backtracking line search."""
    curvature, share = 0, 1  # rows of `notes`
    loss, slope, step, scale, done, stored = np.inf, 0.0, 1.0, 1.0, -1, 0
    while True:
        trial_loss = _objective(work, decays, x, y, counts, classes, softplus, buffers)
        if not trial_loss < loss + 1e-4 * step * slope:
            step *= 0.3
            if not -step * slope > 1e-8 * loss:  # any gain is below single precision
                return
        else:
            new = stored % MEMORY
            for t in range(len(decays)):
                work[new, t] = work[TRIAL, t] - work[HERE, t]
                work[MEMORY + new, t] = work[TRIAL_GRADIENT, t] - work[GRADIENT, t]
                work[HERE, t], work[GRADIENT, t] = work[TRIAL, t], work[TRIAL_GRADIENT, t]
                work[DIRECTION, t] = -work[TRIAL_GRADIENT, t]
            loss, done = trial_loss, done + 1
            if done == iterations or loss < 1e-4:  # nnet's `abstol`
                return
            along, change = dot(work, new, work, MEMORY + new), dot(work, MEMORY + new, work, MEMORY + new)
            if done == 0:
                scale = 1 / math.sqrt(change + 1e-20)
            elif along > 1e-10 * change > 0:
                notes[curvature, new], scale, stored = along, along / change, stored + 1
            else:  # the loss curves downwards here, so go further
                scale *= 2
            oldest = stored - MEMORY + 1 if stored >= MEMORY else 0  # one slot is kept free for the next pair
            for pair in range(stored - 1, oldest - 1, -1):
                i = pair % MEMORY
                notes[share, i] = dot(work, i, work, DIRECTION) / notes[curvature, i]
                add_multiple(work, DIRECTION, -notes[share, i], work, MEMORY + i)
            for t in range(len(decays)):
                work[DIRECTION, t] *= f32(scale)
            for pair in range(oldest, stored):
                i = pair % MEMORY
                correction = notes[share, i] - dot(work, MEMORY + i, work, DIRECTION) / notes[curvature, i]
                add_multiple(work, DIRECTION, correction, work, i)
            slope, step = dot(work, GRADIENT, work, DIRECTION), 1.0
            if not slope < 0:
                return
        for t in range(len(decays)):
            work[TRIAL, t] = work[HERE, t] + f32(step) * work[DIRECTION, t]
