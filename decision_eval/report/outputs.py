"""A results folder's files that are safe to share."""

import json
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from ..analysis.findings import Findings
from ..analysis.shareable import table
from ..errors import InputError
from ..files.atomic import replacing
from ..files.write import write_table
from ..numerics.spread import Spread


class Csv(NamedTuple):
    """A table of analysis/shareable.py's TABLES, written under its own name."""

    name: str
    header: str
    """How it starts, which tells it from a user's file of the same name."""
    always: bool = False
    """Whether it is written even without rows."""
    decimals: int | None = 10
    """The last bits of a matrix product depend on the processor."""


CSV_FILES = (
    Csv("summary", "mechanism,rate,method,metric", always=True),
    Csv("replicates", "mechanism,rate,replicate", always=True),
    Csv("tests", "mechanism,rate,metric", always=True, decimals=None),
    Csv("coefficients", "mechanism,rate,method,term"),
    Csv("subgroups", "subgroup,level,patients"),
    Csv("validation", "imputer,mechanism,rate"),
    Csv("recalibration", "method,scenario,repair"),
    Csv("centres", "row,centre,patients"),
    Csv("model", "term,coefficient,unshrunk", decimals=None),
    Csv("pooled", "term,ratio,low", decimals=None),
    Csv("group_estimates", "mechanism,rate,target"),
)
_HEADERS = {"scan.csv": "predictor,rate,method"} | {f"{csv.name}.csv": csv.header for csv in CSV_FILES}
OUTPUTS = ("report.html", "verdict.json", *_HEADERS)


def require_own_tables(folder: Path) -> None:
    """Stop if a file that the outputs would replace or remove is the user's."""
    problems = []
    for name, header in _HEADERS.items():
        if (path := folder / name).is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                if not file.readline(200).startswith(header):
                    problems.append(f"{path} was not written by a study, which needs that name. Move or rename it.")
    if problems:
        raise InputError(*problems)


def write_outputs(results: Findings, folder: Path, spread: Spread = starmap) -> None:
    """`spread` scores the scenarios and draws the figures."""
    require_own_tables(folder)
    results.scoring.start(spread)
    from .page import load_ahead, write_report  # matplotlib is slow to import

    if spread is not starmap:
        load_ahead()
    for csv in CSV_FILES:
        frame, path = table(results, csv.name), folder / f"{csv.name}.csv"
        if len(frame) or csv.always:
            write_table(frame if csv.decimals is None else frame.round(csv.decimals), path)
        else:
            path.unlink(missing_ok=True)
    with replacing(folder / "verdict.json") as scratch:
        scratch.write_bytes(f"{json.dumps(results.verdict().as_dict(), indent=2, ensure_ascii=False)}\n".encode())
    write_report(results, folder / "report.html", folder / "figures", spread)


def withdraw_outputs(folder: Path) -> None:
    """Remove what was derived from the folder's earlier study, so that it cannot pass for the new one's."""
    require_own_tables(folder)
    for name in OUTPUTS:
        (folder / name).unlink(missing_ok=True)
    if (folder / "figures").is_dir():
        from .drawings import write_drawings

        write_drawings(folder / "figures", [])
