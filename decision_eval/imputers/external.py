"""Imputers that complete a whole table by themselves: miceforest, and a user's scikit-learn imputer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from ..cohort.encoding import decode, encode
from ..numerics.arrays import Floats, Keys
from .base import Completed, Imputer
from .estimators import seeded_clone
from .table import Table


def _checked(table: Table, values: Floats, answer: Floats) -> Completed:
    seen = ~np.isnan(values)
    if not np.allclose(answer[seen], values[seen], rtol=1e-5, atol=1e-8):
        raise ValueError("it changed observed cells; an imputer must not scale, encode or reorder columns")
    completed = Completed(values.copy())
    for j, rows in table.gaps_in(values).items():
        table.settle(completed, rows, j, answer[rows, j])
    return completed


class Forests(Imputer):
    def __init__(self, table: Table, *, draws: PositiveInt = 5, iterations: PositiveInt = 3) -> None:
        from .miceforest import MiceForest

        super().__init__(table)
        self.draws, self.forests = draws, MiceForest(table.columns, table.seed, draws=draws, iterations=iterations)
        self.completed = self.forests.fit(table.values)

    def training(self) -> Iterator[Completed]:
        return (_checked(self.table, self.table.values, draw) for draw in self.completed)

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        return (_checked(self.table, values, draw) for draw in self.forests.fill(values, keys))


class Own(Imputer):
    """The estimator gets numbers under the columns' names, a level as its position, unless it takes categories.

    It is fitted once for each visit, on the columns known by then.
    """

    def __init__(self, table: Table, estimator: Any) -> None:
        super().__init__(table)
        self.estimator, self.fitted = estimator, dict[int, Any]()
        self.categories = getattr(estimator, "takes_categories", False)

    def _frame(self, values: Floats, known: list[int]) -> pd.DataFrame:
        columns = tuple(self.table.columns[j] for j in known)
        if self.categories:
            return decode(values[:, known], columns)
        return pd.DataFrame(values[:, known], columns=[column.name for column in columns])

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        columns, answer = self.table.columns, values.copy()
        for visit in sorted({columns[j].visit for j in self.table.gaps_in(values)}):
            known = [j for j, column in enumerate(columns) if column.visit <= visit]
            if visit not in self.fitted:
                self.fitted[visit] = seeded_clone(self.estimator, self.table.seed)
                self.fitted[visit].fit(self._frame(self.table.values, known))
            given = self._frame(answer, known)
            result = self.fitted[visit].transform(given.copy())
            if np.shape(result) != given.shape:
                raise ValueError("it returned a table of the wrong shape")
            if isinstance(result, pd.DataFrame) and set(result.columns) == set(given.columns):
                result = result[given.columns]
            answer[:, known] = encode(result, tuple(columns[j] for j in known)) if self.categories else result
        for j in self.table.gaps_in(values):
            if columns[j].kind == "nominal" and (answer[:, j] % 1).any():
                self.notes.add(f"It treated the unordered levels of {columns[j].name!r} as numbers; they were rounded.")
        yield _checked(self.table, values, answer)
