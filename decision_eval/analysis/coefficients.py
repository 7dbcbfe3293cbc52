"""The model's terms under each method: the ratio with its interval, and its bias against complete data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ..evaluation.records import Record
from ..numerics.arrays import Floats
from .stored import Stored
from .tables import average, monte_carlo_error

COLUMNS = ["term", "of_target", "odds_ratio", "low", "high", "se", "reference", "bias", "mcse", "n"]


def coefficient_rows(stored: Stored, records: Sequence[Record], references: Sequence[Record]) -> list[dict[str, Any]]:
    terms = list(dict.fromkeys(term for record in records for term in record.coefficients))
    if not terms:
        return []

    def stacked(some: Sequence[Record]) -> Floats:
        return np.array([[r.coefficients.get(term, [np.nan] * 4) for term in terms] for r in some]).transpose(2, 0, 1)

    estimate, variance, freedom, of_target = stacked(records)
    biases = estimate - stacked(references or [Record()])[0]
    # The model's variances take rows as independent, so they would be too small for repeated patients.
    mean, se = average(estimate), np.sqrt(average(variance)) * (1 if stored.cohort.patients is None else np.nan)
    reach = stdtrit(average(freedom), 0.975) * se
    logs = {"odds_ratio": mean, "low": mean - reach, "high": mean + reach, "reference": average(estimate - biases)}
    columns = {name: np.exp(np.clip(log, -700, 700)) for name, log in logs.items()}
    columns |= {"of_target": average(of_target) > 0, "se": se, "n": np.isfinite(estimate).sum(axis=0)}
    columns |= {"bias": average(biases), "mcse": monte_carlo_error(biases)}
    return [{"term": term} | {name: own[k] for name, own in columns.items()} for k, term in enumerate(terms)]
