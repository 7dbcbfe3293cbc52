"""Data dictionaries: the subset of Frictionless Table Schema v2 that docs/data.md describes."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from ..errors import InputError
from .coding import Coding
from .table import Table, listed
from .text import text_of

Value = str | int | float
_DATES = ("date", "time", "datetime", "yearmonth", "duration")


class _Labelled(BaseModel):
    value: Value
    label: str | None = None


class _Constraints(BaseModel):
    minimum: FiniteFloat | str | None = Field(default=None, union_mode="left_to_right")
    maximum: FiniteFloat | str | None = Field(default=None, union_mode="left_to_right")
    enum: list[Value] = []


class _Field(BaseModel):
    name: str
    type: Literal[
        "any", "string", "number", "integer", "boolean", "year", "date", "time", "datetime", "yearmonth", "duration"
    ] = "any"
    categories: list[Value | _Labelled] = []
    categoriesOrdered: bool = False
    constraints: _Constraints = _Constraints()
    missingValues: list[Value | _Labelled] | None = None
    trueValues: list[str] = ["true", "1", "yes"]
    falseValues: list[str] = ["false", "0", "no"]


class _Schema(BaseModel):
    fields: list[_Field]
    missingValues: list[Value | _Labelled] = []


def codings_for(table: Table, source: str) -> dict[str, Coding]:
    """The schema's codings, under the table's own spelling of each name."""
    schema = read_schema(source)
    headers = {name: name if table.header(name) in schema else table.header(name) for name in schema}
    if not set(headers.values()) & set(table.headers):
        raise InputError(
            f"The schema describes {listed(map(repr, schema))}, and {table.name} has none of them. "
            "Give the schema of this table."
        )
    return {headers[name]: replace(coding, name=headers[name]) for name, coding in schema.items()}


def read_schema(source: str) -> dict[str, Coding]:
    """Each field's coding by name, from a path or from the name of a bundled schema."""
    bundled = {each.name: each for each in files("decision_eval.data_schemas").iterdir() if each.name.endswith(".json")}
    file = bundled.get(source.removesuffix(".json") + ".json") if not Path(source).is_file() else Path(source)
    if file is None:
        raise InputError(f"There is no schema {source!r}. Give a file's path, or one of: {', '.join(sorted(bundled))}.")
    try:
        schema = _Schema.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        places = {".".join(map(str, each["loc"][:3])) or "the top": each for each in error.errors()}
        raise InputError(
            *(f"Schema {file.name}, at {place}: {e['msg']} (found {e['input']!r:.60})." for place, e in places.items())
        ) from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the schema {file.name} ({error}). Save it as JSON in UTF-8.") from None
    names = [field.name for field in schema.fields]
    problems = [f"describes {name!r} twice. Delete one entry" for name in names if names.count(name) > 1]
    for field in schema.fields:
        limits = field.constraints.minimum, field.constraints.maximum
        if field.categoriesOrdered and not (field.categories or field.constraints.enum):
            problems.append(f"orders the categories of {field.name!r} but lists none. Add `categories`")
        if field.type not in _DATES and any(isinstance(limit, str) for limit in limits):
            problems.append(f"limits {field.name!r} to {limits}. Give numbers as the minimum and maximum")
        elif isinstance(limits[0], float) and isinstance(limits[1], float) and limits[0] >= limits[1]:
            problems.append(f"limits {field.name!r} to {limits}. Give a minimum below the maximum")
    if problems:
        raise InputError(*(f"Schema {file.name} {problem}." for problem in problems))
    return {field.name: _coding(field, schema) for field in schema.fields}


def _values(items: list[Value | _Labelled]) -> tuple[str, ...]:
    return tuple(text_of(item.value if isinstance(item, _Labelled) else item) for item in items)


def _coding(field: _Field, schema: _Schema) -> Coding:
    if field.type in _DATES:
        return Coding(field.name, "date")
    categories = _values(field.categories or [*field.constraints.enum])
    labels = [
        (text_of(each.value), each.label) for each in field.categories if isinstance(each, _Labelled) and each.label
    ]
    if field.type == "boolean":
        labels = [(code, "false") for code in field.falseValues] + [(code, "true") for code in field.trueValues]
        categories = tuple(code for code, _ in labels)
    low, high = field.constraints.minimum, field.constraints.maximum
    return Coding(
        field.name,
        type={"boolean": "any", "year": "integer"}.get(field.type, field.type),
        missing=_values(schema.missingValues if field.missingValues is None else field.missingValues),
        real=categories,
        labels=tuple(labels),
        categories=categories,
        ordered=field.categoriesOrdered,
        minimum=None if low is None else float(low),
        maximum=None if high is None else float(high),
    )
