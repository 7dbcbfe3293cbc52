"""A results folder: whose it is, who may write to it, and the files that it holds."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from .atomic import replacing
from .data.write import write_table
from .errors import InputError, RunError
from .study import STORE

if TYPE_CHECKING:
    from .results import Results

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


def write_outputs(results: "Results", folder: Path) -> None:
    tables = {"summary": results.summary(), "replicates": results.replicates(), "tests": results.tests()}
    optional = {"coefficients": results.coefficients(), "subgroups": results.subgroups()}
    for name, frame in (tables | {name: frame for name, frame in optional.items() if len(frame)}).items():
        # Rounded, as the last bits of a matrix product depend on the processor.
        write_table(frame if name == "tests" else frame.round(10), folder / f"{name}.csv")
    write_text(folder / "verdict.json", json.dumps(results.verdict().as_dict(), indent=2, ensure_ascii=False) + "\n")
    from .report.page import write_report

    write_report(results, folder / "report.html", folder / "figures")
