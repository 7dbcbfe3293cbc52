"""Scores as long tables: the summary, the replicates and the tests."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from .. import metrics
from ..evaluation.records import REFERENCE, Scenario
from ..numerics.arrays import Floats
from .scores import Scored, Scores
from .stored import Stored
from .wilcoxon import benjamini_hochberg, signed_rank

SUMMARY = [
    "mechanism",
    "rate",
    "method",
    "metric",
    "mean",
    "mcse",
    "n",
    "reference",
    "delta",
    "delta_low",
    "delta_high",
]
REPLICATES = ["mechanism", "rate", "replicate", "method", "metric", "value"]
TESTS = ["mechanism", "rate", "metric", "method", "versus", "p", "p_adjusted"]
Block = dict[str, Any]
"""Some rows of a table: by column, an array or one value for all."""


def table(blocks: Iterable[Block], columns: Sequence[str]) -> pd.DataFrame:
    columns = [*columns, "cohort", "target"]
    parts = [np.broadcast_arrays(*(np.atleast_1d(block[name]) for name in columns)) for block in blocks]
    if not parts:
        return pd.DataFrame(columns=columns)
    return pd.DataFrame({name: np.concatenate([part[i] for part in parts]) for i, name in enumerate(columns)})


def place(stored: Stored, scenario: Scenario, target: str | None = None) -> Block:
    return {
        "mechanism": scenario.mechanism,
        "rate": np.nan if scenario.rate is None else scenario.rate,
        "cohort": stored.label,
        "target": target or stored.all_targets,
    }


def average(values: Floats) -> Floats:
    """Over the first axis, ignoring NaN. Each column is summed by itself, whatever stands beside it."""
    defined = np.isfinite(values)
    counts = defined.sum(axis=0)
    return np.ascontiguousarray(np.where(defined, values, 0).T).sum(axis=-1) / np.where(counts > 0, counts, np.nan)


def monte_carlo_error(values: Floats) -> Floats:
    """Of `average`."""
    counts = np.isfinite(values).sum(axis=0)
    return np.sqrt(average((values - average(values)) ** 2) / np.where(counts > 1, counts - 1, np.nan))


def _each(stored: Stored, scenario: Scenario, scores: Scores) -> Iterator[tuple[Block, Scored, np.ndarray]]:
    """Each metric in a fixed order, with the methods that it applies to."""
    methods = [stored.case.method(name) for name in stored.case.methods]
    for (metric, target), scored in sorted(scores.items(), key=lambda item: metrics.ALL.index(item[0][0])):
        applies = [
            method.strategy == "complete-case" if metric == "coverage" else metric in metrics.DECISION or method.fills
            for method in methods
        ]
        yield place(stored, scenario, target) | {"metric": metric}, scored, np.array(applies)


def summary(stored: Stored, scenario: Scenario, scores: Scores) -> Iterator[Block]:
    for block, scored, applies in _each(stored, scenario, scores):
        values, n = scored.values, np.isfinite(scored.values).sum(axis=0)
        mean, delta = average(values), average(values - scored.reference)
        reach = stdtrit(max(scored.units - 1, 1), 0.975) * np.sqrt(scored.covariance.diagonal())
        columns = {
            "method": np.array(stored.case.methods),
            "mean": mean,
            "mcse": monte_carlo_error(values),
            "n": n,
            "reference": average(np.where(np.isnan(values), np.nan, scored.reference)),
            "delta": delta,
            "delta_low": np.maximum(delta - reach, 0 if block["metric"] == "decisions_changed" else -np.inf),
            "delta_high": delta + reach,
        }
        yield block | {name: column[applies] for name, column in columns.items()}


def replicates(stored: Stored, scenario: Scenario, scores: Scores) -> Iterator[Block]:
    numbers, names = np.array(stored.replicates[scenario]) + 1, np.array(stored.case.methods)
    for block, scored, applies in _each(stored, scenario, scores):
        values, methods = scored.values[:, applies], list(names[applies])
        if np.isfinite(shared := scored.reference[:, names != "complete-case"]).any():
            values, methods = np.column_stack([np.fmax.reduce(shared, axis=1), values]), [REFERENCE, *methods]
        yield block | {
            "replicate": np.repeat(numbers, len(methods)),
            "method": np.tile(np.array(methods, dtype=str), len(numbers)),
            "value": values.ravel(),
        }


def tests(stored: Stored, scenario: Scenario, scores: Scores) -> Iterator[Block]:
    """Two-sided and paired by replicate. One family is a scenario's tests of one metric."""
    names = np.array([*stored.case.methods, REFERENCE])
    for block, scored, applies in _each(stored, scenario, scores):
        values = scored.values.T
        own = np.flatnonzero(applies & np.isfinite(scored.reference).any())
        rivals = np.flatnonzero(applies & (names[:-1] != "complete-case"))
        first, second = (rivals[side] for side in np.triu_indices(len(rivals), 1))
        if len(own) + len(first):
            p = signed_rank(np.vstack([values[own] - scored.reference.T[own], values[first] - values[second]]))
            yield block | {
                "method": names[np.concatenate([own, first])],
                "versus": names[np.concatenate([np.full(len(own), -1), second])],
                "p": p,
                "p_adjusted": benjamini_hochberg(p),
            }


def paper_tests(stored: Stored, scores: Mapping[Scenario, Scores]) -> Iterator[Block]:
    """The ICH paper's form: is `stack` higher than each other method? Means are paired over the rates."""
    names = np.array(stored.case.methods)
    stack, rivals = stored.case.methods.index("stack"), ~np.isin(names, ["stack", "complete-case"])
    for mechanism in dict.fromkeys(scenario.mechanism for scenario in scores):
        block = place(stored, Scenario(mechanism, None))
        for metric in metrics.HEADLINE:
            key = (metric, block["target"])
            rates = [s[key].values for scenario, s in scores.items() if scenario.mechanism == mechanism and key in s]
            if rates and rivals.any():
                leads = np.array([average(values[:, [stack]] - values[:, rivals]) for values in rates])
                p = signed_rank(leads.T, greater=True)
                tested = {"method": "stack", "versus": names[rivals], "p": p, "p_adjusted": benjamini_hochberg(p)}
                yield block | {"metric": metric} | tested
