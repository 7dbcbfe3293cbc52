"""Fit each method on a protocol's development patients, and record what it says of the new ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..imputers.fold import one_fold
from ..imputers.registry import FOR_REFERENCE, METHODS, Method
from ..numerics.arrays import Bools
from ..pipeline.fitted import Filler, FittedPipeline
from ..pipeline.fitting import Fitting
from ..store.records import REFERENCE, Record
from ..study.masked_cohort import MaskedCohort
from ..study.protocols import ExternalPair, Pair
from .group_means import group_estimates
from .held_out import HeldOutFold, HeldOutPatients
from .recorder import Recorder

REFERENCE_METHOD = replace(METHODS[FOR_REFERENCE], name=REFERENCE)
"""Nothing is deleted for the reference, so it imputes real gaps only."""


def assess(masked: MaskedCohort, pairs: Iterable[Pair | ExternalPair], methods: Sequence[Method]) -> dict[str, Record]:
    patients, recorders = HeldOutPatients(masked), [Recorder(masked, method) for method in methods]
    for pair in pairs:
        with one_fold():
            _on_pair(pair, patients, [recorder for recorder in recorders if not recorder.error])
        if training := pair.local if isinstance(pair, ExternalPair) else pair.development:
            training.release()
    return {recorder.method.name: recorder.record() for recorder in recorders}


def _on_pair(pair: Pair | ExternalPair, patients: HeldOutPatients, recorders: Sequence[Recorder]) -> None:
    new = None if isinstance(pair, ExternalPair) or pair.new is None else HeldOutFold(patients, pair.new)
    for recorder in recorders:
        with recorder.attempt():
            if isinstance(pair, ExternalPair):
                _on_second_cohort(pair, recorder)
            elif new is None:
                _fit_whole_cohort(pair, recorder)
            elif pair.apparent:
                _on_training_rows(pair, new.rows, recorder)
            else:
                _on_fold(pair, new, recorder)


def _on_fold(pair: Pair, new: HeldOutFold, recorder: Recorder) -> None:
    fitting = Fitting(pair.development, recorder.method, new.patterns, like=pair.development.usual_model)
    _on_new_patients(fitting.filler, fitting.pipeline if fitting.recipe.outcome else None, new, recorder)
    recorder.add_fitting(fitting)


def _on_second_cohort(pair: ExternalPair, recorder: Recorder) -> None:
    patients, everyone = HeldOutPatients(recorder.masked, pair.development.rare_levels), recorder.masked.folds == 0
    new = HeldOutFold(patients, everyone)
    fitting, pipeline = pair.development.fitted(recorder.method.name, new.patterns)
    _on_new_patients(pipeline.filler, pipeline, new, recorder)
    if pair.local and recorder.imputes:
        may_lack = np.flatnonzero(new.patterns.any(axis=0)).tolist()
        filler = pair.local.filler(recorder.method, may_lack)
        recorder.add_risks("local", everyone, replace(pipeline, filler=filler).risk(patients.values, patients.keys))
    recorder.add_fitting(fitting)
    recorder.whole_cohort = fitting.coefficients()


def _on_new_patients(filler: Filler, pipeline: FittedPipeline | None, new: HeldOutFold, recorder: Recorder) -> None:
    if recorder.method.estimator is not None:
        # A user's imputer may learn from the table that it fills, and a redrawn row can hold a deleted value.
        new = HeldOutFold(new.patients, new.rows, with_redrawn=False)
    patients = new.patients
    if recorder.imputes:
        recorder.add_imputations(new.scored, list(new.filled(filler)))
    if pipeline:
        draws = new.filled(filler) if new.values is new.with_deletions else None
        completed = pipeline.completed(new.values, new.keys, draws)
        for name, risks in new.by_name(pipeline.risk_of_draws(completed, new.gaps)).items():
            recorder.add_risks(name, new.places, risks)
        if patients.redrawn is not None and not new.with_redrawn:
            recorder.add_risks("redrawn", new.rows, pipeline.risk(patients.redrawn[new.rows], new.keys))
        if len(probes := patients.probes):
            recorder.add_probes(pipeline, probes, lambda: pipeline.completed(probes, patients.keys[: len(probes)]))
        recorder.add_thresholds([pipeline.thresholds])


def _on_training_rows(pair: Pair, rows: Bools, recorder: Recorder) -> None:
    fitting = Fitting(pair.development, recorder.method, pair.development.gaps, apparent=True)
    if recorder.imputes:
        recorder.add_imputations(recorder.masked.scored_among(rows), fitting.completed)
        recorder.group_estimates = group_estimates(recorder.masked, fitting.completed)
    if fitting.recipe.outcome:
        recorder.add_risks("risks", rows, np.array(fitting.risks))
        recorder.add_thresholds([fitting.thresholds(draw) for draw in range(len(fitting.risks))])
    recorder.add_fitting(fitting)
    recorder.whole_cohort = fitting.coefficients()


def _fit_whole_cohort(pair: Pair, recorder: Recorder) -> None:
    masked, training, method = recorder.masked, pair.development, recorder.method
    if masked.replicate == 0 and masked.recipe.modelling and masked.recipe.modelling.shrinks:
        recorder.whole_cohort = Fitting(training, method, training.gaps[:0]).coefficients()
    has_coverage = masked.deleted.any() and method.carries_uncertainty(masked.recipe.parameters)
    shows_real_gaps = masked.replicate == 0 and masked.scored.any() and not masked.deleted.any()
    if recorder.imputes and (has_coverage or shows_real_gaps) and masked.missing_at != "deployment":
        table = training.with_outcome if method.uses_outcome(apparent=False) else training.table
        recorder.group_estimates = group_estimates(masked, method.fit(table).training())
