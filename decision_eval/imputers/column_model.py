"""One column from the others: the learning problem, and the fitted model with the features that it reads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats, Ints, Keys
from ..seeds import seed_for
from .base import MethodFit
from .problem import Feature, Model, Problem
from .table import TrainingTable

Learner = Callable[..., Model]


@dataclass(frozen=True, eq=False)
class ColumnModel:
    column: Column
    inputs: Ints
    """The features that the model reads. If there are none, it reads one zero."""
    present: Ints
    """The levels that the training rows hold, which are the model's classes."""
    model: Model

    def predict(self, x: Floats, rows: Ints, keys: Keys, draw: int = 0) -> Floats:
        """Numbers, or a score for each of the column's levels (-inf for one that the training rows lack)."""
        answer = self.model.predict(_taken(x, rows, self.inputs), keys[rows], draw)
        if not self.column.categorical:
            return answer
        if np.isnan(answer).any():
            raise ValueError(f"it gave undefined class scores for {self.column.name!r}")
        scores = np.full((len(rows), len(self.column.levels)), -np.inf)
        scores[:, self.present] = answer
        return scores


@dataclass(frozen=True)
class Constant(Model):
    """For a column with a single value."""

    value: float
    categorical: bool

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        return np.ones((len(x), 1)) if self.categorical else np.full(len(x), self.value)


class Regression:
    """Column j on the features `x`, over the table's rows where it is observed. Any learner can solve it."""

    def __init__(self, table: TrainingTable, j: int, x: Floats, *labels: object) -> None:
        self.column, self.inputs = table.columns[j], table.features.inputs(j)
        rows = np.flatnonzero(~np.isnan(table.values[:, j]))
        y = table.values[rows, j]
        self.only = float(y[0]) if y.min() == y.max() else None
        self.present = np.flatnonzero(np.bincount(y.astype(int))) if self.column.categorical else np.arange(0)
        described = tuple(table.features.described[i] for i in self.inputs)
        self.problem = Problem(
            x=_taken(x, rows, self.inputs),
            y=np.searchsorted(self.present, y).astype(float) if self.column.categorical else y,
            classes=len(self.present),
            column=self.column,
            features=described or (Feature(Column("constant", "continuous"), 0.0, 1.0),),
            seed=seed_for(table.seed, j, *labels),
            tuned=table.tuned,
            parameters=table.parameters,
        )

    def fit(self, name: str, learner: Learner, report_to: MethodFit | None = None) -> ColumnModel:
        model: Model
        if self.only is None:
            model = self.problem.fit(name, learner)
            notes = model.notes
        else:
            model = Constant(self.only, self.column.categorical)
            notes = (f"{self.column.name!r} had a single value in the training rows, which filled its gaps.",)
        if report_to:
            report_to.notes.update(notes)
            if model.chosen:
                report_to.chosen[self.column.name] = dict(model.chosen)
        return ColumnModel(self.column, self.inputs, self.present, model.for_prediction())


def _taken(x: Floats, rows: Ints, inputs: Ints) -> Floats:
    return x.take(rows, axis=0).take(inputs, axis=1) if len(inputs) else np.zeros((len(rows), 1))


def labels(answer: Floats) -> Floats:
    """A ColumnModel's answer as cell values."""
    return answer.argmax(axis=1).astype(float) if answer.ndim == 2 else answer
