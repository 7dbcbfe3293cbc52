"""What a trial's analysis has to compute, as tasks for the runner and records for the store."""

import hashlib
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..errors import InputError, unknown
from ..files.read import read_table
from ..files.table import Problems
from ..files.text import folded
from ..numerics.arrays import Floats
from ..runner.engine import Work
from ..runner.keys import digest_of, versions
from ..runner.tasks import Task
from ..seeds import rng_for, seed_for
from ..settings import Changes
from ..store import STORE
from ..store.records import Record, Scenario, Slot
from ..store.store import Store
from . import deletion
from .bounded import BoundedImputation, impute_arm
from .jackknife import Jackknife, WholeTrial
from .mixed_model import NotEstimableError
from .obstacles import FEWEST_PER_ARM, SINGULAR, obstacles
from .reading import read_trial, spelled_as_in, trial_of
from .settings import TRIAL_SETTINGS, TrialStudy, make_trial_study
from .trial import Trial

TRIAL_RESULTS_VERSION = 2
"""Raise it when a change to the code changes stored numbers, so that old and new records never mix."""
WHOLE, LEFT_OUT, DRAWS, RESAMPLED = "whole trial", "jackknife", "bounded draws", "resampled trial"
"""The kinds of record. A slot's replicate numbers the jackknife's blocks, the arms, or the resampled trials."""
DRAWS_PER_DELETION = 20
QUICK_BLOCKS = 50


@dataclass(frozen=True, eq=False)
class TrialPlan:
    study: TrialStudy
    cohort: Cohort

    @cached_property
    def trial(self) -> Trial:
        return trial_of(self.cohort)

    @cached_property
    def whole(self) -> WholeTrial:
        return WholeTrial(self.trial)

    @property
    def arms(self) -> tuple[str, ...]:
        return self.cohort.columns[0].levels

    @property
    def min_cell(self) -> int:
        """Synthetic patients need no protection."""
        return 1 if self.study.synthetic else self.study.min_cell

    @property
    def visits(self) -> list[str]:
        return [self.label(place) for place in self.cohort.targets]

    @property
    def baselines(self) -> list[int]:
        """The cohort's columns that hold the score before randomisation."""
        return [place for place in self.cohort.predictors if self.cohort.columns[place].score]

    def label(self, place: int) -> str:
        """The name of the visit that a column of the cohort holds."""
        column = self.cohort.columns[place]
        return column.time or column.name

    @cached_property
    def primary(self) -> int:
        if self.study.primary is None:
            return len(self.visits) - 1
        for number, visit in enumerate(self.visits):
            if folded(visit) == folded(self.study.primary):
                return number
        raise InputError(unknown("primary visit", self.study.primary, self.visits))

    @property
    def scenarios(self) -> list[Scenario]:
        mechanisms, rates = dict.fromkeys(self.study.mechanisms), sorted(set(self.study.rates))
        return [Scenario(mechanism, rate) for mechanism in mechanisms for rate in rates]

    @property
    def is_quick(self) -> bool:
        """Whether one process would finish before others had started."""
        return not self.study.rates and len(self.whole.blocks()) <= QUICK_BLOCKS

    @cached_property
    def data_digest(self) -> str:
        cells = np.nan_to_num(self.cohort.values, nan=np.inf)
        return digest_of(hashlib.sha256(cells.tobytes()).hexdigest(), repr(self.cohort.columns))[:12]

    def record_keys(self) -> dict[Slot, str]:
        settings = self.study.settings()
        common = digest_of(TRIAL_RESULTS_VERSION, versions(), [settings.get(name) for name in _that(Changes.EVERY_FIT)])
        return {slot: f"{self.data_digest}-{digest_of(common, slot)}" for slot in self._slots()}

    def _slots(self) -> Iterator[Slot]:
        yield Slot("", None, 0, WHOLE)
        yield from (Slot("", None, block, LEFT_OUT) for block in range(len(self.whole.blocks())))
        yield from (Slot("", None, arm, DRAWS) for arm in range(self.trial.arms) if self.study.bounds)
        for replicate in range(self.study.replicates if self.study.rates else 0):
            yield from (Slot("", scenario, replicate, RESAMPLED) for scenario in (None, *self.scenarios))


def plan_trial(settings: Mapping[str, Any], frame: Any = None) -> TrialPlan:
    """Read and check the trial, from a data frame or else from the file of the setting `data`."""
    study = make_trial_study(settings)
    if frame is None and not study.data:
        raise InputError("No trial is given. Give `data`: a file, or from Python a DataFrame.")
    if frame is None and (path := Path(str(study.data))).name == STORE and path.is_file():
        plan = TrialPlan(study, _stored_cohort(study, Store(path)))
    else:
        table = read_table(study.data if frame is None else frame, study)
        study = spelled_as_in(table, study)
        plan = TrialPlan(study, read_trial(table, study))
    Problems(obstacles(plan.trial, plan.arms, plan.visits, plan.min_cell)).stop()
    fewest = np.bincount(plan.trial.arm, plan.trial.observed[:, plan.primary]).min()
    if study.rates and fewest * (1 - max(study.rates)) < 2 * FEWEST_PER_ARM:
        raise InputError(f"A rate of {max(study.rates):g} would leave an arm all but empty. Give lower `rates`.")
    try:
        plan.whole  # noqa: B018  (one quick fit, so that a trial that has none is refused before anything is written)
    except NotEstimableError:
        raise InputError(SINGULAR) from None
    return plan


def _stored_cohort(study: TrialStudy, store: Store) -> Cohort:
    """A trial that was given as a data frame lives on in its store."""
    stored, now = make_trial_study(store.meta()["study"]).settings(), study.settings()
    Problems(
        f"Setting {name!r} cannot change a stored trial. Undo it, or set `data` to a file."
        for name in _that(Changes.COHORT)
        if name not in ("data", "questions") and stored.get(name) != now.get(name)
    ).stop()
    return store.cohorts()[""]


def _that(changes: Changes) -> list[str]:
    return [name for name, setting in TRIAL_SETTINGS.items() if setting.about.changes is changes]


def pending(
    plans: Mapping[str, TrialPlan], record_keys: Mapping[Slot, str], stored: Collection[str], workers: int | None = None
) -> list[Task]:
    """A task for each record that the store lacks."""
    return [Task(*slot[:3], (slot.method,)) for slot, key in record_keys.items() if key not in stored]


def run_task(plan: TrialPlan, scenario: Scenario | None, number: int, kinds: tuple[str, ...]) -> dict[str, Record]:
    [kind], started = kinds, time.process_time()
    try:
        record = Record(_arrays(plan, scenario, number, kind))
    except NotEstimableError:
        if kind != RESAMPLED:
            raise InputError(f"With one patient left out for the jackknife: {SINGULAR}") from None
        record = Record(error="The mixed model could not be estimated.")
    record.seconds = time.process_time() - started
    return {kind: record}


TRIAL_WORK = Work(pending, run_task)


def cpu_seconds(plan: TrialPlan) -> float:
    """Of all tasks, from timing one of each kind."""
    kinds = Counter(slot.method for slot in plan.record_keys())
    return sum(count * run_task(plan, None, 0, (kind,))[kind].seconds for kind, count in kinds.items())


def _arrays(plan: TrialPlan, scenario: Scenario | None, number: int, kind: str) -> dict[str, np.ndarray]:
    study = plan.study
    if kind == WHOLE:
        return {**plan.whole.estimates._asdict(), "shifts": plan.whole.shifts[0]}
    if kind == LEFT_OUT:
        return plan.whole.leaving_out(plan.whole.blocks()[number])._asdict()
    if kind == DRAWS:
        assert study.bounds
        return {"imputed": impute_arm(plan.trial, number, study.bounds, study.draws, study.seed)}
    trial = deletion.resampled(plan.trial, rng_for(study.seed, "resample", number))
    if scenario and scenario.rate:
        rng = rng_for(study.seed, "dropout", *scenario, number)
        trial = trial.without(
            deletion.further_dropout(trial, plan.primary, scenario.mechanism, scenario.rate, study.strength, rng)
        )
    return _by_every_method(plan, trial, seed_for(study.seed, "draws", number))


def _by_every_method(plan: TrialPlan, trial: Trial, seed: int) -> dict[str, Floats]:
    """By method, the fields of an `Inference` for each treated arm at the primary visit."""
    if trial.arms != plan.trial.arms or obstacles(trial, plan.arms, plan.visits):
        raise NotEstimableError
    effects = Jackknife.of(trial).effects()
    found = {method: np.array(effect.cautious())[:, :, plan.primary] for method, effect in effects.items()}
    if plan.study.bounds:
        imputation = BoundedImputation.of(trial, plan.study.bounds, DRAWS_PER_DELETION, seed)
        bounded = imputation.effects(WholeTrial(trial).shifts[0], plan.primary)
        found |= {deletion.WITHIN_BOUNDS.format(name): np.array(inference) for name, inference in bounded.items()}
    return found
