"""Writes tables that are safe to open in a spreadsheet."""

import datetime
import errno
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..errors import InputError
from .atomic import replacing
from .table import Table
from .text import number_pattern, text_of

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
# Signs alone are a dipstick's levels, and no formula.
_HARMLESS = re.compile(rf" *({number_pattern('.')}|{number_pattern(',')}|[-+]+) *")
_SHEET_ROWS = 1_048_575


def as_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula. Signed numbers stay as they are."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_table(frame: pd.DataFrame, path: str | Path, like: Table | None = None) -> None:
    """Replaces `path` atomically, in the format of its suffix.

    `like` is the table that the rows came from. Its separator, decimal mark, labels and missing codes are kept
    where the format has them.
    """
    path = Path(path)
    writers = {".csv": _text, ".tsv": _text, ".txt": _text, ".xlsx": _workbook, ".parquet": _parquet}
    writers |= {".sav": _labelled, ".dta": _labelled}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot write {path.name!r}. End its name with one of: {', '.join(writers)}.")
    try:
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"Cannot write {str(path)!r}. Name a file in a folder that exists.")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        with replacing(path) as scratch:
            scratch.touch()  # each library words a refusal in its own way
            writers[path.suffix.lower()](frame, scratch, like)
    except OSError as error:
        if isinstance(error, PermissionError) or error.errno in (errno.EROFS, errno.ENAMETOOLONG, errno.ENOENT):
            raise InputError(
                f"Cannot write {str(path)!r} ({error.strerror}). Close it if it is open, or write elsewhere."
            ) from None
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), str(path)) from error


def _text(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else (like and like.separator) or ","
    decimal = "," if like and like.separator and like.decimal == "," else "."

    def spelled(cell: Any) -> str:
        return text_of(cell).replace(".", decimal) if isinstance(cell, float | np.floating) else as_text(str(cell))

    header = [as_text(str(label)) for label in frame.columns]
    columns, written = {}, "".join(header)
    for place, (_, series) in enumerate(frame.items()):
        codes, distinct = pd.factorize(series.map(spelled, na_action="ignore") if series.dtype == object else series)
        stored = np.asarray(distinct, None if distinct.dtype.kind == "f" else object)
        cells = list(stored if series.dtype == object else map(spelled, stored))
        columns[place], written = np.array([*cells, ""], object)[codes], written + "".join(cells)
    # Without a byte-order mark, a spreadsheet misreads accents.
    encoding = like.encoding if like and like.separator else "utf-8" if written.isascii() else "utf-8-sig"
    ending = "\r\n" if "\r" in written else "\n"  # only the line ending's characters get a cell quoted
    pd.DataFrame(columns).to_csv(
        path, sep=separator, header=header, index=False, encoding=encoding, lineterminator=ending
    )


def _typed(frame: pd.DataFrame, like: Table | None) -> pd.DataFrame:
    """With empty cells as gaps, and a text file's columns as numbers where that loses nothing ("007" stays text)."""
    frame, mark = frame.copy(), like.decimal if like and like.decimal else "."
    for place, (_, series) in enumerate(frame.items()):
        if series.dtype == object or isinstance(series.dtype, pd.StringDtype):
            series = series.mask(series.isin([""]))
            if like and like.separator and infer_dtype(series) == "string":
                whole = rf"-?(0|[1-9][0-9]{{0,14}})({re.escape(mark)}[0-9]+)?"
                if series.dropna().str.fullmatch(whole).all():
                    series = series.str.replace(",", ".").astype("float64[pyarrow]").astype(float)
            frame.isetitem(place, series.infer_objects().array)
    return frame


def _uniform(frame: pd.DataFrame) -> pd.DataFrame:
    """For formats with one type per column: a mix of text and numbers becomes text."""
    for place, (_, series) in enumerate(frame.items()):
        if infer_dtype(series) in ("mixed", "mixed-integer"):
            frame.isetitem(place, series.map(text_of, na_action="ignore").array)
    return frame.rename(columns=str)


def _workbook(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(frame) > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, and there are {len(frame):,}. Write a .csv file.")
    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd"}
    try:
        with Workbook(path, options) as book:
            _sheet(book, _typed(frame, like))
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError behind it


def _sheet(book: Any, frame: pd.DataFrame) -> None:
    sheet, moment = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    for row, cells in enumerate([frame.columns, *frame.to_numpy(object)]):
        for place, cell in enumerate(cells):
            if pd.isna(cell) is True:
                continue
            if isinstance(cell, datetime.datetime | datetime.time):
                sheet.write_datetime(row, place, cell, moment)
            elif isinstance(cell, datetime.date) or (isinstance(cell, int | float) and abs(cell) < 1e15):
                sheet.write(row, place, cell)
            else:  # write() would make a formula of "=A1" and of "{=A1}"
                sheet.write_string(row, place, str(cell))


def _parquet(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    if frame.columns.has_duplicates:
        raise InputError("A Parquet file cannot hold two equal headers. Rename them, or write a .csv file.")
    _uniform(_typed(frame, like)).to_parquet(path, index=False)


def _labelled(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    import pyreadstat

    frame, spss = _uniform(_typed(frame, like)), path.suffix.lower() == ".sav"
    labels = like.labels if like else {}

    def stored(name: str, code: str) -> Any:
        if frame[name].dtype.kind not in "iuf":
            return code
        return float(code) if spss else int(float(code))

    options: dict[str, Any] = {
        "variable_value_labels": {
            name: {stored(name, code): label for code, label in pairs if spss or not code.isalpha()}
            for name, pairs in labels.items()
            if name in frame
        }
    }
    if like and like.column_labels:
        room = 255 if spss else 80
        options["column_labels"] = [like.column_labels.get(name, "")[:room] or None for name in frame]
    if spss and like:
        options["missing_ranges"] = {name: spans for name, spans in like.missing_ranges.items() if name in frame}
    try:
        (pyreadstat.write_sav if spss else pyreadstat.write_dta)(frame, str(path), **options)
    except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError) as error:
        if "unable to write data" in str(error).lower():
            raise OSError(errno.EIO, "Unable to write data; the disk may be full") from error
        raise InputError(f"Cannot write this table as {path.suffix} ({error}). Write a .csv file.") from None
