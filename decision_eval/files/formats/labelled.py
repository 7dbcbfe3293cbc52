"""SPSS, Stata and SAS files, whose numbers may be codes with labels."""

import errno
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError
from ..spec import FileSpec
from ..table import Table, check_size
from ..text import text_of
from .file import File
from .typed import uniformly_typed

_DATASET_START = re.compile(rb"HEADER RECORD\*{7}(?:MEMBER|MEMBV8)  HEADER RECORD!{7}")
_RECORD_BYTES = 80


def read_spss(file: File, spec: FileSpec) -> Table:
    return _read(file, "sav", encoding=spec.encoding, user_missing=True)[0]


def read_spss_portable(file: File, spec: FileSpec) -> Table:
    return _read(file, "por")[0]


def read_stata(file: File, spec: FileSpec) -> Table:
    return _read(file, "dta", encoding=spec.encoding)[0]


def read_sas(file: File, spec: FileSpec) -> Table:
    """SAS keeps value labels in a catalogue, which is read if it lies beside the file."""
    import pyreadstat

    table, meta = _read(file, "sas7bdat", encoding=spec.encoding)
    if isinstance(file.content, Path) and (catalogue := file.content.with_suffix(".sas7bcat")).exists():
        formats = pyreadstat.read_sas7bcat(str(catalogue), encoding=spec.encoding)[1].value_labels
        labels = {name: formats[used] for name, used in meta.variable_to_label.items() if used in formats}
        return replace(table, labels=_as_pairs(labels))
    return table


def read_sas_transport(file: File, spec: FileSpec) -> Table:
    """The library would read a second dataset as further rows of the first, so it is given one at a time."""
    import pyreadstat

    raw = file.read()
    starts = [found.start() for found in _DATASET_START.finditer(raw) if found.start() % _RECORD_BYTES == 0] or [0]
    datasets: dict[str, File] = {}
    for start, end in zip(starts, [*starts[1:], len(raw)], strict=True):
        alone = File(file.name, raw[: starts[0]] + raw[start:end])
        name = pyreadstat.read_xport(alone.source(), metadataonly=True, encoding=spec.encoding)[1].table_name or ""
        datasets[name if name not in datasets else f"{name} ({len(datasets) + 1})"] = alone
    return _read(datasets[file.choose("dataset", list(datasets), spec.sheet)], "xport", encoding=spec.encoding)[0]


def _read(file: File, kind: str, **options: Any) -> tuple[Table, Any]:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    _, meta = read(file.source(), metadataonly=True, **options)
    check_size(file.name, meta.number_rows or 0, meta.number_columns)
    frame, meta = read(file.source(), **options)
    single = [name for name, stored in meta.readstat_variable_types.items() if stored == "float"]
    table = Table.of(
        file.name,
        frame.astype({name: "float32" for name in single if frame[name].dtype == float}),
        labels=_as_pairs(meta.variable_value_labels),
        missing_ranges=meta.missing_ranges,
        column_labels={name: label for name, label in meta.column_names_to_labels.items() if label},
    )
    return table, meta


def _as_pairs(labels: dict[str, dict[Any, str]]) -> dict[str, tuple[tuple[str, str], ...]]:
    return {name: tuple((text_of(code), text) for code, text in pairs.items()) for name, pairs in labels.items()}


def write_spss(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    frame = uniformly_typed(frame, like)
    labels = {
        name: {float(code) if frame[name].dtype.kind in "iuf" else code: label for code, label in pairs}
        for name, pairs in (like.labels if like else {}).items()
        if name in frame
    }
    ranges = {name: spans for name, spans in (like.missing_ranges if like else {}).items() if name in frame}
    names = _column_labels(frame, like, 255)
    _write(frame, path, "sav", variable_value_labels=labels, column_labels=names, missing_ranges=ranges)


def write_stata(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    frame = uniformly_typed(frame, like)
    labels = {  # Stata labels whole numbers only
        name: {int(code): label for code, label in pairs if re.fullmatch(r"-?\d+", code)}
        for name, pairs in (like.labels if like else {}).items()
        if name in frame and frame[name].dtype.kind in "iuf"
    }
    _write(frame, path, "dta", variable_value_labels=labels, column_labels=_column_labels(frame, like, 80))


def _column_labels(frame: pd.DataFrame, like: Table | None, room: int) -> list[str | None] | None:
    return [like.column_labels.get(name, "")[:room] or None for name in frame] if like and like.column_labels else None


def _write(frame: pd.DataFrame, path: Path, kind: str, **options: Any) -> None:
    import pyreadstat

    try:
        getattr(pyreadstat, f"write_{kind}")(frame, str(path), **options)
    except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError) as error:
        if "unable to write data" in str(error).lower():
            raise OSError(errno.EIO, "Unable to write data; the disk may be full") from error
        raise InputError(f"Cannot write this table as {path.suffix} ({error}). Write a .csv file.") from None
