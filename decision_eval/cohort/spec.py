"""The settings that turn a table into a cohort. `Study` extends them. No numerical library is imported here."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat
from pydantic.dataclasses import dataclass

from ..files.spec import FileSpec
from ..settings import STRICT, About

Names = tuple[str, ...]


@dataclass(frozen=True, kw_only=True, config=STRICT)
class CohortSpec(FileSpec):
    # What each column is for.
    outcome: Annotated[str | None, About("The outcome. Without one, only imputation error is scored.", "COL")] = None
    event: Annotated[str | None, About("The outcome's event level; with a cutoff, 'below' reverses it.", "LEVEL")] = (
        None
    )
    target: Annotated[Names, About("Columns to delete and impute. Default: those with real gaps.", "COLS")] = ()
    predictors: Annotated[Names | None, About("The model's columns. Default: every other usable one.", "COLS")] = None
    auxiliary: Annotated[Names, About("Columns that only the imputers see.", "COLS")] = ()
    bounds: Annotated[
        tuple[FiniteFloat, FiniteFloat] | None,
        About("The target score's limits.", "LOW,HIGH", expected="two numbers, LOW,HIGH"),
    ] = None
    baseline: Annotated[Names, About("The score's earlier visits, in order.", "COLS")] = ()
    cutoff: Annotated[FiniteFloat | None, About("The event is a score at or above this.", "VALUE")] = None
    id: Annotated[str | None, About("The patient ID.", "COL")] = None
    time: Annotated[str | None, About("The visit, in long data.", "COL")] = None
    fold_by: Annotated[str | None, About("Hold out whole centres or periods.", "COL")] = None
    subgroups: Annotated[Names, About("Also score within these columns' levels.", "COLS")] = ()

    # What cells mean.
    missing: Annotated[
        Names,
        About("Codes for a gap, such as 999,ND or age=999.", "CODES", expected='a list such as ["999", "age=-1"]'),
    ] = ()
    real: Annotated[
        Names,
        About(
            "Values that look like codes for a gap, or like errors, but are real.",
            "CODES",
            expected='a list such as ["999", "age=99"]',
        ),
    ] = ()

    # What may be shown.
    min_cell: Annotated[
        int, Field(ge=1), About("The fewest patients that a shared count, level or extreme may rest on.", "N")
    ] = 5


@dataclass(frozen=True, config=STRICT)
class Simulation:
    shape: Literal[1, 2, 3]
    """The bounded paper's scenario."""
    patients: Annotated[int, Field(ge=20)] = 500
