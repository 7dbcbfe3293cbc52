"""Which method the final pipeline uses: the one asked for, or else the recommended one."""

import warnings
from dataclasses import replace
from typing import Any

from ..errors import InputError, unknown
from ..evaluation.case import Case
from ..evaluation.estimators import named
from ..evaluation.obstacles import unsuitable
from ..imputers.registry import METHODS
from .findings import Findings


def chosen(findings: Findings, method: Any = None, model: Any = None) -> tuple[Case, str]:
    """The case to fit, with a user's own `method` and `model` if they are estimators, and the method's name."""
    if len(findings.cohorts) > 1:
        raise InputError("This study has several cohorts, so no one pipeline. Run a study of the cohort that you want.")
    case = findings.developed.case
    given, estimators = named({"methods": None if method is None else [method], "model": model})
    name = recommended(findings) if method is None else given["methods"][0]
    if model is not None and given["model"] != case.study.model:
        raise InputError(
            f"The study's model is {case.study.model}, not {given['model']}. Pass the one that it evaluated."
        )
    case = replace(case, estimators={**case.estimators, **estimators}) if estimators else case
    if name not in METHODS and name not in case.estimators:
        own = f"Method {name!r} is your own imputer, which is never stored. Pass it again from Python."
        raise InputError(own if name in case.methods else unknown("method", name, case.methods))
    if name in METHODS and (reason := unsuitable(case, METHODS[name])):
        raise InputError(f"Method {name!r} does not suit this study. {reason}")
    if name not in findings.cohorts[0].case.methods or case.study.protocol == "apparent":
        warnings.warn(f"This study did not evaluate {name} on new patients.", stacklevel=4)
    return case, name


def recommended(findings: Findings) -> str:
    if (verdict := findings.verdict()).method is None:
        methods = ", ".join(findings.cohorts[0].case.methods)
        raise InputError(f"The study recommends no method. Choose one with --method: {methods}. {verdict.text}")
    return verdict.method
