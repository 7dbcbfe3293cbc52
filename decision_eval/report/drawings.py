"""The page's figures as SVG and PNG files."""

import gc
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..analysis.report_data import ReportData
from ..files.atomic import replacing
from . import canvas, plot_verdict
from .figures import Builder
from .sections import figures_of
from .view import View

SIGNATURE = "decision-eval figure {}."
"""In each file's metadata, with its name: a user's own files, and renamed copies of ours, are never removed."""


class Drawing(NamedTuple):
    name: str
    svg: bytes
    png: bytes | None


def prefixes(views: list[View]) -> dict[View, str]:
    """What the names of each cohort's figures and sections start with."""
    return {
        view: "-".join([str(place), *re.findall("[a-z0-9]+", view.name.lower()[:40]), ""]) if len(views) > 1 else ""
        for place, view in enumerate(views, 1)
    }


def draw_all(results: ReportData, with_png: bool) -> Iterator[Drawing | None]:
    """None for each figure that has nothing to show."""
    views = [View(results, cohort) for cohort in results.cohorts]
    builders = {
        prefix + name: build for view, prefix in prefixes(views).items() for name, build in figures_of(view).items()
    }
    if not results.study.develop:
        builders["verdict"] = partial(plot_verdict.forest, views[0])
    return (draw(name, build, with_png) for name, build in builders.items())


def draw(name: str, build: Builder, with_png: bool) -> Drawing | None:
    gc.collect(1)  # the last figure is a cycle that holds its pixels, and this one can use their memory
    with canvas.styled():
        if (figure := build()) is None:
            return None
        signature = SIGNATURE.format(name)
        canvas.fix_layout(figure)
        return Drawing(name, canvas.svg(figure, signature), canvas.png(figure, signature) if with_png else None)


def write_drawings(folder: Path, drawings: list[Drawing]) -> None:
    """And remove those of an earlier study."""
    files = {f"{name}.{kind}": data for name, svg, png in drawings for kind, data in (("svg", svg), ("png", png))}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content or b"")
    for path in folder.iterdir():
        if path.name not in files and path.suffix in (".svg", ".png") and path.is_file():
            with path.open("rb") as file:
                head = file.read(2000)
            if SIGNATURE.format(path.stem).encode(errors="replace") in head:
                path.unlink()
