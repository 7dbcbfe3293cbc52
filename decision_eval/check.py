"""Regression tests: a study's means against expected values."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .data.read import read_table
from .data.spec import CohortSpec
from .data.text import text_of
from .errors import InputError, RunError
from .records import REFERENCE

if TYPE_CHECKING:
    from .results import Results

KEYS = ["mechanism", "rate", "method", "metric"]
AGREES, DRIFT, ABSENT, MISPRINT = "agrees", "drift", "absent", "misprint"
_NO = ("", "no", "n", "false", "0", "na", "-")


@dataclass(frozen=True, eq=False)
class Check:
    rows: pd.DataFrame
    """The expected rows, with `found`, `mcse`, `difference` and `status`: agrees, drift, absent or misprint."""

    def __bool__(self) -> bool:
        return set(self.rows["status"]) - {MISPRINT} == {AGREES}

    def tally(self) -> str:
        counts = self.rows["status"].value_counts()
        text = f"{counts.get(AGREES, 0)} agree, {counts.get(DRIFT, 0)} drift, {counts.get(ABSENT, 0)} absent"
        return text + (f", {counts[MISPRINT]} left out as misprints" if MISPRINT in counts else "")

    def __repr__(self) -> str:
        failed = self.rows[self.rows["status"].isin([DRIFT, ABSENT])]
        return f"Check: {self.tally()}" + (f"\n{failed.to_string(index=False)}" if len(failed) else "")


def read_expected(source: pd.DataFrame | str | Path) -> pd.DataFrame:
    try:
        table = read_table(source, CohortSpec())
    except InputError as error:
        causes = " ".join(f"{problem.split('. ')[0]}." for problem in error.problems)
        raise InputError(f"{causes} Give a CSV file with the columns {','.join(KEYS)},value,tolerance.") from None
    cells = {name.lower(): table.column(name).map(text_of, na_action="ignore") for name in table.headers}
    frame = pd.DataFrame(
        {name: [c.strip() if isinstance(c, str) else "" for c in own] for name, own in cells.items()}, dtype=str
    )
    if absent := [name for name in (*KEYS, "value", "tolerance") if name not in frame]:
        raise InputError(
            f"{table.name} lacks the columns {', '.join(absent)}. It needs {','.join(KEYS)},value,tolerance."
        )
    problems = [] if len(frame) else [f"{table.name} has no rows, so nothing could be checked. Add expected values."]
    for name in ("rate", "value", "tolerance"):
        numbers = pd.to_numeric(frame[name].str.replace(",", "."), errors="coerce")
        bad = ~np.isfinite(numbers) & ((name != "rate") | ~frame[name].isin(["", "NA"]))
        bad |= (numbers < 0) & (name != "value")
        remedy = "Give a number." if name == "value" else "Give a number, 0 or more."
        problems += [
            f"{table.name}, row {table.lines[r]}: {name} is {frame[name][r]!r}. {remedy}" for r in frame.index[bad]
        ]
        frame[name] = numbers.astype(float)
    if problems:
        raise InputError(*problems)
    return frame


def check(results: "Results", expected: pd.DataFrame | str | Path) -> Check:
    if not results.complete:
        raise RunError("The run was interrupted, so it cannot be checked. The command that started it finishes it.")
    rows, summary = read_expected(expected), results.summary()
    references = (
        summary[summary["method"] != "complete-case"].dropna(subset="reference").sort_values("n", ascending=False)
    )
    references = references.drop_duplicates(["mechanism", "rate", "metric", "cohort", "target"])
    summary = pd.concat([summary, references.assign(method=REFERENCE, mean=references["reference"], mcse=np.nan)])
    keys = KEYS + [name for name in ("cohort", "target") if name in rows]
    found = summary[[*keys, "mean", "mcse"]].rename(columns={"mean": "found"}).astype({"rate": float, "found": float})
    rows = rows.drop(columns=["found", "mcse"], errors="ignore").assign(rate=rows["rate"].round(9))
    merged = rows.merge(found.assign(rate=found["rate"].round(9)), on=keys, how="left")
    if len(merged) > len(rows):
        raise InputError("Some expected rows fit several cohorts or targets. Add the columns cohort and target.")
    merged["difference"] = merged["found"] - merged["value"]
    misprint = ~merged["misprint"].str.lower().isin(_NO) if "misprint" in merged else np.zeros(len(merged), dtype=bool)
    agrees = merged["difference"].abs() <= merged["tolerance"] + 1e-10  # summary.csv has ten decimals
    merged["status"] = np.select([misprint, merged["found"].isna(), agrees], [MISPRINT, ABSENT, AGREES], DRIFT)
    return Check(merged)
