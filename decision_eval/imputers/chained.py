"""Single imputation: chained linear regressions give each gap a start, then the learner predicts every column."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Floats, Ints, Keys
from .base import Completed, Imputer, MethodFit, gaps_in, in_rows_with_several
from .column_model import ColumnModel, Learner, Regression, labels
from .features import Features
from .learners.linear import linear
from .registry import WARM_START
from .table import TrainingTable
from .valid import ValidValues

SWEEPS = 3


@dataclass(frozen=True, eq=False)
class Provisional:
    """A column's regression in the warm start. Its limits stop near-duplicate columns from driving each other away."""

    model: ColumnModel
    low: float
    high: float

    def predict(self, x: Floats, rows: Ints, keys: Keys) -> Floats:
        answer = self.model.predict(x, rows, keys)
        return np.maximum(answer, 0.0) if answer.ndim == 2 else answer.clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class ChainedImputer(Imputer):
    features: Features
    valid: ValidValues
    start: Mapping[int, Provisional]
    """By column. Empty if patients can lack only one."""
    models: Mapping[int, ColumnModel]
    expected: bool
    """Counts are not rounded, and class probabilities are kept beside the labels."""

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        gaps, x = gaps_in(values, self.features.columns, self.models), self.features.encode(values)
        shared = in_rows_with_several(gaps, len(values))
        for _ in range(SWEEPS):
            for j, rows in shared.items():
                self.features.put(x, rows, j, self.start[j].predict(x, rows, keys))
        yield self.completed(values, gaps, x, keys)

    def completed(self, values: Floats, gaps: Mapping[int, Ints], x: Floats, keys: Keys) -> Completed:
        """`x` holds the features, with provisional values in the gaps."""
        completed = Completed(values.copy())
        for j, rows in gaps.items():
            answer = self.models[j].predict(x, rows, keys)
            self.valid.write(completed, rows, j, labels(answer), whole=not self.expected)
            if self.expected and answer.ndim == 2:
                completed.shares[j] = np.eye(answer.shape[1])[completed.values[:, j].astype(int)]
                completed.shares[j][rows] = np.maximum(answer, 0.0)
        return completed


class WarmStart:
    """The training table with provisional values in its gaps. All learners share it, and so their fits."""

    def __init__(self, table: TrainingTable) -> None:
        self.table, self.x = table, table.features.encode(table.values)
        self._regressions: dict[int, Regression] = {}
        for _ in range(SWEEPS if len(table.gaps) > 1 else 0):
            for j in table.gaps:
                self._update(j, Regression(table, j, self.x))
        # A lone incomplete column needs a start only as another column's input.
        self._waiting = list(table.gaps) if len(table.gaps) == 1 else []

    def regression(self, j: int) -> Regression:
        if j not in self._regressions:
            if self._waiting and self._waiting != [j]:
                regression = self.regression(self._waiting[0])
                self._update(self._waiting.pop(), regression)
            self._regressions[j] = Regression(self.table, j, self.x)
        return self._regressions[j]

    def _update(self, j: int, regression: Regression) -> None:
        rows = self.table.gaps[j]
        self.table.features.put(self.x, rows, j, _provisional(regression).predict(self.x, rows, self.table.keys))


def _provisional(regression: Regression) -> Provisional:
    seen = regression.problem.y
    return Provisional(regression.fit(WARM_START, linear), float(seen.min()), float(seen.max()))


class Chained(MethodFit):
    def __init__(self, table: TrainingTable, name: str, learner: Learner, expected: bool = False) -> None:
        super().__init__()
        self.table, self.name, self.learner, self.expected = table, name, learner, expected
        if WarmStart not in table.shared:
            table.shared[WarmStart] = WarmStart(table)
        self.start: WarmStart = table.shared[WarmStart]

    def training(self) -> Iterator[Completed]:
        table = self.table
        yield self._imputer(table.gaps, {}).completed(table.values, table.gaps, self.start.x, table.keys)

    def for_new_patients(self, may_lack: Collection[int]) -> ChainedImputer:
        start = {j: _provisional(self.start.regression(j)) for j in may_lack} if len(may_lack) > 1 else {}
        return self._imputer(may_lack, start)

    def _imputer(self, columns: Collection[int], start: Mapping[int, Provisional]) -> ChainedImputer:
        models = {j: self.start.regression(j).fit(self.name, self.learner, self) for j in columns}
        return ChainedImputer(self.table.features, self.table.valid, start, models, self.expected)


def expected(table: TrainingTable) -> MethodFit:
    return Chained(table, WARM_START, linear, expected=True)
