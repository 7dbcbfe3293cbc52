"""How much of each method's apparent gain over `mode` is left on new patients."""

import pandas as pd
from matplotlib.figure import Figure

from decision_eval import Results

BARS = {"apparent": ("Apparent, as in the paper", "#E69F00"), "held_out": ("On new patients", "#0072B2")}


def gains(apparent: Results, held_out: Results) -> pd.DataFrame:
    """AUC minus mode's, averaged over the rates. New patients' gaps say nothing about their outcome."""
    honest = pd.concat([held_out.summary().query("mechanism == 'mcar'"), held_out.redrawn()])
    columns = {}
    for name, summary in {"apparent": apparent.summary(), "held_out": honest}.items():
        auc = summary.query("metric == 'auc'").groupby(["mechanism", "method"], sort=False)["mean"].mean()
        columns[name] = auc.sub(auc.xs("mode", level="method"), level="mechanism").drop("mode", level="method")
    return pd.DataFrame(columns).reset_index()


def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = table.groupby("mechanism", sort=False)
    for axes, (mechanism, rows) in zip(figure.subplots(1, len(panels), sharex=True, sharey=True), panels, strict=True):
        for offset, (column, (label, colour)) in zip((-0.2, 0.2), BARS.items(), strict=True):
            axes.barh([place + offset for place in range(len(rows))], rows[column], 0.38, color=colour, label=label)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(title=mechanism, yticks=range(len(rows)), yticklabels=rows["method"], ylim=(len(rows) - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("Gain in AUC over mode, averaged over six rates (synthetic cohort)", fontsize="medium")
    return figure
