"""Every figure of the report by name. A builder returns None where the study gives it nothing to show."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from .. import metrics
from . import plot_metrics, plot_patients, plot_verdict
from .view import View

Builder = Callable[[], Figure | None]
PLOTTED_TARGETS = 3


def of_page(view: View) -> dict[str, Builder]:
    """One cohort's figures. Those of a second and a third target end in -2 and -3."""
    errors = [(view.error_metric(target), target) for target in view.targets[:PLOTTED_TARGETS]]
    builders: dict[str, Builder] = {
        "headline": partial(plot_metrics.against_rate, view, [(metric, None) for metric in metrics.HEADLINE]),
        "by-method": partial(plot_metrics.by_method, view),
        "mask": partial(plot_verdict.mask, view),
        "curves": partial(plot_patients.risk_curves, view),
        "error-impact": partial(plot_patients.error_against_impact, view),
    }
    if not view.cohort.outcome:
        builders["error"] = partial(plot_metrics.against_rate, view, errors)
    for k, (_, target) in enumerate(errors):
        suffix = f"-{k + 1}" if k else ""
        builders[f"distributions{suffix}"] = partial(plot_patients.distributions, view, target, view.focus)
        for metric in ("mae", "umbrae"):
            builders[f"{metric}-boxes{suffix}"] = partial(plot_metrics.boxes, view, metric, target)
    return builders


def by_name(view: View) -> dict[str, Builder]:
    """The page's figures, and each metric against the rate."""
    builders: dict[str, Builder] = {"verdict": partial(plot_verdict.forest, view)} | of_page(view)
    for metric in metrics.ALL:
        targets = [None] if metric in (*metrics.DECISION, "coverage") else view.targets
        builders[metric] = partial(plot_metrics.against_rate, view, [(metric, target) for target in targets])
    return builders
