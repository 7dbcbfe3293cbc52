"""Gradient-boosted trees, through each library's own interface: the scikit-learn wrappers ignore thread limits."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ...numerics.arrays import Floats
from ..problem import Model, Problem
from .sample import Sample
from .tuning import Count, Learner, learn

Rate = Annotated[float, Field(gt=0, le=1)]
ROUNDS = (25, 50, 100)


def xgboost(
    problem: Problem, *, rounds: Count | None = None, depth: Count | None = None, learning_rate: Rate = 0.15
) -> Model:
    given = {"rounds": rounds, "depth": depth, "learning_rate": learning_rate}
    sample = Sample.of(problem.x, problem.y, problem.classes)
    return learn(XGBoost, problem, sample, given, {"rounds": 40, "depth": 3}, {"depth": (2, 3, 5), "rounds": ROUNDS})


def lightgbm(
    problem: Problem,
    *,
    rounds: Count | None = None,
    leaves: Annotated[int, Field(ge=2, le=131_072)] | None = None,
    leaf: Count | None = None,
    learning_rate: Rate = 0.15,
) -> Model:
    given = {"rounds": rounds, "leaves": leaves, "leaf": leaf, "learning_rate": learning_rate}
    # The library's 20 rows per leaf would leave a small table unsplit.
    defaults = {"rounds": 40, "leaves": 8, "leaf": min(20, max(1, len(problem.y) // 10))}
    sample = Sample.of(problem.x, problem.y, problem.classes)
    return learn(LightGBM, problem, sample, given, defaults, {"leaves": (4, 8, 16), "rounds": ROUNDS})


class Boosted(Learner):
    def _prepare(self, sample: Sample, objectives: tuple[str, str, str]) -> tuple[Floats, dict[str, object]]:
        """The labels, and the parameters that say whether they are a number, two classes or more."""
        y, self.centre, self.scale = sample.standard
        self.classes = sample.classes
        if self.classes > 2:
            return y, {"objective": objectives[2], "num_class": self.classes}
        return y, {"objective": objectives[self.classes == 2]}

    def _raw(self, x: Floats) -> Floats:
        raise NotImplementedError

    def scores(self, x: Floats) -> Floats:
        if not len(x):
            return np.empty((0, self.classes or 1))
        out = np.asarray(self._raw(x), float).reshape(len(x), -1)
        if self.classes == 2:
            return np.hstack([1 - out, out])
        return out if self.classes else self.centre + self.scale * out


class XGBoost(Boosted):
    def __init__(self, sample: Sample, seed: int, rounds: int, depth: int, learning_rate: float) -> None:
        import xgboost as library

        y, parameters = self._prepare(sample, ("reg:squarederror", "binary:logistic", "multi:softprob"))
        data = library.DMatrix(sample.x, y, weight=sample.counts, nthread=1)
        parameters |= {"max_depth": depth, "eta": learning_rate, "nthread": 1}
        booster = library.Booster(parameters, [data])
        for iteration in range(rounds):
            booster.update(data, iteration)
        self.booster = booster.reset()

    def _raw(self, x: Floats) -> Floats:
        return self.booster.inplace_predict(np.ascontiguousarray(x))


class LightGBM(Boosted):
    def __init__(self, sample: Sample, seed: int, rounds: int, leaves: int, leaf: int, learning_rate: float) -> None:
        import lightgbm as library

        y, parameters = self._prepare(sample, ("regression", "binary", "multiclass"))
        parameters |= {"num_leaves": leaves, "min_data_in_leaf": leaf, "learning_rate": learning_rate}
        # Without XGBoost's ridge on the leaves, a rare class's Newton steps diverge.
        parameters |= {"lambda_l2": 1.0, "min_data_in_bin": min(3, leaf), "seed": seed % 2**31}
        parameters |= {"num_threads": 1, "deterministic": True, "force_row_wise": True, "verbosity": -1}
        rows = sample.patients  # weights would not count towards a leaf's size
        self.booster = library.train(parameters, library.Dataset(sample.x[rows], y[rows]), rounds)

    def _raw(self, x: Floats) -> Floats:
        return np.asarray(self.booster.predict(x, num_threads=1))
