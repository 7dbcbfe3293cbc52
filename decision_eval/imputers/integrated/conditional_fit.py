"""Fitting one column's regression on the rows where it is recorded.

Lines, bends and products each get a ridge penalty of their own, by marginal likelihood (MacKay 1992). So curves cost
almost nothing where there are none, and nothing is cross-validated.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ...numerics.arrays import Bools, Floats, Ints
from ..sample import stable_order
from .conditional import FARTHEST, Conditional, Curves
from .ridge import BENDS, LINES, NEGLIGIBLE, PRODUCTS, EvidenceRidge
from .strata import FINE, normal_scores

KNOTS = np.array([-1.3, -0.5, 0.0, 0.5, 1.3])
"""In standard deviations from the mean, so that no knot is a patient's value."""
MOST_CURVED = 8
"""The features that get bends and products, as products grow with the square of their number."""
SLICE_EDGES = ndtr(np.linspace(-2.5, 2.5, 21)).tolist()
DECIMALS = 3


@dataclass(frozen=True, eq=False)
class RecordedRows:
    features: Floats
    """Shape (features, rows), with draws in the other columns' gaps."""
    weights: Floats
    """They have a mean of 1."""
    is_number: Bools
    """By feature. The others are dummies."""
    fewest: int
    """No knot, product or slice rests on fewer rows."""
    limits: tuple[float, float]
    """For a number, what its outermost values are pulled in to."""


def fit_conditional(rows: RecordedRows, own: slice, inputs: Ints) -> Conditional:
    """The regression of the features `own` on the features `inputs`."""
    responses, lines = rows.features[own], rows.features[inputs]
    curves = _possible_curves(rows, _most_telling(rows, responses, inputs))
    terms = np.vstack([lines, curves.terms(rows.features)])
    blocks = np.repeat([LINES, BENDS, PRODUCTS], [len(inputs), len(curves.bent), len(curves.first)])
    ridge, kept = EvidenceRidge(terms, responses, rows.weights, blocks), np.ones(len(terms), dtype=bool)
    while True:
        fit = ridge.fit(kept)
        worthwhile = (blocks == LINES) | (fit.parameters[blocks] >= NEGLIGIBLE)
        if worthwhile[kept].all():
            break
        kept &= worthwhile
    bends, products = kept[blocks == BENDS], kept[blocks == PRODUCTS]

    all_lines = np.zeros((len(responses), len(rows.features)))
    all_lines[:, inputs] = fit.slopes[:, : len(inputs)]
    noise = 0.0
    drawn: Floats = np.empty(0)
    recorded: Floats = np.empty(0)
    if rows.is_number[own.start]:
        noise = float(np.sqrt(fit.variances[0]))
        drawn, recorded = _quantile_map(fit.intercepts[0] + fit.slopes[0] @ terms, noise, responses[0], rows)
    return Conditional(
        fit.intercepts.round(DECIMALS),
        all_lines.round(DECIMALS),
        Curves(curves.bent[bends], curves.knots[bends], curves.first[products], curves.second[products]),
        fit.slopes[:, kept & (blocks != LINES)].round(DECIMALS),
        round(noise, DECIMALS),
        drawn.round(DECIMALS),
        recorded.round(DECIMALS - 1),
    )


def _most_telling(rows: RecordedRows, responses: Floats, inputs: Ints) -> Ints:
    """The inputs that explain most by a line, or by a U that is too strong to be the luckiest of so many."""
    if len(inputs) <= MOST_CURVED:
        return inputs
    inside = rows.features.clip(-FARTHEST, FARTHEST)
    by_line = _chi_squares(inside, responses)[inputs]
    by_bend = (_chi_squares(np.abs(inside, out=inside), responses) * rows.is_number)[inputs]
    merit = by_line + by_bend * (by_bend > 2 * np.log(len(inputs)) + 2)
    return np.sort(inputs[np.argsort(-merit, kind="stable")[:MOST_CURVED]])


def _chi_squares(terms: Floats, responses: Floats) -> Floats:
    """For each term, the rows times its largest squared correlation with a response."""
    rows, y = terms.shape[1], responses - responses.mean(axis=1, keepdims=True)
    spreads = np.maximum(np.einsum("ij,ij->i", terms, terms) - terms.sum(axis=1) ** 2 / rows, 0.0)
    squared = np.square(terms @ y.T) / (np.outer(spreads, np.square(y).sum(axis=1)) + 1e-9)
    return squared.max(axis=1) * rows


def _possible_curves(rows: RecordedRows, curved: Ints) -> Curves:
    """Bends with enough rows on both sides, and products with enough rows in each quadrant."""
    features, count = rows.features[curved], rows.features.shape[1]
    beyond = (features[:, None] > KNOTS[:, None]).sum(axis=2, dtype=np.int32)
    bent, knots = np.nonzero((np.minimum(beyond, count - beyond) >= rows.fewest) & rows.is_number[curved, None])
    high = (features > 0).astype(float)
    both = high @ high.T
    first_only = both.diagonal()[:, None] - both
    quadrants = both, first_only, first_only.T, count - both - first_only - first_only.T
    first, second = np.nonzero(np.triu(np.min(quadrants, axis=0) >= rows.fewest, 1))
    return Curves(curved[bent], KNOTS[knots], curved[first], curved[second])


def _quantile_map(expected: Floats, noise: float, recorded: Floats, rows: RecordedRows) -> tuple[Floats, Floats]:
    """The slices' means of draws for these rows, and those of their recorded values."""
    least = rows.fewest * float(rows.weights.max()) / len(recorded)
    edges = [0.0]
    for edge in SLICE_EDGES:
        if edge - edges[-1] >= least and 1 - edge >= least:
            edges.append(edge)
    edges.append(1.0)

    repeats = -(-4000 // len(recorded))
    order = np.argsort(expected).repeat(repeats)
    shuffled = (np.arange(len(order)) * 0.6180339887498949 * FINE).astype(int) % FINE  # by the golden ratio: evenly
    draws = expected[order] + noise * normal_scores(FINE)[shuffled]
    by_draw, by_value = np.argsort(draws), stable_order(recorded)
    coarse = _in_groups(recorded[by_value], rows.fewest).clip(*rows.limits)
    drawn = _slice_means(draws[by_draw], rows.weights[order[by_draw]], edges)
    return drawn, _slice_means(coarse, rows.weights[by_value], edges)


def _in_groups(ordered: Floats, size: int) -> Floats:
    """Each value becomes the median of its group of neighbours, so that no mean can be solved for a small count."""
    groups = max(len(ordered) // size, 1)
    group = np.arange(len(ordered)) * groups // len(ordered)
    return ordered[((group + 0.5) * len(ordered) / groups).astype(int)]


def _slice_means(ordered: Floats, weights: Floats, edges: list[float]) -> Floats:
    """The weighted mean of the sorted values between each two of these cumulative shares."""
    shares = weights / weights.sum()
    reached, totals = (np.append(0, part.cumsum()) for part in (shares, shares * ordered))
    return np.diff(np.interp(edges, reached, totals)) / np.diff(edges)
