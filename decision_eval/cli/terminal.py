"""A finished study, as the terminal shows it."""

import textwrap
from functools import partial
from pathlib import Path

import pandas as pd

from .. import metrics
from ..analysis.verdict.verdict import Verdict
from ..errors import RunError
from ..report.destination import MANUSCRIPT
from ..report.trial_words import amount, arm_name, outcome_name, p_value
from ..report.words import series
from ..results import Results
from ..store.records import REFERENCE
from ..trial_results import TrialResults
from .spelling import in_flags

UNFINISHED = "The run was interrupted. The command that started it finishes it."
WIDTH = 100
_ROW = ["cohort", "mechanism", "rate", "method", "metric", "target"]


def show(results: Results, folder: Path) -> None:
    summary, failures = results.summary(), results.failures()
    for (method, cause), count in failures.groupby(["method", "cause"])["count"].sum().items():
        print(f"Failed: {method}, in {count} replicates. {cause}")
    if not summary["n"].any():
        raise RunError(
            f"No method gave a usable result. See {folder / 'report.html'}." if results.complete else UNFINISHED
        )
    answers = [f"{row.heading}: {row.text}" for row in results.answers().itertuples()]
    if results.study.develop:
        lines = [*(f"Warning: {text}" for text in results.verdict().warnings), *(answers or [results.verdict().text])]
        print("", *map(_wrapped, lines), f"\nReport: {folder / 'report.html'}", sep="\n")
        print(f"Manuscript: {folder / MANUSCRIPT}")
        return
    print(f"\n{_short_table(results)}\n\n{_answers(results.verdict())}")
    print(*map(_wrapped, answers), f"\nReport: {folder / 'report.html'}", sep="\n")


def show_trial(results: TrialResults, folder: Path) -> None:
    facts, effects = results.tables.facts, results.effects()
    for arm, rows in effects[effects["visit"] == facts.primary].groupby("arm", sort=False):
        print(f"\n{outcome_name(facts)}: {arm_name(facts, str(arm))} minus {arm_name(facts, facts.arms[0])}")
        table = rows.set_index("assumption")[["estimate", "se", "se_anchored", "low", "high", "p"]]
        forms = dict.fromkeys(table.columns, partial(amount, facts)) | {"p": p_value}
        print(table.rename_axis(index=None).to_string(formatters=forms, na_rep="-").replace("−", "-"), end="\n\n")
        if controlled := [f"{row.assumption} is {row.shown}" for row in rows.itertuples() if row.shown != "exact"]:
            advice = "--min-cell 1 gives the exact figures."
            print(_wrapped(f"So as not to tell of a few dropouts, {series(controlled)}. {advice}"), end="\n\n")
        for heading, text in results.answers(str(arm)).items():
            print(_wrapped(f"{heading}{'' if heading.endswith('?') else ':'} {text}".replace("−", "-")))
    print(f"\nReport: {folder / 'report.html'}")


def _answers(verdict: Verdict) -> str:
    """The same as the report's first screen."""
    answers = [f"{heading}: {text}" for heading, text in verdict.words.by_heading().items()] if verdict.words else []
    return "\n".join(map(_wrapped, [*(f"Warning: {text}" for text in verdict.warnings), *(answers or [verdict.text])]))


def _short_table(results: Results) -> str:
    """The figures that the verdict rests on, with each method's standing."""
    rows, verdict, notes = results.summary(), results.verdict(), []
    if not results.study.gaps_persist and len(redrawn := results.redrawn()):
        means = rows[_ROW].merge(redrawn, how="left", on=_ROW, indicator=True)
        rows["mean"] = means["mean"].where(means["_merge"] == "both", rows["mean"])
        notes.append("Where deleting gave the outcome away, new patients' gaps were redrawn at random.")
    for stored in results.cohorts:  # such a method's figures are of other patients
        partial = [name for name in stored.plan.methods if not stored.plan.decides_for_everyone(name)]
        rows = rows[(rows["cohort"] != stored.label) | ~rows["method"].isin(partial)]
    table = _means(rows, verdict.metric.split("+"))
    if verdict.standings:
        standings = {s.method: s.status + ", recommended" * (s.method == verdict.method) for s in verdict.standings}
        table["standing"] = table.index.map(standings).fillna("")
    reasons = pd.Series({s.method: s.reason for s in verdict.standings}, dtype=object).dropna()
    notes += [f"Not ranked: {', '.join(own.index)}. {reason}" for reason, own in reasons.groupby(reasons, sort=False)]
    text = table.rename_axis(index=None, columns=None).to_string(float_format="{:.4f}".format, na_rep="-")
    return "\n".join(["Means over all scenarios and replicates", text, *map(_wrapped, notes)])


def _means(summary: pd.DataFrame, judged_by: list[str]) -> pd.DataFrame:
    shown = [*metrics.HEADLINE, "brier", "decisions_changed"]
    if summary["target"].nunique() == 1 or not summary["metric"].isin(shown).any():
        shown += ["mae", "rmse", "misclassified"]
    rows = summary[summary["metric"].isin([*shown, *judged_by])]
    if rows.empty:
        rows = summary[summary["metric"].isin(metrics.GROUP)]
    rows = rows.assign(column=rows["metric"])
    if rows["target"].nunique() > 1:
        rows["column"] += " " + rows["target"]
    table = rows.groupby(["method", "column"], sort=False)["mean"].mean().unstack()
    table = table.reindex(index=rows["method"].unique(), columns=rows["column"].unique())
    if rows["reference"].notna().any():
        table = pd.concat([rows.groupby("column")["reference"].mean().to_frame(REFERENCE).T[table.columns], table])
    return table


def _wrapped(text: str) -> str:
    return textwrap.fill(in_flags(text), WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
