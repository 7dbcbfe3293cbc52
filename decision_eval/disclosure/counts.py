"""When a count is too small to show, and how the numbers that would give one away are rounded."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..numerics.arrays import Bools, Floats, Ints

_SLACK = 1e-9
"""Six sixths of a patient do not add up to exactly one."""


def is_enough(patients: Any, min_cell: int) -> Any:
    """Whether each number of patients is enough for a shared number or name to rest on."""
    return patients >= min_cell - _SLACK


class Gate:
    """A set of patients, and the fewest of them that a shared number may rest on.

    `patients` has a patient's number for each row, so `np.arange(rows)` where each has one row. `events` is 1, 0 or
    NaN for each row, if anything is to be shown by outcome. With a `min_cell` of 1, no rule hides anything.
    """

    def __init__(self, min_cell: int, patients: Ints, events: Floats | None = None) -> None:
        self.min_cell, self.patients, self._events = min_cell, patients, events
        self.weights: Floats = 1 / np.bincount(patients)[patients]
        """A patient's rows add up to 1, so that a sum of these never exceeds the number of patients behind it."""
        self.least_weight = float(self.weights.min(initial=1))

    @property
    def hides(self) -> bool:
        """Whether the rules are on."""
        return self.min_cell > 1

    def few(self, patients: Any) -> Any:
        """Whether each number of patients is too small to show. Nobody at all is not."""
        return (patients > _SLACK) & np.logical_not(is_enough(patients, self.min_cell)) & self.hides

    def patients_in(self, rows: Bools) -> float:
        """The patients behind these rows, each counted by the share of their rows that are among them."""
        return float(np.einsum("i,i", self.weights, rows))  # ten times as quick as selecting the weights

    def small(self, rows: Bools) -> bool:
        """Whether these rows belong to few patients."""
        return bool(self.few(self.patients_in(rows)))

    def count(self, rows: Bools) -> float:
        """The number of these rows. It is withheld, as NaN, if they or all the others belong to few patients."""
        return np.nan if self.small(rows) or self.small(~rows) else int(rows.sum())

    def rounded(self, count: Any) -> Any:
        """To a multiple of `min_cell`, for a count that could be subtracted from another to leave a small one."""
        return self.min_cell * np.floor(count / self.min_cell + 0.5) if self.hides else count

    def blurred(self, mean: Any, scale: float = 1.0) -> Any:
        """A mean or a share, rounded so that it cannot be multiplied back to a count, or show its denominator.

        `scale` is the SD of what was averaged, or 1 for a share.
        """
        if not (self.hides and scale > 0):
            return mean
        step = self.step(scale)
        return np.round(np.round(mean / step) * step, -math.floor(math.log10(step))) + 0.0

    def step(self, scale: float) -> float:
        """The first of 1, 2, 5, 10, ... times a power of ten that `min_cell` patients of this size move a mean by."""
        least = scale * self.min_cell / self.weights.sum()
        power = math.floor(math.log10(least))
        return next(factor * 10.0**power for factor in (1, 2, 5, 10) if factor * 10.0**power >= least)

    @cached_property
    def has_few_events(self) -> bool:
        """Whether few patients have the event, or few lack it. Any model of it is then about those few."""
        return self._events is not None and (self.small(self._events == 0) or self.small(self._events == 1))

    @cached_property
    def outcome_groups(self) -> list[Bools]:
        """The rows without the event, those with it, and those whose outcome is unknown, unless these are few.

        If there is no outcome, or few patients have or lack the event, everyone forms one group.
        """
        everyone, events = np.ones(len(self.patients), dtype=bool), self._events
        if events is None or self.has_few_events:
            return [everyone]
        known, unknown = [events == 0, events == 1], np.isnan(events)
        return known if self.small(unknown) else [*known, unknown]


def without_few_left_out(gate: Gate, rows: Bools) -> Bools:
    """These rows, less as many more as it takes for those left out not to be few, in any group of outcomes.

    A figure for these rows could otherwise be subtracted from that for everyone. A cohort's rows are in random order,
    so the first ones go.
    """
    rows = rows.copy()
    for group in gate.outcome_groups:
        while gate.small(group & ~rows) and (group & rows).any():
            rows[np.argmax(group & rows)] = False
    return rows
