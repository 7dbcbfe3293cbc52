"""A cohort, encoded once: a row per patient (or per record, where `patients` repeats)."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints
from ..columns import Column


@dataclass(frozen=True)
class Coding:
    """What the study, its schema and its file declare about one column, kept so that new patients are read alike."""

    name: str
    type: str = "any"
    """any, string, category, number, integer or date."""
    missing: tuple[str, ...] = ()
    real: tuple[str, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    """Pairs of code and label."""
    categories: tuple[str, ...] = ()
    ordered: bool = False
    minimum: float | None = None
    maximum: float | None = None
    varies: bool = False
    """In long data, it changes between a patient's visits, so only the first visit's value counts."""


@dataclass(frozen=True)
class ColumnReading:
    """How one column of the user's table was read, for `--plan` and the report. Holds no patient's row."""

    name: str
    role: str
    """outcome, target, predictor, baseline, auxiliary, id, time, fold-by, subgroup, driver or left out."""
    read_as: str
    """The kind with its levels or range, or the reason why the column was left out."""
    gaps: int = 0
    missing_tokens: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    source: str
    """The file's name without its folder, or "DataFrame"."""
    rows: int
    """The cohort's rows plus those without an outcome. In long data, a row is a patient."""
    without_outcome: int = 0
    columns: tuple[ColumnReading, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """What may invalidate the study, shown before anything else."""
    codings: tuple[Coding, ...] = ()
    id: str | None = None
    """The column of patient IDs, declared or recognised."""
    decimal: str | None = "."


@dataclass(frozen=True)
class Outcome:
    name: str
    event: str
    """The level that counts as the event; under a cut-off, words such as "at or above 11"."""
    cutoff: float | None = None
    """If set, the outcome is derived from the last target."""
    below: bool = False

    def derive(self, score: Floats) -> Floats:
        assert self.cutoff is not None
        return np.where(np.isnan(score), np.nan, (score >= self.cutoff) != self.below)


@dataclass(frozen=True, eq=False)
class Cohort:
    columns: tuple[Column, ...]
    """Everything that imputers may see: predictors, auxiliary columns, earlier visits, targets."""
    values: Floats
    targets: tuple[int, ...]
    predictors: tuple[int, ...]
    """The decision model's columns: all but the auxiliary ones and the source of a cut-off outcome."""
    reading: Reading
    outcome: Outcome | None = None
    y: Floats | None = None
    """1 for an event, else 0. NaN only under a cut-off, where the score was never recorded."""
    patients: Ints | None = None
    """A patient number per row, if some patient has several rows."""
    side_columns: tuple[Column, ...] = ()
    side_values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """Columns that no model sees, unless they are in `columns` too: fold-by, subgroups, mechanisms' drivers."""

    def __len__(self) -> int:
        return len(self.values)

    def lookup(self, name: str) -> tuple[Column, Floats]:
        """A column and its values by name, side columns first."""
        for columns, values in ((self.side_columns, self.side_values), (self.columns, self.values)):
            for index, column in enumerate(columns):
                if column.name == name:
                    return column, values[:, index]
        raise KeyError(name)
