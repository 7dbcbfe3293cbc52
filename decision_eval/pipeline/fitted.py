"""A fitted pipeline is its parameters. The one that a fold scores is the one that `predict` uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..imputers.base import Completed, Imputer
from ..numerics.arrays import Bools, Floats, Keys
from .averaging import Averaging
from .design import Design
from .strategies import Strategy


@dataclass(frozen=True, eq=False)
class Filler:
    """Fills new patients: first the columns outside the targets, by `background`, then the targets."""

    others: tuple[int, ...]
    background: Imputer | None
    """Of the `others` alone. None if new patients have them all."""
    imputer: Imputer
    averaging: Averaging | None = None
    """For risks, in place of the filled values of its columns. None if new patients have them all."""

    def with_others_filled(self, values: Floats, keys: Keys) -> Floats:
        if (gaps := np.isnan(values).take(self.others, axis=1)).any():
            assert self.background, "it was fitted for patients who lack targets only"
            rows = np.flatnonzero(gaps.any(axis=1))
            values, cells = values.copy(), np.ix_(rows, np.array(self.others))
            values[cells] = next(self.background.fill(values[cells], keys[rows])).values
        return values

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        """Once per draw."""
        return self.imputer.fill(self.with_others_filled(values, keys), keys)


class Thresholds(NamedTuple):
    """Those that can be learned from the training rows."""

    event_rate: float
    youden: float

    def as_published(self) -> "Thresholds":
        """Youden's lies between two patients' risks, so it is rounded."""
        return Thresholds(float(str(np.float32(self.event_rate))), float(f"{self.youden:.2g}"))


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """One method's imputer, model and thresholds. It takes no outcome, and predicting fits nothing."""

    filler: Filler
    design: Design
    strategy: Strategy
    thresholds: Thresholds
    targets: tuple[int, ...]
    """The targets that are in the model."""

    def risk(self, values: Floats, keys: Keys) -> Floats:
        """New patients' risks. NaN where the method gives no decision."""
        return self.risk_of_draws(self.completed(values, keys), np.isnan(values))

    def completed(self, values: Floats, keys: Keys, draws: Iterable[Completed] | None = None) -> Iterable[Completed]:
        """New patients as the model sees them, by draw. `draws` is `filler.fill(values, keys)`, if that is at hand."""
        averaged = self.filler.averaging.columns if self.filler.averaging else ()
        if not np.isnan(values[:, [j for j in self.targets if j not in averaged]]).any():
            return [Completed(self.filler.with_others_filled(values, keys))]
        return draws or self.filler.fill(values, keys)

    def risk_of_draws(self, draws: Iterable[Completed], gaps: Bools) -> Floats:
        """In single precision, as the store keeps risks, so that a decision at the threshold is the same in both."""
        if (averaging := self.filler.averaging) and gaps[:, averaging.columns].any():
            return averaging.risk(self.design, self.strategy, list(draws), gaps).astype(np.float32)
        return self.strategy.risk(self._matrices(draws), gaps).astype(np.float32)

    def _matrices(self, draws: Iterable[Completed]) -> Iterator[Floats]:
        """Each overwrites the last."""
        x = None
        for draw in draws:
            yield (x := self.design.matrix(draw) if x is None else self.design.update(x, draw, self.targets))
