"""The rows that imputers are fitted on, encoded once for all methods."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..columns import Column
from ..numerics.arrays import Bools, Floats, Ints, Keys
from ..seeds import mix, seed_for
from .base import Completed
from .features import Features
from .problem import Feature, Model, Problem

Learner = Callable[..., Model]


class Table:
    def __init__(
        self,
        columns: Sequence[Column],
        values: Floats,
        seed: int,
        tuned: bool = False,
        parameters: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.columns, self.seed, self.tuned, self.parameters = tuple(columns), seed, tuned, parameters or {}
        self.values, self.notes = values.copy(), set[str]()
        for j in np.flatnonzero(np.isnan(values).all(axis=0)).tolist():
            self.values[:, j] = (columns[j].bounds or (0,))[0]
            self.notes.add(f"{columns[j].name!r} was empty in the training rows, so it was filled with a constant.")
        self.keys = mix(np.arange(len(values), dtype=np.uint64), seed)
        self.gaps = self.gaps_in(self.values)
        self.shared: dict[Any, Any] = {}
        """Work that several methods need, by a name of their choosing."""

    def gaps_in(self, values: Floats) -> dict[int, Ints]:
        """The rows with a gap, by column, earlier visits first."""
        gaps = np.isnan(values)
        incomplete = sorted(np.flatnonzero(gaps.any(axis=0)).tolist(), key=lambda j: self.columns[j].visit)
        return {j: np.flatnonzero(gaps[:, j]) for j in incomplete}

    def observed(self, j: int) -> Floats:
        return self.values[~np.isnan(self.values[:, j]), j]

    @cached_property
    def features(self) -> Features:
        return Features(self.columns, self.values)

    @cached_property
    def _never_negative(self) -> Bools:
        return np.asarray(~(self.values < 0).any(axis=0))

    def settle(self, into: Completed, rows: Ints, j: int, cells: Floats, whole: bool = True) -> Floats:
        """Write imputations as valid values: within the bounds, whole for a count, and not negative if none was."""
        column = self.columns[j]
        if not np.isfinite(cells).all():
            raise ValueError(f"it left gaps or infinite values in {column.name!r}")
        if column.categorical:
            cells = np.clip(np.rint(cells), 0, len(column.levels) - 1)
        else:
            low, high = column.bounds or (0 if self._never_negative[j] else -np.inf, np.inf)
            if column.bounds:
                slack = 1e-9 * (high - low) if np.isfinite(high - low) else 0.0
                into.clipped[j] = np.zeros(len(into.values), dtype=bool)
                into.clipped[j][rows] = (cells < low - slack) | (cells > high + slack)
            cells = np.clip(np.rint(cells) if whole and column.kind == "count" else cells, low, high)
        into.values[rows, j] = cells
        return cells


class Regression:
    """Column j on the features `x`, over the table's rows where it is observed. Any learner can solve it."""

    def __init__(self, table: Table, j: int, x: Floats, *labels: object) -> None:
        self.column, self.inputs = table.columns[j], table.features.inputs(j)
        rows = np.flatnonzero(~np.isnan(table.values[:, j]))
        y = table.values[rows, j]
        self.only = float(y[0]) if y.min() == y.max() else None
        if self.column.categorical:
            self.present = np.flatnonzero(np.bincount(y.astype(int)))
            y = np.searchsorted(self.present, y).astype(float)
        described = tuple(table.features.described[i] for i in self.inputs)
        self.problem = Problem(
            x=self._inputs(x, rows),
            y=y,
            classes=len(self.present) if self.column.categorical else 0,
            column=self.column,
            features=described or (Feature(Column("constant", "continuous"), 0.0, 1.0),),
            seed=seed_for(table.seed, j, *labels),
            tuned=table.tuned,
            parameters=table.parameters,
        )

    def _inputs(self, x: Floats, rows: Ints) -> Floats:
        return x.take(rows, axis=0).take(self.inputs, axis=1) if len(self.inputs) else np.zeros((len(rows), 1))

    def fit(self, name: str, learner: Learner) -> Model:
        return _Constant(self.column, self.only) if self.only is not None else self.problem.fit(name, learner)

    def predict(self, model: Model, x: Floats, rows: Ints, keys: Keys, draw: int = 0) -> Floats:
        """Numbers, or a score for each of the column's levels (-inf for one that the training rows lack)."""
        answer = model.predict(self._inputs(x, rows), keys[rows], draw)
        if not self.column.categorical:
            return answer
        if np.isnan(answer).any():
            raise ValueError(f"it gave undefined class scores for {self.column.name!r}")
        scores = np.full((len(rows), len(self.column.levels)), -np.inf)
        scores[:, self.present] = answer
        return scores


class _Constant(Model):
    def __init__(self, column: Column, value: float) -> None:
        self.column, self.value = column, value
        self.notes = (f"{column.name!r} had a single value in the training rows, which filled its gaps.",)

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        return np.ones((len(x), 1)) if self.column.categorical else np.full(len(x), self.value)


def labels(answer: Floats) -> Floats:
    """A Regression's answer as cell values."""
    return answer.argmax(axis=1).astype(float) if answer.ndim == 2 else answer
