"""One method's pipeline on the whole cohort: what the report prints, `predict` uses and `export` writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.disclosure import Disclosure
from ..cohort.spec import CohortSpec
from ..columns import Column
from ..errors import RunError
from ..files.table import listed
from ..imputers.registry import Method
from ..numerics.arrays import Bools, Floats
from ..numerics.threads import one_thread
from ..pipeline.equation import FixedEquation
from ..pipeline.fitted import Filler, FittedPipeline
from ..pipeline.fitting import Fitting
from ..pipeline.modelling import Modelling, Regression, Shrinkage
from ..pipeline.recipe import Recipe
from ..pipeline.shared_terms import SharedTerms
from ..pipeline.terms import Factor, written
from ..pipeline.training import Training
from .in_units import RareLevels, flagged, in_units
from .publishable import Publishable


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalFit:
    """One method's imputer, model and threshold, fitted on a whole cohort that has an outcome.

    Rare levels are merged first, and the model's constants are rounded, so that the result may be published.
    Nothing is fitted until `fit` is called.
    """

    cohort: Cohort
    spec: CohortSpec
    """How the cohort was read, which is how new patients will be."""
    recipe: Recipe
    method: Method
    disclosure: Disclosure
    shrinkage: Shrinkage
    threshold_setting: float | str
    """A risk, or the rule for learning one: "event-rate" or "youden"."""
    model_name: str
    seed: int
    round_knots: bool = False
    origin: tuple[str, ...] = ()
    """For a model from elsewhere: whose it is, and what the study found wrong with it."""

    def fit(self, shrinkage: Shrinkage, new_gaps: Bools | None = None) -> tuple[Fitting, FittedPipeline]:
        """Fit the imputer, the model and the thresholds, with the same `Fitting` that fits a fold.

        The `Fitting` has the coefficients' variances and the notes. The pipeline is ready for new patients with these
        patterns of gaps, or with any. If it has an equation, that is in the columns' own units.
        """
        with one_thread():
            try:
                fitting = Fitting(self._training, self.method, new_gaps, shrinkage=shrinkage)
                fitted = fitting.pipeline
            except ValueError as error:
                raise RunError(f"{self.method.name} could not be fitted on the whole cohort: {error}.") from error
        return fitting, self._published(fitted) if self.has_equation else fitted

    @property
    def modelling(self) -> Modelling:
        assert self.recipe.modelling, "a study without an outcome has no model"
        return self.recipe.modelling

    @cached_property
    def publishable(self) -> Publishable:
        return Publishable(self.disclosure, self.spec, self.round_knots)

    @property
    def has_equation(self) -> bool:
        return isinstance(self.modelling, Regression | FixedEquation)

    @cached_property
    def needed(self) -> tuple[int, ...]:
        """The columns that a new patient's risk can depend on."""
        recipe = self.recipe
        sources = [j for j in recipe.targets if recipe.columns[j].name in self.modelling.outcome.derived_from]
        unused = sources if self.method.keeps_targets else recipe.targets
        return tuple(j for j in range(len(recipe.columns)) if j not in unused)

    def why_unpublishable(self, places: Sequence[int]) -> str:
        """A sentence, or nothing if the model and what was learned of these columns may be shared."""
        if not self.has_equation:
            return f"The model is your own {self.model_name}, which has no equation."
        if self.modelling.refits and self.disclosure.has_few_events:
            return (
                f"Fewer than {self.disclosure.min_cell} patients have the event, or lack it, so the model would "
                "describe them."
            )
        if sparse := self.publishable.too_sparse(places):
            return (
                f"Fewer than {self.publishable.min_cell} patients have a value of {listed(map(repr, sparse))}, so the "
                "model would disclose theirs. Leave it out of the study."
            )
        return ""

    @cached_property
    def rare_levels(self) -> RareLevels:
        """By column, the level that each rare one is fitted as. A model from elsewhere has its own coefficients."""
        counted_as = self.publishable.counted_as if self.has_equation else {}
        return counted_as if self.modelling.refits else {}

    @cached_property
    def shown_columns(self) -> tuple[Column, ...]:
        """The columns without their rare levels' names, but for those that a published equation has made known."""
        columns = list(self.publishable.intake.columns)
        if isinstance(self.modelling, FixedEquation):
            for j, own in enumerate(self.cohort.columns):
                pairs = zip(own.levels, columns[j].levels, strict=True)
                levels = tuple(name if self.modelling.knows(own.name, name) else hidden for name, hidden in pairs)
                columns[j] = replace(columns[j], levels=levels)
        return tuple(columns)

    @cached_property
    def nameless_levels(self) -> dict[int, tuple[int, ...]]:
        """By column, the levels that a model file would not name. A classifier has no such file."""
        found = {}
        for j, (own, shown) in enumerate(zip(self.cohort.columns, self.shown_columns, strict=True)):
            if self.has_equation and own.levels != shown.levels:
                found[j] = tuple(k for k, level in enumerate(own.levels) if level != shown.levels[k])
        return found

    @cached_property
    def shared_terms(self) -> SharedTerms:
        """Which terms and intervals may be shown, under the names that the `Fitting` gives them."""
        return SharedTerms(self.disclosure, self._training.design, self.publishable.values)

    def release(self) -> None:
        """Drop the training table and the fits that it keeps for the next `fit`."""
        if training := vars(self).pop("_training", None):
            training.release()

    def for_complete_patients(self, shrinkage: Shrinkage) -> tuple[Fitting, FittedPipeline]:
        """A quicker `fit`, which fits nothing to fill new patients. A second call reuses the training rows' imputer."""
        return self.fit(shrinkage, np.zeros((1, len(self.cohort.columns)), dtype=bool))

    def threshold(self, fitted: FittedPipeline) -> float:
        if isinstance(wanted := self.threshold_setting, float):
            return wanted
        return learned_thresholds(fitted)[wanted]

    def terms(self, fitted: FittedPipeline) -> list[str]:
        """The intercept and the terms of the model for complete patients, then any missing flags."""
        columns, strategy = self.cohort.columns, fitted.strategy
        flags = (f"missing({written((Factor(columns[j].name),))})" for j in flagged(strategy))
        return [*(fitted.design.names[i] for i in strategy.kept), *flags]

    def notes(self, fitting: Fitting) -> list[str]:
        """What the fit merged, left out or fell back on, without any rare level's name."""
        notes, columns = sorted(map(self.publishable.disclosure.redact.text, fitting.notes())), self.shown_columns
        for j, levels in self.rare_levels.items():
            if j in self.needed:
                others = listed(dict.fromkeys(repr(columns[j].levels[instead]) for instead in levels.values()))
                notes.append(
                    f"Levels of {columns[j].name!r} with fewer than {self.publishable.min_cell} patients were fitted "
                    f"as {others}. A new patient with such a level gets no risk until it is corrected or left blank."
                )
        for j in self.publishable.nearly_constant if isinstance(self.modelling, Regression) else ():
            if any(factor.column == columns[j].name for term in self.modelling.terms for factor in term):
                notes.append(
                    f"{columns[j].name!r} is left out, as all but fewer than {self.publishable.min_cell} patients have "
                    "the same value."
                )
        return notes

    @cached_property
    def _training(self) -> Training:
        """The whole cohort as training rows. For an equation, rare levels are merged and constants are rounded."""
        modelling, publishable = self.modelling, self.publishable
        if isinstance(modelling, Regression):
            modelling = replace(modelling, terms=publishable.single_terms(modelling.terms))
        elif self.has_equation:
            terms = tuple(tuple(map(publishable.with_constants, term)) for term in modelling.terms)
            modelling = replace(modelling, terms=terms)
        values = publishable.values if self.has_equation else self.cohort.values
        gate = self.disclosure if self.has_equation and self.disclosure.hides else None
        recipe = replace(self.recipe, modelling=modelling, gate=gate)
        return Training(recipe, values, self.cohort.y, self.seed)

    def _published(self, fitted: FittedPipeline) -> FittedPipeline:
        """The pipeline in the columns' own units, with its terms named as an equation file names them."""
        fitted = in_units(fitted)
        if not self.modelling.refits:
            return fitted
        own, shown = self.cohort.columns, self.shown_columns
        products = []
        for bases in fitted.design.products:
            products.append(list(bases))
            for place, basis in enumerate(bases):
                if basis.factor.level in own[basis.place].levels:
                    level = shown[basis.place].levels[own[basis.place].levels.index(basis.factor.level)]
                    products[-1][place] = replace(basis, factor=replace(basis.factor, level=level))
        names = tuple(written(tuple(basis.factor for basis in bases)) or "intercept" for bases in products)
        return replace(fitted, design=fitted.design.unscaled(tuple(map(tuple, products)), names))


def learned_thresholds(fitted: FittedPipeline) -> dict[str, float]:
    """The thresholds that were learned from the cohort, by the name of their rule."""
    learned = fitted.thresholds.as_published()
    return {"event-rate": learned.event_rate, "youden": learned.youden}


@one_thread()
def fitted_filler(recipe: Recipe, values: Floats, method: Method, seed: int) -> tuple[Filler, list[str]]:
    """The method's imputer alone, fitted on the whole cohort, and the fit's notes. It never sees the outcome."""
    without_outcome = replace(recipe, outcome=None, modelling=None)
    try:
        training = Training(without_outcome, values, None, seed)
        fitting = Fitting(training, method)
        filler, notes = fitting.filler, sorted(fitting.notes())
    except ValueError as error:
        raise RunError(f"{method.name} could not be fitted on the whole cohort: {error}.") from error
    training.release()
    return filler, notes
