"""The tables of a paper about the model."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..analysis.develop.answers import AS_DEPLOYED, COMPARED, model_in_words
from ..analysis.report_data import DEVELOPED
from ..metrics import METRICS
from ..wording import capitalised
from . import words
from .table import Cell, Entry, PageTable, each_row
from .validation import estimate_cell
from .view import View

CRITERIA = {
    "shrinkage": "Overfitting shrinks the effects by at most 10%",
    "optimism": "Nagelkerke’s R² is overstated by at most 0.05",
    "overall risk": "The overall risk is known to within 5 points",
}


def answers(view: View, *topics: str) -> list[Any]:
    """On these topics, or on all."""
    return [row for row in each_row(view.frame("answers")) if not topics or row.topic in topics]


def flow(view: View) -> PageTable:
    facts, about = view.facts, "about " if view.facts.rounded else ""
    unit = "Records" if facts.rows > facts.patients else "Patients"
    steps = {}
    if facts.developed_on:
        steps["Development cohort, analysed"] = f"{facts.developed_patients:,}"
    cohort = "Validation cohort, " if facts.developed_on else ""
    if facts.excluded != 0:
        if words.defined(facts.excluded):
            steps[capitalised(f"{cohort}in the file")] = view.count(facts.rows + facts.excluded)
        steps["Excluded, for lack of an outcome"] = view.count(facts.excluded)
    steps[capitalised(f"{cohort}analysed")] = view.count(facts.rows)
    if words.defined(facts.events):
        steps["With the event"] = about + view.count(facts.events)
    if words.defined(facts.incomplete):
        rounded = "about " if facts.rounds_gaps and facts.incomplete else ""
        steps["With a missing value, and kept"] = rounded + view.count(facts.incomplete)
    return PageTable("", ((step, "", unit, count) for step, count in steps.items()))


def sample_size(view: View) -> PageTable:
    def entries(row: Any) -> Iterator[Entry]:
        yield CRITERIA[row.criterion], "", "Patients needed", f"{row.needed:,}"
        yield CRITERIA[row.criterion], "", "Met", "yes" if row.patients >= row.needed else "no"

    return PageTable("Criterion", (entry for row in each_row(view.frame("sample_size")) for entry in entries(row)))


def effects(view: View) -> PageTable:
    """A predictor's one test stands in its first row."""
    assert view.outcome
    entries, tested = list[Entry](), set[str]()
    for row in each_row(view.frame("predictor_effects")):
        column = str(row.predictor)
        value, versus = (view.labels.level(column, str(level)) for level in (row.value, row.versus))
        name = f"{view.labels.heading(column)}: {value} vs {versus}" + "*" * bool(row.interacts)
        interval = f"{_ratio(row.low)} to {_ratio(row.high)}" if words.defined(row.low) else words.UNDEFINED
        entries.append((name, "", view.outcome.ratio_name.capitalize(), _ratio(row.ratio)))
        entries.append((name, "", "95% CI", interval))
        if row.predictor not in tested:
            tested.add(str(row.predictor))
            entries += [(name, "", "Terms", str(row.df)), (name, "", "p", words.p_value(row.p))]
    return PageTable("Predictor and contrast", entries)


def _ratio(value: Any) -> str:
    return words.fixed(value, 2) if 0.1 <= value < 10 else words.significant(value, 2 if value < 1 else 3)


def performance(view: View) -> PageTable:
    def entries(row: Any) -> Iterator[Entry]:
        cell, label = estimate_cell(row.metric, row.value, row.low, row.high), METRICS[row.metric].label
        yield label, "", "Estimate", cell.text
        yield label, "", "95% CI", cell.note or words.UNDEFINED

    rows = each_row(view.frame("models").pipe(lambda frame: frame[frame["model"] == DEVELOPED]))
    return PageTable("Measure", (entry for row in rows for entry in entries(row)))


def measured(view: View) -> dict[str, str]:
    """By metric, the developed model's value and interval, for a sentence."""
    texts: dict[str, str] = {}
    for row in each_row(view.frame("models")):
        if row.model == DEVELOPED:
            cell, opening = estimate_cell(str(row.metric), row.value, row.low, row.high), "95% CI " * (not texts)
            texts[str(row.metric)] = f"{cell.text} ({opening}{cell.note})" if cell.note else cell.text
    return texts


def has_rivals(view: View) -> bool:
    return view.frame("models")["model"].nunique() > 1


def rivals(view: View) -> list[str]:
    """Those that the user named."""
    names = view.frame("models")["model"].unique()[1:]
    return [model_name(view, name) for name in names if name != AS_DEPLOYED and not name.startswith("without ")]


def models(view: View) -> PageTable:
    shown = (*COMPARED, "calibration_slope", "observed_over_expected")
    rows = (row for row in each_row(view.frame("models")) if row.metric in shown)
    return PageTable("Model", ((model_name(view, row.model), "", *_estimate(row)) for row in rows))


def model_differences(view: View) -> PageTable:
    rows = (row for row in each_row(view.frame("models")) if row.metric in COMPARED and row.model != DEVELOPED)
    corner = f"{model_name(view, DEVELOPED)}, minus"
    return PageTable(corner, ((model_name(view, row.model), "", *_difference(row)) for row in rows))


def model_name(view: View, name: Any) -> str:
    if name != DEVELOPED:
        return model_in_words(name, view.labels, view.study.added)
    return "The equation, applied here" if view.study.model_is_fixed else "The developed model"


def _estimate(row: Any) -> tuple[str, Cell]:
    return METRICS[row.metric].label, estimate_cell(row.metric, row.value, row.low, row.high)


def _difference(row: Any) -> tuple[str, Cell]:
    numbers = row.difference, row.difference_low, row.difference_high
    return METRICS[row.metric].label, estimate_cell(row.metric, *numbers, signed=True)


def subgroup_name(view: View, row: Any) -> str:
    return f"{view.labels.heading(row.subgroup)}: {view.levels(row.subgroup, row.level)}"


def fairness(view: View) -> PageTable:
    rows = each_row(view.frame("fairness"))
    return PageTable(
        "Subgroup", ((f"{subgroup_name(view, row)} (n = {row.patients:,})", "", *_estimate(row)) for row in rows)
    )


def fairness_differences(view: View) -> PageTable:
    def entry(row: Any) -> Entry:
        return f"{subgroup_name(view, row)} minus {view.levels(row.subgroup, row.versus)}", "", *_difference(row)

    return PageTable("Subgroups", (entry(row) for row in each_row(view.frame("fairness")) if row.level != row.versus))


def stability(view: View) -> PageTable:
    def entries(row: Any) -> Iterator[Entry]:
        name = f"{row.group}"
        yield name, "", "Typical risk", words.percent(row.risk)
        yield name, "", "After a refit", f"{words.percent(row.low)} to {words.percent(row.high)}"
        yield name, "", "Decisions that change", words.percent(row.decisions_changed)

    return PageTable("Risk group", (entry for row in each_row(view.frame("stability")) for entry in entries(row)))


def sensitivity(
    view: View, names: Sequence[str] = (*COMPARED, "calibration_slope", "observed_over_expected")
) -> PageTable:
    """The model under each way of handling the gaps, the chosen one first."""
    summary, entries = view.frame("summary"), list[Entry]()
    for method in sorted(view.methods, key=lambda name: name != view.pick):
        own = {row.metric: row for row in each_row(summary[summary["method"] == method])}
        label = capitalised(view.facts.methods[method].plain_name)
        if "coverage" in own:
            label += f" ({words.percent(own['coverage'].mean, 0)} of patients)"
        for name, row in ((name, own[name]) for name in names if name in own):
            entries.append((label, "", METRICS[name].label, estimate_cell(name, row.mean, row.low, row.high)))
    return PageTable("Missing values handled by", entries)
