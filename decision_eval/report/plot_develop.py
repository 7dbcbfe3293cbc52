"""The figures of a paper about the model: effects, calibration, the decision curve, and forest plots."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from ..analysis.performance.centres import NEW_CENTRE, POOLED
from ..analysis.performance.curves import TREAT_ALL
from ..analysis.report_data import DEVELOPED
from ..metrics import METRICS
from . import canvas
from .canvas import COLOURS, DASHES, GREY, INK, PALE, Look
from .figures import Builder
from .tables_develop import model_name, subgroup_name
from .view import View

MOST_PANELS, MOST_LEVELS, MOST_ROWS = 24, 12, 60
IN_FORESTS = {"auc": None, "observed_over_expected": 1.0, "calibration_slope": 1.0}
"""The metrics, each with its ideal value if it has one."""
_GUIDE: Look = {"color": GREY, "linewidth": 0.7}
_BAND: Look = {"color": COLOURS[0], "alpha": 0.18, "linewidth": 0}


def of_effects(view: View) -> dict[str, Builder]:
    return {"effects": partial(effects, view)}


def of_performance(view: View) -> dict[str, Builder]:
    return {"calibration": partial(calibration_and_benefit, view)}


def of_fairness(view: View) -> dict[str, Builder]:
    return {"fairness": partial(subgroups, view)}


def of_centres(view: View) -> dict[str, Builder]:
    return {"centres": partial(centres, view)}


def effects(view: View) -> Figure | None:
    """A panel per predictor, all on one logarithmic scale. With too many, those with the smallest p-values."""
    assert view.outcome
    curves = view.frame("effect_curves").dropna(subset="ratio")
    strongest = view.frame("predictor_effects").drop_duplicates("predictor").sort_values("p", kind="stable")
    names = [name for name in curves["predictor"].unique() if name in set(strongest["predictor"][:MOST_PANELS])]
    if not names:
        return None
    columns = len(names) if len(names) <= 4 else 3 if len(names) in (5, 6, 9) else 4
    figure, axes = canvas.panels(view, len(names), columns, 2.0, width=min(canvas.WIDTH, 1.0 + 2.6 * columns))
    drawn = curves[curves["predictor"].isin(names)]
    limits = _ratio_limits(drawn)
    for place, (ax, name) in enumerate(zip(axes, names, strict=True)):
        rows = drawn[drawn["predictor"] == name]
        _effect(ax, rows.assign(level=[view.labels.level(name, level) for level in rows["level"]]))
        ax.set_ylim(limits)  # first, as scaling to a very wide band would overflow
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(_ratio_ticks(*limits))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
        ax.set_xlabel(textwrap.fill(canvas.short(view.labels.heading(name), 34), 24))
        if place % columns:
            ax.set_yticks([])
        else:
            ax.set_ylabel(view.outcome.ratio_name.capitalize())
    return figure


def _ratio_limits(curves: pd.DataFrame) -> tuple[float, float]:
    """With room for the levels' whole intervals, as a bar that is cut off reads as a shorter one.

    A curve's band may leave the panel, and so may a bar so long that it would flatten all else.
    """
    lowest, highest = min(curves["ratio"].min(), 1), max(curves["ratio"].max(), 1)
    levels = curves[curves["level"].astype(bool)]
    ends = pd.concat([levels["low"], levels["high"]])
    ends = ends[ends.between(lowest / 20, highest * 20)]
    return min([lowest / 1.6, *(ends / 1.1)]), max([highest * 1.6, *(ends * 1.1)])


def _ratio_ticks(lowest: float, highest: float) -> LogLocator:
    """1 is always among them, and they do not depend on the panel's size, which is not yet known."""
    if highest / lowest < 300:
        return LogLocator(subs=(1, 2, 5), numticks=10)
    powers_of_ten = math.log10(highest) - math.log10(lowest)
    return LogLocator(base=10.0 ** math.ceil(powers_of_ten / 6), numticks=10)


def _effect(ax: Axes, rows: pd.DataFrame) -> None:
    ax.axhline(1, **_GUIDE)
    if rows["level"].any():
        rows = rows[:MOST_LEVELS]
        places = range(len(rows))
        ax.vlines(places, rows["low"], rows["high"], color=COLOURS[0])
        ax.plot(places, rows["ratio"], "o", color=COLOURS[0], markersize=4.5)
        canvas.name_levels(ax, places, rows["level"].tolist(), room=30)
        ax.set_xlim(-0.6, len(rows) - 0.4)
    else:
        ax.fill_between(rows["x"], rows["low"], rows["high"], **_BAND)
        ax.plot(rows["x"], rows["ratio"], color=COLOURS[0], linewidth=1.4)


def calibration_and_benefit(view: View) -> Figure | None:
    if view.frame("calibration_curve").empty or view.frame("model_curves").empty:
        return None
    figure, (left, right) = canvas.panels(view, 2, 2, 3.8)
    _calibration(left, view.frame("calibration_curve"), view.frame("risk_spread"))
    _decision_curve(right, view)
    return figure


def _calibration(ax: Axes, curve: pd.DataFrame, spread: pd.DataFrame) -> None:
    top = min(1.05 * max(curve["risk"].max(), curve["observed"].max()), 1.0)
    floor = -0.14 * top
    ax.plot([0, top], [0, top], linestyle="--", **_GUIDE)
    ax.fill_between(curve["risk"], curve["low"], curve["high"], **_BAND)
    ax.plot(curve["risk"], curve["observed"], color=COLOURS[0], linewidth=1.6)
    if len(spread):
        heights = -0.85 * floor * spread["share"].to_numpy() / spread["share"].max()
        ax.stairs(floor + heights, [*spread["left"], spread["right"].max()], baseline=floor, fill=True, color="#aab4be")
    ax.set(xlim=(0, top), ylim=(floor, top), xlabel="Predicted risk", ylabel="Observed risk")
    ticks = [tick for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, top) if tick <= top]
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(ticks)
        axis.set_major_formatter(PercentFormatter(1))
    canvas.title(ax, "A  Calibration")


def _decision_curve(ax: Axes, view: View) -> None:
    points = view.frame("model_curves")
    curves = dict(list(points[points["curve"] == "decision"].groupby("method", sort=False)))
    everyone = curves.pop(TREAT_ALL)
    for place, (name, own) in enumerate(list(curves.items())[: len(COLOURS)]):
        style: Look = {"linestyle": DASHES[place % len(DASHES)], "linewidth": 1.8 if name == DEVELOPED else 1.2}
        ax.plot(own["x"], own["y"], color=COLOURS[place], label=canvas.short(model_name(view, name), 30), **style)
    ax.plot(everyone["x"], everyone["y"], label="Treat all", **_GUIDE)
    ax.axhline(0, color="black", linewidth=1.1, label="Treat none")
    if isinstance(view.study.threshold, float):
        ax.axvline(view.study.threshold, color=INK, linewidth=0.6, linestyle=":")
    rate = everyone["y"].iloc[0]
    ax.set(xlim=(0, everyone["x"].max()), ylim=(-0.1 * rate, 1.05 * rate), xlabel="Threshold", ylabel="Net benefit")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, loc="upper right", fontsize=8)
    canvas.title(ax, "B  Decision curve")


def subgroups(view: View) -> Figure | None:
    rows = view.frame("fairness")
    names = [subgroup_name(view, row) for row in rows.itertuples()]
    return _forest(view, rows.assign(name=names, row="")) if len(rows) else None


def centres(view: View) -> Figure | None:
    rows, names = view.frame("centres"), {POOLED: "All centres, pooled", NEW_CENTRE: "A new centre"}
    drawn = rows["centre"].isin(rows["centre"].unique()[:MOST_ROWS]) | rows["row"].isin(names)
    levels = rows["centre"].map(partial(view.levels, str(view.study.fold_by)))
    return _forest(view, rows.assign(name=rows["row"].map(names).fillna(levels), value=rows["mean"])[drawn])


def _forest(view: View, rows: pd.DataFrame) -> Figure:
    """`rows` has a `name`, a `row`, a `metric`, and a `value` from `low` to `high`."""
    names: Sequence[str] = list(rows["name"].unique())
    figure, axes = canvas.panels(view, len(IN_FORESTS), len(IN_FORESTS), 0.7 + 0.2 * len(names))
    for ax, (metric, ideal) in zip(axes, IN_FORESTS.items(), strict=True):
        own = rows[rows["metric"] == metric]
        places = own["name"].map({name: place for place, name in enumerate(names)})
        if ideal:
            ax.axvline(ideal, **_GUIDE)
        for kind, marker, colour in ((POOLED, "D", INK), (NEW_CENTRE, "", GREY), (None, "s", COLOURS[0])):
            chosen = own["row"] == kind if kind else ~own["row"].isin([POOLED, NEW_CENTRE])
            ax.hlines(places[chosen], own["low"][chosen], own["high"][chosen], color=colour)
            ax.plot(own["value"][chosen], places[chosen], linestyle="none", marker=marker, color=colour, markersize=4.5)
        ax.set_yticks(
            range(len(names)) if ax is axes[0] else [], [canvas.short(n, 40) for n in names] * (ax is axes[0])
        )
        ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=METRICS[metric].label)
        ax.xaxis.grid(True, color=PALE)
    return figure
