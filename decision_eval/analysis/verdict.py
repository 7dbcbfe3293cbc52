"""What a verdict holds, and how it is put into words."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from .. import metrics
from ..evaluation.records import REFERENCE

WITHIN, OUTSIDE, UNDECIDED, UNRANKED = "within margin", "outside margin", "undecided", "not ranked"


@dataclass(frozen=True)
class Standing:
    """A method in its worst scenario. `loss` is against the best other method there, so it is negative for the best."""

    method: str
    status: str
    loss: float | None = None
    low: float | None = None
    high: float | None = None
    margin: float | None = None
    scenario: str | None = None
    rival: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Counts:
    """Per 1,000 patients, `method` against `versus`, in the scenario where most decisions change."""

    method: str
    versus: str
    scenario: str
    decisions_changed: float
    events_missed: float


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["recommended", "inconclusive"]
    method: str | None
    metric: str
    margin: float | None
    text: str
    best_guess: str | None = None
    hardly_matters: bool = False
    """Every ranked method is within the margin."""
    patients_needed: int | None = None
    counts: Counts | None = None
    for_group_estimates: str | None = None
    standings: tuple[Standing, ...] = field(default=())

    def __repr__(self) -> str:
        return f"Verdict ({self.verdict}): {self.text}"

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


WORDS = {"brier": "Brier score", "net_benefit": "net benefit", "auc": "AUC", "misclassified": "share of wrong levels"}


def in_words(
    pick: Standing, metric: str, hardly: bool, needed: int | None, trades: bool, counts: Counts | None, simulated: bool
) -> str:
    name, words = pick.method, " and ".join(WORDS.get(part, part.upper()) for part in metric.split("+"))
    margin = f"the margin ({pick.margin:.2g} in {words})"
    if pick.status == WITHIN:
        text = f"Use {name}. It is the simplest method shown to stay within {margin} of the best in every scenario."
        text += " So does every other ranked method: the choice hardly matters here." if hardly else ""
    else:
        text = f"No method is shown to stay within {margin} of the best in every scenario. The best guess is {name}."
        if needed:
            text += (
                f" About {needed:,} {'replicates' if simulated else 'patients'}, or a wider margin, would settle it."
            )
        elif trades:
            text += " The best method differs by scenario: keep only the mechanisms and rates that you expect."
        else:
            text += " More replicates would settle it."
    if counts:
        missed = round(counts.events_missed)
        events = (
            f"{abs(missed)} {'more' if missed > 0 else 'fewer'} event{' is' if abs(missed) == 1 else 's are'} missed"
        )
        versus = "complete data" if counts.versus == REFERENCE else counts.versus
        text += (
            f" With {name} instead of {versus}, of 1,000 patients, {counts.decisions_changed:.0f} decisions change and "
            f"{events if missed else 'no more events are missed'} ({counts.scenario})."
        )
    if metric.split("+")[0] not in metrics.DECISION:
        text += " This is about individual values only, not about means, spreads or shares."
    return text
