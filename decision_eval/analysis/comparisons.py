"""What the verdict may rest on: which comparisons count, and which methods may enter them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import metrics
from ..evaluation.records import Scenario
from ..numerics.arrays import Bools, Floats
from .giveaway import giveaway, p_given_predictors
from .scores import Scored, Scores, StudyScores
from .stored import Stored
from .tables import average

FEWEST_DECISIONS = 10
TESTED_MASKS = 5


@dataclass(eq=False)
class Comparison:
    """The methods in one scenario, by the verdict's metric. An error metric has one for each target."""

    stored: Stored
    scenario: Scenario
    metric: str
    target: str
    label: str
    scores: Scores
    """From redrawn gaps, where those that were drawn give the outcome away."""
    as_drawn: Scores

    @property
    def scored(self) -> Scored:
        return self.scores[self.metric, self.target]

    @property
    def sign(self) -> int:
        """Turns the metric into a loss."""
        return -1 if metrics.METRICS[self.metric].better == "higher" else 1

    @cached_property
    def losses(self) -> Floats:
        """By method."""
        return self.sign * average(self.scored.values)

    def place(self, method: str) -> int:
        return self.stored.case.methods.index(method)

    def margin(self, ranked: Sequence[str]) -> float:
        if isinstance(margin := self.stored.study.margin, float):
            return margin
        default = metrics.METRICS[self.metric].margin
        assert default
        return default(float(min(self.losses[self.place(name)] for name in ranked)), self.stored.event_rate)

    @cached_property
    def real_gaps_giveaway(self) -> float | None:
        """The AUC of the targets' real gaps, if they add to what the observed predictors say of the outcome."""
        cohort = self.stored.cohort
        return self._giveaway([np.isnan(cohort.values[:, cohort.targets])])

    @cached_property
    def deleted_gaps_giveaway(self) -> float | None:
        """Likewise for deleted values, unless new patients' gaps were redrawn."""
        stored, scenario = self.stored, self.scenario
        selective = stored.case.mechanism(scenario.mechanism).kind in ("mar", "mnar", "ratio")
        if not selective or stored.case.redraws(scenario):
            return None
        return self._giveaway([stored.gaps(scenario, r) for r in stored.replicates[scenario][:TESTED_MASKS]])

    def _giveaway(self, masks: Sequence[Bools]) -> float | None:
        cohort = self.stored.cohort
        # The median, or one mask in twenty would bar a method by chance.
        if np.median([p_given_predictors(mask, cohort) for mask in masks]) >= 0.05:
            return None
        return giveaway(masks[0][:, np.isin(cohort.targets, cohort.predictors)], cohort.events)[0]


def metric_of(stored: Stored, target: int) -> str:
    study = stored.study
    if study.metric in metrics.DECISION:
        return study.metric
    if study.metric == "auto" and stored.cohort.outcome:
        return "net_benefit" if isinstance(study.threshold, float) else "brier"
    if stored.cohort.columns[target].categorical:
        return "misclassified"
    return "rmse" if study.metric == "rmse" else "mae"


def comparisons_of(scores: StudyScores, redrawn: StudyScores) -> Iterator[Comparison]:
    for stored, scenarios in scores.items():
        keys = []
        for j, name in zip(stored.cohort.targets, stored.case.targets, strict=True):
            metric = metric_of(stored, j)
            keys.append((metric, stored.all_targets if metric in metrics.DECISION else name))
        for scenario, as_drawn in scenarios.items():
            judged = as_drawn | redrawn[stored][scenario] if stored.judged_risks(scenario) == "redrawn" else as_drawn
            for key in dict.fromkeys(keys):
                if key in judged and stored.gaps(scenario, stored.replicates[scenario][0]).any():
                    parts = [stored.case.name, key[1] if len(set(keys)) > 1 else "", str(scenario)]
                    yield Comparison(stored, scenario, *key, ", ".join(filter(None, parts)), judged, as_drawn)


def why_no_verdict(cohorts: Sequence[Stored], comparisons: Sequence[Comparison]) -> str | None:
    if cohorts[0].study.protocol == "apparent":
        return (
            "The apparent protocol scores each method on the rows it was fitted on, so it gives no verdict. "
            "Run the study with --protocol held-out."
        )
    if any(len(done) < stored.study.replicates for stored in cohorts for done in stored.replicates.values()):
        return "The run was interrupted, so it gives no verdict yet. The same command finishes it."
    if not comparisons:
        return "No scenario has gaps with true values or outcomes to judge by. Give an outcome, or a rate above 0."
    for stored in cohorts:
        own = [c for c in comparisons if c.stored is stored and metrics.METRICS[c.metric].of == "decisions"]
        if own and not any(map(_decisions_differ, own)):
            return (
                "At this threshold nearly all patients get the same decision, whatever the method, so the decisions "
                "cannot tell the methods apart. Choose another --threshold, or --metric brier."
            )
    return None


def _decisions_differ(comparison: Comparison) -> bool:
    """Whether any method puts enough patients on each side of the threshold."""
    rate, patients = comparison.stored.event_rate, comparison.stored.known.sum()
    found, passed = (average(comparison.scores[m, comparison.target].values) for m in ("sensitivity", "specificity"))
    flagged = patients * (found * rate + (1 - passed) * (1 - rate))
    return bool(((flagged >= FEWEST_DECISIONS) & (flagged <= patients - FEWEST_DECISIONS)).any())


def why_not_ranked(name: str, comparisons: Sequence[Comparison]) -> str | None:
    for comparison in comparisons:
        case, decides = comparison.stored.case, comparison.metric in metrics.DECISION
        if name not in case.methods:
            return "It does not suit every cohort."
        if not case.decides_for_everyone(name) and set(case.cohort.targets) & set(case.cohort.predictors):
            return "It decides for only some patients."
        if not decides and not case.method(name).fills:
            return "It imputes no values."
        if np.isnan(comparison.scored.values[:, comparison.place(name)]).any():
            return f"It failed in {comparison.label}."
        if decides and not case.study.gaps_persist and (auc := giveaway_read_by(name, comparison)):
            return f"It can read which values are missing, and that alone predicts the outcome (AUC {auc:.2f})."
    return None


def giveaway_read_by(name: str, comparison: Comparison) -> float | None:
    """The AUC of gaps that predict the outcome, were not redrawn, and show through this method."""
    case = comparison.stored.case
    method = case.method(name)
    # One value in every gap is as good as a flag to a model that can bend around it.
    if method.flags_gaps or (method.one_constant and case.modelling is not None and case.modelling.bends):
        return comparison.real_gaps_giveaway or comparison.deleted_gaps_giveaway
    return comparison.real_gaps_giveaway if method.shows_gaps else None
