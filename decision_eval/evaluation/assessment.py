"""Fit each method on a protocol's development patients, and record what it says of the new ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..imputers.registry import Method
from ..numerics.arrays import Bools, Floats
from ..pipeline.final import RareLevels, recoded
from ..pipeline.fitted import Filler, FittedPipeline
from ..pipeline.fitting import Fitting
from ..seeds import mix, seed_for
from .group import group_estimates
from .protocols import ExternalPair, Pair
from .recorder import Recorder
from .records import PROBED_REPLICATES, Record
from .trial import Trial

PROBES = 256
"""Patients whom every fold's model scores, to measure how much a refit moves a risk."""


def assess(trial: Trial, pairs: Iterable[Pair | ExternalPair], methods: Sequence[Method]) -> dict[str, Record]:
    patients, recorders = NewPatients(trial), [Recorder(trial, method) for method in methods]
    for pair in pairs:
        for recorder in recorders:
            if not recorder.error:
                with recorder.attempt():
                    if isinstance(pair, ExternalPair):
                        _on_second_cohort(pair, recorder)
                    elif pair.new is None:
                        _on_no_one(pair, recorder)
                    elif pair.apparent:
                        _on_training_rows(pair, pair.new, recorder)
                    else:
                        _on_fold(pair, pair.new, recorder, patients)
        if training := pair.local if isinstance(pair, ExternalPair) else pair.development:
            training.release()
    return {recorder.method.name: recorder.record() for recorder in recorders}


class NewPatients:
    """The trial's cohort as pipelines meet it, without outcomes."""

    def __init__(self, trial: Trial, rare_levels: RareLevels | None = None) -> None:
        self._trial, self._rare_levels = trial, rare_levels or {}
        self.masked = recoded(trial.without(trial.deleted), self._rare_levels)
        self.values = trial.cohort.values if trial.missing_at == "development" else self.masked
        self.keys = mix(np.arange(len(self.values), dtype=np.uint64), seed_for(trial.seed, "new patients"))
        self.probes = self.values[: PROBES if trial.replicate < PROBED_REPLICATES else 0]

    @cached_property
    def redrawn(self) -> Floats | None:
        return (
            None
            if self._trial.redrawn is None
            else recoded(self._trial.without(self._trial.redrawn), self._rare_levels)
        )

    def gaps(self, rows: Bools) -> Bools:
        """Every pattern of gaps that a pipeline for these rows will meet."""
        tables = [self.masked[rows], self.probes, *([] if self.redrawn is None else [self.redrawn[rows]])]
        tables += [] if self.values is self.masked else [self.values[rows]]
        return np.isnan(np.vstack(tables))


def _on_fold(pair: Pair, rows: Bools, recorder: Recorder, patients: NewPatients) -> None:
    fitting = Fitting(pair.development, recorder.method, patients.gaps(rows))
    _on_new_patients(fitting.filler, fitting.pipeline if fitting.recipe.outcome else None, rows, recorder, patients)
    recorder.add_fitting(fitting)


def _on_second_cohort(pair: ExternalPair, recorder: Recorder) -> None:
    patients, everyone = NewPatients(recorder.trial, pair.development.rare_levels), recorder.trial.folds == 0
    gaps = patients.gaps(everyone)
    fitting, pipeline = pair.development.fitted(recorder.method.name, gaps)
    _on_new_patients(pipeline.filler, pipeline, everyone, recorder, patients)
    if pair.local and recorder.imputes:
        filler = pair.local.filler(recorder.method.fit(pair.local.table), np.flatnonzero(gaps.any(axis=0)).tolist())
        recorder.add_risks("local", everyone, replace(pipeline, filler=filler).risk(patients.values, patients.keys))
    recorder.add_fitting(fitting)
    recorder.whole_cohort = fitting.coefficients()


def _on_new_patients(
    filler: Filler, pipeline: FittedPipeline | None, rows: Bools, recorder: Recorder, patients: NewPatients
) -> None:
    keys, values = patients.keys[rows], patients.values[rows]
    draws = list(filler.fill(patients.masked[rows], keys)) if recorder.imputes else None
    if draws:
        recorder.add_imputations(rows, draws)
    if pipeline:
        completed = pipeline.completed(values, keys, draws if patients.values is patients.masked else None)
        recorder.add_risks("risks", rows, pipeline.risk_of_draws(completed, np.isnan(values)))
        if patients.redrawn is not None:
            recorder.add_risks("redrawn", rows, pipeline.risk(patients.redrawn[rows], keys))
        if len(probes := patients.probes):
            recorder.add_probes(pipeline, probes, lambda: pipeline.completed(probes, patients.keys[:PROBES]))
        recorder.add_thresholds([pipeline.thresholds])


def _on_training_rows(pair: Pair, rows: Bools, recorder: Recorder) -> None:
    fitting = Fitting(pair.development, recorder.method, pair.development.gaps, apparent=True)
    if recorder.imputes:
        recorder.add_imputations(rows, fitting.completed)
        recorder.group_estimates = group_estimates(recorder.trial, fitting.completed)
    if fitting.recipe.outcome:
        recorder.add_risks("risks", rows, np.array(fitting.risks))
        recorder.add_thresholds([fitting.thresholds(draw) for draw in range(len(fitting.risks))])
    recorder.add_fitting(fitting)
    recorder.whole_cohort = fitting.coefficients()


def _on_no_one(pair: Pair, recorder: Recorder) -> None:
    trial, training, method = recorder.trial, pair.development, recorder.method
    if trial.replicate == 0 and trial.recipe.modelling and trial.recipe.modelling.shrinks:
        recorder.whole_cohort = Fitting(training, method, training.gaps[:0]).coefficients()
    has_coverage = trial.deleted.any() and method.carries_uncertainty(trial.recipe.parameters)
    shows_real_gaps = trial.replicate == 0 and trial.scored.any() and not trial.deleted.any()
    if recorder.imputes and (has_coverage or shows_real_gaps) and trial.missing_at != "deployment":
        table = training.with_outcome if method.uses_outcome(apparent=False) else training.table
        recorder.group_estimates = group_estimates(trial, method.fit(table).training())
