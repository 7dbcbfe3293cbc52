"""Which numbers a column can hold. The same rules judge a cohort's own values and a new patient's."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ..files.text import parse_numbers, text_of
from ..numerics.arrays import Bools, Floats
from .cells import Cells, Fault
from .findings import flag

_POSITIVE_CODES = [99, 99.9, 99.99, 999.9, 999.99, 9999.9, 777, 888, 997, 998, 7777, 8888, 9997, 9998]
_POSITIVE_CODES += [10**digits - 1 for digits in range(3, 10)]
_SHORT_CODES = [9, 77, 88, 97, 98]
SURE_CODES = (*_POSITIVE_CODES, *(-code for code in (*_SHORT_CODES, *_POSITIVE_CODES)))
"""The codes for a gap that one new patient's cell can be suspected of: they may well be the first who is 88."""
CODES = (*SURE_CODES, *_SHORT_CODES, -1, -7, -8)
_FEW = 30
Span = tuple[float, float]


@dataclass(frozen=True)
class Range:
    """What a column of numbers accepts. Every limit is rounded, and none is a patient's extreme."""

    usual: Span
    """Percentiles of the cohort, with several patients at or beyond each."""
    expected: Span
    """A number beyond this gets a warning, and one of SURE_CODES is refused."""
    accepted: Span
    """A number beyond this is refused, as an error or another unit."""
    zero: bool
    """Whether 0 is accepted and expected, even if the spans leave it out."""
    whole: bool
    """Whether the cohort has whole numbers only."""

    def outside(self, span: Span, numbers: Floats) -> Bools:
        return ((numbers < span[0]) | (numbers > span[1])) & ~((numbers == 0) & self.zero)

    def covering(self, known: Floats) -> "Range":
        """Widened until these values are expected, in steps so coarse that they tell only an order of magnitude."""
        zero, known = self.zero or bool((known == 0).any()), known[known != 0]
        low, high = self.expected
        step = max(high - low, abs(high), abs(low)) or 1.0
        if len(known) and known.max() > high:
            high += step * 2.0 ** max(math.ceil(math.log2((known.max() - high) / step)), 0)
        if len(known) and known.min() < low:
            if known.min() > 0:
                low /= 2.0 ** math.ceil(math.log2(low / known.min()))
            else:
                low -= step * 2.0 ** max(math.ceil(math.log2((low - known.min()) / step)), 0)
        low, high = _outwards(low, high)
        accepted = min(low, self.accepted[0]), max(high, self.accepted[1])
        return replace(self, expected=(low, high), accepted=accepted, zero=zero)


def range_of(known: Floats, rank: int, usual: Span | None = None) -> Range:
    """From the values that are `rank` places from either end, so that those beyond them have no say.

    `usual` replaces these two, where patients have several values each.
    """
    known, count = np.sort(known), len(known)
    usual = usual or (known[rank - 1], known[-rank])
    inner = known.clip(*usual)
    positive = inner[inner > 0]
    middle, whole = float(np.median(positive if usual[0] >= 0 and len(positive) else inner)), (known % 1 == 0).all()
    # Where the extremes would lie if the tails were normal, or log-normal for a column that is never negative.
    stretch = min(ndtri(0.5 / count) / min(ndtri((rank - 0.5) / count), -0.1), 2.0) if rank > 1 else 1.0
    if usual[0] < 0 or usual[1] == 0:
        low, high = (middle + (end - middle) * stretch for end in usual)
    else:
        low, high = (middle * (end / middle) ** stretch for end in usual)
    spread, slack = high - low, 3 if count < _FEW else 1
    expected = [low - spread / 2, high + spread / 2]
    if low < 0 or high == 0:
        reach = 10 * slack * (spread or max(abs(high), 1))
        accepted, zero = [low - reach, high + reach], False
    else:
        accepted, zero = [0.0, high * slack * _reach(high / middle)], True
        if low > middle / 20 and not (whole and usual[0] <= 5):  # else the cohort all but reaches zero
            accepted[0], zero = low / slack / _reach(middle / low), low <= slack * (usual[1] - usual[0]) / 4
        expected[0] = max(expected[0], low / 2 if low > middle / 10 else 0.0)
    expected = [max(expected[0], accepted[0]), min(expected[1], accepted[1])]
    return Range(_outwards(*usual), _outwards(*expected), _outwards(*accepted), bool(zero), bool(whole))


def _reach(tail: float) -> float:
    """By what factor a value may pass the cohort's extreme, which is a factor of `tail` from its median."""
    return max(2, min(min(tail, 5) ** 3, 5), tail)


def _outwards(low: float, high: float) -> Span:
    """Rounded away from each other, to two significant digits."""

    def rounded(number: float, up: bool) -> float:
        if number == 0:
            return 0.0
        power = math.floor(math.log10(abs(number))) - 1
        digits = round(number / 10.0**power, 9)
        return float(f"{math.ceil(digits) if up else math.floor(digits)}e{power}")

    return rounded(low, False), rounded(high, True)


def judged(cells: Cells, known: Range) -> tuple[list[Fault], Fault]:
    """The values that are refused, and those that are only far out."""
    coding, numbers = cells.coding, cells.numbers
    # Where a bound is declared, it decides.
    open_side = np.where(numbers < known.usual[0], coding.minimum is None, coding.maximum is None)
    far = open_side & cells.is_number & known.outside(known.expected, numbers)
    if far.any():
        far &= ~cells.among(coding.real)
    codes = far & np.isin(numbers, SURE_CODES)
    absurd = far & ~codes & known.outside(known.accepted, numbers)
    usual = f"the cohort's usual range of {text_of(known.usual[0])} to {text_of(known.usual[1])}"
    return [
        Fault(codes, f"which looks like a code for a gap, given {usual}", remedy(cells, codes)),
        Fault(absurd, f"so far from {usual} that it looks like an error or another unit", remedy(cells, absurd)),
    ], Fault(far & ~codes & ~absurd, f"far outside {usual}", "Check the value and its unit.")


def maybe_thousands(cells: Cells, known: Range) -> Bools:
    """Which of the likes of "11.250" suit the cohort as thousands, and not as the decimals that they were read as."""
    numbers, (low, high) = cells.numbers, known.usual
    odd = cells.is_number & ((numbers < low) | ((np.floor(numbers) != numbers) & known.whole))
    if cells.spelled is not None and odd.any():
        grouped = np.fmax(parse_numbers(cells.spelled[odd], "."), parse_numbers(cells.spelled[odd], ","))
        odd[odd] = (
            (grouped > numbers[odd]) & (grouped >= known.expected[0]) & (grouped <= max(2 * high, known.expected[1]))
        )
        return odd
    return np.zeros(len(numbers), bool)


def remedy(cells: Cells, which: Bools) -> str:
    tokens = cells.tokens_for(which) if which.any() else []
    return f"Correct it, or declare it with {flag('missing', tokens)} or {flag('real', tokens)}."
