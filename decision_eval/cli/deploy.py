"""The flags of the commands that use a finished study."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .flags import READING_FLAGS, Data, Text, text_option, with_flags

From = Annotated[Path, Option("--from", help="The results folder of a study.", metavar="DIR")]
Method = Annotated[Text, text_option("Default: the recommended one.", "NAME")]
Output = Annotated[Path, text_option("A .csv, .tsv, .xlsx, .parquet, .sav or .dta file.", "FILE")]


@with_flags(READING_FLAGS)
def impute(
    data: Data,
    folder: From,
    output: Output,
    method: Method = None,
    draws: Annotated[bool, Option("--draws", help="Write every draw of a multiple imputation.")] = False,
    **reading: Any,
) -> None:
    """Fill a file's gaps with a method refitted on the study's cohort."""
    from . import applying

    applying.apply("impute", data, folder, method, output, reading, draws=draws)


@with_flags(READING_FLAGS)
def predict(data: Data, folder: From, output: Output, method: Method = None, **reading: Any) -> None:
    """Give each patient in a file a risk and a decision."""
    from . import applying

    applying.apply("predict", data, folder, method, output, reading)


COMMANDS = [impute, predict]
