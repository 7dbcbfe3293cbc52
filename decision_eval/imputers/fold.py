"""Savings for models that last for one fold of a study, and that no user ever holds."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from ..numerics.arrays import Floats

Scores = Callable[[Floats], Floats]
LARGEST = 200_000
"""Scores in one answer that is kept."""
_answers = ContextVar[dict[tuple[Scores, bytes], Floats] | None]("answers", default=None)


@contextmanager
def one_fold() -> Iterator[None]:
    """Answers are kept here and not in the models, which must hold nothing of the patients whom they have met."""
    token = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(token)


def in_a_fold() -> bool:
    return _answers.get() is not None


def answer(scores: Scores, x: Floats) -> Floats:
    """`scores(x)`, for a fitted learner's method. `stack` asks about the rows that its learners were just asked."""
    if (answers := _answers.get()) is None:
        return scores(x)
    key = scores, hashlib.sha256(np.ascontiguousarray(x, float).data).digest()
    if key in answers:
        return answers.pop(key)
    if (found := scores(x)).size <= LARGEST:
        answers[key] = found.copy()
    return found
