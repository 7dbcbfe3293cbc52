"""What is known about a column. Tables are float matrices: a level is its position in `levels`, a gap is NaN."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["binary", "nominal", "ordinal", "count", "continuous"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    visit: int = 0
    """0 for what is known at baseline, then 1, 2, ... A column is never filled from a later visit."""
    score: str | None = None
    """Shared by the visits of one repeated measure."""
    time: str | None = None
    """The visit's label, for a column that was made from long data."""

    @property
    def categorical(self) -> bool:
        return bool(self.levels)
