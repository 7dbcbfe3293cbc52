"""Writes tables that are safe to open in a spreadsheet."""

import errno
import os
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .atomic import replacing
from .formats import BY_SUFFIX, FORMATS
from .table import Table


def require_room(path: Path, rows: int) -> None:
    """Refuses a path whose format cannot be written, or cannot hold so many rows."""
    suffix, writable = path.suffix.lower(), [suffix for each in FORMATS for suffix in each.writers]
    if suffix not in writable:
        raise InputError(f"Cannot write {path.name!r}. End its name with one of: {', '.join(writable)}.")
    if (most := BY_SUFFIX[suffix].sheet_rows) and rows > most:
        raise InputError(f"A sheet holds {most:,} rows, and there are {rows:,}. Write a .csv file.")


def write_table(frame: pd.DataFrame, path: str | Path, like: Table | None = None) -> None:
    """Replaces `path` atomically, in the format of its suffix.

    `like` is the table that the rows came from. Its separator, decimal mark, labels and missing codes are kept
    where the format has them.
    """
    path = Path(path)
    require_room(path, len(frame))
    suffix = path.suffix.lower()
    if like and not BY_SUFFIX[suffix].declares_missing_codes:
        frame = like.with_codes_as_gaps(frame)
    try:
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"Cannot write {str(path)!r}. Name a file in a folder that exists.")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        with replacing(path) as scratch:
            scratch.touch()  # each library words a refusal in its own way
            BY_SUFFIX[suffix].writers[suffix](frame, scratch, like)
    except OSError as error:
        if isinstance(error, PermissionError) or error.errno in (errno.EROFS, errno.ENAMETOOLONG, errno.ENOENT):
            raise InputError(
                f"Cannot write {str(path)!r} ({error.strerror}). Close it if it is open, or write elsewhere."
            ) from None
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), str(path)) from error
