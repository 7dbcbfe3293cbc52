"""The answers that are small rules: an order of levels, a value that depends on another column, and a formula.

They are parsed, never run, so a study file cannot run code.
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..columns import Derivation, Part
from ..errors import InputError
from ..files.table import Table
from ..files.text import folded

_NAME = r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*)(?![\w.]|\s*\()"
_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_LONGEST = 5000
_GRAMMAR = (
    "Write it as total=q1+q2 or bmi=weight/(height/100)^2, with numbers, + - * / ^, brackets, log() and sqrt(). "
    "Put a name with spaces or signs in `backticks`."
)


class Condition(NamedTuple):
    """The gaps of `column` stand for `value` in the rows in which the column `when` `equals` this."""

    text: str
    column: str
    value: str
    when: str
    equals: str


def _header(name: str, table: Table, rule: str) -> str:
    header = table.header(name.strip().strip("`"))
    try:
        table.place(header)
    except InputError as error:
        raise InputError(f"In {rule[:80]!r}: {error}") from None
    return header


def parse_order(entry: str, table: Table) -> tuple[str, tuple[str, ...]]:
    """The column, and its levels from low to high if they are given. A level may itself start with "<"."""
    if entry in table.places:
        return entry, ()
    name, _, order = entry.partition("=")
    levels = tuple(" ".join(level.split()) for level in re.findall(r"\s*(<?[^<]+)(?:<|$)", order))
    if order and not 2 <= len(levels) == len(set(map(folded, levels))):
        raise InputError(f"The order {entry!r} is not understood. Give each level once, as in pain=none<mild<bad.")
    return _header(name, table, entry), levels


def parse_condition(rule: str, table: Table) -> Condition:
    if not (match := re.fullmatch(r"([^=]+)=(.+?) if ([^=]+)==?(.+)", rule)):
        raise InputError(f"The rule {rule!r} is not understood. Write it as 'cigarettes=0 if smoker=no'.")
    column, when = _header(match[1], table, rule), _header(match[3], table, rule)
    if column == when:
        raise InputError(f"The rule {rule!r} makes a column depend on itself. Name the column that decides.")
    return Condition(rule, column, match[2].strip(), when, match[4].strip())


def parse_formula(rule: str, table: Table) -> tuple[str, Derivation]:
    """The derived column, and how it follows from its parts."""
    name, _, formula = rule.partition("=")
    parts: list[Part] = []

    def numbered(match: re.Match[str]) -> str:
        parts.append(Part(_header(match[1] or match[2], table, rule)))
        return f"part_{len(parts) - 1}"

    def steps(node: ast.expr) -> Iterator[Part | float | str]:
        match node:
            case ast.Name(id=part):
                yield parts[int(part.removeprefix("part_"))]
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                yield float(number)
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                yield from (*steps(left), *steps(right), _SIGNS[type(sign)])
            case ast.UnaryOp(ast.USub(), operand):
                yield from (*steps(operand), "negative")
            case ast.Call(ast.Name(id="log" | "sqrt" as function), [operand], []):
                yield from (*steps(operand), function)
            case _:
                raise SyntaxError

    if len(rule) > _LONGEST:
        raise InputError(f"The formula for {name[:40]!r} is longer than {_LONGEST:,} characters. Derive it in parts.")
    code = re.sub(_NAME, numbered, formula).replace("^", "**").strip()
    try:
        derivation = Derivation(formula.strip(), tuple(steps(ast.parse(code, mode="eval").body)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        derivation = None
    if derivation is None or not parts or "#" in code:
        raise InputError(f"The formula {rule[:80]!r} is not understood. {_GRAMMAR}")
    return _header(name, table, rule), derivation


def in_formula(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else f"`{name}`"
