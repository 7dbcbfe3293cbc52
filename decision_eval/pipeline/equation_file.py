"""Reading an equation: typed from a paper as TOML, or inside an exported model file."""

import hashlib
import json
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from ..cohort.new_data.intake import Intake
from ..errors import InputError, unknown
from ..files.table import Problems
from ..outcomes import AnyEquation, CoxEquation, LogitEquation
from .equation import PublishedEquation, UsualValues
from .formula import parse_term
from .model_format_1 import upgraded
from .terms import Factor, Term, written

FORMAT, VERSION = "decision-eval model", 2
MAX_BYTES = 200_000_000


def _unquoted(value: Any) -> Any:
    """A number in quotes is that number, also with the minus sign that papers print."""
    text = value.strip().replace("−", "-") if isinstance(value, str) else ""
    return float(text) if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text) else value


_Number = Annotated[float, Field(strict=True, allow_inf_nan=False), BeforeValidator(_unquoted)]
_OTHER_SPACES = "[\u00a0\u2007\u2009\u202f]"
"""No-break and thin spaces, which come with text that is pasted from a paper."""
_CONSTANTS = ("intercept", "baseline_survival", "log_baseline_hazard")


class _Typed(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    link: Literal["logit", "cox"]
    intercept: _Number | None = None
    baseline_survival: Annotated[_Number, Field(ge=0, le=1)] | None = None
    log_baseline_hazard: _Number | None = None
    mean_linear_predictor: _Number | None = None
    horizon: Annotated[_Number, Field(gt=0)] | None = None
    coefficients: Annotated[dict[str, list[_Number]], Field(min_length=1)]
    ranges: dict[str, tuple[_Number, _Number]] = {}
    levels: dict[str, list[str | int]] = {}


def read_equation(path: str | Path) -> PublishedEquation:
    """From an exported model file, whose name ends in .json, or else from a typed one."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".json":
        return _typed(path)
    content = read_model_file(path)
    try:
        equation = TypeAdapter(PublishedEquation).validate_python(content.get("equation"))
        intake = TypeAdapter(Intake).validate_python(content.get("intake"))
    except ValidationError as error:
        raise damaged(path, error) from None
    if len(equation.parsed) != len(equation.model.coefficients):
        raise damaged(path, "its terms and coefficients differ in number")
    if content.get("about", {}).get("shrinkage") is None:  # the intake is not of the cohort that the equation came from
        return equation
    pairs = zip(intake.columns, intake.ranges, strict=False)
    return replace(equation, limits={column.name: known for column, known in pairs if known})


def read_model_file(path: Path) -> dict[str, Any]:
    """An exported file's content, in the layout of the newest version."""
    try:
        content = json.loads(_text(path, "model file"), parse_constant=_not_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise error if isinstance(error, InputError) else damaged(path, error) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not a model file. Give the file that `export` wrote.")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a model file of version {version}, and this release reads up to version {VERSION}. "
            "Upgrade decision-eval."
        )
    if version not in (1, VERSION):
        raise damaged(path, f"its version is {version!r}")
    if content.get("checksum") != checksum(content):
        raise damaged(path, "it was changed after it was exported")
    try:
        return upgraded(content) if version == 1 else content
    except (ValueError, LookupError, TypeError) as error:
        raise damaged(path, error) from None


def checksum(content: Mapping[str, Any]) -> str:
    """Of the values, so that a file survives another layout or line ending, and a changed digit is noticed."""
    values = json.loads(json.dumps({key: content[key] for key in content if key != "checksum"}), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def damaged(path: Path, cause: object) -> InputError:
    if isinstance(cause, ValidationError):
        first = cause.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or 'equation'}: {first['msg']}"
    return InputError(f"The model file {path} is damaged ({cause}). Export it again, or restore a copy.")


def _finite(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _not_finite(text)


def _not_finite(text: str) -> float:
    raise ValueError(f"it holds {text}")


def _text(path: Path, what: str) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large to be an equation or a model file. Check its path.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}. Check its path.") from None
    except UnicodeError:
        raise InputError(f"The {what} {path} is not UTF-8 text. Save it again as UTF-8.") from None


def _typed(path: Path) -> PublishedEquation:
    try:
        content = tomllib.loads(re.sub(_OTHER_SPACES, " ", _text(path, "equation")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"The equation {path} is not valid TOML: {error}. Put each term in straight quotes, and write numbers as "
            '"log(bili)" = -0.87, with a hyphen for the minus and a digit before the decimal point.'
        ) from None
    if isinstance(content.get("link"), str):
        content["link"] = content["link"].strip().lower()
    for key in ("coefficients", "ranges", "levels"):
        if isinstance(content.get(key), dict):
            content[key] = dict(_flat(content[key]))
    if isinstance(rows := content.get("coefficients"), dict):
        # As model.csv lists them, and as TOML reads any line that follows the table's heading.
        content |= {name: rows.pop(name) for name in _CONSTANTS if name in rows and name not in content}
        content["coefficients"] = {term: value if isinstance(value, list) else [value] for term, value in rows.items()}
    try:
        typed = _Typed.model_validate(content)
    except ValidationError as error:
        raise InputError(*(f"In the equation {path}: {_fault(fault)}" for fault in error.errors())) from None
    problems, coefficients = Problems(), dict[tuple[str, ...], tuple[Term, float]]()
    for text, numbers in typed.coefficients.items():
        with problems:
            for term, number in zip(_single_terms(text, len(numbers)), numbers, strict=True):
                if (factors := tuple(sorted(written((factor,)) for factor in term))) in coefficients:
                    raise InputError(f"The term {written(term)} is given twice. Keep one.")
                coefficients[factors] = term, number
    with problems:
        model = _model(typed, tuple(number for _, number in coefficients.values()))
    named = {factor.column for term, _ in coefficients.values() for factor in term}
    if not problems:
        problems += [unknown("column", name, named) for name in (*typed.ranges, *typed.levels) if name not in named]
    problems += [f"The range of {name!r} must rise." for name, (low, high) in typed.ranges.items() if low >= high]
    if problems:
        raise InputError(*(f"In the equation {path}: {problem}" for problem in problems))
    return PublishedEquation(
        tuple(written(term) for term, _ in coefficients.values()),
        model,
        typed.horizon,
        {name: UsualValues(*limits) for name, limits in typed.ranges.items()},
        {name: tuple(map(str, levels)) for name, levels in typed.levels.items()},
    )


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted name such as ph.ecog as a table within a table."""
    for key, value in table.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _fault(fault: Mapping[str, Any]) -> str:
    place = [part for part in fault["loc"] if isinstance(part, str)]
    if fault["type"] == "extra_forbidden":
        return f"{unknown('key', place[0], _Typed.model_fields)} Terms go below the line [coefficients]."
    if fault["type"] == "missing" and len(place) == 1:
        return f"It has no {place[0]}. " + ('Add link = "logit" or link = "cox".' if place == ["link"] else "Add them.")
    return f"{place[-1]} is {fault['input']!r}. {fault['msg']}."


def _single_terms(text: str, count: int) -> list[Term]:
    """The terms that `count` coefficients belong to. Only a whole spline takes more than one."""
    terms: list[Term] = [()]
    if text in (*_CONSTANTS, *_Typed.model_fields) or text.lower() in ("intercept", "(intercept)"):
        raise InputError(f"{text} is among the terms. Give it once, in lower case, above the line [coefficients].")
    if text.startswith("missing("):
        raise InputError(
            f"{text} holds only with the imputer that it was fitted with. Leave it out: the other terms are the "
            "equation for a patient without gaps."
        )
    for factor in parse_term(text):
        if factor.expands and not factor.steps[-1].numbers:
            raise InputError(
                f"{text} leaves its knots or centre to the data, but an equation must state them, as in "
                "spline(age, knots=[40, 55, 70]) or (age - 60)^2."
            )
        parts: list[Factor] = list(factor.expanded())
        terms = [(*term, part) for term in terms for part in parts]
    if len(terms) != count:
        raise InputError(
            f"{text} takes {len(terms)} coefficient{'s' * (len(terms) > 1)}, not {count}: "
            f"{', '.join(map(written, terms))}. Give a list in that order, or each term on a line of its own."
        )
    return terms


def _model(typed: _Typed, coefficients: tuple[float, ...]) -> AnyEquation:
    baselines = (typed.baseline_survival, typed.log_baseline_hazard)
    if typed.link == "logit":
        if typed.intercept is None or (*baselines, typed.mean_linear_predictor) != (None, None, None):
            raise InputError('With link = "logit", give an intercept, and no baseline or mean linear predictor.')
        return LogitEquation(typed.intercept, coefficients)
    if typed.intercept is not None or typed.horizon is None or baselines == (None, None):
        raise InputError('With link = "cox", give baseline_survival and its horizon, and no intercept.')
    if (log_hazard := typed.log_baseline_hazard) is None:  # it comes first, as it is printed where the other rounds
        if not typed.baseline_survival or typed.baseline_survival == 1:
            raise InputError("baseline_survival lies between 0 and 1. Give more digits, or log_baseline_hazard.")
        log_hazard = CoxEquation.published(typed.baseline_survival, (), typed.horizon).intercept
    return CoxEquation(log_hazard - (typed.mean_linear_predictor or 0.0), coefficients, typed.horizon)
