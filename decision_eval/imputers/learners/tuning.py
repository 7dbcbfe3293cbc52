"""Cross-validation for the learners: the grid search, and the out-of-fold predictions that `stack` learns from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from ...numerics.arrays import Floats, Ints, Keys
from ...seeds import rng_for
from ..fold import answer
from ..problem import Model, Problem
from ..sample import Sample

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]

FOLDS, QUICK_FOLDS = 10, 5
UNTUNED = "too few rows to tune: the default settings were used"
FoldScorer = Callable[..., Floats]
"""Takes a Fold and the settings. Fits to the fold's training rows, and scores its held-out distinct rows."""


class Learner(Model):
    """A model that is fitted by its constructor, `(sample, seed, **settings)`."""

    classes: int
    settings: Mapping[str, Any]
    slow_to_score = False
    """Whether `stack` should take the answers that the learner gave for its own method."""

    def __init__(self, sample: Sample, seed: int, **settings: Any) -> None:
        raise NotImplementedError

    def scores(self, x: Floats) -> Floats:
        """Shape (n, classes), or (n, 1) for a number."""
        raise NotImplementedError

    def shared_scores(self, x: Floats) -> Floats:
        return answer(self.scores, x) if self.slow_to_score else self.scores(x)

    def predict(self, x: Floats, keys: Keys, draw: int = 0) -> Floats:
        scores = self.shared_scores(x)
        return scores if self.classes else scores[:, 0]

    def out_of_bag(self, sample: Sample) -> Floats | None:
        """Scores for `sample.patients` that do not rest on that patient, if the learner has them without a refit."""
        return None

    def fold_settings(self) -> Mapping[str, Any]:
        """For `held_out_scores`. A learner with one optimum, which it reaches, may add itself as the start."""
        return self.settings

    @classmethod
    def fold_scorer(cls, sample: Sample, seed: int) -> FoldScorer:
        """A learner overrides this to share work between folds, or between the settings tried on one fold."""
        return lambda fold, **settings: cls(fold.training, seed, **settings).scores(fold.held_x)


L = TypeVar("L", bound=Learner)


@dataclass(frozen=True, eq=False)
class Fold:
    sample: Sample
    counts: Ints
    """For each of the sample's distinct rows, its patients who are not held out."""
    held: Ints
    """Positions in `Sample.patients`."""
    distinct: Ints
    """The held patients' distinct rows."""
    repeats: Ints
    """For each held patient, a position in `distinct`."""

    @cached_property
    def training(self) -> Sample:
        return self.sample.recounted(self.counts)

    @cached_property
    def held_x(self) -> Floats:
        return self.sample.x.take(self.distinct, axis=0)

    @cached_property
    def learned_classes(self) -> Ints | None:
        """The columns of the scores that the training rows can give. None if they hold a single value."""
        y = self.sample.y[self.counts > 0]
        if y.min() == y.max():
            return None
        return np.flatnonzero(np.bincount(y.astype(int))) if self.sample.classes else np.arange(1)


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
        held_counts = np.bincount(sample.patients[held], minlength=len(sample.y))
        repeats = (np.cumsum(held_counts > 0) - 1)[sample.patients[held]]
        yield Fold(sample, sample.counts - held_counts, held, np.flatnonzero(held_counts), repeats)


def held_out_scores(learners: Sequence[Learner], sample: Sample, seed: int, folds: int | None) -> list[Floats]:
    """Each learner's scores for `sample.patients`, from fits without that patient. Without `folds`, the quick way."""
    scores, refitted = [], []
    for learner in learners:
        if folds or (own := learner.out_of_bag(sample)) is None:
            own = np.empty((len(sample.patients), len(sample.mean)))
            refitted.append((own, learner.fold_scorer(sample, seed), learner.fold_settings()))
        scores.append(own)
    for fold in split(sample, seed, folds or QUICK_FOLDS):
        for own, scorer, settings in refitted:
            own[fold.held] = _held_scores(scorer, fold, settings)[fold.repeats]
    return scores


def _held_scores(scorer: FoldScorer, fold: Fold, settings: Mapping[str, Any]) -> Floats:
    """A class that the training rows lack scores 0."""
    scores = np.zeros((len(fold.distinct), len(fold.sample.mean)))
    if fold.learned_classes is not None:
        scores[:, fold.learned_classes] = scorer(fold, **settings)
    elif fold.sample.classes:
        scores[:, int(fold.sample.y[fold.counts.argmax()])] = 1.0
    else:
        scores[:] = fold.training.mean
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
    merits, scorer = [], kind.fold_scorer(sample, seed)
    for fold in split(sample, seed, FOLDS):
        y, counts = sample.y[fold.distinct], np.bincount(fold.repeats)
        if not sample.classes or y.min() < y.max():
            merits.append([merit(_held_scores(scorer, fold, s), y, counts, sample.classes) for s in grid])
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
