"""model.json: a pipeline as readable numbers. Opening one runs no code, and fits nothing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...cohort.new_data.intake import Intake
from ...outcomes import AnyEquation
from ...pipeline.averaging import Averaging
from ...pipeline.design import Basis, Design
from ...pipeline.equation import FixedRisk, PublishedEquation
from ...pipeline.equation_file import FORMAT, VERSION, checksum, damaged, read_model_file
from ...pipeline.fitted import Filler, FittedPipeline, Thresholds
from ...pipeline.modelling import Shrinkage
from ...pipeline.strategies import CompleteCase, Fill, Strategy, Submodels
from ...settings import adapter_of
from ..pipeline import DecisionRule, Pipeline
from ..reader import Reader
from .blanks_file import BlanksFile
from .imputer_file import ImputerFile


@dataclass(frozen=True)
class ModelDescription:
    event: str
    method: str
    method_in_words: str
    patients: int
    shrinkage: Shrinkage | None
    """None for an equation that was developed elsewhere."""
    written_by: str
    notes: tuple[str, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    """In an updated model, where the equation, the imputer and the recalibration each came from."""


@dataclass(frozen=True)
class Submodel:
    absent: tuple[int, ...]
    kept: tuple[int, ...]
    """The terms that are left, with 0 for the intercept."""
    model: AnyEquation


@dataclass(frozen=True)
class Gaps:
    """What happens to a patient with gaps. `background` fills its columns, and then `imputer` the rest.

    The risk is the mean over the values that blanks in the `averaged` columns could have, in place of filled ones.
    """

    targets: tuple[int, ...]
    """The model's columns that `imputer` fills."""
    fills: bool
    """False if the targets' filled values are not what the method is for."""
    background: ImputerFile | None
    imputer: ImputerFile | None
    """None if all the model's columns are averaged over."""
    averaged: tuple[int, ...]
    unread: tuple[int, ...]
    """The columns that the method does without, which count as blank."""
    imputed: tuple[int, ...]
    """The columns that are reported as filled."""
    complete_only: bool = False
    """Whether a patient who lacks a target gets no risk."""
    flagged: tuple[int, ...] = ()
    with_flags: AnyEquation | None = None
    """The equation, followed by a coefficient for the absence of each `flagged` column."""
    submodels: tuple[Submodel, ...] = ()
    cautions: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelFile:
    """A prediction model with its imputer. A column is referred to by its place in `intake.columns`, from 0."""

    format: Literal["decision-eval model"]
    version: Literal[2]
    about: ModelDescription
    threshold: float
    threshold_rule: str
    equation: PublishedEquation
    """For a patient without gaps."""
    terms: tuple[tuple[Basis, ...], ...]
    """The equation's terms, parsed and tied to the columns."""
    needed: tuple[int, ...]
    intake: Intake
    rare_levels: Mapping[int, Mapping[int, int]]
    gaps: Gaps
    blanks: BlanksFile | None
    """The values that blanks could have. Without it, as in version 1, a blank in an averaged column gets no risk."""
    checksum: str = ""

    def content(self) -> dict[str, Any]:
        content = adapter_of(ModelFile).dump_python(self, mode="json")
        return content | {"checksum": checksum(content)}

    def text(self) -> str:
        return _laid_out(self.content()) + "\n"

    def pipeline(self) -> Pipeline:
        gaps, columns = self.gaps, self.intake.columns
        places = {column.name: j for j, column in enumerate(columns)}
        others = tuple(places[column.name] for column in gaps.background.columns) if gaps.background else ()
        distribution = self.blanks.built(columns) if self.blanks else None
        imputer = gaps.imputer.built(columns) if gaps.imputer else distribution
        assert imputer
        averaging = Averaging(distribution, gaps.averaged, gaps.unread) if distribution else None
        filler = Filler(others, gaps.background.built(columns) if gaps.background else None, imputer, averaging)
        design = Design.unscaled(((), *self.terms), ("intercept", *self.equation.terms))
        fitted = FittedPipeline(filler, design, self._strategy(), Thresholds(np.nan, np.nan), gaps.targets)
        decisions = DecisionRule(
            fitted, self.about.event, self.threshold, self.threshold_rule, self.needed, gaps.imputed, self.rare_levels
        )
        if not distribution:
            decisions = replace(decisions, required=gaps.averaged)
        pipeline = Pipeline(self.about.method, Reader(self.intake), filler, decisions, self.about.notes)
        return replace(pipeline, filler=filler if gaps.fills else None, cautions=gaps.cautions)

    def _strategy(self) -> Strategy:
        gaps, kept = self.gaps, tuple(range(1 + len(self.terms)))
        models = (FixedRisk(gaps.with_flags or self.equation.model),)
        if gaps.submodels:
            by_pattern = {one.absent: (one.kept, FixedRisk(one.model)) for one in gaps.submodels}
            return Submodels(models, kept, gaps.targets, {(): (kept, models[0]), **by_pattern})
        return CompleteCase(models, kept, gaps.targets) if gaps.complete_only else Fill(models, kept, gaps.flagged)


def names_a_model_file(path: str | Path) -> bool:
    """Rather than a results folder."""
    path = Path(path).expanduser()
    return path.is_file() or (path.suffix.lower() == ".json" and not path.exists())


def load_model(path: str | Path) -> Pipeline:
    path = Path(path).expanduser()
    content = read_model_file(path)
    try:
        pipeline = adapter_of(ModelFile).validate_python(content).pipeline()
        # A file that another program wrote can have the right checksum and parts that do not fit together.
        assert pipeline.decisions
        blank = np.full((1, len(pipeline.reader.intake.columns)), np.nan)
        pipeline.decisions.fitted.risk(blank, np.zeros(1, dtype=np.uint64))
    except (ValueError, LookupError, TypeError, AssertionError) as error:
        raise damaged(path, error) from None
    return pipeline


def json_schema() -> dict[str, Any]:
    """What data_schemas/model.schema.json holds."""
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$comment": f"{FORMAT}, version {VERSION}"}
    return heading | adapter_of(ModelFile).json_schema(mode="serialization")


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with each row of numbers, and each short record, on a line of its own."""
    flat = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if not isinstance(value, dict | list) or len(flat) < 110 or all(isinstance(x, int | float) for x in value):
        return flat
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    lines = (f"{inner}{_laid_out(key)}: {_laid_out(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
