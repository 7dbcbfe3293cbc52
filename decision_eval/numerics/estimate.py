"""Estimates with their influence values, from which intervals over patients are built.

An influence value belongs to one patient. They have mean zero, and the estimate's sampling error is about their mean.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Bools, Floats


class Estimate(NamedTuple):
    value: Floats
    """Shape (rows,)."""
    influence: Floats
    """Shape (rows, patients)."""


def mean_of(terms: Floats | Bools, among: Floats | Bools | None = None) -> Estimate:
    """The mean of `terms`, over the patients marked in `among`."""
    if among is None:
        value = terms.mean(axis=-1, keepdims=True)
        return Estimate(value[..., 0], terms - value)
    terms, among = terms.astype(float, copy=False), among.astype(float, copy=False)  # once, and not in each step
    share = among.mean(axis=-1, keepdims=True)
    share = np.where(share > 0, share, np.nan)
    value = (terms * among).mean(axis=-1, keepdims=True) / share
    influence = terms - value
    influence *= among / share
    return Estimate(value[..., 0], influence)


def root_of(squares: Estimate) -> Estimate:
    root = np.sqrt(squares.value)
    return Estimate(root, squares.influence / (2 * np.where(root == 0, 1.0, root))[..., None])


def undefined(like: Floats) -> Estimate:
    return Estimate(np.full(len(like), np.nan), np.full(like.shape, np.nan))
