"""What `--plan` prints: how the data were read, what would run, and for how long."""

from collections.abc import Iterator, Sequence

import joblib
import numpy as np

from ..evaluation.case import Case
from ..evaluation.pilot import expected_duration
from ..evaluation.progress import span


def preview(cases: Sequence[Case], jobs: int | None) -> Iterator[str]:
    for case in cases:
        yield from reading_lines(case)
        reading, study = case.cohort.reading, case.study
        width = max(len(column.name) for column in reading.columns)
        for column in reading.columns:
            tokens = (
                f" (read as missing: {', '.join(map(repr, column.missing_tokens))})" if column.missing_tokens else ""
            )
            gaps = f"; gaps: {column.gaps:,}{tokens}" if column.gaps else ""
            yield f"  {column.name:<{width}}  {column.role:<9}  {column.detail or column.read_as}{gaps}"
        yield f"Scenarios: {'; '.join(map(str, case.scenarios))}"
        yield f"Methods: {', '.join(case.methods)}"
        folds = f", {study.folds} folds" if study.protocol == "held-out" and not study.validate else ""
        protocol = "external" if study.validate else study.protocol
        yield f"Protocol: {protocol}{folds}, {study.replicates} replicates, seed {study.seed}"
    workers = min(jobs or joblib.cpu_count(), joblib.cpu_count())
    seconds, extrapolated = expected_duration(cases, workers)
    rough = ", or several times that: it is scaled up from a part of the columns" if extrapolated else ""
    yield f"Estimated time: about {span(seconds)} with {workers} worker{'s' * (workers > 1)}{rough}"


def reading_lines(case: Case) -> Iterator[str]:
    """What a user must see before any result."""
    if case.development:
        yield from _cohort_lines(case.development)
        yield "Validated in:"
    yield from _cohort_lines(case)
    for reason in dict.fromkeys(case.skipped.values()):
        yield f"Skipped {', '.join(name for name in case.skipped if case.skipped[name] == reason)}: {reason}"


def _cohort_lines(case: Case) -> Iterator[str]:
    cohort, reading = case.cohort, case.cohort.reading
    excluded = f", after excluding {reading.without_outcome:,} with no outcome" if reading.without_outcome else ""
    yield f"{reading.source}{' (synthetic)' if case.study.synthetic else ''}: {len(cohort):,} rows{excluded}"
    if cohort.outcome:
        yield f"Event: {cohort.outcome.definition}, in {int(np.nansum(cohort.events)):,} rows"
    if not case.study.scan:
        yield f"Target: {', '.join(case.targets)}"
    if left_out := [c.name for c in reading.columns if c.role == "left out" and not c.read_as.startswith("not ")]:
        yield f"Left out: {', '.join(left_out)}"
    yield from (f"Warning: {warning}" for warning in reading.warnings)
    yield from (f"  {detail}" for detail in reading.details)
    yield from (f"Note: {note}" for note in reading.notes)
