"""The verdict in plain sentences, for the terminal and the report's first screen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import metrics
from ...files.labels import Labels
from ...imputers.registry import FIRST_CHOICE
from ...missingness import Mechanism
from ...store.records import REFERENCE
from ...study.cohort_plan import CohortPlan
from ...wording import capitalised
from ..scores.intervals import average
from ..stored import StoredCohort
from .choice import best_that_exports
from .comparisons import Comparison
from .verdict import OUTSIDE, Counts, Interval, Loss, Performance, Verdict, metric_in_words

MOST_NAMES = 4
DO_GAPS_MATTER = {
    "yes": "The gaps matter: even with that method, they can make the model noticeably worse.",
    "no": "With that method, the gaps cost too little to matter.",
    "undecided": "The study cannot tell whether the gaps cost enough to matter.",
}


def what_to_do(verdict: Verdict, comparisons: Sequence[Comparison], recoverable: bool) -> str:
    """`recoverable` says whether some ranked method may come within the margin of complete data."""
    plan, name = comparisons[0].stored.plan, str(verdict.method)
    if not any(comparison.has_gaps for comparison in comparisons):
        return f"These patients have no gaps to choose a method by. For later gaps, use {_method(plan, name)}."
    named = (c.stored.cohort.labels.each_in_sentence(c.stored.plan.targets) for c in comparisons)
    targets = list(dict.fromkeys(target for own in named for target in own))
    advice = f"{'the setting `prefer` names' if plan.study.prefer == name else 'we recommend'} {_method(plan, name)}."
    if plan.study.prefer in plan.methods and plan.study.prefer != name:
        advice += f" The setting `prefer` names {plan.study.prefer}, which is not ranked."
    text = f"For the gaps in {listed(targets)}, {advice}"
    if verdict.gaps_matter == "yes" and not recoverable:
        text = f"{_collect(targets)} For the gaps that remain, {advice}"
    simpler = verdict.simplest and plan.methods.index(verdict.simplest) < plan.methods.index(name)
    text += f" Simpler, and about as good: {_method(plan, str(verdict.simplest))}." if simpler else ""
    return f"{text} {not_exported(verdict, plan)}".strip()


def _collect(targets: Sequence[str]) -> str:
    """The loss is that of all the targets together, so it may be owed to only one of them."""
    if len(targets) == 1:
        return f"Collect {targets[0]} wherever you can: no method recovers it."
    return f"Collect {listed(targets)} wherever you can: no method recovers them all. A scan tells which ones matter."


def not_exported(verdict: Verdict, plan: CohortPlan) -> str:
    """What a model file would hold, if there is an equation but the recommended method cannot be written to one."""
    has_equation = plan.modelling and (plan.modelling.shrinks or plan.equation) and not plan.study.simulate
    if not (has_equation and verdict.method) or plan.method(verdict.method).exports:
        return ""
    refusal = f"A model with {verdict.method} cannot be exported"
    if instead := best_that_exports(verdict, plan):
        return f"{refusal}, so the report's equation and the calculator use {_method(plan, instead.method)}."
    return f"{refusal}. For a calculator, run the study with the method {FIRST_CHOICE}."


def few_per_1000(stored: StoredCohort) -> int:
    return math.ceil(1000 * stored.disclosure.min_cell / max(stored.scored_patients, 1))


def rounds_changes(stored: StoredCohort) -> bool:
    return stored.model_is_unchanging and stored.disclosure.hides


def effect_on_decisions(changed: float, more_missed: float, few: int, is_rounded: bool) -> str:
    """Both are per 1,000 patients, or NaN where they are withheld as less than `few`."""
    if math.isnan(changed):
        decisions = f"fewer than {few} decisions change"
    elif count := round(changed):
        decisions = "about " * is_rounded + f"{count} decision{' changes' if count == 1 else 's change'}"
    else:
        decisions = "no decision changes"
    if math.isnan(more_missed):
        events = f"the events missed differ by fewer than {few}"
    elif count := round(more_missed):
        events = f"{abs(count)} {'more' if count > 0 else 'fewer'} event{' is' if abs(count) == 1 else 's are'} missed"
    else:
        events = "no more events are missed"
    return f"of 1,000 patients, {decisions} and {events}"


def whole_false_alarms(more: float, more_missed: float, changed: float) -> float:
    """Rounded so that, with the events missed, they do not exceed the decisions that change. NaN stays NaN."""
    if math.isnan(more):
        return more
    both_were_rounded_up = abs(np.round(more_missed)) + abs(round(more)) == np.round(changed) + 1
    return math.trunc(more) if both_were_rounded_up else round(more)


def effect_on_false_alarms(more: float, few: int) -> str:
    """Without it, gaps that only flag more patients would read as a gain, since fewer events are missed."""
    if math.isnan(more):
        return f"The false alarms differ by fewer than {few}."
    if abs(more) == 1:
        return f"There is 1 {'more' if more > 0 else 'fewer'} false alarm."
    return f"There are {abs(more) or 'no'} {'fewer' if more < 0 else 'more'} false alarms."


def whom_it_flags(sensitivity: float, specificity: float) -> str:
    return f"It flags {sensitivity:.0%} of the patients who have the event, and {1 - specificity:.0%} of the others."


def what_gaps_cost(verdict: Verdict, counts: Counts, more_alarms: float | None, comparison: Comparison) -> str:
    changed, missed = (math.nan if n is None else n for n in (counts.decisions_changed, counts.events_missed))
    few = few_per_1000(comparison.stored)
    effect = effect_on_decisions(changed, missed, few, rounds_changes(comparison.stored))
    alarms = (
        "" if more_alarms is None else effect_on_false_alarms(whole_false_alarms(more_alarms, missed, changed), few)
    )
    if counts.versus != REFERENCE:
        rival = _method(comparison.stored.plan, counts.versus)
        return f"Real gaps have no complete data to compare with. Against {rival}, {effect}. {alarms}".strip()
    auc = comparison.scores["auc", comparison.stored.all_targets]
    fall = average(auc.reference - auc.values)[comparison.place(counts.method)]
    text = f"{capitalised(where(comparison))}: {effect}" + (
        f"; the AUC falls by {fall:.3f}." if fall >= 0.0005 else "."
    )
    return " ".join(filter(None, [text, alarms, DO_GAPS_MATTER[verdict.gaps_matter] if verdict.gaps_matter else ""]))


def error_of_values(name: str, comparison: Comparison) -> str:
    error = average(comparison.scored.values)[comparison.place(name)]
    size = f"{error:.0%}" if metrics.METRICS[comparison.metric].percent else f"{error:.3g}"
    return (
        f"{capitalised(where(comparison))}, the filled values' error is {size} ({metric_in_words(comparison.metric)}). "
        "This is about individual values only, not about means, spreads or shares."
    )


def how_good(
    performance: Sequence[Performance], shrinkage: float | None, threshold: float | str | None, simulated: bool
) -> str:
    """`simulated` says that the figures are with the deleted values that the answer before this one describes."""
    if len(performance) != 1:
        return " ".join(f"{own.cohort}: AUC {estimate(own.auc)}." for own in performance if own.auc)
    [own], sentences = performance, []
    if own.auc:
        sentences.append(
            f"{'With those gaps, its' if simulated else 'Its'} AUC is {estimate(own.auc)}, where 0.5 is chance."
        )
    if own.sensitivity and own.specificity:
        flags = whom_it_flags(own.sensitivity.value, own.specificity.value)
        sentences.append(f"At {_threshold(threshold)}, {flags[0].lower()}{flags[1:]}")
    if shrinkage is not None and shrinkage < 0.995:
        sentences.append(f"Against overfitting, the final model's effects are shrunk to {shrinkage:.0%}.")
    return " ".join(sentences)


def _threshold(threshold: float | str | None) -> str:
    if isinstance(threshold, float):
        return f"a threshold of {100 * threshold:g}%"
    return "Youden's threshold" if threshold == "youden" else "the event rate as its threshold"


class Said(NamedTuple):
    """An answer for someone who has never met the metric, and the figures behind it."""

    plainly: str
    in_figures: str = ""


def how_sure(verdict: Verdict, comparisons: Sequence[Comparison]) -> Said:
    standing = next(s for s in verdict.standings if s.method == verdict.method)
    if not any(comparison.has_gaps for comparison in comparisons):
        return Said("")
    if standing.rival is None:
        return Said("It is the only method that could be ranked, so it was compared with no other.")
    if verdict.at_most is None or verdict.margin is None:
        return Said("It is the likeliest choice, but one replicate gives no bound on its loss. Add replicates.")
    comparison = next(c for c in comparisons if c.label == standing.scenario)
    bound = _amount(verdict.at_most, comparison.metric)
    figures = (
        f"{capitalised(where(comparison))}, {verdict.method} loses at most {bound} "
        f"against the best method (95% bound). Up to {_two_digits(verdict.margin)} counts as unimportant."
    )
    if verdict.certainty == "shown":
        hardly = " They all do about as well, so the choice hardly matters." * verdict.hardly_matters
        return Said(f"Sure: with 95% confidence, no other method is better by enough to matter.{hardly}", figures)
    beaten = f"{standing.rival} is clearly better in at least one scenario"
    if comparison.stored.study.prefer == verdict.method:
        doubt = beaten if standing.status == OUTSIDE else "another method may be better by enough to matter"
        return Said(f"Not sure: {doubt}.", figures)
    if standing.status == OUTSIDE:
        return Said(f"Likely the best on average, but {beaten}. Study only the gaps that you expect.", figures)
    return Said("Likely, but not certain: it is the best bet, yet another may be better by enough to matter.", figures)


def informative_gaps(gain: Loss, comparison: Comparison) -> Said:
    which = "With the real gaps" if comparison.scenario.rate is None else "In a simulated scenario"
    plainly = f"{which}, a gap itself predicts the outcome."
    if gain.loss <= 0:
        return Said(f"{plainly} Yet a missing flag ({gain.versus}) would gain nothing.")
    ends = (
        ""
        if gain.low is None or gain.high is None
        else f" (95% CI {_two_digits(gain.low)} to {_two_digits(gain.high)})"
    )
    amount = _amount(gain.loss, gain.metric)
    return Said(
        f"{plainly} If gaps will arise that way in use, a missing flag may do better: say so with `gaps_persist`.",
        f"{capitalised(where(comparison))}, a missing flag ({gain.versus}) gains {amount}{ends}, "
        "but only if new patients' gaps arise the same way.",
    )


def _amount(loss: float, metric: str) -> str:
    return f"{_two_digits(loss)} in {metric_in_words(metric)}" + " per patient" * (metric == "net_benefit")


def _two_digits(number: float) -> str:
    """Never with an exponent, and without a rounding error in place of zero."""
    return np.format_float_positional(round(number, 12) + 0.0, precision=2, fractional=False, trim="-")


def where(comparison: Comparison) -> str:
    """Such as "with 30% of age missing, completely at random"."""
    plan, (mechanism, rate) = comparison.stored.plan, comparison.scenario
    cohort = f"in {plan.name}, " if plan.name else ""
    if rate is None:
        return f"{cohort}with the real gaps"
    own = plan.mechanism(mechanism)
    targets = [comparison.target] if comparison.target in plan.targets else plan.targets
    labels = plan.cohort.labels
    what = (
        "complete patients given gaps"
        if own.kind == "pattern"
        else f"{listed(labels.each_in_sentence(targets))} missing"
    )
    return f"{cohort}with {rate * 100:g}% of {what} ({gaps_fall(own, labels)})"


def gaps_fall(mechanism: Mechanism, labels: Labels) -> str:
    """Completes "The gaps are ..."."""
    driver = labels.in_sentence(mechanism.driver or "")
    side = "higher" if mechanism.strength > 0 else "lower"
    if mechanism.kind == "ratio" and mechanism.ratio != 1:
        often = {2: "twice", 0.5: "half"}.get(mechanism.ratio, f"{mechanism.ratio:.3g} times")
        return f"{often} as common " + (f"at the second level of {driver}" if driver else "in events")
    if mechanism.kind in ("mar", "mnar") and mechanism.strength:
        return f"likelier at {side} " + (driver or "true values")
    real = {"as-is": "the cohort's own", "pattern": "in the cohort's own patterns"}
    return real.get(mechanism.kind, "completely at random")


def estimate(interval: Interval) -> str:
    ends = f", 95% CI {interval.low:.2f} to {interval.high:.2f}" if interval.low is not None else ""
    return f"{interval.value:.2f}{ends}"


def listed(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMES:
        names = [*names[: MOST_NAMES - 1], f"{len(names) - MOST_NAMES + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _method(plan: CohortPlan, name: str) -> str:
    plain = plan.method(name).plain_name
    return name if plain == name else f"{plain} ({name})"
