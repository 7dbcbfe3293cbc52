"""From a finished study to its final pipeline."""

import warnings
from typing import Any

from ..analysis.final_fit import FinalFit
from ..analysis.final_method import chosen
from ..analysis.findings import Findings
from ..errors import InputError
from ..evaluation.study import OWN_REGRESSION
from ..pipeline.final import flagged
from .impute import fitted_filler
from .pipeline import Decisions, Pipeline
from .reader import Reader


def refit(findings: Findings, method: Any = None, model: Any = None) -> Pipeline:
    """A method, by default the recommended one, on the whole cohort."""
    case, name = chosen(findings, method, model)
    if case.equation is None and case.study.model not in (OWN_REGRESSION, *case.estimators):
        raise InputError(f"The model is your own {case.study.model}, which is never stored. Pass it again from Python.")
    if holds := case.method(name).holds:
        text = f"The fitted {name} pipeline holds patient data ({holds}). Protect it as the cohort."
        warnings.warn(text, stacklevel=3)
    reader = Reader.of(case.cohort, case.study)
    if case.modelling:
        return pipeline_of(FinalFit(findings, case, name), reader)
    filler, notes = fitted_filler(case, name)
    return Pipeline(name, reader, filler if case.method(name).fills else None, None, tuple(notes), holds)


def pipeline_of(final: FinalFit, reader: Reader) -> Pipeline:
    cohort, method, wanted = final.case.cohort, final.method, final.case.study.threshold
    fitting, fitted = final.fitting(final.shrinkage)
    decisions = Decisions(
        fitted,
        event=final.modelling.outcome.definition,
        threshold=final.threshold(fitted),
        threshold_rule="stated" if isinstance(wanted, float) else str(wanted),
        needed=final.needed,
        imputed=tuple(j for j in cohort.predictors if j in final.needed and (method.fills or j not in cohort.targets)),
        rare_levels=final.rare_levels,
    )
    cautions = {
        j: f"The cohort has no gaps in {cohort.columns[j].name} to learn a flag from, so {method.name} acts as mode."
        for j in fitted.targets
        if method.flags_gaps and j not in flagged(fitted.strategy)
    }
    filler = fitted.filler if method.fills else None
    return Pipeline(method.name, reader, filler, decisions, tuple(final.notes(fitting)), method.holds, cautions)
