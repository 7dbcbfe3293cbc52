"""The report as one self-contained page, and its figures as files."""

from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from ..atomic import replacing

if TYPE_CHECKING:
    from ..results import Results


def write_report(results: "Results", path: Path, figures: Path | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(results.summary().to_html(), encoding="utf-8")


def figure(results: "Results", name: str, cohort: str | None) -> Figure:
    return Figure()
