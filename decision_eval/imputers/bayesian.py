"""MICE's column model: Bayesian linear regression, then a normal draw or type 1 predictive mean matching.

See van Buuren (2018), sections 3.2 and 3.4. Arrays have a leading axis of draws, as in `multiple.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Bools, Floats, Ints, Keys
from ..seeds import Generators
from .cross_products import CrossProducts, LeastSquares
from .matching import DonorSets, Repeats, salts_for
from .matching_kernel import predict_means, uniform_pairs


def _means(x: Floats, rows: Ints, coef: Floats) -> Floats:
    means = np.empty((len(coef), len(rows)))
    predict_means(means, x, rows, coef)
    return means


def _normal(keys: Keys) -> Floats:
    """A standard normal number for each key, by Box and Muller's method."""
    chances, turns = np.empty(keys.size), np.empty(keys.size)
    uniform_pairs(chances, turns, keys.ravel())
    cosines = 2 / (1 + np.tan(np.pi * turns) ** 2) - 1  # NumPy vectorises the tangent, but not the cosine
    return (np.sqrt(-2 * np.log(chances)) * cosines).reshape(keys.shape)


@dataclass(frozen=True, eq=False)
class NormalSampler:
    coef: Floats
    sigma: Floats
    seeds: Sequence[int]

    def cells(self, x: Floats, rows: Ints, keys: Keys, draws: range) -> Floats:
        return self.several(x, rows, keys, [draws])[0]

    def several(self, x: Floats, rows: Ints, keys: Keys, repeats: Repeats) -> Floats:
        """Independent `cells` under the same parameters, shape (repeats, draws, rows)."""
        noise = _normal(keys[rows] ^ salts_for(self.seeds, repeats)[..., None])
        return _means(x, rows, self.coef) + self.sigma[:, None] * noise


@dataclass(frozen=True, eq=False)
class NormalPosterior:
    fit: LeastSquares
    seeds: Sequence[int]

    def drawn(self, rngs: Generators) -> NormalSampler:
        return NormalSampler(*self.fit.drawn(rngs), self.seeds)


@dataclass(frozen=True, eq=False)
class MatchingSampler:
    values: Floats
    """The donors' values, by draw and label."""
    matches: Sequence[tuple[Floats, DonorSets]]
    """Coefficients and donors. Only a column with unordered levels has more than one match."""
    levels: Sequence[Ints]
    """The level that each match but the last asks for. A row whose donor has another goes on to the next match."""
    seeds: Sequence[int]

    def cells(self, x: Floats, rows: Ints, keys: Keys, draws: range) -> Floats:
        return self.several(x, rows, keys, [draws])[0]

    def several(self, x: Floats, rows: Ints, keys: Keys, repeats: Repeats, match: int = 0) -> Floats:
        """Independent `cells` under the same parameters, shape (repeats, draws, rows)."""
        coef, donors = self.matches[match]
        salts = salts_for([seed + match for seed in self.seeds], repeats)
        labels = donors.matched(_means(x, rows, coef), keys[rows], salts)
        cells = self.values[np.arange(len(self.values))[:, None], labels]
        if match < len(self.levels):
            undecided = cells != self.levels[match][:, None]
            [going_on] = undecided.any(axis=(0, 1)).nonzero()
            later = self.several(x, rows[going_on], keys, repeats, match + 1)
            cells[undecided] = later[undecided[..., going_on]]
        return cells


@dataclass(frozen=True, eq=False)
class MatchingPosterior:
    values: Floats
    matches: Sequence[tuple[LeastSquares, DonorSets]]
    levels: Sequence[Ints]
    seeds: Sequence[int]

    def drawn(self, rngs: Generators) -> MatchingSampler:
        matches = [(fit.drawn(rngs)[0], donors) for fit, donors in self.matches]
        return MatchingSampler(self.values, matches, self.levels, self.seeds)


class BayesianRegression:
    """Column j on the features `inputs`: what stays the same from one sweep to the next."""

    def __init__(self, products: CrossProducts, j: int, inputs: Ints, modelled: Floats, donors: int | None) -> None:
        """`modelled` is the column on its model scale, with NaN in its gaps. No `donors` means normal draws."""
        self._j, self._modelled, self._donors, self._used = j, modelled, donors, products.used(inputs)
        gaps, column = np.isnan(modelled), products.features.columns[j]
        self._gaps, self._observed = np.flatnonzero(gaps), np.flatnonzero(~gaps)
        self._observed_values = modelled[None, self._observed]
        self._positions = np.arange(max(len(column.levels), 2), dtype=float)
        self._response = products.response(j, self._positions if column.categorical else None)
        present = np.unique(self._observed_values) if column.kind == "nominal" else np.empty(0)
        self._unordered = present.astype(int) if len(present) > 2 else None
        """The levels that occur, if they have no order and are more than two."""

    def posterior(self, products: CrossProducts, seeds: Sequence[int]) -> NormalPosterior | MatchingPosterior:
        """Given the rows where the column is observed."""
        rows, of_rows = self._observed, products.without([self._gaps])
        values = self._observed_values
        if self._unordered is not None:
            return self._level_by_level(products, of_rows, rows, values, seeds)
        fit = products.solve(of_rows, self._response, self._used)
        if self._donors is None:
            return NormalPosterior(fit, seeds)
        return MatchingPosterior(values, [self._match(products, fit, rows)], [], seeds)

    def posterior_of_completed(
        self, products: CrossProducts, seeds: Sequence[int], cells: Floats
    ) -> NormalPosterior | MatchingPosterior:
        """Given every row, with each draw's `cells` in the gaps. Draw from it before the next is made."""
        if self._donors is None:
            return NormalPosterior(products.solve_on_every_row(self._response, self._used), seeds)
        rows, values = np.arange(len(self._modelled)), np.tile(self._modelled, (len(cells), 1))
        values[:, self._gaps] = cells
        if self._unordered is not None:
            return self._level_by_level(products, products.total, rows, values, seeds)
        fit = products.solve_on_every_row(self._response, self._used)
        return MatchingPosterior(values, [self._match(products, fit, rows)], [], seeds)

    def _level_by_level(
        self, products: CrossProducts, of_rows: Floats, rows: Ints, values: Floats, seeds: Sequence[int]
    ) -> MatchingPosterior:
        """A run of yes-or-no matches: the rarest level against the rest, then the next among those that are left.

        `of_rows` and `values` are the cross-products and the column's values in these `rows`.
        """
        assert self._unordered is not None
        counts = np.array([np.bincount(own)[self._unordered] for own in values.astype(int)])
        *asked_for, last_asked_for, _ = self._unordered[np.argsort(counts, kind="stable")].T
        eligible, matches = np.ones(values.shape, dtype=bool), []
        for level in (*asked_for, last_asked_for):
            response = products.response(self._j, 1.0 * (self._positions == level[:, None]))
            matches.append(self._match(products, products.solve(of_rows, response, self._used), rows, eligible))
            if level is not last_asked_for:
                decided = values == level[:, None]
                of_rows = products.without([rows[own] for own in decided], of_rows)
                eligible &= ~decided
        return MatchingPosterior(values, matches, asked_for, seeds)

    def _match(
        self, products: CrossProducts, fit: LeastSquares, rows: Ints, eligible: Bools | None = None
    ) -> tuple[LeastSquares, DonorSets]:
        """A donor's label is its place among `rows`."""
        assert self._donors is not None
        labels = np.arange(len(rows))
        if eligible is not None:
            labels = labels[eligible.any(axis=0)]
            rows, eligible = rows[labels], eligible[:, labels]
        return fit, DonorSets(_means(products.x, rows, fit.coef), self._donors, labels, eligible)
