"""The rows that imputers are fitted on, encoded once for all methods."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats
from ..seeds import mix
from .base import gaps_in
from .features import Features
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
    ) -> None:
        """A limit or a median that an imputer keeps rests on at least `min_cell` patients."""
        self.columns, self.seed, self.tuned, self.parameters = tuple(columns), seed, tuned, parameters or {}
        self.values, self.min_cell, self.notes = values.copy(), min_cell, set[str]()
        for j in np.flatnonzero(np.isnan(values).all(axis=0)).tolist():
            self.values[:, j] = (columns[j].bounds or (0,))[0]
            self.notes.add(f"{columns[j].name!r} was empty in the training rows, so it was filled with a constant.")
        self.keys = mix(np.arange(len(values), dtype=np.uint64), seed)
        self.gaps = gaps_in(self.values, self.columns)
        self.shared: dict[Any, Any] = {}
        """Work that several methods need, by a name of their choosing."""

    def observed(self, j: int) -> Floats:
        return self.values[~np.isnan(self.values[:, j]), j]

    @cached_property
    def features(self) -> Features:
        return Features.of(self.columns, self.values)

    @cached_property
    def valid(self) -> ValidValues:
        return ValidValues.of(self.columns, self.values)


Table = TrainingTable
