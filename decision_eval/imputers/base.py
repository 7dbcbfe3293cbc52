"""What every fitted imputer offers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..columns import Column
from ..numerics.arrays import Bools, Floats, Keys

if TYPE_CHECKING:
    from .table import Table


@dataclass(eq=False)
class Completed:
    """A table with its gaps filled: one draw."""

    values: Floats
    shares: dict[int, Floats] = field(default_factory=dict)
    """Class probabilities (rows, levels) by column, where they stand in for the labels."""
    clipped: dict[int, Bools] = field(default_factory=dict)
    """By column, the rows whose imputation left the declared bounds."""


class Imputer:
    """Fitted on a Table. A row's imputations depend on that row and its key alone."""

    draws = 1

    def __init__(self, table: "Table") -> None:
        self.table = table
        self.notes: set[str] = set()
        self.chosen: dict[str, dict[str, float]] = {}
        """Tuned settings and diagnostics, by column name."""

    def training(self) -> Iterator[Completed]:
        """The rows that it was fitted on, once per draw."""
        return self.fill(self.table.values, self.table.keys)

    def for_new_patients(self, may_lack: Collection[int]) -> "Imputer":
        """What fills new patients, who may lack these columns."""
        return self

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        """New rows, once per draw."""
        raise NotImplementedError


def pool(draws: Floats, column: Column) -> Floats:
    """One value per cell from (draws, cells): the mean, or for categories the vote, a tie going to the earlier draw."""
    if len(draws) == 1:
        return draws[0]
    if not column.categorical:
        return np.clip(draws.mean(axis=0), draws.min(axis=0), draws.max(axis=0))
    votes = np.array([(draws == draw).sum(axis=0) for draw in draws])
    return draws[votes.argmax(axis=0), np.arange(draws.shape[1])]


def pool_table(draws: Sequence[Completed], columns: Sequence[Column]) -> Floats:
    stacked = (np.array([draw.values[:, j] for draw in draws]) for j in range(len(columns)))
    return np.column_stack([pool(cells, column) for cells, column in zip(stacked, columns, strict=True)])
