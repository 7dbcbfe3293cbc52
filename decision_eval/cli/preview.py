"""What `--plan` prints: how the data were read, what would run, and for how long."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import joblib
import numpy as np

from ..evaluation.case import Case
from ..evaluation.progress import span
from ..evaluation.records import Scenario

PILOT_ROWS = 5000
START_AND_REPORT = 6.0
"""Seconds to start the workers and draw the figures."""
SCORING = 0.25
"""Seconds to score a million stored risks."""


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
        folds = f", {study.folds} folds" if study.protocol == "held-out" else ""
        yield f"Protocol: {study.protocol}{folds}, {study.replicates} replicates, seed {study.seed}"
    workers = min(jobs or joblib.cpu_count(), joblib.cpu_count())
    work, scoring = np.sum([_seconds(case) for case in cases], axis=0)
    yield f"Estimated time: about {span(START_AND_REPORT + work / workers + scoring)} with {workers} workers"


def reading_lines(case: Case) -> Iterator[str]:
    """What a user must see before any result."""
    if case.development:
        yield from _cohort_lines(case.development)
        yield "Validated in:"
    yield from _cohort_lines(case)
    yield from (f"Skipped {name}: {reason}" for name, reason in case.skipped.items())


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


def _seconds(case: Case) -> tuple[float, float]:
    """CPU seconds for the fits and for the scoring, from one fold of each method on a part of the cohort."""
    study, scenarios, (size, width) = case.study, case.scenarios, case.cohort.values.shape
    scenario, names = scenarios[len(scenarios) // 2], case.record_names
    fits = case.trial(None, 0).folds.max() + 1 if study.protocol == "held-out" else 1
    _timed(_head(replace(case, study=study.changed(tuning="none")), 200, width), scenario)  # loads libraries
    seconds = _timed(_head(case, PILOT_ROWS, width), scenario) * max(size / PILOT_ROWS, 1)
    runs = len(scenarios) * study.replicates
    return seconds * fits * runs, runs * len(names) * (SCORING * size / 1e6 + 2e-4)


def _timed(case: Case, scenario: Scenario) -> float:
    start = time.process_time()
    case.run(scenario, 0, case.record_names, folds=1)
    return time.process_time() - start


def _head(case: Case, rows: int, columns: int) -> Case:
    """The rows are in random order, so the first are a sample."""
    cohort = case.cohort
    arrays = {name: getattr(cohort, name) for name in ("values", "y", "patients", "side_values")}
    parts = {name: array[:rows] for name, array in arrays.items() if array is not None}
    development = case.development and _head(case.development, rows, columns)
    return replace(case, cohort=replace(cohort, **parts), development=development)
