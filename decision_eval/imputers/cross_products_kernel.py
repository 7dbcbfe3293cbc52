"""The compiled loops of `cross_products.py`: a wide table's draws make tens of thousands of small regressions.

Matrices have a row and a column per feature, and a last one for the constant. Only their upper triangles are read.
`root` is the upper Cholesky factor of the centred cross-products. An argument in the plural has one for each table.
"""

from typing import Any

import numpy as np

from ..numerics.compiled import helper, inlined, inner, kernel

UNUSED = 1e40
"""A penalty that holds a coefficient at zero, which is cheaper than cutting its row and column out."""


@helper
def _add(to: Any, factor: float, values: Any) -> None:
    for t in range(len(to)):
        to[t] += factor * values[t]


@helper
def _centred(products: Any, i: int, k: int) -> float:
    return products[min(i, k), max(i, k)] - products[i, -1] * products[k, -1] / products[-1, -1]


@kernel
def write(totals: Any, tables: Any, rows: Any, first: int, news: Any, changes: Any) -> None:
    """Write new features into these rows from feature `first` on, and update the totals. `changes` start as zeros."""
    for table in range(len(tables)):
        products, x, new, change = totals[table], tables[table], news[table], changes[table]
        for i in range(len(rows)):
            row = x[rows[i]]
            for b in range(len(change)):
                step = new[i, b] - row[first + b]
                if step != 0:
                    _add(change[b], step, row)
                    change[b, first + b] += step * step / 2  # the diagonal is added twice
                    row[first + b] = new[i, b]
        for b in range(len(change)):
            for k in range(len(products)):
                products[first + b, k] += change[b, k]
                products[k, first + b] += change[b, k]


@kernel
def centre(out: Any, products: Any, used: Any, ridge: float) -> None:
    """Write the centred cross-products, with each feature's penalty on the diagonal."""
    sums = out[-1]
    for i in range(len(out)):
        sums[i] = products[i, -1]
    for i in range(len(out)):
        row, given, others, mean = out[i][i:], products[i][i:], sums[i:], sums[i] / products[-1, -1]
        for t in range(len(row)):
            row[t] = given[t] - mean * others[t]
        row[0] += ridge if used[i] else UNUSED


@helper
def _rank_one(root: Any, first: int, vector: Any, sign: float) -> None:
    """Make root[first:, first:] the factor of its matrix plus `sign` times the outer product of vector[first:]."""
    for i in range(first, len(root)):
        if vector[i]:
            pivot = np.sqrt(root[i, i] ** 2 + sign * vector[i] ** 2)
            cosine, sine, inverse = pivot / root[i, i], vector[i] / root[i, i], root[i, i] / pivot
            root[i, i], row, rest = pivot, root[i][i + 1 :], vector[i + 1 :]
            for t in range(len(row)):
                changed = (row[t] + sign * sine * rest[t]) * inverse
                row[t], rest[t] = changed, cosine * rest[t] - sine * changed


@inlined
def _take_out(root: Any, k: int, vector: Any) -> None:
    for i in range(len(root)):
        vector[i] = root[k, i]
        root[min(i, k), max(i, k)] = 0.0
    root[k, k] = np.sqrt(UNUSED)
    _rank_one(root, k + 1, vector, 1.0)


@inlined
def _put_in(root: Any, k: int, vector: Any) -> None:
    """`vector` has feature k's centred cross-products with those that are in, and with itself."""
    for i in range(k):
        root[i, k] = vector[i] / root[i, i]
        _add(vector[i + 1 :], -root[i, k], root[i][i + 1 :])
    root[k, k] = np.sqrt(vector[k])
    for i in range(k + 1, len(root)):
        root[k, i] = vector[i] = vector[i] / root[k, k]
    _rank_one(root, k + 1, vector, -1.0)


@kernel
def follow(roots: Any, held: Any, changed: Any, totals: Any, used: Any, ridge: float, vector: Any) -> None:
    """Turn each factor of the features that are `held` into that of those that are `used`. It has NaN if there is none.

    A feature is taken out, or put in, by one update or downdate (Golub and Van Loan 2013, section 6.5.4).
    """
    for table in range(len(roots)):
        root, is_in, products = roots[table], held[table], totals[table]
        for k in range(len(root)):
            if is_in[k] and (changed[k] or not used[k]):
                is_in[k] = False
                _take_out(root, k, vector)
        for k in range(len(root)):
            if used[k] and not is_in[k]:
                is_in[k] = True
                for i in range(len(root)):
                    vector[i] = _centred(products, i, k) if is_in[i] else 0.0
                vector[k] += ridge
                _put_in(root, k, vector)


@kernel
def project(effects: Any, means: Any, squares: Any, roots: Any, totals: Any, responses: Any, used: Any) -> None:
    """Write the response's effects, the features' means and the residual sums of squares. `effects` start as zeros."""
    for table in range(len(roots)):
        root, products, effect, mean = roots[table], totals[table], effects[table], means[table]
        response = responses[table % len(responses)]
        for i in range(len(root)):
            mean[i] = products[i, -1] / products[-1, -1]
        for k in range(len(root) - 1):
            if response[k]:
                for i in range(len(root)):
                    effect[i] += response[k] * _centred(products, i, k)
        total_squares = inner(response, effect)
        for i in range(len(root)):
            effect[i] = effect[i] / root[i, i] if used[i] else 0.0
            _add(effect[i + 1 :], -effect[i], root[i][i + 1 :])
        squares[table] = max(total_squares - inner(effect, effect), 0.0)
        effect[-1] = inner(mean, response)


@kernel
def to_coefficients(effects: Any, roots: Any, means: Any, used: Any) -> None:
    """Turn each row of effects into coefficients, in place. One table may serve them all."""
    for row in range(len(effects)):
        coef, root = effects[row], roots[row % len(roots)]
        mean_response, coef[-1] = coef[-1], 0.0
        for i in range(len(root) - 1, -1, -1):
            coef[i] = (coef[i] - inner(root[i][i + 1 :], coef[i + 1 :])) / root[i, i] if used[i] else 0.0
        coef[-1] = mean_response - inner(means[row % len(roots)], coef)
