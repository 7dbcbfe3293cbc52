"""The model that the imputed values are for. The pipeline builds it, as imputers know nothing of formulas."""

from collections.abc import Callable, Collection
from typing import Protocol

import numpy as np

from ..numerics.arrays import Floats, Ints

LogLikelihood = Callable[[Floats, Ints, int, Floats], Floats]
"""(table, rows, j, candidates): by candidate and row, the row's log-likelihood with that value in column j."""


class SubstantiveModel(Protocol):
    @property
    def columns(self) -> Collection[int]:
        """The table's columns whose draws must agree with the model."""

    @property
    def outcome_columns(self) -> Collection[int]:
        """The table's columns that stand for the outcome."""

    def drawn(self, values: Floats, rng: np.random.Generator) -> LogLikelihood:
        """Fit the model to a completed table, and draw its parameters from their posterior."""
