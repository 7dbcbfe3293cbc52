"""What a reader of the results should know about the cohort."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..columns import Column
from ..files.text import folded
from ..numerics.arrays import Floats
from ..outcomes.binary_scoring import BinaryObserved
from .cohort import Cohort

FEW_PATIENTS, FEW_EVENTS, EVENTS_PER_PARAMETER, GIVES_AWAY = 50, 50, 10, 0.95
_SAMPLE = 50_000
_SYNONYMS = (
    {"yes", "y", "true", "1"},
    {"no", "n", "false", "0"},
    {"male", "m", "man"},
    {"female", "f", "woman"},
    {"positive", "pos", "+"},
    {"negative", "neg", "-"},
    {"left", "l"},
    {"right", "r"},
)


def _gist(level: str) -> str:
    """Equal for synonyms, and for spellings that differ by a closing mark or by full-width letters."""
    word = unicodedata.normalize("NFKC", level).rstrip(".,;。")
    return next((min(words) for words in _SYNONYMS if folded(word) in words), word)


def warnings_for(cohort: Cohort) -> Iterator[str]:
    for column in (*cohort.columns, *cohort.side_columns):
        groups = defaultdict(list)
        for level in column.levels:
            groups[_gist(level)].append(repr(level))
        if alike := [" and ".join(group) for group in groups.values() if len(group) > 1]:
            yield (
                f"Column {column.name!r} has separate levels that may mean the same: {'; '.join(alike)}. "
                "If they do, spell them in one way."
            )
    for target in cohort.targets:
        if (seen := int((~np.isnan(cohort.values[:, target])).sum())) < FEW_PATIENTS:
            yield f"Small sample: {cohort.columns[target].name!r} has only {seen} observed values to learn from."
    if cohort.y is None:
        return
    events, others = int((cohort.y == 1).sum()), int((cohort.y == 0).sum())
    parameters = sum(len(cohort.columns[p].levels) - 1 if cohort.columns[p].levels else 1 for p in cohort.predictors)
    if min(events, others) < max(FEW_EVENTS, EVENTS_PER_PARAMETER * parameters):
        yield (
            f"Small sample: {events:,} events and {others:,} non-events for {parameters} model parameters. "
            "The model may be overfitted, and differences between methods are uncertain."
        )
    rows = np.flatnonzero(~np.isnan(cohort.y))[:_SAMPLE]
    for place, column in enumerate(cohort.columns):
        if cohort.outcome and column.name in cohort.outcome.derived_from:
            continue
        if how := _gives_away(column, cohort.values[rows, place], cohort.y[rows]):
            yield f"Column {column.name!r} {how}. If it is known only after the outcome, leave it out."


def _separation(score: Floats, y: Floats) -> float:
    """The AUC in the better direction, or 0.5 if there are too few patients to tell."""
    events, others = y.sum(), len(y) - y.sum()
    if min(events, others) < 5:
        return 0.5
    auc = float(BinaryObserved(y).auc(score[None]).value[0])
    return max(auc, 1 - auc)


def _gives_away(column: Column, values: Floats, y: Floats) -> str | None:
    seen = ~np.isnan(values)
    if (auc := _separation(seen.astype(float), y)) >= GIVES_AWAY:
        return f"all but gives away the outcome through its gaps (AUC {auc:.3f} for being recorded or not)"
    values, y = values[seen], y[seen]
    if not column.categorical or not len(y):
        auc = _separation(values, y)
    else:
        level = values.astype(int)
        sizes = np.bincount(level)
        rates = np.bincount(level, y) / np.maximum(sizes, 1)
        auc = _separation(rates[level], y) if len(sizes) <= max(2, len(y) / 10) else 0.5
        # Levels that are all events or all non-events, where chance would give at least 20 of the other kind.
        pure = np.flatnonzero(np.where(rates == 0, y.mean(), (rates == 1) * (1 - y.mean())) * sizes >= 20)
        if auc < GIVES_AWAY and len(pure):
            which = "every" if rates[pure[0]] else "no"
            return f"partly gives away the outcome: {which} patient with {column.levels[pure[0]]!r} has the event"
    return f"all but gives away the outcome (AUC {auc:.3f} on its own)" if auc >= GIVES_AWAY else None


def notes_for(cohort: Cohort) -> Iterator[str]:
    names = [column.name for column in cohort.columns]
    for name, values in zip(names, cohort.values.T, strict=True):
        if np.nanmin(values) == np.nanmax(values):
            yield f"Column {name!r} is constant, so it tells the model and the imputers nothing."
    related = pd.DataFrame(cohort.values[:500]).corr(min_periods=20).abs().to_numpy() > 0.999
    for second in np.flatnonzero(np.triu(related, 1).any(axis=0)):
        first = related[:, second].argmax()
        yield f"Columns {names[first]!r} and {names[second]!r} say the same thing, as if in two units. One is enough."
