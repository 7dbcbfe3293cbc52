"""The command `impute`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..errors import InputError
from .flags import READING_FLAGS, Data, Text, text_option, with_flags
from .output_flags import Method, Output, Overwrite

_NUMBERING = {".dta": {".imp": "_mj", ".id": "_mi"}, ".sav": {".imp": "Imputation_", ".id": "Imputation_row"}}
"""Stata and SPSS allow no name that starts with a dot, and look for stacked draws under these."""


@with_flags([*READING_FLAGS, "detection_limit"])
def impute(
    data: Data,
    folder: Annotated[Path, Option("--from", help="The results folder of a study.", metavar="DIR")],
    output: Output,
    method: Method = None,
    draws: Annotated[bool, Option("--draws", help="Write every draw of a multiple imputation.")] = False,
    purpose: Annotated[
        Text, text_option("Of the draws: analysis uses the file's outcome, prediction does not.")
    ] = None,
    mids: Annotated[bool, Option("--mids", help="Write the draws as R's mice, Stata or SPSS takes them.")] = False,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Fill a file's gaps with a method refitted on the study's cohort. Exits 3 if some rows have a problem."""
    from ..analysis import filled_tables as filling
    from ..deployment.outputs import require_writable
    from . import applying

    output = output.expanduser()
    results = applying.opened(folder.expanduser(), data, output)
    require_writable(output, "impute", overwrite)
    imputed = filling.impute(results.analysis, data, method, draws, purpose, mids, reading, output)
    frame = imputed.frame
    if mids and output.suffix.lower() in (".csv", ".tsv", ".txt"):  # R would read an empty cell among words as a level
        frame = frame.astype(object).mask(frame.isna() | frame.isin([""]), "NA")
    if mids and (numbering := _NUMBERING.get(output.suffix.lower())):
        if taken := [name for name in numbering.values() if name in frame]:
            raise InputError(f"The table already has the column {taken[0]!r}, which --mids adds. Rename it.")
        frame = frame.rename(columns=numbering)
    heading = f"Method: {imputed.method}, fitted on {imputed.fitted_on:,} rows"
    applying.write("impute", frame, imputed.patients, output, [heading, imputed.kind], imputed.notes)
