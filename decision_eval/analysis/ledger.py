"""What happened in a run besides its metrics: masks, failures, notes, costs, chosen settings and coefficients."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from ..evaluation.records import REFERENCE, Record, Scenario
from ..imputers.registry import STACKED
from ..numerics.arrays import Bools, Floats
from ..numerics.regression import fit_logistic, likelihood_ratio, with_intercept
from ..numerics.threads import one_thread
from ..outcomes.binary_scoring import BinaryObserved
from .stored import Stored
from .tables import average, monte_carlo_error, place

PLACE = ["mechanism", "rate", "method"]
COLUMNS = {
    "failures": [*PLACE, "cause", "count"],
    "notes": ["method", "note", "fits"],
    "costs": ["method", "seconds"],
    "chosen": [*PLACE, "replicate", "fold", "setting", "value"],
    "coefficients": [*PLACE, "term", "of_target", "odds_ratio", "low", "high", "se", "reference", "bias", "mcse", "n"],
    "masks": ["mechanism", "rate", "cells", "realised", "in_events", "in_non_events", "mask_auc", "mask_p"],
}


@one_thread()
def ledger(cohorts: Sequence[Stored]) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for stored in cohorts:
        notes, seconds = Counter[tuple[str, str]](), defaultdict[str, list[float]](list)
        references = {r: stored.reference(r) for r in sorted(set[int]().union(*stored.replicates.values()))}
        notes.update((REFERENCE, note) for r in references.values() for note in Counter(r.notes).elements())
        for scenario, replicates in stored.replicates.items():
            complete = [references[r] for r in replicates] if scenario.rate is not None else []
            rows["failures"] += _failures(place(stored, scenario) | {"method": REFERENCE}, complete)
            rows["masks"] += _masks(stored, scenario) if replicates else []
            for name in stored.case.methods:
                records = [_without_arrays(stored.record(scenario, r, name)) for r in replicates]
                here = place(stored, scenario) | {"method": name}
                notes.update((name, note) for record in records for note in Counter(record.notes).elements())
                seconds[name] += [record.seconds for record in records]
                rows["failures"] += _failures(here, records)
                rows["coefficients"] += [here | row for row in _coefficients(stored, records, complete)]
                rows["chosen"] += [
                    here | {"target": target, "replicate": r + 1, "fold": fold + 1, "setting": setting, "value": value}
                    for r, record in zip(replicates, records, strict=True)
                    for fold, columns in enumerate(record.chosen)
                    for target, settings in columns.items()
                    for setting, value in settings.items()
                ]
        here = {"cohort": stored.label, "target": stored.all_targets}
        rows["notes"] += [here | {"method": name, "note": note, "fits": n} for (name, note), n in notes.items()]
        rows["costs"] += [here | {"method": name, "seconds": cost} for name, cost in _costs(seconds).items()]
    return {name: pd.DataFrame(rows[name], columns=[*own, "cohort", "target"]) for name, own in COLUMNS.items()}


def _without_arrays(record: Record) -> Record:
    record.arrays = {}
    return record


def _failures(here: dict[str, Any], records: Sequence[Record]) -> list[dict[str, Any]]:
    causes = Counter(record.error for record in records if record.error)
    return [here | {"cause": cause, "count": count} for cause, count in causes.items()]


def _costs(seconds: dict[str, list[float]]) -> dict[str, float]:
    """CPU seconds per replicate of one scenario. The stack is charged for the learners that it reused."""
    costs = {name: float(np.mean(spent)) for name, spent in seconds.items() if spent}
    if "stack" in costs:
        costs["stack"] += sum(costs.get(name, 0.0) for name in STACKED)
    return costs


def _coefficients(stored: Stored, records: Sequence[Record], references: Sequence[Record]) -> list[dict[str, Any]]:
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


def _masks(stored: Stored, scenario: Scenario) -> list[dict[str, Any]]:
    cohort, y = stored.cohort, stored.cohort.y
    masks = np.array([stored.gaps(scenario, r) for r in stored.replicates[scenario]])
    giveaway = [np.nan, np.nan] if y is None else np.mean([mask_giveaway(mask, y) for mask in masks], axis=0)
    rows = []
    for k, j in enumerate(cohort.targets):
        share = masks[:, :, k].mean(axis=0)
        at_risk = ~np.isnan(cohort.values[:, j]) | (scenario.rate is None)
        groups = [at_risk, *(at_risk & (y == level) for level in (1, 0))]
        rates = [share[group].mean() if group.any() else np.nan for group in groups]
        values = [share.sum(), *rates, *giveaway]
        rows.append(
            place(stored, scenario, cohort.columns[j].name) | dict(zip(COLUMNS["masks"][2:], values, strict=True))
        )
    return rows


def mask_giveaway(gaps: Bools, y: Floats) -> tuple[float, float]:
    """How well the gaps alone predict the outcome: the AUC of a logistic model on them, and its likelihood-ratio p."""
    gaps, y = gaps[~np.isnan(y)], y[~np.isnan(y)]
    flags = gaps[:, gaps.any(axis=0) & ~gaps.all(axis=0)]
    if not flags.shape[1]:
        return 0.5, 1.0
    design = with_intercept(flags.astype(float))
    risk = expit(design @ fit_logistic(design, y, penalty=1e-3).coef)
    return float(BinaryObserved(y).auc(risk[None].astype(np.float32)).value[0]), likelihood_ratio(
        y, risk, flags.shape[1]
    )
