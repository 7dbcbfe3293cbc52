"""Rows that are equal, and whether chance explains it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from ...numerics.arrays import Bools, Ints

_TIMES_CHANCE = 10
"""Columns are related, so equal rows are commoner than independence says. Only a far larger excess counts."""


def equal_rows(columns: Sequence[Ints]) -> Ints:
    """A number per row, shared by equal rows. Each column holds codes from -1 up."""
    groups = np.zeros(len(columns[0]), dtype=np.int64)
    for codes in columns:
        groups = pd.factorize(groups * (int(codes.max()) + 2) + codes + 1)[0]
        if groups.max() + 1 == len(groups):
            break
    return groups


def unlikely_twins(columns: Sequence[Ints], first: Bools | None = None) -> Bools:
    """The rows that have an equal, if there are far more of them than chance gives; else none.

    With `first`, only equals on different sides of it count.
    """
    none = np.zeros(len(columns[0]), bool)
    groups = equal_rows(sorted(columns, key=lambda codes: -codes.max()))
    sizes = np.bincount(groups)
    twins = sizes[groups] > 1
    if first is not None:
        twins = ((inside := np.bincount(groups, first)) > 0)[groups] & (inside < sizes)[groups]
    if not twins.any():
        return none
    # Rows of common values meet their like by chance. Gaps come together, so they count for nothing.
    shares = [np.bincount(codes + 1) / len(codes) for codes in columns]
    chances = np.log(len(groups)) + sum(
        np.log(np.append(1, s[1:])[codes[twins] + 1]) for s, codes in zip(shares, columns, strict=True)
    )
    found = len(np.unique(groups[twins][chances < np.log(0.05)]))
    expected = _chance_twins(
        columns, [float(share @ share) for share in shares], np.unique(groups, return_index=True)[1]
    )
    return twins if found > _TIMES_CHANCE * expected and pdtrc(found - 1, 3 * expected) < 1e-3 else none


def _chance_twins(columns: Sequence[Ints], agreements: Sequence[float], distinct: Ints) -> float:
    """How many pairs chance would make equal, from the pairs of distinct rows that are nearly so.

    The columns are taken from the least varied to the most, until they tell all distinct rows apart. The pairs that
    only the last of them parts give the estimate, whatever the relations among the others.
    """
    groups: Ints = np.zeros(len(distinct), dtype=np.int64)
    pairs, expected = len(distinct) * (len(distinct) - 1) / 2, np.inf
    for place in np.argsort(agreements)[::-1]:
        agreement = agreements[place]
        if pairs == 0:
            expected *= max(agreement, 0.3)  # the column may add less than it seems to
        elif agreement < 1:
            expected = (pairs + 1) * agreement / (1 - agreement)
            groups = equal_rows([groups, columns[place][distinct]])
            sizes = np.bincount(groups)
            pairs = float(sizes @ (sizes - 1)) / 2
    return expected
