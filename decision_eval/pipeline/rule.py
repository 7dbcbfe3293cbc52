"""A Rule is one method's whole pipeline: imputer, decision model and threshold. `predict` uses what was evaluated."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from ..columns import Column
from ..imputers.base import Completed, Imputer
from ..imputers.registry import METHODS, Method
from ..imputers.table import Table
from ..numerics.arrays import Bools, Floats, Keys
from ..numerics.rubin import degrees_of_freedom, rubin
from ..outcomes import AnyOutcome
from ..outcomes.binary_scoring import BinaryObserved
from ..outcomes.logistic import Logistic
from ..seeds import seed_for
from .classifier import Classifier
from .design import Design
from .formula import Term

Model = Logistic | Classifier


@dataclass(frozen=True)
class Recipe:
    """What is decided before any data are seen."""

    columns: tuple[Column, ...]
    targets: tuple[int, ...]
    terms: tuple[Term, ...] = ()
    outcome: AnyOutcome | None = None
    ridge: float = 0.0
    classifier: Any = None
    tuned: bool = False
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def source(self) -> int | None:
        """The column that a cut-off turns into the outcome."""
        return self.targets[-1] if self.outcome and self.outcome.derived_from else None


class Training:
    """The training rows, prepared once for all methods.

    Real gaps outside the targets are filled first, by regression without the targets or the outcome, and so alike
    for the reference and every method. Under a cut-off, `y` is None: outcomes are derived after imputation.
    """

    def __init__(self, recipe: Recipe, values: Floats, y: Floats | None, seed: int) -> None:
        self.recipe, self.y, self.seed = recipe, y, seed
        self.others = [j for j in range(len(recipe.columns)) if j not in recipe.targets]
        self.background = Table([recipe.columns[j] for j in self.others], values[:, self.others], seed)
        if np.isnan(values[:, self.others]).any():
            values = values.copy()
            values[:, self.others] = next(METHODS["lr"].fit(self.background).training()).values
        self.gaps = np.isnan(values)
        self.table = Table(recipe.columns, values, seed, recipe.tuned, recipe.parameters)

    @cached_property
    def with_outcome(self) -> Table:
        values = np.column_stack([self.table.values, np.asarray(self.y)])
        recipe = self.recipe
        assert recipe.outcome
        columns = (*recipe.columns, Column(recipe.outcome.name, "binary", ("no", "yes")))
        return Table(columns, values, seed_for(self.seed, "y"), recipe.tuned, recipe.parameters)

    @cached_property
    def design(self) -> Design:
        return Design(self.recipe.columns, self.recipe.terms, self.table.values)

    def release(self) -> None:
        """Drop the shared fits. They refer back to their table, so they would outlive the fold until a collection."""
        for table in (self.background, self.table, vars(self).get("with_outcome", self.table)):
            table.shared.clear()

    def prepare(self, values: Floats, keys: Keys) -> Floats:
        """New rows, with the gaps outside the targets filled."""
        if np.isnan(values[:, self.others]).any():
            values = values.copy()
            filled = METHODS["lr"].fit(self.background).fill(values[:, self.others], keys)
            values[:, self.others] = next(filled).values
        return values


class Rule:
    def __init__(self, training: Training, method: Method, apparent: bool = False) -> None:
        """Fit everything. With `apparent`, every imputer sees the outcome, and the rule is not for new patients."""
        self.training, self.method, self.recipe = training, method, training.recipe
        informed = training.y is not None and method.sees_outcome in ("in training", "if apparent" if apparent else "")
        self.teacher = method.fit(training.with_outcome) if informed else self.imputer
        self.completed = list(self.teacher.training()) if apparent else []
        self.models: list[Model] = []
        self.fitted: list[Floats] = []
        """The training rows' risks, by draw."""
        self.labels: list[Floats] = []
        self._submodels: dict[frozenset[int], tuple[list[int], Model]] = {}
        self._notes: set[str] = set()
        if self.recipe.outcome:
            self._fit_models(self.completed or self.teacher.training())

    @cached_property
    def imputer(self) -> Imputer:
        """For new patients. It has never seen an outcome."""
        return self.method.fit(self.training.table)

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        return self.imputer.fill(self.training.prepare(values, keys), keys)

    def risk(self, values: Floats, keys: Keys) -> Floats:
        """New patients' risks, averaged over the draws. NaN where the method gives no decision."""
        return self.score(self.predictors(values, keys), np.isnan(values))

    def predictors(self, values: Floats, keys: Keys, draws: Iterable[Completed] | None = None) -> Iterable[Completed]:
        """New patients as the model sees them, by draw. `draws` is `fill(values, keys)`, if that is at hand."""
        if not np.isnan(values[:, self._model_targets]).any():
            return [Completed(self.training.prepare(values, keys))]
        return draws or self.fill(values, keys)

    def score(self, draws: Iterable[Completed], gaps: Bools) -> Floats:
        """The mean risk over draws, each with its own model. A lone draw or a lone model serves for all."""
        design, risks = self.training.design, list[Floats]()
        x: Floats = np.empty(0)
        for model, draw in zip_longest(self.models, draws):
            if draw is not None:
                x = design.matrix(draw, x if risks else None, frozenset(self.recipe.targets))
            if self.method.strategy == "submodels":
                risks.append(self._by_pattern(x, gaps))
            else:
                risks.append((model or self.models[0]).risk(self._shaped(x, gaps)))
        risk = np.mean(risks, axis=0).astype(np.float32)
        if self.method.strategy == "complete-case":
            risk[gaps[:, self._model_targets].any(axis=1)] = np.nan
        return risk

    def thresholds(self, draw: int | None = None) -> tuple[float, float]:
        """The training rows' event rate and Youden's threshold, for one draw or for the mean risk."""
        if draw is not None or self.recipe.source is not None:
            chosen = range(len(self.fitted)) if draw is None else [draw]
            pairs = [_learned(self.fitted[d], self.labels[d]) for d in chosen]
            return float(np.mean([p[0] for p in pairs])), float(np.mean([p[1] for p in pairs]))
        return _learned(np.mean(self.fitted, axis=0).astype(np.float32), self.labels[0])

    def coefficients(self) -> dict[str, tuple[float, ...]]:
        """By term, pooled by Rubin's rules: log odds ratio per unit, variance, freedom, and 1 if it is a target's."""
        models = [model for model in self.models if isinstance(model, Logistic)]
        if not models:
            return {}
        estimates, variances = np.array([model.estimates() for model in models]).transpose(1, 0, 2)
        estimate, variance, share = rubin(estimates, variances)
        rows = int((~np.isnan(self.fitted[0])).sum())
        freedom = degrees_of_freedom(len(models), share, max(rows - len(estimate), 1))
        design = self.training.design
        ours = [float(not sources.isdisjoint(self.recipe.targets)) for sources in design.sources]
        return {
            design.names[i]: (estimate[k] / design.scale[i], variance[k] / design.scale[i] ** 2, freedom[k], ours[i])
            for k, i in enumerate(self._kept)
            if i and np.isfinite(estimate[k])
        }

    def notes(self) -> set[str]:
        imputers = [self.teacher, *([self.imputer] if "imputer" in vars(self) else [])]
        tables = self.training.background.notes | self.training.table.notes
        return self._notes.union(tables, *(imputer.notes for imputer in imputers))

    def _fit_models(self, draws: Iterable[Completed]) -> None:
        training, strategy, design = self.training, self.method.strategy, self.training.design
        targets = frozenset(self.recipe.targets)
        self._model_targets = sorted(targets & frozenset().union(*design.sources))
        self._kept = design.without(targets if strategy == "drop" else frozenset())
        self._flagged = [j for j in self._model_targets if strategy == "indicator" and training.gaps[:, j].any()]
        names = [design.names[i] for i in self._kept]
        names += [f"{self.recipe.columns[j].name} missing" for j in self._flagged]
        rows = np.asarray(~training.gaps.any(axis=1)) | (strategy != "complete-case")
        x = None
        for draw in draws:
            x = design.matrix(draw, x, targets)
            self.labels.append(self._outcomes(draw))
            if strategy == "submodels":
                self._x = x
                self.models.append(self._submodel(frozenset())[1])
                risk = self._by_pattern(x, training.gaps)
            else:
                shaped = self._shaped(x, training.gaps)
                self.models.append(self._fit(shaped, self.labels[-1], rows, names))
                risk = np.where(rows, self.models[-1].risk(shaped), np.nan)
            self.fitted.append(risk.astype(np.float32))
            if not training.gaps.any():  # every draw is the same
                break

    def _outcomes(self, draw: Completed) -> Floats:
        if self.training.y is not None:
            return self.training.y
        assert self.recipe.outcome
        return self.recipe.outcome.of_draw(np.empty(0), self.recipe.columns, draw.values)

    def _fit(self, x: Floats, y: Floats, rows: Bools, names: Sequence[str]) -> Model:
        if not rows.all():
            x, y = x[rows], y[rows]
        if not len(y) or y.min() == y.max():
            raise ValueError("its training rows do not hold both outcomes")
        if self.recipe.classifier is not None:
            return Classifier(x, y, self.recipe.classifier, self.training.seed)
        like = self.models[0] if self.models and self.method.strategy != "submodels" else None
        model = Logistic(x, y, names, self.recipe.ridge, like)  # type: ignore[arg-type]
        self._notes.update(model.notes)
        return model

    def _shaped(self, x: Floats, gaps: Bools) -> Floats:
        if self._flagged:
            return np.column_stack([x, gaps[:, self._flagged]])
        return x[:, self._kept] if len(self._kept) < x.shape[1] else x

    def _by_pattern(self, x: Floats, gaps: Bools) -> Floats:
        targets = self._model_targets
        codes, risk = gaps[:, targets] @ (1 << np.arange(len(targets))), np.empty(len(x))
        for code in np.unique(codes):
            kept, model = self._submodel(frozenset(j for bit, j in enumerate(targets) if code >> bit & 1))
            risk[codes == code] = model.risk(x[codes == code][:, kept])
        return risk

    def _submodel(self, absent: frozenset[int]) -> tuple[list[int], Model]:
        """The model without the `absent` columns, fitted on every training row that has the others."""
        if absent not in self._submodels:
            design, y = self.training.design, self.labels[0]
            kept = design.without(absent)
            rows = np.asarray(~self.training.gaps[:, [j for j in self._model_targets if j not in absent]].any(axis=1))
            if min(y[rows].sum(), (1 - y[rows]).sum()) < len(kept) and not rows.all():
                self._notes.add("A pattern had too few rows for a model of its own, so it used all, filled by mode.")
                rows = np.ones_like(rows)
            self._submodels[absent] = kept, self._fit(self._x[:, kept], y, rows, [design.names[i] for i in kept])
        return self._submodels[absent]


def _learned(risk: Floats, y: Floats) -> tuple[float, float]:
    decided = ~np.isnan(risk)
    return float(np.float32(y[decided].mean())), BinaryObserved(y[decided]).youden(risk[decided])
