"""What a user can take from a finished study, and which of it holds patient data."""

import shutil
import tempfile
import threading
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import decision_eval as de

from ..analysis.filled_tables import impute
from ..analysis.updating import UPDATES
from ..deployment.pipeline import Pipeline
from ..files.write import write_table
from ..report.outputs import OUTPUTS
from ..store import STORE
from .workspace import Workspace, safe_name

FORMATS = {"xlsx": "Excel", "csv": "CSV", "sav": "SPSS", "dta": "Stata"}
MADE = "made"
"""The folder of the files that were made on request. A new run empties it."""
_one_at_a_time = threading.Lock()


class Made(NamedTuple):
    files: list[Path]
    notes: list[str]


def tables(workspace: Workspace) -> Made:
    """Every table and figure that is safe to share."""
    names = [name for name in OUTPUTS if name.endswith((".csv", ".json"))]
    paths = [*(workspace.results / name for name in names), *sorted(workspace.results.glob("figures/*"))]
    with (
        _making(workspace) as (folder, notes),
        zipfile.ZipFile(folder / "tables.zip", "w", zipfile.ZIP_DEFLATED) as zipped,
    ):
        for path in filter(Path.is_file, paths):
            zipped.write(path, path.relative_to(workspace.results))
    return Made([folder / "tables.zip"], notes)


def model(workspace: Workspace, update: str | None) -> Made:
    with _making(workspace) as (folder, notes):
        files = [folder / _named("calculator", "html", update), folder / _named("model", "json", update)]
        de.load(workspace.results).export(files[1], calculator=files[0], overwrite=True, update=update)
    return Made(files, [*_on_update(update), *notes])


def risks(
    workspace: Workspace, name: str, content: IO[bytes], ending: str, reading: dict[str, Any], update: str | None
) -> Made:
    """The new patients' file is not kept."""
    with _making(workspace) as (folder, notes), tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch) / safe_name(name)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        pipeline, of_fit = _pipeline(workspace.results, (workspace.results / STORE).stat().st_mtime_ns, update)
        frame, patients = pipeline.predicted(path, reading)
        written = folder / _named("risks", ending, update)
        write_table(frame, written, like=patients.table)
    given = int(frame["risk"].notna().sum())
    why = " The last column, “problem”, says why the others have none." * (given < len(frame))
    return Made(
        [written], [f"{given:,} of {len(frame):,} rows have a risk.{why}", *_on_update(update), *of_fit, *notes]
    )


@lru_cache(maxsize=1)
def _pipeline(results: Path, last_changed: int, update: str | None) -> tuple[Pipeline, list[str]]:
    """With its fit's warnings. It is kept for the next file, as a large or wide cohort's takes seconds to fit.

    Recalibrated risks come from the file that `model` gives.
    """
    with _noting() as notes, tempfile.TemporaryDirectory(dir=results.parent / MADE) as scratch:
        study = de.load(results)
        pipeline = de.load(study.export(Path(scratch) / "model.json", update=update)) if update else study.pipeline()
    return pipeline, notes


def forget() -> None:
    """Drops the kept pipeline, when a study is run again or deleted."""
    _pipeline.cache_clear()


def _named(stem: str, ending: str, update: str | None) -> str:
    """So that a recalibrated file cannot be taken for the report's model."""
    return f"{stem}-new-{update}.{ending}" if update else f"{stem}.{ending}"


def _on_update(update: str | None) -> list[str]:
    if not update:
        return []
    return [f"{UPDATES[update]}: this is no longer the report’s model, and it has yet to be tested in other patients."]


def filled(workspace: Workspace, ending: str, draws: bool) -> Made:
    """The study's own file, with its gaps filled."""
    with _making(workspace) as (folder, notes):
        results, path = de.load(workspace.results), folder / f"{'draws' if draws else 'filled'}.{ending}"
        reading = {name: getattr(results.study, name) for name in ("sheet", "header_row", "encoding", "decimal")}
        given = {name: value for name, value in reading.items() if value is not None}
        imputed = impute(results.analysis, results.study.data, None, draws, None, False, given, path)
        write_table(imputed.frame, path, like=imputed.patients.table)
    return Made([path], [*notes, imputed.kind])


@contextmanager
def _making(workspace: Workspace) -> Iterator[tuple[Path, list[str]]]:
    """Gives the folder to write in, and a list that gets the library's warnings at the end."""
    folder = workspace.folder / MADE
    folder.mkdir(exist_ok=True)
    with _one_at_a_time, _noting() as notes:
        yield folder, notes


@contextmanager
def _noting() -> Iterator[list[str]]:
    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield notes
    notes += dict.fromkeys(str(warning.message) for warning in caught if warning.category is UserWarning)
