"""Writing a study's final pipeline as a model file, and as a calculator."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..analysis.final_fit import FinalFit
from ..analysis.final_method import chosen
from ..analysis.findings import Findings
from ..analysis.publishable import Publishable, short
from ..errors import InputError
from ..imputers.registry import METHODS
from ..numerics.arrays import Floats
from ..pipeline.equation import FixedEquation, PublishedEquation, Range
from ..pipeline.final import equation_of, flagged, without_flags
from ..pipeline.strategies import Submodels
from . import calculator
from .imputer_file import ImputerFile
from .model_file import About, Gaps, ModelFile, Submodel
from .outputs import is_model_file, require_writable, write_text
from .reader import Reader
from .refit import pipeline_of
from .spread import SCORES, Margin, Spread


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
    final = FinalFit(findings, *chosen(findings, method))
    _require_exportable(findings, final)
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
        _published(final, PublishedEquation(terms, without_flags(model, len(flags))), sorted(used)),
        tuple(fitted.design.products[i] for i in kept),
        decisions.needed,
        intake,
        _withheld(final),
        gaps,
        _spread(final.publishable, decisions.needed),
    )


def _require_exportable(findings: Findings, final: FinalFit) -> None:
    if final.why_unpublishable:
        raise InputError(final.why_unpublishable)
    if sparse := final.publishable.too_sparse(range(len(final.case.cohort.columns))):
        raise InputError(
            f"So few patients have a value of {sparse[0]!r} that the file would hold theirs. Leave it out."
        )
    if (method := final.method).exports:
        return
    why = f"needs patients' values ({method.holds})" if method.holds else "is more than a few coefficients"
    verdict, case = findings.verdict(), findings.cohorts[0].case
    if instead := verdict.best_of([name for name in case.methods if case.method(name).exports]):
        loss = "" if instead.method == verdict.method else f" {verdict.loss_in_words(instead)}"
        advice = f"The best method that exports is {instead.method}.{loss} Use --method {instead.method}."
    else:
        names = ", ".join(name for name, other in METHODS.items() if other.exports)
        advice = f"This study ranked no method that exports, so what one would lose is unknown. Add one of: {names}."
    raise InputError(f"{method.name} {why}, so it cannot be written to a model file. {advice}")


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
    ranges, levels, publishable = {}, {}, final.publishable
    if isinstance(final.modelling, FixedEquation):  # those of the cohort that it came from
        return final.modelling.published
    for j in used:
        column, known = final.shown_columns[j], publishable.intake.ranges[j]
        if column.categorical:
            levels[column.name] = column.levels
        elif known:
            ranges[column.name] = Range(*known.usual, publishable.typical(j))
    return replace(equation, horizon=final.case.study.horizon, ranges=ranges, levels=levels)


def _spread(publishable: Publishable, places: tuple[int, ...]) -> Spread:
    margins, features, is_dummy = [], list[Floats](), list[bool]()
    for j in places:
        values = publishable.values[:, j]
        if publishable.cohort.columns[j].categorical:
            levels = np.unique(values[~np.isnan(values)]).astype(int).tolist()
            margins.append(Margin(j, levels=levels))
            features += [np.where(np.isnan(values), np.nan, values == level) for level in levels[1:]]
        else:
            inner = publishable.inner(j)
            margins.append(Margin(j, sorted(short(float(q), inner) for q in np.quantile(inner, ndtr(SCORES)))))
            scores = ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(inner))
            features.append((scores - np.nanmean(scores)) / (np.nanstd(scores) or 1.0))
        is_dummy += [margins[-1].levels is not None] * (len(features) - len(is_dummy))
    if not features:
        return Spread(margins, [], [])
    x, dummies = np.array(features), np.array(is_dummy)
    seen, mean = (~np.isnan(x)).astype(float), np.nanmean(x, axis=1)
    centred, pairs = np.nan_to_num(x - mean[:, None]), np.maximum(seen @ seen.T, 1)
    covariance = centred @ centred.T / pairs
    # Two dummies' covariance would give away a cell of their cross-table, so it is rounded to `min_cell` patients.
    step, rounded = publishable.min_cell / pairs, np.outer(dummies, dummies) & ~np.eye(len(x), dtype=bool)
    covariance = np.where(rounded, np.round(covariance / step) * step, covariance)
    covariance = np.where(pairs < 2 * publishable.min_cell, np.diag(covariance.diagonal()), covariance)
    # Each pair has its own patients, so the whole need not be a covariance matrix until it is made one.
    sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-6))
    eigenvalues, axes = np.linalg.eigh(covariance / np.outer(sd, sd))
    covariance = (axes * np.maximum(eigenvalues, 0.005)) @ axes.T * np.outer(sd, sd)
    return Spread(margins, (mean.round(3) + 0.0).tolist(), (covariance.round(5) + 0.0).tolist())
