"""A table together with what the study and its schema declare about each column."""

import re
from dataclasses import replace

import numpy as np

from ..arrays import Bools
from ..errors import InputError, unknown
from .cells import Cells, read_cells
from .cohort import Coding
from .kinds import with_dtype
from .schema import read_schema
from .spec import CohortSpec
from .table import Problems, Table, listed


class Source:
    """Reads a column only when asked, so that the columns which a study does not use cannot stop it."""

    def __init__(self, table: Table, spec: CohortSpec, problems: Problems) -> None:
        self.table, self.spec = table, spec
        self.schema: dict[str, Coding] = {}
        self.rows: slice | Bools = slice(None)
        self.read: dict[str, Cells] = {}
        self.missing, self.real = (self._tokens(tokens, problems) for tokens in (spec.missing, spec.real))
        if spec.schema:
            with problems:
                self.schema = read_schema(spec.schema)
                if not set(self.schema) & set(table.headers):
                    raise InputError(
                        f"The schema describes {listed(map(repr, self.schema))}, and {table.name} has none of them. "
                        "Give the schema of this table."
                    )

    def _tokens(self, tokens: tuple[str, ...], problems: Problems) -> dict[str | None, tuple[str, ...]]:
        """The tokens by column, with None for those of every column."""
        by_column: dict[str | None, tuple[str, ...]] = {}
        for token in tokens:
            name = max((h for h in self.table.headers if token.startswith(f"{h}=")), key=len, default=None)
            if name is None and (named := re.match(r"([^=]*[\w)\]])=", token)):
                problems.append(f"In the token {token!r}: {unknown('column', named[1], self.table.headers)}")
            by_column[name] = (*by_column.get(name, ()), token[len(name) + 1 :] if name else token)
        return by_column

    def coding(self, name: str) -> Coding:
        coding = with_dtype(self.schema.get(name, Coding(name)), self.table.column(name))
        real = self.real.get(name, ())
        general = (*self.missing.get(None, ()), *coding.missing, *self.table.missing.get(name, ()))
        coding = replace(
            coding,
            missing=(*(token for token in general if token not in real), *self.missing.get(name, ())),
            real=(*coding.real, *self.real.get(None, ()), *real),
            labels=coding.labels or self.table.labels.get(name, ()),
        )
        if self.spec.bounds and name in (*self.spec.target, *self.spec.baseline):
            return replace(coding, minimum=self.spec.bounds[0], maximum=self.spec.bounds[1])
        return coding

    def __getitem__(self, name: str) -> Cells:
        if name not in self.read:
            series, lines = self.table.column(name).iloc[self.rows], self.table.lines[self.rows]
            self.read[name] = read_cells(series, self.coding(name), lines, self.table.decimal, bool(self.spec.decimal))
        return self.read[name]

    def keep(self, rows: Bools) -> None:
        """From now on, read these rows only."""
        if not rows.all():
            self.rows, self.read = rows, {}

    def check_edges(self, names: list[str]) -> None:
        """Refuses a first row of units and a last row of totals, going by these columns."""
        edge = replace(self.table, frame=self.table.frame.iloc[:50], lines=self.table.lines[:50])
        units, numbers = {}, False
        for name in names:
            cells = read_cells(edge.column(name), self.coding(name), decimal=edge.decimal)
            first = cells.codes[0]
            numbers |= first >= 0 and bool(cells.is_number[first])
            lone = first >= 0 and cells.counts[first] == 1 and (~cells.is_number).sum() == 1 < len(cells.raw) - 1
            if lone and not cells.is_number[first] and not cells.among(cells.coding.real)[first]:
                units[name] = cells.text.iloc[first]
        if units and not numbers:
            raise InputError(
                f"Row {edge.lines[0]} has {listed(f'{text!r} in column {name!r}' for name, text in units.items())}, "
                "and no number. If it holds units or a second header, delete it; else correct it, or use --missing."
            )
        totals = []
        for name in names:
            cells = self[name]
            values = cells.per_row(cells.numbers)
            above = values[:-1][np.isfinite(values[:-1])]
            if (above > 0).sum() >= 10 and above.min() >= 0 and np.isclose(above.sum(), values[-1], rtol=1e-4):
                totals.append(name)
        if totals:
            raise InputError(
                f"Row {self.table.lines[-1]} holds the sum of the rows above it in {listed(map(repr, totals))}, "
                "so it looks like a row of totals and not a patient. Delete that row."
            )
