"""A checked study that has not run yet: how its data were read, what would run, and for how long."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import joblib
import numpy as np

from .analysis.final_model import first_cohort
from .analysis.stored import StoredCohort
from .cohort.cohort import ColumnReading
from .errors import InputError
from .files.frames import is_frame
from .files.labels import Labels
from .folders import Contents, begun_store, write_results
from .results import AnyResults, opened
from .runner.engine import connected, execute
from .runner.keys import data_digest, planned_keys
from .runner.pilot import expected_duration
from .runner.progress import Watcher, watching
from .runner.tasks import are_short
from .runner.workers import Assisted, Workers
from .store import STORE
from .store.folder import claimed
from .store.records import Slot
from .store.store import Store
from .study.cohort_plan import CohortPlan
from .study.cohort_plans import description, with_development
from .study.estimators import named
from .study.planning import make_plan
from .study.settings import Study
from .study.sources import Frames
from .study.study_file import anchored
from .trials.ancova import SIMPLE_METHODS
from .trials.conditional_means import ASSUMPTIONS
from .trials.plan import TRIAL_WORK, TrialPlan, cpu_seconds, plan_trial
from .trials.settings import TrialStudy, is_trial

START_AND_REPORT = 3.5
"""Seconds to load the libraries and draw the figures."""


@dataclass(frozen=True)
class PlannedCohort:
    """How one cohort was read, and what would run on it. It may quote patients' values, so it is not for sharing."""

    source: str
    """The file's name, or "DataFrame"."""
    synthetic: bool
    validates: bool
    """Whether it is the second cohort of a validation."""
    rows: int
    without_outcome: int
    """The rows that were excluded for having no outcome."""
    event: str | None
    """In words. None without an outcome."""
    events: int
    labels: Labels
    """What to call a column: `labels.heading(name)`."""
    columns: tuple[ColumnReading, ...]
    """Each column's `name`, `role`, `read_as`, `detail`, `gaps` and `missing_tokens`."""
    targets: tuple[str, ...]
    scenarios: tuple[str, ...]
    methods: tuple[str, ...]
    skipped: Mapping[str, str]
    """The methods that do not suit the cohort, each with the reason."""
    warnings: tuple[str, ...]
    details: tuple[str, ...]
    """The values, rows and counts behind the warnings and notes."""
    notes: tuple[str, ...]


class ExpectedTime(NamedTuple):
    seconds: float
    workers: int
    rough: bool
    """True if it is scaled up from a part of the columns. The run may then take several times as long."""


class Plan(ABC):
    """A study whose settings and data were checked. `de.plan` makes one.

    Attributes
    ----------
    study : Study
        The settings, with the defaults for this cohort filled in.
    cohorts : list of PlannedCohort
        How each cohort was read, and what would run on it.
    """

    study: Study | TrialStudy
    cohorts: list[PlannedCohort]

    def __repr__(self) -> str:
        last = self.cohorts[-1]
        return f"<Plan: {last.rows:,} rows, {len(last.methods)} methods, {len(last.scenarios)} scenarios>"

    def expected_time(self, jobs: int | None = None) -> ExpectedTime:
        """How long the run would take on `jobs` workers, from timing a part of each method. That takes seconds."""
        workers = min(jobs or joblib.cpu_count(), joblib.cpu_count())
        seconds, rough = self._duration(workers)
        return ExpectedTime(START_AND_REPORT + seconds, workers, rough)

    def run(
        self,
        out: str | Path | None = None,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: bool | Watcher = False,
        cancel: Event | None = None,
    ) -> AnyResults:
        """Run the study. The parameters are those of `compare`."""
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise InputError(f"Setting 'jobs' is {jobs!r}. Give a whole number from 1, or leave it out for all cores.")
        directory, contents = None if out is None else Path(out).expanduser(), self._contents()
        workers = Workers(jobs) if jobs or scheduler else self._default_workers()
        with connected(scheduler) as client, claimed(directory) if directory else nullcontext(), workers:
            store = begun_store(self.study, contents, directory)
            with watching(progress, cancel) as watcher:
                results = self._compute(store, contents.record_keys, workers, client, watcher)
            if directory:
                write_results(results, directory, workers)
        return results

    @abstractmethod
    def _duration(self, workers: int) -> tuple[float, bool]:
        """The seconds of the fits, and whether they are rough."""

    @abstractmethod
    def _default_workers(self) -> Workers: ...

    @abstractmethod
    def _contents(self) -> Contents: ...

    @abstractmethod
    def _compute(
        self, store: Store, record_keys: Mapping[Slot, str], workers: Workers, client: Any, watcher: Watcher | None
    ) -> AnyResults: ...


class PlanOfComparison(Plan):
    study: Study

    def __init__(self, study: Study, cohort_plans: Sequence[CohortPlan]) -> None:
        self.study, self._cohort_plans = study, cohort_plans
        self.cohorts = [_described(each) for plan in cohort_plans for each in (plan.development, plan) if each]

    def _duration(self, workers: int) -> tuple[float, bool]:
        return expected_duration(self._cohort_plans, workers)

    def _default_workers(self) -> Workers:
        return Assisted() if all(map(are_short, with_development(self._cohort_plans))) else Workers()

    def _contents(self) -> Contents:
        plans = self._cohort_plans
        every = list(with_development(plans))
        cohorts, digests = {plan.name: plan.cohort for plan in every}, [data_digest(plan) for plan in every]
        return Contents(description(self.study, plans), cohorts, digests, planned_keys(plans))

    def _compute(
        self, store: Store, record_keys: Mapping[Slot, str], workers: Workers, client: Any, watcher: Watcher | None
    ) -> AnyResults:
        plans = self._cohort_plans
        if first := plans[0].development:
            execute({first.name: first}, record_keys, store, workers, client, watcher)
            plans = [replace(plans[0], first_cohort=first_cohort(StoredCohort(first, store, record_keys)))]
        execute({plan.name: plan for plan in plans}, record_keys, store, workers, client, watcher)
        return opened(store, plans[0].estimators)


class PlanOfTrial(Plan):
    study: TrialStudy

    def __init__(self, trial: TrialPlan) -> None:
        self.study, self.trial = trial.study, trial
        reading = trial.cohort.reading
        self.cohorts = [
            PlannedCohort(
                source=reading.source,
                synthetic=trial.study.synthetic,
                validates=False,
                rows=len(trial.cohort),
                without_outcome=0,
                event=None,
                labels=trial.cohort.labels,
                events=0,
                columns=reading.columns,
                targets=tuple(trial.visits),
                scenarios=tuple(map(str, trial.scenarios)),
                methods=(*ASSUMPTIONS, *SIMPLE_METHODS),
                skipped={},
                warnings=reading.warnings,
                details=reading.details,
                notes=reading.notes,
            )
        ]

    def _duration(self, workers: int) -> tuple[float, bool]:
        return cpu_seconds(self.trial) / workers, False

    def _default_workers(self) -> Workers:
        return Workers(1 if self.trial.is_quick else None)

    def _contents(self) -> Contents:
        trial = self.trial
        return Contents({"study": self.study.settings()}, {"": trial.cohort}, [trial.data_digest], trial.record_keys())

    def _compute(
        self, store: Store, record_keys: Mapping[Slot, str], workers: Workers, client: Any, watcher: Watcher | None
    ) -> AnyResults:
        execute({"": self.trial}, record_keys, store, workers, client, watcher, TRIAL_WORK)
        return opened(store)


def plan_of(data: Any, settings: Mapping[str, Any]) -> Plan:
    if not is_trial(settings):
        return PlanOfComparison(*planned(data, settings))
    settings, frames = _with_tables(data, settings)
    return PlanOfTrial(plan_trial(settings, frames.data))


def planned(data: Any, settings: Mapping[str, Any]) -> tuple[Study, list[CohortPlan]]:
    settings, estimators = named(settings)
    return make_plan(*_with_tables(data, settings), estimators)


def _with_tables(data: Any, settings: Mapping[str, Any]) -> tuple[dict[str, Any], Frames]:
    """The settings with their files' full paths, and the tables that were given as frames."""
    tables, frames = {"data": settings.get("data") if data is None else data, "validate": settings.get("validate")}, {}
    for name, given in tables.items():
        if is_frame(given):
            frames[name] = given
        elif not isinstance(given, str | Path | None):
            raise InputError(f"Setting {name!r} is a {type(given).__name__}. Give a DataFrame or a file's path.")
    paths = {name: given for name, given in tables.items() if name not in frames}
    return anchored({**settings, **paths}, Path.cwd()) | dict.fromkeys(frames, STORE), Frames(**frames)


def _described(plan: CohortPlan) -> PlannedCohort:
    cohort, reading = plan.cohort, plan.cohort.reading
    return PlannedCohort(
        source=reading.source,
        synthetic=plan.study.synthetic,
        validates=plan.development is not None,
        rows=len(cohort),
        without_outcome=reading.without_outcome,
        event=cohort.labels.event or None,
        labels=cohort.labels,
        events=int(np.nansum(cohort.events)),
        columns=reading.columns,
        targets=tuple(plan.targets),
        scenarios=tuple(map(str, plan.scenarios)),
        methods=tuple(plan.methods),
        skipped=dict(plan.skipped),
        warnings=reading.warnings,
        details=reading.details,
        notes=reading.notes,
    )
