"""Which levels are rare, what stands in for them, and how a table's cells are pooled.

A model and a table merge a rare level with the same other level. If they did not, one's count of that level could be
subtracted from the other's.
"""

from collections.abc import Sequence

import numpy as np

from ..columns import Column
from ..numerics.arrays import Bools, Floats, Ints
from .counts import Gate

NOT_RECORDED = "not recorded"
RARER_LEVELS = "rarer levels"
Pool = list[int]
"""Categories that are counted together."""


def codes_of(column: Column, values: Floats) -> Ints:
    """Each row's category: its level's place, or 0 for any number. A gap comes after those."""
    recorded = np.nan_to_num(values) if column.categorical else 0
    return np.where(np.isnan(values), max(len(column.levels), 1), recorded).astype(np.int64)


def rare_levels(gate: Gate, codes: Floats | Ints, size: int) -> list[int]:
    """Of the levels from 0 up to `size`, those that few patients have.

    `codes` has each row's level. For a repeated measure it may have a column per visit, and then any visit counts.
    """
    by_visit = codes.reshape(len(codes), -1)
    return [level for level in range(size) if gate.small(np.asarray((by_visit == level).any(axis=1)))]


def stand_ins(gate: Gate, codes: Floats | Ints, size: int, rare: Sequence[int], ordered: bool) -> dict[int, int]:
    """For each of the `rare` levels, the level that it counts as.

    An ordered level joins the nearest common one. Other rare levels form one level if they are enough patients
    together, and otherwise join the commonest.
    """
    patients = {level: gate.weights[codes == level].sum() for level in range(size) if level not in rare}
    common = [level for level, count in patients.items() if count]
    if common and ordered:
        return {level: min(common, key=lambda other: abs(other - level)) for level in rare}
    if common and gate.small(np.isin(codes, rare)):
        return dict.fromkeys(rare, max(common, key=patients.__getitem__))
    return dict.fromkeys(rare, min(rare, default=0))


def pools(gate: Gate, codes: Ints, size: int, ordered: bool = False, groups: Sequence[Bools] = ()) -> list[Pool]:
    """The categories 0 to `size`, the last being "not recorded", pooled until no group has a small cell.

    Blanking small cells would let the totals give them away. Every table of a variable starts from its pools by
    outcome, and `groups` only pools further, so that subtracting one table from another gives nothing either.
    """
    counted_as = stand_ins(gate, codes, size, rare_levels(gate, codes, size), ordered)
    merged: dict[int, Pool] = {}
    for category in range(size + 1):
        merged.setdefault(counted_as.get(category, category), []).append(category)
    found = [merged[category] for category in sorted(merged)]
    for stage in filter(None, (gate.outcome_groups, groups)):
        patients = np.array([np.bincount(codes, gate.weights * rows, size + 1) for rows in stage], dtype=float)
        found = _without_small_cells(gate, found, patients)
    return found


def _without_small_cells(gate: Gate, pools: list[Pool], patients: Floats) -> list[Pool]:
    """The pools with a small cell become one, which takes in the smallest others until it has none.

    `patients` has a row per group and a column per category.
    """
    gap = patients.shape[1] - 1

    def has_small_cell(pool: Pool) -> bool:
        # The number of gaps is shown elsewhere, and may be subtracted.
        recorded = patients[:, [category for category in pool if category != gap]].sum()
        return bool(gate.few(patients[:, pool].sum(axis=1)).any() or gate.few(recorded))

    kept = [pool for pool in pools if not has_small_cell(pool)]
    rest = [category for pool in pools if pool not in kept for category in pool]
    if not rest:
        return kept
    for pool in sorted(kept, key=lambda pool: (gap in pool, patients[:, pool].sum())):
        if has_small_cell(rest) and patients[:, pool].any():
            rest += pool
            kept.remove(pool)
    return [*kept, sorted(rest)]


def pool_label(gate: Gate, pool: Pool, codes: Ints, names: Sequence[str]) -> str:
    """Such as "II", "III or rarer levels", or "female or not recorded"."""
    levels = [category for category in pool if category < len(names)]
    parts = [names[level] for level in levels if not gate.small(codes == level)]
    if len(parts) < len(levels):
        parts.append(RARER_LEVELS)
    if len(names) in pool:
        parts.append(NOT_RECORDED)
    return " or ".join(parts)
