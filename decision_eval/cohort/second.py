"""A second cohort, with its outcomes, read into the columns and levels of the first."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..columns import Column
from ..errors import InputError
from ..files.table import Table, listed, rows_text
from ..files.text import folded
from ..numerics.arrays import Floats
from . import measures, patients
from .build import begin, finish, stop_at_questions
from .cells import Cells, Fault
from .checks.levels import doubtful_levels_of_the_outcome
from .checks.rows import refuse_units_and_totals
from .checks.twins import unlikely_twins
from .cohort import Cohort
from .draft import Draft
from .findings import Answer, Caution, Note, Question
from .headers import Headers
from .intake import Intake, header_of
from .kinds import levels_of
from .new_patients import NewPatients
from .outcome import EVENT_SECOND, MOST_LEVELS
from .spec import CohortSpec


def read_second(table: Table, first: Cohort, spec: CohortSpec, first_table: Table | None = None) -> Cohort:
    """`spec` is the first cohort's. An absent predictor and a new level are gaps, and its `reading` counts them.

    With `first_table`, the patients' IDs are compared too. The order of its rows does not depend on their outcomes.
    """
    try:
        if first_table is not None:
            _refuse_another_coding(table, first_table, first, spec)
        draft = _read(table, first, spec)
        if draft.used:
            draft.findings += _shared_rows(draft, first)
            if first_table is not None and (draft.id or spec.follow_up):
                own = _read(first_table, first, spec, own=True)
                draft.findings += [*_shared_ids(draft, own), *_another_unit_of_time(draft, own)]
        stop_at_questions(draft)
    except InputError as error:
        raise InputError(*(f"In the second cohort, {table.name}: {problem}" for problem in error.problems)) from None
    return finish(draft, first.targets, first.predictors, by_outcome=False)


def outcomes_of(new: NewPatients, first: Cohort, spec: CohortSpec) -> Floats | None:
    """The outcome for each row of `new.values`, as the first cohort's `y` has it, with NaN where it is unknown.

    None if the table records none, or if the outcome is derived from a score.
    """
    if first.outcome is None or spec.outcome is None or first.outcome.name not in new.headers:
        return None
    draft = begin(_aligned(new.table, new.intake.headers, new.headers), spec)
    draft.problems.stop()
    draft.visits = new.visits
    if not len(draft.source[first.outcome.name].raw):
        return None
    return patients.outcome_of(draft, *patients.status_of(draft), scored=False)[1]


class _Validated(NewPatients):
    """Leaving out the rows with odd values would bias a validation, so each must be settled. A new level is a gap."""

    @cached_property
    def new_levels(self) -> list[Note]:
        return []

    def note_faults(self, cells: Cells, faults: list[Fault], place: int) -> None:
        column, new = self.intake.columns[place], faults[0].which
        if self._own:  # it is read again only for its IDs
            return
        if not column.categorical:
            raise InputError(*cells.told(faults))
        if column.kind != "nominal" and new.all() and len(new) > 1:
            raise InputError(
                f"{cells.found(new)}, and none of the first cohort's levels ({listed(map(repr, column.levels), 12)}). "
                "Code the column as the first cohort does."
            )
        if cells.is_number[new].any() and (~new).sum() < len(column.levels):  # such as 1 and 2 for 0 and 1
            codes = listed(map(repr, column.levels), 12)
            raise InputError(
                f"{cells.found(new)}, and lacks some of the first cohort's codes ({codes}). "
                "The same code may mean another level here. Code the column as the first cohort does."
            )
        self.new_levels.append(
            Caution(
                f"Column {cells.name!r} has levels that the first cohort lacks. They count as gaps.",
                f"{cells.found(new)}: {cells.counts[new].sum():,} in all.",
            )
        )


def _read(table: Table, first: Cohort, spec: CohortSpec, own: bool = False) -> Draft:
    intake = Intake.of(first, spec)
    headers = Headers(table, intake.headers)
    roles = {column.name: column.role for column in first.reading.columns if column.role != "left out"}
    essential = [name for name, role in roles.items() if role in ("outcome", "follow-up", "time")]
    essential += [intake.id] if intake.id and intake.time else []
    essential += [header_of(c) for c in first.columns if first.outcome and c.name in first.outcome.derived_from]
    if absent := [headers.absent(name, may_be_empty=False) for name in essential if name not in headers]:
        raise InputError(*absent)
    draft = begin(_aligned(table, intake.headers, headers), replace(spec, questions="stop"))
    draft.roles = roles
    draft.source.conditions = []  # the intake applies them
    refuse_units_and_totals(draft)
    patients.drop_copies(draft)
    patients.read_visits(draft, intake.visits)
    patients.read_outcome(draft)
    with draft.problems:
        patients.find_patients(draft)
    draft.id = draft.id if draft.id in headers else None
    source = draft.source
    rows = slice(None) if source.rows is None else source.rows
    kept = replace(source.table, frame=source.table.frame.iloc[rows], lines=source.table.lines[rows])
    new = _Validated(kept, intake, range(len(first.columns)), spec, own)
    draft.used = list(zip(first.columns, new.values.T, strict=True))
    draft.findings += new.new_levels
    draft.findings += [Caution("Some values are far outside the first cohort's.", text) for text in new.warnings]
    for name in dict.fromkeys(header_of(column) for column in first.columns if header_of(column) not in headers):
        near = f" If it is {listed(map(repr, headers.near(name)))}, rename that." if headers.near(name) else ""
        draft.findings.append(Caution(f"The second cohort has no column {name!r}, so every patient lacks it.{near}"))
    draft.side = [] if own else [_side_column(draft, column) for column in first.side_columns]
    draft.outcome = first.outcome
    for column, values in draft.used:
        if first.outcome and (events := first.outcome.from_column(column.name, values)) is not None:
            draft.y = events
    draft.findings += doubtful_levels_of_the_outcome(draft)
    return draft


def _aligned(table: Table, names: tuple[str, ...], headers: Headers) -> Table:
    """With the first cohort's headers, and empty columns for those that it lacks. Its own other columns stay."""
    theirs = {name: headers[name] for name in names if name in headers}
    theirs |= {
        header: header for header in table.distinct_headers if header not in theirs.values() and header not in names
    }
    columns = {name: table.column(header).reset_index(drop=True) for name, header in theirs.items()}
    frame = pd.DataFrame(columns).reindex(columns=[*theirs, *(name for name in names if name not in theirs)])
    labels = {name: table.labels[header] for name, header in theirs.items() if header in table.labels}
    ranges = {name: table.missing_ranges[header] for name, header in theirs.items() if header in table.missing_ranges}
    return replace(table, frame=frame, labels=labels, missing_ranges=ranges)


def _side_column(draft: Draft, column: Column) -> tuple[Column, Floats]:
    """With levels of its own, as its centres are other centres."""
    if len(draft.source[column.name].raw):
        for encoded in measures.encode_each(draft, [column.name], grouping=column.categorical):
            return encoded
    return column, np.full(len(draft.lines), np.nan)


def _refuse_another_coding(table: Table, first_table: Table, first: Cohort, spec: CohortSpec) -> None:
    """One `event` serves both cohorts, so with 0 and 1 in the first and 1 and 2 in the second it would be reversed."""
    found, names = [], Intake.of(first, spec).headers
    for own in (table, first_table):
        if spec.outcome is None or spec.outcome not in (headers := Headers(own, names)):
            return
        cells = begin(_aligned(own, names, headers), spec).source[spec.outcome]
        if not 0 < len(cells.raw) <= MOST_LEVELS:
            return
        found.append(levels_of([cells]))
    ours, theirs = (set(map(folded, levels)) for levels in found)
    speaks_for_itself = spec.event is None and tuple(sorted(ours)) in EVENT_SECOND
    if ours - theirs and (theirs - ours or len(theirs) == 2) and not speaks_for_itself:
        raise InputError(
            f"The outcome {spec.outcome!r} has the levels {listed(map(repr, found[0]))}, and in the first cohort "
            f"{listed(map(repr, found[1]))}. Code it as the first cohort does, or declare a gap with --missing."
        )


def _another_unit_of_time(draft: Draft, first: Draft) -> Iterator[Note]:
    """A longer study is no fault. It is the events coming so much later that shows another unit."""
    name = draft.spec.follow_up
    if name is None or name in draft.spec.numeric or draft.follow_up is None or first.follow_up is None:
        return
    ours, theirs = (float(np.median(own.follow_up[own.events == 1])) for own in (draft, first))  # type: ignore[index]
    rates = [own.outcome.observed(own.y).event_rate for own in (draft, first) if own.outcome and own.y is not None]
    if ours > 4 * theirs and rates[0] < rates[1] / 2:
        yield Question(
            f"Is the follow-up {name!r} in the first cohort's unit?",
            f"Its events come at a median of {ours:.3g}, and the first's at {theirs:.3g}. If it is not, convert it.",
            [Answer("If it is", numeric=name)],
        )


def _same_patients(evidence: str) -> Question:
    return Question(
        "Some of its patients seem to be in the first cohort too, which would flatter the validation.",
        f"{evidence} Take them out of one cohort.",
        [Answer("If they are different patients after all", duplicates="keep")],
    )


def _shared_rows(draft: Draft, first: Cohort) -> Iterator[Note]:
    """Compared on the columns that the second cohort has."""
    columns = [
        pd.factorize(np.concatenate([first.values[:, place], values]))[0]
        for place, (_, values) in enumerate(draft.used)
        if not np.isnan(values).all()
    ]
    if columns and draft.spec.duplicates != "keep":
        twins = unlikely_twins(columns, np.arange(len(columns[0])) < len(first))[len(first) :]
        if twins.any():
            found = f"{twins.sum():,} equal one of the first's in every column, far more than by chance"
            yield _same_patients(f"{found}: {rows_text(draft.lines[twins])}.")


def _shared_ids(draft: Draft, first: Draft) -> Iterator[Note]:
    """Two hospitals may each count their patients from 1. Such IDs are the same patients only if their values agree."""
    if draft.spec.duplicates == "keep" or None in (first.id, draft.id):
        return
    ours, theirs = _ids(draft), _ids(first)
    pairs = ours.reset_index().merge(theirs.drop_duplicates().reset_index(), on="id")
    if pairs.empty:
        return
    rows, others = pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()
    excess = variance = 0.0
    for (_, values), (_, known) in zip(draft.used, first.used, strict=True):
        both = ~np.isnan(values[rows] + known[others])
        chance = pd.Series(values[rows][both]).map(pd.Series(known).value_counts(normalize=True)).fillna(0)
        excess += (values[rows] == known[others]).sum() - chance.sum()
        variance += (chance * (1 - chance)).sum()
    if not (_counted(ours) and _counted(theirs)) or excess > 2 + 6 * np.sqrt(variance):
        shared = listed(map(repr, pairs["id"].unique()))
        yield _same_patients(
            f"Both cohorts have the IDs {shared} in column {draft.id!r}: {rows_text(draft.lines[rows])}."
        )


def _ids(draft: Draft) -> pd.Series:
    cells = draft.source[str(draft.id)]
    ids = cells.per_row(np.array([folded(text) for text in cells.plain], dtype=object), None)
    return pd.Series(ids[draft.visits.first_rows] if draft.visits else ids, name="id").dropna()


def _counted(ids: pd.Series) -> bool:
    """Whether these look like a count of the patients, such as 1, 2, 3 or P001, P002, rather than a register's."""
    numbers = pd.to_numeric(ids.str.extract(r"^\D*(\d{1,15})$")[0])
    return bool(numbers.notna().all() and np.ptp(numbers) < 20 * len(numbers) and numbers.min() < 10_002)
