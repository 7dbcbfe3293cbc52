"""The account of how a table was read, in words that can be shared and in details that cannot."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..columns import Column, header_of
from ..disclosure.counts import is_enough
from ..files.table import listed
from ..files.text import parse_numbers, texts
from ..numerics.arrays import Floats
from .cells import read_cells
from .cohort import ColumnReading, Reading, StatedValue, without_numbers
from .draft import Draft, Encoded
from .kinds import levels_of
from .plausible import CODES
from .questions import Caution, Note


def reading_of(draft: Draft) -> Reading:
    source, table = draft.source, draft.source.table
    by_header: dict[str, list[Encoded]] = {}
    for column, values in (*draft.used, *(pair for pair in draft.side if pair[0].name not in draft.places)):
        by_header.setdefault(header_of(column), []).append((column, values))
    findings = [*_about_the_file(draft), *draft.findings]
    return Reading(
        source=table.name,
        rows=len(draft.lines) + draft.without_outcome,
        without_outcome=draft.without_outcome,
        columns=tuple(_column_reading(draft, name, by_header.get(name, [])) for name in table.headers),
        notes=_once(finding.text for finding in findings if not isinstance(finding, Caution)),
        warnings=_once(finding.text for finding in findings if isinstance(finding, Caution)),
        codings=tuple(replace(source[name].coding, varies=name in draft.varying) for name in sorted(draft.roles)),
        id=draft.id,
        decimal=table.decimal,
        visits=draft.visits.labels if draft.visits else (),
        not_applicable=tuple(_stated_values(draft)),
        details=_once(finding.detail for finding in findings),
        shareable=True,
    )


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


def _about_the_file(draft: Draft) -> Iterator[Note]:
    source, table = draft.source, draft.source.table
    for kind, told in ((Note, table.notes), (Caution, table.warnings)):
        yield from (kind(without_numbers(text), "" if without_numbers(text) == text else text) for text in told)
    if spare := [name for name, coding in source.schema.items() if name not in table.places and not coding.left_out]:
        yield Note(f"The schema's fields {listed(map(repr, spare))} match no column.")
    if table.decimal == ",":
        yield Note("Numbers were read with a decimal comma.")


def _column_reading(draft: Draft, name: str, encoded: list[Encoded]) -> ColumnReading:
    role, gaps = draft.roles.get(name, "left out"), 0
    read_as = detail = draft.left_out.get(name, "not among the predictors")
    if name == draft.id:
        read_as = "an identifier"
        patients = len(draft.lines) if draft.patients is None else len(np.unique(draft.patients))
        detail = f"{read_as}: {patients:,} patients"
    elif role == "outcome" and draft.outcome:
        read_as, gaps = f"the event is {draft.outcome.event}", draft.without_outcome
        detail = read_as
        if len(draft.source[name].raw) <= 20:
            detail = f"{', '.join(levels_of([draft.source[name]]))}; {read_as}"
    elif role == "follow-up":
        times = draft.source[name].numbers
        read_as, detail = "a time", f"a time: {times.min():g} to {times.max():g}"
    elif role == "time" and draft.visits:
        common = is_enough(np.bincount(draft.visits.visit, minlength=len(draft.visits.labels)), draft.spec.min_cell)
        read_as, detail = (f"visits: {_levels(draft.visits.labels, shown)}" for shown in (common, common | True))
    elif encoded:
        values = np.column_stack([values for _, values in encoded])
        read_as, detail = _described(draft, encoded[0][0], values)
        gaps = int(np.isnan(values).sum())
    tokens = _shareable_tokens(draft, name) if name in draft.roles else ()
    return ColumnReading(name, role, read_as, gaps, tokens, "" if detail == read_as else detail)


def _shareable_tokens(draft: Draft, name: str) -> tuple[str, ...]:
    """What was read as a gap. A slip such as an age of 650 is one patient's, and no code."""
    tokens = draft.source[name].tokens
    numbers = parse_numbers(texts(tokens), ".") if draft.spec.missing and tokens else np.full(len(tokens), np.nan)
    return tuple(t for t, number in zip(tokens, numbers, strict=True) if not abs(number) > 9 or number in CODES)


def _described(draft: Draft, column: Column, values: Floats) -> tuple[str, str]:
    if not column.categorical:
        rest = f", within the bounds {column.bounds[0]:g} to {column.bounds[1]:g}" if column.bounds else ""
        rest += f", derived as {column.derived.text}" if column.derived else ""
        extremes = "" if np.isnan(values).all() else f": {np.nanmin(values):g} to {np.nanmax(values):g}"
        return f"{column.kind}{rest}", f"{column.kind}{extremes}{rest}"
    holders = [draft.count_patients((values == place).any(axis=1)) for place in range(len(column.levels))]
    common = is_enough(np.array(holders), draft.spec.min_cell)
    common &= not draft.source[header_of(column)].coding.identifier
    shared, whole = (_levels(column.levels, shown, column.kind == "ordinal") for shown in (common, common | True))
    return f"{column.kind}: {shared}", f"{column.kind}: {whole}"


def _levels(levels: Sequence[str], shown: np.ndarray, ordered: bool = False) -> str:
    named = [level for level, show in zip(levels, shown, strict=True) if show]
    text = " < ".join(named) if ordered else listed(named, 12)
    return text if shown.all() else f"{text}, and rarer ones" if named else "rare levels only"


def _stated_values(draft: Draft) -> Iterator[StatedValue]:
    """The rules for gaps that do not apply, on the cohort's columns. In long data, they hold visit by visit."""

    def encoded(column: Column, text: str) -> list[float]:
        values, faults = read_cells(texts([text]), draft.source[header_of(column)].coding).read_as(column)
        return [] if any(fault.which.any() for fault in faults) else values.tolist()

    for rule in draft.source.conditions:
        for place, (column, _) in enumerate(draft.used):
            for other, (when, _) in enumerate(draft.used if header_of(column) == rule.column else []):
                if header_of(when) == rule.when and (when.time is None or when.visit == column.visit):
                    pairs = zip(encoded(column, rule.value), encoded(when, rule.equals), strict=False)
                    yield from (StatedValue(place, value, other, equals) for value, equals in pairs)
