"""The rows that imputers are fitted on, encoded once for all methods."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats, Ints
from ..seeds import mix
from .base import gaps_in
from .features import Features
from .scales import extremes, positive_floor, suits_log_scale
from .substantive import SubstantiveModel
from .valid import ValidValues


class TrainingTable:
    def __init__(
        self,
        columns: Sequence[Column],
        values: Floats,
        seed: int,
        tuned: bool = False,
        parameters: Mapping[str, Mapping[str, Any]] | None = None,
        min_cell: int = 5,
        transformed: Collection[str] = (),
        substantive: SubstantiveModel | None = None,
        log_scale: bool = True,
    ) -> None:
        """A limit that an imputer keeps rests on at least `min_cell` patients.

        `transformed` names the columns that the outcome's model takes a logarithm, root or spline of. Without
        `log_scale`, every column is modelled on its own scale, and only those are kept above zero.
        """
        names = {column.name for column in columns}
        # Without all its parts, a derived column is a column like any other.
        self.columns = tuple(
            c if not c.derived or names >= {*c.derived.parts} else replace(c, derived=None) for c in columns
        )
        self.seed, self.tuned, self.parameters = seed, tuned, parameters or {}
        self.transformed, self.substantive, self.log_scale = transformed, substantive, log_scale
        self.values = values.copy("F")
        """Stored column by column, as nearly all work on it and on its completed copies goes down a column."""
        self.min_cell, self.notes = min_cell, set[str]()
        self.empty = np.flatnonzero(np.isnan(self.values).all(axis=0)).tolist()
        for j in self.empty:
            self.values[:, j] = (columns[j].bounds or (0,))[0]
            self.notes.add(f"{columns[j].name!r} was empty in the training rows, so all its gaps got the same value.")
        self.keys = mix(np.arange(len(values), dtype=np.uint64), seed)
        self.gaps = gaps_in(self.values, self.columns)
        self.shared: dict[Any, Any] = {}
        """Work that several methods need, by a name of their choosing."""
        self.room = 100_000_000
        """Bytes that are left for the columns' learning problems, which are only kept to save time."""
        self.outcome_groups: Ints | None = None
        """By row, 1 for an event and else 0, for a method that allows for gaps being more common in one group."""
        self._modelled: dict[int, Floats] = {}
        self._inputs: dict[int, Ints] = {}
        self._varies: dict[int, bool] = {}

    def observed(self, j: int) -> Floats:
        column = self.values[:, j]
        return column[~np.isnan(column)]

    def modelled(self, j: int) -> Floats:
        """The observed values on the column's model scale."""
        if j not in self._modelled:
            self._modelled[j] = self.features.modelled(j, self.observed(j))
        return self._modelled[j]

    def varies(self, j: int) -> bool:
        """Whether the column has more than one observed value."""
        if j not in self._varies:
            self._varies[j] = bool(self.modelled(j).min() < self.modelled(j).max())
        return self._varies[j]

    def inputs(self, j: int) -> Ints:
        """The features that column j is regressed on."""
        if j not in self._inputs:
            self._inputs[j] = self._allowed_inputs(j)
        return self._inputs[j]

    def _allowed_inputs(self, j: int) -> Ints:
        return self.features.inputs(j)

    def extremes(self, j: int) -> tuple[Floats, Floats]:
        """The column's few lowest values and its few highest, to make limits from."""
        return extremes(self.observed(j), self.min_cell)

    def mean(self, j: int) -> float:
        return float(self.observed(j).mean())

    def median(self, j: int) -> float:
        ordered = np.sort(self.observed(j))  # several times as quick as `np.median`
        return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2

    @cached_property
    def features(self) -> Features:
        return self._exact_features

    @cached_property
    def _exact_features(self) -> Features:
        return Features.of(self.columns, self.values, self._positive[0] * np.isfinite(self._positive[1]))

    @cached_property
    def valid(self) -> ValidValues:
        valid, (floors, ceilings) = ValidValues.of(self.columns, self.values), self._positive
        low = np.where(floors > 0, np.maximum(valid.low, floors), valid.low)
        return replace(valid, low=low, high=np.minimum(valid.high, ceilings))

    @cached_property
    def _positive(self) -> tuple[Floats, Floats]:
        """Each positive column's floor, else 0, and a ceiling for each on the log scale, else infinity."""
        floors, ceilings = np.zeros(len(self.columns)), np.full(len(self.columns), np.inf)
        for j in np.flatnonzero(~(self.values <= 0).any(axis=0)).tolist():
            column, observed = self.columns[j], self.observed(j)
            if self.log_scale or column.name in self.transformed:
                floors[j] = positive_floor(column, observed)
            if self.log_scale and suits_log_scale(column, observed):
                # An exponential would carry an odd patient far beyond the rest.
                ceilings[j] = self.extremes(j)[1].sum()
        return floors, ceilings
