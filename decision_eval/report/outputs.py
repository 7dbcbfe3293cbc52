"""A results folder's files that are safe to share."""

import json
from itertools import starmap
from pathlib import Path

from ..analysis.study_analysis import Analysis
from ..analysis.tables import TABLES, table
from ..errors import InputError
from ..files.atomic import replacing
from ..files.write import write_table
from ..numerics.call_stack import with_deep_stack
from ..numerics.parallel import ParallelMap
from ..trials.tables import COLUMNS as TRIAL_TABLES
from .destination import MANUSCRIPT, Destination, was_edited

_CSV_FILES = {name: registered.csv for name, registered in TABLES.items() if registered.csv}
_HEADERS = {"scan.csv": "predictor,rate,method"} | {f"{name}.csv": csv.header for name, csv in _CSV_FILES.items()}
_HEADERS |= {f"{name}.csv": header for name, header in TRIAL_TABLES.items()}
OUTPUTS = ("report.html", MANUSCRIPT, "verdict.json", *_HEADERS)


def require_own_tables(folder: Path) -> None:
    """Stop if a file that the outputs would replace or remove is the user's."""
    problems = []
    for name, header in _HEADERS.items():
        if (path := folder / name).is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                if not file.readline(200).startswith(header):
                    problems.append(f"{path} was not written by a study, which needs that name. Move or rename it.")
    if was_edited(path := folder / MANUSCRIPT):
        problems.append(f"{path} has been edited, and the study would write over it. Move or rename it.")
    if problems:
        raise InputError(*problems)


@with_deep_stack
def write_outputs(analysis: Analysis, folder: Path, parallel_map: ParallelMap = starmap) -> None:
    """`parallel_map` scores the scenarios."""
    require_own_tables(folder)
    analysis.scoring.start(parallel_map)
    from .page import write_report  # matplotlib is slow to import

    for name, csv in _CSV_FILES.items():
        frame, path = table(analysis, name), folder / f"{name}.csv"
        if len(frame) or csv.always:
            write_table(frame if csv.decimals is None else frame.round(csv.decimals), path)
        else:
            path.unlink(missing_ok=True)
    with replacing(folder / "verdict.json") as scratch:
        scratch.write_bytes(f"{json.dumps(analysis.verdict.as_dict(), indent=2, ensure_ascii=False)}\n".encode())
    write_report(analysis, Destination.folder(folder))
    analysis.kept_fits.save()


def withdraw_outputs(folder: Path) -> None:
    """Remove what was derived from the folder's earlier study, so that it cannot pass for the new one's."""
    require_own_tables(folder)
    for name in OUTPUTS:
        (folder / name).unlink(missing_ok=True)
    if (folder / "figures").is_dir():
        from .drawings import write_drawings

        write_drawings(folder / "figures", [])
