"""The scores of every scenario of a study, computed once: here, or by workers."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any

from .. import metrics
from ..evaluation.case import Case
from ..evaluation.records import Scenario, Slot
from ..evaluation.store import Store
from ..numerics.spread import Spread
from .scores import Scores, score
from .stored import Stored

ByScenario = dict[Stored, dict[Scenario, Scores]]


class Scoring:
    def __init__(self, cohorts: Sequence[Stored]) -> None:
        self._cohorts = cohorts
        self._started: Iterator[Scores] | None = None

    def start(self, spread: Spread) -> None:
        """Have workers begin, each reading the store by itself. The scores then wait for them."""
        if not self._started and spread is not starmap and all(stored.store.path for stored in self._cohorts):
            jobs = [(stored.case, stored.store.path, stored.plan, *job) for stored, *job in self._jobs]
            self._started = spread(_score_apart, jobs)

    @property
    def as_drawn(self) -> ByScenario:
        return self._scores["risks"]

    @property
    def redrawn(self) -> ByScenario:
        """With new patients' gaps redrawn at random, in the scenarios that have such risks."""
        return self._scores["redrawn"]

    @cached_property
    def _jobs(self) -> list[tuple[Stored, Scenario, str, tuple[str, ...]]]:
        every = [(stored, scenario) for stored in self._cohorts for scenario in stored.replicates]
        redrawn = [(stored, s, "redrawn", _when_redrawn(stored, s)) for stored, s in every if stored.case.redraws(s)]
        return [(stored, scenario, "risks", metrics.ALL) for stored, scenario in every] + redrawn

    @cached_property
    def _scores(self) -> dict[str, ByScenario]:
        found: dict[str, ByScenario] = {risks: {own: {} for own in self._cohorts} for risks in ("risks", "redrawn")}
        computed = self._started or starmap(score, self._jobs)
        for (stored, scenario, risks, _), scores in zip(self._jobs, computed, strict=True):
            found[risks][stored][scenario] = scores
        return found


def _when_redrawn(stored: Stored, scenario: Scenario) -> tuple[str, ...]:
    """Calibration, which is the slowest to score and ranks no method, only where the verdict reads it."""
    is_read = scenario == stored.nearest_scenario
    return tuple(name for name in metrics.DECISION if is_read or metrics.METRICS[name].better)


def _score_apart(case: Case, path: Path, plan: Mapping[Slot, str], *job: Any) -> Scores:
    return score(Stored(case, Store(path), plan), *job)
