"""Backpropagation and L-BFGS, compiled: the paper's grid is 960 fits of under a millisecond each."""

import math
from typing import Any

import numpy as np

from .compiled import add_multiple, decay, dot, f32, helper, kernel, reduction

MEMORY = 10
# Rows of L-BFGS's work table. The remembered steps and changes of gradient come first.
HERE, GRADIENT, TRIAL, TRIAL_GRADIENT, DIRECTION = range(2 * MEMORY, 2 * MEMORY + 5)


@helper
def _logistic_and_softplus(v: Any) -> tuple[Any, Any]:
    e = decay(v if v > 0 else -v)
    z = e / (f32(2) + e)  # log(1 + e) = 2 atanh(z), with z at most 1/3
    s = z * z
    series = f32(2) + s * (f32(2 / 3) + s * (f32(2 / 5) + s * (f32(2 / 7) + s * (f32(2 / 9) + s * f32(2 / 10)))))
    return (f32(1) if v > 0 else e) / (f32(1) + e), (v if v > 0 else f32(0)) + z * series


@reduction
def _weighted_sum(losses: Any, counts: Any, block: int) -> float:
    total = 0.0
    for t in range(counts.shape[1]):
        total += losses[0, t] * counts[block, t]
    return total


@helper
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
            scratch[0, t], scratch[top, t], scratch[total, t] = out[int(y[block, t]), t], out[0, t], 0
        for k in range(classes):
            for t in range(rows):
                scratch[top, t] = out[k, t] if out[k, t] > scratch[top, t] else scratch[top, t]
        for k in range(classes):
            for t in range(rows):
                out[k, t] = decay(scratch[top, t] - out[k, t])
                scratch[total, t] += out[k, t]
        for k in range(classes):
            for t in range(rows):
                out[k, t] = (out[k, t] / scratch[total, t] - f32(y[block, t] == f32(k))) * counts[block, t]
        for t in range(rows):
            scratch[0, t] = scratch[top, t] - scratch[0, t] + math.log(scratch[total, t])
    return _weighted_sum(scratch, counts, block)


def minimise(
    weights: Any, decays: Any, x: Any, y: Any, counts: Any, size: int, classes: int, softplus: bool, iterations: int
) -> None:
    """Improve `weights` in place. `x` is (blocks, inputs, rows); `y` and `counts` are (blocks, rows)."""
    _, inputs, rows = x.shape
    first = size * inputs
    work, part = np.zeros((DIRECTION + 1, len(weights)), f32), np.empty((1, len(weights)), f32)
    work[TRIAL] = weights
    layers = [(flat[:first].reshape(size, -1), flat[first:].reshape(-1, size + 1)) for flat in (work[TRIAL], part[0])]
    hidden, slopes, back = np.ones((3, size + 1, rows), f32)  # the last row of `hidden` feeds the output's bias
    out, scratch = np.empty((len(layers[0][1]), rows), f32), np.empty((3, rows), f32)
    buffers = (*layers[0], *layers[1], part, hidden, hidden[:size], slopes, back, back[:size], out, scratch)
    _minimise(work, np.zeros((2, MEMORY), f32), decays, x, y, counts, classes, softplus, iterations, buffers)
    weights[:] = work[HERE]


@helper
def _objective(
    work: Any, decays: Any, x: Any, y: Any, counts: Any, classes: int, softplus: bool, buffers: Any
) -> float:
    """The penalised loss at work[TRIAL]. Its gradient goes to work[TRIAL_GRADIENT]."""
    first, second, first_part, second_part, part, hidden, units, slopes, back, units_back, out, scratch = buffers
    for t in range(len(decays)):
        work[TRIAL_GRADIENT, t] = f32(2) * decays[t] * work[TRIAL, t]
    loss = 0.5 * dot(work, TRIAL, work, TRIAL_GRADIENT)
    size, rows = units.shape
    for block in range(len(x)):
        np.dot(first, x[block], units)
        for h in range(size):
            if softplus:
                for t in range(rows):
                    slopes[h, t], units[h, t] = _logistic_and_softplus(units[h, t])
            else:
                for t in range(rows):
                    unit = _logistic_and_softplus(units[h, t])[0]
                    slopes[h, t], units[h, t] = unit * (f32(1) - unit), unit
        np.dot(second, hidden, out)
        loss += _errors(out, y, counts, block, classes, scratch)
        np.dot(out, hidden.T, second_part)
        np.dot(second.T, out, back)
        for h in range(size):
            for t in range(rows):
                back[h, t] *= slopes[h, t]
        np.dot(units_back, x[block].T, first_part)
        add_multiple(work, TRIAL_GRADIENT, f32(1), part, 0)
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
