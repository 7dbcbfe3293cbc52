"""Takes a file out of its compression or its archive."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from ..errors import InputError
from .formats import BY_SUFFIX
from .formats.file import File

MAX_UNPACKED_BYTES = 4 * 10**9
_COMPRESSIONS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda source: pa.input_stream(source, compression="zstd"),
}


def unpacked(file: File, sheet: str | None) -> tuple[File, str | None]:
    """The file that holds the table, and `sheet` unless that served to choose the file."""
    if file.suffix == ".zip":
        file, sheet = _from_zip(file, sheet)
    if file.suffix in _COMPRESSIONS:
        with _COMPRESSIONS[file.suffix](file.source()) as stream:
            file = File(PurePath(file.name).stem, _content(file, stream))
    if file.suffix in (".tar", ".tgz", ".7z", ".rar"):
        raise InputError(f"{file.name} is a kind of archive that is not read. Unpack it, or give a .zip file.")
    return file, sheet


def _from_zip(file: File, sheet: str | None) -> tuple[File, str | None]:
    with zipfile.ZipFile(file.source()) as archive:
        # macOS adds a hidden twin of each file.
        names = [n for n in archive.namelist() if not n.endswith("/") and not PurePath(n).name.startswith(".")]
        names = [n for n in names if PurePath(n).suffix.lower() in (*BY_SUFFIX, *_COMPRESSIONS)] or names
        is_for_the_member = len(names) == 1 and sheet not in names
        name = file.choose("file", names, None if is_for_the_member else sheet)
        _check_size(file, archive.getinfo(name).file_size)
        return File(PurePath(name).name, archive.read(name)), sheet if is_for_the_member else None


def _content(file: File, stream: Any) -> bytes:
    parts, size = [], 0
    while part := stream.read(2**24):
        parts.append(part)
        _check_size(file, size := size + len(part))
    return b"".join(parts)


def _check_size(file: File, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{file.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. Save a part.")
