"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ...numerics.arrays import Ints, chunks
from ..grid import filled, from_rows
from ..spec import FileSpec
from ..table import Table, check_size
from .file import File
from .typed import typed

_MERGES_UNREADABLE = (".ods", ".xlsb")


def read(file: File, spec: FileSpec) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with CalamineWorkbook.from_object(file.source()) as book:

        def holds_a_table(name: str) -> bool:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            check_size(file.name, cells.height, cells.width)
            return sum(len(filled(row)) > 1 for row in cells.to_python()) > 1

        names = candidates = book.sheet_names
        if spec.sheet is None:
            visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            candidates = [name for name in visible if len(visible) == 1 or holds_a_table(name)] or names[:1]
        sheet = file.choose("sheet", candidates, spec.sheet)
        with_merges = file.suffix not in _MERGES_UNREADABLE
        cells = book.get_sheet_by_name(sheet, load_merged_cells=with_merges)
        check_size(file.name, cells.height, cells.width)
        rows = cells.to_python(skip_empty_area=False)
    table = from_rows(file.name, enumerate(rows, 1), spec.header_row)
    if with_merges and _fill_merged(rows, cells.merged_cell_ranges or [], table.lines):
        table = from_rows(file.name, enumerate(rows, 1), spec.header_row)
    chosen = [f"Read the sheet {sheet!r}."] if len(names) > 1 else []
    return replace(table, notes=(*chosen, *table.notes, *_valueless(file)))


def _fill_merged(rows: list[list[Any]], merged: list[Any], lines: Ints) -> bool:
    """A cell merged down several patients' rows is stored in the first alone, and would leave gaps in the others."""
    patients, changed = set((lines - 1).tolist()), False
    for (top, left), (bottom, _) in merged:
        if top in patients and left < len(rows[top]):
            for row in patients.intersection(range(top + 1, bottom + 1)):
                rows[row][left], changed = rows[top][left], True
    return changed


def _valueless(file: File) -> list[str]:
    """Notes on the cells of an .xlsx file, in any sheet, that the library gives as empty though they are not."""
    if not zipfile.is_zipfile(file.source()):
        return []
    errors = formulas = 0
    with zipfile.ZipFile(file.source()) as book:
        for part in book.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                xml = book.read(part)
                errors += xml.count(b' t="e"')
                formulas += len(re.findall(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>', xml))
    causes = {
        "an error such as #DIV/0!": errors,
        "a formula without a saved result (to get one, save the file again in a spreadsheet)": formulas,
    }
    return [f"Cells of the workbook with {cause} count as gaps: {n:,} in all." for cause, n in causes.items() if n]


def write(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd"}
    try:
        with Workbook(path, options) as book:
            _sheet(book, typed(frame, like))
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError behind it


def _sheet(book: Any, frame: pd.DataFrame) -> None:
    sheet, moment = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    blocks = (frame.iloc[rows].to_numpy(object) for rows in chunks(*frame.shape))
    for row, cells in enumerate(chain([frame.columns], chain.from_iterable(blocks))):
        for place, cell in enumerate(cells):
            if pd.isna(cell) is True:
                continue
            if isinstance(cell, datetime.datetime | datetime.time):
                sheet.write_datetime(row, place, cell, moment)
            elif isinstance(cell, datetime.date) or (isinstance(cell, int | float) and abs(cell) < 1e15):
                sheet.write(row, place, cell)
            else:  # write() would make a formula of "=A1" and of "{=A1}"
                sheet.write_string(row, place, str(cell))
