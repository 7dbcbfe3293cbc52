"""How a setting is declared. Its flag, its help and its entry in `help(de.compare)` all follow from that."""

from dataclasses import dataclass, fields
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

from pydantic import ConfigDict

STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


@dataclass(frozen=True)
class About:
    """Stands beside a setting's type: `outcome: Annotated[str | None, About("The outcome.", "COL")] = None`."""

    meaning: str
    form: str = "TEXT"
    """The flag's placeholder. COL and COLS mark the settings that name columns."""
    flag: bool = True
    """False for a setting that only a study file or Python can give."""
    expected: str = ""
    """What to give instead of a bad value, where the validator's own words would not help."""


class Setting(NamedTuple):
    name: str
    type: Any
    default: Any
    about: About

    @property
    def is_list(self) -> bool:
        options = get_args(self.type) if get_origin(self.type) in (Union, UnionType) else (self.type,)
        return any(get_origin(option) is tuple for option in options)

    @property
    def names_columns(self) -> bool:
        return self.about.form in ("COL", "COLS")


def settings_of(spec: Any) -> dict[str, Setting]:
    """The settings of a dataclass whose fields each end in an `About`."""
    found = {}
    for field in fields(spec):
        kind, *_, about = get_args(field.type)
        default = field.default_factory() if callable(field.default_factory) else field.default
        found[field.name] = Setting(field.name, kind, default, about)
    return found
