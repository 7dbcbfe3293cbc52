"""One scenario from close up: the risks' curves, the imputed values, and error against impact."""

import math

import numpy as np
from matplotlib.figure import Figure

from ..analysis.highlights import within
from ..analysis.performance.curves import TREAT_ALL
from ..analysis.report_data import REFERENCE
from . import words
from .canvas import GREY, INK, Look, dot, label_metric, look, name_levels, panels, short, title
from .view import View

KNOWN = "#cfd6dd"


def risk_curves(view: View) -> Figure | None:
    scenario, points = view.focus, dict(list(view.frame("curves").groupby(["method", "curve"], sort=False)))
    if not points:
        return None
    names = [name for name in view.frame("curves")["method"].unique() if name != TREAT_ALL]
    looks: dict[str, Look] = {
        name: look(view, name) | ({} if name == REFERENCE else {"markersize": 4}) for name in names
    }
    everyone: Look = {"color": GREY, "linewidth": 0.8, "zorder": 1}
    key = {"complete data" if name == REFERENCE else name: style for name, style in looks.items()}
    figure, (calibration, roc, benefit) = panels(view, 3, 3, 3.0, key)
    for k, (name, style) in enumerate(looks.items()):
        for ax, curve in ((calibration, "calibration"), (roc, "roc"), (benefit, "decision")):
            own = points[name, curve]
            every = 1 if ax is calibration else max(len(own) // 4, 1)
            ax.plot(own["x"].to_numpy(), own["y"].to_numpy(), markevery=(k % every, every), **style)
    thresholds, treat_all = (points[TREAT_ALL, "decision"][axis].to_numpy() for axis in "xy")
    rate, chosen = treat_all[0], view.study.threshold
    top = min(1.08 * max(*calibration.dataLim.max, 0.01), 1.02)
    calibration.plot([0, top], [0, top], **everyone)
    calibration.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk", ylabel="Share with the event")
    roc.plot([0, 1], [0, 1], **everyone)
    roc.set(xlim=(-0.02, 1), ylim=(0, 1.02), xlabel="1 − specificity", ylabel="Sensitivity")
    benefit.plot(thresholds, treat_all, **everyone)
    benefit.axhline(0, **everyone)
    benefit.text(0.01, 0.01 * rate, " treat none", size=7.5, color=GREY, va="bottom")
    low_down = 0.2 * rate  # a net benefit of treating all at which the methods' curves have mostly left that line
    on_line: Look = {"ha": "center", "va": "center", "backgroundcolor": "white", "zorder": 1.5}  # under those curves
    benefit.text((rate - low_down) / (1 - low_down), low_down, "treat all", size=7.5, color=GREY, **on_line)
    benefit.set(xlim=(0, thresholds[-1]), ylim=(-0.1 * rate, 1.05 * rate), xlabel="Threshold", ylabel="Net benefit")
    if isinstance(chosen, float):
        benefit.axvline(chosen, color=INK, linewidth=0.6, linestyle=":")
    for ax, text in ((calibration, "Calibration"), (roc, "ROC curve"), (benefit, "Decision curve")):
        title(ax, text, str(scenario))
    return figure


def error_against_impact(view: View) -> Figure | None:
    target, scenario = view.targets[0], view.facts.hardest
    if scenario is None or not view.has("decisions_changed"):
        return None
    metric = view.error_metric(target)
    errors = within(view.rows(metric, target), scenario).set_index("method")["mean"].dropna()
    if len(errors) < 2:
        return None
    figure, axes = panels(view, 2, 2, 3.1, {name: dot(view, name) for name in errors.index})
    for ax, impact in zip(axes, ("decisions_changed", "brier"), strict=True):
        rows = within(view.rows(impact), scenario)
        means = rows.set_index("method")["mean"]
        for name, error in errors.items():
            style = dot(view, str(name))
            ax.plot(error, means[name], **style | {"markersize": 1.3 * style["markersize"]})
        for reference in view.references(rows)["reference"] if impact == "brier" else ():
            ax.axhline(reference, **look(view, REFERENCE) | {"linewidth": 1})
            ax.text(
                0.99, reference, "complete data", transform=ax.get_yaxis_transform(), ha="right", va="bottom", size=8
            )
        title(ax, "Do decisions change?" if impact != "brier" else "Do the risks get worse?", str(scenario))
        label_metric(ax, "x", metric, view.labels.heading(target))
        label_metric(ax, "y", impact)
    return figure


def distributions(view: View, target: str) -> Figure | None:
    """A histogram per method over the known values', stacked in a few columns."""
    scenario, bars = view.focus, view.frame("histograms").pipe(lambda frame: frame[frame["target"] == target])
    methods = {str(name): own["share"].to_numpy() for name, own in bars.groupby("method", sort=False)}
    if scenario is None or len(methods) < 2:
        return None
    known = methods.pop(REFERENCE)
    edges = np.append(bars["left"][: len(known)], bars["right"].max())
    named = bars["level"][: len(known)] if view.facts.shown_targets[target].categorical else []
    levels = [view.levels(target, level) for level in named]
    real, columns = scenario.rate is None, min(len(methods), 4)
    depth, names = math.ceil(len(methods) / columns), list(methods)
    key: dict[str, Look] = {
        "observed values" if real else f"true values ({scenario})": {"color": KNOWN, "linewidth": 7},
        "observed and imputed together" if real else "imputed values": {"color": INK},
    }
    figure, axes = panels(view, columns, columns, 0.8 * depth + 0.6, key)
    full = min(max(shares.max() for shares in (known, *methods.values())), 2.2 * known.max())
    for k, ax in enumerate(axes):
        for row, name in enumerate(names[k::columns]):
            base, shares, colour = -1.6 * row, methods[name], look(view, name)["color"]
            ax.fill_between(edges, base, base + np.append(known, 0) / full, step="post", color=KNOWN, linewidth=0)
            outline = base + np.concatenate([[0], np.repeat(np.minimum(shares / full, 1), 2), [0]])
            ax.plot(np.repeat(edges, 2), outline, color=colour, linewidth=1.2)
            top = max(outline.max(), base + known.max() / full) + 0.08
            ax.text(edges[0], float(top), short(name, 17), weight="bold" if name == view.pick else "normal")
            if shares.max() > full:
                ax.text(
                    edges[-1], float(top), f"peak {words.percent(shares.max(), 0)}", ha="right", size=7.5, color=GREY
                )
        ax.set(yticks=[], ylim=(-1.6 * (depth - 1) - 0.05, 1.4), xlabel=short(view.labels.heading(target)))
        ax.spines["left"].set_visible(False)
        if levels:
            ticks = range(0, len(levels), math.ceil(len(levels) / 5))
            name_levels(ax, ticks, [levels[i] for i in ticks], room=96 // columns)
    return figure
