"""MICE's column model: Bayesian linear regression with type 1 predictive mean matching (van Buuren 2018, 3.4)."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from pydantic import PositiveInt
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import ndtri

from ..columns import Column
from ..numerics.arrays import Floats, Keys
from ..seeds import rng_for, seed_for, uniform
from .base import Completed, Imputer, MethodFit, pool_table
from .matching import Donors
from .multiple import Multiple
from .problem import Model, Problem
from .table import TrainingTable

RIDGE = 1e-5
"""Relative to each feature's sum of squares, as in R's mice. It makes collinear features harmless."""


class Posterior:
    """Linear regression under the flat prior."""

    def __init__(self, x: Floats, y: Floats, seed: int) -> None:
        self.seed, self.n, self.centre, self.mean = seed, len(y), np.ones(len(y)) @ x / len(y), y.mean()
        centred = x - self.centre
        gram = centred.T @ centred
        varies = gram.diagonal() > 1e-12 * self.n
        gram.flat[:: len(gram) + 1] = np.where(varies, gram.diagonal() * (1 + RIDGE), 1.0)
        self.root = dtrtri(dpotrf(gram)[0])[0] * varies[:, None]
        self.coef = self.root @ (self.root.T @ (centred.T @ (y - self.mean)))
        self.fitted = self.mean + centred @ self.coef
        self.squares, self.freedom = float(np.sum((y - self.fitted) ** 2)), max(self.n - 1 - int(varies.sum()), 1)
        self._drawn: dict[int, tuple[float, Floats, float]] = {}

    def draw(self, x: Floats, draw: int) -> tuple[Floats, float]:
        """The rows' means, and the residual SD, under one draw of the parameters."""
        if draw not in self._drawn:
            rng = rng_for(self.seed, "parameters", draw)
            sigma = np.sqrt(self.squares / rng.chisquare(self.freedom))
            coef = self.coef + sigma * (self.root @ rng.standard_normal(len(self.coef)))
            self._drawn[draw] = self.mean + sigma * rng.normal() / np.sqrt(self.n) - self.centre @ coef, coef, sigma
        intercept, coef, sigma = self._drawn[draw]
        return intercept + x @ coef, sigma


class Matched(Model):
    def __init__(self, x: Floats, y: Floats, classes: int, donors: int, seed: int) -> None:
        self.y, self.classes, self.posterior = y, classes, Posterior(x, y, seed)
        self.donors = Donors(self.posterior.fitted, donors, seed)

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        values = self.y[self.donors.one(self.posterior.draw(x, draw)[0], keys, draw)]
        return np.eye(self.classes)[values.astype(int)] if self.classes else values


class Nominal(Model):
    """Unordered levels, as a run of yes-or-no matches: the rarest level against the rest, then the next."""

    def __init__(self, problem: Problem, donors: int) -> None:
        self.order = np.argsort(np.bincount(problem.y.astype(int)), kind="stable")
        x, y, self.steps = problem.x, problem.y, []
        for level in self.order[:-1]:
            self.steps.append(Matched(x, (y == level).astype(float), 0, donors, seed_for(problem.seed, level)))
            x, y = x[y != level], y[y != level]

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        answers = [step.predict(x, keys, draw) for step in self.steps]
        return np.eye(len(self.order))[self.order[np.argmax([*answers, np.ones(len(x))], axis=0)]]


class Normal(Model):
    def __init__(self, problem: Problem) -> None:
        self.posterior = Posterior(problem.x, problem.y, problem.seed)

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        means, sigma = self.posterior.draw(x, draw)
        return means + sigma * ndtri(np.maximum(uniform(keys, self.posterior.seed, "noise", draw), 2.0**-54))


def mice(problem: Problem, donors: int = 5) -> Model:
    if problem.classes > 2 and problem.column.kind == "nominal":
        return Nominal(problem, donors)
    return Matched(problem.x, problem.y, problem.classes, donors, problem.seed)


@dataclass(frozen=True, eq=False)
class AveragedImputer(Imputer):
    columns: tuple[Column, ...]
    multiple: Imputer

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        yield Completed(pool_table(list(self.multiple.fill(values, keys)), self.columns))


class Averaged(MethodFit):
    """One table from a multiple imputation: each cell's mean or vote."""

    def __init__(self, table: TrainingTable, multiple: MethodFit) -> None:
        super().__init__()
        self.table, self.multiple, self.notes = table, multiple, multiple.notes

    def training(self) -> Iterator[Completed]:
        yield Completed(pool_table(list(self.multiple.training()), self.table.columns))

    def for_new_patients(self, may_lack: Collection[int]) -> AveragedImputer:
        return AveragedImputer(self.table.columns, self.multiple.for_new_patients(may_lack))


def _column_model(matches: int, normal: bool, problem: Problem, **_: object) -> Model:
    return Normal(problem) if normal and not problem.classes else mice(problem, matches)


def imputer(
    table: TrainingTable,
    *,
    draws: PositiveInt = 20,
    iterations: PositiveInt | None = None,
    donors: PositiveInt = 5,
    numbers: Literal["matching", "normal"] = "matching",
    pool: Literal["models", "values"] = "models",
) -> MethodFit:
    learner = partial(_column_model, donors, numbers == "normal")
    chains = Multiple(table, "mice", learner, draws, iterations or (50 if table.tuned else 10))
    return Averaged(table, chains) if pool == "values" else chains
