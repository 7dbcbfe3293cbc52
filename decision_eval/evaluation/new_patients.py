"""The patients whom a fitted pipeline meets, without their outcomes."""

from functools import cached_property

import numpy as np

from ..imputers.base import Completed, Imputer
from ..numerics.arrays import Bools, Floats, Keys
from ..pipeline.final import RareLevels, recoded
from ..pipeline.fitted import Filler
from ..seeds import mix, seed_for
from .records import PROBED_REPLICATES
from .trial import Trial

PROBES = 256
"""Patients whom every fold's model scores, to measure how much a refit moves a risk."""


class NewPatients:
    """The trial's cohort as pipelines meet it, without outcomes."""

    def __init__(self, trial: Trial, rare_levels: RareLevels | None = None) -> None:
        self._trial, self._rare_levels = trial, rare_levels or {}
        self.masked = recoded(trial.without(trial.deleted), self._rare_levels)
        self.values = trial.cohort.values if trial.missing_at == "development" else self.masked
        self.keys = mix(np.arange(len(self.values), dtype=np.uint64), seed_for(trial.seed, "new patients"))
        self.probes = self.values[: PROBES if trial.replicate < PROBED_REPLICATES else 0]

    @cached_property
    def redrawn(self) -> Floats | None:
        return (
            None
            if self._trial.redrawn is None
            else recoded(self._trial.without(self._trial.redrawn), self._rare_levels)
        )


class NewRows:
    """One fold of them, prepared once for all methods. Where gaps are redrawn, each table has the rows a second time."""

    def __init__(self, patients: NewPatients, rows: Bools) -> None:
        self.patients, self.rows = patients, rows
        self._filled: dict[tuple[Imputer, Imputer | None], list[Completed]] = {}

    @cached_property
    def masked(self) -> Floats:
        """With the gaps whose imputations are scored."""
        return self._with_redrawn(self.patients.masked)

    @cached_property
    def values(self) -> Floats:
        """With the gaps that the model meets."""
        return self.masked if self.patients.values is self.patients.masked else self._with_redrawn(self.patients.values)

    @cached_property
    def keys(self) -> Keys:
        return np.tile(self.patients.keys[self.rows], 1 if self.patients.redrawn is None else 2)

    @cached_property
    def gaps(self) -> Bools:
        return np.isnan(self.values)

    @cached_property
    def patterns(self) -> Bools:
        """Every pattern of gaps that a pipeline for these rows will meet."""
        others = [] if self.values is self.masked else [self.gaps]
        return np.vstack([np.isnan(self.masked), np.isnan(self.patients.probes), *others])

    def filled(self, filler: Filler) -> list[Completed]:
        """`masked`, by draw. The last answer is kept, as methods that differ only in training share an imputer."""
        if (key := (filler.imputer, filler.background)) not in self._filled:
            self._filled.clear()
            self._filled[key] = list(filler.fill(self.masked, self.keys))
        return self._filled[key]

    def _with_redrawn(self, values: Floats) -> Floats:
        redrawn = self.patients.redrawn
        return values[self.rows] if redrawn is None else np.vstack([values[self.rows], redrawn[self.rows]])
