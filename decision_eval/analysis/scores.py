"""Every metric of one scenario, by replicate and method, with the covariance over patients of their differences."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .. import metrics
from ..evaluation.records import PROBED_REPLICATES, Record, Scenario
from ..numerics.arrays import Bools, Floats
from ..numerics.estimate import Estimate
from ..numerics.threads import one_thread
from .imputations import imputations_of
from .stored import Stored


@dataclass(eq=False)
class Scored:
    """One metric. Shapes are (replicates, methods), with NaN for a failed fit or an undefined value."""

    values: Floats
    reference: Floats
    covariance: Floats
    """Shape (methods, methods): of the mean differences from the reference, or without one, of the means."""
    variance: Floats
    """Shape (methods,): of each method's own mean."""
    units: int
    """The independent patients, or simulated cohorts, behind the covariance."""


Scores = dict[tuple[str, str], Scored]
"""By metric and target. Decision metrics belong to all targets together."""
StudyScores = Mapping[Stored, Mapping[Scenario, Scores]]


class _Gatherer:
    def __init__(self, stored: Stored, replicates: int, size: int) -> None:
        self.stored, self.shape, self.size = stored, (replicates, len(stored.case.methods)), size
        self.values: dict[tuple[str, str], Floats] = {}
        self.influence: dict[tuple[str, str], Floats] = {}
        self.reference_influence: dict[tuple[str, str], dict[tuple[int, ...], Floats]] = {}
        """By the methods that it was subtracted from, which nearly always are all of them."""
        self.refit: dict[tuple[str, str], list[tuple[Floats, Floats]]] = {}

    def add(
        self,
        key: tuple[str, str],
        r: int,
        places: Sequence[int],
        own: Estimate,
        reference: Estimate | None,
        among: Bools,
    ) -> None:
        """One replicate's estimates for the methods at `places`, from the patients marked in `among`."""
        if key not in self.values:
            self.values[key] = np.full((3, *self.shape), np.nan)
        value, influence = own
        self.values[key][0, r, places] = value
        if reference is not None:
            self.values[key][1, r, places] = reference.value
            value, influence = value - reference.value, influence - reference.influence
        self.values[key][2, r, places] = value
        if influence.size and not self.stored.study.simulate:
            if key not in self.influence:
                self.influence[key] = np.zeros((self.shape[1], self.size), dtype=np.float32)
            who, weight = (slice(None), 1.0) if among.all() else (np.flatnonzero(among), 1 / among.mean())
            for place, row, defined in zip(places, influence, np.isfinite(value), strict=True):
                if defined:
                    self.influence[key][place][who] += row * weight
            if reference is not None and (defined := tuple(np.array(places)[np.isfinite(value)].tolist())):
                sums = self.reference_influence.setdefault(key, {})
                sums.setdefault(defined, np.zeros(self.size))[who] += reference.influence[0] * weight

    def scores(self, patients: np.ndarray | None) -> Scores:
        scores = {}
        for key, (values, reference, differences) in self.values.items():
            counts = np.isfinite(differences).sum(axis=0)
            counts = np.where(counts > 0, counts, np.nan)
            if self.stored.study.simulate:  # each replicate has new patients
                kept = np.where(np.isnan(differences), np.nan, values)
                parts, own = (np.nan_to_num(v - np.nansum(v, axis=0) / counts).T for v in (differences, kept))
            elif key in self.influence:
                parts = self.influence.pop(key).astype(float) / self.size
                own = parts.copy()
                for places, total in self.reference_influence.pop(key, {}).items():
                    own[list(places)] += total / self.size
                if patients is not None:
                    parts, own = (np.array([np.bincount(patients, row) for row in rows]) for rows in (parts, own))
            else:
                parts = own = np.zeros((self.shape[1], 0))
            units = parts.shape[1]
            correction = units / (units - 1) if units > 1 else np.nan
            covariance = parts @ parts.T / np.outer(counts, counts) * correction
            variance = (own**2).sum(axis=1) / counts**2 * correction
            if key in self.refit:
                covariances, variances = zip(*self.refit[key], strict=True)
                covariance += np.mean(covariances, axis=0) / max(units, 1)
                variance += np.mean(variances, axis=0) / max(units, 1)
            scores[key] = Scored(values, reference, covariance, variance, units)
        return scores


@one_thread()
def score(
    stored: Stored,
    scenario: Scenario,
    risks: str = "risks",
    names: Collection[str] = metrics.ALL,
    rows: Bools | None = None,
) -> Scores:
    """`risks` can be "redrawn". `rows` restricts the decision metrics to a subgroup."""
    cohort, replicates = stored.cohort, stored.replicates[scenario]
    rows = np.ones(len(cohort), dtype=bool) if rows is None else rows
    gatherer = _Gatherer(stored, len(replicates), int(rows.sum()))
    for r, replicate in enumerate(replicates):
        reference = stored.reference(replicate)
        records = {m: stored.record(scenario, replicate, name) for m, name in enumerate(stored.case.methods)}
        if cohort.outcome and not (scenario.rate is not None and reference.error):
            _decisions(gatherer, r, records, reference, scenario.rate is not None, risks, names, rows)
        if not set(names).isdisjoint(metrics.IMPUTATION):
            done = {m: record.arrays for m, record in records.items() if "imputed" in record.arrays}
            for target in imputations_of(stored, scenario, replicate, reference.arrays["truth"], list(done.values())):
                for name, (among, own, true) in metrics.of_imputations(target, names):
                    gatherer.add((name, target.column.name), r, list(done), own, true, among)
    patients = None if cohort.patients is None else np.unique(cohort.patients[rows], return_inverse=True)[1]
    return gatherer.scores(patients)


def _decisions(
    gatherer: _Gatherer,
    r: int,
    records: Mapping[int, Record],
    reference: Record,
    referenced: bool,
    which: str,
    names: Collection[str],
    rows: Bools,
) -> None:
    stored, target = gatherer.stored, gatherer.stored.all_targets
    known, folds = rows & stored.known, reference.arrays["folds"]
    done = {m: record for m, record in records.items() if which in record.arrays}
    partial = [m for m in done if not stored.case.decides_for_everyone(stored.case.methods[m])]
    whole = [m for m in done if m not in partial]
    # Complete-case analysis decides for some patients only, and faces the reference on those same patients.
    for places, decided in [(whole, known), *(([m], known & ~np.isnan(done[m].arrays[which][0])) for m in partial)]:
        if places is not whole and "coverage" in names:
            coverage = Estimate(np.array([decided.sum() / max(int(known.sum()), 1)]), np.empty(0))
            gatherer.add(("coverage", target), r, places, coverage, None, known)
        if not places or not decided.any():
            continue
        parts = [(reference, "risks")] * referenced + [(done[m], which) for m in places]
        risk = np.vstack([record.arrays[name] for record, name in parts])
        treated = np.vstack([record.arrays[name] >= stored.thresholds(record, folds) for record, name in parts])
        if not decided.all():
            risk, treated = risk[:, decided], treated[:, decided]
        sizes = [len(record.arrays[name]) for record, name in parts]
        baseline = treated[0] if referenced else None
        decisions = metrics.Decisions(risk, treated, stored.observed(decided), stored.odds, baseline)
        for name, estimate in metrics.of_decisions(decisions, names):
            value, influence = (_mean_of_draws(part, sizes) for part in estimate)
            own = Estimate(value[int(referenced) :], influence[int(referenced) :])
            complete = Estimate(value[:1], influence[:1]) if referenced else None
            gatherer.add((name, target), r, places, own, complete, decided[rows])
    if r < PROBED_REPLICATES and done and stored.study.protocol == "held-out":
        for name, covariance, variance in _refit(stored, done, reference if referenced else None, names):
            gatherer.refit.setdefault((name, target), []).append((covariance, variance))


def _refit(
    stored: Stored, done: Mapping[int, Record], reference: Record | None, names: Collection[str]
) -> Iterator[tuple[str, Floats, Floats]]:
    """Per patient, what refitting the model adds to `covariance` and `variance`, by a jackknife over the folds' models.

    Influence values treat the fitted models as fixed. When a target is weak, the difference between two methods is
    mostly noise in its coefficient, and an interval from them alone can shrink to nothing.
    """
    records = ([reference] if reference else []) + list(done.values())
    probes = np.array([record.arrays["probes"] for record in records])
    folds, probed = probes.shape[1], stored.known & (np.arange(len(stored.known)) < probes.shape[2])
    if reference:  # where complete-case analysis does not decide, it differs from nothing
        probes = np.where(np.isnan(probes), probes[0], probes)
    probes, size = np.nan_to_num(probes[:, :, probed[: probes.shape[2]]], nan=0.5), int(probed.sum())
    if not size:
        return
    thresholds = [np.broadcast_to(stored.thresholds(record, np.arange(folds)), (1, folds)) for record in records]
    treated = probes >= np.vstack(thresholds)[:, :, None]
    baseline = np.tile(treated[0], (len(records), 1)) if reference else None
    wanted = [name for name in names if metrics.METRICS[name].refit_variance]
    flat = (probes.reshape(-1, size), treated.reshape(-1, size))
    for name, estimate in metrics.of_decisions(
        metrics.Decisions(*flat, stored.observed(probed), stored.odds, baseline), wanted
    ):
        influence = estimate.influence.reshape(probes.shape)
        centred = (influence - influence.mean(axis=1, keepdims=True)).reshape(len(records), -1)
        own, moved = np.zeros((2, len(stored.case.methods), folds * size))
        own[list(done)] = np.nan_to_num(centred[-len(done) :])
        moved[list(done)] = np.nan_to_num(centred[1:] - centred[0] if reference else centred)
        # The number of decisions that flip grows with the coefficients' SD, not with their variance.
        inflation = folds - 1 if metrics.METRICS[name].of == "risks" else np.sqrt(folds - 1)
        yield name, moved @ moved.T / moved.shape[1] * inflation, (own**2).mean(axis=1) * inflation


def _mean_of_draws(rows: Floats, sizes: Sequence[int]) -> Floats:
    if len(rows) == len(sizes):
        return rows
    return np.array([part.mean(axis=0) for part in np.split(rows, np.cumsum(sizes)[:-1])])
