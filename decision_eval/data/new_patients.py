"""A table of new patients, read as the study's cohort was."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..columns import Column
from .cells import Cells, read_cells
from .cohort import Coding, Cohort
from .encoding import fill_series
from .kinds import suspected_codes
from .source import stripped
from .spec import CohortSpec
from .table import Problems, Table
from .text import folded
from .visits import Visits


class NewPatients:
    """`values` has the cohort's columns, NaN but for those `needed`, and a row per row of the table.

    In long data it has a row per patient, in order of first appearance. No cell's reading depends on another row.
    """

    def __init__(self, table: Table, spec: CohortSpec, cohort: Cohort, needed: Sequence[int]) -> None:
        spec = stripped(spec)
        self._table, self._spec, self._cohort = table, spec, cohort
        self._codings = {coding.name: coding for coding in cohort.reading.codings}
        self._visits: Visits | None = None
        self._places: dict[str, list[int]] = {}
        for place in needed:
            self._places.setdefault(_header(cohort.columns[place]), []).append(place)
        keys = [spec.id, spec.time] if spec.id and spec.time else []
        problems = Problems(
            f"{table.name} has no column {name!r}, which the study needs. Add it"
            + ("." if name in keys else "; its cells may be empty.")
            for name in [*keys, *self._places]
            if name not in table.headers
        )
        if keys and set(keys) <= set(table.headers):
            with problems:
                labels = tuple(dict.fromkeys(column.time for column in cohort.columns if column.time is not None))
                self._visits = Visits.of(self._read(keys[0]), self._read(keys[1]), labels)
        self._cells: dict[str, Cells] = {}
        encoded = {}
        for name, places in self._places.items():
            if name in table.headers:
                with problems:
                    self._cells[name] = self._read(name)
                    encoded[name] = self._cells[name].encoded(cohort.columns[places[0]])
                    if not cohort.columns[places[0]].categorical:
                        problems += self._strange_codes(name)
        problems.stop()

        visits = self._visits
        self.values = np.full((len(visits.first_rows) if visits else len(table.frame), len(cohort.columns)), np.nan)
        for name, places in self._places.items():
            for place in places:
                values, column = encoded[name], cohort.columns[place]
                if visits and column.time is not None:
                    values = visits.wide(values)[:, column.visit]
                elif visits:
                    values = visits.per_patient(values, self._cells[name].coding.varies)
                self.values[:, place] = values
        self.ids: list[str] | None = None
        if cohort.reading.id in table.headers:
            ids = self._read(cohort.reading.id)
            self.ids = ids.per_row(ids.text.to_numpy(object), "")[visits.first_rows if visits else slice(None)].tolist()

    def _read(self, name: str) -> Cells:
        table, coding = self._table, self._codings.get(name, Coding(name))
        labels = table.labels.get(name, coding.labels)
        # A schema's labels come before the file's, unless the file has the same ones under codes of its own.
        if coding.categories and coding.labels and _names(labels) - _names(coding.labels):
            labels = coding.labels
        declared = (code for code in table.missing_codes(name) if code not in coding.real)
        coding = replace(coding, missing=(*coding.missing, *declared), labels=labels)
        decimal = self._spec.decimal or self._cohort.reading.decimal
        return read_cells(table.column(name), coding, table.lines, decimal, bool(self._spec.decimal), alone=True)

    def _strange_codes(self, name: str) -> list[str]:
        """Codes for a gap that the study never met. They are judged against the cohort, not the other new patients."""
        cells = self._cells[name]
        score = self._cohort.columns[self._places[name][0]].score
        same = [p for p, c in enumerate(self._cohort.columns) if c.name == name or (score and c.score == score)]
        known = self._cohort.values[:, same]
        return cells.refuse(
            suspected_codes(cells, np.unique(known[~np.isnan(known)])),
            ", which is far outside the study's values and looks like a code for a gap. Leave those cells empty.",
        )

    def filled(self, values: Floats) -> pd.DataFrame:
        """The table with its gaps filled where `values` has a number, and a column that names the filled fields."""
        table, frame = self._table, self._table.frame.copy()
        fills = np.where(np.isnan(self.values), values, np.nan)
        imputed = np.full(len(frame), "", dtype=object)
        decimal = self._spec.decimal or table.decimal or self._cohort.reading.decimal or "."
        for name in sorted(self._places, key=table.place):
            cells, column = self._cells[name], self._cohort.columns[self._places[name][0]]
            by_row = self._by_row(name, fills)
            series = fill_series(table.column(name), cells, column, by_row, decimal)
            frame.isetitem(table.place(name), series.array)
            imputed[(cells.codes < 0) & ~np.isnan(by_row)] += f"; {name}"
        return _extended(frame, pd.DataFrame({"imputed": [names[2:] for names in imputed]}))

    def _by_row(self, name: str, fills: Floats) -> Floats:
        """One header's fills, for each row of the table."""
        if not (visits := self._visits):
            return fills[:, self._places[name][0]]
        result = np.full(len(visits.patient), np.nan)
        for place in self._places[name]:
            column = self._cohort.columns[place]
            once = column.time is not None or self._cells[name].coding.varies
            rows = visits.visit == column.visit if once else slice(None)
            result[rows] = fills[visits.patient[rows], place]
        return result

    def annotated(self, extra: pd.DataFrame) -> pd.DataFrame:
        """The table plus the columns of `extra`, which has a row per row of `values`."""
        if len(extra) != len(self.values):
            raise ValueError(f"{len(extra)} rows of results for {len(self.values)} patients")
        return _extended(self._table.frame.copy(), extra.iloc[self._visits.patient] if self._visits else extra)


def _names(labels: tuple[tuple[str, str], ...]) -> set[str]:
    return {folded(label) for _, label in labels}


def _header(column: Column) -> str:
    return column.score if column.time is not None and column.score else column.name


def _extended(frame: pd.DataFrame, extra: pd.DataFrame) -> pd.DataFrame:
    """A name that the table already has, such as `risk`, becomes `risk_2`."""
    for name, series in extra.items():
        taken = {str(label).strip().casefold() for label in frame.columns}
        names = (f"{name}_{number}" if number > 1 else str(name) for number in range(1, len(taken) + 2))
        frame[next(each for each in names if each.casefold() not in taken)] = series.array
    return frame
