"""Cox models of the risk by a horizon. `y` has a time and a status per row, with follow-up ended at the horizon."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from ..numerics.arrays import Floats, Ints
from ..numerics.regression import Fit
from .base import OutcomeModel
from .candidate_hazards import CandidateHazards
from .candidates import Candidates, Ridge
from .censoring import COMPETING, EVENT, until
from .equations import CompetingEquation, CoxEquation, hazard, unstandardised
from .incidence import Incidence
from .partial_likelihood import RiskSets, cumulative
from .regression import LikelihoodRegression

COARSE = 20
"""With fewer distinct event times, the Aalen-Johansen product takes tied events one at a time, as Efron's hazard does.

Taken together, as R takes them, they would turn a risk of 70% into 74% where follow-up is in five whole years.
"""
HazardSteps = Sequence[tuple[Floats, Floats]]


class Cox(LikelihoodRegression):
    """Of one cause, equal to R's coxph. `coef[0]` is the log of the baseline cumulative hazard at the horizon."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        names: Sequence[str],
        horizon: float,
        ridge: Ridge = 0.0,
        like: OutcomeModel | None = None,
        cause: int = EVENT,
        candidates: Candidates | None = None,
    ) -> None:
        self.horizon, self.cause = horizon, cause
        self.baseline: tuple[Floats, Floats]
        """A drawn model's `hazard_steps`. No other model keeps them, as they hold the times of events."""
        super().__init__(x, y, names, ridge, like, candidates)

    def risk(self, x: Floats) -> Floats:
        return -np.expm1(-hazard(x @ self.coef))

    def estimates(self) -> tuple[Floats, Floats]:
        estimates, variances = super().estimates()
        estimates[0] = variances[0] = np.nan
        return estimates, variances

    def drawn(self, rng: np.random.Generator, x: Floats, y: Floats) -> Self:
        model = super().drawn(rng, x, y)
        times, steps = model.hazard_steps(x, y)
        total = steps.sum()
        model.coef[0] += np.log(total)  # the total moves into the intercept, so the steps become shares of it
        model.baseline = times, steps / total
        return model

    def linear_predictors(self, x: Floats, y: Floats) -> Floats:
        """The logarithm of each patient's cumulative hazard at the end of their follow-up."""
        time, _ = until(y, self.horizon)
        return self.coefficients @ x.T + np.log(np.maximum(cumulative(*self.baseline, time), 1e-300))

    def log_likelihood_at(self, linear_predictors: Floats, y: Floats) -> Floats:
        """An event's likelihood is greatest where the patient's cumulative hazard is 1."""
        _, status = until(y, self.horizon)
        return (status == self.cause) * (1 + linear_predictors[0]) - hazard(linear_predictors[0])

    def in_units(self, centre: Floats, scale: Floats) -> CoxEquation:
        return CoxEquation(*unstandardised(self.coef, centre, scale), self.horizon)

    def hazard_steps(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The training rows' event times, the latest first, and each one's share of the baseline hazard."""
        sets = self._risk_sets(y)
        return sets.times, sets.hazard_steps(x @ self.coef)

    def over(self, candidates: Candidates, x: Floats, y: Floats) -> CandidateHazards:
        """The likelihood of this cause, where `x` and `y` have several rows for each patient with gaps."""
        return CandidateHazards(self._risk_sets(y[candidates.first]), candidates, x)

    def _risk_sets(self, y: Floats) -> RiskSets:
        return _risk_sets(np.asarray(y, float).tobytes(), self.horizon, self.cause)

    def _maximise(self, x: Floats, y: Floats, penalty: Floats, like: Fit | None) -> Fit:
        return self._risk_sets(y).fit(x, penalty, like)

    def _maximise_over(self, candidates: Candidates, x: Floats, y: Floats, ridge: Ridge, like: Fit | None) -> Fit:
        return self.over(candidates, x, y).fit(like.coef if like else np.zeros(x.shape[1]), ridge)

    def _refit_baseline(self, x: Floats, y: Floats) -> None:
        self.coef[0] += np.log(self.hazard_steps(x, y)[1].sum())


@lru_cache(maxsize=2)
def _risk_sets(outcomes: bytes, horizon: float, cause: int) -> RiskSets:
    """Remembered, as every draw of every method fits the same outcomes, and a model must not keep them."""
    time, status = until(np.frombuffer(outcomes).reshape(-1, 2), horizon)
    return RiskSets(time, status == cause)


@lru_cache(maxsize=1)
def _ties(times: bytes) -> tuple[Ints, Ints]:
    """Each event's place among the distinct times, and the events at each. Remembered, like the risk sets."""
    return np.unique(np.frombuffer(times), return_inverse=True, return_counts=True)[1:]


class CauseSpecific(OutcomeModel):
    """A Cox model for the event and one for all competing events, equal to riskRegression's CSC.

    The risk is the event's cumulative incidence. The coefficients are the event's.
    """

    def __init__(self, event: Cox, competing: Cox, x: Floats, y: Floats, hazards: HazardSteps | None = None) -> None:
        """`hazards` has each cause's `hazard_steps`, if they are at hand or do not follow from `x` and `y`."""
        self.event, self.competing, self.coef = event, competing, event.coef
        own = [f"For the competing event: {note}" for note in competing.notes if note not in event.notes]
        self.notes = [*event.notes, *own]
        (times, steps), (other_times, other_steps) = hazards or (event.hazard_steps(x, y), competing.hazard_steps(x, y))
        place, tied = _ties(np.append(times, other_times).tobytes())
        by_cause = (place[: len(times)], steps), (place[len(times) :], other_steps)
        self._steps = np.array([np.bincount(own, weights, len(tied)) for own, weights in by_cause])
        if len(tied) < COARSE:
            self._steps = np.repeat(self._steps / tied, tied, axis=1)

    @cached_property
    def incidence(self) -> Incidence:
        return Incidence.of(*self._steps)

    def risk(self, x: Floats) -> Floats:
        return self.incidence.risk(hazard(x @ self.event.coef), hazard(x @ self.competing.coef))

    def slopes(self) -> Floats:
        return self.event.slopes()

    def estimates(self) -> tuple[Floats, Floats]:
        return self.event.estimates()

    def covariance(self) -> Floats:
        return self.event.covariance()

    def shrunk(self, factor: float, x: Floats, y: Floats) -> Self:
        return type(self)(self.event.shrunk(factor, x, y), self.competing.shrunk(factor, x, y), x, y)

    def drawn(self, rng: np.random.Generator, x: Floats, y: Floats) -> Self:
        event = self.event.drawn(rng, x, y)
        competing = self.competing.drawn(rng, x, y)
        return type(self)(event, competing, x, y, (event.baseline, competing.baseline))

    @property
    def coefficients(self) -> Floats:
        return np.array([self.event.coef, self.competing.coef])

    def linear_predictors(self, x: Floats, y: Floats) -> Floats:
        return np.vstack([self.event.linear_predictors(x, y), self.competing.linear_predictors(x, y)])

    def log_likelihood_at(self, linear_predictors: Floats, y: Floats) -> Floats:
        of_event = self.event.log_likelihood_at(linear_predictors[:1], y)
        return of_event + self.competing.log_likelihood_at(linear_predictors[1:], y)

    def in_units(self, centre: Floats, scale: Floats) -> CompetingEquation:
        event, competing = (model.in_units(centre, scale) for model in (self.event, self.competing))
        return CompetingEquation(event.intercept, event.coefficients, competing, self.incidence)


def fit_hazards(
    x: Floats,
    y: Floats,
    names: Sequence[str],
    horizon: float,
    ridge: Ridge,
    like: OutcomeModel | None,
    candidates: Candidates | None = None,
) -> Cox | CauseSpecific:
    likes = (like.event, like.competing) if isinstance(like, CauseSpecific) else (like, None)
    event = Cox(x, y, names, horizon, ridge, likes[0], EVENT, candidates)
    if not (until(y, horizon)[1] == COMPETING).any():
        return event
    if not candidates:
        return CauseSpecific(event, Cox(x, y, names, horizon, ridge, likes[1], COMPETING), x, y)

    # Both causes tell which candidates are likely, so each is fitted in turn, given the other's likelihood.
    models, steps = {EVENT: event}, {}
    baseline = event.over(candidates, x, y).baseline(event.coef)
    for cause in (COMPETING, EVENT) * 2:
        given_other = replace(candidates, log_prior=baseline.log_likelihood)
        models[cause] = model = Cox(x, y, names, horizon, ridge, models.get(cause), cause, given_other)
        baseline = model.over(given_other, x, y).baseline(model.coef)
        steps[cause] = baseline.times, baseline.steps
    return CauseSpecific(models[EVENT], models[COMPETING], x, y, (steps[EVENT], steps[COMPETING]))
