"""Where a pipeline's risks come from: the outcome's own regression, or a user's classifier."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from ..columns import Column
from ..imputers.estimators import seeded_clone
from ..numerics.arrays import Floats
from ..outcomes import Outcome, OutcomeModel, Ridge
from ..seeds import rng_for
from .candidate_rows import CandidateRows
from .design import Design
from .formula import Term

Shrinkage = float | Literal["ridge"]
"""What the slopes are multiplied by, or a ridge penalty that a method which integrates learns as it fits."""


class RiskModel(Protocol):
    @property
    def notes(self) -> Sequence[str]: ...

    def risk(self, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Modelling(ABC):
    outcome: Outcome
    terms: tuple[Term, ...]

    refits: ClassVar[bool] = True
    """False for a model that was developed elsewhere, and is used as it is."""
    shrinks: ClassVar[bool] = False
    """Whether it has slopes that can be shrunk."""

    @property
    def bends(self) -> bool:
        """Whether it can single out one value of a predictor, such as the constant that fills every gap."""
        return True

    def design(self, columns: Sequence[Column], values: Floats) -> Design:
        return Design.learn(columns, self.terms, values)

    @abstractmethod
    def fit(
        self, x: Floats, y: Floats, names: Sequence[str], seed: int, like: RiskModel | None, shrinkage: float
    ) -> RiskModel:
        """The search starts from `like`, a fit to similar rows. The slopes are multiplied by `shrinkage`."""

    def fit_over(
        self, rows: CandidateRows, names: Sequence[str], seed: int, like: RiskModel | None, shrinks: bool
    ) -> RiskModel:
        """As `fit`, where patients with gaps have several candidate rows. If it `shrinks`, it learns a ridge."""
        return self.fit(rows.x[rows.first], rows.y[rows.first], names, seed, like, 1.0)  # for one that never refits

    def _require_both_outcomes(self, y: Floats) -> None:
        events = self.outcome.events(y)
        if np.count_nonzero(events) in (0, len(events)):
            raise ValueError("its training rows do not hold both outcomes")


@dataclass(frozen=True)
class Regression(Modelling):
    ridge: float = 0.0

    shrinks = True

    @property
    def bends(self) -> bool:
        return any(factor.bends for term in self.terms for factor in term)

    def fit(
        self, x: Floats, y: Floats, names: Sequence[str], seed: int, like: RiskModel | None, shrinkage: float
    ) -> RiskModel:
        self._require_both_outcomes(y)
        model = self.outcome.fit(x, y, names, self.ridge, like if isinstance(like, OutcomeModel) else None)
        return model if shrinkage == 1 else model.shrunk(shrinkage, x, y)

    def fit_over(
        self, rows: CandidateRows, names: Sequence[str], seed: int, like: RiskModel | None, shrinks: bool
    ) -> RiskModel:
        self._require_both_outcomes(rows.y)
        ridge: Ridge = "learned" if shrinks and not self.ridge else self.ridge
        return self.outcome.fit(
            rows.x, rows.y, names, ridge, like if isinstance(like, OutcomeModel) else None, rows.candidates
        )


@dataclass(frozen=True)
class OwnClassifier(Modelling):
    """A scikit-learn classifier, refitted on the regression's design without its intercept."""

    estimator: Any = None

    def fit(
        self, x: Floats, y: Floats, names: Sequence[str], seed: int, like: RiskModel | None, shrinkage: float
    ) -> RiskModel:
        self._require_both_outcomes(y)
        events = self.outcome.events(y)
        estimator = seeded_clone(self.estimator, seed).fit(_own(x), events.astype(int)) if x.shape[1] > 1 else None
        return _Classifier(estimator, float(events.mean()))

    def fit_over(
        self, rows: CandidateRows, names: Sequence[str], seed: int, like: RiskModel | None, shrinks: bool
    ) -> RiskModel:
        """On one candidate per patient, drawn by how likely a regression finds the patient's outcome with it."""
        self._require_both_outcomes(rows.y)
        regression = self.outcome.fit(rows.x, rows.y, names, "learned", None, rows.candidates)
        weights = rows.candidates.weights(regression.log_likelihood(rows.x, rows.y))
        chosen = rows.candidates.drawn(weights, rng_for(seed, "candidates"))
        return self.fit(rows.x[chosen], rows.y[chosen], names, seed, like, 1.0)


@dataclass(frozen=True)
class _Classifier:
    estimator: Any
    """None where no predictor is left."""
    event_rate: float
    notes: Sequence[str] = ()

    def risk(self, x: Floats) -> Floats:
        if self.estimator is None:
            return np.full(len(x), self.event_rate)
        return self.estimator.predict_proba(_own(x))[:, 1]


def _own(x: Floats) -> Floats:
    """The matrix without its intercept, as a copy: methods share `x`, and a classifier may scale it in place."""
    return x[:, 1:].copy("K")
