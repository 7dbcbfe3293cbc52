"""The development patients, prepared once for all methods."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ..imputers.base import Imputer
from ..imputers.registry import BACKGROUND, METHODS
from ..imputers.table import TrainingTable
from ..numerics.arrays import Floats
from ..seeds import seed_for
from .design import Design
from .fitted import Filler
from .recipe import Recipe


class Training:
    """Real gaps outside the targets are filled first, by regression without the targets or the outcome, and so alike
    for the reference and every method.
    """

    def __init__(self, recipe: Recipe, values: Floats, y: Floats | None, seed: int) -> None:
        self.recipe, self.y, self.seed = recipe, y, seed
        others = recipe.others
        self.background = TrainingTable([recipe.columns[j] for j in others], values[:, others], seed)
        if np.isnan(values[:, others]).any():
            values = values.copy()
            values[:, others] = next(METHODS[BACKGROUND].fit(self.background).training()).values
        self.gaps = np.isnan(values)
        self.table = TrainingTable(recipe.columns, values, seed, recipe.tuned, recipe.parameters)
        self._background_imputers: dict[tuple[int, ...], Imputer] = {}

    @cached_property
    def with_outcome(self) -> TrainingTable:
        """The table, followed by what imputers may see of the outcome."""
        recipe = self.recipe
        shown = list(recipe.outcome.for_imputers(self.y)) if recipe.outcome and self.y is not None else []
        if not shown:
            return self.table
        columns = (*recipe.columns, *(column for column, _ in shown))
        values = np.column_stack([self.table.values, *(cells for _, cells in shown)])
        return TrainingTable(columns, values, seed_for(self.seed, "y"), recipe.tuned, recipe.parameters)

    @cached_property
    def design(self) -> Design:
        assert self.recipe.modelling
        return self.recipe.modelling.design(self.recipe.columns, self.table.values)

    def filler(self, imputer: Imputer, may_lack: Collection[int]) -> Filler:
        """For new patients who may lack these columns. `imputer` was fitted on `table`, without the outcome."""
        others = self.recipe.others
        lacking = tuple(place for place, j in enumerate(others) if j in may_lack)
        if lacking and lacking not in self._background_imputers:
            self._background_imputers[lacking] = METHODS[BACKGROUND].fit(self.background).for_new_patients(lacking)
        for_targets = imputer.for_new_patients([j for j in self.recipe.targets if j in may_lack])
        return Filler(tuple(others), self._background_imputers.get(lacking), for_targets)

    def release(self) -> None:
        """Drop the shared fits. They refer back to their table, so they would outlive the fold until a collection."""
        for table in (self.background, self.table, vars(self).get("with_outcome", self.table)):
            table.shared.clear()
