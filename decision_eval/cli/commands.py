"""What the commands do and print. `cli.py` imports this only once a command runs."""

import sys
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import pandas as pd

from .. import api, metrics
from ..errors import InputError, RunError
from ..evaluation.folder import OUTPUTS
from ..evaluation.study import STORE, read_settings
from ..files.read import read_table
from ..files.write import write_table
from ..results import Results
from .preview import preview, reading_lines

UNFINISHED = "The run was interrupted. The command that started it finishes it."


def study_file(path: Path, **changes: Any) -> dict[str, Any]:
    return read_settings(path) | {name: value for name, value in changes.items() if value is not None}


def demo_settings(name: str) -> dict[str, Any]:
    folder = {"ich": "ich_discharge", "breast-cancer": "breast_cancer", "bounded": "bounded_outcomes"}[name]
    return read_settings(Path(str(resources.files("decision_eval.studies") / folder / "demo.toml")))


def run(settings: Mapping[str, Any], out: Path | None, jobs: int | None, scheduler: str | None, plan: bool) -> None:
    problems = [] if out or plan else ["No results folder is named. Give --out DIR."]
    try:
        study, cases = api.planned(None, settings)
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(*problems)
    for line in preview(cases, jobs) if plan else (line for case in cases for line in reading_lines(case)):
        print(line, flush=True)
    if out and not plan:
        try:
            show(api.carry_out(study, cases, out, jobs, scheduler, progress=True), out)
        except KeyboardInterrupt:
            print("Stopped. Finished work is kept, and the same command resumes.", file=sys.stderr)
            sys.exit(130)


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


def check(folder: Path, against: Path) -> None:
    outcome = api.load(folder).check(against)
    columns = [name for name in ("cohort", "target") if name in outcome.rows]
    columns += ["mechanism", "rate", "method", "metric", "value", "found", "difference", "tolerance", "status"]
    print(outcome.rows[columns].to_string(index=False, float_format="{:.4g}".format, na_rep="-"))
    print(outcome.tally())
    if not outcome:
        sys.exit(1)


def apply(
    verb: str, data: Path, folder: Path, method: str | None, output: Path, reading: dict[str, Any], **more: Any
) -> None:
    folder, output = folder.expanduser(), output.expanduser()
    results = api.load(folder)
    _protect(output, [data, *(folder / name for name in (STORE, *OUTPUTS)), results.study.data or data])
    pipeline = results.pipeline(method, filling=verb == "impute")
    table = read_table(data, pipeline.reading(data, reading))
    frame = getattr(pipeline, verb)(table, **reading, **more)
    write_table(frame, output, like=table)
    print(f"Method: {pipeline.method}, refitted on {len(pipeline.case.cohort):,} rows")
    for note in (*table.notes, *table.warnings, *pipeline.notes):
        print(f"Note: {note}")
    if verb == "predict" and (outcome := pipeline.case.cohort.outcome):
        learned = "" if isinstance(results.study.threshold, float) else f" ({results.study.threshold}, illustrative)"
        print(f"Event: {outcome.name} = {outcome.event}. Decision 1 from a risk of {pipeline.threshold:.4g}{learned}.")
    print(f"Wrote {output} (rows: {len(frame):,})")


def _protect(output: Path, inputs: Iterable[Path | str]) -> None:
    for path in (Path(path).expanduser() for path in inputs):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"The output {output} is {path}, which is never overwritten. Name another file.")
