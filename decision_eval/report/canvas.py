"""What all figures share: each method's look, a grid of panels, and rendering."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator, PercentFormatter
from matplotlib.transforms import offset_copy

from ..analysis.report_data import REFERENCE
from ..imputers.registry import METHODS
from ..metrics import METRICS
from .png import encoded
from .view import View

Look = dict[str, Any]
WIDTH = 8.6
DPI = 300
INK, GREY, PALE = "#1c2530", "#5d6874", "#dde2e7"
# Okabe and Ito's colours without yellow and black, then some of Paul Tol's, then darker and brighter ones.
COLOURS: tuple[str, ...] = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#332288",
    "#882255",
    "#999933",
    "#777777",
)
COLOURS += (
    "#8C510A",
    "#AA4499",
    "#117733",
    "#EE3377",
    "#44AA99",
    "#B10318",
    "#7B68EE",
    "#004949",
    "#6BB02A",
    "#C2A070",
)
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)))
MARKERS = "XsvP^Do<p*>hd"
_TICKS = {"major.size": 2, "major.width": 0.6, "labelsize": 8, "color": GREY, "labelcolor": INK}
_FALLBACK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


def look(view: View, method: str) -> Look:
    """The same in all of a study's figures. Its first twenty methods each have a colour of their own.

    No two share a colour and a marker, and users' own methods have hollow markers.
    """
    if method == REFERENCE:
        return {"color": "black", "linestyle": (0, (6, 2)), "linewidth": 1.5, "zorder": 4}
    methods = dict.fromkeys(name for cohort in view.results.cohorts for name in cohort.facts.methods)
    place = list(methods).index(method)
    colour, marker, dash = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)], place // 6 % len(DASHES)
    own = {} if method in METHODS else {"markerfacecolor": "white", "markeredgewidth": 1.1}
    size = {"*": 8, "P": 6, "X": 6, "D": 4.3, "s": 4.6}.get(marker, 5.3)
    return {"color": colour, "marker": marker, "linestyle": DASHES[dash], "markersize": size} | own


def dot(view: View, method: str) -> Look:
    return look(view, method) | {"linestyle": "none"}


def short(text: str, most: int = 24) -> str:
    """Users' text, cut in the middle so that it cannot squeeze the panels."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= most else f"{text[: most - 7]}…{text[-6:]}"


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    drawing = (
        "axes",
        "figure",
        "font",
        "grid",
        "lines",
        "markers",
        "patch",
        "path",
        "savefig",
        "text",
        "xtick",
        "ytick",
    )
    return {key: mpl.rcParamsDefault[key] for key in mpl.rcParamsDefault if key.split(".")[0] in drawing} | {
        "font.family": ["sans-serif", *[name for name in _FALLBACK_FONTS if name in installed][:1]],
        "font.sans-serif": ["DejaVu Sans", "Verdana"],  # of about the same width, for those who view an SVG file
        "font.size": 8.5,
        "text.parse_math": False,
        "text.color": INK,
        "text.hinting": "no_hinting",  # slow, and of no use at 300 dpi
        "svg.fonttype": "none",
        "svg.hashsalt": "decision-eval",
        "lines.linewidth": 1.1,
        "lines.markeredgewidth": 0,
        "lines.solid_capstyle": "butt",
        "axes.edgecolor": GREY,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.titley": 1.0,
        "figure.constrained_layout.h_pad": 0.06,
        "figure.constrained_layout.w_pad": 0.08,
        **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
        "grid.color": PALE,
        "grid.linewidth": 0.5,
    }


@contextmanager
def styled() -> Iterator[None]:
    """Our settings, whatever the user's are. Theirs come back afterwards."""
    with mpl.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def panels(
    view: View,
    count: int,
    columns: int,
    height: float,
    key: Mapping[str, Look] | None = None,
    *,
    width: float = WIDTH,
    whole_study: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A grid of panels under a key. `height` is that of a row of panels with their labels, in inches."""
    key, rows = {short(label, 44): style for label, style in (key or {}).items()}, math.ceil(count / columns)
    across = max(int(width / (0.75 + 0.07 * max(map(len, key), default=0))), 1)
    figure = Figure(figsize=(width, rows * height + 0.2 * math.ceil(len(key) / across) + 0.25), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[k]) for k in range(count)]
    for ax in axes:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    if key:
        handles = [Line2D([], [], **style) for style in key.values()]
        figure.legend(handles, list(key), loc="outside upper left", ncols=across, frameon=False, handlelength=2.8)
    if stamp := _stamp(view, not whole_study):
        figure.supxlabel(stamp, x=0.995, ha="right", size=7, color=GREY)
    return figure, axes


def _stamp(view: View, own: bool) -> str:
    """What must stay with a figure when it leaves the report."""
    cohorts = [view.facts] if own else [cohort.facts for cohort in view.results.cohorts]
    marks = {
        f"{short(view.name, 40)}.": view.name and own,
        "Synthetic data.": any(facts.synthetic for facts in cohorts),
        "Apparent protocol: optimistic.": view.apparent and view.outcome,
        "Interrupted run.": not view.results.complete,
    }
    return " ".join(mark for mark, applies in marks.items() if applies)


def title(ax: Axes, text: str, gloss: str = "") -> None:
    room = int(_inches_across(ax) * 17)
    ax.set_title(short(text, room - 3), loc="left", size=9, weight="bold", pad=16 if gloss else 6)
    if gloss:
        note = ax.annotate(short(gloss, room), (0, 1), (0, 5), "axes fraction", "offset points", size=8, color=GREY)
        note.set_in_layout(False)  # the title's padding has made room for it


def _inches_across(ax: Axes) -> float:
    """Roughly, as the layout is not yet known."""
    return ax.figure.bbox.width / ax.figure.dpi / ax.get_gridspec().ncols - 0.5  # type: ignore[union-attr]


def label_metric(ax: Axes, axis: str, metric: str, target: str | None = None) -> None:
    own, label = ax.xaxis if axis == "x" else ax.yaxis, METRICS[metric].label
    label += " per 1,000" if metric in ("decisions_changed", "events_missed") else ""
    own.set_label_text(f"{label}, {short(target, 26)}" if target else label)
    own.grid(True)
    if METRICS[metric].percent:
        own.set_major_formatter(PercentFormatter(1))


def name_rows(ax: Axes, names: Sequence[str], pick: str | None, labelled: bool = True, size: float = 8.5) -> None:
    """A row per method from the top, labelled by plain text, which costs far less than ticks."""
    ax.set_yticks([])
    ax.set_ylim(len(names) - 0.4, -0.6)
    for row, name in enumerate(names if labelled else ()):
        place: Look = {"ha": "right", "va": "center", "size": size, "weight": "bold" if name == pick else "normal"}
        ax.annotate(short(name, 17), (0, row), (-5, 0), ax.get_yaxis_transform(), "offset points", **place)


def name_columns(ax: Axes, names: Sequence[str], pick: str | None, labelled: bool = True) -> None:
    ax.set_xticks([])
    ax.set_xlim(-0.5, len(names) - 0.5)
    crowded = _inches_across(ax) < 0.17 * len(names)  # inches that a slanted name needs
    place: Look = {
        "xycoords": ax.get_xaxis_transform(),
        "textcoords": "offset points",
        "ha": "right",
        "va": "center",
        "rotation_mode": "anchor",
    }
    place |= {"rotation": 90, "size": 7} if crowded else {"rotation": 50, "size": 8}
    for column, name in enumerate(names if labelled else ()):
        ax.annotate(short(name, 17), (column, 0), (0, -5), weight="bold" if name == pick else "normal", **place)


def name_levels(ax: Axes, places: Sequence[int], levels: Sequence[str], room: int) -> None:
    """A category's levels under an axis that has `room` for so many characters. They slant if they would touch."""
    slanted: Look = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    style = slanted if max(map(len, levels)) > room // len(levels) else {}
    ax.set_xticks(places, [short(level, 18) for level in levels], size=7.5, **style)


def fix_layout(figure: Figure) -> None:
    """Lay it out once, and not twice more for each format that it is saved in.

    The ticks are chosen first, so no axis may have a locator that depends on its length.
    """
    figure.set_dpi(DPI)  # the PNG then needs no text measured again
    FigureCanvasAgg(figure)
    for ax in figure.axes:
        _fix_ticks(ax.xaxis)
        _fix_ticks(ax.yaxis)
        _fix_labels(ax)
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)


def _fix_ticks(axis: Axis) -> None:
    """Keep those that are in view. Matplotlib would choose and spell them again each time it measures or draws."""
    places, formatter = axis.get_majorticklocs(), axis.get_major_formatter()
    texts = np.array(formatter.format_ticks(list(places)))
    low, high = sorted(axis.get_view_interval())
    rounding = 1e-10 * (high - low)
    in_view = (places >= low - rounding) & (places <= high + rounding)
    fixed = FixedFormatter(texts[in_view].tolist())
    fixed.set_offset_string(formatter.get_offset())
    axis.set_major_locator(FixedLocator(places[in_view].tolist()))
    axis.set_major_formatter(fixed)


def _fix_labels(ax: Axes) -> None:
    """Keep the axes' labels at their distance from the panel, which the ticks have decided."""
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_tightbbox()  # this places the label
    (along_x, label_y), (label_x, along_y) = ax.xaxis.label.get_position(), ax.yaxis.label.get_position()
    figure = ax.get_figure(root=True)
    ax.xaxis.set_label_coords(along_x, 0, offset_copy(ax.transAxes, figure, y=(label_y - ax.bbox.y0) / DPI))
    ax.yaxis.set_label_coords(0, along_y, offset_copy(ax.transAxes, figure, x=(label_x - ax.bbox.x0) / DPI))


def svg(figure: Figure, signature: str) -> bytes:
    """With `signature` in its metadata. Call it inside `styled`."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Creator": signature, "Date": None})
    return buffer.getvalue()


def png(figure: Figure, signature: str) -> bytes:
    """The same at 300 dpi. Call it after `fix_layout`."""
    figure.canvas.draw()
    return encoded(np.asarray(figure.canvas.buffer_rgba()), DPI, signature)  # type: ignore[attr-defined]
