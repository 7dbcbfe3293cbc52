"""Scores as long tables: the summary, the replicates and the tests."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ... import metrics
from ...imputers.registry import PAPER_CHALLENGER
from ...numerics.arrays import Bools
from ...numerics.classical_tests import benjamini_hochberg, signed_rank
from ...store.records import REFERENCE, Scenario
from ..stored import StoredCohort
from .covariance import Scored
from .intervals import average, half_width, monte_carlo_error, own_interval
from .scenario import Scores

INTERVAL = ["low", "high"]
"""They stand last, so that every other column keeps its place for programs that count columns."""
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
    *INTERVAL,
]
REPLICATES = ["mechanism", "rate", "replicate", "method", "metric", "value"]
TESTS = ["mechanism", "rate", "metric", "method", "versus", "p", "p_adjusted"]
Block = dict[str, Any]
"""Some rows of a table: by column, an array or one value for all."""


def table(blocks: Iterable[Block], columns: Sequence[str]) -> pd.DataFrame:
    columns = sorted([*columns, "cohort", "target"], key=lambda name: name in INTERVAL)
    parts = [_of_one_length([np.atleast_1d(block[name]) for name in columns]) for block in blocks]
    if not parts:
        return pd.DataFrame(columns=columns)
    return pd.DataFrame({name: np.concatenate([part[i] for part in parts]) for i, name in enumerate(columns)})


def _of_one_length(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """A lone value is repeated. `np.broadcast_arrays` takes several times as long."""
    [length] = {len(array) for array in arrays} - {1} or {1}
    return [array.repeat(length) if len(array) == 1 else array for array in arrays]


def by_scenario(
    blocks: Callable[[StoredCohort, Scenario, Scores], Iterator[Block]],
    stored: StoredCohort,
    scores: Mapping[Scenario, Scores],
    columns: Sequence[str],
) -> pd.DataFrame:
    """One table from every scenario's `blocks`."""
    return table((block for scenario, own in scores.items() for block in blocks(stored, scenario, own)), columns)


def place(stored: StoredCohort, scenario: Scenario, target: str | None = None) -> Block:
    return {
        "mechanism": scenario.mechanism,
        "rate": np.nan if scenario.rate is None else scenario.rate,
        "cohort": stored.label,
        "target": target or stored.all_targets,
    }


def _for_everyone(stored: StoredCohort) -> Bools:
    """By method. The others are scored on other patients, and so face no rival."""
    return np.array([stored.plan.decides_for_everyone(name) for name in stored.plan.methods])


def _each(stored: StoredCohort, scenario: Scenario, scores: Scores) -> Iterator[tuple[Block, Scored, np.ndarray]]:
    """Each metric in a fixed order, with the methods that it applies to."""
    fills = np.array([stored.plan.method(name).fills for name in stored.plan.methods])
    for (metric, target), scored in sorted(scores.items(), key=lambda item: metrics.ALL.index(item[0][0])):
        applies = ~_for_everyone(stored) if metric == "coverage" else fills | (metric in metrics.DECISION)
        yield place(stored, scenario, target) | {"metric": metric}, scored, applies


def summary(stored: StoredCohort, scenario: Scenario, scores: Scores) -> Iterator[Block]:
    for block, scored, applies in _each(stored, scenario, scores):
        values, n = scored.values, np.isfinite(scored.values).sum(axis=0)
        mean, delta = average(values), average(values - scored.reference)
        half = half_width(scored.covariance.diagonal(), scored.units)
        low, high = own_interval(block["metric"], scored)
        columns = {
            "method": np.array(stored.plan.methods),
            "mean": mean,
            "mcse": monte_carlo_error(values),
            "n": n,
            "reference": average(np.where(np.isnan(values), np.nan, scored.reference)),
            "delta": delta,
            "delta_low": np.maximum(delta - half, 0 if block["metric"] == "decisions_changed" else -np.inf),
            "delta_high": delta + half,
            "low": low,
            "high": high,
        }
        yield block | {name: column[applies] for name, column in columns.items()}


def replicates(stored: StoredCohort, scenario: Scenario, scores: Scores) -> Iterator[Block]:
    numbers, names = np.array(stored.replicates[scenario]) + 1, np.array(stored.plan.methods)
    for block, scored, applies in _each(stored, scenario, scores):
        values, methods = scored.values[:, applies], list(names[applies])
        if np.isfinite(shared := scored.reference[:, _for_everyone(stored)]).any():
            values, methods = np.column_stack([np.fmax.reduce(shared, axis=1), values]), [REFERENCE, *methods]
        yield block | {
            "replicate": np.repeat(numbers, len(methods)),
            "method": np.tile(np.array(methods, dtype=str), len(numbers)),
            "value": values.ravel(),
        }


def tests(stored: StoredCohort, scenario: Scenario, scores: Scores) -> Iterator[Block]:
    """Two-sided and paired by replicate. One family is a scenario's tests of one metric."""
    names = np.array([*stored.plan.methods, REFERENCE])
    for block, scored, applies in _each(stored, scenario, scores):
        values = scored.values.T
        own = np.flatnonzero(applies & np.isfinite(scored.reference).any())
        rivals = np.flatnonzero(applies & _for_everyone(stored))
        first, second = (rivals[side] for side in np.triu_indices(len(rivals), 1))
        if len(own) + len(first):
            p = signed_rank(np.vstack([values[own] - scored.reference.T[own], values[first] - values[second]]))
            yield block | {
                "method": names[np.concatenate([own, first])],
                "versus": names[np.concatenate([np.full(len(own), -1), second])],
                "p": p,
                "p_adjusted": benjamini_hochberg(p),
            }


def paper_tests(stored: StoredCohort, scores: Mapping[Scenario, Scores]) -> Iterator[Block]:
    """The ICH paper's form: is its challenger higher than each other method? Means are paired over the rates."""
    names = np.array(stored.plan.methods)
    challenger = stored.plan.methods.index(PAPER_CHALLENGER)
    rivals = _for_everyone(stored) & (names != PAPER_CHALLENGER)
    for mechanism in dict.fromkeys(scenario.mechanism for scenario in scores):
        block = place(stored, Scenario(mechanism, None))
        for metric in metrics.HEADLINE:
            key = (metric, block["target"])
            rates = [s[key].values for scenario, s in scores.items() if scenario.mechanism == mechanism and key in s]
            if rates and rivals.any():
                leads = np.array([average(values[:, [challenger]] - values[:, rivals]) for values in rates])
                p = signed_rank(leads.T, greater=True)
                tested = {"versus": names[rivals], "p": p, "p_adjusted": benjamini_hochberg(p)}
                yield block | {"metric": metric, "method": PAPER_CHALLENGER} | tested
