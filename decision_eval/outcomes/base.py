"""What every kind of outcome offers. `y` has a row per patient, in a form that only its Outcome can read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..columns import Column
from ..numerics.arrays import Bools, Floats
from .candidates import Candidates, Ridge
from .equations import AnyEquation
from .observed import Observed


class OutcomeModel(ABC):
    """A fitted regression on a design matrix whose first column is all ones. It keeps no patient's values."""

    coef: Floats
    notes: Sequence[str]
    """Fallbacks that the fit needed."""

    @abstractmethod
    def risk(self, x: Floats) -> Floats: ...

    @abstractmethod
    def slopes(self) -> Floats:
        """The coefficients, with NaN for the intercept and for a column that was left out."""

    @abstractmethod
    def estimates(self) -> tuple[Floats, Floats]:
        """Coefficients and their variances; NaN for a column that was left out."""

    @abstractmethod
    def covariance(self) -> Floats:
        """Of the coefficients; NaN for a column that was left out."""

    @abstractmethod
    def shrunk(self, factor: float, x: Floats, y: Floats) -> Self:
        """The slopes times `factor`, with the intercept or baseline fitted again on the training rows `x` and `y`."""

    @abstractmethod
    def drawn(self, rng: np.random.Generator, x: Floats, y: Floats) -> Self:
        """A draw from the approximate posterior. `x` and `y` are the training rows, which give a baseline hazard."""

    @property
    def coefficients(self) -> Floats:
        """A row for each linear predictor. Most models have one, and competing risks have one for each cause."""
        return self.coef[None]

    def log_likelihood(self, x: Floats, y: Floats) -> Floats:
        """Each row's log-likelihood under a drawn model, less its upper bound over all values of its predictors.

        So its exponential is the chance of accepting the row in rejection sampling (Bartlett et al. 2015).
        """
        return self.log_likelihood_at(self.linear_predictors(x, y), y)

    def linear_predictors(self, x: Floats, y: Floats) -> Floats:
        """A row for each of `coefficients`, with any offset that the likelihood of the outcomes `y` needs."""
        return self.coefficients @ x.T

    @abstractmethod
    def log_likelihood_at(self, linear_predictors: Floats, y: Floats) -> Floats:
        """`log_likelihood` from the linear predictors alone, which may be those of other draws.

        Their first axis follows `coefficients`, and their last follows `y`.
        """

    @abstractmethod
    def in_units(self, centre: Floats, scale: Floats) -> AnyEquation:
        """The same model for raw columns, where it was fitted on (raw - centre) / scale."""


@dataclass(frozen=True)
class Outcome(ABC):
    """An outcome's definition. It holds no patient's data."""

    name: str
    event: str
    """What counts as the event: a level, or words such as "at or above 11"."""

    ratio_name: ClassVar[str]
    """What the exponential of a coefficient is called."""
    why_no_classifier: ClassVar[str] = ""
    """Why a user's yes-or-no classifier cannot take the place of the outcome's own model, if it cannot."""

    @property
    @abstractmethod
    def model_name(self) -> str:
        """The regression that a study fits to this outcome."""

    @property
    def group_names(self) -> tuple[str, str]:
        """What to call the patients whose `events` are 0, and 1."""
        return "No event", "Event"

    @property
    def rate_name(self) -> str:
        """What the event rate is called, if it is not the share of patients whose `events` are 1."""
        return ""

    @property
    def estimators(self) -> str:
        """Sentences for a paper's methods, if the metrics need more than counting."""
        return ""

    @property
    @abstractmethod
    def definition(self) -> str:
        """The event in words, such as "dead = yes"."""

    @property
    def derived_from(self) -> tuple[str, ...]:
        """The cohort's columns that decide the outcome. They are imputed like any other, but predict nothing."""
        return ()

    @abstractmethod
    def events(self, y: Floats) -> Floats:
        """1 where the event was seen, else 0, or NaN if nothing is known. Folds and masks are stratified by this."""

    def known(self, y: Floats) -> Bools:
        return ~np.isnan(self.events(y))

    @abstractmethod
    def observed(self, y: Floats) -> Observed:
        """For scoring. `y` holds known outcomes only."""

    @abstractmethod
    def for_imputers(self, y: Floats) -> Iterator[tuple[Column, Floats]]:
        """What an imputer may see of the training rows' outcomes, as further columns."""

    def in_filling_order(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """The cohort's columns, with visits that keep the outcome from filling a predictor."""
        return tuple(columns)

    def of_draw(self, y: Floats, columns: Sequence[Column], completed: Floats) -> Floats:
        """The outcomes that the model is trained on, for one completed table of the training rows."""
        return y

    def from_column(self, name: str, values: Floats) -> Floats | None:
        """The events that these values of a column stand for, if the outcome is derived from it."""
        return None

    @abstractmethod
    def fit(
        self,
        x: Floats,
        y: Floats,
        names: Sequence[str],
        ridge: Ridge = 0.0,
        like: OutcomeModel | None = None,
        candidates: Candidates | None = None,
    ) -> OutcomeModel:
        """The decision model. `like` is the fit to another draw of the same rows, which gives a starting point.

        With `candidates`, `x` and `y` have several rows for each patient with gaps. Only then can `ridge` be learned.
        """
