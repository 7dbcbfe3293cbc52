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
    if not found:
        return none
    distinct, agreements = np.unique(groups, return_index=True)[1], np.array([share @ share for share in shares])
    varied = [(columns[j][distinct], float(agreements[j])) for j in np.argsort(-agreements) if agreements[j] < 1]
    expected = max(_from_the_last_column(varied), _from_near_twins(varied))
    return twins if found > _TIMES_CHANCE * expected and pdtrc(found - 1, 3 * expected) < 1e-3 else none


def _pairs(groups: np.ndarray) -> float:
    sizes = np.bincount(pd.factorize(groups)[0])
    return float(sizes @ (sizes - 1)) / 2


def _from_near_twins(columns: Sequence[tuple[Ints, float]]) -> float:
    """The pairs that chance makes equal, from those that differ in one column and the odds of agreeing in it.

    Chance makes many near twins for each twin, however the columns are related, and copying makes none.
    """
    hashes = [pd.util.hash_array(codes * len(columns) + place) for place, (codes, _) in enumerate(columns)]
    rows = sum(hashes)
    odds = [min(agreement / (1 - agreement), 5) for _, agreement in columns]
    return float(np.mean([_pairs(rows - own) * its for own, its in zip(hashes, odds, strict=True)]))


def _from_the_last_column(columns: Sequence[tuple[Ints, float]]) -> float:
    """The same where near twins are too rare to count: columns are added until they tell all the rows apart."""
    groups: Ints = np.zeros(len(columns[0][0]), dtype=np.int64)
    pairs, expected = _pairs(groups), np.inf
    for codes, agreement in columns:
        if pairs == 0:
            expected *= max(agreement, 0.3)  # the column may add less than it seems to
        else:
            expected = (pairs + 1) * agreement / (1 - agreement)
            groups = equal_rows([groups, codes])
            pairs = _pairs(groups)
    return expected
