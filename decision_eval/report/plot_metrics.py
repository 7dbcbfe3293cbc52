"""Metrics by scenario: against the rate, by method, and over the replicates."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from .. import metrics
from ..analysis.report_data import REFERENCE, Scenario
from . import words
from .canvas import (
    DASHES,
    GREY,
    INK,
    PALE,
    Look,
    dot,
    label_metric,
    look,
    name_columns,
    name_rows,
    panels,
    short,
    title,
)
from .table import each_row
from .view import View

Key = tuple[str, str | None]
"""A metric, and its target unless it is a decision metric."""


def against_rate(view: View, keys: Sequence[Key]) -> Figure | None:
    """A line per method and a panel per mechanism. With a single rate, the methods stand side by side."""
    frames = {key: view.rows(*key).dropna(subset="mean") for key in keys if view.has(*key)}
    if not frames:
        return None
    everything = pd.concat(frames.values())
    names = [name for name in view.methods if name in set(everything["method"])]
    mechanisms = [name for name in view.mechanisms if name in set(everything["mechanism"])]
    rates = sorted(everything["rate"].dropna().unique())
    lines = len(rates) > 1
    legend = {name: _line(view, name) for name in names} if lines else {}
    if everything["reference"].notna().any():
        legend = {"complete data": look(view, REFERENCE)} | legend
    count, lone = len(frames) * len(mechanisms), len(mechanisms) == 1
    columns = min(count, 3) if lone else len(mechanisms) if len(mechanisms) <= 4 else 3
    height = (2.6 if count > columns else 3.2) + (0 if lines else 0.5)
    figure, axes = panels(view, count, columns, height, legend)
    for k, ((metric, target), frame) in enumerate(frames.items()):
        own = axes[k * len(mechanisms) : (k + 1) * len(mechanisms)]
        for ax, mechanism in zip(own, mechanisms, strict=True):
            rows = frame[frame["mechanism"] == mechanism]
            if lines and mechanism != "as-is":
                _lines(view, ax, rows, names, rates)
            else:
                _side_by_side(view, ax, rows, names, labelled=not lines)
            title(
                ax,
                str(Scenario(mechanism, None if lines or mechanism == "as-is" else rates[0])),
                f"gaps: {view.gaps_fall(mechanism)}",
            )
            label_metric(ax, "y", metric, view.labels.heading(target or ""))
            if not ax.get_subplotspec().is_first_col() and ax is not own[0]:  # type: ignore[union-attr]
                ax.set_ylabel("")
                ax.tick_params(labelleft=False)
        limits = [ax.get_ylim() for ax in own if np.isfinite(ax.dataLim.intervaly).all()]
        for ax in own:
            ax.set_ylim(np.min(limits), np.max(limits))
    return figure


def _line(view: View, name: str) -> Look:
    return look(view, name) | ({"linewidth": 2.6, "zorder": 3} if name == view.pick else {})


def _lines(view: View, ax: Axes, rows: pd.DataFrame, names: Sequence[str], rates: Sequence[float]) -> None:
    means = rows.pivot(index="rate", columns="method", values="mean").reindex(rates)
    for name in (name for name in names if name in means):
        ax.plot(rates, means[name].to_numpy(), label=name, **_line(view, name))
    if len(reference := view.references(rows)):
        ax.plot(
            reference["rate"].to_numpy(), reference["reference"].to_numpy(), label=REFERENCE, **look(view, REFERENCE)
        )
    ticks = rates[:: -(-len(rates) // 7)]
    ax.set_xticks(ticks, [f"{100 * rate:g}" for rate in ticks])
    ax.set_xlabel("Complete rows given gaps (%)" if set(rows["mechanism"]) == {"pattern"} else "Values deleted (%)")


def _side_by_side(view: View, ax: Axes, rows: pd.DataFrame, names: Sequence[str], labelled: bool) -> None:
    places = [names.index(name) for name in rows["method"]]
    known = rows["low"].notna().to_numpy()
    ax.vlines(np.array(places)[known], rows["low"][known], rows["high"][known], GREY, linewidth=0.8)
    for place, name, mean in zip(places, rows["method"], rows["mean"], strict=True):
        ax.plot(place, mean, label=name, **dot(view, name))
    for reference in view.references(rows)["reference"]:
        ax.plot([-0.5, len(names) - 0.5], [reference] * 2, label=REFERENCE, **look(view, REFERENCE))
    name_columns(ax, names, view.pick, labelled)


def by_method(view: View) -> Figure | None:
    """A strip per method, with the rate rising inside it and a line per mechanism."""
    mechanisms = list(dict.fromkeys(scenario.mechanism for scenario in view.rated))
    shown = [metric for metric in metrics.HEADLINE if view.has(metric)]
    if len(mechanisms) < 2 or not shown:
        return None
    rates, names = sorted(set(view.study.rates)), list(view.rows(shown[0])["method"].unique())
    offsets = np.interp(rates, [rates[0], rates[-1]], [-0.33, 0.33]) if len(rates) > 1 else np.zeros(1)
    x = (np.arange(len(names))[:, None] + np.append(offsets, np.nan)).ravel()
    looks = zip(mechanisms, cycle([INK, "#56B4E9", "#D55E00", "#999933"]), cycle("os^Dv"))
    legend: dict[str, Look] = {m: {"color": colour, "marker": marker, "markersize": 3.6} for m, colour, marker in looks}
    key = legend | {"complete data": look(view, REFERENCE) | {"linewidth": 1}}
    figure, axes = panels(view, len(shown), 1, 1.75, key)
    for ax, metric in zip(axes, shown, strict=True):
        rows = view.rows(metric)
        means = rows.set_index(["mechanism", "method", "rate"])["mean"].to_dict()
        for mechanism, style in legend.items():
            ax.plot(
                x, [means.get((mechanism, name, rate), np.nan) for name in names for rate in (*rates, None)], **style
            )
        for reference in view.references(rows)["reference"][:1]:
            ax.axhline(reference, **key["complete data"])
        ax.vlines(np.arange(1, len(names)) - 0.5, 0, 1, "#b9c1c9", linewidth=0.5, transform=ax.get_xaxis_transform())
        name_columns(ax, names, view.pick, labelled=ax is axes[-1])
        label_metric(ax, "y", metric)
    return figure


def boxes(view: View, metric: str, target: str) -> Figure | None:
    """Quartiles and range over the replicates: a row per method, and in it a box per rate."""
    if not view.has(metric, target) or view.study.replicates < 2:
        return None
    frame = view.rows(metric, target, "spread").dropna(subset="median")
    frame = frame[(frame["method"] != view.study.benchmark) | (metric != "umbrae")]
    if frame.empty:
        return None
    names, rates, mechanisms = (
        list(frame["method"].unique()),
        sorted(frame["rate"].unique()),
        frame["mechanism"].unique(),
    )
    shades = dict(zip(rates, np.linspace(1, 0.25, len(rates))[::-1], strict=True))
    key = {f"{words.rate(r)} deleted": {"color": to_rgba(GREY, shades[r]), "linewidth": 6} for r in rates}
    height, thickness = max((0.06 + 0.07 * len(rates)) * len(names), 0.9), 0.8 / len(rates)
    figure, axes = panels(view, len(mechanisms), min(len(mechanisms), 3), height + 1, key)
    for k, (ax, mechanism) in enumerate(zip(axes, mechanisms, strict=True)):
        rows = frame[frame["mechanism"] == mechanism]
        y = np.array([names.index(r.method) - 0.4 + (rates.index(r.rate) + 0.5) * thickness for r in each_row(rows)])
        colours, half = [look(view, name)["color"] for name in rows["method"]], 0.42 * thickness
        x = rows[["p25", "p75", "p75", "p25"]].to_numpy()
        corners = np.stack([x, y[:, None] + [-half, -half, half, half]], axis=-1)
        faces = [to_rgba(colour, shades[rate]) for colour, rate in zip(colours, rows["rate"], strict=True)]
        ax.hlines(np.arange(1, len(names)) - 0.5, 0, 1, PALE, linewidth=0.5, transform=ax.get_yaxis_transform())
        ax.hlines(y, rows["min"], rows["max"], colours, linewidth=0.6)
        ax.add_collection(PolyCollection(list(corners), facecolors=faces, edgecolors=colours, linewidths=0.5))
        ax.vlines(rows["median"], y - half, y + half, INK, linewidth=0.9)
        if metric == "umbrae":
            ax.axvline(1, color=INK, linewidth=0.8, linestyle=DASHES[1])
        title(ax, mechanism, f"gaps: {view.gaps_fall(mechanism)}")
        name_rows(ax, names, view.pick, labelled=k % 3 == 0)
        label_metric(ax, "x", metric, view.labels.heading(target))
        if metric == "umbrae":
            sides = ["method", short(str(view.study.benchmark), 12)]
            ratio = " against ".join(sides if view.study.umbrae_numerator == "method" else sides[::-1])
            ax.set_xlabel(f"{ax.get_xlabel()}\n({ratio})")
        ax.sharex(axes[0])
    axes[0].autoscale(axis="x")
    return figure
