"""Within one fold, `stack` asks its learners about the very rows that their own methods have just asked about."""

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
def remembering_answers() -> Iterator[None]:
    """They are kept here and not in the models, which must hold nothing of the patients whom they have met."""
    token = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(token)


def answer(scores: Scores, x: Floats) -> Floats:
    """`scores(x)`, for a fitted learner's method."""
    if (answers := _answers.get()) is None:
        return scores(x)
    key = scores, hashlib.sha256(np.ascontiguousarray(x, float).data).digest()
    if key in answers:
        return answers.pop(key)
    if (found := scores(x)).size <= LARGEST:
        answers[key] = found.copy()
    return found
