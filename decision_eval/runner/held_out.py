"""The patients whom a fitted pipeline meets, without their outcomes."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..final.in_units import RareLevels, recoded
from ..imputers.base import Completed, Imputer
from ..numerics.arrays import Bools, Floats, Ints, Keys, row_patterns
from ..pipeline.fitted import Filler
from ..seeds import mix, seed_for
from ..store.records import PROBED_REPLICATES
from ..study.masked_cohort import MaskedCohort, ScoredRows

PROBES = 256
"""Patients whom every fold's model scores, to measure how much a refit moves a risk."""


class HeldOutPatients:
    """The masked cohort as pipelines meet it, without outcomes."""

    def __init__(self, masked: MaskedCohort, rare_levels: RareLevels | None = None) -> None:
        self.masked, self._rare_levels = masked, rare_levels or {}
        self.with_deletions = recoded(masked.without(masked.deleted), self._rare_levels)
        self.values = masked.cohort.values if masked.missing_at == "development" else self.with_deletions
        self.keys = mix(np.arange(len(self.values), dtype=np.uint64), seed_for(masked.seed, "new patients"))
        self.probes = self.values[: PROBES if masked.replicate < PROBED_REPLICATES else 0]

    @cached_property
    def redrawn(self) -> Floats | None:
        return (
            None
            if self.masked.redrawn is None
            else recoded(self.masked.without(self.masked.redrawn), self._rare_levels)
        )


class HeldOutFold:
    """One fold of them, prepared once for all methods. Each table ends with the rows whose redrawn gaps differ."""

    def __init__(self, patients: HeldOutPatients, rows: Bools, with_redrawn: bool = True) -> None:
        self.patients, self.rows, self.with_redrawn = patients, rows, with_redrawn
        self._count, self._redrawn = np.count_nonzero(rows), patients.redrawn if with_redrawn else None
        self._others_filled: dict[Imputer | None, Floats] = {}
        self._filled: dict[tuple[Imputer, Imputer | None], list[Completed]] = {}

    @cached_property
    def with_deletions(self) -> Floats:
        """With the gaps whose imputations are scored."""
        return self._with_redrawn(self.patients.with_deletions)

    @cached_property
    def values(self) -> Floats:
        """With the gaps that the model meets."""
        return (
            self.with_deletions
            if self.patients.values is self.patients.with_deletions
            else self._with_redrawn(self.patients.values)
        )

    @cached_property
    def places(self) -> Ints:
        """The `rows`, as their places in the cohort."""
        return np.flatnonzero(self.rows)

    @cached_property
    def scored(self) -> list[ScoredRows]:
        return self.patients.masked.scored_among(self.rows)

    @cached_property
    def keys(self) -> Keys:
        keys = self.patients.keys[self.rows]
        return np.concatenate([keys, keys[self._differing]])

    @cached_property
    def gaps(self) -> Bools:
        return np.isnan(self.values)

    @cached_property
    def patterns(self) -> Bools:
        """Every pattern of gaps that a pipeline for these rows will meet."""
        others = [] if self.values is self.with_deletions else [self.gaps]
        gaps = np.vstack([np.isnan(self.with_deletions), np.isnan(self.patients.probes), *others])
        return gaps[row_patterns(gaps).first_rows]

    def filled(self, filler: Filler) -> Iterator[Completed]:
        """`with_deletions`, by draw, once that is asked for.

        The last answer is kept, as methods that differ in training alone share it.
        """
        if filler.background not in self._others_filled:
            self._others_filled[filler.background] = filler.with_others_filled(self.with_deletions, self.keys)
        if (key := (filler.imputer, filler.background)) not in self._filled:
            self._filled.clear()
            self._filled[key] = list(filler.imputer.fill(self._others_filled[filler.background], self.keys))
        yield from self._filled[key]

    def by_name(self, risks: Floats) -> dict[str, Floats]:
        """A record's arrays for these patients, from a risk for each of the tables' rows."""
        as_drawn, of_differing = risks[: self._count], risks[self._count :]
        if self._redrawn is None:
            return {"risks": as_drawn}
        redrawn = as_drawn.copy()
        redrawn[self._differing] = of_differing
        return {"risks": as_drawn, "redrawn": redrawn}

    @cached_property
    def _differing(self) -> Ints:
        if (redrawn := self._redrawn) is None:
            return np.arange(0)
        return np.flatnonzero((np.isnan(redrawn[self.rows]) != np.isnan(self.patients.values[self.rows])).any(axis=1))

    def _with_redrawn(self, values: Floats) -> Floats:
        if (redrawn := self._redrawn) is None:
            return np.asfortranarray(values[self.rows])
        return np.asfortranarray(np.vstack([values[self.rows], redrawn[self.rows][self._differing]]))
