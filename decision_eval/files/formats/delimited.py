"""CSV, and text with other separators."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...numerics.arrays import chunks
from ..grid import SAMPLE, Row, from_rows
from ..spec import FileSpec
from ..table import Table, check_size
from ..text import as_text, text_of
from .file import File

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]


def read(file: File, spec: FileSpec) -> Table:
    from chardet import detect

    raw, encoding = file.read(), spec.encoding
    used = encoding or detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)["encoding"] or "utf-8"
    text, plain = raw.decode(used), codecs.lookup(used).name
    if "\0" in text:
        raise InputError(
            f"{file.name} has NUL bytes, or its encoding is unclear. Name that with `encoding` (such as utf-8 or "
            "cp1252), or give the file the suffix of its format (such as .xlsx, .sav, .rds or .csv.gz)."
        )
    table = _from_text(file.name, text.lstrip("\ufeff"), "\t" if file.suffix == ".tsv" else ",", spec.header_row)
    notes = table.notes
    if not (encoding or plain.startswith("utf-8") or raw.isascii()):
        notes = (f"The text was read as {plain}. If names look wrong, give `encoding`.", *notes)
    return replace(table, encoding="utf-8" if raw.isascii() or plain == "utf-8" else "utf-8-sig", notes=notes)


def _from_text(name: str, text: str, default_separator: str, header_row: int | None) -> Table:
    check_size(name, max(text.count("\n"), text.count("\r")) - 1, 0)
    # Notes above a stated header need not be valid CSV, and say nothing of the separator.
    skipped = 0
    if header_row:
        lines = io.StringIO(text, newline="")
        skipped = sum(1 for _ in islice(lines, header_row - 1))
        text = "\n" * skipped + lines.read()
    start = list(islice(io.StringIO(text[:2_000_000], newline=""), skipped, skipped + SAMPLE))
    # A comma comes last, because it also occurs as the decimal mark in files with the other separators.
    support = {separator: _support(start, separator) for separator in "\t;|,"}
    separator = max(support, key=support.__getitem__) if any(support.values()) else default_separator
    return replace(from_rows(name, _text_rows(name, text, separator), header_row, all_text=True), separator=separator)


def _support(lines: list[str], separator: str) -> int:
    """How many lines this separator splits into one and the same number of cells."""
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if row]
    except csv.Error:
        return 0
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _text_rows(name: str, text: str, separator: str) -> Iterator[Row]:
    spaced = re.search(f'{re.escape(separator)} +"[^"{re.escape(separator)}\r\n]', text) is not None
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Row {line} of {name} has a quotation mark that is not closed at the end of its cell ({error}). "
            "Correct that row, or save the file again as CSV."
        ) from None


def write(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else (like and like.separator) or ","
    decimal = "," if like and like.separator and like.decimal == "," else "."

    def spelled(cell: Any) -> str:
        return text_of(cell).replace(".", decimal) if isinstance(cell, float | np.floating) else as_text(str(cell))

    header = [as_text(str(label)) for label in frame.columns]
    columns, written = [], "".join(header)
    for _, series in frame.items():
        codes, distinct = pd.factorize(series.map(spelled, na_action="ignore") if series.dtype == object else series)
        stored = np.asarray(distinct, None if distinct.dtype.kind == "f" else object)
        cells = list(stored if series.dtype == object else map(spelled, stored))
        columns.append((np.array([*cells, ""], object), codes.astype(np.int32)))
        written += "".join(cells)
    # Without a byte-order mark, a spreadsheet misreads accents.
    encoding = like.encoding if like and like.separator else "utf-8" if written.isascii() else "utf-8-sig"
    ending = "\r\n" if "\r" in written else "\n"  # only the line ending's characters get a cell quoted
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=ending)
        writer.writerow(header)
        for rows in chunks(len(frame), len(columns)):  # a large cohort's draws have millions of rows
            writer.writerows(zip(*(spellings[codes[rows]].tolist() for spellings, codes in columns), strict=True))
