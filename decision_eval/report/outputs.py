"""A results folder's files that are safe to share."""

import json
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from ..analysis.findings import Findings
from ..analysis.shareable import table
from ..files.atomic import replacing
from ..files.write import write_table
from ..numerics.spread import Spread


class Csv(NamedTuple):
    """A table of analysis/shareable.py's TABLES, written under its own name."""

    name: str
    always: bool = False
    """Whether it is written even without rows."""
    decimals: int | None = 10
    """The last bits of a matrix product depend on the processor."""


CSV_FILES = (
    Csv("summary", always=True),
    Csv("replicates", always=True),
    Csv("tests", always=True, decimals=None),
    Csv("coefficients"),
    Csv("subgroups"),
    Csv("validation"),
    Csv("recalibration"),
    Csv("centres"),
    Csv("model", decimals=None),
    Csv("pooled", decimals=None),
    Csv("group_estimates"),
)
OUTPUTS = ("report.html", "verdict.json", "scan.csv", *(f"{csv.name}.csv" for csv in CSV_FILES))


def write_outputs(results: Findings, folder: Path, spread: Spread = starmap) -> None:
    """`spread` scores the scenarios and draws the figures."""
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
    for name in OUTPUTS:
        (folder / name).unlink(missing_ok=True)
    if (folder / "figures").is_dir():
        from .drawings import write_drawings

        write_drawings(folder / "figures", [])
