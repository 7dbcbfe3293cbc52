"""The model's terms as estimates for this cohort: a multiple imputation with the outcome, pooled by Rubin's rules."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ..evaluation.case import Case
from ..imputers.base import Completed, History
from ..imputers.registry import FOR_ANALYSIS
from ..numerics.arrays import Floats
from ..numerics.rubin import degrees_of_freedom, fraction_of_missing_information, rubin
from ..numerics.threads import one_thread
from ..outcomes import Model
from ..pipeline.compatible import AnalysisDraws, draws_for_analysis
from ..pipeline.design import Design
from ..seeds import content_keys
from . import withheld
from .findings import Findings
from .group_estimates import group_estimates
from .stored import Stored

POOLED = ["term", "ratio", "low", "high", "p", "estimate", "se", "df", "fmi", "complete_cases", "draws"]
CHAINS = ["column", "statistic", "draw", "iteration", "value"]
MOST_CHAINS = 4
"""Columns whose chains are kept: those with the most gaps."""


def pooled(findings: Findings, stored: Stored) -> pd.DataFrame:
    """`ratio` is the odds or hazard ratio, `estimate` its logarithm, and `fmi` the fraction of missing information."""
    if not (analysis := _analysis(stored.developed)):
        return pd.DataFrame(columns=POOLED)
    return withheld.in_coefficients(findings.disclosure(stored.developed), analysis.terms)


def chains(findings: Findings, stored: Stored) -> pd.DataFrame:
    """The mean and SD of a column's imputed values as each chain ran. Levels count by their position."""
    analysis, cohort, parts = _analysis(stored.developed), stored.developed.cohort, []
    if analysis and len(analysis.terms) and (history := analysis.history) and history.means.shape[1] > 1:
        gaps, disclosure = np.isnan(cohort.values), findings.disclosure(stored.developed)
        # The draws for a few gaps would show single donors' values.
        shown = [j for j in history.columns if disclosure.weights[gaps[:, j]].sum() >= 2 * disclosure.min_cell]
        shown = [j for j in shown if not disclosure.mean_tells(cohort.values[:, j], ~gaps[:, j])]
        for j in sorted(shown, key=lambda j: -gaps[:, j].sum())[:MOST_CHAINS]:
            for statistic, table in (("mean", history.means), ("SD", history.sds)):
                values = table[..., history.columns.index(j)]
                draw, iteration = np.indices(values.shape).reshape(2, -1) + 1
                cells = cohort.columns[j].name, statistic, draw, iteration, values.ravel()
                parts.append(pd.DataFrame(dict(zip(CHAINS, cells, strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=CHAINS)


def of_groups(findings: Findings, stored: Stored) -> pd.DataFrame:
    return group_estimates(stored, findings.disclosure(stored))


def analysis_draws(case: Case, values: Floats, y: Floats | None, method: str = FOR_ANALYSIS) -> AnalysisDraws:
    """They do not depend on the order of the rows, so the cohort's file gets the draws that the report pools."""
    study, cohort = case.study, case.cohort
    order = np.argsort(content_keys(values if y is None else np.column_stack([values, y])), kind="stable")
    terms, y = case.terms if case.modelling and case.modelling.shrinks else (), None if y is None else y[order]
    draws = draws_for_analysis(
        cohort.columns,
        values[order],
        cohort.outcome,
        y,
        terms,
        method=method,
        parameters=study.parameters,
        seed=study.seed,
        log_scale=case.recipe.log_scale,
    )
    for table in draws.tables:  # one by one, as together they are twenty times the cohort
        table[order] = table.copy()
    return draws


@dataclass(frozen=True, eq=False)
class _Analysis:
    history: History | None
    terms: pd.DataFrame


_DONE: WeakKeyDictionary[Stored, _Analysis | None] = WeakKeyDictionary()


def _analysis(stored: Stored) -> _Analysis | None:
    if stored not in _DONE:
        try:
            _DONE[stored] = _analysed(stored) if stored.case.pools else None
        except ValueError:  # the model cannot be fitted, which the study's own failures say
            _DONE[stored] = None
    return _DONE[stored]


@one_thread()
def _analysed(stored: Stored) -> _Analysis:
    case, cohort = stored.case, stored.cohort
    outcome, y = cohort.outcome, cohort.y
    assert outcome and y is not None
    draws = analysis_draws(case, cohort.values, y)
    design, models = Design.learn(cohort.columns, case.terms, cohort.values), list[Model]()
    for values in draws.tables:
        x, outcomes = design.matrix(Completed(values)), outcome.of_draw(y, cohort.columns, values)
        models.append(outcome.fit(x, outcomes, design.names, like=models[0] if models else None))
    estimates, variances = np.array([model.estimates() for model in models]).transpose(1, 0, 2)
    scale = np.array(design.scale)
    estimate, variance, share = rubin(estimates / scale, variances / scale**2)
    degrees = degrees_of_freedom(len(models), share, max(len(cohort) - int(np.isfinite(estimate).sum()), 1))
    # Such standard errors take rows as independent, so they would be too small for repeated patients.
    se = np.sqrt(variance) * (1 if cohort.patients is None else np.nan)
    reach = stdtrit(degrees, 0.975) * se
    logs = {"ratio": estimate, "low": estimate - reach, "high": estimate + reach}
    logs["complete_cases"] = _complete_cases(stored, design) / scale
    columns: dict[str, Any] = {name: np.exp(np.clip(log, -700, 700)) for name, log in logs.items()}
    columns |= {"term": design.names, "estimate": estimate, "se": se, "df": degrees, "draws": len(models)}
    columns |= {"p": 2 * stdtr(degrees, -np.abs(estimate) / se), "fmi": fraction_of_missing_information(share, degrees)}
    terms = pd.DataFrame(columns)[POOLED][1:].dropna(subset="estimate").reset_index(drop=True)
    return _Analysis(draws.history, terms)


def _complete_cases(stored: Stored, design: Design) -> np.ndarray:
    """The coefficients from the rows that have every term. NaN if those are too few for a plain fit."""
    cohort = stored.cohort
    assert cohort.outcome and cohort.y is not None
    rows = stored.known & ~np.isnan(cohort.values[:, sorted(frozenset[int]().union(*design.sources))]).any(axis=1)
    events = cohort.events[rows]
    if min(events.sum(), (1 - events).sum()) >= max(2 * len(design.names), stored.study.min_cell):
        model = cohort.outcome.fit(design.matrix(Completed(cohort.values[rows])), cohort.y[rows], design.names)
        if not model.notes:
            return model.estimates()[0]
    return np.full(len(design.names), np.nan)
