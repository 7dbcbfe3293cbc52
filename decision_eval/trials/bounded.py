"""Multiple imputation of a score with a floor and a ceiling, under the same assumptions and shifts.

Each arm is imputed by itself under MAR, by predictive mean matching, so each draw is a score that someone gave. A shift
then moves a group's imputed scores toward one bound, each by the same share of its distance from it. The group's mean
moves by the whole shift, unless all its scores reach the bound. Cutting shifted scores off at the bound would instead
weaken the assumption in the treatment's favour. Rubin's rules pool the ANCOVAs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..columns import Column
from ..imputers import mice
from ..imputers.table import TrainingTable
from ..numerics.arrays import Floats, chunks
from ..numerics.rubin import degrees_of_freedom, rubin
from ..seeds import seed_for
from .conditional_means import ASSUMPTIONS
from .jackknife import Inference
from .trial import CONTROL, Trial, visits_until_dropout

Bounds = tuple[float, float]


def impute_arm(trial: Trial, arm: int, bounds: Bounds, draws: int, seed: int) -> Floats:
    """The scores for the arm's gaps, patient by patient, of shape (draws, gaps)."""
    rows = trial.arm == arm
    observed, adjustments = trial.observed[rows], trial.design[rows, trial.arms :]
    # If nobody returns after a gap, a pass from the first visit to the last is exact, so the shortest chain serves.
    monotone = bool((observed.sum(axis=1) == visits_until_dropout(observed)).all())
    columns = [Column(f"adjustment {term}", "continuous") for term in range(adjustments.shape[1])]
    columns += [Column(f"visit {v}", "continuous", bounds=bounds, visit=v * monotone) for v in range(trial.visits)]
    values = np.hstack([adjustments, trial.scores[rows]])
    table = TrainingTable(columns, values, seed_for(seed, arm), log_scale=False)
    chains = mice.imputer(table, draws=draws, iterations=2 if monotone else None, numbers="matching")
    return np.array([draw.values[:, -trial.visits :][~observed] for draw in chains.training()])


def toward_bound(imputed: Floats, shift: float, bounds: Bounds) -> Floats:
    """A group's imputed scores, with their mean moved by `shift`, or as far as the bounds allow."""
    distance = bounds[int(shift > 0)] - imputed
    if not distance.any():
        return imputed
    return imputed + distance * min(shift / distance.mean(), 1.0)


@dataclass(frozen=True, eq=False)
class BoundedImputation:
    trial: Trial
    bounds: Bounds
    imputed: Sequence[Floats]
    """Under MAR. For each visit, its gaps' scores, of shape (draws, gaps). Whole tables would not fit a large trial."""
    _kept: dict[tuple[int, int], tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    @staticmethod
    def of(trial: Trial, bounds: Bounds, draws: int, seed: int) -> "BoundedImputation":
        by_arm = [impute_arm(trial, arm, bounds, draws, seed) for arm in range(trial.arms)]
        return BoundedImputation.joined(trial, bounds, by_arm)

    @staticmethod
    def joined(trial: Trial, bounds: Bounds, by_arm: Sequence[Floats]) -> "BoundedImputation":
        patient, visit = np.nonzero(~trial.observed)
        imputed = [np.empty((len(by_arm[0]), gaps)) for gaps in (~trial.observed).sum(axis=0)]
        for arm, draws in enumerate(by_arm):
            in_arm = trial.arm[patient] == arm
            for number, scores in enumerate(imputed):
                scores[:, in_arm[visit == number]] = draws[:, visit[in_arm] == number]
        return BoundedImputation(trial, bounds, imputed)

    def under(self, shifts: Floats, visit: int) -> Floats:
        """One visit's imputed scores, (draws, gaps), after one assumption's shifts from `shifts_from_mar`."""
        imputed, gaps = self.imputed[visit].copy(), ~self.trial.observed[:, visit]
        attended = visits_until_dropout(self.trial.observed[gaps])
        for until, arm in np.argwhere(shifts[:, :, visit]):
            group = (attended == until) & (self.trial.arm[gaps] == arm)
            imputed[:, group] = toward_bound(imputed[:, group], shifts[until, arm, visit], self.bounds)
        return imputed

    def completed(self, imputed: Floats, visit: int) -> Iterator[Floats]:
        """All of a visit's scores, with these in its gaps. A few draws come at a time, of shape (draws, patients)."""
        gaps = np.flatnonzero(~self.trial.observed[:, visit])
        for draws in chunks(len(imputed), len(self.trial)):
            scores = np.tile(self.trial.scores[:, visit], (len(imputed[draws]), 1))
            scores[:, gaps] = imputed[draws]
            yield scores

    def effects(self, shifts: Floats, visit: int) -> dict[str, Inference]:
        """The treated arms' effects at a visit, by assumption. `shifts` are the mixed model's, for the whole trial."""
        effects = {}
        for assumption, own_shifts in zip(ASSUMPTIONS, shifts, strict=True):
            estimates, variances = [], []
            for scores in self.completed(self.under(own_shifts, visit), visit):
                own_estimates, residuals = self._ancova(scores)
                estimates.append(own_estimates)
                # The sandwich variance, as scores that pile up at a bound vary less in one arm than in another.
                variances.append(residuals**2 @ self._variance_weights)
            effects[assumption] = self._pooled(np.concatenate(estimates), np.concatenate(variances))
        return effects

    def room(self, arm: int, visit: int) -> Bounds:
        """The lowest and the highest shift that the arm's imputed scores have room for."""
        in_arm = self.trial.arm[~self.trial.observed[:, visit]] == arm
        if not in_arm.any():
            return 0.0, 0.0
        mean = self.imputed[visit].mean(axis=0)[in_arm].mean()
        return self.bounds[0] - mean, self.bounds[1] - mean

    def shifted(self, arm: int, visit: int, treated_by: Floats, control_by: Floats) -> Inference:
        """An arm's effect under MAR, after moving its and the control arm's imputed scores by these amounts.

        The shifted scores are a weighted sum of five sets: those under MAR, and each arm's distances to either bound.
        The ANCOVA is linear, so it is run once on each set, whatever the shifts.
        """
        shares = [np.ones(())]
        for moved, shift in ((arm, treated_by), (CONTROL, control_by)):
            shares += [np.clip(shift / room, 0, 1) if room else np.zeros(()) for room in self.room(moved, visit)]
        weights = np.stack(np.broadcast_arrays(*shares, treated_by, control_by)[:5], axis=-1)
        if (arm, visit) not in self._kept:
            self._kept[arm, visit] = self._effects_of_sets(arm, visit)
        estimates, covariances = self._kept[arm, visit]
        return self._pooled(
            np.einsum("ds,...s->d...", estimates, weights),
            np.einsum("...s,dst,...t->d...", weights, covariances, weights),
        )

    def _effects_of_sets(self, arm: int, visit: int) -> tuple[Floats, Floats]:
        """By draw, the arm's effect in each of the five sets of `shifted`, and the covariance of the five."""
        gaps = [(self.trial.arm == moved) & ~self.trial.observed[:, visit] for moved in (arm, CONTROL)]
        estimates, covariances = [], []
        for scores in self.completed(self.imputed[visit], visit):
            distances = [(bound - scores) * own_gaps for own_gaps in gaps for bound in self.bounds]
            own_estimates, residuals = self._ancova(np.stack([scores, *distances], axis=1))
            estimates.append(own_estimates[:, :, arm - 1])
            covariances.append((residuals * self._variance_weights[:, arm - 1]) @ residuals.mT)
        return np.concatenate(estimates), np.concatenate(covariances)

    def _ancova(self, scores: Floats) -> tuple[Floats, Floats]:
        """The treated arms' effects, and the residuals, of scores whose last axis runs over the patients."""
        coefficients = scores @ self._influence
        effects = coefficients[..., 1 : self.trial.arms] - coefficients[..., [CONTROL]]
        return effects, scores - coefficients @ self.trial.design.T

    @cached_property
    def _influence(self) -> Floats:
        design = self.trial.design
        return design @ np.linalg.inv(design.T @ design + self.trial.ridge)

    @cached_property
    def _variance_weights(self) -> Floats:
        """What each patient's squared residual adds to each effect's variance (HC2; MacKinnon and White 1985)."""
        on_effects = self._influence[:, 1 : self.trial.arms] - self._influence[:, [CONTROL]]
        leverage = (self._influence * self.trial.design).sum(axis=1, keepdims=True)
        return on_effects**2 / np.maximum(1 - leverage, 1e-12)

    def _pooled(self, estimates: Floats, variances: Floats) -> Inference:
        pooled = rubin(estimates, np.maximum(variances, np.finfo(float).tiny))
        patients, terms = self.trial.design.shape
        degrees = degrees_of_freedom(len(estimates), pooled.share_from_gaps, patients - terms)
        return Inference.of(pooled.estimate, np.sqrt(pooled.variance), degrees)
