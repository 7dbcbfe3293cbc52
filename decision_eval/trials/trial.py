"""A trial's patients as arrays, which is all that the statistics need."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..numerics.arrays import Bools, Floats, Ints

CONTROL = 0
"""The control arm's number."""
TINY_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Trial:
    scores: Floats
    """Shape (patients, visits): the scores after randomisation, with NaN for a gap."""
    arm: Ints
    """Each patient's arm, numbered from 0, which is the control."""
    adjustments: Floats
    """Shape (patients, terms): numbers and dummies that were known before randomisation. They have no gaps."""

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def arms(self) -> int:
        return int(self.arm.max()) + 1

    @property
    def visits(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def observed(self) -> Bools:
        return ~np.isnan(self.scores)

    @cached_property
    def design(self) -> Floats:
        """An indicator for each arm, then the standardised adjustments: an arm's coefficient is its adjusted mean."""
        indicators = np.eye(self.arms)[self.arm]
        varying = self.adjustments[:, np.ptp(self.adjustments, axis=0) > 0]
        standardised = (varying - varying.mean(axis=0)) / varying.std(axis=0)
        return np.hstack([indicators, standardised])

    @cached_property
    def ridge(self) -> Floats:
        """What is added to X'X, so that an adjustment without data, such as a centre that all have left, gets a zero.

        It is a millionth of one patient's weight, and does not apply to the arms.
        """
        is_adjustment = np.arange(self.design.shape[1]) >= self.arms
        return np.diag(TINY_RIDGE * is_adjustment)

    def of_patients(self, rows: Ints | Bools) -> "Trial":
        return Trial(self.scores[rows], self.arm[rows], self.adjustments[rows])

    def without(self, deleted: Bools) -> "Trial":
        """The same patients, with these scores missing too."""
        return replace(self, scores=np.where(deleted, np.nan, self.scores))


def visits_until_dropout(observed: Bools) -> Ints:
    """For each row, the number of visits up to and including the last one with a score. 0 if it has none."""
    return (observed * np.arange(1, observed.shape[1] + 1)).max(axis=1)
