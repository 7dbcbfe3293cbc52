"""A report's two renderings: one self-contained page, and the manuscript."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from .. import metrics
from ..analysis.describe import dropout
from ..analysis.performance import curves
from ..analysis.report_data import report_data
from ..analysis.study_analysis import Analysis
from ..analysis.verdict import choice
from ..analysis.verdict.verdict import metric_in_words
from ..analysis.verdict.wording import DO_GAPS_MATTER
from ..errors import InputError, unknown
from ..files.atomic import replacing
from ..numerics.threads import one_thread
from . import (
    canvas,
    first_screen,
    plot_develop,
    plot_verdict,
    tables_cohort,
    tables_develop,
    tables_metrics,
    tables_run,
    words,
)
from .destination import Destination
from .drawings import Drawing, draw_all, prefixes, write_drawings
from .figures import of_metrics
from .sections import figures_of, sections_of
from .view import View


class Documents(NamedTuple):
    """A command's two templates. Both get the same context, and so the same tables and figures."""

    page: str
    manuscript: str


OF_COMPARE = Documents("page.html", "manuscript/compare.html")
OF_DEVELOP = Documents("develop_page.html", "manuscript/develop.html")


def write_documents(
    documents: Documents, context: Mapping[str, Any], drawn: Iterable[Drawing | None], to: Destination
) -> None:
    """Render any command's report. The context must have a `title`, and gains `drawings`, by name."""
    drawings = {drawing.name: drawing for drawing in drawn if drawing}
    context = {**context, "drawings": {name: b64encode(own.svg).decode() for name, own in drawings.items()}}
    if to.figures:
        write_drawings(to.figures, list(drawings.values()))
    if to.page:
        page = templates().get_template(documents.page).render(context)
        with replacing(to.page) as scratch:
            scratch.write_text(re.sub(r"\n\s+", "\n", page).lstrip(), encoding="utf-8")
    if to.manuscript:
        from .manuscript import write_manuscript  # python-docx is slow to import

        write_manuscript(to.manuscript, templates().get_template(documents.manuscript), context, drawings)


@one_thread()
def write_report(analysis: Analysis, to: Destination) -> None:
    """The report of a comparison of methods, or of a model's development."""
    results = report_data(analysis)
    views = [View(results, cohort) for cohort in results.cohorts]
    context = {"results": results, "verdict": results.verdict, "views": views, "prefixes": prefixes(views)}
    context["title"] = results.study.title or _title(views[0])
    documents = OF_DEVELOP if results.study.develop else OF_COMPARE
    write_documents(documents, context, draw_all(results, to.needs_png), to)


def _title(view: View) -> str:
    if not (view.study.develop and view.outcome):
        return f"Imputation of {view.listed(view.facts.targets, 4)}: a comparison of methods"
    kind = "Development and external validation" if view.study.validate else "Development and internal validation"
    return f"{'Evaluation' if view.study.model_is_fixed else kind} of a prediction model for {view.labels.event}"


def figure(analysis: Analysis, name: str, cohort: str | None) -> Figure:
    """A metric against the rate, or one of the page's figures, for a cohort (by default the first)."""
    results = report_data(analysis)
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


def _stress(text: str, phrase: str) -> Markup:
    """With the phrase in bold."""
    return Markup("<b>{}</b>").format(phrase).join(text.split(phrase))


def _settings_as_code(text: str) -> Markup:
    """A library's message names a setting in backticks. See wording.py."""
    return Markup(re.sub(r"(?<![^\s(])`([a-z_]+(?:=[^`<]+)?)`", r"<code>\1</code>", str(escape(text))))


class _CompiledTemplates(FileSystemBytecodeCache):
    """Kept between commands, in Jinja's private temporary folder. They hold nothing of any study."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # the folder is full or was cleared, and the report needs none
            super().dump_bytecode(bucket)


@cache
def templates() -> Environment:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    with suppress(OSError, RuntimeError):  # there is no safe folder
        environment.bytecode_cache = _CompiledTemplates()
    environment.globals.update(
        metrics=metrics,
        words=words,
        measures=metrics.METRICS,
        scores=tables_metrics,
        run=tables_run,
        people=tables_cohort,
        paper=tables_develop,
        most_panels=plot_develop.MOST_PANELS,
        first_screen=first_screen,
        do_gaps_matter=DO_GAPS_MATTER,
        sound_defaults=choice.sound_defaults,
        standard_errors=choice.STANDARD_ERRORS,
        sections_of=sections_of,
        fewest_dropouts=dropout.FEWEST_DROPOUTS,
        most_replicates=curves.MOST_REPLICATES,
    )
    environment.filters.update(
        series=words.series,
        plural=words.plural,
        rate=words.rate,
        stress=_stress,
        settings=_settings_as_code,
        in_sentence=metric_in_words,
        slider=first_screen.slider,
        sentence=lambda text: text[:1].upper() + text[1:],
        measure=lambda name: metrics.METRICS[name].label,
    )
    return environment
