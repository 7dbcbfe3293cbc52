"""The decision model's formula. It is parsed, never evaluated, so a study file cannot run code."""

import re
from dataclasses import dataclass
from itertools import combinations

from ..errors import InputError
from ..numerics.arrays import Floats

GRAMMAR = (
    "Write terms such as age, spline(age, 4), poly(age, 2), log(age), sqrt(age), age:sex or age*sex, joined by +. "
    "Put a name with signs or brackets in `backticks`."
)
_NAME = r"`(?P<quoted>[^`]+)`|(?P<plain>[^`()+*:~,^/|-]+?)"
_CALL = re.compile(rf"(?P<function>\w+)\(\s*(?:{_NAME})\s*(?:,\s*(?P<size>\d+)\s*)?\)")
_SIZES = {"spline": range(3, 8), "poly": range(2, 6), "log": (), "sqrt": ()}
_DEFAULT_SIZE = {"spline": 4, "poly": 2}


@dataclass(frozen=True, order=True)
class Factor:
    column: str
    function: str = ""
    size: int = 0
    """A spline's knots, or a polynomial's degree."""


Term = tuple[Factor, ...]


def parse(formula: str, outcome: str | None = None) -> tuple[Term, ...]:
    *left, right = _split(formula, "~")
    if left not in ([], [""], [outcome], [f"`{outcome}`"]):
        raise InputError(f"The formula's left side is {left[0]!r}, not the outcome. Correct it, or leave it out.")
    terms: dict[frozenset[Factor], Term] = {}
    for summand in _split(right, "+"):
        crossed = [tuple(map(_factor, _split(part, ":"))) for part in _split(summand, "*")]
        for size in range(1, len(crossed) + 1):
            for parts in combinations(crossed, size):
                term = tuple(dict.fromkeys(factor for part in parts for factor in part))
                terms.setdefault(frozenset(term), term)
    return tuple(terms.values())


def columns_of(terms: tuple[Term, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(factor.column for term in terms for factor in term))


def outside_domain(factor: Factor, values: Floats) -> str | None:
    """The problem, if some recorded values have no logarithm or root."""
    count = int(((values < 0) | ((values == 0) & (factor.function == "log"))).sum())
    if count and factor.function in ("log", "sqrt"):
        return f"{count} values of {factor.column!r} have no {factor.function}. Correct them, or use a spline."
    return None


def _split(text: str, sign: str) -> list[str]:
    """At the signs that stand outside backticks."""
    return [part.strip() for part in re.split(rf"{re.escape(sign)}(?=(?:[^`]*`[^`]*`)*[^`]*$)", text)]


def _factor(text: str) -> Factor:
    if match := re.fullmatch(_NAME, text):
        return Factor(match["quoted"] or match["plain"])
    match = _CALL.fullmatch(text)
    function = {"rcs": "spline"}.get(match["function"], match["function"]) if match else ""
    if not match or function not in _SIZES:
        raise InputError(f"The formula's term {text!r} is not understood. {GRAMMAR}")
    if match["size"] and int(match["size"]) not in _SIZES[function]:
        raise InputError(f"The formula's term {text!r} has a bad size. A spline takes 3-7 knots, poly degrees 2-5.")
    return Factor(match["quoted"] or match["plain"], function, int(match["size"] or _DEFAULT_SIZE.get(function, 0)))
