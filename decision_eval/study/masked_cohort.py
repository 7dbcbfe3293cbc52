"""One replicate of one scenario: a cohort with its folds and its deleted cells."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..cohort.cohort import Cohort
from ..numerics.arrays import Bools, Floats, Ints
from ..pipeline.recipe import Recipe


class ScoredRows(NamedTuple):
    """Those of some rows in which one target's imputation is kept."""

    in_cohort: Ints
    among_rows: Ints


@dataclass(frozen=True, eq=False)
class MaskedCohort:
    """Masks have a row per patient, and a column per target."""

    cohort: Cohort
    recipe: Recipe
    folds: Ints
    seed: int
    deleted: Bools
    scored: Bools
    """The cells whose imputations are kept: the deleted ones, or under as-is the real gaps."""
    redrawn: Bools | None = None
    missing_at: Literal["both", "development", "deployment"] = "both"
    is_reference: bool = False
    replicate: int = 0
    final_seed: int = 0
    """That of the study's final pipeline, so that a fit on the whole cohort is the one that users get."""

    def scored_among(self, rows: Bools) -> list[ScoredRows]:
        """By target."""
        places = np.flatnonzero(rows)
        among_rows = [own.nonzero()[0] for own in self.scored.take(places, axis=0).T]
        return [ScoredRows(places[own], own) for own in among_rows]

    def without(self, cells: Bools) -> Floats:
        values = self.cohort.values.copy()
        values[:, self.cohort.targets] = np.where(cells, np.nan, values[:, self.cohort.targets])
        return values
