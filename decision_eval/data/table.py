"""A user's table as it was stored, before any cell is interpreted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..errors import InputError, unknown

MAX_ROWS, MAX_COLUMNS, MAX_LEVELS = 5_000_000, 5_000, 200


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """The file's name without its folder, or "DataFrame"."""
    frame: pd.DataFrame
    """The cells untouched: text for a CSV file, codes for labelled data. May be the user's own; never written to."""
    lines: Ints
    """Each row's number as the user sees it: the file's line, the sheet's row, or else the position from 1."""
    labels: Mapping[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The missing codes that the file itself declares."""
    separator: str | None = None
    decimal: str | None = "."
    """None if the file leaves it open."""
    encoding: str = "utf-8"
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @cached_property
    def headers(self) -> tuple[str, ...]:
        return tuple(str(label).strip() or f"Unnamed: {place}" for place, label in enumerate(self.frame.columns))

    def place(self, name: str) -> int:
        places = [place for place, header in enumerate(self.headers) if header == name.strip()]
        if not places:
            raise InputError(unknown("column", name, self.headers))
        if len(places) > 1:
            raise InputError(
                f"Columns {listed(p + 1 for p in places)} of {self.name} have the same header, {name!r}. "
                "Rename or delete the duplicates."
            )
        return places[0]

    def column(self, name: str) -> pd.Series:
        return self.frame.iloc[:, self.place(name)]


def check_size(name: str, rows: int, columns: int) -> None:
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"{name} has {count:,} {what}, and the limit is {limit:,}. Save a part of it.")


def listed(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def rows_text(lines: Ints | list[int]) -> str:
    return ("row " if len(lines) == 1 else "rows ") + listed(np.asarray(lines).tolist())


class Problems(list[str]):
    """Collects the InputErrors of the blocks that it guards, so that one message lists them all."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, InputError):
            self.extend(error.problems)
        return isinstance(error, InputError)

    def stop(self) -> None:
        if self:
            raise InputError(*self)
