"""The settings that turn a table into a cohort. `Study` extends them."""

from typing import Literal

from pydantic import ConfigDict, FiniteFloat
from pydantic.dataclasses import dataclass

STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


@dataclass(frozen=True, kw_only=True, config=STRICT)
class CohortSpec:
    # How the table is read.
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    schema: str | None = None
    missing: tuple[str, ...] = ()
    real: tuple[str, ...] = ()

    # What each column is for.
    target: tuple[str, ...] = ()
    outcome: str | None = None
    event: str | None = None
    predictors: tuple[str, ...] | None = None
    auxiliary: tuple[str, ...] = ()
    bounds: tuple[FiniteFloat, FiniteFloat] | None = None
    baseline: tuple[str, ...] = ()
    cutoff: FiniteFloat | None = None
    id: str | None = None
    time: str | None = None
    fold_by: str | None = None
    subgroups: tuple[str, ...] = ()
