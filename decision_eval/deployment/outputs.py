"""Where `impute`, `predict` and `export` may write. They replace their own earlier output, and nothing else unasked."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..files.atomic import replacing
from ..files.read import read_table
from ..files.spec import FileSpec
from ..pipeline.equation_file import read_model_file


def require_writable(path: Path, suffixes: Sequence[str], is_ours: Callable[[Path], bool], overwrite: bool) -> None:
    """`suffixes` may be empty, to leave them to the writer."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {str(path)!r}. End its name with {suffixes[0]}.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}. Name a file in a folder that exists.")
    if path.exists() and path.stat().st_size and not overwrite and not is_ours(path):
        raise InputError(
            f"{path} exists, and is not an earlier output of this command. Name another file, or add --overwrite."
        )


def require_apart(output: Path, inputs: Iterable[Path | str]) -> None:
    for path in (Path(path).expanduser() for path in inputs):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"The output {output} is {path}, which is never overwritten. Name another file.")


def ends_in(*endings: tuple[str, ...]) -> Callable[[Path], bool]:
    """Recognises a table by its last columns, numbered or not. One that a user has added columns to is theirs."""

    def is_ours(path: Path) -> bool:
        try:
            headers = tuple(header.rstrip("_0123456789") for header in read_table(path, FileSpec()).headers)
        except InputError:
            return False
        return any(headers[-len(ending) :] == ending for ending in endings)

    return is_ours


def is_model_file(path: Path) -> bool:
    try:
        return bool(read_model_file(path))
    except InputError:
        return False


def write_text(path: Path, text: str) -> None:
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(text.encode())
    except PermissionError as error:
        raise InputError(f"Cannot write {str(path)!r} ({error.strerror}). Write elsewhere.") from None
