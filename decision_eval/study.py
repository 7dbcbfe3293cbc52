"""A study: everything that decides the numbers, frozen and validated. The same names in Python, TOML and flags."""

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import Field, FiniteFloat, PositiveInt, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from .data.simulate import Simulation
from .data.spec import STRICT, CohortSpec
from .errors import InputError, unknown

STORE = "results.sqlite"
BUILT_IN = "builtin:breast-cancer"
Share = Annotated[FiniteFloat, Field(gt=0, lt=1)]


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Study(CohortSpec):
    """See docs/study-file.md. None, or "auto", leaves a setting to its default for the cohort."""

    format: Literal[1] = 1
    title: str | None = None
    data: str | None = None
    simulate: Simulation | None = None
    synthetic: bool = False

    mechanisms: tuple[str, ...] | None = None
    rates: tuple[Annotated[FiniteFloat, Field(ge=0, lt=1)], ...] = (0.1, 0.3, 0.5)
    strength: FiniteFloat | dict[str, FiniteFloat] = 1.0
    form: Literal["logistic", "linear"] = "logistic"
    missing_at: Literal["both", "development", "deployment"] = "both"

    methods: tuple[str, ...] | None = None
    tuning: Literal["none", "paper"] = "none"
    parameters: dict[str, dict[str, Any]] = field(default_factory=dict)

    model: str = "logistic"
    formula: str | None = None
    ridge: Annotated[FiniteFloat, Field(ge=0)] = 0.0
    threshold: Share | Literal["youden", "event-rate"] | None = None

    protocol: Literal["held-out", "apparent"] = "held-out"
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    replicates: Annotated[PositiveInt, Field(le=100_000)] = 10
    seed: int = 1

    metric: Literal["auto", "brier", "net_benefit", "auc", "mae", "rmse", "misclassified"] = "auto"
    margin: Annotated[FiniteFloat, Field(gt=0)] | Literal["auto"] = "auto"
    tests: Literal["replicates", "paper"] = "replicates"
    benchmark: str | None = None
    umbrae_numerator: Literal["method", "benchmark"] = "method"
    published: str | None = None

    cohorts: dict[str, dict[str, Any]] = field(default_factory=dict)

    @staticmethod
    def read(path: str | Path) -> "Study":
        return make_study(read_settings(Path(path)))

    def settings(self) -> dict[str, Any]:
        return _ADAPTER.dump_python(self, mode="json", exclude_none=True)

    def changed(self, **changes: Any) -> "Study":
        return make_study(self.settings() | changes)

    def variants(self) -> dict[str, "Study"]:
        """The study as it applies to each of its cohorts. A lone cohort has no name here."""
        return {name: self.changed(**own, cohorts={}) for name, own in self.cohorts.items()} or {"": self}

    def to_toml(self) -> str:
        return tomli_w.dumps({name: value for name, value in self.settings().items() if value != {}})


_ADAPTER = TypeAdapter(Study)
KEYS = tuple(f.name for f in dataclasses.fields(Study))
PER_COHORT = (
    *(f.name for f in dataclasses.fields(CohortSpec)),
    *("data", "simulate", "synthetic", "mechanisms", "strength", "methods", "parameters", "benchmark"),
)
_COLUMN_LISTS = ("target", "predictors", "auxiliary", "baseline", "subgroups", "mechanisms")
_COLUMN_NAMES = (*_COLUMN_LISTS, "outcome", "fold_by")
_LISTS = (*_COLUMN_LISTS, "missing", "real", "bounds", "rates", "methods")
_FLAGS = ("out", "jobs", "scheduler", "plan")
_EXPECTED = {
    "parameters": "a table of settings per method. In a file, all other settings stand above [parameters]",
    "missing": 'a list such as ["999", "age=-1"]',
    "real": 'a list such as ["999", "age=99"]',
    "threshold": "a number between 0 and 1, youden or event-rate",
    "rates": "shares from 0 up to but not including 1, such as 0.1,0.3",
    "bounds": "two numbers, LOW,HIGH",
    "margin": "a positive number, or auto",
    "strength": "a number, or a table of numbers by mechanism",
    "format": "1; a higher format needs a newer decision-eval",
}


def make_study(settings: Mapping[str, Any]) -> Study:
    study, problems = salvage(settings)
    if problems:
        raise InputError(*problems)
    return study


def salvage(settings: Mapping[str, Any]) -> tuple[Study, list[str]]:
    """The study without its faulty settings, so that the rest can still be checked; and what was wrong."""
    problems = [unknown("setting", key, KEYS) for key in settings if key not in (*KEYS, *_FLAGS)]
    problems += [
        f"{key!r} changes no number, so it is no setting. Give it as --{key}." for key in _FLAGS if key in settings
    ]
    given = {key: _plain(key, value) for key, value in settings.items() if key in KEYS and value is not None}
    try:
        study = _ADAPTER.validate_python(given)
    except ValidationError as failure:
        faults = {str(error["loc"][0]): error for error in reversed(failure.errors())}
        for key, error in faults.items():
            remedy = f"Give {_EXPECTED[key]}" if key in _EXPECTED else error["msg"].replace("Input", "It")
            place = key if key in _EXPECTED else ".".join(map(str, error["loc"]))
            problems.append(f"Setting {place!r} is {settings[key]!r}. {remedy}.")
        study = _ADAPTER.validate_python({key: value for key, value in given.items() if key not in faults})
    if study.threshold == "youden" and study.model != "logistic" and study.protocol == "held-out":
        problems.append(
            "Youden's threshold is learned from the training rows' own risks, which a classifier can overfit. "
            "Give the threshold as a number, or event-rate."
        )
    for name, own in study.cohorts.items():
        problems += [unknown(f"setting for cohort {name!r}:", key, PER_COHORT) for key in own if key not in PER_COHORT]
    return study, problems


def _plain(key: str, value: Any) -> Any:
    """Accept a lone value for a list, and NumPy's and pandas' containers and numbers."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Path):
        return str(value)
    if key == "event" and isinstance(value, bool):
        return str(value).lower()
    if key in ("rates", "bounds", "methods") and isinstance(value, str):  # as on the command line
        return [item.strip() for item in value.split(",")]
    value = [value] if key in _LISTS and isinstance(value, str | int | float) else value
    if key in _COLUMN_NAMES:  # headers lose their outer spaces when they are read
        return list(map(_stripped, value)) if isinstance(value, list | tuple) else _stripped(value)
    return value


def _stripped(name: Any) -> Any:
    return name.strip() if isinstance(name, str) else name


def read_settings(path: Path) -> dict[str, Any]:
    """A study file's settings, with its paths made independent of the working folder."""
    path = path.expanduser()
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}. Check its path.") from None
    except UnicodeError:
        raise InputError(f"The study file {path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The study file {path} is not valid TOML: {error}. Put text in straight quotes, and a path with "
            "backslashes in 'single quotes'."
        ) from None
    return anchored(settings, path.parent)


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With file paths made absolute. A schema that is no file there is the name of a bundled one."""
    result = dict(settings)
    for key in ("data", "schema", "published"):
        if isinstance(value := result.get(key), str | Path) and value != BUILT_IN:
            path = (folder / Path(value).expanduser()).absolute()
            result[key] = str(path) if key != "schema" or path.is_file() else str(value)
    if isinstance(cohorts := result.get("cohorts"), dict):
        result["cohorts"] = {
            name: anchored(own, folder) if isinstance(own, dict) else own for name, own in cohorts.items()
        }
    return result
