"""Columns that go missing together: a derived column, such as a total, and its parts."""

from collections.abc import Collection, Sequence

import numpy as np

from ..columns import Column, derived_places
from ..numerics.arrays import Bools


def lost_with(columns: Sequence[Column], deleted: int) -> set[int]:
    """The columns that a patient lacks if they lack this one: its parts, and whatever is computed from any of them."""
    lost, order = {columns[deleted].name}, [columns[j] for j in derived_places(columns)]
    for column in reversed(order):
        if column.derived and column.name in lost:
            lost.update(column.derived.parts)
    for column in order:
        if column.derived and not lost.isdisjoint(column.derived.parts):
            lost.add(column.name)
    return {j for j, column in enumerate(columns) if column.name in lost}


def with_companions(columns: Sequence[Column], targets: Collection[int]) -> tuple[int, ...]:
    return tuple(sorted(set[int]().union(*(lost_with(columns, j) for j in targets))))


def spread_mask(columns: Sequence[Column], mask: Bools, drawn_for: Sequence[int], targets: Sequence[int]) -> Bools:
    """From a mask of the columns `drawn_for` to one of all `targets`, in which their companions are deleted too."""
    spread = np.zeros((len(mask), len(targets)), dtype=bool)
    has_derived = any(column.derived for column in columns)
    for rows, j in zip(mask.T, drawn_for, strict=True):
        for lost in (lost_with(columns, j) if has_derived else {j}).intersection(targets):
            spread[:, targets.index(lost)] |= rows
    return spread
