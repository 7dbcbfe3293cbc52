"""One column's cells as gaps, numbers and names. All work is done on its distinct values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..columns import Column
from ..errors import InputError
from ..files.coding import Coding
from ..files.table import listed, rows_text
from ..files.text import TEXT, folded, parse_numbers, text_of, texts, tidy
from ..numerics.arrays import Bools, Floats, Ints

_GAPS = r"((?i:n/?a|nan|#n/a|<na>)|\.|NaT|NULL)"  # "null" in small letters is also a genotype


@dataclass(frozen=True, eq=False)
class Cells:
    coding: Coding
    codes: Ints
    """Each row's place among the distinct values, or -1 for a gap."""
    lines: Ints
    raw: pd.Index
    """The distinct values, as stored. The fields below have an entry for each."""
    spelled: pd.Series | None
    """As tidy text, unless they are stored as numbers."""
    numbers: Floats
    """NaN for what is not a number."""
    doubtful: Bools
    """Numbers such as "1,234", whose decimal mark nothing settles."""
    tokens: tuple[str, ...] = ()
    """What was read as a gap, besides empty cells."""

    @property
    def name(self) -> str:
        return self.coding.name

    @cached_property
    def text(self) -> pd.Series:
        return texts(self.numbers if self.raw.dtype.kind == "f" else self.raw) if self.spelled is None else self.spelled

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.raw) + 1)[1:]

    @cached_property
    def is_number(self) -> Bools:
        return np.isfinite(self.numbers)

    @cached_property
    def plain(self) -> list[str]:
        """The values with one spelling for each number, unless the column is declared to be text."""
        if self.coding.type == "string":
            return self.text.tolist()
        return [text_of(n) if ok else t for t, n, ok in zip(self.text, self.numbers, self.is_number, strict=True)]

    @cached_property
    def labels(self) -> list[str | None]:
        labels = {folded(code): " ".join(label.split()) for code, label in self.coding.labels}
        return [labels.get(folded(t)) or labels.get(folded(p)) for t, p in zip(self.text, self.plain, strict=True)]

    @cached_property
    def names(self) -> list[str]:
        """What each value is called as a level."""
        return [label or plain for label, plain in zip(self.labels, self.plain, strict=True)]

    def per_row(self, values: Any, gap: Any = np.nan) -> Any:
        return np.append(values, gap)[self.codes]

    def among(self, tokens: Sequence[str]) -> Bools:
        """Which values are one of the tokens: as a number, as text in any case, or by their label."""
        if not tokens:
            return np.zeros(len(self.raw), bool)
        wanted = set(map(folded, tokens))
        given = tidy(texts([*tokens, *(code for code, label in self.coding.labels if folded(label) in wanted)]))
        points = parse_numbers(given, ".")
        found = np.isin(self.numbers, np.where(np.isnan(points), parse_numbers(given, ","), points))
        if self.spelled is not None:
            found |= self.spelled.str.lower().isin(given.str.lower()).to_numpy(bool)
        return found

    def keeping(self, keep: Bools) -> "Cells":
        """With all other values turned into gaps."""
        return replace(
            self,
            codes=self.per_row(np.where(keep, np.cumsum(keep) - 1, -1), -1),
            raw=self.raw[keep],
            spelled=None if self.spelled is None else self.spelled[keep].reset_index(drop=True),
            numbers=self.numbers[keep],
            doubtful=self.doubtful[keep],
        )

    def found(self, which: Bools) -> str:
        """The start of a message that names the column, these values and their rows."""
        shown = listed(repr(text[:40]) for text in self.text[which])
        return f"Column {self.name!r} has {shown} in {rows_text(self.lines[self.per_row(which, False)])}"

    def refuse(self, which: Bools, rest: str) -> list[str]:
        return [f"{self.found(which)}{rest}"] if which.any() else []

    def as_missing(self, which: Bools) -> str:
        """The option that declares the first of these values as missing."""
        return f'--missing "{self.name}={self.text[which].iloc[0][:40]}"' if which.any() else ""

    def tokens_for(self, which: Bools) -> str:
        """The first few of these values, as --missing and --real take them."""
        spelled = zip(self.text[which][:20], self.numbers[which][:20], strict=True)
        return ",".join(f"{self.name}={text_of(n) if ',' in text and np.isfinite(n) else text}" for text, n in spelled)

    def encoded(self, column: Column) -> Floats:
        """Each row's number, or its level's position."""
        if column.categorical:
            places = self.places(column.levels)
            rest = f", which is not among the levels seen in fitting ({listed(map(repr, column.levels), 12)})."
            if problems := self.refuse(places < 0, f"{rest} Correct it, or leave the cell empty to have it imputed."):
                raise InputError(*problems)
            return self.per_row(places.astype(float))
        low, high, words = self.coding.minimum, self.coding.maximum, ~self.is_number
        outside = (self.numbers < (-np.inf if low is None else low)) | (
            self.numbers > (np.inf if high is None else high)
        )
        outside &= self.is_number
        limits = " to ".join("any" if limit is None else text_of(limit) for limit in (low, high))
        problems = [
            *self.refuse(
                words,
                f", where a number is expected. Write a number alone, or declare a gap with {self.as_missing(words)}.",
            ),
            *self.refuse(
                self.doubtful,
                ", where the mark could be a decimal or a thousands separator. "
                'State the decimal mark with --decimal "." or --decimal ",", or write the numbers without grouping.',
            ),
            *self.refuse(
                outside,
                f", outside the bounds {limits}. Correct the values or the bounds, "
                f"or declare a gap with {self.as_missing(outside)}.",
            ),
        ]
        if problems:
            raise InputError(*problems)
        return self.per_row(self.numbers)

    def places(self, levels: Sequence[str]) -> Ints:
        """Each value's position among the levels, or -1. An exact spelling comes before one in another case."""
        exact = {level: place for place, level in enumerate(levels)}
        loose = {folded(level): place for level, place in exact.items()}
        places = []
        for name, label, text, plain in zip(self.names, self.labels, self.text, self.plain, strict=True):
            matches = (exact.get(label or text), exact.get(name), *(loose.get(folded(s)) for s in (name, text, plain)))
            places.append(next((place for place in matches if place is not None), -1))
        return np.array(places, dtype=int)


def read_cells(
    series: pd.Series,
    coding: Coding,
    lines: Ints | None = None,
    decimal: str | None = ".",
    stated: bool = False,
    alone: bool = False,
) -> Cells:
    """`decimal` is the file's mark, and `stated` says that the user gave it. If `alone`, no cell informs another."""
    try:
        codes, raw = pd.factorize(series)
    except TypeError:  # cells that hold lists or dicts
        codes, raw = pd.factorize(series.map(str, na_action="ignore"))
    if isinstance(raw, pd.CategoricalIndex):
        raw = raw.astype(raw.categories.dtype)
    doubtful = np.zeros(len(raw), bool)
    if is_numeric_dtype(raw.dtype) and not is_bool_dtype(raw.dtype):
        # Single precision goes through its shortest spelling, or 0.7 would fall below a cut-off of 0.7.
        single = raw.dtype.kind == "f" and raw.dtype.itemsize < 8
        spelled, numbers = None, (raw.to_numpy("float32").astype(str) if single else raw.to_numpy()).astype(float) + 0.0
        gaps = np.isnan(numbers)
    else:
        stored_as_text = isinstance(raw.dtype, pd.StringDtype)
        spelled = tidy(pd.Series(raw, dtype=TEXT) if stored_as_text else texts(raw))
        native = doubtful if stored_as_text else np.array([_is_number(cell) for cell in raw], dtype=bool)
        numbers, doubtful = _numbers(spelled.mask(native, "") if native.any() else spelled, decimal, stated, alone)
        numbers[native] = raw[native].to_numpy().astype(float) if native.any() else ()
        gaps = spelled.str.fullmatch(_GAPS).to_numpy(bool)
    cells = Cells(
        coding, codes, np.arange(1, len(codes) + 1) if lines is None else lines, raw, spelled, numbers, doubtful
    )
    gaps = (gaps & ~cells.among(coding.real)) | cells.among(coding.missing)
    tokens = (
        tuple(sorted(map(text_of, set(numbers[gaps] if spelled is None else spelled[gaps]) - {""})))
        if gaps.any()
        else ()
    )
    if spelled is not None:
        gaps |= (spelled == "").to_numpy(bool)
    return replace(cells.keeping(~gaps), tokens=tokens) if gaps.any() else cells


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | np.number | Decimal) and not isinstance(cell, bool)


def _numbers(text: pd.Series, decimal: str | None, stated: bool, alone: bool) -> tuple[Floats, Bools]:
    """The numbers, and which are in doubt. "1,234" is a thousand only beside the likes of "1,234.5" or "1,234,567"."""
    if stated and decimal:
        return parse_numbers(text, decimal) + 0.0, np.zeros(len(text), bool)
    point = parse_numbers(text, ".")
    has_comma = text.str.contains(",", regex=False).to_numpy(bool)
    if decimal == "." and not has_comma.any():
        return point + 0.0, has_comma.copy()
    comma = parse_numbers(text, ",")
    only_point, only_comma = np.isnan(comma) & ~np.isnan(point), np.isnan(point) & ~np.isnan(comma)
    either = np.abs(point - comma) > 0
    marks = [mark for mark, only in ((".", only_point), (",", only_comma)) if only.any() and not alone]
    grouped = False
    if len(marks) == 1:
        decimal = marks[0]
        grouped = bool((only_point & has_comma).any() or text[only_comma].str.contains(".", regex=False).any())
    doubtful = either if decimal is None or len(marks) > 1 else either & (has_comma != (decimal == ",")) & (not grouped)
    return np.where(only_comma | (either & (decimal == ",")), comma, point) + 0.0, doubtful
