"""From a table and the columns' roles to a Cohort."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..columns import Column
from ..errors import InputError, unknown
from ..files.table import MAX_LEVELS, Problems, Table, listed, rows_text
from ..files.text import folded
from ..numerics.arrays import Floats, Ints
from ..outcomes import AnyOutcome
from ..seeds import rng_for
from .cautions import notes_for, warnings_for
from .cells import Cells
from .cohort import Cohort, ColumnReading, Reading
from .kinds import holds_numbers, infer, labelled_gaps, levels_of, suspected_codes
from .outcome import cutoff_outcome, recorded_outcome
from .recognise import names_patients, why_unusable
from .roles import contradictions, named_roles
from .source import Source, stripped
from .spec import CohortSpec
from .visits import Visits, patient_numbers, visit_order

Encoded = tuple[Column, Floats]


def build_cohort(table: Table, spec: CohortSpec, drivers: Sequence[str] = ()) -> Cohort:
    """The cohort that `spec` describes. `drivers` are the columns that the study's mechanisms depend on."""
    return _Builder(table, stripped(spec), drivers).cohort()


class _Builder:
    """Each step goes as far as it can, so that the problems of all columns come in one message."""

    def __init__(self, table: Table, spec: CohortSpec, drivers: Sequence[str]) -> None:
        self.table, self.spec, self.drivers = table, spec, drivers
        self.problems = Problems(contradictions(spec))
        self.source = Source(table, spec, self.problems)
        self.notes, self.warnings = list(table.notes), list(table.warnings)
        self.roles: dict[str, str] = {}
        for name, role in named_roles(spec):
            with self.problems:
                table.place(name)
                self.roles.setdefault(name, role)
        self.read_as: dict[str, str] = {}
        self.gaps: dict[str, int] = {}
        self.varying: set[str] = set()
        self.visits: Visits | None = None
        self.id = spec.id
        self.without_outcome = 0

    def cohort(self) -> Cohort:
        spec = self.spec
        try:
            self.source.check_edges(self.table.distinct_headers if spec.predictors is None else list(self.roles))
        except InputError as error:
            raise InputError(*self.problems, *error.problems) from None
        outcome, y = self._rows_with_outcome()
        ordinary = [*self._encode_each(self._predictors()), *self._encode_each(self._with_role("auxiliary"))]
        baseline, targets = self._measures()
        if not spec.target:
            targets = [pair for pair in ordinary if self.roles[pair[0].name] != "auxiliary" and np.isnan(pair[1]).any()]
            self.roles |= {column.name: "target" for column, _ in targets}
            ordinary = [pair for pair in ordinary if self.roles[pair[0].name] != "target"]
        used = [*ordinary, *baseline, *targets]
        side = self._side({column.name for column, _ in used})
        if spec.cutoff is not None and not self.problems:
            with self.problems:
                outcome, y = cutoff_outcome(*targets[-1], spec.cutoff, folded(spec.event or "") == "below")
        if not used and not self.problems:
            self.problems.append(f"{self.table.name} has no usable predictor. Name some with --predictors.")
        self.problems.stop()

        patients = self._patients()
        # Sorted by content, so that the file's order cannot matter, then shuffled, so that no order is left.
        content = [*(values for _, values in used), y, patients, *(values for _, values in side)]
        keys = [key for key in content if key is not None]
        order = np.lexsort(keys[::-1])[rng_for("rows").permutation(len(keys[0]))]
        inputs = used[:-1] if spec.cutoff is not None else used
        cohort = Cohort(
            columns=tuple(column for column, _ in used),
            values=_matrix(used, order),
            targets=tuple(range(len(used) - len(targets), len(used))),
            predictors=tuple(p for p, (column, _) in enumerate(inputs) if column.name not in spec.auxiliary),
            reading=Reading(self.table.name, 0),
            outcome=outcome,
            y=None if y is None else y[order],
            patients=None if patients is None else pd.factorize(patients[order])[0],
            side_columns=tuple(column for column, _ in side),
            side_values=_matrix(side, order),
        )
        return replace(cohort, reading=self._reading(cohort))

    def _with_role(self, role: str) -> list[str]:
        return [name for name, its in self.roles.items() if its == role]

    def _rows_with_outcome(self) -> tuple[AnyOutcome | None, Floats | None]:
        """Reads the visits and the outcome, and leaves out the patients who have none."""
        spec, source = self.spec, self.source
        if spec.id and spec.time and {spec.id, spec.time} <= set(self.roles):
            with self.problems:
                self.visits = Visits.of(source[spec.id], source[spec.time], visit_order(source[spec.time]))
                self.read_as[spec.time] = f"visits: {', '.join(self.visits.labels)}"
        if spec.outcome in self.roles:
            with self.problems:
                cells = source[spec.outcome]
                outcome, y = recorded_outcome(cells, spec.event)
                if visits := self.visits:
                    if (changes := visits.changes(y)).any():
                        raise InputError(
                            f"The outcome {cells.name!r} differs between one patient's visits, in "
                            f"{rows_text(cells.lines[changes[visits.patient]])}. Give each patient one outcome."
                        )
                    y = visits.per_patient(y, varies=False)
                known = ~np.isnan(y)
                rows = known[visits.patient] if visits else known
                source.keep(rows)
                source.read[cells.name] = cells
                if visits:
                    self.visits = Visits(visits.labels, pd.factorize(visits.patient[rows])[0], visits.visit[rows])
                self.without_outcome = self.gaps[cells.name] = int((~known).sum())
                self.read_as[cells.name] = f"binary: {', '.join(levels_of([cells]))}; the event is {outcome.event}"
                return outcome, y[known]
        return None, None

    def _predictors(self) -> list[str]:
        if self.spec.predictors is not None:
            return self._with_role("predictor")
        for name in self.table.headers:
            if self.roles.get(name, "subgroup") == "subgroup":
                with self.problems:
                    cells = self.source[name]
                    numeric = holds_numbers(cells)
                    reason = why_unusable(cells, numeric)
                    if not reason and not numeric and cells.text.str.lower().nunique() > MAX_LEVELS:
                        reason = f"more than {MAX_LEVELS} levels"
                    if reason:
                        self.read_as[name] = reason
                    else:
                        self.roles[name] = "predictor"
        if self.read_as.keys() - self.roles.keys():
            left = [f"{name!r} ({reason})" for name, reason in self.read_as.items() if name not in self.roles]
            self.notes.append(f"Left out: {listed(left, 30)}.")
        return [name for name in self.table.headers if self.roles.get(name) == "predictor"]

    def _encode(self, names: Sequence[str], score: bool = False, grouping: bool = False) -> list[Encoded]:
        """Columns of one kind with one set of levels, a value per row of the table."""
        group, problems = [self.source[name] for name in names], Problems()
        for cells in group:
            if not len(cells.raw):
                problems.append(f"Column {cells.name!r} has no observed value, so nothing to learn from. Leave it out.")
            elif score or holds_numbers(cells):
                problems += self._check_codes(cells)
        with problems:
            if grouping:
                levels = levels_of(group)
                column = Column(names[0], "binary" if len(levels) == 2 else "nominal", levels)
            else:
                column = infer(group, score)
        problems.stop()
        encoded = [(replace(column, name=cells.name), cells.encoded(column)) for cells in group]
        for cells, (_, values) in zip(group, encoded, strict=True):
            self.read_as.setdefault(cells.name, _described(column, values))
            if not (column.categorical or self.spec.decimal or self.table.separator in (";", "\t", "|")):
                self.warnings += _decimal_commas(cells)
            if column.categorical and (others := sorted(set(cells.names) - set(column.levels))):
                self.notes.append(
                    f"In column {cells.name!r}, {listed(map(repr, others))} joined a level spelled alike."
                )
            elif cells.coding.labels and not column.categorical:
                self.notes.append(f"Column {cells.name!r} has value labels, and was read as the numbers behind them.")
        return encoded

    def _check_codes(self, cells: Cells) -> list[str]:
        suspect = suspected_codes(cells)
        repeated = suspect & ((cells.counts > 1) | labelled_gaps(cells))
        if not repeated.any():
            self.warnings += cells.refuse(suspect, ", which may be a code for a gap. It was read as a real value.")
            return []
        option = cells.tokens_for(suspect)
        return cells.refuse(
            suspect, f', which looks like a code for a gap. Declare it with --missing "{option}" or --real "{option}".'
        )

    def _encode_each(self, names: Sequence[str], grouping: bool = False) -> list[Encoded]:
        """Columns with one value per patient."""
        encoded = []
        for name in names:
            with self.problems:
                [(column, values)] = self._encode([name], grouping=grouping)
                if self.visits:
                    if self.visits.changes(values).any():
                        self.varying.add(name)
                        self.notes.append(f"Column {name!r} changes between visits; the first visit's value is used.")
                    elif np.isnan(self.visits.wide(values)[:, 0]).all():
                        self.warnings.append(f"Column {name!r} is recorded only after the first visit, yet is used.")
                    values = self.visits.per_patient(values, name in self.varying)
                    _require_values(name, values)
                self.gaps.setdefault(name, int(np.isnan(values).sum()))
                encoded.append((column, values))
        return encoded

    def _measures(self) -> tuple[list[Encoded], list[Encoded]]:
        """The earlier visits, and the targets."""
        spec, baseline, targets = self.spec, [], []
        earlier, names = self._with_role("baseline"), self._with_role("target")
        for group in [earlier + names] if earlier else [[name] for name in names]:
            with self.problems:
                score = bool(spec.bounds) or (spec.cutoff is not None and names[-1:] == group[-1:])
                encoded, first_target = self._encode(group, score), len(earlier)
                if self.visits and not earlier:
                    [(column, values)], first_target = encoded, 1
                    encoded = list(zip(self.visits.columns(column), self.visits.wide(values).T, strict=True))
                elif earlier:
                    encoded = [(replace(c, visit=v, score=group[-1]), values) for v, (c, values) in enumerate(encoded)]
                for column, values in encoded:
                    _require_values(column.name, values)
                    name = column.name if column.time is None else group[0]
                    self.gaps[name] = self.gaps.get(name, 0) + int(np.isnan(values).sum())
                baseline += encoded[:first_target]
                targets += encoded[first_target:]
        return baseline, targets

    def _side(self, used: set[str]) -> list[Encoded]:
        spec, side = self.spec, []
        for name in dict.fromkeys([spec.fold_by, *spec.subgroups]):
            if name in self.roles:
                with self.problems:
                    side += self._encode_each([name], name == spec.fold_by or not holds_numbers(self.source[name]))
        for column, values in side:
            if column.name == spec.fold_by and (np.isnan(values).any() or len(column.levels) < 2):
                gaps = np.isnan(values)[self.visits.patient] if self.visits else np.isnan(values)
                found = (
                    f"is empty in {rows_text(self.source[column.name].lines[gaps])}" if gaps.any() else "is constant"
                )
                self.problems.append(
                    f"Column {column.name!r} (--fold-by) {found}. Put every patient in one of two or more groups."
                )
        for name in dict.fromkeys(self.drivers):
            if name in used or any(column.name == name for column, _ in side):
                continue
            if name in self.table.headers:
                side += self._encode_each([name])
                self.roles.setdefault(name, "driver")
            elif not (self.problems and name.rpartition("@")[0] in spec.target):
                self.problems.append(unknown("column", name, dict.fromkeys([*self.table.headers, *sorted(used)])))
        return side

    def _patients(self) -> Ints | None:
        """A patient number per row, if an ID is on several rows."""
        if self.id is None:
            spare = [name for name in self.table.distinct_headers if name not in self.roles]
            found = [cells for name in spare if names_patients(cells := self.source[name])]
            if not found:
                return None
            self.id = max(found, key=lambda cells: cells.counts.sum() - len(cells.raw)).name
            self.source.identify(self.id)
        numbers = patient_numbers(self.source[self.id])
        numbers = np.where(numbers < 0, len(numbers) + np.arange(len(numbers)), numbers)
        count = len(pd.unique(numbers))
        self.read_as[self.id] = f"an identifier: {count:,} patients"
        if self.visits or count == len(numbers):
            return None
        self.notes.append(
            f"Column {self.id!r} has {count:,} patients on {len(numbers):,} rows. Folds keep a patient's rows together."
        )
        return numbers

    def _reading(self, cohort: Cohort) -> Reading:
        read, columns = self.source.read, []
        for name in self.table.headers:
            role, read_as = self.roles.get(name, "left out"), self.read_as.get(name, "not among the predictors")
            tokens = read[name].tokens if name in read and name in self.roles else ()
            columns.append(ColumnReading(name, role, read_as, self.gaps.get(name, 0), tokens))
        if spare := [name for name in self.source.schema if name not in self.table.places]:
            self.notes.append(f"The schema's fields {listed(map(repr, spare))} match no column.")
        if self.without_outcome:
            self.notes.append(f"Excluded {self.without_outcome:,} patients with no outcome.")
        if self.table.decimal == ",":
            self.notes.append("Numbers were read with a decimal comma.")
        return Reading(
            source=self.table.name,
            rows=len(cohort) + self.without_outcome,
            without_outcome=self.without_outcome,
            columns=tuple(columns),
            notes=tuple(dict.fromkeys([*self.notes, *notes_for(cohort)])),
            warnings=tuple(dict.fromkeys([*self.warnings, *warnings_for(cohort)])),
            codings=tuple(replace(self.source.coding(name), varies=name in self.varying) for name in self.roles),
            id=self.id,
            decimal=self.table.decimal,
        )


def _decimal_commas(cells: Cells) -> list[str]:
    """Where commas are not the usual decimal mark, "1,2" may be a list of two codes."""
    if cells.spelled is None:
        return []
    commas = cells.spelled.str.fullmatch(r"[0-9]+,[0-9]{1,2}").to_numpy(bool)
    found = f"Column {cells.name!r} was read with decimal commas. If they separate codes, make it text in a schema."
    return [found] if commas.any() else []


def _require_values(name: str, values: Floats) -> None:
    if np.isnan(values).all():
        raise InputError(f"Column {name!r} has no observed value at the visit that is used. Leave it or the visit out.")


def _matrix(encoded: list[Encoded], order: Ints) -> Floats:
    matrix = np.empty((len(order), len(encoded)))
    for place, (_, values) in enumerate(encoded):
        matrix[:, place] = values[order]
    return matrix


def _described(column: Column, values: Floats) -> str:
    if column.kind == "ordinal":
        return f"ordinal: {' < '.join(column.levels)}"
    if column.categorical:
        return f"{column.kind}: {listed(column.levels, 12)}"
    bounds = f", within the bounds {column.bounds[0]:g} to {column.bounds[1]:g}" if column.bounds else ""
    return f"{column.kind}: {np.nanmin(values):g} to {np.nanmax(values):g}{bounds}"
