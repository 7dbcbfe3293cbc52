"""One grammar for formulas and typed equations. It is parsed, never evaluated, so no file can run code."""

import math
import re
from collections.abc import Callable
from itertools import combinations, pairwise
from typing import Any, NoReturn

from ..errors import InputError
from ..numerics.arrays import Floats
from .terms import PLAIN_NAME, Factor, Step, Term

__all__ = ["Factor", "Term", "columns_of", "parse", "parse_term"]

GRAMMAR = (
    "Write terms such as age, sex[male], log(age), (age - 60) / 10, age^2, min(age, 80), (20 < age <= 50), "
    "spline(age, 4), spline(age, knots=[40, 55, 70]), poly(age, 2), age:sex or age*sex. "
    "Put a name with signs or brackets in `backticks`."
)
MAX_CROSSED, MAX_DEPTH = 10, 20

_QUOTED = r"`(?:[^`]|``)+`"
_NUMBER = r"[-+−]?\s*(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?=\s*(?:[-+−*×/^:,<>=≤≥)\]]|$))"
_SIGN = r"<=|>=|==|[<>≤≥]"
_SPELLINGS = {"≤": "<=", "≥": ">=", "rcs": "spline", "ln": "log", "pmin": "min", "pmax": "max"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
_SIZES = {"spline": range(3, 8), "poly": range(2, 6)}
_DEFAULT_SIZE = {"spline": 4, "poly": 2}


def parse(formula: str, outcome: str | None = None) -> tuple[Term, ...]:
    """Terms joined by +. `a*b` stands for a, b and their product."""
    left = re.match(rf"((?:{_QUOTED}|[^`~\[])*)~", formula)
    if left and left[1].strip() not in ("", outcome, f"`{outcome}`"):
        raise InputError(
            f"The formula's left side is {left[1].strip()!r}, not the outcome. Correct it, or leave it out."
        )
    reader, terms = _Reader(formula[left.end() if left else 0 :].strip(), "formula"), dict[frozenset[Factor], Term]()
    for crossed in reader.whole(lambda: reader.joined(r"\+", lambda: reader.joined(r"\*", reader.product))):
        if len(crossed) > MAX_CROSSED:
            reader.fail(f"At most {MAX_CROSSED} terms can be crossed with *.")
        for size in range(1, len(crossed) + 1):
            for parts in combinations(crossed, size):
                term = tuple(dict.fromkeys(factor for part in parts for factor in part))
                terms.setdefault(frozenset(term), term)
    return tuple(terms.values())


def parse_term(text: str) -> Term:
    """One term of an equation. As it has one coefficient, * is a plain product, and age - 60 needs no parentheses."""
    reader = _Reader(text.strip(), "term")
    try:
        return (reader.whole(lambda: reader.comparison(enclosed=True)),)
    except InputError:
        reader.place = 0
        return reader.whole(lambda: reader.product("[:*×]"))


def columns_of(terms: tuple[Term, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(factor.column for term in terms for factor in term))


def outside_domain(factor: Factor, values: Floats) -> str | None:
    """The problem, if some recorded values have no logarithm, root or reciprocal."""
    if count := int(factor.undefined(values).sum()):
        function = next(step.function for step in factor.steps if step.needs_positive or step.is_root)
        return f"{count} values of {factor.column!r} have no {function}. Correct them, or use a spline."
    return None


class _Reader:
    """Recursive descent, from the loosest binding to the tightest.

    Only where a factor is `enclosed` in parentheses do +, - and * do arithmetic. Outside they join terms, as in R.
    """

    def __init__(self, text: str, what: str) -> None:
        self.text, self.what, self.place, self.depth = text, what, 0, 0

    def fail(self, advice: str = GRAMMAR) -> NoReturn:
        rest = self.text[self.place :].strip()
        where = f" at {rest[:30]!r}" if rest and self.place else ""
        raise InputError(f"The {self.what} {self.text[:200]!r} is not understood{where}. {advice}")

    def take(self, pattern: str) -> str | None:
        if match := re.compile(rf"\s*({pattern})").match(self.text, self.place):
            self.place = match.end()
            return _SPELLINGS.get(match[1], match[1]) if pattern == _SIGN else match[1]
        return None

    def expect(self, pattern: str) -> str:
        return self.take(pattern) or self.fail()

    def whole(self, read: Callable[[], Any]) -> Any:
        self.depth = 0
        result = read()
        return result if self.place == len(self.text) else self.fail()

    def joined(self, sign: str, read: Callable[[], Any]) -> list[Any]:
        items = [read()]
        while self.take(sign):
            items.append(read())
        return items

    def number(self, before: str = "") -> float | None:
        text = self.take(_NUMBER + (rf"(?=\s*(?:{before}))" if before else ""))
        number = None if text is None else float("".join(text.replace("−", "-").split()))
        return number if number is None or math.isfinite(number) else self.fail("A number is too large.")

    def constant(self) -> float:
        number = self.number()
        return self.fail() if number is None else number

    def product(self, signs: str = ":") -> Term:
        return tuple(self.joined(signs, lambda: self.comparison(enclosed=False)))

    def comparison(self, enclosed: bool) -> Factor:
        limits: list[tuple[Any, float]] = []
        if (limit := self.number(before=_SIGN)) is not None:
            limits.append((_MIRRORED[self.expect(_SIGN)], limit))
        factor = self.sum() if enclosed else self.scaled(enclosed)
        if sign := self.take(_SIGN):
            limits.append((sign, self.constant()))
        if not limits:
            return factor
        signs, numbers = zip(*sorted(limits, reverse=True), strict=True)
        if len(signs) == 2 and not (signs[0][0] + signs[1][0] == "><" and numbers[0] < numbers[1]):
            self.fail("Write a band from its lower limit to its upper one, as in (20 < size <= 50).")
        return self.applied(factor, Step("band", numbers, signs=signs))

    def sum(self) -> Factor:
        if (start := self.number(before="[-−]")) is not None:
            self.expect("[-−]")
            factor = self.applied(self.scaled(enclosed=True), Step("from", (start,)))
        else:
            factor = self.scaled(enclosed=True)
        while sign := self.take("[-+−]"):
            factor = self.applied(factor, Step("minus", (self.constant() * (-1 if sign == "+" else 1),)))
        return factor

    def scaled(self, enclosed: bool) -> Factor:
        if enclosed and (multiple := self.number(before="[*×]")) is not None:
            self.expect("[*×]")
            factor = self.applied(self.power(), Step("times", (multiple,)))
        else:
            factor = self.power()
        while sign := self.take("[/*×]" if enclosed else "/"):
            if not (number := self.constant()):
                self.fail("It multiplies or divides by zero.")
            factor = self.applied(factor, Step("over" if sign == "/" else "times", (number,)))
        return factor

    def power(self) -> Factor:
        factor = self.atom()
        if not self.take(r"\^|\*\*"):
            return factor
        enclosed, exponent = self.take(r"\("), self.constant()
        if enclosed:
            self.expect(r"\)")
        if not 0 < abs(exponent) <= 10:
            self.fail("A power lies between -10 and 10. For the power 0 of a fractional polynomial, write log().")
        return self.applied(factor, Step("power", (exponent,)))

    def atom(self) -> Factor:
        if call := self.take(r"\w*\("):
            self.depth += 1
            if self.depth > MAX_DEPTH:
                self.fail(f"At most {MAX_DEPTH} parentheses can be nested.")
            factor = self.call(_SPELLINGS.get(call[:-1], call[:-1]), self.comparison(enclosed=True))
            self.depth -= 1
            return factor
        name = self.name(PLAIN_NAME)
        if not self.take(r"\["):
            return Factor(name)
        level = self.name(r"[^]`]+")
        self.expect(r"\]")
        return Factor(name, level=level)

    def name(self, plain: str) -> str:
        if quoted := self.take(_QUOTED):
            return quoted[1:-1].replace("``", "`")
        return self.expect(plain).strip() or self.fail()

    def call(self, function: Any, argument: Factor) -> Factor:
        """From after the first argument."""
        step = None
        if function in ("min", "max"):
            self.expect(",")
            step = Step(function, (self.constant(),))
        elif function == "spline" and self.take(r",\s*knots\s*=\s*\["):
            return self.stated_spline(argument)
        elif function in _SIZES:
            size = self.constant() if self.take(",") else _DEFAULT_SIZE[function]
            if size not in _SIZES[function]:
                self.fail("It has a bad size. A spline takes 3-7 knots, poly degrees 2-5.")
            step = Step(function, size=int(size))
        elif function in ("log", "log2", "log10", "sqrt", "abs"):
            step = Step(function)
        elif function not in ("", "I"):
            self.fail(f"There is no function {function}(). {GRAMMAR}")
        self.expect(r"\)")
        return self.applied(argument, step) if step else argument

    def stated_spline(self, argument: Factor) -> Factor:
        knots = tuple(self.joined(",", self.constant))
        self.expect(r"\]\s*\)")
        order = len((self.take("['′″]+") or "").replace("″", "''"))
        if len(knots) not in _SIZES["spline"] or any(low >= high for low, high in pairwise(knots)):
            self.fail("A spline takes 3-7 knots, in rising order.")
        if order > len(knots) - 2:
            self.fail(f"With {len(knots)} knots, the last nonlinear term is marked {chr(39) * (len(knots) - 2)}.")
        return self.applied(argument, Step("spline", knots, order))

    def applied(self, factor: Factor, step: Step) -> Factor:
        if factor.expands or factor.level is not None:
            self.fail("A level, a whole spline or a poly() takes no further function.")
        return factor.then(step)
