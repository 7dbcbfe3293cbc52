"""A table together with what the study and its schema declare about each column."""

import re
from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from ..errors import InputError, unknown
from ..files.coding import Coding
from ..files.schema import read_schema
from ..files.table import Problems, Table, listed
from ..numerics.arrays import Bools
from .cells import Cells, read_cells
from .kinds import with_dtype
from .spec import CohortSpec


def stripped(spec: CohortSpec) -> CohortSpec:
    """With its column names as `Table.headers` has them, without spaces at either end."""
    settings = {field.name: getattr(spec, field.name) for field in fields(CohortSpec)}
    for key in ("outcome", "id", "time", "fold_by"):
        settings[key] = settings[key] and settings[key].strip()
    for key in ("target", "predictors", "auxiliary", "baseline", "subgroups"):
        settings[key] = settings[key] and tuple(name.strip() for name in settings[key])
    return CohortSpec(**settings)


class Tokens:
    """What --missing and --real declare, by column, with None for every column."""

    def __init__(self, spec: CohortSpec, headers: Sequence[str], problems: Problems) -> None:
        self.missing: dict[str | None, tuple[str, ...]] = {}
        self.real: dict[str | None, tuple[str, ...]] = {}
        for tokens, by_column in ((spec.missing, self.missing), (spec.real, self.real)):
            for token in tokens:
                name = max((h for h in headers if token.startswith(f"{h}=")), key=len, default=None)
                if name is None and (named := re.match(r"([^=]*[\w)\]])=", token)):
                    problems.append(f"In the token {token!r}: {unknown('column', named[1], headers)}")
                by_column[name] = (*by_column.get(name, ()), token[len(name) + 1 :] if name else token)

    def added(self, coding: Coding, table: Table, header: str, is_id: bool) -> Coding:
        """The coding with these tokens, and with the missing codes that the table declares under `header`."""
        names = dict.fromkeys([coding.name, header])
        missing, real = ([t for name in names for t in own.get(name, ())] for own in (self.missing, self.real))
        general = () if is_id else (*self.missing.get(None, ()), *coding.missing)
        general += table.missing_codes(header)
        return replace(
            coding,
            missing=(*(token for token in general if token not in real), *missing),
            real=(*coding.real, *self.real.get(None, ()), *real),
        )


class Source:
    """Reads a column only when asked, so that the columns which a study does not use cannot stop it."""

    def __init__(self, table: Table, spec: CohortSpec, problems: Problems) -> None:
        self.table, self.spec, self.id = table, spec, spec.id
        self.schema: dict[str, Coding] = {}
        self.rows: slice | Bools = slice(None)
        self.read: dict[str, Cells] = {}
        self.tokens = Tokens(spec, table.headers, problems)
        if spec.schema:
            with problems:
                self.schema = read_schema(spec.schema)
                if not set(self.schema) & set(table.headers):
                    raise InputError(
                        f"The schema describes {listed(map(repr, self.schema))}, and {table.name} has none of them. "
                        "Give the schema of this table."
                    )

    def coding(self, name: str) -> Coding:
        coding = with_dtype(self.schema.get(name, Coding(name)), self.table.column(name))
        coding = self.tokens.added(coding, self.table, name, name == self.id)
        coding = replace(coding, labels=coding.labels or self.table.labels.get(name, ()))
        if self.spec.bounds and name in (*self.spec.target, *self.spec.baseline):
            return replace(coding, minimum=self.spec.bounds[0], maximum=self.spec.bounds[1])
        return coding

    def __getitem__(self, name: str) -> Cells:
        if name not in self.read:
            series, lines = self.table.column(name).iloc[self.rows], self.table.lines[self.rows]
            self.read[name] = read_cells(series, self.coding(name), lines, self.table.decimal, bool(self.spec.decimal))
        return self.read[name]

    def identify(self, name: str) -> None:
        """Makes this the ID column, in which 999 is a patient and not a gap."""
        self.id = name
        if name in self.read and self.read[name].tokens:
            del self.read[name]

    def keep(self, rows: Bools) -> None:
        """From now on, read these rows only."""
        if not rows.all():
            self.rows, self.read = rows, {}

    def check_edges(self, names: list[str]) -> None:
        """Refuses a first row of units and a last row of totals, going by these columns."""
        units, totals, numbers = {}, [], False
        for name in names:
            cells = self[name]
            first, words, values = cells.codes[0], ~cells.is_number, cells.per_row(cells.numbers)
            numbers |= not np.isnan(values[0])
            lone = first >= 0 and words[first] and cells.counts[words].sum() == 1 and len(cells.raw) > 2
            if lone and not cells.among(cells.coding.real)[first]:
                units[name] = cells.text.iloc[first]
            above = values[:-1][np.isfinite(values[:-1])]
            if (above > 0).sum() >= 10 and above.min() >= 0 and np.isclose(above.sum(), values[-1], rtol=1e-4):
                totals.append(name)
        if units and not numbers:
            found = listed(f"{text!r} in column {name!r}" for name, text in units.items())
            raise InputError(
                f"Row {self.table.lines[0]} has {found}, and no number. If it holds units or a second header, "
                "delete it; else correct it, or declare a gap with --missing."
            )
        if totals:
            raise InputError(
                f"Row {self.table.lines[-1]} holds the sum of the rows above it in {listed(map(repr, totals))}, "
                "so it looks like a row of totals and not a patient. Delete that row."
            )
