"""Single imputation: chained linear regressions give each gap a start, then the learner predicts every column."""

from collections.abc import Iterator

import numpy as np

from ..numerics.arrays import Floats, Ints, Keys
from .base import Completed, Imputer
from .learners.linear import linear
from .table import Learner, Regression, Table, labels

SWEEPS = 3


class WarmStart:
    """The table with provisional values in its gaps. All learners share it, and so their fits."""

    def __init__(self, table: Table) -> None:
        self.table, self.x = table, table.features.encode(table.values)
        self._regressions: dict[int, Regression] = {}
        for _ in range(SWEEPS if len(table.gaps) > 1 else 0):
            for j, rows in table.gaps.items():
                self._update(Regression(table, j, self.x), self.x, rows, j, table.keys)
        if len(table.gaps) == 1:
            [(j, rows)] = table.gaps.items()
            self._pending: tuple[int, Ints] | None = (j, rows)
        else:
            self._pending = None

    def regression(self, j: int) -> Regression:
        if j not in self._regressions:
            if self._pending and self._pending[0] != j:  # a lone incomplete column needs a start only as an input
                (lone, rows), self._pending = self._pending, None
                self._update(self.regression(lone), self.x, rows, lone, self.table.keys)
            self._regressions[j] = Regression(self.table, j, self.x)
        return self._regressions[j]

    def encode(self, values: Floats, keys: Keys) -> Floats:
        """New rows. Only those with several gaps need provisional values."""
        x = self.table.features.encode(values)
        several = np.isnan(values).sum(axis=1) > 1
        gaps = self.table.gaps_in(np.where(several[:, None], values, 0.0)) if several.any() else {}
        for _ in range(SWEEPS):
            for j, rows in gaps.items():
                self._update(self.regression(j), x, rows, j, keys)
        return x

    def _update(self, regression: Regression, x: Floats, rows: Ints, j: int, keys: Keys) -> None:
        answer = regression.predict(regression.fit("lr", linear), x, rows, keys)
        seen = regression.problem.y
        # Kept within the observed range, so that near-duplicate columns cannot drive each other away.
        cells = np.maximum(answer, 0.0) if answer.ndim == 2 else np.clip(answer, seen.min(), seen.max())
        self.table.features.put(x, rows, j, cells)


class Chained(Imputer):
    def __init__(self, table: Table, name: str, learner: Learner, expected: bool = False) -> None:
        """With `expected`, numbers are not rounded, and class probabilities are kept beside the labels."""
        super().__init__(table)
        self.name, self.learner, self.expected = name, learner, expected
        if WarmStart not in table.shared:
            table.shared[WarmStart] = WarmStart(table)
        self.start: WarmStart = table.shared[WarmStart]

    def training(self) -> Iterator[Completed]:
        yield self._complete(self.table.values, self.start.x, self.table.keys)

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        yield self._complete(values, self.start.encode(values, keys), keys)

    def _complete(self, values: Floats, x: Floats, keys: Keys) -> Completed:
        completed = Completed(values.copy())
        for j, rows in self.table.gaps_in(values).items():
            regression = self.start.regression(j)
            model = regression.fit(self.name, self.learner)
            self.notes.update(model.notes)
            if model.chosen:
                self.chosen[regression.column.name] = dict(model.chosen)
            answer = regression.predict(model, x, rows, keys)
            self.table.settle(completed, rows, j, labels(answer), whole=not self.expected)
            if self.expected and answer.ndim == 2:
                completed.shares[j] = np.eye(answer.shape[1])[completed.values[:, j].astype(int)]
                completed.shares[j][rows] = np.maximum(answer, 0.0)
        return completed


def expected(table: Table) -> Imputer:
    return Chained(table, "lr", linear, expected=True)
