"""Savings for models that last for one fold of a study, and that no user ever holds."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from ..numerics.arrays import Floats

Scores = Callable[[Floats], Floats]
Part = TypeVar("Part")
LARGEST = 200_000
"""Scores in one answer that is kept."""
MOST_SHARED_CELLS = 3_000_000
_answers = ContextVar[dict[tuple[Hashable, bytes], Any] | None]("answers", default=None)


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
    key = scores, _digest(x)
    if key in answers:
        return answers.pop(key)
    if (found := scores(x)).size <= LARGEST:
        answers[key] = found.copy()
    return found


def shared_by_methods(name: Hashable, x: Floats, copies: int, parts: Iterable[Part]) -> Iterable[Part]:
    """`parts`, which are made lazily from the rows `x`, or else those that another method made under this name.

    They hold at most so many `copies` of each row.
    """
    if (answers := _answers.get()) is None or x.size * copies > MOST_SHARED_CELLS:
        return parts
    key = name, x.tobytes("F")  # quicker than a digest, and far smaller than the parts
    if key not in answers:
        answers[key] = list(parts)
    return answers[key]


def _digest(x: Floats) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(x, float).data).digest()
