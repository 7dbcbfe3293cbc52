"""A trial's three answers in words, for the report's first screen, the manuscript and the terminal."""

import math
from typing import Any, NamedTuple

import pandas as pd

from ..trials.ancova import COMPLETE_CASE, LOCF
from ..trials.conditional_means import ASSUMPTIONS, COPY, INCREMENTS, JUMP, MAR
from ..trials.deletion import WITHIN_BOUNDS
from ..trials.jackknife import ALPHA
from ..trials.tables import BOUNDED, CONDITIONAL_MEAN, TrialFacts, TrialTables, visit_in_sentence
from ..trials.tipping import FARTHEST
from . import words

NAMES = {
    MAR: "missing at random",
    JUMP: "jump to reference",
    COPY: "copy reference",
    INCREMENTS: "copy increments",
    COMPLETE_CASE: "complete cases",
    LOCF: "last observation carried forward",
}
NAMES |= {WITHIN_BOUNDS.format(name): f"{NAMES[name]}, within the bounds" for name in ASSUMPTIONS}
MEANINGS = {
    MAR: "Those who left went on like similar patients of their own arm who stayed.",
    JUMP: "Those who left the treated arm lost all of its effect at once.",
    COPY: "Those who left the treated arm went on like controls with the same earlier scores.",
    INCREMENTS: "Those who left the treated arm kept the effect that they had, and gained no more.",
    COMPLETE_CASE: "Only those with a score count. For comparison: it is biased if leaving depends on the scores.",
    LOCF: "Those who left stayed as they were last seen. For comparison: it takes those scores for measured.",
}
NO_DIFFERENCE = "no difference shown"


class Answers(NamedTuple):
    effect: str
    holds: str
    """Yes, No or In part."""
    robustness: str
    tipping: str

    def by_heading(self) -> dict[str, str]:
        holds = f"{self.holds}. {self.robustness}"
        return {"The effect": self.effect, "Does it hold?": holds, "What would overturn it": self.tipping}


def arm_name(facts: TrialFacts, arm: str) -> str:
    """A code such as 1 or B means nothing without its column."""
    name = facts.labels.level(facts.arm_column, arm)
    is_code = len(name) < 2 or name.lower() in ("no", "yes", "true", "false") or not any(map(str.isalpha, name))
    return f"{facts.labels.in_sentence(facts.arm_column)} {name}" if is_code else name


def visit_label(facts: TrialFacts, visit: str) -> str:
    """For a table's row or an axis."""
    return facts.labels.level(facts.time_column, visit) if facts.time_column else facts.labels.name(visit)


def visit_name(facts: TrialFacts, visit: str) -> str:
    """For a sentence."""
    labels, time = facts.labels, facts.time_column
    return visit_in_sentence(labels, time, visit) if time else labels.in_sentence(visit)


def outcome_name(facts: TrialFacts, starts_sentence: bool = False) -> str:
    name = facts.labels.name if starts_sentence else facts.labels.in_sentence
    return f"{name(facts.score)} at {visit_name(facts, facts.primary)}" if facts.score else name(facts.primary)


def unit(facts: TrialFacts, form: str = " {}") -> str:
    """The score's unit in this form, or nothing if it has none."""
    own = facts.labels.of(facts.score or facts.primary).unit
    return form.format(own) if own else ""


def amount(facts: TrialFacts, value: Any, signed: bool = False) -> str:
    """In the score's units, to a hundredth of its standard deviation or finer."""
    return words.fixed(value, max(2 - math.floor(math.log10(facts.sd)), 0), signed)


def estimate(facts: TrialFacts, row: Any) -> str:
    """Of a row of `effects` or `bounded`, as far as disclosure control shows it."""
    forms = {"exact": "{}", "rounded": "about {}", "withheld": "withheld"}
    return forms[row.shown].format(amount(facts, row.estimate))


def interval(facts: TrialFacts, row: Any) -> str:
    return f"{amount(facts, row.low)} to {amount(facts, row.high)}" if row.shown != "withheld" else ""


def significance(row: Any) -> str:
    """The p-value, or for a rounded row its side of the level."""
    if row.shown == "rounded":
        return f"{'≥' if conclusion(row) == NO_DIFFERENCE else '<'}{ALPHA:g}"
    return p_value(row.p) if row.shown == "exact" else ""


def p_value(p: float) -> str:
    """A p-value just under the level is not rounded up to it."""
    return words.fixed(math.floor(p * 1e4) / 1e4, 4) if ALPHA - 0.0005 <= p < ALPHA else words.p_value(p)


def p_equals(p: str) -> str:
    """From "0.012" or "<0.001"."""
    return f"p = {p}" if p[0].isdigit() else f"p {p[0]} {p[1:]}"


def at_primary(tables: TrialTables, table: pd.DataFrame, arm: str) -> dict[str, Any]:
    """An arm's rows of `effects` or `bounded` at the primary visit, by assumption."""
    rows = table[(table["arm"] == arm) & (table["visit"] == tables.facts.primary)]
    return {str(row.assumption): row for row in rows.itertuples()}


def conclusion(row: Any) -> str:
    is_significant = row.p < ALPHA if row.shown == "exact" else row.low > 0 or row.high < 0
    return NO_DIFFERENCE if not is_significant else "higher" if row.estimate > 0 else "lower"


def answers(tables: TrialTables, arm: str) -> Answers:
    rows = at_primary(tables, tables.effects, arm)
    effect = _effect(tables.facts, arm, rows[MAR])
    missing = tables.courses[tables.courses["visit"] == tables.facts.primary].set_index("arm")["missing"]
    complete = [name for name in (arm, tables.facts.arms[0]) if missing[name] == 0]
    if (missing == 0).all():
        nothing = "No score is missing at that visit, so"
        return Answers(f"{effect}.", "Yes", f"{nothing} no assumption is needed.", f"{nothing} none can be shifted.")
    effect += ", if those who left went on like similar patients of their own arm (missing at random)."
    robustness, tipping = _robustness(tables.facts, rows), _tipping(tables, arm, rows[MAR], complete)
    bounded = at_primary(tables, tables.bounded, arm)
    others = [*(rows[name] for name in ASSUMPTIONS[1:]), *bounded.values()]
    agree = [conclusion(row) == conclusion(rows[MAR]) for row in others]
    holds = "Yes" if all(agree) else "In part" if any(agree[: len(ASSUMPTIONS) - 1]) else "No"
    if bounded:
        robustness += f" {_within_bounds(tables.facts, rows, bounded)}"
        if conclusion(bounded[MAR]) == conclusion(rows[MAR]):
            tipping = f"{tipping} {_tipping_within_bounds(tables, arm, complete)}".rstrip()
    return Answers(effect, holds, robustness, tipping)


def _effect(facts: TrialFacts, arm: str, row: Any) -> str:
    treated, control = arm_name(facts, arm), arm_name(facts, facts.arms[0])
    figures = f"{estimate(facts, row)}{unit(facts)} (95% CI {interval(facts, row)}; {p_equals(significance(row))})"
    if row.p < ALPHA:
        outcome = outcome_name(facts, starts_sentence=True)
        return f"{outcome} is {conclusion(row)} in {treated} than in {control}. The difference is {figures}"
    return f"No difference in {outcome_name(facts)} is shown: {treated} minus {control} is {figures}"


def _with_figures(facts: TrialFacts, rows: dict[str, Any], names: list[str]) -> str:
    return words.series(f"{NAMES[n]} ({estimate(facts, rows[n])}; {p_equals(significance(rows[n]))})" for n in names)


def _robustness(facts: TrialFacts, rows: dict[str, Any]) -> str:
    same = [name for name in ASSUMPTIONS[1:] if conclusion(rows[name]) == conclusion(rows[MAR])]
    other = [name for name in ASSUMPTIONS[1:] if name not in same]
    if not other:
        everywhere = words.series(NAMES[name] for name in same)
        if rows[MAR].p < ALPHA:
            text = f"The difference stays significant under {everywhere}."
            if any(rows[name].shown != "exact" for name in same):
                return text
            weakest = _with_figures(facts, rows, [max(same, key=lambda name: rows[name].p)])
            return f"{text} It is least certain under {weakest}."
        text = f"No difference is shown under {everywhere} either."
    elif rows[MAR].p < ALPHA:
        remains = f"stays significant under {words.series(NAMES[name] for name in same)}, but " if same else ""
        text = f"The difference {remains}is no longer significant under {_with_figures(facts, rows, other)}."
    else:
        text = f"A difference is shown under {_with_figures(facts, rows, other)}."
    if close := [name for name in ASSUMPTIONS[1:] if rows[name].p_jackknife < ALPHA <= rows[name].p]:
        where = "there" if close == other else f"under {words.series(NAMES[name] for name in close)}"
        p_values = words.series(p_equals(p_value(rows[name].p_jackknife)) for name in close)
        text += f" The more cautious of two standard errors decides this: by the jackknife’s, it is significant {where}"
        text += f" ({p_values})."
    return text


def _within_bounds(facts: TrialFacts, rows: dict[str, Any], bounded: dict[str, Any]) -> str:
    start = "Multiple imputation from similar patients of the same arm, which keeps within the score’s bounds,"
    if differing := [name for name in ASSUMPTIONS if conclusion(bounded[name]) != conclusion(rows[name])]:
        cause = "That may be due to its other model, and not to the bounds."
        return f"{start} reaches another conclusion under {_with_figures(facts, bounded, differing)}. {cause}"
    figures = f"{amount(facts, bounded[MAR].estimate)} ({p_equals(significance(bounded[MAR]))})"
    return f"{start} reaches the same conclusions, with {figures} under {NAMES[MAR]}."


def _points(tables: TrialTables, arm: str, imputation: str, complete: list[str]) -> dict[str, float]:
    """By shifted arm, for those that have missing scores, unless it is withheld."""
    points = tables.tipping_points.query("shown == 'exact'")
    own = points[(points["arm"] == arm) & (points["imputation"] == imputation) & ~points["shifted"].isin(complete)]
    return {arm_name(tables.facts, name): shift for name, shift in zip(own["shifted"], own["shift"], strict=True)}


def _by(facts: TrialFacts, shift: float) -> str:
    size = words.significant(abs(shift), 2 if abs(shift) < 10 else 3)
    return f"{size}{unit(facts)} {'higher' if shift > 0 else 'lower'}"


def _tipping(tables: TrialTables, arm: str, row: Any, complete: list[str]) -> str:
    facts, points = tables.facts, _points(tables, arm, CONDITIONAL_MEAN, complete)
    found = [f"in {name} were on average {_by(facts, by)}" for name, by in points.items() if words.defined(by)]
    never = words.series(name for name, shift in points.items() if not words.defined(shift)).replace(" and ", " or ")
    sentences = []
    if found:
        change = "The difference would no longer be significant" if row.p < ALPHA else "A difference would be shown"
        sentences.append(f"{change} if the missing scores {' than predicted, or those '.join(found)} than predicted.")
        sentences.append(f"The score’s standard deviation is {words.significant(facts.sd, 2)}{unit(facts)}.")
    if never:
        sentences.append(f"No shift of the missing scores in {never} does it, up to {FARTHEST} standard deviations.")
    own = tables.tipping_points[tables.tipping_points["arm"] == arm]
    if few := [f"in {arm_name(facts, name)}" for name in own["shifted"][own["shown"] == "withheld"].unique()]:
        sentences.append(
            f"Fewer than {facts.min_cell} scores are missing {words.series(few)}, so a tipping point there is "
            "withheld: it would give their number."
        )
    return " ".join(sentences) or "No score is missing in these two arms at that visit."


def _tipping_within_bounds(tables: TrialTables, arm: str, complete: list[str]) -> str:
    parts = [
        f"{_by(tables.facts, shift)} in {name}"
        if words.defined(shift)
        else f"out of reach in {name}, even with all at the bound"
        for name, shift in _points(tables, arm, BOUNDED, complete).items()
    ]
    return f"By multiple imputation within the bounds, the tipping point is {', and '.join(parts)}." if parts else ""
