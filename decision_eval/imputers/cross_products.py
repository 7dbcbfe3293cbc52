"""Least squares for every column of a table, from one matrix of cross-products.

A column's regression uses the rows where it is observed. Their cross-products are those of the whole table less those
of its gaps, so a fit costs in proportion to the gaps, not to the rows. Arrays have a leading axis of tables, which
differ only in their gaps: one for each chain of a multiple imputation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from itertools import cycle
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotrf

from ..numerics.arrays import Bools, Floats, Ints
from ..seeds import Generators
from .features import Features

RIDGE = 1e-9
"""Per row. Too small to move an estimate, it makes collinear features share their effect."""
REDUNDANT = 1e-6
"""Per row. A feature that the others leave less variance than this adds no parameter."""
ROWS_IN_CACHE = 512
"""So few stay in the processor's cache between being gathered and being multiplied."""
_TOO_EXTREME = "the other columns' values are too extreme for a regression"


@cache
def _kernels() -> ModuleType:
    """Numba takes half a second to load, and predicting from a model file needs none of it."""
    return import_module(".cross_products_kernel", __package__)


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """Each table's fit, and its posterior under the flat prior. A row has an entry per column of `CrossProducts.x`."""

    root: Floats
    """The upper Cholesky factor of the centred cross-products."""
    effects: Floats
    """`root` times the slopes, and last the response's mean. Unlike coefficients, they have independent errors."""
    means: Floats
    rows: Floats
    residual_squares: Floats
    used: Bools

    @classmethod
    def of(cls, products: Floats, root: Floats, response: Floats, used: Bools) -> "LeastSquares":
        effects, means, squares = np.zeros(root.shape[:2]), np.empty(root.shape[:2]), np.empty(len(root))
        _kernels().project(effects, means, squares, root, products, response, used)
        return cls(root, effects, means, products[:, -1, -1].copy(), squares, used)

    @property
    def coef(self) -> Floats:
        """The last is the intercept."""
        return self._coefficients(self.effects.copy())

    @cached_property
    def is_parameter(self) -> Bools:
        return self.used & (self.root.diagonal(axis1=1, axis2=2) ** 2 > REDUNDANT * self.rows[:, None])

    @property
    def degrees_of_freedom(self) -> Floats:
        return np.maximum(self.rows - 1 - self.is_parameter.sum(axis=1), 1)

    def drawn(self, rngs: Generators) -> tuple[Floats, Floats]:
        """Coefficients and a residual SD for each draw, from the posterior (van Buuren 2018, algorithm 3.1)."""
        chi_squared, noise = np.empty(len(rngs)), np.empty((len(rngs), len(self.used)))
        for draw, (rng, degrees) in enumerate(zip(rngs, cycle(self.degrees_of_freedom.tolist()))):
            chi_squared[draw] = rng.chisquare(degrees)
            rng.standard_normal(out=noise[draw])
        sigma = np.sqrt(self.residual_squares / chi_squared)
        errors = self.is_parameter.astype(float)  # the effects' standard errors, in residual SDs
        errors[:, -1] = self.rows**-0.5
        return self._coefficients(self.effects + sigma[:, None] * errors * noise), sigma

    def _coefficients(self, effects: Floats) -> Floats:
        _kernels().to_coefficients(effects, self.root, self.means, self.used)
        return effects


class _RunningRoot(NamedTuple):
    """The factor of the last regression on every row, from which the next one's follows in a few updates."""

    root: Floats
    held: Bools
    """The features that it is the factor of."""


class CrossProducts:
    def __init__(self, features: Features, x: Floats) -> None:
        """`x` has the shape (tables, rows, features), and is copied. From then on, change it through `write` alone."""
        tables, rows, width = x.shape
        self.features, self.x = features, np.empty((tables, rows, width + 1))
        """The features, and a last column of ones."""
        self.x[..., :-1], self.x[..., -1] = x, 1.0
        self.total = self.x.transpose(0, 2, 1) @ self.x
        self._ridge = RIDGE * rows
        self._changed = np.zeros(width + 1, dtype=bool)
        """The features that were written since the last regression on every row."""

    def write(self, rows: Ints, j: int, new: Floats) -> None:
        """Replace column j's features in these rows. `new` has the shape (tables, rows, its features)."""
        block, work = self.features.blocks[j], np.zeros((len(new), new.shape[2], self.x.shape[2]))
        _kernels().write(self.total, self.x, rows, block.start, np.ascontiguousarray(new), work)
        self._changed[block] = True

    def without(self, rows: Sequence[Ints], products: Floats | None = None) -> Floats:
        """The tables' cross-products, or these, less some rows'. Only the upper triangles hold.

        `rows` has an entry for each table, or one for all.
        """
        remaining = (self.total if products is None else products).copy()
        for own, x, left_out in zip(remaining, self.x, cycle(rows)):
            for start in range(0, len(left_out), ROWS_IN_CACHE):
                taken = x.take(left_out[start : start + ROWS_IN_CACHE], axis=0)
                dsyrk(-1.0, taken.T, beta=1.0, c=own.T, lower=1, overwrite_c=1)
        return remaining

    def solve(self, products: Floats, response: Floats, used: Bools, penalty: float = 0.0) -> LeastSquares:
        """Regress `x @ response` on the features that are `used`. `products` is `total`, or from `without`."""
        roots = np.empty(products.shape)
        for root, own in zip(roots, products, strict=True):
            _kernels().centre(root, own, used, self._ridge + penalty)
            _, failed = dpotrf(root.T, lower=1, clean=0, overwrite_a=1)
            if failed:
                raise ValueError(_TOO_EXTREME)
        return LeastSquares.of(products, roots, response, used)

    def solve_on_every_row(self, response: Floats, used: Bools) -> LeastSquares:
        """The same on the whole table. In a sweep it costs the square of the features, where `solve` costs the cube.

        The next call changes the fit's `root`, so draw from it first.
        """
        root, held = self._running
        _kernels().follow(root, held, self._changed, self.total, used, self._ridge, np.empty(len(used)))
        self._changed[:] = False
        if not root.diagonal(axis1=1, axis2=2).min() > 0:
            raise ValueError(_TOO_EXTREME)
        return LeastSquares.of(self.total, root, response, used)

    @cached_property
    def _running(self) -> _RunningRoot:
        tables, size, _ = self.total.shape
        nothing_held = np.eye(size) * _kernels().UNUSED ** 0.5
        return _RunningRoot(np.tile(nothing_held, (tables, 1, 1)), np.zeros((tables, size), dtype=bool))

    def used(self, inputs: Ints) -> Bools:
        used = np.zeros(self.x.shape[2], dtype=bool)
        used[inputs] = True
        return used

    def response(self, j: int, scores: Floats | None = None) -> Floats:
        """The weights that turn `x` into column j: a number on its model scale, or its levels' `scores`.

        They have a row for each table if `scores` has, and else one for all.
        """
        features, block = self.features, self.features.blocks[j]
        base: Floats = np.zeros(1)
        steps: Floats = np.ones((1, 1))
        if scores is not None:
            scores = np.atleast_2d(scores)
            base, steps = scores[:, 0], scores[:, features.level[block]] - scores[:, :1]
        weights = np.zeros((len(steps), self.x.shape[2]))
        weights[:, block] = steps * features.scale[block]
        weights[:, -1] = base + steps @ features.centre[block]
        return weights
