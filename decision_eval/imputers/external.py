"""A user's scikit-learn imputer, which completes a whole table by itself."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.encoding import decode, encode
from ..columns import Column
from ..numerics.arrays import Floats, Keys
from .base import Completed, Imputer, MethodFit, gaps_in
from .estimators import seeded_clone
from .table import TrainingTable
from .valid import ValidValues


@dataclass(frozen=True, eq=False)
class OwnImputer(Imputer):
    valid: ValidValues
    estimators: Mapping[int, Any]
    """By visit, fitted on the columns known by then."""
    notes: set[str]
    """Those of the fit: what an estimator does with levels shows only when it fills."""

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        columns, answer = self.valid.columns, values.copy()
        gaps = gaps_in(values, columns, [j for j, column in enumerate(columns) if column.visit in self.estimators])
        for visit in sorted({columns[j].visit for j in gaps}):
            estimator, known = self.estimators[visit], _known_by(columns, visit)
            given = _frame(estimator, answer, known)
            result = estimator.transform(given.copy())
            if np.shape(result) != given.shape:
                raise ValueError("it returned a table of the wrong shape")
            if isinstance(result, pd.DataFrame) and set(result.columns) == set(given.columns):
                result = result[given.columns]
            answer[:, list(known)] = encode(result, tuple(known.values())) if _takes_categories(estimator) else result
        seen = ~np.isnan(values)
        if not np.allclose(answer[seen], values[seen], rtol=1e-5, atol=1e-8):
            raise ValueError("it changed observed cells; an imputer must not scale, encode or reorder columns")
        for j in gaps:
            if columns[j].kind == "nominal" and (answer[:, j] % 1).any():
                self.notes.add(f"It treated the unordered levels of {columns[j].name!r} as numbers; they were rounded.")
        yield self.valid.taken_from(answer, values)


class Own(MethodFit):
    def __init__(self, table: TrainingTable, estimator: Any) -> None:
        super().__init__()
        self.table, self.estimator, self._fitted = table, estimator, dict[int, Any]()

    def training(self) -> Iterator[Completed]:
        return self.for_new_patients(self.table.gaps).fill(self.table.values, self.table.keys)

    def for_new_patients(self, may_lack: Collection[int]) -> OwnImputer:
        table = self.table
        visits = sorted({table.columns[j].visit for j in may_lack})
        for visit in visits:
            if visit not in self._fitted:
                estimator = seeded_clone(self.estimator, table.seed)
                estimator.fit(_frame(estimator, table.values, _known_by(table.columns, visit)))
                self._fitted[visit] = estimator
        # Not the table's limits, which keep a positive column above zero: a user may mean to fill with zeros.
        valid = ValidValues.of(table.columns, table.values)
        return OwnImputer(valid, {visit: self._fitted[visit] for visit in visits}, self.notes)


def _known_by(columns: Sequence[Column], visit: int) -> dict[int, Column]:
    return {j: column for j, column in enumerate(columns) if column.visit <= visit}


def _takes_categories(estimator: Any) -> bool:
    return getattr(estimator, "takes_categories", False)


def _frame(estimator: Any, values: Floats, known: Mapping[int, Column]) -> pd.DataFrame:
    """Numbers under the columns' names, a level as its position, unless the estimator takes categories."""
    if _takes_categories(estimator):
        return decode(values[:, list(known)], tuple(known.values()))
    return pd.DataFrame(values[:, list(known)], columns=[column.name for column in known.values()])
