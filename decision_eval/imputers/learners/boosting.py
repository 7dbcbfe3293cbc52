"""Gradient-boosted trees, through each library's own interface: the scikit-learn wrappers ignore thread limits."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...numerics.arrays import Floats
from ..fold import in_a_fold
from ..problem import Model, Problem
from ..sample import Sample
from .tuning import Count, Fold, FoldScorer, Learner, learn

Rate = Annotated[float, Field(gt=0, le=1)]
ROUNDS = (25, 50, 100)
SMALL_TABLE = 2_000_000
"""Rows times features squared. Below it, a fold's boosters keep their training rows, which are slow to shed."""


def xgboost(
    problem: Problem, *, rounds: Count | None = None, depth: Count | None = None, learning_rate: Rate = 0.15
) -> Model:
    """`rounds` trees of at most `depth` levels, each shrunk by `learning_rate`."""
    given = {"rounds": rounds, "depth": depth, "learning_rate": learning_rate}
    return learn(
        XGBoost, problem, problem.sample, given, {"rounds": 40, "depth": 3}, {"depth": (2, 3, 5), "rounds": ROUNDS}
    )


def lightgbm(
    problem: Problem,
    *,
    rounds: Count | None = None,
    leaves: Annotated[int, Field(ge=2, le=131_072)] | None = None,
    leaf: Count | None = None,
    learning_rate: Rate = 0.15,
) -> Model:
    """`rounds` trees of at most `leaves` leaves with at least `leaf` rows, each shrunk by `learning_rate`."""
    given = {"rounds": rounds, "leaves": leaves, "leaf": leaf, "learning_rate": learning_rate}
    # The library's 20 rows per leaf would leave a small table unsplit.
    defaults = {"rounds": 40, "leaves": 8, "leaf": min(20, max(1, len(problem.y) // 10))}
    return learn(LightGBM, problem, problem.sample, given, defaults, {"leaves": (4, 8, 16), "rounds": ROUNDS})


class Boosted(Learner):
    """What the two libraries share. Each bins the features once, and then adds a tree a round."""

    objectives: tuple[str, str, str]
    """The library's names for a number, two classes, and more."""
    booster: Any

    def __init__(self, sample: Sample, seed: int, rounds: int, **settings: Any) -> None:
        self._begin(sample, self._dataset(sample), seed, settings)
        self._boost_to(rounds)
        if not in_a_fold() or sample.x.size * sample.x.shape[1] > SMALL_TABLE:
            self.booster = self._trees_only()
        del self._data

    @classmethod
    def fold_scorer(cls, sample: Sample, seed: int) -> FoldScorer:
        """The settings tried on a fold share its binned rows, and more rounds go on from where fewer stopped."""
        dataset = lru_cache(1)(lambda fold: cls._dataset(fold.training))

        @lru_cache(1)
        def begun(fold: Fold, **settings: Any) -> Boosted:
            model = cls.__new__(cls)
            model._begin(fold.training, dataset(fold), seed, settings)
            return model

        def scores(fold: Fold, rounds: int, **settings: Any) -> Floats:
            if begun(fold, **settings).rounds > rounds:
                begun.cache_clear()
            model = begun(fold, **settings)
            model._boost_to(rounds)
            return model.scores(fold.held_x)

        return scores

    def _begin(self, sample: Sample, data: Any, seed: int, settings: dict[str, Any]) -> None:
        _, self.centre, self.scale = sample.standard
        self.classes, self.rounds, self._data = sample.classes, 0, data
        objective: dict[str, Any] = {"objective": self.objectives[self.classes == 2]}
        if self.classes > 2:
            objective = {"objective": self.objectives[2], "num_class": self.classes}
        self.booster = self._booster(objective, seed, **settings)

    def _boost_to(self, rounds: int) -> None:
        while self.rounds < rounds:
            self._add_round()
            self.rounds += 1

    def scores(self, x: Floats) -> Floats:
        if not len(x):
            return np.empty((0, self.classes or 1))
        out = np.asarray(self._raw(x), float).reshape(len(x), -1)
        if self.classes == 2:
            return np.hstack([1 - out, out])
        return out if self.classes else self.centre + self.scale * out

    @staticmethod
    def _dataset(sample: Sample) -> Any:
        """The rows in the library's form, which keeps its bins."""
        raise NotImplementedError

    def _booster(self, objective: dict[str, Any], seed: int, *args: Any, **settings: Any) -> Any:
        raise NotImplementedError

    def _add_round(self) -> None:
        raise NotImplementedError

    def _trees_only(self) -> Any:
        """The booster without the training rows and their gradients."""
        raise NotImplementedError

    def _raw(self, x: Floats) -> Any:
        raise NotImplementedError


class XGBoost(Boosted):
    objectives = "reg:squarederror", "binary:logistic", "multi:softprob"

    @staticmethod
    def _dataset(sample: Sample) -> Any:
        from xgboost import DMatrix

        return DMatrix(sample.x, sample.standard[0], weight=sample.counts, nthread=1)

    def _booster(self, objective: dict[str, Any], seed: int, depth: int, learning_rate: float) -> Any:
        from xgboost import Booster

        parameters = {"max_depth": depth, "eta": learning_rate, "nthread": 1, "validate_parameters": False}
        return Booster(objective | parameters, [self._data])

    def _add_round(self) -> None:
        self.booster.update(self._data, self.rounds)

    def _trees_only(self) -> Any:
        return self.booster[:]  # a copy of the trees, without the serialising that `reset` does

    def _raw(self, x: Floats) -> Any:
        return self.booster.inplace_predict(np.ascontiguousarray(x), validate_features=False)


class LightGBM(Boosted):
    objectives = "regression", "binary", "multiclass"

    @staticmethod
    def _dataset(sample: Sample) -> Any:
        from lightgbm import Dataset

        rows = sample.patients  # weights would not count towards a leaf's size
        return Dataset(sample.x.take(rows, axis=0), sample.standard[0][rows])

    def _booster(self, objective: dict[str, Any], seed: int, leaves: int, leaf: int, learning_rate: float) -> Any:
        from lightgbm import Booster

        parameters = objective | {"num_leaves": leaves, "min_data_in_leaf": leaf, "learning_rate": learning_rate}
        # Without XGBoost's ridge on the leaves, a rare class's Newton steps diverge.
        parameters |= {"lambda_l2": 1.0, "min_data_in_bin": min(3, leaf), "seed": seed % 2**31, "metric": "None"}
        parameters |= {"num_threads": 1, "deterministic": True, "force_row_wise": True, "verbosity": -1}
        self._data.params = parameters  # the first booster bins the rows by these; no grid varies `leaf`
        return Booster(parameters, self._data)

    def _add_round(self) -> None:
        self.booster.update()

    def _trees_only(self) -> Any:
        return self.booster.model_from_string(self.booster.model_to_string()).free_dataset()

    def _raw(self, x: Floats) -> Any:
        return self.booster.predict(x, num_threads=1)
