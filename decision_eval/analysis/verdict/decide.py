"""From a study's scores to its verdict. docs/statistics/verdict.md says the same in words."""

from collections.abc import Sequence
from dataclasses import replace

from ... import metrics
from ...imputers.registry import USUAL_PRACTICE, in_order
from ...numerics.threads import one_thread
from ..scores.group_estimates import for_group_estimates
from ..scores.scenario import StudyScores
from . import gap_cost, wording
from .choice import best_first
from .comparisons import Comparison, comparisons_of, judged_scores, metrics_of, why_no_verdict, why_not_ranked
from .model_quality import empty_target_warnings, model_warnings, performance, targets_add_nothing
from .shrinkage import shrinkage_factor
from .standings import worst_standing
from .verdict import UNRANKED, WITHIN, Loss, Standing, Verdict, Words


@one_thread()
def decide(scores: StudyScores, redrawn: StudyScores) -> Verdict:
    """Rank the methods that may be ranked, recommend the first, and say how sure that is.

    `redrawn` has the scenarios whose gaps give the outcome away, scored with new patients' gaps redrawn.
    """
    cohorts = list(scores)
    judged = judged_scores(scores, redrawn)
    comparisons = list(comparisons_of(judged, scores))
    metric = "+".join(dict.fromkeys(name for name, _ in metrics_of(cohorts[0])))
    if reason := why_no_verdict(cohorts, comparisons):
        return Verdict("inconclusive", None, metric, None, reason)

    simplest_first = in_order({name for stored in cohorts for name in stored.plan.methods})
    objections = {name: why_not_ranked(name, comparisons) for name in simplest_first}
    ranked = [name for name, why in objections.items() if not why]
    unranked = [Standing(name, UNRANKED, reason=why) for name, why in objections.items() if why]
    if not ranked:
        text = "No method could be ranked. Add methods, or mend the ones that failed."
        return Verdict("inconclusive", None, metric, None, text, standings=tuple(unranked))

    standings = {name: worst_standing(name, ranked, comparisons) for name in ranked}
    within = [name for name in ranked if standings[name].status == WITHIN]
    order = _preferred_first(best_first(ranked, comparisons), cohorts[0].study.prefer, within)
    method = order[0]
    standing = standings[method]
    gaps_matter, cost = gap_cost.gap_cost(method, comparisons)
    verdict = Verdict(
        "recommended",
        method,
        metric,
        standing.margin,
        text="",
        hardly_matters=within == ranked,
        for_group_estimates=for_group_estimates(scores),
        standings=(*standings.values(), *unranked),
        certainty="shown" if method in within else "likely",
        at_most=None if standing.high is None else max(standing.high, 0.0),
        simplest=next(iter(within), None),
        gaps_matter=gaps_matter,
        gap_cost=cost,
        alternatives=tuple(_worst_loss(name, method, comparisons) for name in order),
    )
    return _in_words(_with_model_quality(verdict, method, judged), method, comparisons)


def _preferred_first(order: list[str], prefer: str, within_margin: list[str]) -> list[str]:
    """The user's `prefer` overrules the order. It names a method, or asks for the simplest within the margin."""
    preferred = within_margin if prefer == "simplest" else [name for name in order if name == prefer]
    return preferred + [name for name in order if name not in preferred]


def _worst_loss(name: str, versus: str, comparisons: Sequence[Comparison]) -> Loss:
    """One method's loss against another, in the comparison where that is the most margins."""

    def in_margins(comparison: Comparison) -> float:
        return comparison.loss(name, versus).loss / max(comparison.margin([name, versus]), 1e-12)

    return max(comparisons, key=in_margins).loss(name, versus)


def _with_model_quality(verdict: Verdict, method: str, judged: StudyScores) -> Verdict:
    """Add each cohort's performance and warnings, and the shrinkage if there is one model with a uniform factor."""
    performances, warnings, factors = [], [], []
    for stored, scenarios in judged.items():
        own = list(empty_target_warnings(stored))
        if stored.cohort.outcome:
            performances.append(performance(stored, scenarios[stored.nearest_scenario], method))
            factors.append(shrinkage_factor(stored, method))
            own += model_warnings(stored, performances[-1], factors[-1])
        warnings += [f"{stored.label}: {text}" if len(judged) > 1 else text for text in own]
    shrinkage = factors[0] if len(factors) == len(judged) == 1 and factors[0] != "ridge" else None
    return replace(verdict, performance=tuple(performances), warnings=tuple(warnings), shrinkage=shrinkage)


def _in_words(verdict: Verdict, method: str, comparisons: Sequence[Comparison]) -> Verdict:
    """Add the sentences, and the two figures that are found for them: the counts and the indicator's gain."""
    ranked = [other.method for other in verdict.alternatives]
    rivals = [name for name in (USUAL_PRACTICE, *ranked) if name in ranked and name != method]
    counts, counted_in = gap_cost.counts(method, next(iter(rivals), None), comparisons) or (None, None)
    gained = gap_cost.indicator_gain(method, comparisons)
    cost = ""
    if counts and counted_in:
        cost = wording.what_gaps_cost(verdict, counts, gap_cost.more_false_alarms(counts, counted_in), counted_in)
    if errors := [c for c in comparisons if c.metric not in metrics.DECISION]:
        worst = max(errors, key=lambda c: (c.target == errors[0].target, c.losses[c.place(method)]))
        cost = f"{cost} {wording.error_of_values(method, worst)}".strip()
    recoverable = any(gap_cost.gap_cost(name, comparisons)[0] != "yes" for name in ranked)
    shown, simulated = verdict.performance, False
    if counted_in and len(shown) == 1:  # the words rest on one scenario
        shown = (performance(counted_in.stored, counted_in.scores, method),)
        simulated = counted_in.scenario.rate is not None
    sure = wording.how_sure(verdict, comparisons)
    informative = wording.informative_gaps(*gained) if gained else wording.Said("")
    words = Words(
        f"{wording.what_to_do(verdict, comparisons, recoverable)} {targets_add_nothing(method, comparisons)}".strip(),
        cost,
        wording.how_good(shown, verdict.shrinkage, comparisons[0].stored.study.threshold, simulated),
        sure.plainly,
        informative.plainly,
        f"{sure.in_figures} {informative.in_figures}".strip(),
    )
    text = " ".join([*verdict.warnings, *words.by_heading().values()])
    return replace(verdict, text=text, words=words, counts=counts, indicator_gain=gained and gained[0])
