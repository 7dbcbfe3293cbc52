"""The Python API. The command line calls the same functions."""

import platform
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from .errors import InputError
from .evaluation import folder
from .evaluation.case import Case
from .evaluation.engine import connected, execute
from .evaluation.estimators import named
from .evaluation.plan import make_plan
from .evaluation.store import Store
from .evaluation.study import STORE, Study, anchored, read_settings
from .evaluation.tasks import planned_keys, versions
from .report.outputs import write_outputs
from .results import Results


def compare(
    data: pd.DataFrame | str | Path | None = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Results:
    """Compare imputation methods on a cohort.

    Parameters
    ----------
    data
        A DataFrame or a file. Leave it out with `simulate`.
    out
        The results folder, which makes the run resumable. Without one, nothing is written.
    jobs, scheduler
        The number of worker processes (default: all cores), or the address of a Dask scheduler.
    settings
        Those of a study file, under the same names. `methods` may also hold scikit-learn imputers, alone or as
        (name, imputer), and `model` may be a scikit-learn classifier.
    """
    return carry_out(*planned(data, settings), out, jobs, scheduler, progress)


def run(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **changes: Any,
) -> Results:
    """Run a study file, or a Study, with any of its settings changed. The other arguments are `compare`'s."""
    settings = (study.settings() if isinstance(study, Study) else read_settings(Path(study))) | changes
    return compare(out=out, jobs=jobs, scheduler=scheduler, progress=progress, **settings)


def load(directory: str | Path) -> Results:
    """Open a results folder. It runs no code from it, and refits nothing."""
    path = Path(directory).expanduser() / STORE
    if not path.is_file():
        raise InputError(f"{directory} is not a results folder: it has no {STORE}. Give the folder of an earlier run.")
    return Results.of(Store(path))


def rewrite(directory: str | Path, threshold: float | str | None = None) -> Results:
    """Write a folder's report and tables again. A new threshold becomes the study's, for `predict` too."""
    directory = Path(directory).expanduser()
    load(directory)  # a folder that is not ours is refused before it is locked
    with folder.claimed(directory):
        results, saved = load(directory), directory / "study.toml"
        edited = saved.is_file() and saved.read_bytes().decode(errors="replace") != results.study.to_toml()
        if threshold is not None:
            results = results.with_threshold(threshold)
            results.cohorts[0].store.set("study", results.study.settings())
        if edited:
            warnings.warn(f"{saved} was edited. It is left as it is; only `run` applies it.", stacklevel=2)
        else:
            folder.write_text(saved, results.study.to_toml())
        write_outputs(results, directory)
    return results


def planned(data: pd.DataFrame | str | Path | None, settings: Mapping[str, Any]) -> tuple[Study, list[Case]]:
    settings, estimators = named(settings)
    frame = data if isinstance(data, pd.DataFrame) else None
    if frame is None and data is not None:
        settings["data"] = data
    settings = anchored(settings, Path.cwd()) | ({} if frame is None else {"data": STORE})
    return make_plan(settings, frame, estimators)


def carry_out(
    study: Study,
    cases: Sequence[Case],
    out: str | Path | None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"Setting 'jobs' is {jobs!r}. Give a whole number from 1, or leave it out for all cores.")
    directory, plan = None if out is None else Path(out).expanduser(), planned_keys(cases)
    with connected(scheduler) as client, folder.claimed(directory) if directory else nullcontext():
        store = Store(directory and directory / STORE, create=True)
        earlier = store.plan()
        if earlier and set(earlier.values()).isdisjoint(plan.values()):
            text = f"{directory} held a study of other data or settings. Its report and tables are replaced."
            warnings.warn(f"{text} Its records stay, and running it again restores them.", stacklevel=3)
        if directory and (earlier != plan or store.meta().get("study") != study.settings()):
            folder.withdraw_outputs(directory)
        provenance = {"date": date.today().isoformat(), "versions": {"python": platform.python_version(), **versions()}}
        if store.keys().issuperset(plan.values()):  # nothing is computed today
            provenance = store.meta()["provenance"]
        meta = {"study": study.settings(), "skipped": {c.name: c.skipped for c in cases}, "provenance": provenance}
        store.begin(meta, {case.name: case.cohort for case in cases}, plan)
        if directory:
            folder.write_text(directory / "study.toml", study.to_toml())
        execute({case.name: case for case in cases}, plan, store, jobs, client, progress)
        results = Results.of(store, cases[0].estimators)
        if directory:
            write_outputs(results, directory)
    return results
