"""A histogram's bars, and the thresholds at which a curve may be drawn."""

from collections.abc import Iterable

import numpy as np

from ..numerics.arrays import Floats, Ints
from .counts import Gate


def bar_shares(gate: Gate, rows: Ints, bars: Ints, size: int) -> Floats | None:
    """Each bar's share of the values, or None if no bar may be shown. A row may have several values.

    Bars of few patients are emptied, and the others rounded, so that the total does not give the emptied ones away.
    """
    in_bar = np.zeros((size, len(gate.weights)), dtype=bool)
    in_bar[bars, rows] = True
    shares = np.bincount(bars, minlength=size) / max(len(bars), 1)
    counts = gate.rounded(shares * np.count_nonzero(in_bar.any(axis=0)))
    counts = np.where([gate.small(own) for own in in_bar], 0, counts)
    return counts / counts.sum() if counts.any() else None


def safe_steps(gate: Gate, known: Floats, candidates: Floats, order: Iterable[int]) -> list[int]:
    """The candidates that may be shown, such that from any row of counts to any other, no count changes by few.

    Each row of `known` and of `candidates` holds the patients who are flagged in each group, such as those with and
    without the event. `known` are shown elsewhere. The candidates are tried in `order`.
    """
    shown, kept = known, []
    for place in order:
        if not gate.few(np.abs(shown - candidates[place])).any():
            shown = np.vstack([shown, candidates[place]])
            kept.append(place)
    return sorted(kept)
