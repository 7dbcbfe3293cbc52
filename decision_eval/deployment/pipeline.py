"""The final pipeline as parameters: it gives new patients a risk and a decision, and fits nothing."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.new_data.patients import NewPatients
from ..columns import compute_derived
from ..errors import InputError
from ..final.fit import FinalFit
from ..final.in_units import RareLevels, flagged, recoded
from ..numerics.arrays import Bools, Floats, row_patterns
from ..numerics.threads import one_thread
from ..pipeline.design import Basis
from ..pipeline.fitted import Filler, FittedPipeline
from ..pipeline.terms import written
from .reader import Reader, for_python, require_a_usable_row


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """How risks and decisions are made."""

    fitted: FittedPipeline
    event: str
    threshold: float
    threshold_rule: str
    """Either "stated", or the study's rule for learning one."""
    needed: tuple[int, ...]
    """The columns that a table of new patients must have."""
    imputed: tuple[int, ...]
    """The model's columns whose gaps are filled."""
    rare_levels: RareLevels = field(default_factory=dict)
    required: tuple[int, ...] = ()
    """The columns without which a patient gets no risk, as a model file of version 1 cannot average over them."""


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    """One method's imputer, model and threshold, fitted on the whole cohort.

    It comes from `results.pipeline()` or `de.load("model.json")`. It holds parameters and not the cohort, but a method
    that copies patients' values keeps those.

    Attributes
    ----------
    method : str
        The method's name.
    threshold : float
        The risk from which the decision is 1.
    notes : tuple of str
        Fallbacks that the fit needed.

    Examples
    --------
    >>> from decision_eval.studies.examples import results
    >>> results().pipeline("mode")
    <Pipeline: mode>
    """

    method: str
    reader: Reader
    filler: Filler | None
    """None for a method that imputes no values."""
    decisions: DecisionRule | None
    """None without an outcome."""
    notes: tuple[str, ...] = ()
    holds: str = ""
    """The patient data inside the imputer."""
    cautions: Mapping[int, str] = field(default_factory=dict)
    """By column, what to say if a new patient lacks it."""

    def __repr__(self) -> str:
        return f"<Pipeline: {self.method}{f', holding patient data ({self.holds})' if self.holds else ''}>"

    def __getstate__(self) -> dict[str, Any]:
        if self.holds:
            text = f"A saved {self.method} pipeline holds patient data ({self.holds}). Protect it as the cohort."
            warnings.warn(text, stacklevel=2)
        return vars(self)

    @property
    def threshold(self) -> float:
        return self._decisions.threshold

    def predict(self, data: Any, **reading: Any) -> pd.DataFrame:
        """Give each patient a risk and a decision, from their own values alone.

        Parameters
        ----------
        data : DataFrame, str or Path
            A pandas or Polars frame, or a file. Any outcome in it is ignored.
        **reading
            `sheet`, `header_row`, `encoding`, `decimal`, `instance`, `empty_forms`, `missing`, `real` and
            `detection_limit`, where they differ from the study's.

        Returns
        -------
        DataFrame
            The table, plus `risk`, `decision` (1 at or above the threshold), `imputed` (the filled fields) and
            `problem` (why a row has no risk).

        Examples
        --------
        >>> from decision_eval.studies.examples import patients, results
        >>> new = patients().head(2).assign(marker=[0.5, None])
        >>> results().pipeline().predict(new)["imputed"].tolist()
        ['', 'marker']
        """
        return for_python(*self.predicted(data, reading))

    def impute(self, data: Any, *, draws: bool = False, **reading: Any) -> pd.DataFrame:
        """The table with its gaps filled as for a prediction. The arguments are those of `Results.impute`."""
        if not self.filler:
            raise InputError(f"Method {self.method!r} imputes no values. Choose another with `method`.")
        patients = self.reader.read(data, reading, range(len(self.reader.intake.columns)))
        return for_python(self.reader.filled(patients, self.filler, draws), patients)

    def predicted(self, data: Any, reading: Mapping[str, Any]) -> tuple[pd.DataFrame, NewPatients]:
        """The table for `predict`, and how it was read."""
        decisions = self._decisions
        patients = self.reader.read(data, reading, decisions.needed)
        self._block_undefined(patients)
        self._block_lacking(patients)
        require_a_usable_row(patients)
        usable, gaps = patients.usable, np.isnan(patients.values)
        for j, text in self.cautions.items():
            if gaps[usable, j].any():
                warnings.warn(text, stacklevel=3)
        values, keys = recoded(patients.values, decisions.rare_levels), self.reader.keys(patients)
        with one_thread():
            risk: Floats = np.where(usable, decisions.fitted.risk(values, keys), np.float32("nan"))
        # In single precision, as the study judged it.
        decision = pd.arrays.IntegerArray((risk >= np.float32(decisions.threshold)).astype(np.int64), np.isnan(risk))
        extra = {
            "risk": risk.astype(float).round(8),
            "decision": decision,
            "imputed": self._named(gaps[:, decisions.imputed] & usable[:, None]),
            "problem": patients.problems,
        }
        return patients.annotated(pd.DataFrame(extra, copy=False)), patients

    @property
    def _decisions(self) -> DecisionRule:
        if not self.decisions:
            raise InputError("This study has no outcome, so no model to predict with. Use impute.")
        return self.decisions

    @cached_property
    def _partial_bases(self) -> list[Basis]:
        """The model's factors that some numbers have no value of, such as a logarithm."""
        fitted = self._decisions.fitted
        bases = dict.fromkeys(basis for i in fitted.strategy.kept for basis in fitted.design.products[i])
        return [b for b in bases if not b.by_level and any(s.needs_positive or s.is_root for s in b.factor.steps)]

    def _block_undefined(self, patients: NewPatients) -> None:
        for basis in self._partial_bases:
            if (rows := basis.factor.undefined(patients.values[:, basis.place]) & patients.usable).any():
                text = f"Column {basis.factor.column!r} has a value for which {written((basis.factor,))} is undefined."
                patients.block(rows, text)
                warnings.warn(f"{text} Rows with it get no risk.", stacklevel=4)

    def _block_lacking(self, patients: NewPatients) -> None:
        if not (required := self._decisions.required):
            return
        columns, values = self.reader.intake.columns, patients.values.copy()
        compute_derived(values, columns, np.isnan(values))
        for j in required:
            if (rows := np.isnan(values[:, j]) & patients.usable).any():
                text = (
                    f"Column {columns[j].name!r} is blank, and this model file is too old to give a true risk without "
                    "it. Give a value, or export the model again."
                )
                patients.block(rows, text)
                warnings.warn(f"{text} Rows with that blank get no risk.", stacklevel=4)

    def _named(self, filled: Bools) -> np.ndarray:
        """Each row's filled fields. The text is made once for each pattern, as there are few."""
        names = np.array([self.reader.intake.columns[j].name for j in self._decisions.imputed], dtype=object)
        patterns = row_patterns(filled)
        return np.array(["; ".join(names[row]) for row in filled[patterns.first_rows]], dtype=object)[patterns.of_row]


def pipeline_of(final: FinalFit, reader: Reader) -> Pipeline:
    cohort, method, wanted = final.cohort, final.method, final.threshold_setting
    fitting, fitted = final.fit(final.shrinkage)
    decisions = DecisionRule(
        fitted,
        event=cohort.labels.event,
        threshold=final.threshold(fitted),
        threshold_rule="stated" if isinstance(wanted, float) else str(wanted),
        needed=final.needed,
        imputed=tuple(j for j in cohort.predictors if j in final.needed and (method.fills or j not in cohort.targets)),
        rare_levels=final.rare_levels,
    )
    cautions = {
        j: f"The cohort has too few gaps in {cohort.columns[j].name} to learn a flag, so {method.name} acts as mode."
        for j in fitted.targets
        if method.flags_gaps and j not in flagged(fitted.strategy)
    }
    if not final.modelling.refits:  # a model from elsewhere may know a level that is rare here
        reader = replace(reader, intake=replace(reader.intake, rare_levels=final.nameless_levels))
    filler = fitted.filler if method.fills else None
    notes = (*final.origin, *final.notes(fitting))
    final.release()
    return Pipeline(method.name, reader, filler, decisions, notes, method.holds, cautions)
