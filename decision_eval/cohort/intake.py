"""All that is needed to read new patients as a study's cohort was read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..columns import Column
from ..files.coding import Coding
from ..files.text import folded, parse_numbers, texts
from ..numerics.arrays import Floats
from .cells import read_cells
from .cohort import Cohort, StatedValue
from .plausible import CODES, Range, range_of
from .spec import CohortSpec


@dataclass(frozen=True)
class Intake:
    """It holds no patient's number, and its size does not depend on the cohort's."""

    columns: tuple[Column, ...]
    ranges: tuple[Range | None, ...]
    """One for each column. None if it has levels, or too few patients."""
    codings: tuple[Coding, ...] = ()
    """By header: labels, bounds, codes for a gap, and values that were declared real."""
    other_headers: tuple[str, ...] = ()
    """The study's other columns, which must not be taken for these when headers are matched."""
    id: str | None = None
    time: str | None = None
    visits: tuple[str, ...] = ()
    decimal: str | None = "."
    detection_limit: str | None = None
    not_applicable: tuple[StatedValue, ...] = ()
    never_recorded: tuple[str, ...] = ()
    """The headers that the cohort had no value for. A table may lack them."""

    @classmethod
    def of(cls, cohort: Cohort, spec: CohortSpec, shared: bool = False) -> "Intake":
        """If it is to be `shared`, a level with fewer than `min_cell` patients loses its name, and so is not read."""
        reading, columns = cohort.reading, cohort.columns
        time = next((column.name for column in reading.columns if column.role == "time"), None)
        patients = np.arange(len(cohort)) if cohort.patients is None else cohort.patients
        measures: dict[str, list[int]] = {}
        for place, column in enumerate(columns):
            measures.setdefault(column.score or column.name, []).append(place)
        ranges: list[Range | None] = [None] * len(columns)
        shown, withheld = list(columns), {}
        for places in measures.values():
            values, first = cohort.values[:, places], columns[places[0]]
            rare = _rare_levels(first, values, patients, spec.min_cell) if shared else []
            known = None if first.categorical else _range(values, patients, spec.min_cell)
            levels = tuple(f"(rare level {rare.index(x) + 1})" if x in rare else x for x in first.levels)
            for place in places:
                ranges[place], shown[place] = known, replace(columns[place], levels=levels)
                withheld[header_of(columns[place])] = rare
        known_by_header = {header_of(column): known for column, known in zip(columns, ranges, strict=True)}
        codings = [
            _without(coding, withheld.get(coding.name, []), known_by_header.get(coding.name))
            for coding in reading.codings
            if coding.name in (*withheld, time)
        ]
        return cls(
            columns=tuple(shown),
            ranges=tuple(ranges),
            codings=(*codings, *(_for_ids(c, shared) for c in reading.codings if c.name == reading.id)),
            other_headers=tuple(c.name for c in reading.columns if c.name not in (*withheld, reading.id, time)),
            id=reading.id,
            time=time,
            visits=reading.visits or tuple(dict.fromkeys(c.time for c in columns if c.time is not None)),
            decimal=reading.decimal,
            detection_limit=spec.detection_limit,
            not_applicable=reading.not_applicable,
            never_recorded=tuple(c.name for c, v in zip(columns, cohort.values.T, strict=True) if np.isnan(v).all()),
        )

    @cached_property
    def headers(self) -> tuple[str, ...]:
        """Every header of the study's table."""
        keys = (name for name in (self.id, self.time) if name)
        return tuple(dict.fromkeys([*map(header_of, self.columns), *keys, *self.other_headers]))

    @cached_property
    def _codings(self) -> dict[str, Coding]:
        return {coding.name: coding for coding in self.codings}

    def coding(self, header: str) -> Coding:
        return self._codings.get(header) or Coding(header)

    @cached_property
    def plain(self) -> tuple["Plain", ...]:
        """For each column, the cells that need no reading."""
        pairs = zip(self.columns, self.ranges, strict=True)
        return tuple(Plain.of(column, known, self.coding(header_of(column))) for column, known in pairs)


@dataclass(frozen=True)
class Plain:
    """The cells that a column takes as they are. Most are, and looking them up is far quicker than reading them."""

    levels: dict[str | float, float]
    """-1 for a spelling that must be read after all."""
    low: float = np.inf
    high: float = -np.inf
    codes: tuple[float, ...] = ()
    whole: bool = False

    @classmethod
    def of(cls, column: Column, known: Range | None, coding: Coding) -> "Plain":
        spellings = [*column.levels, *(code for code, _ in coding.labels)]
        if not column.categorical:
            low, high = known.expected if known else (-1e300, 1e300)
            low, high = max(low, _bound(coding.minimum, low)), min(high, _bound(coding.maximum, high))
            codes = _numbers([*coding.missing, *spellings])
            return cls({}, low, high, tuple(codes[~np.isnan(codes)].tolist()), coding.type == "integer")
        levels: dict[str | float, float] = {}
        numbers = _numbers(spellings)
        for keys in (spellings, numbers[np.isfinite(numbers)].tolist()):
            cells = read_cells(pd.Series(keys, dtype=None if keys else float), coding, alone=True)
            levels |= dict(zip(keys, cells.per_row(cells.places(column.levels), -1).tolist(), strict=True))
        return cls(levels)

    def values(self, cells: np.ndarray) -> Floats | None:
        """Numbers or level positions, or None unless every cell is plain or a gap."""
        if not self.levels:
            if cells.dtype == object and not all(cell is None or type(cell) in (float, int) for cell in cells):
                return None
            numbers = cells.astype(float) + 0.0
            odd = (numbers < self.low) | (numbers > self.high)
            for code in self.codes:
                odd |= numbers == code
            return None if odd.any() or (self.whole and (numbers > np.floor(numbers)).any()) else numbers
        # A boolean equals 1 as a key, and is read as "True".
        found = [
            self.levels.get(cell, np.nan if cell != cell else -1)
            if type(cell) in (str, float, int)
            else (np.nan if cell is None else -1)
            for cell in cells.tolist()
        ]
        return None if -1 in found else np.array(found, dtype=float)


def header_of(column: Column) -> str:
    """Where a table holds this column. In long data, the visits of a measure share a header."""
    return column.score if column.time is not None and column.score else column.name


def _bound(declared: float | None, otherwise: float) -> float:
    return otherwise if declared is None else declared


def _numbers(words: tuple[str, ...] | list[str]) -> Floats:
    if not words:
        return np.empty(0)
    points = parse_numbers(texts(words), ".")
    return np.where(np.isnan(points), parse_numbers(texts(words), ","), points)


def _range(values: Floats, patients: np.ndarray, min_cell: int) -> Range | None:
    """`values` has a column for each visit of the measure."""
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if patients.max() + 1 < len(patients):
        lowest, highest = (pd.Series(v).groupby(patients).agg(end) for v, end in ((lowest, "min"), (highest, "max")))
    lowest, highest = (np.sort(np.asarray(ends)[~np.isnan(ends)]) for ends in (lowest, highest))
    if len(lowest) < 2 * min_cell:
        return None
    known = values[~np.isnan(values)]
    return range_of(known, min_cell, (lowest[min_cell - 1], highest[-min_cell])).covering(known)


def _rare_levels(column: Column, values: Floats, patients: np.ndarray, min_cell: int) -> list[str]:
    holders = (np.unique(patients[(values == place).any(axis=1)]) for place in range(len(column.levels)))
    return [level for level, who in zip(column.levels, holders, strict=True) if 0 < len(who) < min_cell]


def _without(coding: Coding, levels: list[str], known: Range | None) -> Coding:
    """Without these levels, and without the numbers declared real: they are patients', and the range covers them."""
    gone = set(map(folded, levels))
    gone |= {folded(code) for code, label in coding.labels if folded(label) in gone}
    numbers = _numbers(coding.real)
    covered = ~np.isnan(numbers) & ~np.isin(numbers, CODES) & (known is not None)
    return replace(
        coding,
        real=tuple(
            word for word, own in zip(coding.real, covered, strict=True) if not own and folded(word) not in gone
        ),
        labels=tuple(pair for pair in coding.labels if folded(pair[0]) not in gone),
        categories=tuple(category for category in coding.categories if folded(category) not in gone),
    )


def _for_ids(coding: Coding, shared: bool) -> Coding:
    """An ID column's labels and real values are patients' names and IDs."""
    return Coding(coding.name, coding.type) if shared else coding
