"""Every method by itself, as a scikit-learn transformer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..cohort.encoding import encode, fill_frame, infer_columns
from ..columns import Column
from ..errors import InputError, unknown
from ..numerics.threads import one_thread
from ..seeds import mix, row_keys
from .base import Completed, pool_table
from .registry import METHODS, checked_parameters
from .simple import previous_visit
from .table import Table


class MethodImputer(TransformerMixin, BaseEstimator):
    """See `imputer`. It never uses `y`, and once fitted it holds the training rows."""

    takes_categories = True

    def __init__(
        self,
        method: str = "lr",
        seed: int = 1,
        tuning: str = "none",
        bounds: Mapping[str, tuple[float, float]] | None = None,
        visits: list[str] | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self.method, self.seed, self.tuning = method, seed, tuning
        self.bounds, self.visits, self.parameters = bounds, visits, parameters

    @one_thread()
    def fit(self, X: Any, y: Any = None) -> Self:
        self._check()
        frame = _frame(X)
        self.columns_ = tuple(self._declared(frame))
        values = encode(frame, self.columns_)
        if empty := [c.name for c, cells in zip(self.columns_, values.T, strict=True) if np.isnan(cells).all()]:
            raise InputError(f"Nothing can be learned about {', '.join(map(repr, empty))}: no values. Leave them out.")
        for column, cells in zip(self.columns_, values.T, strict=True):
            if column.bounds and ((cells < column.bounds[0]) | (cells > column.bounds[1])).any():
                raise InputError(
                    f"Column {column.name!r} has values outside {column.bounds}. Correct them or the bounds."
                )
        self._check_gaps(values)
        parameters = checked_parameters({self.method: self.parameters or {}})
        self.imputer_ = METHODS[self.method].fit(
            Table(self.columns_, values, self.seed, self.tuning == "paper", parameters)
        )
        next(self.imputer_.training())  # fit the incomplete columns now; others are fitted when a gap turns up
        self.feature_names_in_, self.n_features_in_ = frame.columns.to_numpy(object), frame.shape[1]
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """A copy with the gaps filled. A multiple imputation gives its pooled value."""
        frame = _frame(X)
        return self._filled(frame, pool_table(self._draws(frame), self.columns_))

    def draws(self, X: Any) -> list[pd.DataFrame]:
        """One completed copy per draw."""
        frame = _frame(X)
        return [self._filled(frame, draw.values) for draw in self._draws(frame)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        flags = [f"{self.columns_[j].name} missing" for j in self._flagged()]
        return np.array([*self.feature_names_in_, *flags], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    @one_thread()
    def _draws(self, frame: pd.DataFrame) -> list[Completed]:
        check_is_fitted(self)
        values = encode(frame, self.columns_)
        self._check_gaps(values)
        return list(self.imputer_.fill(values, mix(row_keys(values), self.imputer_.table.seed % 2**63)))

    def _filled(self, frame: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
        filled = fill_frame(frame, self.columns_, values)
        for j in self._flagged():
            filled[f"{self.columns_[j].name} missing"] = np.isnan(encode(frame, [self.columns_[j]])[:, 0]).astype(int)
        return filled

    def _flagged(self) -> list[int]:
        return list(self.imputer_.table.gaps) if self.method == "indicator" else []

    def _check(self) -> None:
        if self.method not in METHODS:
            raise InputError(unknown("method", self.method, METHODS))
        if not METHODS[self.method].fills:
            raise InputError(f"Method {self.method!r} changes the model and imputes nothing. Use it in compare().")
        if self.tuning not in ("none", "paper"):
            raise InputError(unknown("tuning", self.tuning, ["none", "paper"]))

    def _check_gaps(self, values: np.ndarray) -> None:
        needs = METHODS[self.method].needs
        if "visits" in needs and not any(
            previous_visit(self.columns_, j) is not None for j in range(len(self.columns_))
        ):
            raise InputError(f"Method {self.method!r} needs visits: give visits=[first column, second column, ...].")
        gaps = np.isnan(values).any(axis=0)
        if "bounds" in needs and (
            free := [c.name for c, gap in zip(self.columns_, gaps, strict=True) if gap and not c.bounds]
        ):
            raise InputError(f"Method {self.method!r} needs bounds for {free}: give bounds={{column: (low, high)}}.")

    def _declared(self, frame: pd.DataFrame) -> list[Column]:
        columns, visits = {column.name: column for column in infer_columns(frame)}, list(self.visits or ())
        if problems := [
            unknown("column", name, columns) for name in (*(self.bounds or ()), *visits) if name not in columns
        ]:
            raise InputError(*problems)
        for name, (low, high) in (self.bounds or {}).items():
            kind = "continuous" if columns[name].categorical else columns[name].kind
            columns[name] = Column(name, kind, bounds=(float(low), float(high)))
        for visit, name in enumerate(visits):
            columns[name] = replace(columns[name], visit=visit, score=visits[0])
        return list(columns.values())


def imputer(
    method: str,
    *,
    seed: int = 1,
    tuning: str = "none",
    bounds: Mapping[str, tuple[float, float]] | None = None,
    visits: list[str] | None = None,
    **parameters: Any,
) -> MethodImputer:
    """A method as a scikit-learn transformer, DataFrame in and out.

    `bounds` maps a score's column to (low, high), `visits` lists one score's columns in order of time, and
    `parameters` are the method's own settings.
    """
    transformer = MethodImputer(method, seed, tuning, bounds, visits, parameters or None)
    transformer._check()
    return transformer


def _frame(table: Any) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
