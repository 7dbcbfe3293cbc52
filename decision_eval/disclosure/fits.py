"""What a regression may learn from a set of patients, and which of its intervals may be shown.

`x` has a row for each of the gate's and a column per term, with NaN where a term's value is not recorded. `blocks`
lists the terms of each variable, such as the dummies of all its levels but the reference.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ..numerics.arrays import Bools, Floats
from .counts import Gate
from .values import clearly_varies, rests_on_few


def terms_on_few(gate: Gate, x: Floats, blocks: Iterable[Sequence[int]], among: Bools | None = None) -> Bools:
    """By term, whether its coefficient would rest on few of these rows' patients.

    That is so if all but few have the same value of it. If few have the reference level, it is so for all the dummies,
    and with few events for every term.
    """
    found = np.full(x.shape[1], gate.has_few_events)
    if gate.has_few_events or not gate.hides:
        return found
    varies = clearly_varies(gate, x, among).tolist()
    for block in blocks:
        rare_reference = _has_rare_reference(gate, x, block, among)
        for term in block:
            found[term] = rare_reference or (not varies[term] and rests_on_few(gate, x[:, term], among))
    return found


def terms_without_intervals(gate: Gate, x: Floats, blocks: Sequence[Sequence[int]]) -> Bools:
    """By term, whether its interval, standard error or p-value would show a small count of events, or of the others.

    The variance of a log odds ratio is about 1/a + 1/b + 1/c + 1/d, so the smallest cell can be read from it.
    """
    by_outcome = [terms_on_few(gate, x, blocks, rows) for rows in gate.outcome_groups[:2]]
    return np.asarray(np.any(by_outcome, axis=0))


def usable_terms(gate: Gate, x: Floats, blocks: Iterable[Sequence[int]], among: Bools) -> list[int]:
    """The terms that a regression on these rows may have, so that it passes through no few patients' values.

    Leaving a dummy out merges its level with the reference. If the reference still has few patients, the commonest
    level joins it.
    """
    usable: list[int] = []
    varies = clearly_varies(gate, x, among).tolist()
    for block in blocks:
        kept = [term for term in block if varies[term] or not rests_on_few(gate, x[:, term], among)]
        if _has_rare_reference(gate, x, kept, among):
            kept.remove(max(kept, key=lambda term: np.nansum(x[among, term])))
        usable += kept
    return usable


def with_patients_to_spare(gate: Gate, terms: list[int], among: Bools) -> list[int]:
    """The first terms, as many as leave `min_cell` degrees of freedom. With none, a fit gives back each value."""
    most = round(gate.weights[among].sum()) - 1 - gate.min_cell
    return terms[: max(most, 0)] if gate.hides else terms


def _has_rare_reference(gate: Gate, x: Floats, terms: Sequence[int], among: Bools | None) -> bool:
    """Whether these terms are the dummies of several levels, and few of these rows' patients have 0 in all of them."""
    if len(terms) < 2:
        return False
    at_reference = np.all([x[:, term] == 0 for term in terms], axis=0)
    if not gate.small(at_reference if among is None else at_reference & among):
        return False
    dummies = x[:, list(terms)]
    return bool(((dummies == 0) | (dummies == 1) | np.isnan(dummies)).all())
