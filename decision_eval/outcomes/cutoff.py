"""An outcome that is a score beyond a cut-off, and so has gaps where the score has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..columns import Column
from ..numerics.arrays import Floats
from .binary import YesOrNo


@dataclass(frozen=True)
class Cutoff(YesOrNo):
    """`name` is the score's column. Training outcomes come from the imputed scores, and scoring uses true ones."""

    cutoff: float
    below: bool = False
    kind: Literal["cutoff"] = "cutoff"

    @property
    def definition(self) -> str:
        return f"{self.name} {self.event}"

    @property
    def derived_from(self) -> tuple[str, ...]:
        return (self.name,)

    def derive(self, score: Floats) -> Floats:
        return np.where(np.isnan(score), np.nan, (score >= self.cutoff) != self.below)

    def for_imputers(self, y: Floats) -> Iterator[tuple[Column, Floats]]:
        """Nothing: the outcome would give away a deleted score."""
        return iter(())

    def in_filling_order(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        last = 1 + max((column.visit for column in columns if column.name != self.name), default=0)
        return tuple(replace(column, visit=last) if column.name == self.name else column for column in columns)

    def of_draw(self, y: Floats, columns: Sequence[Column], completed: Floats) -> Floats:
        return self.derive(completed[:, [column.name for column in columns].index(self.name)])

    def from_column(self, name: str, values: Floats) -> Floats | None:
        return self.derive(values) if name == self.name else None
