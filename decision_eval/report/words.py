"""Metrics, mechanisms and numbers, as the report words them."""

import math
import re
from typing import Any, NamedTuple

from ..missingness import Mechanism

UNDEFINED = "–"


class Measure(NamedTuple):
    label: str
    about: str
    digits: int | None = 3
    """None for a metric on the target's own scale."""
    percent: bool = False


MEASURES = {
    "sensitivity": Measure("Sensitivity", "The share of patients with the event whom the model flags."),
    "auc": Measure("AUC", "The chance that a patient with the event gets a higher risk than one without."),
    "kappa": Measure("Kappa", "Agreement between the decision and the outcome, beyond chance."),
    "specificity": Measure("Specificity", "The share of patients without the event whom the model does not flag."),
    "ppv": Measure("PPV", "The share of flagged patients who have the event."),
    "npv": Measure("NPV", "The share of unflagged patients who do not have the event."),
    "brier": Measure("Brier score", "The mean squared error of the risks. Lower is better.", 4),
    "calibration_slope": Measure("Calibration slope", "1 is ideal. Below 1, the risks are too extreme."),
    "calibration_intercept": Measure("Calibration intercept", "0 is ideal. Above 0, the risks are too low."),
    "net_benefit": Measure("Net benefit", "Events found per patient, less a price for each false alarm.", 4),
    "decisions_changed": Measure(
        "Decisions changed", "Per 1,000 patients, those who get another decision than with complete data.", 1
    ),
    "events_missed": Measure(
        "Extra events missed", "Per 1,000 patients, against complete data. A negative number is fewer missed.", 1
    ),
    "coverage": Measure("Coverage", "The share of patients who get a decision.", 1, True),
    "mae": Measure("MAE", "The mean absolute error of the imputed values. Lower is better.", None),
    "rmse": Measure("RMSE", "The root mean squared error of the imputed values. Lower is better.", None),
    "umbrae": Measure("UMBRAE", "The error relative to a benchmark method's."),
    "misclassified": Measure("Wrong level", "The share of imputed values with the wrong level.", 1, True),
    "out_of_range": Measure("Values clipped", "Imputed values per replicate that had to be clipped to the bounds.", 1),
    "at_bounds": Measure("At a bound", "The share of imputed values at the floor or the ceiling.", 1, True),
    "at_floor": Measure("At the floor", "The share of imputed values at the lower bound.", 1, True),
    "at_ceiling": Measure("At the ceiling", "The share of imputed values at the upper bound.", 1, True),
    "completed_mean": Measure("Mean", "The mean of the completed column.", None),
    "completed_sd": Measure("SD", "The standard deviation of the completed column.", None),
    "beyond_cutoff": Measure("Share beyond the cut-off", "The share of the completed column with the event.", 1, True),
    "level_shift": Measure(
        "Shift between levels", "The share of patients who would have to change level to restore the counts.", 1, True
    ),
}


def defined(value: Any) -> bool:
    return value is not None and math.isfinite(value)


def fixed(value: Any, digits: int = 3, signed: bool = False) -> str:
    if not defined(value):
        return UNDEFINED
    return f"{value:{'+' if signed and round(value, digits) else ''}z,.{digits}f}".replace("-", "−")


def significant(value: Any, figures: int = 3) -> str:
    if not defined(value) or value == 0:
        return fixed(value, 0)
    if not 1e-6 <= abs(value) < 1e9:
        return f"{value:.1e}".replace("-", "−")
    return fixed(value, max(figures - 1 - math.floor(math.log10(abs(value))), 0))


def odds_ratio(value: Any) -> str:
    """With more digits near 1, where a ratio per unit of a finely measured variable lies."""
    near = defined(value) and 0 < abs(value - 1) < 0.1
    return fixed(value, min(1 - math.floor(math.log10(abs(value - 1))), 5)) if near else significant(value)


def percent(share: Any, digits: int = 1) -> str:
    return f"{fixed(100 * share, digits)}%" if defined(share) else UNDEFINED


def p_value(p: Any) -> str:
    return "<0.001" if defined(p) and p < 0.001 else fixed(p)


def rate(value: Any) -> str:
    return f"{100 * value:g}%" if defined(value) else "real gaps"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def series(items: Any, most: int = 30) -> str:
    names = [str(item) for item in items]
    names = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def gaps_fall(mechanism: Mechanism) -> str:
    """Completes "The gaps are ..."."""
    side = "higher" if mechanism.strength > 0 else "lower"
    if mechanism.kind == "ratio" and mechanism.ratio != 1:
        often = {2: "twice", 0.5: "half"}.get(mechanism.ratio, f"{mechanism.ratio:.3g} times")
        return f"{often} as common " + (
            f"at the second level of {mechanism.driver}" if mechanism.driver else "in events"
        )
    if mechanism.kind in ("mar", "mnar") and mechanism.strength:
        return f"likelier at {side} " + (mechanism.driver or "true values")
    real = {"as-is": "the cohort's own", "pattern": "in the cohort's own patterns"}
    return real.get(mechanism.kind, "completely at random")


def without_folders(text: str) -> str:
    """A library's error message, with each absolute path cut down to its file's name."""
    start = r"(?:[A-Za-z]:[\\/]|~?/|\\\\)"
    text = re.sub(rf"""(['"]){start}[^'"]*[\\/]""", r"\1", text)
    return re.sub(rf"(?<![\w/.)]){start}(?:[^\s\\/]+[\\/]+)+", "", text)
