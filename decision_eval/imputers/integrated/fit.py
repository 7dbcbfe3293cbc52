"""Learning the distribution of blanks from a table that has gaps itself."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...disclosure.values import rests_on_few
from ...numerics.arrays import Bools, Floats
from ...seeds import rng_for
from ..base import Completed, MethodFit
from ..column_model import note_single_value
from ..scales import FEWEST_FOR_A_LIMIT
from ..shared_table import SharedTable
from ..table import TrainingTable
from .conditional import Conditional
from .conditional_fit import DECIMALS, RecordedRows, fit_conditional
from .distribution import BlankDistribution

PASSES = 3
"""Of drawing the gaps from the covariance, and taking the covariance of the completed table."""
PRIOR_PATIENTS = 10
"""So many with the overall share of gaps are added to each outcome group, lest a small one get wild weights."""


class Integrated(MethodFit):
    """The covariance comes from stochastic EM, which also completes the inputs of each column's regression."""

    def __init__(self, table: TrainingTable) -> None:
        super().__init__()
        self.table, self._recorded = table, ~np.isnan(table.values)
        self._fewest = max(table.min_cell, FEWEST_FOR_A_LIMIT)
        self._is_number = table.features.level == 0
        self._conditionals: dict[int, Conditional] = {}

    def training(self) -> Iterator[Completed]:
        return self.for_new_patients(self.table.gaps).fill(self.table.values, self.table.keys)

    def for_new_patients(self, may_lack: Collection[int]) -> BlankDistribution:
        return replace(self._straight, conditionals={j: self._conditional(j) for j in may_lack})

    @cached_property
    def _straight(self) -> BlankDistribution:
        """With the covariance alone."""
        covariance = self._covariance(self._completed, None)
        if isinstance(self.table, SharedTable):
            covariance = _shared_covariance(self.table, covariance)
        return BlankDistribution(self.table.features, self.table.valid, covariance.round(DECIMALS + 2), {})

    @cached_property
    def _completed(self) -> Floats:
        """The features, with shape (features, rows), and one draw in each gap."""
        table, rng = self.table, rng_for(self.table.seed, "integrated")
        features = table.features.encode(table.values).T.copy()
        incomplete = np.flatnonzero(~self._recorded.all(axis=1))
        incomplete = incomplete[np.argsort(-self._recorded[incomplete].sum(axis=1), kind="stable")]
        for done in range(PASSES if len(incomplete) else 0):
            covariance = self._covariance(features, None if done else self._recorded)
            straight = BlankDistribution(table.features, table.valid, covariance, {})
            for rows in np.array_split(incomplete, -(-len(incomplete) * len(features) // 2**15)):
                features[:, rows] = straight.started(table.values[rows], rng)
        return features

    def _covariance(self, features: Floats, recorded: Bools | None) -> Floats:
        """Over the rows in which both of a pair are `recorded`, or else over all. It is always positive definite.

        Made-up patients in whom nothing is correlated steady it. They matter only where features are many.
        """
        count, rows = features.shape
        pairs: Floats | int = rows
        if recorded is not None:
            seen = recorded[:, self.table.features.owner].astype(float)
            pairs = seen.T @ seen
        made_up = 0.1 + count**2 / rows
        return _positive_definite((features @ features.T + made_up * np.eye(count)) / (pairs + made_up))

    def _conditional(self, j: int) -> Conditional:
        if j not in self._conditionals:
            table, recorded, own = self.table, self._recorded[:, j], self.table.features.blocks[j]
            features, weights = self._completed.compress(recorded, axis=1), self._weights(recorded)
            rows = RecordedRows(features, weights, self._is_number, self._fewest, self._limits(j))
            fitted = fit_conditional(rows, own, table.inputs(j))
            if isinstance(table, SharedTable):  # an intercept is a mean, which could be multiplied back to a count
                units = _units_of_shares(table)[own]
                fitted = replace(fitted, intercepts=table.gate.blurred(fitted.intercepts * units) / units)
            self._conditionals[j] = fitted
            note_single_value(table, j, self)
        return self._conditionals[j]

    def _limits(self, j: int) -> tuple[float, float]:
        """Of a number's feature."""
        encoding, ends = self.table.features, np.mean(self.table.extremes(j), axis=1)
        low, high = encoding.standardised(j, encoding.modelled(j, ends))[:, 0]
        return low, high

    def _weights(self, recorded: Bools) -> Floats:
        """For the recorded rows, the inverse of the chance of being recorded in their outcome's group.

        Where gaps are more common in patients with the event, the recorded values are those of a healthier cohort.
        """
        if (groups := self.table.outcome_groups) is None:
            return np.ones(recorded.sum())
        seen, sizes = np.bincount(groups, recorded), np.bincount(groups)
        chances = (seen + PRIOR_PATIENTS * recorded.mean()) / (sizes + PRIOR_PATIENTS)
        weights = 1 / chances[groups[recorded]]
        return weights / weights.mean()


def _positive_definite(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.maximum(variances, 0.002 * np.sqrt(len(variances)))) @ axes.T


def _units_of_shares(table: TrainingTable) -> Floats:
    """By feature, what turns a dummy's standardised mean back into a share of patients, and 1 for a number."""
    return np.where(table.features.level > 0, table.features.scale, 1.0)


def _shared_covariance(table: SharedTable, covariance: Floats) -> Floats:
    """That of two dummies would give a cell of their cross-table, and that of a rare finding its patients' values."""
    units = np.outer(_units_of_shares(table), _units_of_shares(table))
    usable = np.array([not rests_on_few(table.gate, feature) for feature in table.features.unscaled(table.values).T])
    shared = table.gate.blurred(covariance * units) / units * np.outer(usable, usable)
    np.fill_diagonal(shared, 1.0)
    return _positive_definite(shared)
