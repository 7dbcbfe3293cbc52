"""The settings that say how a file is read."""

from typing import Annotated, Literal

from pydantic.dataclasses import dataclass

from ..settings import STRICT, About


@dataclass(frozen=True, kw_only=True, config=STRICT)
class FileSpec:
    sheet: Annotated[str | None, About("The sheet, or the table in a file that has several.", "NAME")] = None
    encoding: Annotated[str | None, About("The text's encoding, if it is misread.", "NAME")] = None
    decimal: Annotated[Literal[".", ","] | None, About("The decimal mark, if the file leaves it open.", "MARK")] = None
    schema: Annotated[str | None, About("A Frictionless Table Schema, or a REDCap data dictionary.", "FILE")] = None
