"""The cohort itself, as far as it may be shared: how it was read, its patients by group, and its real gaps."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...cohort.disclosure import Disclosure
from ...columns import Column
from ...disclosure.levels import RARER_LEVELS, codes_of, pool_label, pools
from ...disclosure.values import mean_tells, quantiles, usual_range
from ...files.table import listed
from ...numerics.arrays import Bools, Floats
from ...numerics.classical_tests import chi_square, expected_counts, fisher, mann_whitney

DESCRIBED = ["variable", "level", "group", "patients", "n", "count", "share", "mean", "sd", "median", "p25", "p75"]
DESCRIBED += ["test", "p"]


def reading(disclosure: Disclosure) -> pd.DataFrame:
    """Each column of the user's file: its role, what it was read as, and its gaps."""
    cohort, rows = disclosure.cohort, []
    parts: dict[str, dict[str, tuple[Column, Floats]]] = {}
    for columns, table in ((cohort.side_columns, cohort.side_values), (cohort.columns, cohort.values)):
        for j, column in enumerate(columns):  # a score of long data has become a column per visit
            parts.setdefault(str(column.score) if column.time else column.name, {})[column.name] = column, table[:, j]
    for read in cohort.reading.for_sharing().columns:
        used = list(parts.get(read.name, {}).values())
        gaps = sum(_gaps(disclosure, *part) for part in used) if used else read.gaps
        read_as = _read_as(disclosure, *used[0]) if used else read.read_as
        hidden = np.isnan(gaps) or disclosure.few(gaps)
        rows.append((read.name, read.role, read_as, *((np.nan, ()) if hidden else (gaps, read.missing_tokens))))
    return pd.DataFrame(rows, columns=["column", "role", "read_as", "gaps", "missing_tokens"])


def _gaps(disclosure: Disclosure, column: Column, values: Floats) -> float:
    columns = disclosure.cohort.columns
    return disclosure.gaps.of_column(columns.index(column)) if column in columns else disclosure.count(np.isnan(values))


def _read_as(disclosure: Disclosure, column: Column, values: Floats) -> str:
    if column.categorical:
        rare = disclosure.rare_levels.get(column, frozenset())
        named = [level for level in column.levels if level not in rare]
        levels = " < ".join(named) if column.kind == "ordinal" else listed(named, 12)
        return f"{column.kind}: " + ", and ".join(filter(None, [levels, RARER_LEVELS if rare else ""]))
    text = str(column.kind)
    if usual := usual_range(disclosure, values):
        text += f": {usual[1]:.4g} to {usual[2]:.4g} (percentiles {usual[0]} to {100 - usual[0]}"
        text += f", at visit {column.time})" if column.time else ")"
    return text + (f", within the bounds {column.bounds[0]:g} to {column.bounds[1]:g}" if column.bounds else "")


def by_outcome(disclosure: Disclosure) -> pd.DataFrame:
    """Each variable in patients without and with the event; with no outcome or few events, in everyone."""
    cohort, groups = disclosure.cohort, disclosure.outcome_groups
    if cohort.outcome is None or len(groups) == 1:
        return _described(disclosure, {"All": groups[0]})
    # The groups' exact sizes would give away a small number of unknown outcomes.
    exact = not disclosure.small(np.isnan(cohort.events))
    frame = _described(disclosure, dict(zip(cohort.outcome.group_names, groups[:2], strict=True)), exact)
    frame.loc[frame["variable"].isin(cohort.outcome.derived_from), ["test", "p"]] = "", np.nan  # it defines the groups
    return frame


def by_gaps(disclosure: Disclosure) -> pd.DataFrame:
    """The outcome and each variable, in complete and in incomplete patients."""
    incomplete = disclosure.gaps.incomplete
    if not disclosure.count(incomplete) > 0:
        return pd.DataFrame(columns=DESCRIBED)
    groups = {"Complete": ~incomplete, "Incomplete": incomplete}
    return _described(disclosure, groups, not disclosure.gaps.has_rare_pattern, *_outcome(disclosure))


def overall(disclosure: Disclosure, label: str) -> pd.DataFrame:
    """The outcome and each variable in everyone, as one group with this label."""
    return _described(disclosure, {label: np.ones(len(disclosure.cohort), dtype=bool)}, True, *_outcome(disclosure))


def _outcome(disclosure: Disclosure) -> Iterator[tuple[Column, Floats]]:
    """As a variable, unless a column of the cohort already stands for it."""
    if (outcome := disclosure.cohort.outcome) and not outcome.derived_from:
        yield Column(outcome.name, "binary", tuple(map(str.lower, outcome.group_names))), disclosure.cohort.events


def real_gaps(disclosure: Disclosure) -> pd.DataFrame:
    """The columns with real gaps, most first."""
    cohort, gaps = disclosure.cohort, np.isnan(disclosure.cohort.values)
    rows = [
        (cohort.columns[j].name, disclosure.gaps.of_column(j), j in cohort.targets)
        for j in np.flatnonzero(gaps.any(axis=0)).tolist()
    ]
    frame = pd.DataFrame(rows, columns=["variable", "gaps", "is_target"])
    return frame.assign(share=frame["gaps"] / len(cohort)).sort_values("gaps", ascending=False, kind="stable")


def gap_patterns(disclosure: Disclosure, most: int = 10) -> pd.DataFrame:
    """The commonest sets of columns that are missing together. The rest are pooled in a last row, as None."""
    cohort, pattern = disclosure.cohort, disclosure.gaps.patterns
    counts, common = np.bincount(pattern), ~disclosure.few(np.bincount(pattern, disclosure.weights))
    shown = [k for k in np.argsort(-counts, kind="stable") if common[k]][:most]
    rows: list[tuple[tuple[str, ...] | None, float]] = [
        (
            tuple(cohort.columns[j].name for j in np.flatnonzero(np.isnan(cohort.values[(pattern == k).argmax()]))),
            counts[k],
        )
        for k in shown
    ]
    if (rest := ~np.isin(pattern, shown)).any():
        rows.append((None, np.nan if disclosure.small(rest) else rest.sum()))
    frame = pd.DataFrame(
        [(missing, disclosure.gaps.of_pattern(count)) for missing, count in rows], columns=["missing", "patients"]
    )
    return frame.assign(share=frame["patients"] / len(cohort))


def _described(
    disclosure: Disclosure, groups: Mapping[str, Bools], exact: bool = True, *first: tuple[Column, Floats]
) -> pd.DataFrame:
    cohort = disclosure.cohort
    rows = [row for column, values in first for row in _variable(disclosure, column, values, groups, exact, True)]
    for j, column in enumerate(cohort.columns):
        rows += _variable(disclosure, column, cohort.values[:, j], groups, exact, not disclosure.gaps.is_close(j))
    return pd.DataFrame(rows, columns=DESCRIBED)


def _variable(
    disclosure: Disclosure,
    column: Column,
    values: Floats,
    groups: Mapping[str, Bools],
    exact_sizes: bool,
    exact_gaps: bool,
) -> Iterator[dict[str, Any]]:
    """Its counts are rounded unless both the groups' sizes and its own gaps may be known exactly."""
    exact = exact_sizes and exact_gaps

    def shown_count(count: Any, exact: bool = exact) -> float:
        return int(count) if exact else disclosure.rounded(count)

    codes, gap, recorded = codes_of(column, values), max(len(column.levels), 1), ~np.isnan(values)
    pooled = pools(disclosure, codes, gap, column.kind == "ordinal", list(groups.values()))
    gaps_apart, samples = [gap] in pooled, [among & recorded for among in groups.values()]
    in_cohort = np.bincount(codes, minlength=gap + 1)
    levels = [pool for pool in pooled if pool != [gap] and in_cohort[pool].any()]
    if column.categorical:  # a test of the true counts would give away those that were pooled or rounded
        shown, testable = any(len(pool) == 1 for pool in levels) or len(levels) > 1, exact and len(pooled) == gap + 1
    else:  # and one group's mean, with the whole cohort's, would give away the other's
        shown = testable = not any(mean_tells(disclosure, values, rows) for rows in samples)
    # Several rows of one patient are not independent, and these tests would overstate the evidence.
    testable = testable and len(samples) == 2 and all(map(np.any, samples)) and disclosure.cohort.patients is None
    test, p = _test(column, *(values.compress(rows) for rows in samples)) if testable else ("", np.nan)
    for (group, among), rows in zip(groups.items(), samples, strict=True):
        in_group = np.bincount(codes, among, gap + 1)
        patients = shown_count(in_group.sum(), exact_sizes)
        n = patients - shown_count(in_group[gap]) if exact_sizes else shown_count(in_group[:gap].sum())
        n = n if gaps_apart else np.nan
        here = {"variable": column.name, "group": group, "patients": patients, "n": n, "test": test, "p": p}
        if shown and column.categorical:
            counts = [shown_count(in_group[pool].sum()) for pool in levels]
            for pool, found in zip(levels, counts, strict=True):
                share = found / sum(counts) if any(counts) else np.nan
                yield here | {
                    "level": pool_label(disclosure, pool, codes, column.levels),
                    "count": found,
                    "share": share,
                }
        else:
            numbers = _numbers(disclosure, values, rows, exact and gaps_apart) if shown and rows.sum() > 1 else {}
            yield here | {"level": ""} | numbers


def _numbers(disclosure: Disclosure, values: Floats, rows: Bools, exact: bool) -> dict[str, float]:
    sample = values.compress(rows)
    mean, sd = sample.mean(), sample.std(ddof=1)
    if not exact and disclosure.hides and sd > 0:  # all the digits of a mean would show its denominator
        mean, sd = np.round([mean, sd], 2 - int(np.floor(np.log10(sd))))
    quartiles = quantiles(disclosure, values, [0.25, 0.5, 0.75], rows)
    return {"mean": mean, "sd": sd} | dict(zip(("p25", "median", "p75"), quartiles, strict=True))


def _test(column: Column, first: Floats, second: Floats) -> tuple[str, float]:
    if np.ptp(np.concatenate([first, second])) == 0:
        return "", np.nan
    if not column.categorical:
        return "Mann-Whitney", mann_whitney(first, second)
    counts = np.array([np.bincount(sample.astype(int), minlength=len(column.levels)) for sample in (first, second)])
    counts = counts[:, counts.any(axis=0)]
    sparse = expected_counts(counts).min() < 5
    if sparse and counts.shape[1] == 2:
        return "Fisher", fisher(counts)
    return "chi-square, sparse" if sparse else "chi-square", chi_square(counts)
