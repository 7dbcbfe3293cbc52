"""A patient's risk as the mean over the values that their blanks could have.

The risk at the average value is not the average risk: where events are the minority, it is too low.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..imputers.base import Completed
from ..imputers.fold import shared_by_methods
from ..imputers.integrated.distribution import NUMBERS_AT_ONCE, BlankDistribution, Completions
from ..numerics.arrays import Bools, Floats
from .design import Design
from .strategies import Strategy


@dataclass(frozen=True, eq=False)
class Averaging:
    distribution: BlankDistribution
    columns: tuple[int, ...]
    """The model's columns whose blanks are averaged over. A method fills its targets itself, unless it integrates."""
    unread: tuple[int, ...] = ()
    """Columns that the method does without. They count as blank, whatever a patient's record holds."""

    def risk(self, design: Design, strategy: Strategy, draws: Sequence[Completed], gaps: Bools) -> Floats:
        """`draws` are the patients as the method completed them. Their values in the blanks of `columns` are unused."""
        known, risk = np.where(gaps, np.nan, draws[0].values), np.empty(len(gaps))
        known[:, self.unread] = np.nan
        distribution, batches = self.distribution, self._batches(design, known)
        name = tuple(distribution.conditionals.values()), tuple(distribution.draws), self.columns, id(design)
        for batch in shared_by_methods(name, known, max(distribution.draws), batches):
            risk[batch.patients] = batch.means(strategy.risk(batch.matrices(draws), batch.gaps))
        return risk

    def _batches(self, design: Design, known: Floats) -> Iterator["_Batch"]:
        """Every patient is in one. Those without a blank in `columns` have a single completion: their own values."""
        whole = np.flatnonzero(~np.isnan(known[:, self.columns]).any(axis=1))
        waiting = [Completions(whole, 1, Completed(known[whole]))] if len(whole) else []
        for completions in self.distribution.completions(known, self.columns):
            if waiting and sum(part.table.values.size for part in (*waiting, completions)) > NUMBERS_AT_ONCE:
                yield _Batch(design, waiting, known, self.columns)
                waiting = []
            waiting.append(completions)
        yield _Batch(design, waiting, known, self.columns)


class _Batch:
    """Some patients' completions as one design matrix, into which each method writes its own imputations."""

    def __init__(self, design: Design, parts: Sequence[Completions], known: Floats, averaged: Sequence[int]) -> None:
        self.patients = np.concatenate([part.rows for part in parts])
        self._counts = np.concatenate([np.full(len(part.rows), part.draws) for part in parts])
        self._starts = np.cumsum(self._counts) - self._counts
        self._patient_of_row = self.patients.repeat(self._counts)
        blank = np.isnan(known[self.patients])
        self.gaps = blank.repeat(self._counts, axis=0)
        """By row, the cells that are blank in `known`: the patient's gaps, and any columns that are unread."""
        self._design, self._table = design, _stacked([part.table for part in parts])
        self._x = design.matrix(self._table)
        lacking = np.flatnonzero(blank.any(axis=0)).tolist()
        self._filled = [j for j in lacking if j not in averaged and design.columns_of([j])]

    def matrices(self, draws: Sequence[Completed]) -> Iterator[Floats]:
        """With each draw's values of the columns that the method fills. Each overwrites the last."""
        table = self._table
        for draw in draws if self._filled else draws[:1]:
            for j in self._filled:
                table.values[:, j] = draw.values[:, j].take(self._patient_of_row)
                table.shares.pop(j, None)
                if j in draw.shares:
                    table.shares[j] = draw.shares[j].take(self._patient_of_row, axis=0)
            yield self._design.update(self._x, table, self._filled)

    def means(self, risks: Floats) -> Floats:
        """For each of `patients`, from a risk for each row."""
        return np.add.reduceat(risks, self._starts) / self._counts


def _stacked(tables: Sequence[Completed]) -> Completed:
    """One below another. Where only some have shares for a column, the others' levels become shares of 0 and 1."""
    if len(tables) == 1:
        return tables[0]
    levels = {j: np.arange(shares.shape[1]) for table in tables for j, shares in table.shares.items()}
    shares = {
        j: np.hstack([own.shares[j].T if j in own.shares else own.values[:, j] == marked[:, None] for own in tables]).T
        for j, marked in levels.items()
    }
    return Completed(np.hstack([table.values.T for table in tables]).T, shares)
