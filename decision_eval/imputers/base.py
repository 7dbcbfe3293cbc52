"""The two stages of every method: its fit to the training rows, and the imputer that new patients get from it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..columns import Column
from ..numerics.arrays import Bools, Floats, Ints, Keys


@dataclass(eq=False)
class Completed:
    """A table with its gaps filled: one draw."""

    values: Floats
    shares: dict[int, Floats] = field(default_factory=dict)
    """Class probabilities (rows, levels) by column, where they stand in for the labels."""
    clipped: dict[int, Bools] = field(default_factory=dict)
    """By column, the rows whose imputation left the declared bounds."""


@dataclass(frozen=True, eq=False)
class History:
    """The mean and SD of each column's imputed values as the chains ran. Levels count by their position."""

    columns: tuple[int, ...]
    means: Floats
    """Shape (draws, iterations, columns), as is `sds`."""
    sds: Floats

    def of(self, columns: Collection[int]) -> "History":
        kept = np.array([j in columns for j in self.columns], dtype=bool)
        return History(tuple(j for j in self.columns if j in columns), self.means[..., kept], self.sds[..., kept])


class Imputer(ABC):
    """Parameters only: it has no training table, and fits nothing. The registry says which methods keep donors."""

    @abstractmethod
    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        """New rows, once per draw. A row's imputations depend on that row and its key alone."""


class MethodFit(ABC):
    """A method on its training table. It fits what it is asked for, and is dropped when the pipeline is built."""

    draws = 1

    def __init__(self) -> None:
        self.notes: set[str] = set()
        self.chosen: dict[str, dict[str, float]] = {}
        """Tuned settings and diagnostics, by column name."""

    @abstractmethod
    def training(self) -> Iterator[Completed]:
        """The training rows, once per draw."""

    @abstractmethod
    def for_new_patients(self, may_lack: Collection[int]) -> Imputer:
        """Fit all that is left to fill these columns. The answers do not depend on which other columns are named."""

    def history(self) -> History | None:
        """Of the training rows' chains, for a method that runs them itself."""
        return None


def gaps_in(values: Floats, columns: Sequence[Column], fillable: Collection[int] | None = None) -> dict[int, Ints]:
    """The rows with a gap, by column, earlier visits first. An imputer names the columns that it can fill."""
    gaps = np.ascontiguousarray(np.isnan(values).T)
    incomplete = sorted(np.flatnonzero(gaps.any(axis=1)).tolist(), key=lambda j: columns[j].visit)
    if fillable is not None and (others := [columns[j].name for j in incomplete if j not in fillable]):
        raise ValueError(f"it was not fitted to fill {others[0]!r}")
    return {j: gaps[j].nonzero()[0] for j in incomplete}


def in_rows_with_several(gaps: dict[int, Ints], rows: int) -> dict[int, Ints]:
    """The gaps that share their row with another. Only those need more than one sweep."""
    count = np.zeros(rows, dtype=int)
    for lacking in gaps.values():
        count[lacking] += 1
    return {j: shared for j, lacking in gaps.items() if len(shared := lacking[count[lacking] > 1])}


def pool(draws: Floats, column: Column) -> Floats:
    """One value per cell from (draws, cells): the mean, or for categories the vote, a tie going to the earlier draw."""
    if len(draws) == 1:
        return draws[0]
    if not column.categorical:
        return np.clip(draws.mean(axis=0), draws.min(axis=0), draws.max(axis=0))
    levels = draws.astype(int) + np.arange(draws.shape[1]) * (int(draws.max(initial=0)) + 1)
    votes = np.bincount(levels.ravel())[levels]
    return draws[votes.argmax(axis=0), np.arange(draws.shape[1])]


def pool_table(draws: Sequence[Completed], columns: Sequence[Column]) -> Floats:
    stacked = (np.array([draw.values[:, j] for draw in draws]) for j in range(len(columns)))
    return np.column_stack([pool(cells, column) for cells, column in zip(stacked, columns, strict=True)])
