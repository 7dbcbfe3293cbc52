"""The file formats. To add one, write a module here with its `read`, and give it a row in `FORMATS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..spec import FileSpec
from ..table import Table
from . import delimited, labelled, parquet, r, workbook
from .file import File

Writer = Callable[[pd.DataFrame, Path, Table | None], None]


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    read: Callable[[File, FileSpec], Table]
    writers: dict[str, Writer] = field(default_factory=dict)
    """By suffix. A writer also gets the table that the rows came from, if there is one."""
    several_tables: bool = False
    """One file can hold several, of which `sheet` names one."""
    is_grid: bool = False
    """It is rows of cells, of which `header_row` names one. Other formats store their columns' names."""
    declares_missing_codes: bool = False
    """What it writes can say that a code stands for a gap. Other formats get a gap in the code's place."""
    sheet_rows: int | None = None
    """The most rows that it can hold below its header."""


_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TEXT = Format(_TEXT_SUFFIXES, delimited.read, dict.fromkeys(_TEXT_SUFFIXES, delimited.write), is_grid=True)
FORMATS = (
    TEXT,
    Format(
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        workbook.read,
        {".xlsx": workbook.write},
        several_tables=True,
        is_grid=True,
        sheet_rows=1_048_575,
    ),
    Format((".parquet", ".pq"), parquet.read, {".parquet": parquet.write}),
    Format((".sav", ".zsav"), labelled.read_spss, {".sav": labelled.write_spss}, declares_missing_codes=True),
    Format((".por",), labelled.read_spss_portable),
    Format((".dta",), labelled.read_stata, {".dta": labelled.write_stata}),
    Format((".sas7bdat",), labelled.read_sas),
    Format((".xpt",), labelled.read_sas_transport, several_tables=True),
    Format((".rds", ".rdata", ".rda"), r.read, several_tables=True),
)
BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
