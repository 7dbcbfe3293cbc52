"""A method refitted on the whole cohort, to fill a file or to give new patients a risk and a decision."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..analysis.findings import Findings
from ..analysis.verdict import WITHIN
from ..cohort.new_patients import NewPatients
from ..errors import InputError, RunError, unknown
from ..evaluation.case import Case
from ..evaluation.estimators import named
from ..evaluation.plan import unsuitable
from ..evaluation.study import Study
from ..files.read import read_table
from ..files.table import Table
from ..imputers.base import pool_table
from ..imputers.registry import METHODS
from ..numerics.arrays import Floats, Keys
from ..numerics.threads import one_thread
from ..pipeline import formula
from ..pipeline.fitting import Fitting
from ..pipeline.training import Training
from ..seeds import mix, row_keys, seed_for

Source: TypeAlias = pd.DataFrame | str | Path | Table
Setting: TypeAlias = str | Sequence[str | float] | None


class Pipeline:
    """The pipeline that the study evaluated, fitted on everyone. It keeps the cohort's rows in memory."""

    def __init__(self, case: Case, method: str, shrinkage: float = 1.0) -> None:
        self.case, self.method, cohort = case, method, case.cohort
        with one_thread():
            training = Training(case.recipe, cohort.values, cohort.y, seed_for(case.study.seed, "everyone"))
            try:
                fitting = Fitting(training, case.method(method), shrinkage=shrinkage)
                self.filler, self.fitted = fitting.filler, fitting.pipeline if cohort.outcome else None
            except ValueError as error:
                raise RunError(f"{method} could not be fitted on the whole cohort: {error}.") from error
        self.notes = sorted(fitting.notes())

    def __repr__(self) -> str:
        return f"<Pipeline: {self.method}, fitted on {len(self.case.cohort):,} rows, which it holds>"

    def __getstate__(self) -> dict[str, Any]:
        warnings.warn("A saved pipeline holds the cohort's patient data. Protect it as the cohort.", stacklevel=2)
        return vars(self)

    @property
    def threshold(self) -> float:
        wanted = self.case.study.threshold
        assert self.fitted
        return wanted if isinstance(wanted, float) else self.fitted.thresholds[wanted == "youden"]

    def impute(self, data: Source, *, draws: bool = False, **reading: Setting) -> pd.DataFrame:
        """The table with its gaps filled, named in `imputed`. With `draws`, once per draw, numbered in `draw`."""
        if not self.case.method(self.method).fills:
            raise InputError(f"Method {self.method!r} imputes no values. Choose another with --method.")
        patients, keys = self._read(data, reading, set())
        with one_thread():
            completed = list(self.filler.fill(patients.values, keys))
        if draws:
            frames = [patients.filled(draw.values) for draw in completed]
            name = next(
                n for n in ("draw", *(f"draw_{i}" for i in range(2, frames[0].shape[1] + 3))) if n not in frames[0]
            )
            return pd.concat([frame.assign(**{name: number}) for number, frame in enumerate(frames, 1)])
        pooled = pool_table(completed, self.case.cohort.columns)
        for j, column in enumerate(self.case.cohort.columns):
            if column.kind == "count" and len(completed) > 1:
                pooled[:, j] = np.clip(np.rint(pooled[:, j]), *(column.bounds or (0, np.inf)))
        return patients.filled(pooled)

    def predict(self, data: Source, **reading: Setting) -> pd.DataFrame:
        """The table plus `risk`, `decision` (1 at or above the threshold) and `imputed`, the filled fields."""
        recipe, strategy = self.case.recipe, self.case.method(self.method).strategy
        if not (recipe.outcome and self.fitted):
            raise InputError("This study has no outcome, so no model to predict with. Use impute.")
        unused = (
            set(recipe.targets)
            if strategy == "drop"
            else {j for j in recipe.targets if recipe.columns[j].name in recipe.outcome.derived_from}
        )
        patients, keys = self._read(data, reading, unused)
        self._check_domains(patients.values)
        unseen = np.isnan(patients.values).any(axis=0) & ~np.isnan(self.case.cohort.values).any(axis=0)
        if strategy == "indicator" and (names := [recipe.columns[j].name for j in recipe.targets if unseen[j]]):
            text = f"The cohort has no gaps in {', '.join(names)} to learn a flag from, so indicator acts as mode."
            warnings.warn(text, stacklevel=2)
        with one_thread():
            risk = self.fitted.risk(patients.values, keys)
        decision = pd.array(risk >= np.float32(self.threshold), dtype="Int64")
        decision[np.isnan(risk)] = pd.NA
        imputed = np.full(len(risk), "", dtype=object)
        for j in self.case.cohort.predictors:
            if self.case.method(self.method).fills or j not in recipe.targets:
                imputed[np.isnan(patients.values[:, j])] += f"; {recipe.columns[j].name}"
        extra = {"risk": risk.astype(float).round(8), "decision": decision, "imputed": [text[2:] for text in imputed]}
        return patients.annotated(pd.DataFrame(extra))

    def reading(self, data: Source, given: Mapping[str, Setting]) -> Study:
        """How to read `data`. The study's sheet, encoding and decimal mark apply to its own file only.

        `missing` and `real` add to the study's lists.
        """
        study = self.case.study
        name = data.name if isinstance(data, Table) else Path(data).name if isinstance(data, str | Path) else ""
        own = name == Path(str(study.data)).name
        kept = {key: getattr(study, key) if own else None for key in ("sheet", "encoding", "decimal")}
        new = study.changed(**kept | {key: value for key, value in given.items() if value is not None})
        return new.changed(
            **{key: [*dict.fromkeys(getattr(study, key) + getattr(new, key))] for key in ("missing", "real")}
        )

    def _read(self, data: Source, reading: Mapping[str, Setting], unused: set[Any]) -> tuple[NewPatients, Keys]:
        study, cohort = self.reading(data, reading), self.case.cohort
        needed = [j for j in range(len(cohort.columns)) if j not in unused]
        patients = NewPatients(data if isinstance(data, Table) else read_table(data, study), study, cohort, needed)
        for text in patients.warnings:
            warnings.warn(text, stacklevel=3)
        keys = mix(row_keys(patients.values), seed_for(study.seed, "new patients"))
        if patients.ids is not None:  # so that patients with equal values get their own draws
            keys = mix(keys, np.array([seed_for(name) for name in patients.ids], dtype=np.uint64))
        return patients, keys

    def _check_domains(self, values: Floats) -> None:
        names, factors = [column.name for column in self.case.cohort.columns], set().union(*self.case.terms)
        if problems := [
            p for f in sorted(factors, key=repr) if (p := formula.outside_domain(f, values[:, names.index(f.column)]))
        ]:
            raise InputError(*problems)


def refit(results: Findings, method: Any, model: Any, filling: bool) -> Pipeline:
    if len(results.cohorts) > 1:
        raise InputError("This study has several cohorts, so no one pipeline. Run a study of the cohort that you want.")
    case = results.cohorts[0].case
    given, estimators = named({"methods": None if method is None else [method], "model": model})
    name = _recommended(results, filling) if method is None else given["methods"][0]
    if model is not None and given["model"] != case.study.model:
        raise InputError(
            f"The study's model is {case.study.model}, not {given['model']}. Pass the one that it evaluated."
        )
    case = replace(case, estimators={**case.estimators, **estimators})
    if name not in METHODS and name not in case.estimators:
        own = f"Method {name!r} is your own imputer, which is never stored. Pass it again from Python."
        raise InputError(own if name in case.methods else unknown("method", name, case.methods))
    if name in METHODS and (reason := unsuitable(METHODS[name], case.cohort)):
        raise InputError(f"Method {name!r} does not suit this study. {reason}")
    if filling:  # no model is needed
        case = replace(case, study=case.study.changed(model="logistic"))
    elif case.study.model != "logistic" and case.study.model not in case.estimators:
        raise InputError(f"The model is your own {case.study.model}, which is never stored. Pass it again from Python.")
    if name not in case.methods or case.study.protocol == "apparent":
        warnings.warn(f"This study did not evaluate {name} on new patients.", stacklevel=3)
    if holds := case.method(name).holds:
        warnings.warn(
            f"The fitted {name} pipeline holds patient data ({holds}). Protect it as the cohort.", stacklevel=3
        )
    return Pipeline(case, name)


def _recommended(results: Findings, filling: bool) -> str:
    verdict, case = results.verdict(), results.cohorts[0].case
    if verdict.method is None:
        guess = f" The best guess is {verdict.best_guess}." if verdict.best_guess else f" {verdict.text}"
        raise InputError(f"The study recommends no method. Choose one with --method: {', '.join(case.methods)}.{guess}")
    if not filling or case.method(verdict.method).fills:
        return verdict.method
    for standing in verdict.standings:
        if standing.status == WITHIN and case.method(standing.method).fills:
            warnings.warn(
                f"The recommended {verdict.method} imputes nothing. Using {standing.method}, the simplest method "
                "within the margin that does.",
                stacklevel=4,
            )
            return standing.method
    raise InputError(f"The recommended {verdict.method} imputes no values. Choose another with --method.")
