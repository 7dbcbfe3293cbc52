"""Multiple imputation by chained equations, around any column model that makes proper draws."""

from collections.abc import Iterator

import numpy as np

from ..numerics.arrays import Floats, Ints, Keys
from ..seeds import mix, uniform
from .base import Completed, Imputer
from .problem import Model
from .table import Learner, Regression, Table, labels


class Multiple(Imputer):
    def __init__(self, table: Table, name: str, learner: Learner, draws: int, iterations: int) -> None:
        super().__init__(table)
        self.name, self.learner, self.draws, self.iterations = name, learner, draws, iterations
        self.x = table.features.encode(table.values)
        self._models: dict[tuple[int, int], tuple[Regression, Model]] = {}
        self._cells: dict[int, dict[int, Floats]] = {}
        """By draw and column, where the training rows' chain ended."""

    def training(self) -> Iterator[Completed]:
        for draw in range(self.draws):
            completed = Completed(self.table.values.copy())
            for j, cells in self._chain(draw).items():
                self.table.settle(completed, self.table.gaps[j], j, cells)
            yield completed

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        gaps, encoded = self.table.gaps_in(values), self.table.features.encode(values)
        several = np.isnan(values).sum(axis=1) > 1
        tangled = {j: rows[several[rows]] for j, rows in gaps.items() if several[rows].any()}
        for draw in range(self.draws):
            completed, x = Completed(values.copy()), self._started(encoded, tangled, keys, draw)
            # A row with one gap gets the same from the last sweep as from all of them.
            for left in reversed(range(self.iterations if tangled else 1)):
                for j, rows in (tangled if left else gaps).items():
                    cells = self._step(*self._model(j, draw), x, rows, j, mix(keys, left), draw, bool(tangled))
                    if not left:
                        self.table.settle(completed, rows, j, cells)
            yield completed

    def _chain(self, draw: int) -> dict[int, Floats]:
        if draw not in self._cells:
            table, cells = self.table, {}
            tangled = len(table.gaps) > 1
            x = self._started(self.x, table.gaps if tangled else {}, table.keys, draw)
            for left in reversed(range(self.iterations if tangled else 1)):
                for j, rows in table.gaps.items():
                    if tangled:
                        self._models[j, draw] = self._fit(j, x, draw, left)
                    cells[j] = self._step(*self._model(j, draw), x, rows, j, mix(table.keys, left), draw, tangled)
            self._cells[draw] = cells
        return self._cells[draw]

    def _started(self, x: Floats, gaps: dict[int, Ints], keys: Keys, draw: int) -> Floats:
        """Each gap starts at a random observed value."""
        x = x.copy() if gaps else x
        for j, rows in gaps.items():
            observed = self.table.observed(j)
            picks = (uniform(keys[rows], self.table.seed, "start", j, draw) * len(observed)).astype(int)
            self.table.features.put(x, rows, j, observed[picks])
        return x

    def _step(
        self, regression: Regression, model: Model, x: Floats, rows: Ints, j: int, keys: Keys, draw: int, keep: bool
    ) -> Floats:
        cells = labels(regression.predict(model, x, rows, keys, draw))
        if keep:
            self.table.features.put(x, rows, j, cells)
        return cells

    def _model(self, j: int, draw: int) -> tuple[Regression, Model]:
        if self.table.gaps.keys() <= {j}:  # its inputs are complete, so one fit serves every draw
            if (j, 0) not in self._models:
                self._models[j, 0] = self._fit(j, self.x)
            return self._models[j, 0]
        if (j, draw) not in self._models:
            ended = self._chain(draw)
            if j not in ended:
                x = self.x.copy()
                for other, cells in ended.items():
                    self.table.features.put(x, self.table.gaps[other], other, cells)
                self._models[j, draw] = self._fit(j, x, draw)
        return self._models[j, draw]

    def _fit(self, j: int, x: Floats, *place: int) -> tuple[Regression, Model]:
        regression = Regression(self.table, j, x, *place)
        model = regression.fit(self.name, self.learner)
        del regression.problem  # a copy of the table for every draw and column would fill the memory
        self.notes.update(model.notes)
        if model.chosen:
            self.chosen[regression.column.name] = dict(model.chosen)
        return regression, model
