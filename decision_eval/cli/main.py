"""The command line. It only parses flags: `commands.py` does the work."""

import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from ..errors import InputError, RunError
from ..imputers.registry import FOR_DEVELOPMENT, FOR_SCAN, FOR_SENSITIVITY, METHODS
from ..numerics.call_stack import with_deep_stack
from ..numerics.garbage import collect_rarely
from ..numerics.parallel import ONE_THREAD
from ..trials.settings import TRIAL_SETTINGS
from . import deploy, launch, spelling
from .flags import (
    DEVELOP_FLAGS,
    SCAN_FLAGS,
    STUDY_FLAGS,
    TRIAL_FLAGS,
    Commands,
    Data,
    Folder,
    Text,
    items,
    text_option,
    with_flags,
)

app = typer.Typer(
    help="Compare imputation methods by their effect on a clinical prediction model's decisions.",
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


Many = list[str] | None
Out = Annotated[Path | None, text_option("The results folder. The same command resumes in it.", "DIR")]
Replicates = Annotated[Text, text_option("Masks per scenario. Default 10.", "N")]
Threshold = Annotated[Text, text_option("A risk such as 0.2, youden, or event-rate.", "T")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes. Default: all cores.", metavar="N")]
Scheduler = Annotated[Text, text_option("Run on this Dask cluster.", "ADDRESS")]
Plan = Annotated[bool, Option("--plan", help="Show how the data are read and what would run, then stop.")]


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


app.command()(launch.app)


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
@with_flags(STUDY_FLAGS)
def compare(
    data: Data, out: Out = None, jobs: Jobs = None, scheduler: Scheduler = None, plan: Plan = False, **settings: Any
) -> None:
    """Compare methods on a cohort. Lists are comma-separated; put "double quotes" around a name with a comma."""
    from . import commands

    commands.run(settings | {"data": data}, out, jobs, scheduler, plan)


@app.command()
@with_flags(DEVELOP_FLAGS)
def develop(
    data: Data,
    out: Out = None,
    prefer: Annotated[Text, text_option(f"The model's method for gaps. Default: {FOR_DEVELOPMENT}.", "NAME")] = None,
    methods: Annotated[
        Many, text_option(f"It and those to set beside it. Default: also {','.join(FOR_SENSITIVITY)}.", "NAMES")
    ] = None,
    replicates: Annotated[
        Text, text_option("Repeats of the cross-validation. Default: 3, or 1 from 2,000 events.", "N")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plan: Plan = False,
    **settings: Any,
) -> None:
    """Develop a prediction model, judge it against its rivals, and write the manuscript."""
    from . import commands

    own = {"prefer": prefer, "methods": methods and items(methods), "replicates": replicates}
    given = {name: value for name, value in own.items() if value}
    commands.run(settings | given | {"data": data, "develop": True}, out, jobs, scheduler, plan)


@app.command()
@with_flags(SCAN_FLAGS)
def scan(
    data: Data,
    out: Out = None,
    target: Annotated[Many, text_option("The predictors to scan. Default: all.", "COLS")] = None,
    rates: Annotated[Many, text_option("Shares of new patients who lack each. Default: 0.3,1.", "RATES")] = None,
    methods: Annotated[Many, text_option(f"Default: {','.join(FOR_SCAN)}.", "NAMES")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plan: Plan = False,
    **settings: Any,
) -> None:
    """Find which predictors must be collected, which can be imputed, and which can go."""
    from . import commands

    lists = {
        name: items(given) for name, given in (("target", target), ("rates", rates), ("methods", methods)) if given
    }
    commands.run(settings | lists | {"data": data, "scan": True}, out, jobs, scheduler, plan)


@app.command()
@with_flags(TRIAL_FLAGS, TRIAL_SETTINGS)
def effect(
    data: Data, out: Out = None, jobs: Jobs = None, scheduler: Scheduler = None, plan: Plan = False, **settings: Any
) -> None:
    """Find whether a trial's conclusion survives its dropouts.

    Give --arm and --control. With a row per patient, give --visits; with a row per visit, --id, --time and --target.
    """
    from . import commands

    commands.run({"arm": None, "data": data} | settings, out, jobs, scheduler, plan)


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
    from ..folders import rewrite
    from . import commands

    commands.finish(rewrite(folder, threshold), folder)


@app.command()
def check(
    folder: Folder,
    against: Annotated[
        Path,
        text_option(
            "mechanism,rate,method,metric,value,tolerance. For a trial, the first three are assumption,visit.", "CSV"
        ),
    ],
) -> None:
    """Compare results with expected values. Exits 1 on drift."""
    from . import commands

    commands.check(folder, against)


for _command in deploy.COMMANDS:
    app.command()(_command)


@app.command()
def methods() -> None:
    """List the methods, simplest first."""
    for method in METHODS.values():
        print(f"{method.name:<16} {method.about}{'' if method.quick else ' (slow; runs only if named)'}")


_commands = typer.main.get_group(app)
spelling.learn_flags(flag for command in _commands.commands.values() for each in command.params for flag in each.opts)


@with_deep_stack
def main() -> None:
    os.environ.update(ONE_THREAD)
    collect_rarely()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {spelling.in_flags(str(message))}\n"
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        _commands()
    except (InputError, RunError, OSError) as error:
        respell = spelling.in_flags_beside_a_study_file if sys.argv[1:2] == ["run"] else spelling.in_flags
        message = respell(str(error))
        print("Error:", message, sep="\n" if "\n" in message else " ", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
