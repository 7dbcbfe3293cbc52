"""Opens a file, or takes a DataFrame, as a Table."""

import codecs
import os
import re
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, unknown
from .frames import to_pandas
from .grid import filled, from_rows, from_text
from .spec import FileSpec
from .table import Table, check_size
from .text import decimal_mark, text_of, texts

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LABELLED = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_table(source: Any, spec: FileSpec) -> Table:
    """The table in a CSV, TSV, Excel, SPSS, Stata, SAS or Parquet file, or in a DataFrame."""
    if not isinstance(source, str | os.PathLike):
        source = to_pandas(source)
    if spec.sheet is not None and (isinstance(source, pd.DataFrame) or Path(source).suffix.lower() not in _WORKBOOKS):
        name = "A DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
        raise InputError(f"{name} is no workbook, so it has no sheet {spec.sheet!r}. Leave out --sheet.")
    table = _from_frame("DataFrame", source) if isinstance(source, pd.DataFrame) else _from_file(Path(source), spec)
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows of data. Give a table with a header and a row per patient.")
    return replace(table, decimal=spec.decimal or _decimal(table))


def _decimal(table: Table) -> str | None:
    """The decimal mark of the numbers that are stored as text. Semicolons suggest a comma, so they leave it open."""
    sample = table.frame.iloc[:: 1 + table.frame.size // 100_000].to_numpy(object).ravel()
    mark = decimal_mark(texts({cell.strip() for cell in sample if isinstance(cell, str)}))
    return mark or (None if table.separator == ";" else ".")


def _from_frame(name: str, frame: pd.DataFrame) -> Table:
    check_size(name, *frame.shape)
    return Table(name, frame, np.arange(1, len(frame) + 1))


def _from_file(path: Path, spec: FileSpec) -> Table:
    path, suffix = path.expanduser(), path.suffix.lower()
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {str(path)!r}. Check the name and the folder.")
    try:
        if spec.encoding:
            codecs.lookup(spec.encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {spec.encoding!r}. Give one such as utf-8, cp1252 or gb18030.") from None
    try:
        if suffix in _WORKBOOKS:
            return _read_workbook(path, spec.sheet)
        if suffix in _LABELLED:
            return _read_labelled(path, _LABELLED[suffix], spec.encoding)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return _read_text(path, spec.encoding)
    except (InputError, ImportError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(f"Cannot decode {path.name} ({error}). Give the right --encoding.") from None
    except Exception as error:  # each library has its own classes for a damaged file
        raise InputError(
            f"Cannot read {path.name} as a {suffix or 'text'} file ({error}). Check that it is whole, readable and "
            "not protected by a password, or save it again as CSV."
        ) from error


def _read_text(path: Path, encoding: str | None) -> Table:
    from chardet import detect

    raw = path.read_bytes()
    used = encoding or detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)["encoding"] or "utf-8"
    text, plain = raw.decode(used), codecs.lookup(used).name
    if "\0" in text:
        raise InputError(
            f"{path.name} has NUL bytes, or its encoding is unclear. Name that with --encoding (such as utf-8 or "
            "cp1252), or give the file the suffix of its format (.xlsx, .sav, .dta, .sas7bdat, .parquet)."
        )
    table = from_text(path.name, text.lstrip("\ufeff"), "\t" if path.suffix.lower() == ".tsv" else ",")
    notes = table.notes
    if not (encoding or plain.startswith("utf-8") or raw.isascii()):
        notes = (f"The text was read as {plain}. If names look wrong, give --encoding.", *notes)
    return replace(table, encoding="utf-8" if raw.isascii() or plain == "utf-8" else "utf-8-sig", notes=notes)


def _read_workbook(path: Path, sheet: str | None) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with CalamineWorkbook.from_path(path) as book, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about an argument that older versions lack

        def rows(name: str) -> list[list[Any]]:
            cells = book.get_sheet_by_name(name)
            check_size(path.name, cells.height, cells.width)
            return cells.to_python(skip_empty_area=False)

        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(unknown("sheet", sheet, names))
        if sheet is None:
            visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            tables = [name for name in visible if len(visible) == 1 or sum(len(filled(r)) > 1 for r in rows(name)) > 1]
            if len(tables) > 1:
                raise InputError(
                    f"{path.name} has several sheets with data: {', '.join(map(repr, tables))}. Name one with --sheet."
                )
            sheet = (tables or names)[0]
        table = from_rows(path.name, enumerate(rows(sheet), 1))
    chosen = [f"Read the sheet {sheet!r}."] if len(names) > 1 else []
    return replace(table, notes=(*chosen, *table.notes, *_valueless(path)))


def _valueless(path: Path) -> list[str]:
    """Notes on the cells of an .xlsx file, in any sheet, that the library gives as empty though they are not."""
    if not zipfile.is_zipfile(path):
        return []
    errors = formulas = 0
    with zipfile.ZipFile(path) as book:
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


def _read_labelled(path: Path, kind: str, encoding: str | None) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    options: dict[str, Any] = {"encoding": encoding} if encoding and kind != "por" else {}
    _, meta = read(str(path), metadataonly=True, **options)
    check_size(path.name, meta.number_rows or 0, meta.number_columns)
    frame, meta = read(str(path), **options, **({"user_missing": True} if kind == "sav" else {}))
    labels = meta.variable_value_labels
    if kind == "sas7bdat" and (catalog := path.with_suffix(".sas7bcat")).exists():
        formats = pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
        labels = {name: formats[used] for name, used in meta.variable_to_label.items() if used in formats}
    single = [name for name, stored in meta.readstat_variable_types.items() if stored == "float"]
    frame = frame.astype({name: "float32" for name in single if frame[name].dtype == float})
    return replace(
        _from_frame(path.name, frame),
        labels={name: tuple((text_of(code), text) for code, text in pairs.items()) for name, pairs in labels.items()},
        missing_ranges=meta.missing_ranges,
        column_labels={name: label for name, label in meta.column_names_to_labels.items() if label},
    )


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    meta = parquet.read_metadata(path)
    check_size(path.name, meta.num_rows, meta.num_columns)
    frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    return _from_frame(path.name, frame.reset_index(drop=not any(frame.index.names)))
