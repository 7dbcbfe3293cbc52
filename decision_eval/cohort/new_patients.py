"""A table of new patients, read as the study's cohort was."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ..columns import Column
from ..files.coding import Coding
from ..files.table import Problems, Table, listed
from ..files.text import folded
from ..numerics.arrays import Floats
from .cells import Cells, read_cells
from .cohort import Cohort
from .encoding import fill_series
from .plausible import judged, maybe_thousands
from .source import Tokens, stripped
from .spec import CohortSpec
from .visits import Visits


class NewPatients:
    """`values` has the cohort's columns, NaN but for those `needed`, and a row per row of the table.

    In long data it has a row per patient, in order of first appearance. No cell's value depends on another row.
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
        self._theirs = list(dict.fromkeys([*(column.name for column in cohort.reading.columns), *keys, *self._places]))
        self._spare = [header for header in table.headers if header not in self._theirs]
        self._headers = {name: header for name in self._theirs if (header := self._match(name))}
        problems = Problems(
            self._absent(name, name in keys) for name in [*keys, *self._places] if name not in self._headers
        )
        self._tokens = Tokens(spec, [*self._theirs, *self._spare], problems)
        self.warnings: list[str] = []
        rows = table.column(self._headers[keys[0]]).nunique() if keys and not problems else len(table.frame)
        self._own = (table.name, rows) == (cohort.reading.source, cohort.reading.rows)
        if keys and set(keys) <= set(self._headers):
            with problems:
                labels = tuple(dict.fromkeys(column.time for column in cohort.columns if column.time is not None))
                self._visits = Visits.of(self._read(keys[0]), self._read(keys[1]), labels)
        self._cells: dict[str, Cells] = {}
        encoded = {}
        for name, places in self._places.items():
            if name in self._headers:
                with problems:
                    cells, column = self._read(name), cohort.columns[places[0]]
                    self._cells[name] = cells
                    encoded[name] = cells.encoded(column) if column.categorical else self._numbers(cells, column)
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
        if cohort.reading.id in self._headers:
            ids = self._read(cohort.reading.id)
            self.ids = ids.per_row(ids.text.to_numpy(object), "")[visits.first_rows if visits else slice(None)].tolist()

    def _match(self, name: str) -> str | None:
        """The table's header for a column of the study: its name, or the only one like it but for case and spaces."""
        if name in self._table.places:
            return name
        alike = [header for header in self._spare if _bare(header) == _bare(name)]
        rivals = [other for other in self._theirs if _bare(other) == _bare(name)] if alike else []
        return alike[0] if len(alike) == len(rivals) == 1 else None

    def _absent(self, name: str, is_key: bool) -> str:
        found, bare = f"{self._table.name} has no column {name!r}, which the study needs.", _bare(name)
        close = get_close_matches(bare, map(_bare, self._spare), cutoff=0.7)
        near = [h for h in self._spare if _bare(h) in close or _bare(h).startswith(bare) or bare.startswith(_bare(h))]
        advice = f"If it is {listed(map(repr, near))}, rename that. Otherwise add it" if near else "Add it"
        return f"{found} {advice}{'.' if is_key else '; its cells may be empty.'}"

    def _read(self, name: str) -> Cells:
        table, coding, header = self._table, self._codings.get(name, Coding(name)), self._headers[name]
        labels = table.labels.get(header, coding.labels)
        # A schema's labels come before the file's, unless the file has the same ones under codes of its own.
        if coding.categories and coding.labels and _names(labels) - _names(coding.labels):
            labels = coding.labels
        coding = self._tokens.added(replace(coding, labels=labels), table, header, name == self._cohort.reading.id)
        # Semicolons leave the mark open. A study with decimal commas settles that; one with points does not.
        decimal = self._spec.decimal or table.decimal or ("," if self._cohort.reading.decimal == "," else None)
        stated = bool(self._spec.decimal)
        return read_cells(table.column(header), coding, table.lines, decimal, stated, alone=not self._own)

    def _numbers(self, cells: Cells, column: Column) -> Floats:
        """Each row's number, if it is plausible beside the cohort's."""
        cohort, score = self._cohort, column.score
        same = [p for p, c in enumerate(cohort.columns) if c.name == cells.name or (score and c.score == score)]
        known = cohort.values[:, same]
        known = known[~np.isnan(known)]
        if not (self._spec.decimal or self._own):
            cells = replace(cells, doubtful=cells.doubtful | maybe_thousands(cells, known))
        values = cells.encoded(column)
        if self._visits and cells.coding.varies:  # later visits are not used
            first = np.where(self._visits.visit == 0, cells.codes, -1)
            cells = replace(cells, codes=first).keeping(np.isin(np.arange(len(cells.raw)), first))
        problems, far = judged(cells, known)
        # The study's own file also has the patients without an outcome, whose values the cohort lacks.
        if not (self._own and cohort.reading.without_outcome):
            Problems(problems).stop()
        self.warnings += problems + far
        return values

    def filled(self, values: Floats) -> pd.DataFrame:
        """The table with its gaps filled where `values` has a number, and a column that names the filled fields."""
        table, frame = self._table, self._table.frame.copy()
        fills = np.where(np.isnan(self.values), values, np.nan)
        imputed = np.full(len(frame), "", dtype=object)
        decimal = self._spec.decimal or table.decimal or self._cohort.reading.decimal or "."
        for name in sorted(self._places, key=lambda name: table.place(self._headers[name])):
            cells, column = self._cells[name], self._cohort.columns[self._places[name][0]]
            header, by_row = self._headers[name], self._by_row(name, fills)
            series = fill_series(table.column(header), cells, column, by_row, decimal)
            frame.isetitem(table.place(header), series.array)
            imputed[(cells.codes < 0) & ~np.isnan(by_row)] += f"; {header}"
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


def _bare(header: str) -> str:
    return folded(header).replace(" ", "")


def _header(column: Column) -> str:
    return column.score if column.time is not None and column.score else column.name


def _extended(frame: pd.DataFrame, extra: pd.DataFrame) -> pd.DataFrame:
    """A name that the table already has, such as `risk`, becomes `risk_2`."""
    for name, series in extra.items():
        taken = {str(label).strip().casefold() for label in frame.columns}
        names = (f"{name}_{number}" if number > 1 else str(name) for number in range(1, len(taken) + 2))
        frame[next(each for each in names if each.casefold() not in taken)] = series.array
    return frame
