"""One cohort under one study: how its replicates, masks and records follow from the seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from .. import missingness
from ..cohort.cohort import Cohort
from ..cohort.simulate import simulate
from ..imputers import registry
from ..numerics.threads import one_thread
from ..pipeline import formula
from ..pipeline.modelling import Modelling, OwnClassifier, Regression
from ..pipeline.recipe import Recipe
from ..pipeline.strategies import STRATEGIES
from ..seeds import rng_for, seed_for
from . import protocols
from .assessment import assess
from .records import MASK, REFERENCE, Record, Scenario
from .study import Study
from .trial import Trial

REFERENCE_METHOD = replace(registry.METHODS[registry.FOR_REFERENCE], name=REFERENCE)
"""Nothing is deleted for the reference, so it imputes real gaps only."""


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    study: Study
    """With this cohort's defaults filled in."""
    cohort: Cohort
    """For a simulation, the first replicate's."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why each method that does not suit the cohort was left out."""
    estimators: Mapping[str, Any] = field(default_factory=dict)
    """Users' own imputers and classifier, by the names that the study gives them."""

    @property
    def methods(self) -> list[str]:
        return registry.in_order(set(self.study.methods or ()) - set(self.skipped))

    @property
    def scenarios(self) -> list[Scenario]:
        rates = sorted(set(self.study.rates))
        mechanisms = dict.fromkeys(self.study.mechanisms or ())
        return [Scenario(name, rate) for name in mechanisms for rate in ([None] if name == "as-is" else rates)]

    @property
    def targets(self) -> list[str]:
        return [self.cohort.columns[j].name for j in self.cohort.targets]

    @property
    def has_reference(self) -> bool:
        return bool(self.cohort.outcome) and any(rate is not None for _, rate in self.scenarios)

    @property
    def final_seed(self) -> int:
        return seed_for(self.study.seed, "everyone")

    def on_outcome(self, scenario: Scenario) -> bool:
        """Whether the gaps depend on the outcome, or on a column that it is derived from."""
        mechanism, outcome = self.mechanism(scenario.mechanism), self.cohort.outcome
        return mechanism.on_outcome or bool(outcome and mechanism.driver in outcome.derived_from)

    def decides_for_everyone(self, name: str) -> bool:
        """False for a method that gives no risk to a patient with gaps, and so is scored on the others only."""
        return STRATEGIES[self.method(name).strategy].decides_for_everyone

    def redraws(self, scenario: Scenario) -> bool:
        """Whether new patients' gaps give the outcome away, and so are also redrawn at random."""
        return (
            self.study.protocol == "held-out" and self.study.missing_at != "development" and self.on_outcome(scenario)
        )

    @cached_property
    def terms(self) -> tuple[formula.Term, ...]:
        if self.study.formula:
            return formula.parse(self.study.formula, self.study.outcome)
        return tuple((formula.Factor(self.cohort.columns[j].name),) for j in self.cohort.predictors)

    @cached_property
    def modelling(self) -> Modelling | None:
        if (outcome := self.cohort.outcome) is None:
            return None
        if self.study.model == "logistic":
            return Regression(outcome, self.terms, self.study.ridge)
        return OwnClassifier(outcome, self.terms, self.estimators.get(self.study.model))

    @cached_property
    def recipe(self) -> Recipe:
        study, cohort, outcome = self.study, self.cohort, self.cohort.outcome
        columns = outcome.in_filling_order(cohort.columns) if outcome else cohort.columns
        tuned = study.tuning == "paper"
        return Recipe(columns, cohort.targets, outcome, self.modelling, tuned, study.parameters, study.min_cell)

    def mechanism(self, name: str) -> missingness.Mechanism:
        strength = self.study.strength
        strength = strength.get(name, 1.0) if isinstance(strength, dict) else strength
        return missingness.parse(name, strength, self.study.form, self.study.outcome)

    def method(self, name: str) -> registry.Method:
        return registry.METHODS.get(name) or registry.own(name, self.estimators.get(name))

    def trial(self, scenario: Scenario | None, replicate: int) -> Trial:
        """Folds depend on the replicate alone, so all scenarios share one reference."""
        study, cohort = self.study, self.cohort
        if study.simulate:
            cohort = simulated(study, replicate)
        folds = protocols.assign_folds(cohort, study.folds, study.fold_by, rng_for(study.seed, "folds", replicate))
        nothing = np.zeros((len(cohort), len(cohort.targets)), dtype=bool)
        trial = Trial(cohort, self.recipe, folds, seed_for(study.seed, replicate), nothing, nothing)
        trial = replace(trial, replicate=replicate, final_seed=self.final_seed)
        if scenario is None:
            return replace(trial, is_reference=self.has_reference)
        mechanism = self.mechanism(scenario.mechanism)
        # Without the driver's name, so that renaming a column, or reshaping wide to long, changes no number.
        seed = seed_for(study.seed, mechanism.kind, mechanism.ratio, scenario.rate, replicate)
        deleted = missingness.draw_mask(cohort, mechanism, scenario.rate or 0.0, rng_for(seed, "mask"))
        return replace(
            trial,
            seed=seed,
            deleted=deleted,
            scored=np.isnan(cohort.values[:, cohort.targets]) if scenario.rate is None else deleted,
            redrawn=missingness.redraw(cohort, deleted, rng_for(seed, "redraw")) if self.redraws(scenario) else None,
            missing_at=study.missing_at,
        )

    def assess(self, trial: Trial, methods: Sequence[registry.Method], folds: int | None = None) -> dict[str, Record]:
        """Under the study's protocol; with `folds`, in the first so many only."""
        return assess(trial, islice(protocols.PROTOCOLS[self.study.protocol](trial), folds), methods)

    @one_thread()
    def run(self, scenario: Scenario | None, replicate: int, names: Sequence[str]) -> dict[str, Record]:
        """One task. It depends on no other."""
        trial = self.trial(scenario, replicate)
        if scenario is None:
            record = self.assess(trial, [REFERENCE_METHOD])[REFERENCE] if self.has_reference else Record()
            record.arrays["folds"] = trial.folds.astype(np.uint8)
            record.arrays["truth"] = trial.cohort.values[:, trial.cohort.targets]
            return {REFERENCE: record}
        methods = [self.method(name) for name in names if name != MASK]
        for method in methods:
            method.load()  # before any clock starts
        records = self.assess(trial, methods) if methods else {}
        return records | ({MASK: Record({"gaps": trial.scored})} if MASK in names else {})


def simulated(study: Study, replicate: int) -> Cohort:
    assert study.simulate
    return simulate(study.simulate, rng_for(study.seed, "cohort", study.simulate.shape, replicate))
