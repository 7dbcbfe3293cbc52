"""The figures in the tables of methods, masks and coefficients that would give a few patients away."""

import numpy as np
import pandas as pd

from .. import metrics
from ..cohort.disclosure import Disclosure
from ..disclosure.names import RARE
from ..disclosure.values import mean_tells, rests_on_few
from ..pipeline.shared_terms import SharedTerms

OF_INTERVALS = ["low", "high", "se", "p", "df", "fmi"]
"""The columns of a table of coefficients from which a standard error follows."""


def in_masks(disclosure: Disclosure, masks: pd.DataFrame) -> pd.DataFrame:
    cohort, counts = disclosure.cohort, disclosure.gaps
    by_outcome, of_outcome = ["in_events", "in_non_events"], ["mask_auc", "mask_p"]
    shown = {name: np.array(masks[name], float) for name in ("rate", "cells", "realised", *by_outcome, *of_outcome)}
    real, targets = np.isnan(shown["rate"]), masks["target"].to_numpy()
    small_by_outcome, few_deleted = np.zeros((2, len(masks)), dtype=bool)
    for j in cohort.targets if disclosure.hides else ():
        own, gaps = targets == cohort.columns[j].name, counts.missing[:, j]
        deleted = own & ~real
        small = np.full(len(masks), len(disclosure.outcome_groups) == 1)
        for name, group in zip(by_outcome, (cohort.events == 1, cohort.events == 0), strict=True):
            at_risk = np.where(real, disclosure.weights[group].sum(), disclosure.weights[group & ~gaps].sum())
            small |= disclosure.few(shown[name] * at_risk) | disclosure.few((1 - shown[name]) * at_risk)
        if not counts.is_exact_by_outcome(j):
            # Deleted values are a known share of the recorded ones, so exact figures would count the real gaps.
            small |= real
            for name in ("realised", *by_outcome):
                shown[name][deleted] = shown[name][deleted].round(2)
            shown["cells"][deleted] = disclosure.rounded(shown["cells"][deleted])
        small_by_outcome |= own & small
        few_deleted |= deleted & disclosure.few(shown["cells"])
        if not counts.is_exact(j):
            shown["cells"][own & real] = counts.of_column(j)
            shown["realised"][own & real] = counts.of_column(j) / len(cohort)
    for name in (*by_outcome, *of_outcome):
        shown[name][small_by_outcome] = np.nan
    for name in ("cells", "realised"):
        shown[name][few_deleted] = np.nan
    return masks.assign(**shown)


def in_scores(disclosure: Disclosure, scores: pd.DataFrame) -> pd.DataFrame:
    """In the summary or the replicates: shares of a few real gaps, and the share of patients who have none."""
    cohort, gaps = disclosure.cohort, disclosure.gaps.missing
    few = [cohort.columns[j].name for j in cohort.targets if disclosure.small(gaps[:, j])]
    judges = scores["metric"].map({name: metric.of for name, metric in metrics.METRICS.items()})
    hidden = (judges == "values") & scores["rate"].isna() & scores["target"].isin(few)
    scores = _without_exact_means(disclosure, _without_telling_means(disclosure, scores))
    if _coverage_tells(disclosure):
        size, value = int(np.isfinite(cohort.events).sum()), "mean" if "mean" in scores else "value"
        rounded = np.minimum(disclosure.rounded(scores[value] * size) / max(size, 1), 1)
        scores = scores.assign(**{value: scores[value].mask(judges == "coverage", rounded)})
    return scores[~hidden] if hidden.any() else scores


def _without_telling_means(disclosure: Disclosure, scores: pd.DataFrame) -> pd.DataFrame:
    """In a column that is 0 for all but one patient, the mean or an error, times the patients, is that one's value."""
    cohort, hidden = disclosure.cohort, np.zeros(len(scores), dtype=bool)
    errors = [name for name, metric in metrics.METRICS.items() if metric.error]
    for j in cohort.targets:
        column, values, names = cohort.columns[j], cohort.values[:, j], []
        if rests_on_few(disclosure, values):
            names = [*metrics.GROUP, *errors]
        elif not column.categorical and mean_tells(disclosure, values):
            names = [*metrics.GROUP]
        if names:
            hidden |= (scores["metric"].isin(names) & (scores["target"] == column.name)).to_numpy()
    return scores.assign(**{name: scores[name].mask(hidden) for name in _figures(scores) if hidden.any()})


def _without_exact_means(disclosure: Disclosure, scores: pd.DataFrame) -> pd.DataFrame:
    """Where a column's gaps may not be counted exactly, its completed mean and SD are rounded, as they count them."""
    cohort = disclosure.cohort
    for j in cohort.targets:
        if not (cohort.columns[j].categorical or disclosure.gaps.is_exact(j)):
            own = scores["metric"].isin(["completed_mean", "completed_sd"]) & scores["target"].eq(
                cohort.columns[j].name
            )
            sd = float(np.nanstd(cohort.values[:, j]))
            exact = scores.columns.intersection(["mean", "reference", "value"])
            scores = scores.assign(
                **{n: scores[n].mask(own, disclosure.blurred(scores[n], sd)) for n in exact if any(own)}
            )
    return scores


def _figures(scores: pd.DataFrame) -> pd.Index:
    return scores.select_dtypes(float).columns.drop("rate", errors="ignore")


def _coverage_tells(disclosure: Disclosure) -> bool:
    """Whether the patients with a gap in a target of the model are few: by themselves, or beside each target's gaps."""
    cohort = disclosure.cohort
    gaps = disclosure.gaps.missing[:, [j for j in cohort.targets if j in cohort.predictors]]
    any_gap = gaps.sum(axis=1) > 0
    suspects = [any_gap, ~any_gap, gaps.sum(axis=1) > 1, *gaps.T, *(any_gap & ~gaps.T)]
    return any(map(disclosure.small, suspects))


def in_coefficients(disclosure: Disclosure, terms: SharedTerms, coefficients: pd.DataFrame) -> pd.DataFrame:
    """Without the terms that rest on few patients, and without the intervals that show a few patients' outcomes."""
    shown = coefficients[~coefficients["term"].isin(terms.on_few())]
    no_interval = shown["term"].isin(terms.without_intervals())
    shown = shown.assign(**{name: shown[name].mask(no_interval) for name in shown.columns.intersection(OF_INTERVALS)})
    named = disclosure.redact.table(shown)
    return named[[RARE not in term for term in named["term"]]] if len(named) else named
