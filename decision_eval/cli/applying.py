"""What `impute` and `predict` do and print."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import api
from ..errors import InputError
from ..evaluation.folder import OUTPUTS
from ..evaluation.study import STORE
from ..files.read import read_table
from ..files.write import write_table


def apply(
    verb: str, data: Path, folder: Path, method: str | None, output: Path, reading: dict[str, Any], **more: Any
) -> None:
    folder, output = folder.expanduser(), output.expanduser()
    results = api.load(folder)
    _protect(output, [data, *(folder / name for name in (STORE, *OUTPUTS)), results.study.data or data])
    pipeline = results.pipeline(method, filling=verb == "impute")
    table = read_table(data, pipeline.reading(data, reading))
    frame = getattr(pipeline, verb)(table, **reading, **more)
    write_table(frame, output, like=table)
    print(f"Method: {pipeline.method}, refitted on {len(pipeline.case.cohort):,} rows")
    for note in (*table.notes, *table.warnings, *pipeline.notes):
        print(f"Note: {note}")
    if verb == "predict" and (outcome := pipeline.case.cohort.outcome):
        learned = "" if isinstance(results.study.threshold, float) else f" ({results.study.threshold}, illustrative)"
        print(f"Event: {outcome.name} = {outcome.event}. Decision 1 from a risk of {pipeline.threshold:.4g}{learned}.")
    print(f"Wrote {output} (rows: {len(frame):,})")


def _protect(output: Path, inputs: Iterable[Path | str]) -> None:
    for path in (Path(path).expanduser() for path in inputs):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"The output {output} is {path}, which is never overwritten. Name another file.")
