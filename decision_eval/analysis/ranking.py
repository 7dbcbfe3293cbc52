"""The simplest method that is shown to lose less than the margin against the best, in every scenario."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import ndtr, stdtrit

from .. import metrics
from ..evaluation.records import REFERENCE, Scenario
from ..imputers.registry import USUAL_PRACTICE, in_order
from ..numerics.arrays import Floats
from ..numerics.threads import one_thread
from ..seeds import rng_for
from .comparisons import Comparison, comparisons_of, metric_of, why_no_verdict, why_not_ranked
from .group_estimates import for_group_estimates
from .scores import StudyScores
from .stored import Stored
from .tables import average
from .verdict import OUTSIDE, UNDECIDED, UNRANKED, WITHIN, Counts, Standing, Verdict, in_words


@one_thread()
def decide(scores: StudyScores, redrawn: StudyScores) -> Verdict:
    first, comparisons = next(iter(scores)), list(comparisons_of(scores, redrawn))
    metric = "+".join(dict.fromkeys(metric_of(first, j) for j in first.cohort.targets))
    if reason := why_no_verdict(list(scores), comparisons):
        return Verdict("inconclusive", None, metric, None, reason)
    names = in_order({name for stored in scores for name in stored.case.methods})
    excluded = {name: reason for name in names if (reason := why_not_ranked(name, comparisons))}
    ranked = [name for name in names if name not in excluded]
    unranked = tuple(Standing(name, UNRANKED, reason=reason) for name, reason in excluded.items())
    if len(ranked) < 2:
        text = "Fewer than two methods could be ranked. Add methods, or mend the ones that failed."
        return Verdict("inconclusive", None, metric, None, text, standings=unranked)

    results = {name: [_standing(comparison, name, ranked) for comparison in comparisons] for name in ranked}
    standings = {name: _worst(own) for name, own in results.items()}
    safe = [name for name in ranked if standings[name].status == WITHIN]
    worst = {name: max(_share(s.loss, s.margin) for s in own) for name, own in results.items()}
    pick = safe[0] if safe else next((name for name in ranked if worst[name] <= 1), min(ranked, key=worst.__getitem__))
    needed = (
        None
        if safe
        else min(filter(None, (_patients_needed(own, comparisons) for own in results.values())), default=None)
    )
    usual = USUAL_PRACTICE if USUAL_PRACTICE in ranked and pick != USUAL_PRACTICE else str(standings[pick].rival)
    counts = _counts(comparisons, pick, usual)
    hardly = len(safe) == len(ranked)
    return Verdict(
        "recommended" if safe else "inconclusive",
        pick if safe else None,
        metric,
        standings[pick].margin,
        in_words(standings[pick], metric, hardly, needed, worst[pick] > 1, counts, bool(first.study.simulate)),
        pick,
        hardly,
        needed,
        counts,
        for_group_estimates(scores),
        (*standings.values(), *unranked),
    )


def _standing(comparison: Comparison, name: str, ranked: Sequence[str]) -> Standing:
    """By one-sided 95% bounds that hold for all rivals at once (Hsu's multiple comparisons with the best)."""
    methods, scored = comparison.stored.case.methods, comparison.scored
    rivals = [other for other in ranked if other != name]
    me, others = methods.index(name), [methods.index(other) for other in rivals]
    cost = average(scored.values) * (-1 if metrics.METRICS[comparison.metric].better == "higher" else 1)
    losses, margin = cost[me] - cost[others], _margin(comparison, float(cost[[me, *others]].min()))
    v = scored.covariance
    covariance = v[np.ix_(others, others)] - v[others, me][:, None] - v[me, others] + v[me, me]
    loss, rival = float(losses.max()), rivals[losses.argmax()]
    if not np.isfinite(covariance).all():
        return Standing(name, UNDECIDED, loss, None, None, margin, comparison.label, rival)
    se = np.sqrt(np.maximum(covariance.diagonal(), 0))
    reach = stdtrit(scored.units - 1, ndtr(_critical(covariance, se))) * se
    low, high = float((losses - reach).max()), float((losses + reach).max())
    status = WITHIN if high <= margin + 1e-12 else OUTSIDE if low > margin else UNDECIDED
    return Standing(name, status, loss, low, high, margin, comparison.label, rival)


def _critical(covariance: Floats, se: Floats) -> float:
    """The 95th percentile of the largest of these correlated normal deviates, by seeded simulation."""
    varies = se > 1e-6 * se.max()
    if varies.sum() < 2:
        return 1.6448536
    values, vectors = np.linalg.eigh(covariance[np.ix_(varies, varies)] / np.outer(se[varies], se[varies]))
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    deviates = root @ _normals(len(values))
    return max(float(np.quantile(deviates.max(axis=0), 0.95)), 1.6448536)


@cache
def _normals(rivals: int) -> Floats:
    return rng_for("critical value").standard_normal((rivals, 4000))


def _margin(comparison: Comparison, best: float) -> float:
    if isinstance(margin := comparison.stored.study.margin, float):
        return margin
    default = metrics.METRICS[comparison.metric].margin
    assert default
    return default(best, comparison.stored.event_rate)


def _share(amount: float | None, margin: float | None) -> float:
    return math.inf if amount is None else amount / max(margin or 0.0, 1e-12)


def _worst(standings: Sequence[Standing]) -> Standing:
    return max(standings, key=lambda s: ((WITHIN, UNDECIDED, OUTSIDE).index(s.status), _share(s.high, s.margin)))


def _patients_needed(standings: Sequence[Standing], comparisons: Sequence[Comparison]) -> int | None:
    """Roughly, if the losses stayed as they are while the intervals shrank with the root of the cohort's size."""
    needs = []
    for s, comparison in zip(standings, comparisons, strict=True):
        if s.loss is None or s.high is None or s.margin is None or s.loss >= s.margin:
            return None
        needs.append(comparison.scored.units * ((s.high - s.loss) / (s.margin - s.loss)) ** 2)
    step = 10 ** max(int(math.log10(max(*needs, 1))) - 1, 0)
    return int(math.ceil(max(needs) / step) * step)


def _counts(comparisons: Sequence[Comparison], name: str, rival: str) -> Counts | None:
    """Against the reference. Real gaps have none, so there against `rival`."""
    found = []
    for stored, scenario, scores in ((c.stored, c.scenario, c.scores) for c in comparisons):
        target, m = stored.all_targets, stored.case.methods.index(name)
        if ("decisions_changed", target) in scores:
            both = [float(average(scores[k, target].values)[m]) for k in ("decisions_changed", "events_missed")]
            found.append(Counts(name, REFERENCE, str(scenario), *both))
        elif scenario.rate is None and ("brier", target) in scores:
            found.append(Counts(name, rival, str(scenario), *_disagreement(stored, scenario, name, rival)))
    return max(found, key=lambda counts: (counts.versus == REFERENCE, counts.decisions_changed), default=None)


def _disagreement(stored: Stored, scenario: Scenario, name: str, rival: str) -> list[float]:
    counts = []
    for replicate in stored.replicates[scenario]:
        folds = stored.reference(replicate).arrays["folds"]
        records = (stored.record(scenario, replicate, method) for method in (name, rival))
        own, other = ((r.arrays["risks"] >= stored.thresholds(r, folds))[:, stored.known] for r in records)
        wanted = ("decisions_changed", "events_missed")
        decisions = metrics.Decisions(own * 1.0, own, stored.observed(stored.known), 1, other[0])
        counts.append([estimate.value[0] for _, estimate in metrics.of_decisions(decisions, wanted)])
    return np.mean(counts, axis=0).tolist()
