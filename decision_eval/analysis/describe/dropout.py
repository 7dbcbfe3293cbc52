"""What predicts a real gap: the logistic regression of dropout on the baseline variables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...cohort.disclosure import Disclosure
from ...disclosure import Gate
from ...imputers.base import Completed
from ...numerics.arrays import Bools, Floats, Ints
from ...numerics.ratios import wald_ratios
from ...numerics.regression import likelihood_ratio
from ...outcomes.logistic import Logistic
from ...pipeline.design import Design
from ...pipeline.formula import Factor
from ...pipeline.shared_terms import SharedTerms
from ..scores.subgroups import subgroups

FEWEST_DROPOUTS = 10
DROPOUT = ["target", "term", "odds_ratio", "low", "high", "p"]
DROPOUT += ["model_p", "patients", "missing", "penalised", "left_out"]


def dropout(disclosure: Disclosure, centre: str | None = None, targets: Sequence[int] | None = None) -> pd.DataFrame:
    """For each target with enough real gaps, the logistic regression of a gap on the baseline variables.

    Odds ratios are per unit, with Wald intervals. `model_p` is the likelihood-ratio test of all terms together. With a
    column of centres, patients are compared within theirs, lest a centre's habits be blamed on its kind of patient.
    `targets` are places among the cohort's columns, by default those of all its targets.
    """
    cohort, values = disclosure.cohort, disclosure.cohort.values
    centres = cohort.lookup(centre)[1].astype(int) if centre else np.zeros(len(values), dtype=int)
    if cohort.patients is not None:
        first_rows = np.unique(cohort.patients, return_index=True)[1]
        values, centres = values[first_rows], centres[first_rows]
    chosen = [j for j in cohort.targets if targets is None or j in targets]
    rows = [row for j in chosen for row in _dropout(disclosure, values, centres, j)]
    return pd.DataFrame(rows, columns=DROPOUT)


def gaps_by_centre(disclosure: Disclosure, centre: str | None) -> pd.DataFrame:
    """Each column's `share` of gaps in each centre. It is rounded, as the centres' counts add up to a known total.

    `differs` says whether the shares differ by more than chance, by a likelihood-ratio test at 1%.
    """
    cohort, rows = disclosure.cohort, []
    groups = [(name, among) for _, name, among in subgroups(disclosure, [centre] if centre else [])]
    gaps = np.isnan(cohort.values)
    for j in range(len(cohort.columns)) if len(groups) > 1 else ():
        if not disclosure.gaps.of_column(j) > 0:
            continue
        shares = np.zeros(len(gaps))
        for _, among in groups:
            shares[among] = gaps[among, j].mean()
        differs = likelihood_ratio(gaps[:, j] * 1.0, shares, len(groups) - 1) < 0.01
        for name, among in groups:
            share = Gate(disclosure.min_cell, disclosure.patients[among]).blurred(gaps[among, j].mean())
            rows.append((cohort.columns[j].name, name, round(float(share), 2), differs))
    return pd.DataFrame(rows, columns=["variable", "centre", "share", "differs"])


def _where_some_lack_it(gone: Bools, centres: Ints) -> Bools:
    """The rows of the centres that have patients with a gap and without. The others say nothing of who gets one."""
    with_gap, patients = np.bincount(centres, gone), np.bincount(centres)
    return np.asarray(((with_gap > 0) & (with_gap < patients))[centres])


def _dropout(disclosure: Disclosure, values: Floats, centres: Ints, target: int) -> Iterator[dict[str, Any]]:
    cohort, has_centres = disclosure.cohort, centres.any()
    informative = _where_some_lack_it(np.isnan(values[:, target]), centres)
    values, centres = values[informative], centres[informative]
    gone = np.isnan(values[:, target])
    if min(gone.sum(), (~gone).sum()) < max(FEWEST_DROPOUTS, disclosure.min_cell):
        return
    used, left_out, rows = _baseline(cohort, values, target)
    rows[rows] = _where_some_lack_it(gone[rows], centres[rows])
    if not used or min(gone[rows].sum(), (~gone[rows]).sum()) < disclosure.min_cell:
        return
    values = values[rows]
    design = Design.learn(cohort.columns, [(Factor(cohort.columns[j].name),) for j in used], values)
    x, y = design.matrix(Completed(values)), gone[rows].astype(float)
    varies = np.flatnonzero((np.ptp(x, axis=0) > 0) | (np.arange(x.shape[1]) == 0))
    names = [design.names[i] for i in varies]
    if len(names) < 2:
        return
    own_centre = np.unique(centres[rows], return_inverse=True)[1]
    by_centre = (own_centre[:, None] == np.arange(1, own_centre.max() + 1)) * 1.0
    adjusted = np.array([*(x[:, i] for i in varies), *by_centre.T]).T  # by column in memory, as the fit takes it
    try:
        model = Logistic(adjusted, y, [*names, *["centre"] * by_centre.shape[1]])
    except ValueError:
        return
    terms = int(np.linalg.matrix_rank(adjusted.T @ adjusted)) - 1 - by_centre.shape[1]
    centres_share = (np.bincount(own_centre, y) / np.bincount(own_centre))[own_centre]
    shown_count = disclosure.rounded if has_centres else disclosure.gaps.of_pattern
    shared = {
        "target": cohort.columns[target].name,
        "model_p": likelihood_ratio(y, model.risk(adjusted), terms, centres_share),
        "patients": int(shown_count(len(y))),
        "missing": int(shown_count(y.sum())),
        "penalised": bool(model.notes),
        "left_out": ", ".join(cohort.columns[j].name for j in left_out),
    }
    estimates, variances = (part[: len(names)] for part in model.estimates())
    # A ratio with its interval can be solved for the counts behind it, here of patients with and without a gap.
    by_dropout = Gate(disclosure.min_cell, np.arange(len(y)), y)
    hidden = np.isin(names, list(SharedTerms(by_dropout, design, values).without_intervals()))
    scale = np.array(design.scale)[varies]
    ratios = wald_ratios(np.where(hidden, np.nan, estimates) / scale, np.sqrt(variances) / scale)
    for term, ratio, low, high, p in list(zip(names, *ratios, strict=True))[1:]:
        yield shared | {"term": term, "odds_ratio": ratio, "low": low, "high": high, "p": p}


def _baseline(cohort: Cohort, values: Floats, target: int) -> tuple[list[int], list[int], Bools]:
    """The variables used, those left out, and the rows that have all the used ones.

    Nothing is imputed. A variable is left out if its gaps would bring the loss above a fifth of either group, or if
    the smaller group would have fewer than three patients per term. Baseline scores come first, then the fullest.
    """
    gaps, columns = np.isnan(values), cohort.columns
    groups = np.array([gaps[:, target], ~gaps[:, target]])
    candidates = [j for j, column in enumerate(columns) if j != target and column.visit == 0]
    used, rows, terms = [], np.ones(len(values), dtype=bool), 0
    gap_counts, needed = gaps.sum(axis=0).tolist(), 0.8 * groups.sum(axis=1)
    kept = _recorded_by_group(groups, gaps)  # by group, the rows that would be left if each variable were added
    room = _room_for_terms(kept, needed)
    for j in sorted(candidates, key=lambda j: (columns[j].score is None, gap_counts[j])):
        more = max(len(columns[j].levels) - 1, 1)
        if terms + more <= room[j]:
            used.append(j)
            leaving = rows & gaps[:, j]
            kept -= _recorded_by_group(groups[:, leaving], gaps[leaving])
            rows, terms, room = rows & ~leaving, terms + more, _room_for_terms(kept, needed)
    return sorted(used), sorted(set(candidates) - set(used)), rows


def _recorded_by_group(groups: Bools, gaps: Bools) -> Floats:
    """For each group, its rows in which each variable is recorded."""
    return groups.astype(float) @ (~gaps).astype(float)


def _room_for_terms(kept: Floats, needed: Floats) -> list[float]:
    """By variable, the terms that the rows `kept` with it allow. None, if a group keeps fewer than are `needed`."""
    return np.where((kept >= needed[:, None]).all(axis=0), np.floor(kept.min(axis=0) / 3), 0).tolist()
