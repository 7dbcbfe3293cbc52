"""The decision model's design matrix. Knots and scales are learned from the training rows' observed values."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

import numpy as np

from ..columns import Column
from ..imputers.base import Completed
from ..numerics.arrays import Floats
from .formula import Factor, Term

_OUTER_KNOT = {3: 0.1, 7: 0.025}
"""The outer knots' quantile (Harrell 2015, table 2.3); 0.05 for other numbers of knots."""


class Basis:
    """One factor's columns, before scaling."""

    def __init__(self, factor: Factor, j: int, column: Column, values: Floats) -> None:
        self.factor, self.j, self.column, name = factor, j, column, column.name
        if column.categorical:
            self.names = [f"{name}: {level} vs {column.levels[0]}" for level in column.levels[1:]]
            return
        self.names = [f"{factor.function}({name})" if factor.function else name]
        if factor.function:
            observed = values[~np.isnan(values)]
            self.least, self.mean = observed.min(), observed.mean()
        if factor.function == "spline":
            outer = _OUTER_KNOT.get(factor.size, 0.05)
            self.knots = np.unique(np.quantile(observed, np.linspace(outer, 1 - outer, factor.size)))
            self.names = [name + "'" * order for order in range(max(len(self.knots) - 1, 1))]
        if factor.function == "poly":
            self.names = [f"({name} - mean)^{power}" for power in range(1, factor.size + 1)]

    def __call__(self, table: Completed) -> Floats:
        """Shape (columns, rows)."""
        x = table.values[:, self.j]
        if self.j in table.shares:
            return table.shares[self.j].T[1:]
        if self.column.categorical:
            return x == np.arange(1.0, len(self.column.levels))[:, None]
        match self.factor.function:
            case "log":
                return np.log(np.where(x <= 0, self.least, x))[None]
            case "sqrt":
                return np.sqrt(np.maximum(x, 0))[None]
            case "poly":
                return (x - self.mean) ** np.arange(1, self.factor.size + 1)[:, None]
            case "spline" if len(self.knots) > 2:
                t = self.knots
                cubes = np.maximum(x - t[:, None], 0) ** 3
                tails = np.outer(t[-1] - t[:-2], cubes[-2]) - np.outer(t[-2] - t[:-2], cubes[-1])
                return np.vstack([x, (cubes[:-2] - tails / (t[-1] - t[-2])) / (t[-1] - t[0]) ** 2])
        return x[None]


class Design:
    """An intercept, then the terms. Numbers are standardised; dummies stay 0 and 1."""

    def __init__(self, columns: Sequence[Column], terms: Sequence[Term], values: Floats) -> None:
        place = {column.name: j for j, column in enumerate(columns)}
        self.terms = [
            [Basis(f, place[f.column], columns[place[f.column]], values[:, place[f.column]]) for f in term]
            for term in terms
        ]
        self.names, self.sources, self.blocks = ["intercept"], [frozenset[int]()], []
        for term in self.terms:
            names = [" x ".join(parts) for parts in product(*(basis.names for basis in term))]
            self.blocks.append(slice(len(self.names), len(self.names) + len(names)))
            self.names += names
            self.sources += [frozenset(basis.j for basis in term)] * len(names)
        self.centre, self.scale = np.zeros(len(self.names)), np.ones(len(self.names))
        for term, block in zip(self.terms, self.blocks, strict=True):
            if not all(basis.column.categorical for basis in term):
                seen = ~np.isnan(values[:, [basis.j for basis in term]]).any(axis=1)
                if seen.any():
                    raw = _product(term, Completed(values[seen]))
                    self.centre[block], spread = raw.mean(axis=1), raw.std(axis=1)
                    self.scale[block] = np.where(spread > 1e-12 * np.abs(self.centre[block]), spread, 1.0)

    def matrix(self, table: Completed, like: Floats | None = None, changed: frozenset[int] = frozenset()) -> Floats:
        """`like` is the matrix of the same rows, from which only the `changed` columns differ."""
        x = np.ones((len(self.names), len(table.values))) if like is None else like.T.copy()
        for term, block in zip(self.terms, self.blocks, strict=True):
            if like is None or self.sources[block.start] & changed:
                x[block] = (_product(term, table) - self.centre[block, None]) / self.scale[block, None]
        return x.T

    def without(self, columns: frozenset[int]) -> list[int]:
        """The design columns that need none of these cohort columns."""
        return [i for i, sources in enumerate(self.sources) if not sources & columns]


def _product(term: Sequence[Basis], table: Completed) -> Floats:
    return reduce(lambda a, b: (a[:, None] * b[None]).reshape(len(a) * len(b), -1), (basis(table) for basis in term))
