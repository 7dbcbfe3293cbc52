"""The report as one self-contained page, and its figures as files."""

import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from .. import metrics
from ..analysis import curves, dropout
from ..analysis.findings import Findings
from ..analysis.shareable import shareable
from ..errors import InputError, unknown
from ..files.atomic import replacing
from ..numerics.threads import one_thread
from . import canvas, plot_verdict, tables_cohort, tables_metrics, tables_run, words
from .figures import of_metrics
from .sections import figures_of, sections_of
from .view import View

SIGNATURE = "decision-eval figure {}."
"""In each file's metadata, with its name: a user's own files, and renamed copies of ours, are never removed."""


@one_thread()
def write_report(findings: Findings, path: Path, figures: Path | None = None) -> None:
    """With `figures`, also write each figure there as SVG and PNG, and remove those of an earlier study."""
    results = shareable(findings)
    views = [View(results, cohort) for cohort in results.cohorts]
    prefixes = {view: _prefix(k, view.name) if len(views) > 1 else "" for k, view in enumerate(views)}
    builders = {prefixes[view] + name: build for view in views for name, build in figures_of(view).items()}
    drawings, files, pictures = {}, {}, {}
    with canvas.styled(), ThreadPoolExecutor(1) as pool:
        for name, build in ({"verdict": partial(plot_verdict.forest, views[0])} | builders).items():
            if (drawn := build()) is not None:
                files[f"{name}.svg"] = canvas.svg(drawn, SIGNATURE.format(name))
                if figures:
                    pictures[f"{name}.png"] = canvas.png(drawn, SIGNATURE.format(name), pool)
                drawings[name] = b64encode(files[f"{name}.svg"]).decode()
    context = {"results": results, "verdict": results.verdict, "views": views, "prefixes": prefixes}
    page = _templates().get_template("page.html").render(context, drawings=drawings)
    if figures:
        _write_figures(figures, files | {name: picture.result() for name, picture in pictures.items()})
    with replacing(path) as scratch:
        scratch.write_text(re.sub(r"\n\s+", "\n", page).lstrip(), encoding="utf-8")


def figure(findings: Findings, name: str, cohort: str | None) -> Figure:
    """A metric against the rate, or one of the page's figures, for a cohort (by default the first)."""
    results = shareable(findings)
    cohorts = {own.facts.label: own for own in results.cohorts}
    if cohort is not None and cohort not in cohorts:
        raise InputError(unknown("cohort", cohort, cohorts))
    view = View(results, results.cohorts[0] if cohort is None else cohorts[cohort])
    builders = {"verdict": partial(plot_verdict.forest, view)} | figures_of(view) | of_metrics(view)
    if name not in builders:
        raise InputError(unknown("figure", name, builders))
    with canvas.styled():
        if (drawn := builders[name]()) is not None:
            return drawn
        others = ", ".join(other for other, build in builders.items() if build() is not None)
    raise InputError(f"This study has nothing to show in figure {name!r}. Its figures are: {others or 'none'}.")


def _prefix(place: int, name: str) -> str:
    return "-".join([str(place + 1), *re.findall("[a-z0-9]+", name.lower()[:40]), ""])


def _write_figures(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    for path in folder.iterdir():
        if path.name not in files and path.suffix in (".svg", ".png") and path.is_file():
            with path.open("rb") as file:
                head = file.read(2000)
            if SIGNATURE.format(path.stem).encode(errors="replace") in head:
                path.unlink()


def _stress(text: str, name: str | None) -> Markup:
    """A method's name in bold, as "expected" or "drop" would read as ordinary words."""
    parts = re.split(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) if name else [text]
    return Markup("<b>{}</b>").format(name).join(parts)


@cache
def _templates() -> Environment:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.globals.update(
        metrics=metrics,
        words=words,
        measures=metrics.METRICS,
        scores=tables_metrics,
        run=tables_run,
        people=tables_cohort,
        sections_of=sections_of,
        fewest_dropouts=dropout.FEWEST_DROPOUTS,
        most_replicates=curves.MOST_REPLICATES,
    )
    environment.filters.update(
        series=words.series,
        plural=words.plural,
        rate=words.rate,
        stress=_stress,
        measure=lambda name: metrics.METRICS[name].label,
    )
    return environment
