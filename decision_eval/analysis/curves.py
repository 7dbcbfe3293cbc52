"""Curves of one scenario, averaged over replicates and draws: ROC, calibration, net benefit, and histograms."""

from typing import NamedTuple

import numpy as np

from ..evaluation.records import REFERENCE, Scenario
from ..numerics.arrays import Floats
from .describe import SMALLEST_GROUP
from .stored import Stored

MOST_REPLICATES = 20
"""More would not move a curve visibly."""
FALSE_ALARMS = np.linspace(0, 1, 81) ** 2
"""Dense near zero, where an ROC curve is steep."""


def risks(stored: Stored, scenario: Scenario, method: str) -> tuple[Floats, Floats]:
    """A row of risks per replicate and draw, and the outcomes, for the patients whose outcome is known."""
    y = np.asarray(stored.cohort.y)
    replicates = stored.replicates[scenario][:MOST_REPLICATES]
    records = (stored.record(None if method == REFERENCE else scenario, r, method) for r in replicates)
    rows = [record.arrays["risks"] for record in records if "risks" in record.arrays]
    return np.vstack([np.empty((0, len(y)), np.float32), *rows])[:, ~np.isnan(y)], y[~np.isnan(y)]


def roc(risk: Floats, y: Floats) -> Floats:
    """The mean sensitivity at each of FALSE_ALARMS. Tied risks are joined by a straight line."""
    curves = []
    for row in risk:
        order = np.argsort(-row)
        ends = np.flatnonzero(np.append(np.diff(row[order]) != 0, True))
        hits = np.append(0, np.cumsum(y[order])[ends])
        curves.append(np.interp(FALSE_ALARMS, (np.append(0, ends + 1) - hits) / (1 - y).sum(), hits / y.sum()))
    return np.mean(curves, axis=0)


def calibration(risk: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Mean risk and share of events in up to ten groups of about equal size, by risk."""
    count, flat = int(np.clip(len(y) // 20, 2, 10)), risk.ravel()
    groups = np.searchsorted(np.quantile(flat, np.arange(1, count) / count), flat)
    sizes = np.bincount(groups)
    shown = sizes >= SMALLEST_GROUP * len(risk)
    predicted, observed = (np.bincount(groups, v)[shown] / sizes[shown] for v in (flat, np.tile(y, len(risk))))
    return predicted, observed


def net_benefit(risk: Floats, y: Floats, thresholds: Floats) -> Floats:
    """Per patient, of treating those at or above each threshold."""

    def treated(group: Floats) -> Floats:
        return (group.size - np.searchsorted(np.sort(group, axis=None), thresholds.astype(risk.dtype))) / risk.size

    return treated(risk[:, y == 1]) - treated(risk[:, y == 0]) * thresholds / (1 - thresholds)


class Histograms(NamedTuple):
    edges: Floats
    known: Floats
    """Shares of the deleted true values, or under as-is of the observed values."""
    methods: dict[str, Floats]
    """Shares of the imputed values, or under as-is of the completed column. One draw of a multiple imputation."""


def histograms(stored: Stored, scenario: Scenario, place: int) -> Histograms | None:
    """For the target at `place`. The end bins take the tails, so that no outlying patient shows."""
    known, filled = [], dict[str, list[Floats]]()
    for replicate in stored.replicates[scenario][:MOST_REPLICATES]:
        gaps, truth = stored.gaps(scenario, replicate), stored.reference(replicate).arrays["truth"][:, place]
        known.append(truth[~np.isnan(truth) if scenario.rate is None else gaps[:, place]])
        cells = np.nonzero(gaps)[1] == place
        for name in stored.case.methods:
            if "imputed" in (arrays := stored.record(scenario, replicate, name).arrays) and cells.any():
                own = arrays.get("drawn", arrays["imputed"])[cells]
                filled.setdefault(name, []).extend([own, known[-1]] if scenario.rate is None else [own])
    if not filled or len(known[0]) < SMALLEST_GROUP:
        return None
    column, real = stored.cohort.columns[stored.cohort.targets[place]], np.concatenate(known)
    edges = np.arange(len(column.levels) + 1) - 0.5 if column.categorical else _edges(real, column.bounds)

    def shares(values: Floats) -> Floats:
        return np.bincount(np.searchsorted(edges[1:-1], values, "right"), minlength=len(edges) - 1) / len(values)

    return Histograms(edges, shares(real), {name: shares(np.concatenate(parts)) for name, parts in filled.items()})


def _edges(values: Floats, bounds: tuple[float, float] | None) -> Floats:
    """About twenty equal bins. Each holds equally many steps of a discrete score, or it would look ragged."""
    bounded = bounds is not None and np.isfinite(bounds).all()
    low, high = bounds if bounds and bounded else np.quantile(values, [0.02, 0.98], method="nearest")
    steps, bin_width = np.diff(np.unique(values)), (high - low) / 20 or 1.0
    step = float(f"{np.median(steps):.3g}") if len(steps) else bin_width
    width = step * max(round(bin_width / step), 1)
    start = low - (step if width > 1.5 * step and step > width / 10 else width) / 2
    return start + width * np.arange(int((high - start) / width) + 2)
