"""Newton's method for `regression.fit_logistic`, compiled: a study makes tens of thousands of small fits.

`eta` holds the log-odds against class 0 and `p` the probabilities, both of shape (classes - 1, rows). `xt` is the
design transposed. The coefficients are flattened class by class.
"""

import math
from typing import Any

import numpy as np

from .compiled import helper, inlined, inner, kernel, reduction

SAFE_CHANGE = 0.8
"""A Newton step that moves no log-odds further than this alters the curvature so little that it is sure to gain."""
WILD_CHANGE = 10.0
"""No step may cost a row more log-likelihood: it could strand a rare level where the curvature rounds to zero."""
SEPARATED = 1e-7
"""A large step that moves no row away from its outcome, by even this share, shows that there is no maximum."""
MANY_TERMS = 20
"""With so many, a new curvature costs enough that the last is worth trying, even far from the maximum."""
BLOCK = 512
"""From one to two times so many rows have their cross-products taken together, and stay in the processor's cache."""


@helper
def _largest(values: Any) -> float:
    """The largest absolute value, or NaN if there is one. It compares bits, because only that vectorises."""
    bits: Any = 0
    for t in range(len(values)):
        bits = max(bits, np.float64(values[t]).view(np.int64) & 0x7FFFFFFFFFFFFFFF)
    return np.int64(bits).view(np.float64)


@helper
def _linear(eta: Any, coef: Any, xt: Any) -> None:
    """Four columns a pass, as writing `eta` costs more than the sums."""
    d = len(xt)
    for k in range(len(eta)):
        for j in range(0, d, 4):
            a, b, c, e = xt[j], xt[min(j + 1, d - 1)], xt[min(j + 2, d - 1)], xt[min(j + 3, d - 1)]
            p = coef[k * d + j]
            q = coef[k * d + j + 1] if j + 1 < d else 0.0
            r = coef[k * d + j + 2] if j + 2 < d else 0.0
            s = coef[k * d + j + 3] if j + 3 < d else 0.0
            for t in range(eta.shape[1]):
                eta[k, t] = (eta[k, t] if j else 0.0) + p * a[t] + q * b[t] + r * c[t] + s * e[t]


@helper
def _exp(v: float) -> float:
    """To within 3e-16, for v up to 700 either way. Unlike the C library's, it vectorises."""
    v = 700.0 if v > 700 else -700.0 if v < -700 else v
    doublings = np.rint(v * 1.4426950408889634)
    r = v - doublings * 0.6931471803691238 - doublings * 1.9082149292705877e-10  # log(2), in two parts
    tail = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600 + r * (1 / 6227020800))))
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * tail))))
    power_of_two = np.int64((np.int64(np.int32(doublings)) + 1023) << 52).view(np.float64)
    return (1 + r * (1 + r * (0.5 + r * (1 / 6 + r * tail)))) * power_of_two


@inlined
def _probabilities(p: Any, eta: Any, change: Any, share: float, scratch: Any) -> None:
    """At the log-odds eta + share * change."""
    if len(eta) == 1:
        for t in range(len(scratch)):
            p[0, t] = 1 / (1 + _exp(-eta[0, t] - share * change[0, t]))
        return
    for t in range(len(scratch)):
        scratch[t] = 0.0
    for a in range(len(eta)):  # the largest log-odds, which is taken off them all
        for t in range(len(scratch)):
            p[a, t] = odds = eta[a, t] + share * change[a, t]
            scratch[t] = odds if odds > scratch[t] else scratch[t]
    for a in range(len(eta)):
        for t in range(len(scratch)):
            p[a, t] = _exp(p[a, t] - scratch[t])
    for t in range(len(scratch)):
        scratch[t] = _exp(-scratch[t])
    for a in range(len(eta)):
        for t in range(len(scratch)):
            scratch[t] += p[a, t]
    for a in range(len(eta)):
        for t in range(len(scratch)):
            p[a, t] /= scratch[t]


@inlined
def _inverse_likelihoods(out: Any, y: Any, eta: Any, change: Any, share: float, own: Any) -> None:
    """One over each row's probability of its own class, at the log-odds eta + share * change."""
    for t in range(len(y)):
        own[t] = 0.0
    for a in range(len(eta)):
        for t in range(len(y)):
            own[t] += (y[t] == a + 1) * (eta[a, t] + share * change[a, t])
    for t in range(len(y)):
        out[t] = _exp(-own[t])
    for a in range(len(eta)):
        for t in range(len(y)):
            out[t] += _exp(eta[a, t] + share * change[a, t] - own[t])


@reduction
def _cross_products(out: Any, row: int, column: int, xt: Any, weights: Any) -> None:
    """Add xt @ diag(weights) @ xt.T to `out` from (row, column) on, on and below that block's diagonal.

    A pass makes two by four sums, as reading memory costs more than the arithmetic.
    """
    last, size = len(xt) - 1, len(weights) // max(len(weights) // BLOCK, 1) + 1
    for start in range(0, len(weights), size):
        rows = slice(start, start + size)
        w = weights[rows]
        for i in range(0, last + 1, 2):
            u, v = xt[i][rows], xt[min(i + 1, last)][rows]
            for j in range(0, min(i + 1, last) + 1, 4):
                a, b = xt[j][rows], xt[min(j + 1, last)][rows]
                c, d = xt[min(j + 2, last)][rows], xt[min(j + 3, last)][rows]
                ua = ub = uc = ud = va = vb = vc = vd = 0.0
                for t in range(len(w)):
                    wu, wv = w[t] * u[t], w[t] * v[t]
                    ua, ub, uc, ud = ua + wu * a[t], ub + wu * b[t], uc + wu * c[t], ud + wu * d[t]
                    va, vb, vc, vd = va + wv * a[t], vb + wv * b[t], vc + wv * c[t], vd + wv * d[t]
                for place in range(8):
                    down, across = i + place // 4, j + place % 4
                    if across <= down <= last:
                        out[row + down, column + across] += (ua, ub, uc, ud, va, vb, vc, vd)[place]


@inlined
def _information(information: Any, xt: Any, p: Any, w: Any, ridge: Any, scratch: Any) -> None:
    d = len(xt)
    for i in range(len(information)):
        for j in range(len(information)):
            information[i, j] = ridge[i] if i == j else 0.0
    for a in range(len(p)):
        for b in range(a + 1):
            for t in range(len(w)):
                scratch[t] = w[t] * p[a, t] * ((a == b) - p[b, t])
            _cross_products(information, a * d, b * d, xt, scratch)
            for i in range(d):
                for j in range(i + 1):
                    value = information[a * d + i, b * d + j]
                    information[a * d + j, b * d + i] = value
                    information[b * d + i, a * d + j] = information[b * d + j, a * d + i] = value


@helper
def _factorise(factor: Any, information: Any) -> bool:
    """Write its upper Cholesky factor. False if it is singular. A pass takes four earlier rows off a row."""
    for i in range(len(factor)):
        row = factor[i][i:]
        for t in range(len(row)):
            row[t] = information[i, i + t]
        for k in range(0, i, 4):
            a, b = factor[k][i:], factor[min(k + 1, i - 1)][i:]
            c, d = factor[min(k + 2, i - 1)][i:], factor[min(k + 3, i - 1)][i:]
            p, q, r, s = a[0], b[0] * (k + 1 < i), c[0] * (k + 2 < i), d[0] * (k + 3 < i)
            for t in range(len(row)):
                row[t] -= p * a[t] + q * b[t] + r * c[t] + s * d[t]
        # A pivot that is only rounding error can give a step of zero, which would look like convergence.
        if not row[0] > 1e-13 * information[i, i]:
            return False
        inverse_pivot = 1 / math.sqrt(row[0])
        for t in range(len(row)):
            row[t] *= inverse_pivot
    return True


@inlined
def _solve(step: Any, factor: Any, gradient: Any) -> None:
    for i in range(len(step)):
        step[i] = gradient[i]
    for i in range(len(step)):
        step[i] /= factor[i, i]
        solved, later, row = step[i], step[i + 1 :], factor[i][i + 1 :]
        for t in range(len(row)):
            later[t] -= solved * row[t]
    for i in range(len(step) - 1, -1, -1):
        step[i] = (step[i] - inner(factor[i][i + 1 :], step[i + 1 :])) / factor[i, i]


@helper
def _separates(change: Any, y: Any, reach: float) -> bool:
    for t in range(len(y)):  # noqa: SIM110  (numba has no generator expressions)
        if change[t] * (2 * y[t] - 1) < -SEPARATED * reach:
            return False
    return True


@inlined
def _share_that_gains(eta: Any, change: Any, reach: float, by_row: Any, coef: Any, step: Any, ridge: Any) -> float:
    """Halve the step until it raises the penalised likelihood and strands no row, or is safe."""
    y, w, scratch, before, after, share = by_row[0], by_row[1], by_row[2], by_row[3], by_row[4], 1.0
    _inverse_likelihoods(before, y, eta, change, 0.0, scratch)
    while share * reach > SAFE_CHANGE:
        gain, worst = 0.0, 0.0
        _inverse_likelihoods(after, y, eta, change, share, scratch)
        for t in range(len(y)):
            own = math.log(before[t] / after[t])
            gain, worst = gain + w[t] * own, min(worst, own)
        for i in range(len(coef)):
            gain -= ridge[i] * share * step[i] * (coef[i] + share * step[i] / 2)
        if gain > 0 and worst > -WILD_CHANGE:
            break
        share /= 2
    return share


@kernel
def newton(
    coef: Any,
    step: Any,
    information: Any,
    xt: Any,
    by_row: Any,
    ridge: Any,
    tolerance: float,
    primed: bool,
    exact_information: bool,
    work: Any,
) -> bool:
    """Improve `coef` in place, leave the last `step` and `information`, and say whether it converged.

    `by_row` holds the outcomes and the weights, and then work space. If `primed`, `information` is a similar fit's.
    """
    k, gradient, factor = len(coef) // len(xt), work[0], work[1:]
    y, w, scratch = by_row[0], by_row[1], by_row[2]
    eta, change, p = by_row[5 : 5 + k], by_row[5 + k : 5 + 2 * k], by_row[5 + 2 * k :]
    for a in range(k):
        for t in range(len(y)):
            change[a, t] = 0.0
    penalised, steps, share, reach, checked = _largest(ridge) > 0, 0, 0.0, 0.0, True
    has_factor, longest = primed and _factorise(factor, information), np.inf
    _linear(eta, coef, xt)
    while True:
        # The gradient after this share of the last step, which is not yet taken.
        _probabilities(p, eta, change, share, scratch)
        for a in range(len(p)):
            for t in range(len(y)):
                scratch[t] = w[t] * ((y[t] == a + 1) - p[a, t])
            for i in range(a * len(xt), (a + 1) * len(xt)):
                gradient[i] = inner(scratch, xt[i - a * len(xt)]) - ridge[i] * (coef[i] + share * step[i])
        overshot = inner(gradient, step) < 0
        if not checked and (SAFE_CHANGE if overshot else WILD_CHANGE) < reach < np.inf:
            share, checked = _share_that_gains(eta, change, reach, by_row, coef, step, ridge), True
            if share < 1:
                continue
        for i in range(len(coef)):
            coef[i] += share * step[i]
        for a in range(len(eta)):
            for t in range(len(y)):
                eta[a, t] += share * change[a, t]
        if steps == (60 if penalised else 25):
            return False

        # An earlier curvature serves while its steps shrink fast enough. Their error is then no more than their size,
        # where that of a true Newton step is its square.
        is_newton = True
        if has_factor:
            _solve(step, factor, gradient)
            is_newton = not _largest(step) < longest or (exact_information and _largest(step) <= tolerance / 4)
        if is_newton:
            _information(information, xt, p, w, ridge, scratch)
            if not _factorise(factor, information):
                return False
            _solve(step, factor, gradient)
        if _largest(step) < (tolerance if is_newton else 0.0 if exact_information else tolerance**2):
            for i in range(len(coef)):
                coef[i] += step[i]
            return True
        _linear(change, step, xt)
        steps, share, reach, checked = steps + is_newton, 1.0, 0.0, False
        for a in range(len(eta)):
            reach = max(reach, _largest(change[a]))
        has_factor = primed or len(coef) >= MANY_TERMS
        longest = _largest(step) * min(len(coef) / 100, 0.5)
        if len(eta) == 1 and not penalised and reach > SAFE_CHANGE and _separates(change[0], y, reach):
            return False
