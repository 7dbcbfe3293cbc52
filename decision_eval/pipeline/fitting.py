"""Fitting one method's whole pipeline on the development patients."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..disclosure.fits import usable_terms
from ..imputers.base import Completed
from ..imputers.registry import Method
from ..numerics.arrays import Bools, Floats
from ..numerics.rubin import degrees_of_freedom, rubin
from ..outcomes import Outcome, OutcomeModel
from .design import Design
from .fitted import Filler, FittedPipeline, Thresholds
from .modelling import RiskModel, Shrinkage
from .strategies import STRATEGIES, Development, Fill, Strategy
from .training import Training


class Coefficient(NamedTuple):
    """Per unit of the column, pooled over the draws by Rubin's rules."""

    estimate: float
    variance: float
    degrees_of_freedom: float


class Fitting:
    """Fits one method's imputer and the model on a set of training rows.

    It takes the `training` rows and the `method`. It fits the imputer, completes the rows once for each draw, and fits
    a model to each completed table. A method that integrates fits one model over all the values that the gaps could
    have. The result is `pipeline`, or without an outcome `filler` alone, and neither keeps the training table.

    `new_gaps` has a row for each pattern of gaps that new patients can have, and None allows any. With `apparent`,
    imputers see the outcome, so only the training rows may be scored. The slopes are shrunk by `shrinkage`.
    The search for the model starts from `like`, a model of the same rows.
    """

    def __init__(
        self,
        training: Training,
        method: Method,
        new_gaps: Bools | None = None,
        apparent: bool = False,
        shrinkage: Shrinkage = 1.0,
        like: RiskModel | None = None,
    ) -> None:
        self.training, self.recipe, self.method = training, training.recipe, method
        self._new_gaps, self._shrinkage, self._like = new_gaps, shrinkage, like
        self._notes: set[str] = set()
        table = training.table_for(method, apparent)
        self.training_imputer = method.fit(table)
        self._outcome_free_imputer = self.training_imputer if table is training.table or method.integrates else None
        self.completed = list(self.training_imputer.training()) if apparent else []
        """The training rows by draw, kept only if they are to be scored."""
        self.risks: list[Floats] = []
        """The training rows' risks by draw."""
        self._outcomes: list[Floats] = []
        self._strategy = self._fit_models(self.recipe.outcome) if self.recipe.outcome else None

    @cached_property
    def filler(self) -> Filler:
        """What fills new patients' gaps. It is fitted without the outcome, which they do not have yet."""
        gaps = self._new_gaps
        may_lack = range(len(self.recipe.columns)) if gaps is None else np.flatnonzero(gaps.any(axis=0)).tolist()
        self._outcome_free_imputer = self._outcome_free_imputer or self.method.fit(self.training.table)
        return self.training.filler(self.method, set(may_lack), self._outcome_free_imputer)

    @cached_property
    def pipeline(self) -> FittedPipeline:
        assert self._strategy, "a study without an outcome has only a filler"
        return FittedPipeline(
            self.filler, self.training.design, self._strategy, self.thresholds(), self.training.model_targets
        )

    def thresholds(self, draw: int | None = None) -> Thresholds:
        """For one draw, or for the mean risk. Where the outcomes differ by draw, the mean of the draws' thresholds."""
        if draw is not None:
            return self._learned(self.risks[draw], self._outcomes[draw])
        if all(y is self.training.y for y in self._outcomes):
            mean_risk = self.risks[0] if len(self.risks) == 1 else np.mean(self.risks, axis=0)
            return self._learned(mean_risk, self._outcomes[0])
        by_draw = zip(*(self.thresholds(draw) for draw in range(len(self.risks))), strict=True)
        return Thresholds(*(float(np.mean(values)) for values in by_draw))

    def slopes(self) -> dict[str, float]:
        """By term, per unit of its column, and averaged over the draws. A user's classifier has none."""
        if not (self._strategy and (models := self._regressions)):
            return {}
        design, kept = self.training.design, self._strategy.kept
        slopes = (np.add.reduce([model.slopes() for model in models]) / len(models)).tolist()
        return {
            design.names[i]: own / design.scale[i] for i, own in zip(kept, slopes, strict=False) if math.isfinite(own)
        }

    def coefficients(self) -> dict[str, Coefficient]:
        """The `slopes`, with what their intervals need."""
        if not (self._strategy and (slopes := self.slopes())):
            return {}
        estimates, variances = np.array([model.estimates() for model in self._regressions]).transpose(1, 0, 2)
        pooled = rubin(estimates, variances)
        outcome, y = self.recipe.outcome, self._outcomes[0]
        assert outcome
        observed = outcome.observed(y[outcome.known(y) & ~np.isnan(self.risks[0])])
        if_complete = observed.residual_degrees(int(np.isfinite(pooled.variance).sum()))
        degrees = degrees_of_freedom(len(estimates), pooled.share_from_gaps, if_complete)
        if len(estimates) == 1:  # nothing is pooled, so the interval is the normal one
            degrees = np.full_like(degrees, np.inf)
        design = self.training.design
        return {
            term: Coefficient(slopes[term], own / design.scale[i] ** 2, freedom)
            for i, own, freedom in zip(self._strategy.kept, pooled.variance.tolist(), degrees.tolist(), strict=False)
            if (term := design.names[i]) in slopes
        }

    def notes(self) -> set[str]:
        parts = (self.training.background.table, self.training.table, self.training_imputer, self._outcome_free_imputer)
        return self._notes.union(*(part.notes for part in parts if part))

    @cached_property
    def _regressions(self) -> list[OutcomeModel]:
        return [model for model in (self._strategy.models if self._strategy else ()) if isinstance(model, OutcomeModel)]

    def _fit_models(self, outcome: Outcome) -> Strategy:
        """The method's strategy decides which models are needed, and calls `_fit` for each."""
        if self.method.integrates:
            return self._fit_over_candidates(outcome)
        training = self.training
        draws = self._draws(outcome, self.completed or self.training_imputer.training())
        targets = {j: self.recipe.columns[j].name for j in training.model_targets}
        development = Development(
            training.design, draws, training.gaps, targets, self._fit, outcome.events, self._notes, self.recipe.gate
        )
        strategy, risks = STRATEGIES[self.method.strategy].fit(development, self._new_gaps)
        self.risks = [risk.astype(np.float32) for risk in risks]
        return strategy

    def _fit_over_candidates(self, outcome: Outcome) -> Strategy:
        training, modelling = self.training, self.recipe.modelling
        assert modelling and training.y is not None
        rows, names = training.candidate_rows, training.design.names
        on_few = self._terms_on_few(rows.x[rows.first], names, None)
        shown = replace(rows, x=_without(rows.x, on_few))
        model = modelling.fit_over(shown, names, training.seed, self._like, shrinks=self._shrinkage == "ridge")
        self._note(model, [names[i] for i in on_few])
        self.risks = [rows.means(model.risk(rows.x)).astype(np.float32)]
        self._outcomes = [rows.y[rows.first] if outcome.derived_from else training.y]
        return Fill((model,), tuple(range(len(names))))

    def _draws(self, outcome: Outcome, completed: Iterable[Completed]) -> Iterator[tuple[Floats, Floats]]:
        """The design matrix and the outcomes of each completed table."""
        training = self.training
        assert training.y is not None
        x = None
        for draw in completed if training.gaps.any() else islice(completed, 1):  # without gaps, every draw is the same
            # Only the targets' columns differ between draws, and between methods.
            if x is None:
                x = training.design.matrix(draw, training.table.shared.get(Design), frozenset(self.recipe.targets))
            else:
                x = training.design.update(x, draw, self.recipe.targets)
            training.table.shared[Design] = x
            self._outcomes.append(outcome.of_draw(training.y, self.recipe.columns, draw.values))
            yield x, self._outcomes[-1]

    def _fit(self, x: Floats, y: Floats, names: Sequence[str], like: RiskModel | None, rows: Bools | None) -> RiskModel:
        """One model, on these `rows` or on all. The regression itself is fitted by the outcome's own `fit`."""
        assert self.recipe.modelling and self._shrinkage != "ridge"
        on_few = self._terms_on_few(x, names, rows)
        x = _without(x, on_few)
        if rows is not None and not rows.all():
            x, y = x[rows], y[rows]
        model = self.recipe.modelling.fit(x, y, names, self.training.seed, like or self._like, self._shrinkage)
        self._note(model, [names[i] for i in on_few])
        return model

    def _terms_on_few(self, x: Floats, names: Sequence[str], rows: Bools | None) -> list[int]:
        """Those that a model which will be shared must leave out."""
        modelling, gate = self.recipe.modelling, self.recipe.gate
        if not (gate and modelling and modelling.refits):
            return []
        rows = np.ones(len(x), dtype=bool) if rows is None else rows
        usable = usable_terms(gate, x, self.training.design.blocks(names), rows)
        return sorted(set(range(1, len(names))) - set(usable))

    def _note(self, model: RiskModel, on_few: Sequence[str]) -> None:
        left_out = tuple(map(repr, on_few))
        self._notes.update(f"{name} was left out of a model, as it would rest on few patients." for name in left_out)
        self._notes.update(note for note in model.notes if not note.startswith(left_out))

    def _learned(self, risk: Floats, y: Floats) -> Thresholds:
        assert self.recipe.outcome
        decided = ~np.isnan(risk)
        is_usual = y is self.training.y and decided.all()
        observed = self.training.observed if is_usual else self.recipe.outcome.observed(y[decided])
        return Thresholds(float(np.float32(observed.event_rate)), observed.youden(risk[decided]))


def _without(x: Floats, terms: list[int]) -> Floats:
    """With zeros for these terms, as a regression leaves out a term that does not vary."""
    if terms:
        x = x.copy()
        x[:, terms] = 0.0
    return x
