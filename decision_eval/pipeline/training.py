"""The development patients, prepared once for all methods."""

import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from ..imputers.base import MethodFit
from ..imputers.integrated.distribution import DRAWS_IN_FOLDS, BlankDistribution
from ..imputers.registry import FOR_BLANKS, METHODS, USUAL_PRACTICE, Method
from ..imputers.shared_table import SharedTable
from ..imputers.table import TrainingTable
from ..numerics.arrays import Floats
from ..outcomes import Observed
from ..seeds import rng_for
from .averaging import Averaging
from .background import LARGEST_KEPT, Background, shared_by_scenarios
from .candidate_rows import CandidateRows
from .compatible import is_additive_and_straight, with_outcome
from .design import Design
from .fitted import Filler
from .modelling import Regression, RiskModel
from .recipe import Recipe


class Training:
    """Real gaps outside the targets are filled first, by regression without the targets or the outcome, and so alike
    for the reference and every method. Only a method that integrates takes them as they are.
    """

    def __init__(self, recipe: Recipe, values: Floats, y: Floats | None, seed: int, is_fold: bool = False) -> None:
        """A fold's risks only go into means over patients, so they are averaged over fewer draws."""
        self.recipe, self.y, self.seed, self._is_fold = recipe, y, seed, is_fold
        others = recipe.others
        table_of = partial(SharedTable, recipe.gate) if recipe.gate else TrainingTable
        columns, outside = tuple(recipe.columns[j] for j in others), values[:, others]
        self._unfilled = values if np.isnan(outside).any() else None
        if is_fold and not recipe.gate and outside.size <= LARGEST_KEPT:
            self.background = shared_by_scenarios(columns, outside, recipe.min_cell, recipe.log_scale)
        else:
            table = table_of(columns, outside, seed, min_cell=recipe.min_cell, log_scale=recipe.log_scale)
            self.background = Background(table)
        if self._unfilled is not None:
            values = values.copy()
            values[:, others] = self.background.filled
        self.gaps = np.isnan(values)
        terms = recipe.modelling.terms if recipe.modelling else ()
        transformed = {factor.column for term in terms for factor in term if factor.steps}
        self._table_of: Callable[[Floats], TrainingTable] = partial(
            table_of,
            recipe.columns,
            seed=seed,
            tuned=recipe.tuned,
            parameters=recipe.parameters,
            min_cell=recipe.min_cell,
            transformed=transformed,
            log_scale=recipe.log_scale,
        )
        self.table = self._table_of(values)

    def table_for(self, method: Method, apparent: bool = False) -> TrainingTable:
        """The table that the method's imputer is fitted on, to complete the training rows."""
        if method.integrates:
            return self.as_recorded
        return self.with_outcome if method.uses_outcome(apparent) else self.table

    @cached_property
    def as_recorded(self) -> TrainingTable:
        """With all its gaps, those outside the targets too."""
        table, modelling = (
            self.table if self._unfilled is None else self._table_of(self._unfilled),
            self.recipe.modelling,
        )
        if modelling and modelling.refits and self.y is not None and not modelling.outcome.derived_from:
            table.outcome_groups = np.nan_to_num(modelling.outcome.events(self.y)).astype(int)
        return table

    @cached_property
    def with_outcome(self) -> TrainingTable:
        """The table, followed by what imputers may see of the outcome."""
        modelling = self.recipe.modelling
        if not modelling or self.y is None:
            return self.table
        # For a plain sum of predictors, the outcome as one more column serves as well, at a fraction of the cost.
        compatible = modelling.refits and not is_additive_and_straight(modelling.terms)
        return with_outcome(self.table, modelling.outcome, self.y, modelling.terms if compatible else ())

    @cached_property
    def design(self) -> Design:
        assert self.recipe.modelling
        return self.recipe.modelling.design(self.recipe.columns, self.table.values)

    @cached_property
    def model_columns(self) -> frozenset[int]:
        return frozenset[int]().union(*self.design.sources) if self.recipe.modelling else frozenset()

    @cached_property
    def model_targets(self) -> tuple[int, ...]:
        return tuple(sorted(self.model_columns.intersection(self.recipe.targets)))

    @cached_property
    def candidate_rows(self) -> CandidateRows:
        table, outcome = self.as_recorded, self.recipe.outcome
        assert outcome and self.y is not None
        wanted = self.model_columns | {j for j, c in enumerate(table.columns) if c.name in outcome.derived_from}
        distribution, rng = self._distribution(table.gaps), rng_for(self.seed, "candidates")
        return CandidateRows.drawn(distribution, table.values, wanted, self.design, outcome, self.y, rng)

    @cached_property
    def terms_of_targets(self) -> set[str]:
        return {self.design.names[i] for i in self.design.columns_of(self.recipe.targets)}

    @cached_property
    def observed(self) -> Observed:
        assert self.recipe.outcome and self.y is not None
        return self.recipe.outcome.observed(self.y)

    @cached_property
    def usual_model(self) -> RiskModel | None:
        """The regression with a typical value in each gap. Every method's is close to it, so their fits start there."""
        modelling = self.recipe.modelling
        if not isinstance(modelling, Regression) or self.y is None:
            return None
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # each method meets the cause itself
            completed = next(METHODS[USUAL_PRACTICE].fit(self.table).training())
            x = self.table.shared[Design] = self.design.matrix(completed)
            y = modelling.outcome.of_draw(self.y, self.recipe.columns, completed.values)
            return modelling.fit(x, y, self.design.names, self.seed, None, 1.0)
        return None

    def filler(self, method: Method, may_lack: Collection[int], fit: MethodFit | None = None) -> Filler:
        """For new patients who may lack these columns. `fit` is the method's on `table`, if that is at hand."""
        if method.integrates:
            return Filler((), None, self._distribution(may_lack), self._averaging(method, may_lack))
        others, fit = self.recipe.others, fit or method.fit(self.table)
        lacking = tuple(place for place, j in enumerate(others) if j in may_lack)
        for_others = self.background.imputer(lacking)
        for_targets = fit.for_new_patients([j for j in self.recipe.targets if j in may_lack])
        return Filler(tuple(others), for_others, for_targets, self._averaging(method, may_lack))

    def _averaging(self, method: Method, may_lack: Collection[int]) -> Averaging | None:
        """A final pipeline has one even if it averages over nothing, as its calculator shows what blanks could do."""
        averaged = self.model_columns.difference(() if method.integrates else self.recipe.targets)
        if (averaged if self._is_fold else self.model_columns).isdisjoint(may_lack):
            return None
        unread = () if method.keeps_targets else self.recipe.targets
        return Averaging(self._distribution({*may_lack, *unread}), tuple(sorted(averaged)), unread)

    def _distribution(self, may_lack: Collection[int]) -> BlankDistribution:
        distribution = METHODS[FOR_BLANKS].fit(self.as_recorded).for_new_patients(sorted(may_lack))
        assert isinstance(distribution, BlankDistribution)
        return distribution.with_draws(DRAWS_IN_FOLDS) if self._is_fold else distribution

    def release(self) -> None:
        """Drop the shared fits. They refer back to their table, so they would outlive the fold until a collection."""
        made = (vars(self).get(name, self.table) for name in ("with_outcome", "as_recorded"))
        for table in (self.table, *made):
            table.shared.clear()
