"""The only code that splits rows and routes outcomes."""

import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..cohort.cohort import Cohort
from ..imputers.base import Completed, pool
from ..imputers.registry import METHODS, Method
from ..numerics.arrays import Bools, Floats, Ints, Keys
from ..pipeline.rule import Recipe, Rule, Training
from ..seeds import mix, seed_for
from .records import REFERENCE, Record

PROBES = 256
"""Patients whom every fold's model scores, to measure how much a refit moves a risk."""
REFERENCE_METHOD = replace(METHODS["expected"], name=REFERENCE)
"""Nothing is deleted for the reference, so it imputes real gaps only."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One replicate of one scenario."""

    cohort: Cohort
    recipe: Recipe
    folds: Ints
    seed: int
    deleted: Bools
    scored: Bools
    """The target cells whose imputations are kept: the deleted ones, or under as-is the real gaps."""
    redrawn: Bools | None = None
    missing_at: Literal["both", "development", "deployment"] = "both"

    def without(self, cells: Bools) -> Floats:
        values = self.cohort.values.copy()
        values[:, self.cohort.targets] = np.where(cells, np.nan, values[:, self.cohort.targets])
        return values

    def training(self, values: Floats, rows: Bools, fold: int, reference: bool) -> Training:
        y = self.cohort.y
        if self.recipe.source is not None and y is not None:
            # Under a cut-off the outcome comes from the imputed score. The reference has true outcomes only.
            rows, y = rows & ~np.isnan(y) if reference else rows, None
        return Training(self.recipe, values[rows], None if y is None else y[rows], seed_for(self.seed, fold))


def assign_folds(cohort: Cohort, count: int, by: str | None, rng: np.random.Generator) -> Ints:
    """A fold per row: whole centres or periods with `by`; else whole patients, stratified by outcome."""
    if by is not None:
        units = np.unique(cohort.lookup(by)[1], return_inverse=True)[1]
        sizes, fold_of = np.bincount(units), np.zeros(units.max() + 1, dtype=int)
        loads = np.zeros(min(count, len(sizes)))
        for unit in rng.permutation(len(sizes)):
            fold_of[unit] = loads.argmin()
            loads[fold_of[unit]] += sizes[unit]
        return fold_of[units]
    units = np.arange(len(cohort)) if cohort.patients is None else np.unique(cohort.patients, return_inverse=True)[1]
    strata = np.zeros(units.max() + 1)
    if cohort.y is not None:
        np.maximum.at(strata, units, np.nan_to_num(cohort.y + 1))
    shuffled = rng.permutation(len(strata))
    fold_of = np.empty(len(strata), dtype=int)
    fold_of[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % count
    return fold_of[units]


def held_out(trial: Trial, methods: Sequence[Method], only_fold: int | None = None) -> dict[str, Record]:
    """Fit each method's whole pipeline on the training folds, and apply it to patients whom it has never seen."""
    cohort, masked = trial.cohort, trial.without(trial.deleted)
    development = cohort.values if trial.missing_at == "deployment" else masked
    new = cohort.values if trial.missing_at == "development" else masked
    redrawn = None if trial.redrawn is None else trial.without(trial.redrawn)
    keys = mix(np.arange(len(cohort), dtype=np.uint64), seed_for(trial.seed, "new patients"))
    tallies = [_Tally(trial, method) for method in methods]
    for fold in range(trial.folds.max() + 1) if only_fold is None else [only_fold]:
        test = trial.folds == fold
        training = trial.training(development, ~test, fold, methods[0] is REFERENCE_METHOD)
        for tally in tallies:
            if tally.error:
                continue
            with tally.attempt():
                rule = Rule(training, tally.method)
                draws = list(rule.fill(masked[test], keys[test])) if tally.imputes else None
                if draws:
                    tally.add_imputations(test, draws)
                if trial.recipe.outcome:
                    predictors = rule.predictors(new[test], keys[test], draws if new is masked else None)
                    tally.add_risks("risks", test, rule.score(predictors, np.isnan(new[test])))
                    if redrawn is not None:
                        tally.add_risks("redrawn", test, rule.risk(redrawn[test], keys[test]))
                    tally.add_probes(rule, new[:PROBES], keys[:PROBES])
                    tally.stacked["thresholds"].append(rule.thresholds())
                tally.add_rule(rule)
        training.release()
    return {tally.method.name: tally.record() for tally in tallies}


def apparent(trial: Trial, methods: Sequence[Method]) -> dict[str, Record]:
    """The ICH paper's protocol: imputers see the outcome, and the model is scored on the rows it was fitted on."""
    everyone, reference = np.ones(len(trial.cohort), dtype=bool), methods[0] is REFERENCE_METHOD
    training = trial.training(trial.without(trial.deleted), everyone, 0, reference)
    fitted = everyone if len(training.gaps) == len(everyone) else ~np.isnan(np.asarray(trial.cohort.y))
    tallies = [_Tally(trial, method) for method in methods]
    for tally in tallies:
        with tally.attempt():
            rule = Rule(training, tally.method, apparent=True)
            if tally.imputes:
                tally.add_imputations(everyone, rule.completed)
            if trial.recipe.outcome:
                tally.add_risks("risks", fitted, np.array(rule.fitted))
                tally.stacked["thresholds"] += [rule.thresholds(draw) for draw in range(len(rule.fitted))]
            tally.add_rule(rule)
    training.release()
    return {tally.method.name: tally.record() for tally in tallies}


class _Tally:
    """One method's results, gathered fold by fold."""

    def __init__(self, trial: Trial, method: Method) -> None:
        self.trial, self.method, self.seconds, self.error = trial, method, 0.0, ""
        self.imputes = method.fills and method is not REFERENCE_METHOD
        self.arrays: dict[str, np.ndarray] = {}
        self.stacked: dict[str, list] = defaultdict(list)
        self.notes, self.chosen, self.coefficients = Counter[str](), list[dict](), defaultdict[str, list](list)
        self._probes: Completed | None = None
        if self.imputes:
            self.arrays = {name: np.full(trial.scored.shape, np.nan) for name in ("imputed", "drawn")}
            self.arrays["clipped"] = np.zeros(trial.scored.shape[1])

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Time the block, and keep its failure or its library's warnings."""
        start = time.process_time()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                yield
            except MemoryError:
                raise
            except Exception as error:
                self.error = f"{type(error).__name__}: {error}"[:400]
        self.notes.update({f"It gave a {warning.category.__name__}." for warning in caught})
        self.seconds += time.process_time() - start

    def add_imputations(self, rows: Bools, draws: Sequence[Completed]) -> None:
        for place, j in enumerate(self.trial.cohort.targets):
            scored = self.trial.scored[:, place] & rows
            cells = np.array([draw.values[scored[rows], j] for draw in draws])
            self.arrays["imputed"][scored, place] = pool(cells, self.trial.cohort.columns[j])
            self.arrays["drawn"][scored, place] = cells[0]
            clipped = [draw.clipped[j][scored[rows]].sum() for draw in draws if j in draw.clipped]
            self.arrays["clipped"][place] += np.sum(clipped) / len(draws)

    def add_risks(self, name: str, rows: Bools, risks: Floats) -> None:
        risks = np.atleast_2d(risks)
        if self.method.strategy != "complete-case" and not np.isfinite(risks).all():
            raise ValueError("the model gave undefined risks")
        if name not in self.arrays:
            self.arrays[name] = np.full((len(risks), len(rows)), np.nan, dtype=np.float32)
        self.arrays[name][:, rows] = risks

    def add_probes(self, rule: Rule, values: Floats, keys: Keys) -> None:
        """The probes are filled once, so that only the model's refit moves their risks."""
        self._probes = self._probes or next(iter(rule.predictors(values, keys)))
        self.stacked["probes"].append(rule.score([self._probes], np.isnan(values)))

    def add_rule(self, rule: Rule) -> None:
        self.notes.update(rule.notes())
        if rule.teacher.chosen:
            self.chosen.append(dict(rule.teacher.chosen))
        for term, estimate in rule.coefficients().items():
            self.coefficients[term].append(estimate)

    def record(self) -> Record:
        if self.error:
            return Record(error=self.error, seconds=self.seconds)
        arrays = self.arrays | {name: np.array(parts) for name, parts in self.stacked.items()}
        if self.imputes:
            arrays |= {name: arrays[name][self.trial.scored] for name in ("imputed", "drawn")}
            if np.array_equal(arrays["imputed"], arrays["drawn"]):
                del arrays["drawn"]
        coefficients = {term: np.mean(folds, axis=0).tolist() for term, folds in self.coefficients.items()}
        return Record(arrays, None, self.seconds, dict(self.notes), self.chosen, coefficients)
