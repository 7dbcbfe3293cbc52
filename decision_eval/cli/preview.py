"""What `--plan` prints: how the data were read, what would run, and for how long."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import joblib
import numpy as np

from ..evaluation.case import Case
from ..evaluation.progress import span
from ..evaluation.trial import Trial
from ..numerics.threads import one_thread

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
            yield f"  {column.name:<{width}}  {column.role:<9}  {column.read_as}{gaps}"
        yield f"Scenarios: {'; '.join(map(str, case.scenarios))}"
        yield f"Methods: {', '.join(case.methods)}"
        folds = f", {study.folds} folds" if study.protocol == "held-out" else ""
        yield f"Protocol: {study.protocol}{folds}, {study.replicates} replicates, seed {study.seed}"
    workers = min(jobs or joblib.cpu_count(), joblib.cpu_count())
    work, scoring = np.sum([_seconds(case) for case in cases], axis=0)
    yield f"Estimated time: about {span(START_AND_REPORT + work / workers + scoring)} with {workers} workers"


def reading_lines(case: Case) -> Iterator[str]:
    """What a user must see before any result."""
    cohort, reading = case.cohort, case.cohort.reading
    excluded = f", after excluding {reading.without_outcome:,} with no outcome" if reading.without_outcome else ""
    yield f"{reading.source}{' (synthetic)' if case.study.synthetic else ''}: {len(cohort):,} rows{excluded}"
    if cohort.outcome and cohort.y is not None:
        yield f"Event: {cohort.outcome.name} = {cohort.outcome.event}, in {int(np.nansum(cohort.y)):,} rows"
    yield f"Target: {', '.join(case.targets)}"
    if left_out := [c.name for c in reading.columns if c.role == "left out" and not c.read_as.startswith("not ")]:
        yield f"Left out: {', '.join(left_out)}"
    yield from (f"Warning: {warning}" for warning in reading.warnings)
    yield from (f"Note: {note}" for note in reading.notes)
    yield from (f"Skipped {name}: {reason}" for name, reason in case.skipped.items())


def _seconds(case: Case) -> tuple[float, float]:
    """CPU seconds for the fits and for the scoring, from one fit of each method on at most PILOT_ROWS patients."""
    study, scenarios, size = case.study, case.scenarios, len(case.cohort)
    methods = [case.method(name) for name in case.methods]
    trial = case.trial(scenarios[len(scenarios) // 2], 0)
    fits = trial.folds.max() + 1 if study.protocol == "held-out" else 1
    with one_thread():
        _time_fit(
            _head(replace(trial, recipe=replace(trial.recipe, tuned=False)), 200), methods, case
        )  # loads libraries
        seconds = _time_fit(_head(trial, PILOT_ROWS), methods, case) * max(size / PILOT_ROWS, 1)
    runs = len(scenarios) * study.replicates
    return seconds * fits * runs, runs * len(methods) * (SCORING * size / 1e6 + 2e-4)


def _head(trial: Trial, rows: int) -> Trial:
    cohort = trial.cohort
    return replace(
        trial,
        cohort=replace(cohort, values=cohort.values[:rows], y=None if cohort.y is None else cohort.y[:rows]),
        folds=trial.folds[:rows],
        deleted=trial.deleted[:rows],
        scored=trial.scored[:rows],
        redrawn=None if trial.redrawn is None else trial.redrawn[:rows],
    )


def _time_fit(trial: Trial, methods: Sequence, case: Case) -> float:
    start = time.process_time()
    case.assess(trial, methods, folds=1)
    return time.process_time() - start
