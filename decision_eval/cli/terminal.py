"""A finished study, as the terminal shows it."""

from pathlib import Path

import pandas as pd

from .. import metrics
from ..errors import RunError
from ..results import Results

UNFINISHED = "The run was interrupted. The command that started it finishes it."


def show(results: Results, folder: Path) -> None:
    summary, failures = results.summary(), results.failures()
    for (method, cause), count in failures.groupby(["method", "cause"])["count"].sum().items():
        print(f"Failed: {method}, in {count} replicates. {cause}")
    if not summary["n"].any():
        raise RunError(
            f"No method gave a usable result. See {folder / 'report.html'}." if results.complete else UNFINISHED
        )
    print(f"\n{_short_table(summary)}\n\n{results.verdict().text}\n\nReport: {folder / 'report.html'}")


def _short_table(summary: pd.DataFrame) -> str:
    shown = [*metrics.HEADLINE, "brier", "decisions_changed"]
    shown += (
        ["mae", "rmse", "misclassified"]
        if summary["target"].nunique() == 1 or "auc" not in summary["metric"].values
        else []
    )
    rows = summary[summary["metric"].isin(shown) & (summary["method"] != "complete-case")]
    if rows.empty:
        rows = summary[summary["metric"].isin(metrics.GROUP)]
    rows = rows.assign(column=rows["metric"])
    if rows["target"].nunique() > 1:
        rows["column"] += " " + rows["target"]
    table = rows.groupby(["method", "column"], sort=False)["mean"].mean().unstack(sort=False)
    table = table.reindex(index=rows["method"].unique(), columns=rows["column"].unique())
    if rows["reference"].notna().any():
        table = pd.concat([rows.groupby("column")["reference"].mean().to_frame("reference").T[table.columns], table])
    text = table.rename_axis(index=None, columns=None).to_string(float_format="{:.4f}".format, na_rep="-")
    return f"Means over all scenarios and replicates\n{text}"
