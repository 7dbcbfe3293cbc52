"""What every kind of outcome offers. `y` has a row per patient, in a form that only its Outcome can read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..columns import Column
from ..numerics.arrays import Bools, Floats
from ..numerics.estimate import Estimate


class Model(ABC):
    """A fitted regression on a design matrix whose first column is all ones. It keeps no patient's values."""

    coef: Floats
    notes: Sequence[str]
    """Fallbacks that the fit needed."""

    @abstractmethod
    def risk(self, x: Floats) -> Floats: ...

    @abstractmethod
    def estimates(self) -> tuple[Floats, Floats]:
        """Coefficients and their variances; NaN for a column that was left out."""


class Observed(ABC):
    """The known outcomes of the patients who are being scored. Risks and decisions have shape (rows, patients)."""

    event: Bools

    @abstractmethod
    def mean(self, terms: Floats | Bools, among: Bools | None = None) -> Estimate:
        """The mean of terms that depend on the outcome, over the patients marked in `among`."""

    @abstractmethod
    def auc(self, risk: Floats) -> Estimate: ...

    @abstractmethod
    def net_benefit(self, treated: Bools, odds: float) -> Estimate:
        """Per patient: true positives, minus false positives times `odds`."""

    @abstractmethod
    def calibration_slope(self, risk: Floats) -> Estimate: ...

    @abstractmethod
    def calibration_intercept(self, risk: Floats) -> Estimate: ...

    @abstractmethod
    def youden(self, risk: Floats) -> float:
        """For one row of risks, the threshold with the largest sensitivity + specificity."""

    @property
    def event_rate(self) -> float:
        return float(self.mean(self.event[None]).value[0])


@dataclass(frozen=True)
class Outcome(ABC):
    """An outcome's definition. It holds no patient's data."""

    name: str
    event: str
    """What counts as the event: a level, or words such as "at or above 11"."""

    model_name: ClassVar[str]
    ratio_name: ClassVar[str]
    """What the exponential of a coefficient is called."""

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
    def fit(self, x: Floats, y: Floats, names: Sequence[str], ridge: float = 0.0, like: Model | None = None) -> Model:
        """The decision model. `like` is the fit to another draw of the same rows, which gives a starting point."""
