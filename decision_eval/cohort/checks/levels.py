"""Checks on what is a category, and on how its levels are spelled."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc, xlogy

from ...columns import Column, header_of
from ...files.table import listed
from ...files.text import folded
from ...numerics.arrays import Floats
from ...numerics.regression import fit_logistic, probabilities, with_intercept
from ..draft import Draft
from ..kinds import NO_ANSWER, labelled_gaps
from ..outcome import CENSORED, level_statuses
from ..plausible import lone_codes
from ..questions import Answer, Caution, Note, Question
from .recognise import words_of
from .rows import SITES
from .values import suspected_codes

FEW_CODES, FEW_SITES = 12, 60
CLEAR_GAIN = {"event": 0.02, "target": 0.05}
"""The share of the variation that categories must explain beyond a line, after allowing for their number."""
_SYNONYMS = (
    {"yes", "y", "true", "1"},
    {"no", "n", "false", "0"},
    {"male", "m", "man"},
    {"female", "f", "woman"},
    {"positive", "pos", "+"},
    {"negative", "neg", "-"},
    {"left", "l"},
    {"right", "r"},
)


def codes_taken_for_amounts(draft: Draft) -> Iterator[Note]:
    """Codes 1-4 of a subtype would enter as a straight line. That matters only if the line clearly misfits."""
    amounts = draft.amounts | {part for column, _ in draft.used if column.derived for part in column.derived.parts}
    amounts |= set(draft.outcome.derived_from if draft.outcome else ())
    candidates = [(c, values) for c, values in draft.used if c.name not in amounts and _may_be_codes(draft, c)]
    lines = []
    for column, values in candidates:
        if evidence := _misfit(draft, column, values, 0.001 / max(len(candidates) / 10, 1)):
            yield Question(
                f"Are the whole numbers in column {column.name!r} codes or amounts? A straight line fits them badly.",
                evidence,
                [
                    Answer("Categories with no order", categorical=column.name),
                    Answer("Ordered categories", ordered=column.name),
                    Answer("Amounts", numeric=column.name),
                ],
            )
        else:
            lines.append(repr(column.name))
    if lines:
        yield Note(f"The few whole numbers of {listed(lines, 30)} were read as amounts. For codes, use `categorical`.")
    for column, _ in draft.used:
        if not column.categorical and draft.source[header_of(column)].coding.labels:
            yield Note(f"Column {header_of(column)!r} has value labels, and was read as the numbers behind them.")


def _may_be_codes(draft: Draft, column: Column) -> bool:
    if column.categorical or column.bounds or column.score or column.derived:
        return False
    cells = draft.source[column.name]
    most = FEW_SITES if SITES & set(words_of(column.name)) else FEW_CODES
    few = 3 <= len(cells.raw) <= most and cells.counts.sum() >= 3 * len(cells.raw)
    return few and cells.coding.type == "any" and not (cells.numbers % 1).any()


def _misfit(draft: Draft, column: Column, values: Floats, level: float) -> str | None:
    """The evidence, if categories explain the event clearly better than a line. Without an outcome, a target does."""
    if draft.events is not None:
        responses = [("event", "the share with the event", draft.events)]
    else:
        targets = draft.used[len(draft.used) - draft.targets :][-3:]
        responses = [
            ("target", f"the mean of {c.name!r}", v) for c, v in targets if len(c.levels) <= 2 and c is not column
        ]
    for kind, words, response in responses:
        seen = ~np.isnan(values) & ~np.isnan(response)
        codes, group, sizes = np.unique(values[seen], return_inverse=True, return_counts=True)
        if len(codes) < 3 or seen.sum() < 3 * len(codes) or np.ptp(response[seen]) == 0:
            continue
        means = np.bincount(group, response[seen]) / sizes
        within = float(((response[seen] - means[group]) ** 2).sum())
        fits = _fits_as_amounts(codes, sizes, means, logistic=kind == "event")
        gains = (_gain_in_deviance(sizes, means, fit, None if kind == "event" else within) for fit in fits)
        extra = len(codes) - 2
        if all(
            chdtrc(extra, max(gain, 0)) < level and -np.expm1((extra - gain) / sizes.sum()) >= CLEAR_GAIN[kind]
            for gain in gains
        ):
            shown = (
                f"{m:.0%} at {c:g}" if kind == "event" else f"{m:.3g} at {c:g}"
                for c, m in zip(codes, means, strict=True)
            )
            return f"By {column.name!r}, {words} is {listed(shown, FEW_CODES)}."
    return None


def _fits_as_amounts(codes: Floats, sizes: np.ndarray, means: Floats, logistic: bool) -> Iterator[Floats]:
    """A straight line, and then, for six codes or more, a rising and a falling curve."""
    yield _line(codes, sizes, means, logistic)
    if len(codes) >= 6:  # so many are not in the order of their risks by chance: a curve through them makes them grades
        from scipy.optimize import isotonic_regression  # slow to import, and not needed where the line fits

        for increasing in (True, False):
            yield isotonic_regression(means, weights=sizes, increasing=increasing).x


def _line(codes: Floats, sizes: np.ndarray, means: Floats, logistic: bool) -> Floats:
    x = (codes - codes.mean()) / codes.std()
    if not logistic:
        return np.polyval(np.polyfit(x, means, 1, w=np.sqrt(sizes)), x)
    y, weights = np.repeat([1.0, 0.0], len(x)), np.concatenate([sizes * means, sizes * (1 - means)])
    design = with_intercept(np.tile(x, 2)[:, None])
    return probabilities(design[: len(x)], fit_logistic(design, y, penalty=1e-6, weights=weights).coef)[:, 1]


def _gain_in_deviance(sizes: np.ndarray, means: Floats, fit: Floats, within: float | None) -> float:
    """Of a mean for each code over `fit`: binomial, or normal if the sum of squares `within` the codes is given."""
    if within is not None:
        return float(sizes.sum() * np.log1p(sizes @ (means - fit) ** 2 / max(within, 1e-12)))
    counts = np.concatenate([sizes * means, sizes * (1 - means)])
    by_code, by_fit = (xlogy(counts, np.concatenate([risk, 1 - risk]).clip(1e-300)).sum() for risk in (means, fit))
    return float(2 * (by_code - by_fit))


def names_taken_for_levels(draft: Draft) -> Iterator[Note]:
    """Text with only a patient or two for each value is more likely a name than a category."""
    for column, values in draft.used:
        name = header_of(column)
        if len(column.levels) < 20 or name in (*draft.spec.categorical, *draft.source.orders):
            continue
        rare = [place for place in range(len(column.levels)) if draft.count_patients(values == place) < 4]
        if np.isin(values, rare).sum() > (~np.isnan(values)).sum() / 2 and not draft.source[name].coding.categories:
            yield Question(
                f"Column {name!r} has so many levels, each with so few patients, that it may name them.",
                f"Column {name!r} has {len(column.levels)} levels, such as {listed(map(repr, column.levels), 3)}.",
                [
                    *([] if draft.spec.id else [Answer("It names the patients", id=name)]),
                    Answer("It is no predictor", exclude=name),
                    Answer("They are categories", categorical=name),
                ],
            )


def doubtful_levels_of_the_outcome(draft: Draft) -> Iterator[Note]:
    """Under a rule for the event, a level such as "unknown" or 9 would quietly fall on one side of it."""
    spec = draft.spec
    if draft.events is None or spec.outcome is None or len((cells := draft.source[spec.outcome]).raw) <= 2:
        return
    doubtful = labelled_gaps(cells) | (suspected_codes(cells) if cells.is_number.all() else False)
    if len(cells.raw) <= 20 and len(set(map(folded, cells.names))) > 2:
        status = level_statuses(cells, spec.event, spec.competing)
        names, others = np.array([folded(name) for name in cells.names]), status == CENSORED
        events = [_gist(name) for name in names[~others]]
        doubtful |= others & [
            bool(NO_ANSWER.search(name)) or (name.startswith("lost") and not spec.follow_up) for name in names
        ]
        doubtful |= others & [
            _gist(name) in events or (name.isalpha() and sorted(name) in map(sorted, events)) for name in names
        ]
        doubtful |= lone_codes(cells.numbers)
        if len(set(names[others])) > 1:
            side = "as censored" if spec.follow_up else "as no event"
            yield Note(f"All other levels of the outcome {cells.name!r} count {side}.", f"{cells.found(others)}.")
    if (doubtful := doubtful & ~cells.among([*cells.coding.real, *spec.censored])).any():
        tokens = cells.tokens_for(doubtful)
        yield Question(
            f"The outcome {cells.name!r} has levels that may be gaps or misspellings, and would count as known.",
            f"{cells.found(doubtful)}. Correct them, or say which they are.",
            [Answer("The outcome is unknown there", missing=tokens), Answer("They are real", real=tokens)],
        )


def _gist(level: str) -> str:
    """Equal for synonyms, and for spellings that differ by a closing mark or by full-width letters."""
    word = unicodedata.normalize("NFKC", level).rstrip(".,;。")
    return next((min(words) for words in _SYNONYMS if folded(word) in words), word)


def spellings(draft: Draft) -> Iterator[Note]:
    """ "Y" beside "yes" splits one group in two. "YES" beside "yes" does not, as they are joined."""
    for column, _ in (*draft.used, *draft.side):
        if not column.categorical:
            continue
        name, groups = header_of(column), defaultdict(list)
        for level in column.levels:
            groups[_gist(level)].append(repr(level))
        if alike := [" and ".join(group) for group in groups.values() if len(group) > 1]:
            yield Caution(
                f"Column {name!r} has separate levels that may mean the same. If they do, spell them in one way.",
                f"Column {name!r} has {'; '.join(alike)}.",
            )
        if others := sorted(set(draft.source[name].names) - set(column.levels)):
            yield Note(
                f"In column {name!r}, spellings that differ only in case or spacing were joined.",
                f"In column {name!r}, {listed(map(repr, others))} joined a level spelled alike.",
            )
