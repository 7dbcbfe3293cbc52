"""The distribution of a patient's blanks, given their other values, and draws from it.

A lone blank is drawn from its own regression. Several blanks first get a start from the features' covariance, which
says exactly how they depend on the known values and on each other where all relations are straight. Each is then drawn
again, in turn, from its own regression. The calculator's blanks.js does the same, step for step.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...columns import compute_derived, derived_places
from ...numerics.arrays import Bools, Floats, Ints, Keys, row_patterns
from ..base import Completed, Imputer, gaps_in
from ..features import Features
from ..valid import ValidValues
from .conditional import Conditional
from .strata import Strata, normal_scores, shares_of_levels

DRAWS = (61, 1021, 2039)
"""For a patient with one blank, with two, and with more. A risk is then within 0.005 of its limit."""
DRAWS_IN_FOLDS = (31, 31, 61)
"""Enough for a score that is a mean over many patients."""
NUMBERS_AT_ONCE = 2**19


class Completions(NamedTuple):
    """Equally likely completions of some patients."""

    rows: Ints
    draws: int
    table: Completed
    """All of the first patient's draws, then all of the second's, and so on."""


@dataclass(frozen=True, eq=False)
class BlankDistribution(Imputer):
    features: Features
    valid: ValidValues
    covariance: Floats
    """Of the features, whose means are 0."""
    conditionals: Mapping[int, Conditional]
    """By column, for those that patients may lack."""
    draws: Sequence[int] = DRAWS

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        """One table: each number's mean over its draws, and each category's likeliest level beside their chances."""
        columns, gaps = self.features.columns, gaps_in(values, self.features.columns, self.conditionals)
        means = values.copy()
        shares = {j: np.empty((len(values), len(columns[j].levels))) for j in gaps if columns[j].categorical}
        for rows, draws, table in self.completions(values, gaps):
            means[rows] = table.values.reshape(len(rows), draws, -1).mean(axis=1)
            for j, own in table.shares.items():
                shares[j][rows] = own.reshape(len(rows), draws, -1).mean(axis=1)
        cells = {j: shares[j][rows].argmax(axis=1) if j in shares else means[rows, j] for j, rows in gaps.items()}
        completed = self.valid.completed(values, gaps, cells, whole=False)
        for j, own in shares.items():
            completed.shares[j] = np.eye(own.shape[1])[completed.values[:, j].astype(int)]
            completed.shares[j][gaps[j]] = own[gaps[j]]
        yield completed

    def completions(
        self, values: Floats, wanted: Collection[int], rng: np.random.Generator | None = None
    ) -> Iterator[Completions]:
        """For the patients who lack a `wanted` column, some at a time. Blanks at later visits than those stay blank.

        With `rng`, the draws are random, for training. Otherwise they follow from the patient's own values alone.
        """
        visits = np.array([column.visit for column in self.features.columns])
        blank = np.isnan(values) & (visits <= visits[list(wanted)].max(initial=0))
        counts = blank.sum(axis=1) * blank[:, list(wanted)].any(axis=1)
        in_order = np.argsort(counts, kind="stable")
        for group, draws in enumerate(self.draws, 1):
            members = in_order[np.minimum(counts[in_order], len(self.draws)) == group]
            size = max(NUMBERS_AT_ONCE // (draws * len(self.covariance)), 1)
            for start in range(0, len(members), size):
                rows = members[start : start + size]
                shape = len(rows), 2 * int(counts[rows].max()), draws
                strata = Strata.random(*shape, rng) if rng else Strata.fixed(*shape)
                yield Completions(rows, draws, self._completed(values[rows], blank[rows], strata))

    def with_draws(self, draws: Sequence[int]) -> "BlankDistribution":
        return replace(self, draws=draws)

    def started(self, values: Floats, rng: np.random.Generator) -> Floats:
        """The features, with shape (features, patients), and one draw from the covariance alone in each gap."""
        blank = np.isnan(values)
        draw = _Draw(self, values, blank, Strata.random(len(values), 2 * int(blank.sum(axis=1).max()), 1, rng))
        for places in self.by_visit:
            draw.start(places, np.ones(len(values), dtype=bool))
        return draw.features[:, :, 0].T

    @cached_property
    def order(self) -> list[int]:
        """The columns as they are drawn: by visit, and a derived column after its parts."""
        columns, derived = self.features.columns, derived_places(self.features.columns)
        recorded = [j for j in range(len(columns)) if j not in derived]
        return sorted([*recorded, *derived], key=lambda j: columns[j].visit)

    @cached_property
    def by_visit(self) -> list[list[int]]:
        return [list(places) for _, places in groupby(self.order, lambda j: self.features.columns[j].visit)]

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(self.covariance)

    def _completed(self, values: Floats, blank: Bools, strata: Strata) -> Completed:
        draw, several = _Draw(self, values, blank, strata), blank.sum(axis=1) > 1
        for places in self.by_visit:
            draw.start(places, several)
            draw.finish(places, bool(several.any()))
        return draw.table()


class _Draw:
    """Some patients' draws while they are made."""

    def __init__(self, distribution: BlankDistribution, values: Floats, blank: Bools, strata: Strata) -> None:
        self.distribution, self.encoding = distribution, distribution.features
        self.values, self.blank, self.strata = values, blank, strata
        self.features = np.repeat(self.encoding.encode(values)[:, :, None], strata.draws, axis=2)
        """Shape (patients, features, draws). What is not yet drawn is 0."""
        self._undrawn = blank[:, self.encoding.owner]
        self._lacked = np.asarray(blank.any(axis=0))
        # A patient's first blank uses dimensions 0 and 1 of the strata, their second 2 and 3, and so on.
        self._dimension = np.empty(blank.shape, dtype=int)
        self._dimension[:, distribution.order] = 2 * (blank[:, distribution.order].cumsum(axis=1) - 1)
        self._shares: dict[int, Floats] = {}

    def start(self, places: Sequence[int], among: Bools) -> None:
        """Draws these columns' blanks in turn, each from its straight-line regression on all that is known or drawn."""
        for j in places:
            if self._lacked[j] and len(rows := np.flatnonzero(self.blank[:, j] & among)):
                slopes, variances = self._straight_regressions(j, rows)
                expected = slopes @ self._features_of(rows)
                numbers = self.strata.numbers[rows, self._dimension[rows, j] + 1]
                if self.encoding.columns[j].categorical:
                    self._put_level(j, rows, expected, numbers)
                else:
                    noise = np.sqrt(variances) * normal_scores(self.strata.count)[numbers]
                    self.features[rows, self.encoding.blocks[j].start] = expected[:, 0] + noise
                self._undrawn[rows, self.encoding.blocks[j]] = False

    def finish(self, places: Sequence[int], inputs_vary: bool) -> None:
        """Draws these columns' blanks in turn, each from its own regression on the other columns."""
        for j in places:
            if self._lacked[j]:
                rows, conditional = np.flatnonzero(self.blank[:, j]), self.distribution.conditionals[j]
                expected = conditional.expected(self._features_of(rows, None if inputs_vary else 1))
                numbers = self.strata.numbers[rows, self._dimension[rows, j]]
                if self.encoding.columns[j].categorical:
                    self._put_level(j, rows, expected, numbers)
                else:
                    drawn = conditional.number(expected[:, 0], normal_scores(self.strata.count)[numbers])
                    self.features[rows, self.encoding.blocks[j].start] = drawn

    def table(self) -> Completed:
        """In the columns' own units and within their limits, with derived columns computed from their parts."""
        encoding, valid, draws = self.encoding, self.distribution.valid, self.strata.draws
        cells, shares = np.repeat(self.values.T[:, :, None], draws, axis=2), {}
        for j in np.flatnonzero(self._lacked).tolist():
            rows, feature = np.flatnonzero(self.blank[:, j]), encoding.blocks[j].start
            if levels := len(encoding.columns[j].levels):
                own = (cells[j] == np.arange(levels)[:, None, None]).astype(float)
                own[:, rows] = self._shares[j].swapaxes(0, 1)
                cells[j, rows], shares[j] = self._shares[j].argmax(axis=1), own.reshape(levels, -1).T
            else:
                modelled = encoding.centre[feature] + encoding.scale[feature] * self.features[rows, feature]
                cells[j, rows] = (np.exp(modelled) if encoding.logged[j] else modelled).clip(
                    valid.low[j], valid.high[j]
                )
        values = cells.reshape(len(cells), -1).T
        if any(encoding.columns[j].derived for j in np.flatnonzero(self._lacked)):
            compute_derived(values, encoding.columns, self.blank.repeat(draws, axis=0))
        return Completed(values, shares)

    def _features_of(self, rows: Ints, draws: int | None = None) -> Floats:
        """Not copied if these are all the patients, as on a wide table, where one patient's draws take megabytes."""
        return self.features[rows if len(rows) < len(self.features) else slice(None), :, :draws]

    def _put_level(self, j: int, rows: Ints, expected: Floats, numbers: Ints) -> None:
        """A dummy's expected value is its level's chance, and the first level has what is left."""
        block, levels = self.encoding.blocks[j], len(self.encoding.columns[j].levels)
        centre, scale = self.encoding.centre[block, None], self.encoding.scale[block, None]
        others = (centre + scale * expected)[:, : levels - 1]
        chances = np.maximum(np.concatenate([1 - others.sum(axis=1, keepdims=True), others], axis=1), 0)
        shares = shares_of_levels(chances / chances.sum(axis=1, keepdims=True), numbers, self.strata.count)
        self._shares[j] = shares
        if levels > 1:
            self.features[rows, block] = (shares[:, 1:] - centre) / scale

    @cached_property
    def _first_alike(self) -> Ints:
        """For each patient, the first who has the same blanks."""
        patterns = row_patterns(self.blank)
        return patterns.first_rows[patterns.of_row]

    def _straight_regressions(self, j: int, rows: Ints) -> tuple[Floats, Floats]:
        """Those of `_by_absent_features` for these patients, solved once for all who have the same blanks."""
        first_alike = self._first_alike[rows]
        firsts = rows[first_alike == rows]
        slopes, variances = self._by_absent_features(j, self._undrawn[firsts])
        own = np.searchsorted(firsts, first_alike)
        return slopes[own], variances[own]

    def _by_absent_features(self, j: int, undrawn: Bools) -> tuple[Floats, Floats]:
        """By patient, column j's slopes on the features at hand, with shape (own features, features), and its variance.

        With U for the features that are not at hand and P for the inverse of the covariance, the slopes of U on the
        rest are -inv(P[U, U]) @ P[U, :], and their covariance is inv(P[U, U]). So only a small matrix is inverted.
        """
        precision, block = self.distribution.precision, self.encoding.blocks[j]
        absent, patients = undrawn | self.encoding.barred[j], np.arange(len(undrawn))[:, None]
        # Each patient's absent features come first. The rest pad the matrices to one size, as rows of the identity.
        places = np.argsort(~absent, axis=1, kind="stable")[:, : absent.sum(axis=1).max()]
        real = absent[patients, places]
        among_absent = precision[places[:, :, None], places[:, None, :]]
        among_absent = np.where(real[:, :, None] & real[:, None, :], among_absent, np.eye(places.shape[1]))
        is_own = places[:, :, None] == np.arange(block.start, block.stop)
        covariances = np.zeros((len(absent), block.stop - block.start, len(precision)))
        covariances[patients, :, places] = np.linalg.solve(among_absent, is_own.astype(float))
        slopes = -(covariances.reshape(-1, len(precision)) @ precision).reshape(covariances.shape)
        return slopes * ~absent[:, None], covariances[:, 0, block.start, None]
