"""Multiple imputation by miceforest: chained LightGBM random forests with predictive mean matching.

The library runs the chain and trains the forests. Matching is done here, because the library's gives tied patients
the same five donors, and fails on probabilities of 0 or 1. Importing this module loads LightGBM.
"""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import Booster
from miceforest import ImputationKernel
from pydantic import PositiveInt
from scipy.spatial import KDTree
from scipy.special import logit

from ..numerics.arrays import Floats, Ints, Keys
from ..seeds import mix, seed_for, uniform
from .base import Completed, Imputer, MethodFit, gaps_in, in_rows_with_several
from .table import TrainingTable
from .valid import ValidValues

DONORS = 5
LIGHTGBM: dict[str, Any] = {"num_threads": 1, "deterministic": True, "force_col_wise": True}


class _Forest:
    """One column's forest and its donors."""

    def __init__(self, booster: Booster, x: Floats, y: Floats) -> None:
        self.booster = booster
        points, group, self.sizes = np.unique(self._position(x), axis=0, return_inverse=True, return_counts=True)
        self.tree, self.starts = KDTree(points), self.sizes.cumsum() - self.sizes
        self.y = y[np.argsort(group.ravel(), kind="stable")]

    def _position(self, x: Floats) -> Floats:
        # On a handful of rows a tree's sample can be empty, and the forest then predicts NaN: all donors tie.
        predicted = np.nan_to_num(np.reshape(self.booster.predict(x, num_threads=1), (len(x), -1)))
        if self.booster.params["objective"] == "regression":
            return predicted
        return logit(predicted.clip(1e-6, 1 - 1e-6))

    def draw(self, x: Floats, keys: Keys) -> Floats:
        """One of the nearest donors, at random among ties. `Donors` does this on a line, but classes need a space."""
        groups = self.tree.query(self._position(x), k=range(1, min(DONORS, len(self.sizes)) + 1))[1]
        rank = uniform(keys, "rank") * min(DONORS, len(self.y))
        group = groups[np.arange(len(x)), (self.sizes[groups].cumsum(axis=1) <= rank[:, None]).sum(axis=1)]
        return self.y[self.starts[group] + (uniform(keys, "tie") * self.sizes[group]).astype(int)]


class _Kernel(ImputationKernel):
    """miceforest 6.0.5, with the private methods replaced that crash or are silently wrong."""

    forests: dict[int, _Forest]

    def _get_nonmissing_index(self, variable: str) -> Ints:
        # The original counts rows in the narrowest type that holds the last gap, and so can stop at row 256.
        return np.setdiff1d(np.arange(self.shape[0]), self.na_where[variable])

    def _get_candidate_preds_mice(self, variable: str, lgbmodel: Booster, candidate_features: Any, **_: Any) -> None:
        # The original calls a private method that LightGBM 4.7 changed.
        y = self._get_nonmissing_values(variable).to_numpy(float)
        self.forests[int(variable)] = _Forest(lgbmodel, candidate_features.to_numpy(float), y)

    def _mean_match_mice(self, variable: str, bachelor_features: Any, **fitted: Any) -> pd.Series:
        self._get_candidate_preds_mice(variable, **fitted)
        keys = self._random_state.randint(2**63, size=len(bachelor_features), dtype=np.uint64)
        drawn = self.forests[int(variable)].draw(bachelor_features.to_numpy(float), keys)
        values = pd.Series(drawn, index=bachelor_features.index).astype(self.working_data[variable].dtype)
        # The original shows these to the other columns only an iteration later, which unlinks a row's several gaps.
        self.working_data.loc[values.index, variable] = values
        return values


@dataclass(frozen=True, eq=False)
class ForestImputer(Imputer):
    valid: ValidValues
    donors: Mapping[int, Floats]
    """Each column's observed values."""
    predictors: Mapping[int, list[int]]
    forests: Sequence[Mapping[int, _Forest]]
    """By draw and column."""
    iterations: int
    seed: int

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        gaps = gaps_in(values, self.valid.columns, self.donors)
        shared = in_rows_with_several(gaps, len(values))
        for draw, forests in enumerate(self.forests):
            table = _at_random(values, self.donors, keys, self.seed, draw)
            for sweep in range(self.iterations):
                due = shared if sweep else gaps
                for j in sorted(due.keys() & forests.keys()):
                    rows = due[j]
                    salted = mix(keys[rows], seed_for(self.seed, draw, sweep, j))
                    table[rows, j] = forests[j].draw(table[rows][:, self.predictors[j]], salted)
            yield self.valid.taken_from(table, values)


def _at_random(values: Floats, donors: Mapping[int, Floats], keys: Keys, seed: int, draw: int) -> Floats:
    """Gaps filled with observed values: the start of a chain, and the answer for a column with no predictors."""
    table = values.astype(float)
    for j, observed in donors.items():
        rows = np.isnan(table[:, j])
        table[rows, j] = observed[(uniform(keys[rows], seed, "start", draw, j) * len(observed)).astype(int)]
    return table


class MiceForest(MethodFit):
    def __init__(self, table: TrainingTable, *, draws: PositiveInt = 5, iterations: PositiveInt = 3) -> None:
        super().__init__()
        self.table, self.columns, self.seed = table, table.columns, table.seed
        self.draws, self.iterations, values = draws, iterations, table.values
        self.predictors = {j: found for j in range(len(self.columns)) if (found := self._predictors(values, j))}
        chained = [j for j in self.predictors if j in table.gaps]
        donors = {j: table.observed(j) for j in table.gaps if j not in self.predictors}
        self._chains: list[tuple[Floats, dict[int, _Forest]]] = []
        for draw in range(draws):
            start = _at_random(values, donors, np.arange(len(values), dtype=np.uint64), self.seed, draw)
            self._chains.append(self._chain(start, chained, draw) if chained else (start, {}))

    def training(self) -> Iterator[Completed]:
        return (self.table.valid.taken_from(completed, self.table.values) for completed, _ in self._chains)

    def for_new_patients(self, may_lack: Collection[int]) -> ForestImputer:
        predictors = {j: self.predictors[j] for j in may_lack if j in self.predictors}
        forests = [{j: self._forest(j, draw) for j in predictors} for draw in range(self.draws)]
        donors = {j: self.table.observed(j) for j in may_lack}
        return ForestImputer(self.table.valid, donors, predictors, forests, self.iterations, self.seed)

    def _predictors(self, values: Floats, j: int) -> list[int]:
        """The columns, from no later visit, that vary where column j is observed. None if j itself is constant."""
        seen = values[~np.isnan(values[:, j])]
        varies = np.fmin.reduce(seen) < np.fmax.reduce(seen)
        visit = self.columns[j].visit
        return [k for k, other in enumerate(self.columns) if k != j and other.visit <= visit and varies[[j, k]].all()]

    def _forest(self, j: int, draw: int) -> _Forest:
        completed, forests = self._chains[draw]
        if j not in forests:  # it was complete in training
            forests |= self._chain(completed, [j], draw)[1]
        return forests[j]

    def _chain(self, values: Floats, targets: list[int], draw: int) -> tuple[Floats, dict[int, _Forest]]:
        # Plain names, since LightGBM refuses brackets. Ordinal levels stay numbers, which keeps their order.
        frame = pd.DataFrame(values).rename(columns=str)
        for j, column in enumerate(self.columns):
            if column.categorical and column.kind != "ordinal":
                frame[str(j)] = pd.Categorical(values[:, j], categories=np.arange(float(len(column.levels))))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*very rare categories")
            kernel = _Kernel(
                frame,
                variable_schema={str(j): [str(k) for k in self.predictors[j]] for j in targets},
                imputation_order="roman",
                random_state=seed_for(self.seed, "miceforest", draw, targets[0]) % 2**32,
            )
        kernel.forests = {}
        kernel.mice(self.iterations if len(targets) > 1 else 1, **LIGHTGBM)
        return kernel.complete_data().to_numpy(float), kernel.forests
