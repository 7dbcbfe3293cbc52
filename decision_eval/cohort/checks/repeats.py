"""Checks for patients who are on several rows that nothing declares to be theirs."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...files.table import MAX_LEVELS, listed
from ...numerics.arrays import Floats, Ints
from ..cells import Cells
from ..draft import Draft
from ..questions import Answer, Note, Question
from .recognise import words_of
from .rows import SITES

_FEWEST_PAIRS, _MOST_PAIRS, _MOST_TRAITS = 15, 300, 100
_AGREEING = 0.95
"""The share of a patient's pairs of rows that agree in a fixed trait. The rest allows for slips of typing."""
_IMPUTATION_HEADER = re.compile(r"imp|imputation|imputationnumber|mim|mj|draw")
_GROUPS = {*SITES, "stratum", "set", "pair", "match"}


class Traits(NamedTuple):
    """The columns in which rows are compared, with the outcome first."""

    names: list[str]
    values: Floats
    chance: Floats
    """For each column, the chance that two unrelated rows agree in it."""

    @classmethod
    def of(cls, draft: Draft) -> "Traits":
        columns = {} if draft.events is None else {str(draft.spec.outcome): draft.events}
        columns |= {column.name: values for column, values in draft.used[:_MOST_TRAITS]}
        counts = [np.unique(values[~np.isnan(values)], return_counts=True)[1] for values in columns.values()]
        chance = [np.square(own / own.sum()).sum() for own in counts]
        return cls(list(columns), np.column_stack(list(columns.values())), np.array(chance))

    def agreement(self, rows: Ints, others: Ints) -> tuple[Floats, Ints]:
        """For each column, the share of these pairs of rows that agree, and the pairs that have both values."""
        first, second = self.values[rows], self.values[others]
        pairs = (~np.isnan(first + second)).sum(axis=0)
        return (first == second).sum(axis=0) / np.maximum(pairs, 1), pairs


class _Groups(NamedTuple):
    """The rows that agree in one column, or in several."""

    names: tuple[str, ...]
    codes: Ints
    """Each row's group, or -1 if it has a gap."""
    counts: Ints
    numbers: Floats
    """Each group's value, for putting them in order."""

    @classmethod
    def of(cls, cells: Cells) -> "_Groups":
        return cls((cells.name,), cells.codes, cells.counts, cells.numbers)

    @classmethod
    def of_traits(cls, traits: Traits, places: list[int]) -> "_Groups":
        groups = pd.DataFrame(traits.values[:, places]).groupby(list(range(len(places))))
        codes = groups.ngroup().fillna(-1).to_numpy(int)
        counts = np.bincount(codes[codes >= 0])
        return cls(tuple(traits.names[place] for place in places), codes, counts, np.arange(len(counts), dtype=float))


def patients_on_several_rows(draft: Draft) -> Iterator[Note]:
    """Rows of one patient in both the training and the held-out part flatter the model, and defeat `min_cell`."""
    if draft.visits or draft.spec.time or not draft.used:
        return
    traits = Traits.of(draft)
    question = _stacked_imputations(draft, traits) or _undeclared_id(draft, traits) or _removed_id(draft, traits)
    if question:
        yield question


def _stacked_imputations(draft: Draft, traits: Traits) -> Question | None:
    """Imputed datasets, one below the other, are blocks of one size that differ only where the original had gaps."""
    if draft.spec.rows:
        return None
    for name in draft.source.table.distinct_headers:
        cells = draft.source[name]
        if not _numbers_equal_blocks(cells):
            continue
        last, before = (np.flatnonzero(cells.codes == place) for place in np.argsort(cells.numbers)[[-1, -2]])
        agreement, pairs = traits.agreement(last, before)
        compared = (pairs > 0) & (np.array(traits.names) != name)
        varied = compared & (traits.chance < 0.2)
        named = _IMPUTATION_HEADER.fullmatch("".join(words_of(name))) and (agreement[compared] > _AGREEING).any()
        same_outcomes = draft.events is None or agreement[0] == 1
        # Between visits, a measurement would change in nearly every patient.
        filled = varied.any() and 0.4 <= agreement[varied].min() < 1 and agreement[compared].mean() >= 0.8
        if named or (same_outcomes and filled):
            return Question(
                f"Column {name!r} seems to number copies of the same patients, as in stacked imputed datasets.",
                f"Column {name!r} parts the rows into {len(cells.raw)} blocks of {len(last):,}, which agree in "
                f"{agreement[compared].mean():.0%} of their cells. Give the original data, with their gaps: in the "
                "long format of mice, that is block 0.",
                [Answer("Nothing was imputed, and each row is an episode of its own", rows="episodes")],
            )
    return None


def _numbers_equal_blocks(cells: Cells) -> bool:
    if len(cells.raw) < 2 or cells.counts.min() < 20 or np.ptp(cells.counts) or not cells.is_number.all():
        return False
    return bool(cells.numbers.min() in (0, 1) and (np.diff(np.sort(cells.numbers)) == 1).all())


def _undeclared_id(draft: Draft, traits: Traits) -> Question | None:
    """The column whose equal values go with the most fixed traits. It may be excluded, or not among the predictors."""
    spec = draft.spec
    if spec.id or draft.patients is not None or spec.duplicates == "keep":
        return None
    columns = [draft.source[name] for name in draft.source.table.distinct_headers if name != spec.outcome]
    found = [(cells, shared) for cells in columns if (shared := _fixed_traits(_Groups.of(cells), traits))]
    found = [(cells, shared) for cells, shared in found if spec.outcome in shared or _may_name_patients(cells)]
    if not found:
        return None
    cells, shared = max(found, key=lambda pair: (_may_be_an_id(pair[0]), len(pair[0].raw)))
    name = cells.name
    if name in (*spec.categorical, spec.fold_by):
        return None
    evidence = (
        f"Column {name!r} has {len(cells.raw):,} values on {cells.counts.sum():,} rows, and rows that share one also "
        f"share {listed(map(repr, shared))}."
    )
    answers = [Answer("They are different patients", duplicates="keep")]
    if not _may_be_an_id(cells) or draft.roles.get(name) == "follow-up":
        evidence += " If they are one patient's, add a column of patient IDs."
    else:
        answers.insert(0, Answer("It names the patients", id=name))
        if len(cells.raw) <= MAX_LEVELS:
            answers.append(Answer("It names groups such as sites, to hold out whole", fold_by=name))
    return Question(f"Are the rows that share a value of {name!r} the same patient's?", evidence, answers)


def _removed_id(draft: Draft, traits: Traits) -> Question | None:
    """Without an ID, two patients may share any one value. Two varied columns together still tell them apart."""
    spec = draft.spec
    if spec.id or draft.id or spec.duplicates == "keep" or spec.outcome is None or draft.events is None:
        return None
    varied = [place for place in np.argsort(traits.chance).tolist() if 0 < traits.chance[place] < 0.1]
    for pair in combinations(varied[:4], 2):
        groups = _Groups.of_traits(traits, list(pair))
        shared = _fixed_traits(groups, traits)
        if spec.outcome in shared and _events_go_together(groups, draft.events):
            return Question(
                f"Are the rows that agree in {listed(map(repr, groups.names))} the same patient's?",
                f"Columns {listed(map(repr, groups.names))} have {len(groups.counts):,} pairs of values on "
                f"{groups.counts.sum():,} rows, and rows that share one also share {listed(map(repr, shared))}. "
                "If they are one patient's, add a column of patient IDs.",
                [Answer("They are different patients", duplicates="keep")],
            )
    return None


def _events_go_together(groups: _Groups, events: Floats) -> bool:
    """Whether hardly any group has both outcomes. Where the event is rare, most rows agree in it by chance."""
    known = groups.codes >= 0
    with_event = np.bincount(groups.codes[known], events[known])
    rate = events.mean()
    mixed_by_chance = (1 - rate**groups.counts - (1 - rate) ** groups.counts).sum()
    mixed = ((with_event > 0) & (with_event < groups.counts)).sum()
    return bool(mixed + 1 < mixed_by_chance / 10)


def _may_name_patients(cells: Cells) -> bool:
    """For rows that differ in outcome. A region's rows share its traits too, and a matched set its age."""
    return _may_be_an_id(cells) and cells.counts.mean() <= 10 and not _GROUPS & set(words_of(cells.name))


def _may_be_an_id(cells: Cells) -> bool:
    return not (cells.numbers[cells.is_number] % 1).any()


def _fixed_traits(groups: _Groups, traits: Traits) -> list[str]:
    """The columns in which rows agree if they are of one group, provided that they are enough to suggest a patient."""
    repeated = np.flatnonzero(groups.counts > 1)
    if len(repeated) < _FEWEST_PAIRS or len(groups.counts) < max(20, len(groups.codes) / 200):
        return []
    rows = np.arange(len(groups.codes))
    first, last = np.full(len(groups.counts) + 1, len(rows)), np.zeros(len(groups.counts) + 1, int)
    np.minimum.at(first, groups.codes, rows)
    np.maximum.at(last, groups.codes, rows)
    repeated = repeated[np.argsort(groups.numbers[repeated], kind="stable")][:: 1 + len(repeated) // _MOST_PAIRS]
    first, last = first[repeated], last[repeated]
    agreement, pairs = traits.agreement(first, last)
    fixed = (agreement >= _AGREEING) & (pairs >= _FEWEST_PAIRS) & (traits.chance**pairs < 1e-3)
    if fixed.sum() < 2 or agreement[pairs > 0].min() == 1:  # rows that are equal throughout are asked about as copies
        return []
    # What is computed from this column, such as an age group from an age, changes little from one value to the next.
    for place in np.flatnonzero(fixed):
        values = traits.values[first, place]
        values = values[~np.isnan(values)]
        fixed[place] = np.abs(np.diff(values)).mean() > np.abs(values - values.mean()).mean() / 2
    fixed &= ~np.isin(traits.names, groups.names)
    if fixed.sum() < 2 or traits.chance[fixed].prod() > 0.35:
        return []
    return [name for name, is_fixed in zip(traits.names, fixed, strict=True) if is_fixed]
