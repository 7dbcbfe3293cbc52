"""The model that the imputed values are for. The pipeline builds it, as imputers know nothing of formulas."""

from collections.abc import Collection
from typing import Protocol

from ..numerics.arrays import Floats, Ints
from ..seeds import Generators


class DrawnModel(Protocol):
    """The model under each draw's parameters, with the draws' completed tables, which it keeps up to date."""

    def choose(self, j: int, candidates: Floats, rngs: Generators) -> Ints:
        """Give each of column j's gaps one of its candidates, in proportion to the likelihood of the row's outcome.

        `candidates` has the shape (candidates, draws, gaps), with the current values first. Returns the chosen
        ones' places in the flattened `candidates`.
        """

    def put(self, j: int, cells: Floats) -> None:
        """Give column j's gaps these values, of shape (draws, gaps)."""


class SubstantiveModel(Protocol):
    @property
    def columns(self) -> Collection[int]:
        """The table's columns whose draws must agree with the model."""

    @property
    def outcome_columns(self) -> Collection[int]:
        """The table's columns that stand for the outcome."""

    def drawn(self, values: Floats, rngs: Generators) -> DrawnModel:
        """Fit the model to each draw's completed table, and draw from its posterior. It may keep `values`."""
