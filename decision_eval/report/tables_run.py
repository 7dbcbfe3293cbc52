"""Tables about the run: the standings, the methods, the masks, what went wrong, and the published values."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..analysis.check import ABSENT, DRIFT, MISPRINT
from ..analysis.report_data import REFERENCE, ReportData
from ..analysis.verdict.verdict import Verdict
from ..metrics import METRICS
from . import averages, words
from .table import Cell, Entry, PageTable, each_row
from .tables_metrics import COMPLETE, scenario_of
from .view import View

MOST_MESSAGES = 40


def standings(verdict: Verdict) -> PageTable:
    def entries() -> Iterator[Entry]:
        for s in (s for s in verdict.standings if s.loss is not None):
            bounds = f"{words.significant(s.low, 2)} to {words.significant(s.high, 2)}" if s.low is not None else ""
            cells = {
                "Standing": s.status,
                "Loss": words.significant(s.loss, 2),
                "Bounds": bounds or words.UNDEFINED,
                "Margin": words.significant(s.margin, 2),
                "Worst scenario": s.scenario,
                "Best other method": s.rival,
            }
            yield from ((s.method, "", label, str(text)) for label, text in cells.items())

    return PageTable("Method", entries(), prose=True)


def methods(view: View) -> PageTable:
    def entries() -> Iterator[Entry]:
        costs = view.frame("costs").set_index("method")["seconds"]
        for name, method in view.facts.methods.items():
            yield name, "", "What it does", method.about
            yield name, "", "CPU seconds", words.significant(costs.get(name), 2)

    return PageTable("Method", entries(), prose=True)


def masks(view: View) -> PageTable:
    def entries() -> Iterator[Entry]:
        frame = view.frame("masks")
        for r in each_row(frame[frame["target"].isin(view.targets)]):
            row = scenario_of(r) + (f", {view.labels.in_sentence(r.target)}" if len(view.facts.targets) > 1 else "")
            yield row, "", "Gaps", words.fixed(r.cells, 0)
            yield row, "", "Share missing", words.percent(r.realised)
            if view.outcome and not (r.mechanism == "as-is" and view.outcome.derived_from):
                yield row, "", "In events", words.percent(r.in_events)
                yield row, "", "In non-events", words.percent(r.in_non_events)
                yield row, "", "AUC of the gaps alone", words.fixed(r.mask_auc)

    return PageTable("Scenario", entries())


def settings(view: View, diagnostics: bool) -> PageTable:
    """What tuning chose, or the sampler's diagnostics."""

    def entries() -> Iterator[Entry]:
        frame = view.frame("chosen")
        frame = frame[frame["setting"].isin(list(averages.DIAGNOSTICS)) == diagnostics]
        for r in each_row(averages.usual_settings(frame)):
            name = {"rhat": "largest R-hat", "divergences": "divergences in all"}.get(r.setting, r.setting)
            row = f"{r.method}: {name}" + (
                f" ({view.labels.in_sentence(r.target)})" if len(view.facts.targets) > 1 else ""
            )
            value = f"{r.value:.4g}" if isinstance(r.value, float) else str(r.value)
            note = {"mode": f"{r.chosen} of {r.fits}", "median": "median"}.get(r.how, words.plural(r.fits, "fit"))
            yield row, r.mechanism, words.rate(r.rate), Cell(value, note)

    return PageTable("Setting", entries())


def failures(view: View) -> list[tuple[str, str, int, str]]:
    """Method, cause, failed replicates, and the scenarios in which they failed; the commonest first."""
    found = [
        (
            name,
            words.without_folders(cause),
            int(own["count"].sum()),
            words.series(map(scenario_of, each_row(own)), 4),
        )
        for (name, cause), own in view.frame("failures").groupby(["method", "cause"], sort=False)
    ]
    return sorted(found, key=lambda row: -row[2])


def notes(view: View) -> list[tuple[str, str, int]]:
    """Each fallback or approximation once, with the methods and the number of fits that used it."""
    groups = view.frame("notes").groupby("note", sort=False)
    return [(str(note), words.series(own["method"]), int(own["fits"].sum())) for note, own in groups]


class Published(NamedTuple):
    name: str
    tally: str | None
    """None if the file cannot be read any more."""
    tables: dict[str, PageTable]


def published(results: ReportData) -> Published:
    path = str(results.study.published)
    name = Path(path.replace("\\", "/")).name
    if (check := results.published) is None:
        return Published(name, None, {})
    keys, tables = [key for key in ("cohort", "target", "metric") if key in check.rows], {}
    for key, rows in check.rows.groupby(keys, sort=False):
        entries: list[Entry] = []
        for r in each_row(rows):
            digits = max(min(len(f"{r.value:.6f}".rstrip("0").split(".")[1]), 6), 3)
            remark = {ABSENT: ", absent", MISPRINT: ", misprint"}.get(r.status, f" ±{r.tolerance:.2g}")
            flag = "drift" if r.status == DRIFT else ""
            cell = Cell(words.fixed(r.found, digits), words.fixed(r.value, digits) + remark, flag)
            entries.append((COMPLETE if r.method == REFERENCE else r.method, r.mechanism, words.rate(r.rate), cell))
        label = METRICS[key[-1]].label if key[-1] in METRICS else key[-1]
        tables[", ".join([*key[:-1], label])] = PageTable("Method", entries, 9)
    return Published(name, check.tally(), tables)
