"""Filling a file's gaps with a method that is fitted on the whole cohort."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ..analysis.final_method import chosen, recommended
from ..analysis.findings import Findings
from ..cohort.new_patients import NewPatients
from ..errors import InputError, RunError
from ..evaluation.case import Case
from ..numerics.threads import one_thread
from ..pipeline.fitted import Filler
from ..pipeline.fitting import Fitting
from ..pipeline.training import Training
from .reader import Reader, Reading


class Imputed(NamedTuple):
    frame: pd.DataFrame
    patients: NewPatients
    method: str
    notes: list[str]


def impute(findings: Findings, data: Any, method: Any, draws: bool, reading: Reading) -> Imputed:
    """By default with the recommended method, or if that imputes nothing, the best one that does."""
    case, name = chosen(findings, _best_that_fills(findings) if method is None else method)
    if not case.method(name).fills:
        raise InputError(f"Method {name!r} imputes no values. Choose another with --method.")
    reader = Reader.of(case.cohort, case.study)
    patients = reader.read(data, reading, range(len(case.cohort.columns)))
    if holds := case.method(name).holds:
        warnings.warn(f"The fitted {name} imputer holds patient data ({holds}). Protect its output.", stacklevel=3)
    filler, notes = fitted_filler(case, name)
    return Imputed(reader.filled(patients, filler, draws), patients, name, notes)


@one_thread()
def fitted_filler(case: Case, method: str) -> tuple[Filler, list[str]]:
    """With the fit's notes. It never sees the outcome."""
    recipe = replace(case.recipe, outcome=None, modelling=None)
    try:
        fitting = Fitting(Training(recipe, case.cohort.values, None, case.final_seed), case.method(method))
        return fitting.filler, sorted(fitting.notes())
    except ValueError as error:
        raise RunError(f"{method} could not be fitted on the whole cohort: {error}.") from error


def _best_that_fills(findings: Findings) -> str:
    case, name = findings.cohorts[0].case, recommended(findings)
    if case.method(name).fills:
        return name
    verdict = findings.verdict()
    if not (instead := verdict.best_of([other for other in case.methods if case.method(other).fills])):
        raise InputError(f"The recommended {name} imputes no values. Choose another with --method.")
    text = f"The recommended {name} imputes nothing. Using {instead.method}, the best method that does."
    warnings.warn(f"{text} {verdict.loss_in_words(instead)}", stacklevel=4)
    return instead.method
