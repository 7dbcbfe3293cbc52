"""A results folder's files that are safe to share."""

import json
from pathlib import Path

from ..analysis.findings import Findings
from ..evaluation.folder import write_text
from ..files.write import write_table


def write_outputs(results: Findings, folder: Path) -> None:
    tables = {"summary": results.summary(), "replicates": results.replicates(), "tests": results.tests()}
    optional = {"coefficients": results.coefficients(), "subgroups": results.subgroups()}
    for name, frame in (tables | {name: frame for name, frame in optional.items() if len(frame)}).items():
        # Rounded, as the last bits of a matrix product depend on the processor.
        write_table(frame if name == "tests" else frame.round(10), folder / f"{name}.csv")
    write_text(folder / "verdict.json", json.dumps(results.verdict().as_dict(), indent=2, ensure_ascii=False) + "\n")
    from .page import write_report

    write_report(results, folder / "report.html", folder / "figures")
