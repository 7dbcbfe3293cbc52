"""A results folder: whose it is, who may write to it, and the files that it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError, RunError
from ..files.atomic import replacing
from .study import STORE

LOCK = ".decision-eval.lock"
OUTPUTS = (
    "report.html",
    "summary.csv",
    "replicates.csv",
    "tests.csv",
    "coefficients.csv",
    "subgroups.csv",
    "verdict.json",
)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder for one writer. It must be new, empty or ours."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        foreign = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
        if foreign and not (folder / STORE).is_file():
            raise InputError(
                f"{folder} holds other files ({', '.join(foreign[:3])}) and no results. Choose a new or empty folder."
            )
        lock = FileLock(folder / LOCK, timeout=0)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it to end, or choose another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} as the results folder: {error.strerror}. Choose another.") from None
    try:
        for leftover in (*folder.glob(".partial-*"), *folder.glob("figures/.partial-*")):
            leftover.unlink()
        yield
    except OSError as error:
        raise RunError(f"Cannot write to {folder}: {error}. Finished work is kept; the same command resumes.") from None
    finally:
        lock.release()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def withdraw_outputs(folder: Path) -> None:
    """Remove what was derived from the folder's earlier study, so that it cannot pass for the new one's."""
    for name in OUTPUTS:
        (folder / name).unlink(missing_ok=True)
