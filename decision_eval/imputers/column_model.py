"""One column from the others: the learning problem, and the fitted model with the features that it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats, Ints, Keys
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


class ColumnRegression:
    """Column j on the features `x`, over the table's rows where it is observed. Any learner can solve it."""

    def __init__(self, table: TrainingTable, j: int, x: Floats, seed: int, near: Model | None = None) -> None:
        """`near` is as in `Problem`."""
        self.table, self.j, self.x, self.seed, self.near = table, j, x, seed, near
        self.column, self.inputs, self.y = table.columns[j], table.inputs(j), table.modelled(j)
        self.present = np.flatnonzero(np.bincount(self.y.astype(int))) if self.column.categorical else np.arange(0)
        self._fits: dict[str, Any] = {}
        self._kept: Problem | None = None

    def fit(self, name: str, learner: Learner, report_to: MethodFit | None = None) -> ColumnModel:
        if note_single_value(self.table, self.j, report_to):
            return self.solved_by(Constant(float(self.y[0]), self.column.categorical))
        model = self._fits.get(name) or self._problem().fit(name, learner)
        if report_to:
            report_to.notes.update(model.notes)
            if model.chosen:
                report_to.chosen[self.column.name] = dict(model.chosen)
        return self.solved_by(model.for_prediction())

    def solved_by(self, model: Model) -> ColumnModel:
        return ColumnModel(self.column, self.inputs, self.present, model)

    def _problem(self) -> Problem:
        """Learners share it while the table has room. Beyond that, each gets a new one."""
        if self._kept:
            return self._kept
        table, features = self.table, self.table.features.described
        problem = Problem(
            x=_taken(self.x, np.flatnonzero(~np.isnan(table.values[:, self.j])), self.inputs),
            y=np.searchsorted(self.present, self.y).astype(float) if self.column.categorical else self.y.copy(),
            classes=len(self.present),
            column=self.column,
            features=tuple(features[i] for i in self.inputs) or (Feature(Column("constant", "continuous"), 0.0, 1.0),),
            seed=self.seed,
            tuned=table.tuned,
            parameters=table.parameters,
            fits=self._fits,
            near=self.near,
        )
        # It will hold the features twice, and the SVM's kernel: exact for up to 2,000 rows, and else 200 columns wide.
        rows = len(problem.y)
        if (size := 2 * problem.x.nbytes + 4 * rows * (2 * rows if rows <= 2000 else 200)) <= table.room:
            self._kept, table.room = problem, table.room - size
        return problem


def note_single_value(table: TrainingTable, j: int, report_to: MethodFit | None) -> bool:
    """Whether the column has nothing to learn."""
    single = not table.varies(j)
    if single and report_to:
        name = table.columns[j].name
        report_to.notes.add(f"{name!r} had a single value in the training rows, which filled its gaps.")
    return single


def _taken(x: Floats, rows: Ints, inputs: Ints) -> Floats:
    return x.take(rows, axis=0).take(inputs, axis=1) if len(inputs) else np.zeros((len(rows), 1))


def labels(answer: Floats) -> Floats:
    """A ColumnModel's answer as cell values."""
    return answer.argmax(axis=1).astype(float) if answer.ndim == 2 else answer
