"""Logistic recalibration of many rows of risks, for weighted patients who hold both outcomes.

Influence values are those that the estimate would have if every outcome were known.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Bools, Floats
from ..numerics.estimate import Estimate, undefined
from ..numerics.regression import expit, fit_logistic, with_intercept


class Recalibration(NamedTuple):
    """A straight line from the log odds of a risk to those of a better one. NaN if none could be fitted."""

    intercept: float
    slope: float

    def risk(self, risk: Floats) -> Floats:
        return expit(self.intercept + self.slope * _logits(risk))


def line(risk: Floats, event: Bools, weights: Floats) -> Recalibration:
    """For one row of risks."""
    return Recalibration(*_lines(_logits(risk[None]), event, weights)[0][0].tolist())


def slope(risk: Floats, event: Bools, weights: Floats) -> Estimate:
    logits = _logits(risk)
    lines, information = _lines(logits, event, weights)
    a, b, c = information.T[:, :, None]
    leverage = (a * logits - b) * (len(event) / (a * c - b * b))
    return Estimate(lines[:, 1], leverage * (event - expit(lines[:, :1] + lines[:, 1:] * logits)))


def intercept(risk: Floats, event: Bools, weights: Floats) -> Estimate:
    shift, p = logistic_shift(_logits(risk), float(np.mean(weights * event)), weights)
    return Estimate(shift, (event - p) / np.mean(weights * p * (1 - p), axis=1, keepdims=True))


def logistic_shift(logits: Floats, rate: float, weights: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """For each row of logits, what to add for their mean risk to be `rate`, or NaN; and the risks then, to 1e-5."""
    odds_against, found, risks = np.exp(-np.maximum(logits, -300.0)), *undefined(logits)
    rows, shift = np.arange(len(logits)), np.zeros(len(logits))
    for _ in range(60):
        p = 1 / (1 + odds_against[rows] * np.exp(-shift)[:, None])
        weighted = weights * p
        step = (rate * p.shape[1] - weighted.sum(axis=1)) / _dots(weighted, 1 - p)
        shift, done = shift + np.clip(step, -1.0, 1.0), np.abs(step) < 1e-5
        found[rows[done]], risks[rows[done]] = shift[done], p[done]
        rows, shift = rows[~done], shift[~done]
        if not len(rows):
            break
    return found, risks


def inside(risk: Floats) -> Floats:
    """Risks that have a finite logit."""
    return np.clip(risk.astype(float), 1e-7, 1 - 1e-7)


def _lines(logits: Floats, event: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """For each row, the intercept and slope, and the three distinct entries of their information.

    Plain Newton steps from perfect calibration serve nearly every row, at a fraction of a guarded fit's cost.
    """
    lines, information = np.full((len(logits), 2), np.nan), np.full((len(logits), 3), np.nan)
    rows = varying = np.flatnonzero(np.ptp(logits, axis=1) > 0)
    coef = np.tile([0.0, 1.0], (len(rows), 1))
    for _ in range(8):
        if not len(rows):
            break
        x = logits[rows]
        p = expit(coef[:, :1] + coef[:, 1:] * x)
        expected = weights * p
        residual, spread = weights * event - expected, expected * (1 - p)
        a, b, c = spread.sum(axis=1), _dots(spread, x), _dots(spread * x, x)
        level, tilt = residual.sum(axis=1), _dots(residual, x)
        with np.errstate(all="ignore"):
            step = np.column_stack([c * level - b * tilt, a * tilt - b * level]) / (a * c - b * b)[:, None]
        coef, length = coef + step, np.abs(step).max(axis=1)
        done, going = length < 1e-4, (length >= 1e-4) & (length < 0.5)
        lines[rows[done]], information[rows[done]] = coef[done], np.column_stack([a, b, c])[done]
        rows, coef = rows[going], coef[going]
    for row in varying[np.isnan(lines[varying, 0])]:
        guarded = partial(fit_logistic, with_intercept(logits[row, :, None]), event * 1.0, weights=weights)
        if not (fit := guarded(start=np.array([0.0, 1.0]), tolerance=1e-4)).converged:
            fit = guarded()
        if fit.converged:
            lines[row], information[row] = fit.coef, fit.information[np.triu_indices(2)]
    return lines, information


def _dots(first: Floats, second: Floats) -> Floats:
    """Row by row, so that no method's result depends on which others are scored with it."""
    return np.einsum("ij,ij->i", first, second)


def _logits(risk: Floats) -> Floats:
    risk = inside(risk)
    return np.log(risk / (1 - risk))
