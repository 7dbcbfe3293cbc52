"""Pure functions from predictions to metrics, a row of predictions at a time. An undefined metric is NaN.

Each metric comes with its influence values: one per patient, with mean zero, such that the metric's sampling error
is about their mean. Intervals over patients are built from them.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .arrays import Bools, Floats
from .regression import fit_logistic, with_intercept

HEADLINE = ("sensitivity", "auc", "kappa")
DECISION = (
    *HEADLINE,
    *("specificity", "ppv", "npv", "brier", "calibration_slope", "calibration_intercept", "net_benefit"),
    *("decisions_changed", "events_missed"),
)
SMOOTH = ("auc", "brier", "calibration_slope", "calibration_intercept")
"""The decision metrics that need no threshold."""
ERROR = ("mae", "rmse", "umbrae", "misclassified", "out_of_range", "at_bounds", "at_floor", "at_ceiling")
GROUP = ("completed_mean", "completed_sd", "beyond_cutoff", "level_shift")
ALL = (*DECISION, "coverage", *ERROR, *GROUP)
HIGHER_IS_BETTER = (*HEADLINE, "specificity", "ppv", "npv", "net_benefit")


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
    share = among.mean(axis=-1, keepdims=True)
    share = np.where(share > 0, share, np.nan)
    value = (terms * among).mean(axis=-1, keepdims=True) / share
    return Estimate(value[..., 0], (terms - value) * among / share)


def root_of(squares: Estimate) -> Estimate:
    root = np.sqrt(squares.value)
    return Estimate(root, squares.influence / (2 * np.where(root == 0, 1.0, root))[..., None])


def decision_metrics(
    risk: Floats, treated: Bools, y: Floats, odds: float, reference: Bools | None, names: Collection[str] = DECISION
) -> Iterator[tuple[str, Estimate]]:
    """`odds` prices a false alarm in net benefit, and `reference` holds the decisions with complete data."""
    event = y == 1
    formulas = {
        "sensitivity": lambda: mean_of(treated, event),
        "auc": lambda: auc(risk, y),
        "kappa": lambda: kappa(treated, event),
        "specificity": lambda: mean_of(~treated, ~event),
        "ppv": lambda: mean_of(event, treated),
        "npv": lambda: mean_of(~event, ~treated),
        "brier": lambda: mean_of((risk - y) ** 2),
        "calibration_slope": lambda: calibration_slope(risk, y),
        "calibration_intercept": lambda: calibration_intercept(risk, y),
        "net_benefit": lambda: mean_of(treated * np.where(event, 1.0, -odds)),
    }
    if reference is not None:
        formulas["decisions_changed"] = lambda: mean_of(1000.0 * (treated != reference))
        formulas["events_missed"] = lambda: mean_of(1000.0 * y * (reference.astype(float) - treated))
    return ((name, formula()) for name, formula in formulas.items() if name in names)


def auc(risk: Floats, y: Floats) -> Estimate:
    """From each patient's placement among the other group (DeLong et al. 1988). A tie counts a half."""
    n, events = len(y), y.sum()
    if events in (0, n):
        return _undefined(risk)
    placement = np.empty(risk.shape)
    for row, out in zip(risk, placement, strict=True):
        order = np.argsort(row)
        ranked, event = row[order], y[order]
        edges = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))
        before, sizes = np.concatenate([[0], np.cumsum(event)])[edges], np.diff(edges)
        events_below = np.repeat(before[:-1] + before[1:], sizes) / 2
        others_below = np.repeat(edges[:-1] + edges[1:], sizes) / 2 - events_below
        out[order] = np.where(event, others_below / (n - events), 1 - events_below / events)
    value = (placement * y).sum(axis=1) / events
    return Estimate(value, (placement - value[:, None]) * np.where(y, n / events, n / (n - events)))


def kappa(treated: Bools, event: Bools) -> Estimate:
    agreement, p, q = mean_of(treated == event), event.mean(), treated.mean(axis=1, keepdims=True)
    room = p * (1 - q) + q * (1 - p)
    room = np.where(room > 0, room, np.nan)
    value = 1 - (1 - agreement.value[:, None]) / room
    chance_influence = (2 * q - 1) * (event - p) + (2 * p - 1) * (treated - q)
    return Estimate(value[:, 0], (agreement.influence - (1 - value) * chance_influence) / room)


def calibration_slope(risk: Floats, y: Floats) -> Estimate:
    """The slope of a logistic regression of the outcome on the risk's logit."""
    result = _undefined(risk)
    for row, logits in enumerate(_logits(risk)):
        if np.ptp(logits) > 0 and np.ptp(y) > 0:
            design = with_intercept(logits[:, None])
            fit = fit_logistic(design, y, start=np.array([0.0, 1.0]), tolerance=1e-4)
            if not fit.converged:
                fit = fit_logistic(design, y)
            if fit.converged:
                leverage = design @ np.linalg.inv(fit.information)[1] * len(y)
                result.value[row], result.influence[row] = fit.coef[1], leverage * (y - expit(design @ fit.coef))
    return result


def calibration_intercept(risk: Floats, y: Floats) -> Estimate:
    """Calibration in the large: the intercept when the risk's logit is an offset."""
    result = _undefined(risk)
    for row, odds_against in enumerate(np.exp(-_logits(risk)) if np.ptp(y) > 0 else ()):
        shift = 0.0
        for _ in range(60):
            p = 1 / (1 + odds_against * np.exp(-shift))
            information = p @ (1 - p) / len(y)
            step = (y.mean() - p.mean()) / information
            shift += min(max(step, -1.0), 1.0)
            if abs(step) < 1e-5:
                result.value[row], result.influence[row] = shift, (y - p) / information
                break
    return result


def umbrae(error: Floats, benchmark: Floats) -> Floats:
    """Chen, Twycross and Garibaldi (2017), from absolute errors. Below 1 beats the benchmark."""
    total = error + benchmark
    bounded = np.divide(error, total, out=np.full(total.shape, 0.5), where=total > 0).mean(axis=-1)
    return bounded / np.where(bounded < 1, 1 - bounded, np.nan)


def _logits(risk: Floats) -> Floats:
    return logit(np.clip(risk.astype(float), 1e-7, 1 - 1e-7))


def _undefined(risk: Floats) -> Estimate:
    return Estimate(np.full(len(risk), np.nan), np.full(risk.shape, np.nan))
