"""Parquet files."""

from pathlib import Path

import pandas as pd

from ...errors import InputError
from ..spec import FileSpec
from ..table import Table, check_size
from .file import File
from .typed import uniformly_typed


def read(file: File, spec: FileSpec) -> Table:
    from pyarrow import parquet

    meta = parquet.read_metadata(file.source())
    check_size(file.name, meta.num_rows, meta.num_columns)
    frame = pd.read_parquet(file.source(), dtype_backend="numpy_nullable")
    return Table.of(file.name, frame.reset_index(drop=not any(frame.index.names)))


def write(frame: pd.DataFrame, path: Path, like: Table | None) -> None:
    if frame.columns.has_duplicates:
        raise InputError("A Parquet file cannot hold two equal headers. Rename them, or write a .csv file.")
    uniformly_typed(frame, like).to_parquet(path, index=False)
