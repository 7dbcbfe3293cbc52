"""Least squares for every column of a table, from one matrix of cross-products.

A column's regression uses the rows where it is observed. Their cross-products are those of the whole table less those
of its gaps, so a fit costs in proportion to the gaps, not to the rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dsymv, dsyr, dsyrk, dtrsv
from scipy.linalg.lapack import dpotrf

from ..numerics.arrays import Bools, Floats, Ints
from .features import Features

RIDGE = 1e-9
"""Per row. Too small to move an estimate, it makes collinear features share their effect."""
REDUNDANT = 1e-6
"""Per row. A feature that the others leave less variance than this adds no parameter."""
_UNUSED = 1e40
"""A penalty that holds a coefficient at zero, which is cheaper than cutting its row and column out."""


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """A fit, and its posterior under the flat prior. Arrays have an entry per column of `CrossProducts.x`."""

    coef: Floats
    """The last is the intercept."""
    rows: int
    means: Floats
    residual_squares: float
    factor: Floats
    """The lower Cholesky factor of the centred cross-products."""
    used: Bools

    def drawn(self, rng: np.random.Generator) -> tuple[Floats, float]:
        """Coefficients and a residual SD from the posterior (van Buuren 2018, algorithm 3.1)."""
        free, degrees_of_freedom = self._free
        sigma = (self.residual_squares / rng.chisquare(degrees_of_freedom)) ** 0.5
        noise = rng.normal(0, sigma, len(free))
        change = dtrsv(self.factor, noise * free, lower=1, trans=1) * self.used
        change[-1] = noise[-1] / self.rows**0.5 - self.means @ change
        return self.coef + change, sigma

    @cached_property
    def _free(self) -> tuple[Bools, int]:
        """The features that add a parameter, and the residual degrees of freedom."""
        free = self.used & (self.factor.diagonal() > (REDUNDANT * self.rows) ** 0.5)
        return free, max(self.rows - 1 - int(np.count_nonzero(free)), 1)


class CrossProducts:
    def __init__(self, features: Features, x: Floats) -> None:
        """`x` is copied. From then on, change it through `put` alone."""
        self.features, self.x = features, np.column_stack([x, np.ones(len(x))])
        """The features, and a last column of ones."""
        self._total = (self.x.T @ self.x).T  # symmetric, and so in the order that BLAS wants

    def put(self, rows: Ints, j: int, cells: Floats) -> None:
        """As `Features.put`."""
        block, touched = self.features.blocks[j], self.x.take(rows, axis=0)
        before = touched[:, block].T @ touched
        self.x[rows, block] = touched[:, block] = self.features.standardised(j, cells)
        self._total[block] += touched[:, block].T @ touched - before
        self._total[:, block] = self._total[block].T

    def without(self, rows: Ints, products: Floats | None = None) -> Floats:
        """The table's cross-products, or these, less some rows'. Only the lower triangle holds."""
        products = self._total if products is None else products
        if not len(rows):
            return products.copy(order="F")
        return dsyrk(-1.0, self.x.take(rows, axis=0).T, beta=1.0, c=products, lower=1)

    def solve(self, products: Floats, response: Floats, used: Bools, penalty: float = 0.0) -> LeastSquares:
        """Regress `x @ response` on the features that are `used`. `products` is from `without`, and is overwritten."""
        rows = round(products[-1, -1])
        means = products[-1] / rows
        centred = dsyr(-rows, means, a=products, lower=1, overwrite_a=1)
        moments = dsymv(1.0, centred, response, lower=1)
        centred.T.reshape(-1)[:: len(used) + 1] += np.where(used, RIDGE * len(self.x) + penalty, _UNUSED)
        factor, failed = dpotrf(centred, lower=1, clean=0, overwrite_a=1)
        if failed:
            raise ValueError("the other columns' values are too extreme for a regression")
        explained = dtrsv(factor, moments, lower=1)
        coef = dtrsv(factor, explained, lower=1, trans=1) * used
        coef[-1] = means @ (response - coef)
        return LeastSquares(coef, rows, means, max(response @ moments - explained @ explained, 0.0), factor, used)

    def used(self, inputs: Ints) -> Bools:
        used = np.zeros(self.x.shape[1], dtype=bool)
        used[inputs] = True
        return used

    def response(self, j: int, scores: Floats | None = None) -> Floats:
        """The weights that turn `x` into column j: a number on its model scale, or its levels' `scores`."""
        features, weights = self.features, np.zeros(self.x.shape[1])
        block = features.blocks[j]
        base, steps = (0.0, np.ones(1)) if scores is None else (scores[0], scores[features.level[block]] - scores[0])
        weights[block], weights[-1] = steps * features.scale[block], base + steps @ features.centre[block]
        return weights
