"""Rules that need no model: a typical value, or the last one seen."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats, Ints, Keys
from .base import Completed, Imputer, MethodFit, gaps_in
from .table import TrainingTable
from .valid import ValidValues


@dataclass(frozen=True, eq=False)
class SimpleImputer(Imputer):
    valid: ValidValues
    typical: Mapping[int, float]
    """By column, the value for its gaps."""
    previous: Mapping[int, int]
    """By column, the column to copy instead. Visits are filled in order, so that one is always complete."""
    whole: bool
    """Whether counts are rounded."""

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        yield self.completed(values, gaps_in(values, self.valid.columns, {*self.typical, *self.previous}))

    def completed(self, values: Floats, gaps: Mapping[int, Ints]) -> Completed:
        completed = Completed(values.copy("F"))
        for j, rows in gaps.items():
            carried = j in self.previous
            cells = completed.values[rows, self.previous[j]] if carried else np.full(len(rows), self.typical[j])
            self.valid.checked(j, cells[None], self.whole).write(completed, rows, j)
        self.valid.derive(completed, gaps)
        return completed


class Simple(MethodFit):
    def __init__(
        self,
        table: TrainingTable,
        statistic: Callable[[TrainingTable, int], float],
        whole: bool = True,
        carry: bool = False,
    ) -> None:
        super().__init__()
        self.table, self.statistic, self.whole, self.carry = table, statistic, whole, carry
        self._typical: dict[int, float] = {}

    def training(self) -> Iterator[Completed]:
        table = self.table
        yield self.for_new_patients(table.gaps).completed(table.values, table.gaps)

    def for_new_patients(self, may_lack: Collection[int]) -> SimpleImputer:
        columns = self.table.columns
        previous = {j: k for j in may_lack if self.carry and (k := previous_visit(columns, j)) is not None}
        typical = {j: self._typical_value(j) for j in may_lack if j not in previous}
        return SimpleImputer(self.table.valid, typical, previous, self.whole)

    def _typical_value(self, j: int) -> float:
        if j not in self._typical:
            self._typical[j] = self.statistic(self.table, j)
        return self._typical[j]


class Assumed(Simple):
    """A stated value is used as it is, however far from the observed ones. Other columns get the typical value."""

    def __init__(self, table: TrainingTable, *, values: tuple[tuple[str, float], ...] = ()) -> None:
        """`values` pairs a column's name with a number, or with a level's position."""
        super().__init__(table, _mode)
        stated = dict(values)
        self.stated = {j: stated[column.name] for j, column in enumerate(table.columns) if column.name in stated}

    def training(self) -> Iterator[Completed]:
        table, values = self.table, self.table.values.copy()
        values[:, table.empty] = np.nan  # the table gave them a constant of its own
        return self.for_new_patients([*table.gaps, *table.empty]).fill(values, table.keys)

    def for_new_patients(self, may_lack: Collection[int]) -> SimpleImputer:
        imputer, stated = super().for_new_patients(may_lack), {j: self.stated[j] for j in may_lack if j in self.stated}
        low, high = imputer.valid.low.copy(), imputer.valid.high.copy()
        low[list(stated)] = high[list(stated)] = list(stated.values())
        return replace(imputer, valid=replace(imputer.valid, low=low, high=high), typical={**imputer.typical, **stated})


def previous_visit(columns: tuple[Column, ...], j: int) -> int | None:
    this = columns[j]
    earlier = [k for k, other in enumerate(columns) if this.score and other.score == this.score]
    return max((k for k in earlier if columns[k].visit < this.visit), key=lambda k: columns[k].visit, default=None)


def _mode(table: TrainingTable, j: int) -> float:
    if table.columns[j].categorical:
        return float(np.bincount(table.observed(j).astype(int)).argmax())
    return table.median(j)


def _median(table: TrainingTable, j: int) -> float:
    ordinal = table.columns[j].kind == "ordinal"
    return float(np.quantile(table.observed(j), 0.5, method="lower")) if ordinal else _mode(table, j)


def _mean(table: TrainingTable, j: int) -> float:
    return _mode(table, j) if table.columns[j].categorical else table.mean(j)


def mode(table: TrainingTable) -> MethodFit:
    return Simple(table, _mode)


def median(table: TrainingTable) -> MethodFit:
    return Simple(table, _median)


def mean(table: TrainingTable) -> MethodFit:
    return Simple(table, _mean, whole=False)


def locf(table: TrainingTable) -> MethodFit:
    """A first visit gets the typical value."""
    return Simple(table, _mode, carry=True)
