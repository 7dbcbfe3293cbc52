"""What the verdict may rest on: which comparisons count, and which methods may enter them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .. import metrics
from ..evaluation.records import Scenario
from .ledger import mask_giveaway
from .scores import Scored, Scores
from .stored import Stored
from .tables import average

Judged = Sequence[tuple[Stored, Mapping[Scenario, Scores]]]
"""Each cohort's scores, from the redrawn gaps wherever the mask depends on the outcome."""
FEWEST_DECISIONS = 10


@dataclass(eq=False)
class Contest:
    """One scenario, and for an error metric one target."""

    stored: Stored
    scenario: Scenario
    metric: str
    label: str
    scored: Scored


def metric_of(stored: Stored, target: int) -> str:
    study = stored.study
    if study.metric in metrics.DECISION:
        return study.metric
    if study.metric == "auto" and stored.cohort.outcome:
        return "net_benefit" if isinstance(study.threshold, float) else "brier"
    if stored.cohort.columns[target].categorical:
        return "misclassified"
    return "rmse" if study.metric == "rmse" else "mae"


def contests_of(judged: Judged) -> Iterator[Contest]:
    for stored, scenarios in judged:
        keys = []
        for j, name in zip(stored.cohort.targets, stored.case.targets, strict=True):
            metric = metric_of(stored, j)
            keys.append((metric, stored.all_targets if metric in metrics.DECISION else name))
        for scenario, scores in scenarios.items():
            for key in dict.fromkeys(keys):
                if key in scores and stored.gaps(scenario, stored.replicates[scenario][0]).any():
                    parts = [stored.case.name, key[1] if len(set(keys)) > 1 else "", str(scenario)]
                    yield Contest(stored, scenario, key[0], ", ".join(filter(None, parts)), scores[key])


def why_no_verdict(judged: Judged, contests: Sequence[Contest]) -> str | None:
    if judged[0][0].study.protocol == "apparent":
        return (
            "The apparent protocol scores each method on the rows it was fitted on, so it gives no verdict. "
            "Run the study with --protocol held-out."
        )
    if any(len(done) < stored.study.replicates for stored, _ in judged for done in stored.replicates.values()):
        return "The run was interrupted, so it gives no verdict yet. The same command finishes it."
    if not contests:
        return "No scenario has gaps with true values or outcomes to judge by. Give an outcome, or a rate above 0."
    for stored, scenarios in judged if contests[0].metric == "net_benefit" else ():
        y, target = np.asarray(stored.cohort.y), stored.all_targets
        flagged = np.concatenate(
            [
                average(scores["sensitivity", target].values) * (y == 1).sum()
                + (1 - average(scores["specificity", target].values)) * (y == 0).sum()
                for scores in scenarios.values()
                if ("sensitivity", target) in scores
            ]
        )
        if not ((flagged >= FEWEST_DECISIONS) & (flagged <= np.isfinite(y).sum() - FEWEST_DECISIONS)).any():
            return (
                "At this threshold nearly all patients get the same decision, whatever the method, so the decisions "
                "cannot tell the methods apart. Choose another --threshold, or --metric brier."
            )
    return None


def why_not_ranked(name: str, contests: Sequence[Contest]) -> str | None:
    for contest in contests:
        case, method = contest.stored.case, contest.stored.case.method(name)
        if name not in case.methods:
            return "It does not suit every cohort."
        if method.strategy == "complete-case" and set(case.cohort.targets) & set(case.cohort.predictors):
            return "It decides for only some patients."
        if contest.metric not in metrics.DECISION and not method.fills:
            return "It imputes no values."
        if np.isnan(contest.scored.values[:, case.methods.index(name)]).any():
            return f"It failed in {contest.label}."
        if contest.metric in metrics.DECISION and (auc := _giveaway_read_by(name, contest)):
            return f"It can read which values are missing, and that alone predicts the outcome (AUC {auc:.2f})."
    return None


def _giveaway_read_by(name: str, contest: Contest) -> float | None:
    """The AUC of gaps that predict the outcome, were not redrawn, and show through this method."""
    stored, scenario, case = contest.stored, contest.scenario, contest.stored.case
    # One value in every gap is as good as a flag to a model that can bend around it.
    bends = case.modelling is not None and case.modelling.bends
    flags = name == "indicator" or (bends and name in ("mode", "mean", "median"))
    masks = [np.isnan(case.cohort.values[:, case.cohort.targets])] if flags or name == "submodels" else []
    if flags and case.mechanism(scenario.mechanism).kind in ("mar", "mnar", "ratio") and not case.redraws(scenario):
        masks.append(stored.gaps(scenario, stored.replicates[scenario][0]))
    in_model = np.isin(case.cohort.targets, case.cohort.predictors)
    tests = (mask_giveaway(mask[:, in_model], np.asarray(case.cohort.y)) for mask in masks)
    return next((auc for auc, p in tests if p < 0.05), None)
