"""Rules that need no model: a typical value, or the last one seen."""

from collections.abc import Callable, Iterator

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats, Keys
from .base import Completed, Imputer
from .table import Table


class Typical(Imputer):
    def __init__(self, table: Table, statistic: Callable[[Column, Floats], float], whole: bool = True) -> None:
        super().__init__(table)
        self.statistic, self.whole = statistic, whole

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        completed = Completed(values.copy())
        for j, rows in self.table.gaps_in(values).items():
            self.table.settle(completed, rows, j, self._cells(completed.values[rows], j), self.whole)
        yield completed

    def _cells(self, rows: Floats, j: int) -> Floats:
        return np.full(len(rows), self.statistic(self.table.columns[j], self.table.observed(j)))


class CarriedForward(Typical):
    """Visits are filled in order, so the one before is always there. A first visit gets the typical value."""

    def _cells(self, rows: Floats, j: int) -> Floats:
        before = previous_visit(self.table.columns, j)
        return super()._cells(rows, j) if before is None else rows[:, before]


def previous_visit(columns: tuple[Column, ...], j: int) -> int | None:
    this = columns[j]
    earlier = [k for k, other in enumerate(columns) if this.score and other.score == this.score]
    return max((k for k in earlier if columns[k].visit < this.visit), key=lambda k: columns[k].visit, default=None)


def _mode(column: Column, observed: Floats) -> float:
    return float(np.bincount(observed.astype(int)).argmax() if column.categorical else np.median(observed))


def _median(column: Column, observed: Floats) -> float:
    return float(np.quantile(observed, 0.5, method="lower")) if column.kind == "ordinal" else _mode(column, observed)


def _mean(column: Column, observed: Floats) -> float:
    return _mode(column, observed) if column.categorical else float(observed.mean())


def mode(table: Table) -> Imputer:
    return Typical(table, _mode)


def median(table: Table) -> Imputer:
    return Typical(table, _median)


def mean(table: Table) -> Imputer:
    return Typical(table, _mean, whole=False)


def locf(table: Table) -> Imputer:
    return CarriedForward(table, _mode)
