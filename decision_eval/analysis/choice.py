"""The order in which to prefer methods for new patients: start from a sound default, and leave it on evidence.

In a small cohort the method with the best held-out score is mostly the luckiest. benchmarks/verdict.py measures what
this rule loses, so run it after any change here.
"""

from collections.abc import Sequence

import numpy as np

from ..imputers.registry import SOUND_DEFAULTS
from ..numerics.arrays import Floats
from .comparisons import Comparison

STANDARD_ERRORS = 1.5
"""They are taken off a rival's gain, as the price of being noisy and of being picked from many."""
WORTHWHILE = 0.1
"""In margins. A smaller gain is no reason to leave the default, however sure it is."""


def best_first(ranked: Sequence[str], comparisons: Sequence[Comparison]) -> list[str]:
    """`ranked` is simplest first, and a tie keeps that order."""
    start = next((name for name in SOUND_DEFAULTS if name in ranked), None)
    if start is None:
        start = ranked[int(_gains(ranked[0], ranked, comparisons)[0].argmax())]
    gains, errors = _gains(start, ranked, comparisons)
    merit = dict(zip(ranked, gains - STANDARD_ERRORS * errors, strict=True)) | {start: WORTHWHILE}
    return sorted(ranked, key=lambda name: -merit[name])


def _gains(start: str, ranked: Sequence[str], comparisons: Sequence[Comparison]) -> tuple[Floats, Floats]:
    """Each method's gain on `start` and its standard error, in margins, averaged over the comparisons.

    Scenarios share their patients, so their errors are averaged too: more scenarios are no more evidence.
    """
    parts = []
    for comparison in comparisons:
        gains, covariance = comparison.against(start, ranked)
        errors = np.sqrt(np.maximum(np.nan_to_num(covariance.diagonal()), 0))
        parts.append(np.array([gains, errors]) / max(comparison.margin(ranked), 1e-12))
    gains, errors = np.mean(parts, axis=0)
    return gains, errors
