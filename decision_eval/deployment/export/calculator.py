"""One offline page that computes from a model file. Its scripts mirror the imputers and terms, for one patient."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ...cohort.new_data.form import field_limits
from ...imputers.chained import SWEEPS
from ...imputers.integrated.conditional import FARTHEST
from ...imputers.integrated.strata import fixed_table, normal_scores
from .model_file import ModelFile


def page(file: ModelFile) -> str:
    used = {basis.place for term in file.terms for basis in term}
    fields = [_field(file, j) | {"in_model": j in used} for j in file.needed]
    equations = (file.equation.model, *(submodel.model for submodel in file.gaps.submodels))
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("calculator.html").render(
        about=file.about,
        event=file.intake.labels.brief_event,
        competing=file.intake.labels.brief_event != file.intake.labels.event,
        illustrative=file.threshold_rule != "stated",
        fields=fields,
        links={equation.link: equation.javascript for equation in equations},
        data={"file": file.content(), "fields": fields, "sweeps": SWEEPS, "drawing": _drawing(file)},
    )


def _drawing(file: ModelFile) -> dict[str, Any]:
    """What follows from the file's distribution of blanks, so that the page needs no rules of its own."""
    assert file.blanks
    distribution, columns = file.blanks.built(file.intake.columns), len(file.intake.columns)
    tables = {}
    for blanks, draws in enumerate(distribution.draws, 1):
        dimensions = 2 * (columns if blanks == len(distribution.draws) else blanks)
        tables[draws] = {"strata": fixed_table(dimensions, draws).tolist(), "scores": normal_scores(draws).tolist()}
    return {
        "order": distribution.order,
        "barred": [np.flatnonzero(own).tolist() for own in distribution.features.barred],
        "precision": distribution.precision.tolist(),
        "farthest": FARTHEST,
        "tables": tables,
    }


def _field(file: ModelFile, j: int) -> dict[str, Any]:
    """What the form offers for a column, and what it accepts."""
    column, known = file.intake.columns[j], file.intake.ranges[j]
    labels = file.intake.labels
    label = labels.of(column.name)
    return {
        "place": j,
        "name": column.name,
        "label": labels.name(column.name),
        "heading": labels.heading(column.name),
        "in_sentence": labels.in_sentence(column.name),
        "unit": label.unit,
        "level_labels": [labels.level(column.name, level) for level in column.levels],
        "named_numbers": "" if column.categorical else "; ".join(f"{n} = {name}" for n, name in label.levels.items()),
        "levels": [(k, level) for k, level in enumerate(column.levels) if k not in file.intake.rare_levels.get(j, ())],
        "categorical": column.categorical,
        "range": known and vars(known),
        "limits": None if column.categorical else vars(field_limits(file.intake, j)),
    }
