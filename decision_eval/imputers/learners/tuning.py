"""Cross-validation for the learners: the grid search, and the out-of-fold predictions that `stack` learns from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from ...numerics.arrays import Floats, Ints, Keys
from ...seeds import rng_for
from ..problem import Model, Problem
from .sample import Sample

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]

FOLDS, QUICK_FOLDS = 10, 5
UNTUNED = "too few rows to tune: the default settings were used"


class Learner(Model):
    """A model that is fitted by its constructor, `(sample, seed, **settings)`."""

    classes: int
    settings: Mapping[str, Any]

    def __init__(self, sample: Sample, seed: int, **settings: Any) -> None:
        raise NotImplementedError

    def scores(self, x: Floats) -> Floats:
        """Shape (n, classes), or (n, 1) for a number."""
        raise NotImplementedError

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        scores = self.scores(x)
        return scores if self.classes else scores[:, 0]

    def held_out(self, sample: Sample, seed: int, folds: int | None) -> Floats:
        """Scores for `sample.patients`, each from a fit without that patient. Without `folds`, the quick way."""
        scores = np.empty((len(sample.patients), len(sample.mean)))
        for fold in split(sample, seed, folds or QUICK_FOLDS):
            scores[fold.held] = _held_scores(type(self), sample, fold, seed, self.settings)[fold.repeats]
        return scores


L = TypeVar("L", bound=Learner)


@dataclass(frozen=True)
class Fold:
    training: Sample
    columns: Ints
    """The classes that `training` has."""
    held: Ints
    """Positions in `Sample.patients`."""
    distinct: Ints
    """The held patients' distinct rows."""
    repeats: Ints
    """For each held patient, a position in `distinct`."""


def split(sample: Sample, seed: int, folds: int) -> Iterator[Fold]:
    """Folds of patients, not of distinct rows, stratified by class or by consecutive values."""
    rng, n = rng_for(seed, "tuning folds"), len(sample.patients)
    folds = min(folds, n)
    order = np.lexsort((rng.random(n), sample.y[sample.patients]))
    labels = np.tile(np.arange(folds), (-(-n // folds), 1))
    if not sample.classes:  # or the first fold would always get the smallest value of each run
        labels = rng.permuted(labels, axis=1)
    for fold in range(folds):
        held = order[labels.ravel()[:n] == fold]
        training, columns = sample.recounted(
            sample.counts - np.bincount(sample.patients[held], minlength=len(sample.y))
        )
        yield Fold(training, columns, held, *np.unique(sample.patients[held], return_inverse=True))


def _held_scores(kind: type[Learner], sample: Sample, fold: Fold, seed: int, settings: Mapping[str, Any]) -> Floats:
    scores, training = np.zeros((len(fold.distinct), len(sample.mean))), fold.training
    if training.y.min() == training.y.max():
        scores[:, fold.columns] = training.mean
    else:
        scores[:, fold.columns] = kind(training, seed, **settings).scores(sample.x[fold.distinct])
    return scores


def merit(scores: Floats, y: Floats, counts: Ints, classes: int) -> float:
    """AUC (the mean of each class against the rest), or minus RMSE. `y` holds at least two classes."""
    if not classes:
        return -float(np.sqrt(counts @ (scores[:, 0] - y) ** 2 / counts.sum()))
    areas = []
    for level in [1] if classes == 2 else np.unique(y).astype(int):
        order = np.argsort(scores[:, level])
        ranked, cases = scores[order, level], (counts * (y == level))[order]
        below = np.concatenate([[0], np.cumsum(counts[order] - cases)])
        beaten = below[np.searchsorted(ranked, ranked, "left")] + below[np.searchsorted(ranked, ranked, "right")]
        areas.append(cases @ beaten / (2 * cases.sum() * below[-1]))
    return float(sum(areas) / len(areas))


def _search(kind: type[Learner], sample: Sample, seed: int, grid: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The settings with the best mean merit over the folds, as caret chooses: the first among equals."""
    merits = []
    for fold in split(sample, seed, FOLDS):
        y, counts = sample.y[fold.distinct], np.bincount(fold.repeats)
        if not sample.classes or y.min() < y.max():
            merits.append([merit(_held_scores(kind, sample, fold, seed, s), y, counts, sample.classes) for s in grid])
    return grid[int(np.argmax(np.mean(merits, axis=0)))] if merits else None


def learn(
    kind: type[L],
    problem: Problem,
    sample: Sample,
    given: Mapping[str, Any],
    defaults: Mapping[str, Any],
    grid: Mapping[str, Sequence[float]] | None = None,
) -> L:
    """Fit with the `given` settings. Those that are None come from the grid under tuning, else from `defaults`."""
    fixed = {name: value for name, value in given.items() if value is not None}
    settings = {**defaults, **fixed}
    free = {name: values for name, values in (grid or {}).items() if problem.tuned and name not in fixed}
    candidates = [settings | dict(zip(free, values, strict=True)) for values in product(*free.values())]
    best = _search(kind, sample, problem.seed, candidates) if len(candidates) > 1 else candidates[0]
    model = kind(sample, problem.seed, **(best or settings))
    model.classes, model.settings = sample.classes, best or settings
    model.chosen = {name: model.settings[name] for name in free}
    if best is None:
        model.notes += (UNTUNED,)
    return model


def bounded(problem: Problem) -> bool:
    """Whether the column is the bounded paper's kind of target."""
    return not problem.classes and problem.column.bounds is not None
