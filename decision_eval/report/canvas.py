"""What all figures share: each method's look, a fixed layout in inches, and rendering."""

import io
import math
import re
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import imsave
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..evaluation.records import REFERENCE
from .view import View
from .words import MEASURES

Look = dict[str, Any]
WIDTH = 8.6
INK, GREY, PALE = "#1c2530", "#5d6874", "#dde2e7"
# Okabe and Ito's colours without yellow and black, then four of Paul Tol's muted ones.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#777777")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)))
_LOOKS = {  # colour, marker and dash: no two share a colour and a marker, so colour is never the only cue
    "drop": (9, "X", 2),
    "mode": (4, "s", 0),
    "mean": (4, "v", 1),
    "median": (4, "^", 2),
    "locf": (9, ">", 0),
    "indicator": (1, "P", 1),
    "expected": (0, "D", 1),
    "lr": (0, "o", 0),
    "knn": (5, "v", 0),
    "1nn": (5, "<", 1),
    "submodels": (8, "p", 2),
    "mice": (3, "D", 0),
    "mice-no-outcome": (3, "d", 1),
    "zoib": (1, "o", 0),
    "rf": (2, "^", 0),
    "nn": (6, "P", 0),
    "svm": (7, "X", 0),
    "xgboost": (2, "s", 2),
    "lightgbm": (8, "h", 1),
    "stack": (1, "*", 0),
    "miceforest": (7, "p", 1),
    "zoib-nuts": (6, "h", 2),
    "complete-case": (9, "o", 1),
}
_FALLBACK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


def look(method: str) -> Look:
    """Fixed by the name alone. Users' own methods have hollow markers."""
    if method == REFERENCE:
        return {"color": "black", "linestyle": (0, (6, 2)), "linewidth": 1.5, "zorder": 4}
    code = zlib.crc32(method.encode())
    colour, marker, dash = _LOOKS.get(method, (code % len(COLOURS), "osD^v<>ph"[code // 10 % 9], code // 90 % 3))
    own = {} if method in _LOOKS else {"markerfacecolor": "white", "markeredgewidth": 1.1}
    size = {"*": 8, "P": 6, "X": 6, "D": 4.3, "s": 4.6}.get(marker, 5.3)
    return {"color": COLOURS[colour], "marker": marker, "linestyle": DASHES[dash], "markersize": size} | own


def dot(method: str) -> Look:
    return look(method) | {"linestyle": "none"}


def short(text: str, most: int = 24) -> str:
    """Users' text, cut in the middle to fit a fixed layout."""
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
        "font.family": ["DejaVu Sans", *[name for name in _FALLBACK_FONTS if name in installed][:1]],
        "font.size": 8.5,
        "text.parse_math": False,
        "text.color": INK,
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
    left: float = 0.75,
    right: float = 0.15,
    between: float = 0.55,
    above: float = 0.45,
    below: float = 0.5,
    foot: float = 0.0,
    width: float = WIDTH,
    whole_study: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A grid of panels with a key beneath. `above` and `below` are room for each row's labels, `foot` the last's."""
    key, rows = key or {}, math.ceil(count / columns)
    entry = 0.55 + 0.075 * max((len(short(label, 44)) for label in key), default=0)
    across = max(int((width - 0.3) / entry), 1)
    key_top = 0.2 * math.ceil(len(key) / across) + (0.25 if key else 0.18)
    total, each = (
        rows * (above + height + below) + foot + key_top,
        (width - left - right - between * (columns - 1)) / columns,
    )
    figure, axes = Figure(figsize=(width, total)), []
    for k in range(count):
        x, y = left + k % columns * (each + between), total - (k // columns + 1) * (above + height + below) + below
        ax = figure.add_axes((x / width, y / total, each / width, height / total))
        ax.tick_params(length=2, width=0.6, labelsize=8, color=GREY)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
        ax.xaxis.set_label_coords(0.5, -0.27 / height)
        ax.yaxis.set_label_coords(-0.53 / each, 0.5)
        axes.append(ax)
    for k, (label, style) in enumerate(key.items()):
        x, y = (0.3 + k % across * entry) / width, (key_top - 0.15 - 0.2 * (k // across)) / total
        figure.add_artist(Line2D([x, x + 0.17 / width, x + 0.34 / width], [y] * 3, markevery=[1], **style))
        figure.text(x + 0.4 / width, y, short(label, 44), va="center")
    figure.text(1 - 0.05 / width, 0.05 / total, _stamp(view, not whole_study), ha="right", size=7, color=GREY)
    return figure, axes


def _stamp(view: View, own: bool) -> str:
    """What must stay with a figure when it leaves the report."""
    marks = {
        f"{short(view.name, 40)}.": view.name and own,
        "Synthetic data.": view.synthetic
        if own
        else any(c.study.synthetic or c.study.simulate for c in view.results.cohorts),
        "Apparent protocol: optimistic.": view.apparent and view.cohort.outcome,
        "Interrupted run.": not view.results.complete,
    }
    return " ".join(mark for mark, applies in marks.items() if applies)


def title(ax: Axes, text: str, gloss: str = "") -> None:
    room = int(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi * 17)
    ax.set_title(short(text, room - 3), loc="left", size=9, weight="bold", pad=16 if gloss else 6)
    if gloss:
        ax.annotate(short(gloss, room), (0, 1), (0, 5), "axes fraction", "offset points", size=8, color=GREY)


def label_metric(ax: Axes, axis: str, metric: str, target: str | None = None) -> None:
    own, label = ax.xaxis if axis == "x" else ax.yaxis, MEASURES[metric].label
    label += " per 1,000" if metric in ("decisions_changed", "events_missed") else ""
    own.set_label_text(f"{label}, {short(target, 18)}" if target else label)
    own.grid(True)
    if MEASURES[metric].percent:
        own.set_major_formatter(PercentFormatter(1))


def name_rows(ax: Axes, names: Sequence[str], pick: str | None, labelled: bool = True, size: float = 8.5) -> None:
    """A row per method from the top, labelled by plain text, which costs far less than ticks."""
    ax.set_yticks([])
    ax.set_ylim(len(names) - 0.4, -0.6)
    for row, name in enumerate(names if labelled else ()):
        place: Look = {"transform": ax.get_yaxis_transform(), "ha": "right", "va": "center", "size": size}
        ax.text(-0.025, row, short(name, 17), weight="bold" if name == pick else "normal", **place)


def name_columns(ax: Axes, names: Sequence[str], pick: str | None, labelled: bool = True) -> None:
    ax.set_xticks([])
    ax.set_xlim(-0.5, len(names) - 0.5)
    crowded = ax.bbox.width / ax.figure.dpi < 0.17 * len(names)  # inches that a slanted name needs
    place: Look = {"transform": ax.get_xaxis_transform(), "ha": "right", "va": "center", "rotation_mode": "anchor"}
    place |= {"rotation": 90, "size": 7} if crowded else {"rotation": 50, "size": 8}
    for column, name in enumerate(names if labelled else ()):
        ax.text(column, -0.03, short(name, 17), weight="bold" if name == pick else "normal", **place)


def svg(figure: Figure, signature: str) -> bytes:
    """With `signature` in its metadata. Call it inside `styled`."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Creator": signature, "Date": None})
    return buffer.getvalue()


def png(figure: Figure, signature: str, pool: Executor) -> Future[bytes]:
    """The same at 300 dpi. It is drawn now, and compressed in the pool, which needs no interpreter lock."""
    figure.set_dpi(300)
    drawn = FigureCanvasAgg(figure)
    drawn.draw()

    def compressed() -> bytes:
        buffer, fastest = io.BytesIO(), {"compress_level": 1, "compress_type": zlib.Z_RLE}
        imsave(buffer, drawn.buffer_rgba(), format="png", dpi=300, metadata={"Software": signature}, pil_kwargs=fastest)
        return buffer.getvalue()

    return pool.submit(compressed)


def inline(text: str, name: str) -> str:
    """An SVG file as an element of the page: smaller, in the page's font, and with ids of its own."""

    def tidy(match: re.Match[str]) -> str:  # a tag, and never the text between tags
        tag = re.sub(r"""<g id="[^"]*"|font-family: [^;"]*;? ?| xmlns(:\w+)?="[^"]*\"""", _emptied, match[0])
        tag = re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{name}-", tag)
        return re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d+", r"\1", tag))

    text = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", text[text.index("<svg") :], flags=re.S)
    return re.sub(r">\s+<", "><", re.sub(r"<[a-z][^>]*>", tidy, text))


def _emptied(match: re.Match[str]) -> str:
    return "<g" if match[0].startswith("<g") else ""
