"""Metrics of a model's risks and decisions, for many rows of predictions at a time. An undefined metric is NaN."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Bools, Floats
from ..numerics.estimate import Estimate, mean_of
from ..outcomes import Observed


@dataclass(frozen=True, eq=False)
class Decisions:
    """`risk` and `treated` have shape (rows, patients)."""

    risk: Floats
    treated: Bools
    observed: Observed
    odds: float
    """Net benefit's price of a false alarm."""
    reference: Bools | None = None
    """The decisions with complete data."""


def sensitivity(d: Decisions) -> Estimate:
    return d.observed.mean(d.treated, d.observed.event)


def specificity(d: Decisions) -> Estimate:
    return d.observed.mean(~d.treated, ~d.observed.event)


def ppv(d: Decisions) -> Estimate:
    return d.observed.mean(d.observed.event, d.treated)


def npv(d: Decisions) -> Estimate:
    return d.observed.mean(~d.observed.event, ~d.treated)


def brier(d: Decisions) -> Estimate:
    return d.observed.mean((d.risk - d.observed.event.astype(float)) ** 2)


def observed_over_expected(d: Decisions) -> Estimate:
    observed, expected = d.observed.mean(d.observed.event[None]), mean_of(d.risk.astype(float))
    divisor = np.where(expected.value > 0, expected.value, np.nan)[:, None]
    ratio = observed.value[:, None] / divisor
    return Estimate(ratio[:, 0], (observed.influence - ratio * expected.influence) / divisor)


def kappa(d: Decisions) -> Estimate:
    event = d.observed.event
    agreement, events, flagged = (d.observed.mean(terms) for terms in (d.treated == event, event[None], d.treated))
    p, q = events.value[:, None], flagged.value[:, None]
    room = p * (1 - q) + q * (1 - p)
    room = np.where(room > 0, room, np.nan)
    value = 1 - (1 - agreement.value[:, None]) / room
    chance_influence = (2 * q - 1) * events.influence + (2 * p - 1) * flagged.influence
    return Estimate(value[:, 0], (agreement.influence - (1 - value) * chance_influence) / room)


def decisions_changed(d: Decisions) -> Estimate | None:
    return None if d.reference is None else mean_of(1000.0 * (d.treated != d.reference))


def events_missed(d: Decisions) -> Estimate | None:
    if d.reference is None:
        return None
    return d.observed.mean(1000.0 * d.observed.event * (d.reference.astype(float) - d.treated))
