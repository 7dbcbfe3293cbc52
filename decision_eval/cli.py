"""The command line. It only parses flags: `commands.py` does the work."""

import csv
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from .errors import InputError, RunError

app = typer.Typer(
    help="Compare imputation methods by their effect on a clinical prediction model's decisions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _text(explanation: str, form: str = "TEXT") -> Any:
    return Option(help=explanation, metavar=form, show_default=False)


# Values stay text here, so that the study's own check can list every bad one at once.
Text = str | None
Many = list[str] | None
Data = Annotated[Path, Argument(help="A CSV, TSV, Excel, SPSS, Stata, SAS or Parquet file.")]
Folder = Annotated[Path, Argument(help="A results folder.")]
Out = Annotated[Path | None, _text("The results folder. The same command resumes in it.", "DIR")]
Replicates = Annotated[Text, _text("Masks per scenario. Default 10.", "N")]
Threshold = Annotated[Text, _text("A risk such as 0.2, youden, or event-rate.", "T")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes. Default: all cores.", metavar="N")]
Scheduler = Annotated[Text, _text("Run on this Dask cluster.", "ADDRESS")]
Plan = Annotated[bool, Option("--plan", help="Show how the data are read and what would run, then stop.")]
From = Annotated[Path, Option("--from", help="The results folder of a study.", metavar="DIR")]
Method = Annotated[Text, _text("Default: the recommended one.", "NAME")]
Output = Annotated[Path, _text("A .csv, .tsv, .xlsx, .parquet, .sav or .dta file.", "FILE")]
Sheet = Annotated[Text, _text("The workbook's sheet.", "NAME")]
Encoding = Annotated[Text, _text("The text's encoding, if it is misread.", "NAME")]
Decimal = Annotated[Text, _text("The decimal mark, if the file leaves it open.", "MARK")]
Missing = Annotated[Many, _text("Codes for a gap, such as 999,ND or age=999.", "CODES")]
Real = Annotated[Many, _text("Values that look like codes for a gap, or like errors, but are real.", "CODES")]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"decision-eval {version('decision-eval')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    name: Annotated[Literal["ich", "breast-cancer", "bounded"], Argument()] = "ich",
    out: Out = None,
    jobs: Jobs = None,
) -> None:
    """Run a bundled example: ich (synthetic), breast-cancer (real) or bounded (synthetic)."""
    from . import commands

    commands.run(commands.demo_settings(name), out or Path("runs") / f"demo-{name}", jobs, None, False)


@app.command()
def compare(
    data: Data,
    out: Out = None,
    target: Annotated[Many, _text("Columns to delete and impute. Default: those with real gaps.", "COLS")] = None,
    outcome: Annotated[Text, _text("The two-level outcome.", "COL")] = None,
    event: Annotated[Text, _text("The outcome's event level; with --cutoff, 'below' reverses it.", "LEVEL")] = None,
    predictors: Annotated[Many, _text("Default: every other usable column.", "COLS")] = None,
    methods: Annotated[Many, _text("Default: every quick method that suits.", "NAMES")] = None,
    mechanisms: Annotated[Many, _text("mcar, mar-A:B[@COL], mar@COL, mnar, as-is, pattern.", "NAMES")] = None,
    rates: Annotated[Many, _text("Shares to delete. Default 0.1,0.3,0.5.", "RATES")] = None,
    replicates: Replicates = None,
    folds: Annotated[Text, _text("Default 5.", "N")] = None,
    seed: Annotated[Text, _text("Default 1.", "N")] = None,
    threshold: Threshold = None,
    protocol: Annotated[Text, _text("held-out (default) or apparent.")] = None,
    tuning: Annotated[Text, _text("none (default) or paper.")] = None,
    auxiliary: Annotated[Many, _text("Columns that only the imputers see.", "COLS")] = None,
    fold_by: Annotated[Text, _text("Hold out whole centres or periods.", "COL")] = None,
    subgroups: Annotated[Many, _text("Also score within these columns' levels.", "COLS")] = None,
    bounds: Annotated[Many, _text("The target score's limits.", "LOW,HIGH")] = None,
    baseline: Annotated[Many, _text("The score's earlier visits, in order.", "COLS")] = None,
    cutoff: Annotated[Text, _text("The event is a score at or above this.", "VALUE")] = None,
    id: Annotated[Text, _text("The patient ID.", "COL")] = None,
    time: Annotated[Text, _text("The visit, in long data.", "COL")] = None,
    formula: Annotated[Text, _text("The model, such as 'spline(age, 4) + sex*stage'.")] = None,
    ridge: Annotated[Text, _text("A ridge penalty for the model.", "VALUE")] = None,
    missing_at: Annotated[Text, _text("both (default), development or deployment.")] = None,
    strength: Annotated[Text, _text("Of mar@COL and mnar; negative deletes low values. Default 1.", "VALUE")] = None,
    form: Annotated[Text, _text("Of mar@COL and mnar: logistic (default) or linear.")] = None,
    metric: Annotated[Text, _text("The verdict's: brier, net_benefit, auc, mae or rmse.", "NAME")] = None,
    margin: Annotated[Text, _text("The loss that the verdict accepts.", "VALUE")] = None,
    benchmark: Annotated[Text, _text("The method that UMBRAE compares with.", "NAME")] = None,
    schema: Annotated[Text, _text("A Frictionless Table Schema.", "FILE")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    missing: Missing = None,
    real: Real = None,
    title: Annotated[Text, _text("The report's title.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plan: Plan = False,
) -> None:
    """Compare methods on a cohort. Lists are comma-separated; put "double quotes" around a name with a comma."""
    flags = {key: value for key, value in locals().items() if key not in ("out", "jobs", "scheduler", "plan")}
    from . import commands

    settings = {key: _items(value) if isinstance(value, list) else value for key, value in flags.items()}
    commands.run(settings, out, jobs, scheduler, plan)


@app.command()
def run(
    study: Annotated[Path, Argument(help="A study file (TOML).")],
    out: Out = None,
    replicates: Replicates = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plan: Plan = False,
) -> None:
    """Run a study file."""
    from . import commands

    commands.run(commands.study_file(study, replicates=replicates), out, jobs, scheduler, plan)


@app.command()
def report(folder: Folder, threshold: Threshold = None) -> None:
    """Write the report and tables again, with no refit. A new threshold stays in force."""
    from . import api, commands

    commands.show(api.rewrite(folder, threshold), folder)


@app.command()
def check(
    folder: Folder, against: Annotated[Path, _text("mechanism,rate,method,metric,value,tolerance", "CSV")]
) -> None:
    """Compare results with expected values. Exits 1 on drift."""
    from . import commands

    commands.check(folder, against)


@app.command()
def impute(
    data: Data,
    folder: From,
    output: Output,
    method: Method = None,
    draws: Annotated[bool, Option("--draws", help="Write every draw of a multiple imputation.")] = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    missing: Missing = None,
    real: Real = None,
) -> None:
    """Fill a file's gaps with a method refitted on the study's cohort."""
    from . import commands

    commands.apply(
        "impute", data, folder, method, output, _reading(sheet, encoding, decimal, missing, real), draws=draws
    )


@app.command()
def predict(
    data: Data,
    folder: From,
    output: Output,
    method: Method = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    missing: Missing = None,
    real: Real = None,
) -> None:
    """Give each patient in a file a risk and a decision."""
    from . import commands

    commands.apply("predict", data, folder, method, output, _reading(sheet, encoding, decimal, missing, real))


@app.command()
def methods() -> None:
    """List the methods, simplest first."""
    from .imputers.registry import METHODS

    for method in METHODS.values():
        print(f"{method.name:<16} {method.about}{'' if method.quick else ' (slow; runs only if named)'}")


def _reading(sheet: Text, encoding: Text, decimal: Text, missing: Many, real: Many) -> dict[str, Any]:
    lists = {"missing": _items(missing or []), "real": _items(real or [])}
    return {"sheet": sheet, "encoding": encoding, "decimal": decimal, **lists}


def _items(values: list[str]) -> list[str]:
    return [item.strip() for row in csv.reader(values, skipinitialspace=True) for item in row if item.strip()]


def main() -> None:
    # Work is spread over processes. Idle threads in a numerical library would only burn CPU time.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, RunError, OSError) as error:
        print(f"Error:{chr(10) if chr(10) in str(error) else ' '}{error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
