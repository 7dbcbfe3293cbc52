"""Finds the table in rows of cells, as a text file or a sheet gives them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .table import Table, check_size, rows_text
from .text import TEXT, text_of

Row = tuple[int, Sequence[Any]]
"""A row's number and its cells, an empty one being ""."""

_SAMPLE = 200
_FOOTNOTE = re.compile(r"\s*([#*†]+ *[^\W\d]+ |(notes?|source|abbreviations?)\b)|\(\d+ rows|```", re.IGNORECASE)
_ALSO_LEVELS = ("total", "subtotal", "average", "median")
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|mean|mittelwert|moyenne|average|median|合计|总计|平均)\s*(\(.*\))?:?"
)


def filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if not isinstance(cell, str) or cell.strip()]


def from_text(name: str, text: str, default_separator: str) -> Table:
    check_size(name, max(text.count("\n"), text.count("\r")) - 1, 0)
    start = list(islice(io.StringIO(text[:2_000_000], newline=""), _SAMPLE))
    # A comma comes last, because it also occurs as the decimal mark in files with the other separators.
    support = {separator: _support(start, separator) for separator in "\t;|,"}
    separator = max(support, key=support.__getitem__) if any(support.values()) else default_separator
    return replace(from_rows(name, _text_rows(name, text, separator), TEXT), separator=separator)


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


def from_rows(name: str, rows: Iterable[Row], dtype: Any = object) -> Table:
    """The header is the first row that is more than half as full as the fullest of the early rows."""
    rows = (row for row in rows if row[1] and (str(row[1][0]).strip() or filled(row[1])))
    start = list(islice(rows, _SAMPLE))
    if not start:
        raise InputError(f"{name} is empty. Give a table with a header and a row per patient.")
    counts = [len(filled(cells)) for _, cells in start]
    top = next(place for place, count in enumerate(counts) if count > max(counts) / 2)
    top_line, header = start[top]
    check_size(name, 0, len(header))
    notes = [f"The header is in row {top_line}; what is above it was skipped."] if top else []

    frame, lines, short = _body(name, header, chain(start[top + 1 :], rows), dtype)
    end = _end(name, frame, lines)
    if end < len(frame):
        notes.append(f"Skipped the notes below the table, in {rows_text(lines[end:])}.")
        frame, lines, short = frame.iloc[:end], lines[:end], [line for line in short if line < lines[end]]
    frame = frame[[p for p, cell in enumerate(header) if filled([cell]) or (frame[p] != "").any()]]
    warnings = []
    if short and frame.shape[1] and header[frame.columns[-1]] != "":
        found = f"{name} has fewer cells than headers in {rows_text(short)}"
        # A program that drops the empty cells at the end of a row drops them in every row.
        if (frame.iloc[:, -1] == "").sum() > len(short):
            raise InputError(f"{found}, so cells may be under the wrong header. Complete or delete those rows.")
        warnings.append(f"{found}. The last columns were read as missing there; check that no cell has moved.")
    frame.columns = [text_of(header[place]) for place in frame.columns]
    return Table(name, frame, lines, notes=tuple(notes), warnings=tuple(warnings))


def _body(name: str, header: Sequence[Any], rows: Iterator[Row], dtype: Any) -> tuple[pd.DataFrame, Any, list[int]]:
    """The rows below the header, their numbers, and the numbers of those that end early."""
    width = len(header)
    named = max(place for place, cell in enumerate(header) if filled([cell])) + 1
    parts, lines, short, long = [], [], [], []
    while True:
        flat: list[Any] = []
        for line, cells in islice(rows, 1 + 500_000 // width):
            if len(cells) != width:
                if len(cells) < named:
                    short.append(line)
                elif filled(cells[width:]):
                    long.append(line)
                cells = [*cells[:width], *[""] * (width - len(cells))]
            flat += cells
            lines.append(line)
        parts.append(pd.DataFrame({place: pd.Series(flat[place::width], dtype=dtype) for place in range(width)}))
        if not flat:
            break
    if long:
        raise InputError(
            f"{name} has more cells than its {width} headers in {rows_text(long)}. Put quotation marks around cells "
            "that contain the separator, and give every column a header (row names too)."
        )
    frame = pd.concat(parts, ignore_index=True)
    again = frame[frame[named - 1] == header[named - 1]]
    if len(again := again[(again == list(header)).all(axis=1)]):
        where = rows_text([lines[row] for row in again.index])
        raise InputError(f"{name} repeats its header in {where}. Delete the repeats.")
    return frame, np.array(lines, dtype=int), short


def _end(name: str, frame: pd.DataFrame, lines: Any) -> int:
    """Where the patients end and footnotes begin. A row of totals is refused."""
    end = len(frame)
    for row in range(len(frame) - 1, max(len(frame) - 30, 0), -1):
        cells = filled(frame.iloc[row].tolist())
        if len(cells) > 1 or frame.shape[1] < 2 or not isinstance(cells[0], str):
            break
        apart = lines[row] > lines[row - 1] + 1 and " " in cells[0].strip()
        if _FOOTNOTE.match(cells[0]) or (apart and (frame.iloc[:row] != cells[0]).all(axis=None)):
            end = row
    for row in range(max(end - 3, 1), end):
        place, cell = next((p, cell) for p, cell in enumerate(frame.iloc[row]) if filled([cell]))
        word = str(cell).strip().lower()
        if not _SUMMARY.fullmatch(word) or (frame[place] == cell).sum() > 1:
            continue
        if end > 10 or word not in _ALSO_LEVELS or not _like_the_rest(frame.iloc[:end], row, place):
            raise InputError(
                f"Row {lines[row]} of {name} starts with {cell!r}, so it looks like a row of totals and not a "
                "patient. Delete that row, or move it to the top if it is a patient."
            )
    return end


def _like_the_rest(frame: pd.DataFrame, row: int, place: int) -> bool:
    """Whether a row's word stands among other words, and the row is as full as some other."""
    counts = [len(filled(cells)) for cells in frame.to_numpy(object).tolist()]
    words = [str(cell) for cell in filled(frame[place].tolist())]
    return len(words) > 1 and not re.search(r"\d", "".join(words)) and counts.pop(row) >= min(counts)
