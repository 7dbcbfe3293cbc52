"""Real gaps outside the targets. Regressions without the targets or the outcome fill them, alike for every method."""

import threading
from functools import cached_property, lru_cache

import numpy as np

from ..columns import Column
from ..imputers.base import Imputer, MethodFit
from ..imputers.registry import BACKGROUND, METHODS
from ..imputers.table import TrainingTable
from ..numerics.arrays import Floats

LARGEST_KEPT = 50_000
"""Cells in a fold's table that is kept for the other scenarios."""
FOLDS_KEPT = 16
"""Tasks come replicate by replicate, so only the latest one's folds are needed."""


class Background:
    def __init__(self, table: TrainingTable) -> None:
        """`table` has the training rows' columns outside the targets."""
        table.room = 0  # a single learner meets each column, so none is worth keeping ready for the next
        self.table = table
        self.filled: Floats = next(self._fit.training()).values if table.gaps else table.values
        self._imputers: dict[tuple[int, ...], Imputer] = {}

    def imputer(self, may_lack: tuple[int, ...]) -> Imputer | None:
        """For new patients who may lack these of the table's columns. None if they have them all."""
        if may_lack and may_lack not in self._imputers:
            self._imputers[may_lack] = self._fit.for_new_patients(may_lack)
        return self._imputers.get(may_lack)

    @cached_property
    def _fit(self) -> MethodFit:
        fit = METHODS[BACKGROUND].fit(self.table)
        self.table.shared.clear()  # it would refer back to the fit, and both would last until a collection
        return fit


def shared_by_scenarios(columns: tuple[Column, ...], values: Floats, min_cell: int, log_scale: bool) -> Background:
    """A fold's. Scenarios differ only in the targets, so all those of a replicate can use one fit.

    It draws nothing, so it needs no seed. It goes on fitting as it is asked, so each thread has its own.
    """
    return _latest(threading.get_ident(), columns, values.tobytes(), len(values), min_cell, log_scale)


@lru_cache(FOLDS_KEPT)
def _latest(
    _thread: int, columns: tuple[Column, ...], cells: bytes, rows: int, min_cell: int, log_scale: bool
) -> Background:
    values = np.frombuffer(cells).reshape(rows, len(columns))
    return Background(TrainingTable(columns, values, seed=0, min_cell=min_cell, log_scale=log_scale))
