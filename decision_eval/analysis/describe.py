"""The cohort itself: its patients by group, its real gaps, and what predicts them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, gammaln, ndtr, ndtri

from ..cohort.cohort import Cohort
from ..columns import Column
from ..imputers.base import Completed
from ..numerics.arrays import Bools, Floats
from ..numerics.regression import likelihood_ratio
from ..outcomes.logistic import Logistic
from ..pipeline.design import Design
from ..pipeline.formula import Factor
from .stored import SMALLEST_GROUP

FEWEST_DROPOUTS = 10
DESCRIBED = ["variable", "level", "group", "patients", "n", "count", "share", "mean", "sd", "median", "p25", "p75"]
DESCRIBED += ["test", "p"]
DROPOUT = [
    "target",
    "term",
    "odds_ratio",
    "low",
    "high",
    "p",
    "model_p",
    "patients",
    "missing",
    "penalised",
    "left_out",
]


def by_outcome(cohort: Cohort) -> pd.DataFrame:
    """Each variable in patients without and with the event; with no outcome, in everyone."""
    if cohort.y is None or cohort.outcome is None:
        return _described(cohort, {"All": np.ones(len(cohort), dtype=bool)})
    frame = _described(cohort, {"No event": cohort.y == 0, "Event": cohort.y == 1})
    if cohort.outcome.derived_from:  # the score defines the groups
        frame.loc[frame["variable"] == cohort.columns[cohort.targets[-1]].name, ["test", "p"]] = "", np.nan
    return frame


def by_gaps(cohort: Cohort) -> pd.DataFrame:
    """Each variable, and the outcome, in complete and in incomplete patients."""
    incomplete = np.isnan(cohort.values).sum(axis=1) > 0
    return _described(cohort, {"Complete": ~incomplete, "Incomplete": incomplete}, with_outcome=True)


def real_gaps(cohort: Cohort) -> pd.DataFrame:
    """The columns with real gaps, most first."""
    frame = pd.DataFrame({"variable": [c.name for c in cohort.columns], "gaps": np.isnan(cohort.values).sum(axis=0)})
    frame = frame.assign(share=frame["gaps"] / len(cohort), is_target=frame.index.isin(cohort.targets))
    return frame[frame["gaps"] > 0].sort_values("gaps", ascending=False, kind="stable")


def gap_patterns(cohort: Cohort, most: int = 10) -> pd.DataFrame:
    """The commonest sets of columns that are missing together. The rest are pooled in a last row, as None."""
    gaps = np.isnan(cohort.values)
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True)
    shown = [k for k in np.argsort(-counts, kind="stable")[:most] if counts[k] >= SMALLEST_GROUP]
    rows: list[tuple[tuple[str, ...] | None, int]] = [
        (tuple(cohort.columns[j].name for j in np.flatnonzero(gaps[first[k]])), counts[k]) for k in shown
    ]
    rows += [(None, rest)] if (rest := len(cohort) - int(counts[shown].sum())) else []
    return pd.DataFrame([(*row, row[1] / len(cohort)) for row in rows], columns=["missing", "patients", "share"])


def _described(cohort: Cohort, groups: Mapping[str, Bools], with_outcome: bool = False) -> pd.DataFrame:
    variables = list(zip(cohort.columns, cohort.values.T, strict=True))
    if with_outcome and cohort.outcome and cohort.y is not None and not cohort.outcome.derived_from:
        variables.insert(0, (Column(cohort.outcome.name, "binary", ("no event", "event")), cohort.y))
    rows = []
    for column, values in variables:
        samples = [values[among & ~np.isnan(values)] for among in groups.values()]
        # Several rows of one patient are not independent, and these tests would overstate the evidence.
        testable = len(samples) == 2 and min(map(len, samples)) >= SMALLEST_GROUP and cohort.patients is None
        test, p = _test(column, *samples) if testable else ("", np.nan)
        for (group, among), sample in zip(groups.items(), samples, strict=True):
            here = {"variable": column.name, "group": group, "patients": int(among.sum()), "n": len(sample)}
            rows += [here | {"test": test, "p": p} | summary for summary in _summaries(column, sample)]
    return pd.DataFrame(rows, columns=DESCRIBED)


def _summaries(column: Column, sample: Floats) -> Iterator[dict[str, Any]]:
    if len(sample) < SMALLEST_GROUP:
        yield from ({"level": level} for level in column.levels or [""])
    elif column.categorical:
        for level, count in zip(column.levels, _counts(column, sample), strict=True):
            yield {"level": level, "count": count, "share": count / len(sample)}
    else:
        quartiles = dict(zip(("p25", "median", "p75"), np.quantile(sample, [0.25, 0.5, 0.75]), strict=True))
        yield {"level": "", "mean": sample.mean(), "sd": sample.std(ddof=1), **quartiles}


def _counts(column: Column, sample: Floats) -> np.ndarray:
    return np.bincount(sample.astype(int), minlength=len(column.levels))


def _test(column: Column, first: Floats, second: Floats) -> tuple[str, float]:
    if np.ptp(np.concatenate([first, second])) == 0:
        return "", np.nan
    if not column.categorical:
        return "Mann-Whitney", _rank_sum(first, second)
    counts = np.array([_counts(column, first), _counts(column, second)])
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    if counts.shape[1] == 2 and expected.min() < 5:
        return "Fisher", _fisher(counts)
    p = float(chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / expected).sum()))
    return "chi-square" if expected.min() >= 5 else "chi-square, sparse", p


def _rank_sum(first: Floats, second: Floats) -> float:
    """Two-sided, by the normal approximation with corrections for ties and continuity."""
    _, places, ties = np.unique(np.concatenate([first, second]), return_inverse=True, return_counts=True)
    a, b, n = len(first), len(second), len(places)
    excess = (np.cumsum(ties) - (ties - 1) / 2)[places[:a]].sum() - a * (n + 1) / 2
    variance = a * b / 12 * (n + 1 - (ties.astype(float) ** 3 - ties).sum() / (n * (n - 1)))
    return min(float(2 * ndtr((0.5 - abs(excess)) / np.sqrt(variance))), 1.0)


def _fisher(counts: np.ndarray) -> float:
    """Two-sided: the chance of all tables with these margins that are no likelier than this one."""
    (top, bottom), left = counts.sum(axis=1), counts[:, 0].sum()
    k = np.arange(max(0, left - bottom), min(top, left) + 1)
    logs = -gammaln(np.array([k, top - k, left - k, bottom - left + k]) + 1).sum(axis=0)
    chances = np.exp(logs - logs.max())
    return float(chances[chances <= chances[counts[0, 0] - k[0]] * (1 + 1e-7)].sum() / chances.sum())


def dropout(cohort: Cohort) -> pd.DataFrame:
    """For each target with enough real gaps, the logistic regression of a gap on the baseline variables.

    Odds ratios are per unit, with Wald intervals. `model_p` is the likelihood-ratio test of all terms together.
    """
    values = cohort.values
    if cohort.patients is not None:
        values = values[np.unique(cohort.patients, return_index=True)[1]]
    return pd.DataFrame([row for j in cohort.targets for row in _dropout(cohort, values, j)], columns=DROPOUT)


def _dropout(cohort: Cohort, values: Floats, target: int) -> Iterator[dict[str, Any]]:
    gone = np.isnan(values[:, target])
    if min(gone.sum(), (~gone).sum()) < FEWEST_DROPOUTS:
        return
    used, left_out, rows = _baseline(cohort, values, target)
    if not used:
        return
    design = Design(cohort.columns, [(Factor(cohort.columns[j].name),) for j in used], values[rows])
    x, y = design.matrix(Completed(values[rows])), gone[rows].astype(float)
    varies = np.flatnonzero((np.ptp(x, axis=0) > 0) | (np.arange(x.shape[1]) == 0))
    x, names = x[:, varies], [design.names[i] for i in varies]
    if len(names) < 2:
        return
    try:
        model = Logistic(x, y, names)
    except ValueError:
        return
    shared = {
        "target": cohort.columns[target].name,
        "model_p": likelihood_ratio(y, model.risk(x), int(np.linalg.matrix_rank(x.T @ x)) - 1),
        "patients": len(y),
        "missing": int(y.sum()),
        "penalised": bool(model.notes),
        "left_out": ", ".join(cohort.columns[j].name for j in left_out),
    }
    estimates, variances = model.estimates()
    for term, b, se, scale in list(zip(names, estimates, np.sqrt(variances), design.scale[varies], strict=True))[1:]:
        ratio, low, high = np.exp(np.clip((b + ndtri([0.5, 0.025, 0.975]) * se) / scale, -700, 700))
        yield shared | {"term": term, "odds_ratio": ratio, "low": low, "high": high, "p": 2 * ndtr(-abs(b) / se)}


def _baseline(cohort: Cohort, values: Floats, target: int) -> tuple[list[int], list[int], Bools]:
    """The variables used, those left out, and the rows that have all the used ones.

    Nothing is imputed. A variable is left out if its gaps would bring the loss above a fifth of either group, or if
    the smaller group would have fewer than three patients per term. Baseline scores come first, then the fullest.
    """
    gaps, columns = np.isnan(values), cohort.columns
    groups = np.array([gaps[:, target], ~gaps[:, target]])
    candidates = [j for j, column in enumerate(columns) if j != target and column.visit == 0]
    used, rows, terms = [], np.ones(len(values), dtype=bool), 0
    for j in sorted(candidates, key=lambda j: (columns[j].score is None, gaps[:, j].sum())):
        kept, more = (groups & rows & ~gaps[:, j]).sum(axis=1), max(len(columns[j].levels) - 1, 1)
        if (kept >= 0.8 * groups.sum(axis=1)).all() and 3 * (terms + more) <= kept.min():
            used.append(j)
            rows, terms = rows & ~gaps[:, j], terms + more
    return sorted(used), sorted(set(candidates) - set(used)), rows
