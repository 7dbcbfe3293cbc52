"""Writing a study's final pipeline as a model file, and as a calculator."""

import warnings
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..analysis.final_fit import FinalFit
from ..analysis.final_method import chosen
from ..analysis.findings import Findings
from ..errors import InputError
from ..imputers.registry import METHODS
from ..pipeline.equation import FixedEquation, PublishedEquation, Range
from ..pipeline.final import equation_of, flagged
from ..pipeline.strategies import Submodels
from . import calculator
from .imputer_file import ImputerFile
from .model_file import About, Gaps, ModelFile, Submodel
from .outputs import is_model_file, require_writable, write_text
from .reader import Reader
from .refit import pipeline_of
from .spread_fit import spread_of


def export(
    findings: Findings, path: str | Path, method: Any = None, page: str | Path | None = None, overwrite: bool = False
) -> ModelFile:
    """Writes the model file, and the calculator if `page` names one."""
    path, page = Path(path).expanduser(), None if page is None else Path(page).expanduser()
    require_writable(path, (".json",), is_model_file, overwrite)
    if page:
        require_writable(page, (".html", ".htm"), calculator.is_calculator, overwrite)
    file = model_file(findings, method)
    write_text(path, file.text())
    if page:
        write_text(page, calculator.page(file))
    return file


def model_file(findings: Findings, method: Any = None) -> ModelFile:
    if not findings.developed.cohort.outcome:
        raise InputError("This study has no outcome, so no model to export.")
    final = _exportable(findings, method)
    intake = replace(final.publishable.intake, columns=final.shown_columns)
    pipeline = pipeline_of(final, Reader(intake))
    assert pipeline.decisions
    decisions, fitted = pipeline.decisions, pipeline.decisions.fitted
    strategy, filler, kept = fitted.strategy, fitted.filler, fitted.strategy.kept[1:]
    model, flags = equation_of(strategy.models[0]), flagged(strategy)
    by_pattern = strategy.by_pattern if isinstance(strategy, Submodels) else {}
    used = frozenset[int]().union(*(fitted.design.sources[i] for i in kept))
    gaps = Gaps(
        targets=tuple(j for j in fitted.targets if j in used),
        fills=final.method.fills,
        background=ImputerFile.of(filler.background) if filler.background else None,
        imputer=ImputerFile.of(filler.imputer),
        imputed=decisions.imputed,
        complete_only=not strategy.decides_for_everyone,
        flagged=flags,
        with_flags=model if flags else None,
        submodels=tuple(Submodel(absent, own, equation_of(m)) for absent, (own, m) in by_pattern.items() if absent),
        cautions=pipeline.cautions,
    )
    about = About(
        decisions.event,
        final.method.name,
        final.method.plain_name,
        _patients(final),
        final.shrinkage if final.modelling.refits else None,
        f"decision-eval {version('decision-eval')}",
        pipeline.notes,
    )
    terms = tuple(fitted.design.names[i] for i in kept)
    return ModelFile(
        "decision-eval model",
        1,
        about,
        decisions.threshold,
        decisions.threshold_rule,
        _published(final, PublishedEquation(terms, model.without_last(len(flags))), sorted(used)),
        tuple(fitted.design.products[i] for i in kept),
        decisions.needed,
        intake,
        _withheld(final),
        gaps,
        spread_of(final.publishable, decisions.needed),
    )


def _exportable(findings: Findings, method: Any) -> FinalFit:
    """Where the recommended method does not export and none was asked for, the best one that does."""
    case, name = chosen(findings, method)
    final = FinalFit(findings, case, name)
    if reason := final.why_unpublishable(range(len(case.cohort.columns))):
        raise InputError(reason)
    if final.method.exports:
        return final
    holds = final.method.holds
    why = f"needs patients' values ({holds})" if holds else "is more than a few coefficients"
    refusal, verdict = f"{name} {why}, so it cannot be written to a model file.", findings.verdict()
    instead = verdict.best_of([other for other in findings.cohorts[0].case.methods if case.method(other).exports])
    if not instead:
        names = ", ".join(other.name for other in METHODS.values() if other.exports)
        raise InputError(
            f"{refusal} This study ranked no method that exports, so what one would lose is unknown. Run it again "
            f"with one of {names}, or name one with --method."
        )
    loss = "" if instead.method == verdict.method else f" {verdict.loss_in_words(instead)}"
    advice = f"{refusal} The best method that exports is {instead.method}.{loss}"
    if method is not None:
        raise InputError(f"{advice} Use --method {instead.method}.")
    warnings.warn(f"The recommended {advice} The file has its equation, which is not the report's.", stacklevel=5)
    return FinalFit(findings, case, instead.method)


def _patients(final: FinalFit) -> int:
    return round(final.publishable.disclosure.weights.sum())


def _withheld(final: FinalFit) -> dict[int, dict[int, int]]:
    """By column, the levels without a name, and what each counts as."""
    pairs = enumerate(zip(final.case.cohort.columns, final.shown_columns, strict=True))
    nameless = {
        j: {k: k for k, level in enumerate(own.levels) if level != shown.levels[k]} for j, (own, shown) in pairs
    }
    return {j: both for j, levels in nameless.items() if (both := levels | dict(final.rare_levels.get(j, {})))}


def _published(final: FinalFit, equation: PublishedEquation, used: list[int]) -> PublishedEquation:
    """With what another cohort is checked against: the levels, the usual values and the horizon."""
    if isinstance(final.modelling, FixedEquation):  # those of the cohort that it came from
        return final.modelling.published
    ranges, levels, publishable = {}, {}, final.publishable
    for j in used:
        column, known = final.shown_columns[j], publishable.intake.ranges[j]
        if column.categorical:
            levels[column.name] = column.levels
        elif known:
            ranges[column.name] = Range(*known.usual, publishable.typical(j))
    return replace(equation, horizon=final.case.study.horizon, ranges=ranges, levels=levels)
