"""A model's terms: what they compute, and how they are written. `formula.py` reads the same spelling."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..numerics.arrays import Bools, Floats

Function = Literal[
    "minus", "from", "times", "over", "power", "log", "log2", "log10", "sqrt", "abs", "min", "max", "band", "spline",
    "poly",
]  # fmt: skip
Sign = Literal["<", "<=", ">", ">=", "=="]

PLAIN_NAME = r"[^`()\[\]+*:~,^/|<>=≤≥'′″−×-]+"
_LOGARITHMS = {"log": np.log, "log2": np.log2, "log10": np.log10}
_WITH_A_NUMBER = {"minus": np.subtract, "times": np.multiply, "over": np.divide, "min": np.minimum, "max": np.maximum}
_SIGNS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal}
_OUTER_KNOT = {3: 0.1, 7: 0.025}
"""The outer knots' quantile (Harrell 2015, table 2.3); 0.05 for other numbers of knots."""
_ATOM, _POWER, _PRODUCT, _SUM, _COMPARISON = range(5)
"""How loosely a piece of text binds, which decides where it needs parentheses."""


@dataclass(frozen=True)
class Step:
    """One function of a number."""

    function: Function
    numbers: tuple[float, ...] = ()
    """Its constant, a band's limits, a spline's knots or a polynomial's centre."""
    size: int = 0
    """A polynomial's degree, how many knots to learn, or with stated knots which nonlinear term (0 for all terms)."""
    signs: tuple[Sign, ...] = ()
    """How a value in the band compares with each limit."""
    floor: float | None = None
    """Stands in for an imputed value of zero or less, where that has no logarithm or reciprocal."""

    @property
    def needs_positive(self) -> bool:
        return self.function in _LOGARITHMS or (self.function == "power" and self.numbers[0] < 0)

    @property
    def is_root(self) -> bool:
        return self.function == "sqrt" or (self.function == "power" and self.numbers[0] % 1 != 0)

    @property
    def expands(self) -> bool:
        """Whether it stands for several columns."""
        return self.function == "poly" or (self.function == "spline" and not (self.numbers and self.size))

    def undefined(self, x: Floats) -> Bools:
        return x <= 0 if self.needs_positive else (x < 0) & self.is_root

    def __call__(self, x: Floats) -> Floats:
        if self.needs_positive:
            x = np.where(x <= 0, np.nan if self.floor is None else self.floor, x)
        elif self.is_root:
            x = np.maximum(x, 0)
        match self.function:
            case "from":
                return self.numbers[0] - x
            case "power":
                return x ** self.numbers[0]
            case "sqrt":
                return np.sqrt(x)
            case "abs":
                return np.abs(x)
            case "log" | "log2" | "log10":
                return _LOGARITHMS[self.function](x)
            case "band":
                inside = [_SIGNS[sign](x, limit) for sign, limit in zip(self.signs, self.numbers, strict=True)]
                return np.where(np.isnan(x), np.nan, np.all(inside, axis=0))
            case "spline":
                return _nonlinear_term(x, self.numbers, self.numbers[self.size - 1])
        return _WITH_A_NUMBER[self.function](x, self.numbers[0])

    def learned(self, x: Floats) -> "Step":
        """With what was left to the data: knots, a centre or a floor."""
        lacks_numbers = self.expands and not self.numbers
        if not (lacks_numbers or (self.needs_positive and self.floor is None)):
            return self
        if not len(observed := x[~np.isnan(x) & ~self.undefined(x)]):
            raise ValueError(f"its training rows have no value for a {self.function} term")
        if not lacks_numbers:
            return replace(self, floor=float(observed.min()))
        if self.function == "poly":
            return replace(self, numbers=(float(observed.mean()),))
        outer = _OUTER_KNOT.get(self.size, 0.05)
        knots = np.quantile(observed, np.linspace(outer, 1 - outer, self.size))
        return Step("spline", tuple(np.unique(knots).tolist()))

    def around(self, text: str, looseness: int) -> tuple[str, int]:
        """This step written around the text of its argument, and how loosely the result binds."""
        numbers = [f"{number + 0.0:.12g}" for number in self.numbers]
        within = f"({text})" if looseness > (_PRODUCT if self.function in ("times", "over") else _ATOM) else text
        match self.function:
            case "minus":
                sign = "+" if self.numbers[0] < 0 else "-"
                return f"{text if looseness <= _SUM else within} {sign} {numbers[0].lstrip('-')}", _SUM
            case "from":
                return f"{numbers[0]} - {within}", _SUM
            case "times":  # outside parentheses, * crosses terms
                return f"({within} * {numbers[0]})", _ATOM
            case "over":
                return f"{within} / {numbers[0]}", _PRODUCT
            case "power":
                return f"{within}^{numbers[0]}", _POWER
            case "band":
                lower = f"{numbers[0]} {self.signs[0].replace('>', '<')} " if len(numbers) == 2 else ""
                return f"{lower}{within if looseness > _PRODUCT else text} {self.signs[-1]} {numbers[-1]}", _COMPARISON
            case "spline" if numbers:
                return f"spline({text}, knots=[{', '.join(numbers)}])" + "'" * self.size, _ATOM
            case "spline" | "poly":
                return f"{self.function}({text}, {self.size})", _ATOM
        return f"{self.function}({', '.join([text, *numbers])})", _ATOM


@dataclass(frozen=True)
class Factor:
    """One column: as it is, one of its levels, or its number put through `steps`."""

    column: str
    steps: tuple[Step, ...] = ()
    level: str | None = None

    @property
    def function(self) -> str:
        """The outermost one."""
        return self.steps[-1].function if self.steps else ""

    @property
    def expands(self) -> bool:
        return bool(self.steps) and self.steps[-1].expands

    @property
    def bends(self) -> bool:
        """Whether it can single out one stretch of its column's values."""
        return any(step.function in ("spline", "band") for step in self.steps)

    def then(self, step: Step) -> "Factor":
        return replace(self, steps=(*self.steps, step))

    def __call__(self, x: Floats) -> Floats:
        for step in self.steps:
            x = step(x)
        return x

    def undefined(self, x: Floats) -> Bools:
        """Which values have no logarithm, root or reciprocal where one is taken."""
        undefined = np.zeros(len(x), dtype=bool)
        for step in self.steps[: len(self.steps) - self.expands]:
            undefined |= step.undefined(x)
            x = step(x)
        return undefined

    def learned(self, x: Floats) -> "Factor":
        factor = replace(self, steps=())
        for step in self.steps:
            factor = factor.then(step.learned(factor(x)))
        return factor

    def expanded(self) -> Iterator["Factor"]:
        """A factor for each column of a spline or polynomial whose knots or centre are known."""
        if not self.expands:
            yield self
            return
        inner, last = replace(self, steps=self.steps[:-1]), self.steps[-1]
        if last.function == "poly":
            inner = inner.then(Step("minus", last.numbers))
            further = [Step("power", (float(power),)) for power in range(2, last.size + 1)]
        else:
            further = [replace(last, size=order) for order in range(1, len(last.numbers) - 1)]
        yield from (inner, *map(inner.then, further))

    def written(self, loosest: int = _COMPARISON) -> str:
        is_plain = re.fullmatch(PLAIN_NAME, self.column) and self.column == self.column.strip()
        is_reserved = re.fullmatch(r"[\d.]+(e\d*)?|intercept|baseline_survival|log_baseline_hazard", self.column, re.I)
        text, looseness = self.column if is_plain and not is_reserved else _quoted(self.column), _ATOM
        if self.level is not None:
            text += f"[{self.level if re.fullmatch(r'[^]`]+', self.level) else _quoted(self.level)}]"
        for step in self.steps:
            text, looseness = step.around(text, looseness)
        return text if looseness <= loosest else f"({text})"


Term = tuple[Factor, ...]
"""The product of its factors."""


def written(term: Term) -> str:
    return ":".join(factor.written(_PRODUCT if len(term) == 1 else _POWER) for factor in term)


def _quoted(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def _nonlinear_term(x: Floats, knots: tuple[float, ...], knot: float) -> Floats:
    """Of a restricted cubic spline, divided by the squared distance between the outer knots as in Hmisc."""
    first, penultimate, last = knots[0], knots[-2], knots[-1]
    beyond = np.maximum(x - np.array([knot, penultimate, last])[:, None], 0)
    cubes = beyond * beyond * beyond
    tails = ((last - knot) * cubes[1] - (penultimate - knot) * cubes[2]) / (last - penultimate)
    return (cubes[0] - tails) / (last - first) ** 2
