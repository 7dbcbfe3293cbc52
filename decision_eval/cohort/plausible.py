"""Judges a new patient's numbers against the cohort's, each cell on its own."""

import numpy as np

from ..files.text import parse_numbers, text_of
from ..numerics.arrays import Bools, Floats
from .cells import Cells
from .kinds import suspected_codes

_FEW = 30


def judged(cells: Cells, known: Floats) -> tuple[list[str], list[str]]:
    """What is implausible, and what is only far out. `known` has the cohort's observed values."""
    distinct, coding, numbers = np.unique(known), cells.coding, cells.numbers
    low, high = distinct[0], distinct[-1]
    codes = suspected_codes(cells, distinct)
    # Where a bound is declared, it decides.
    open_side = ((numbers < low) & (coding.minimum is None)) | ((numbers > high) & (coding.maximum is None))
    open_side &= ~cells.among(coding.real) & ~codes
    absurd = open_side & _absurd(numbers, known)
    beyond = np.maximum(numbers - high, low - numbers)
    far = (beyond > (high - low) / 2) | ((numbers < 0) & (low >= 0))
    far |= (numbers < low / 2) & (low > np.median(known) / 10)
    span = f"the cohort's range of {text_of(low)} to {text_of(high)}"
    problems = [
        *cells.refuse(codes, f", which looks like a code for a gap, given {span}. {_remedy(cells, codes)}"),
        *cells.refuse(
            absurd, f", so far from {span} that it looks like an error or another unit. {_remedy(cells, absurd)}"
        ),
    ]
    return problems, cells.refuse(far & open_side & ~absurd, f", far outside {span}. Check the value and its unit.")


def maybe_thousands(cells: Cells, known: Floats) -> Bools:
    """Which of the likes of "11.250" suit the cohort as thousands, and not as the decimals that they were read as."""
    if cells.spelled is None:
        return np.zeros(len(cells.raw), bool)
    numbers = cells.numbers
    grouped = np.fmax(parse_numbers(cells.spelled, "."), parse_numbers(cells.spelled, ","))
    odd = (numbers < known.min()) | ((numbers % 1 != 0) & (known % 1 == 0).all())
    return odd & (grouped > numbers) & (grouped >= known.min() / 2) & (grouped <= 2 * known.max())


def _absurd(numbers: Floats, known: Floats) -> Bools:
    low, high = known.min(), known.max()
    spread, slack = high - low, 3 if len(known) < _FEW else 1
    if low < 0 or high == 0:
        return (np.maximum(numbers - high, low - numbers) > 10 * slack * spread) & (spread > 0)
    middle, whole = np.median(known[known > 0]), (known % 1 == 0).all()
    absurd = numbers > high * slack * _reach(float(high / middle))
    # A measurement whose lower tail thins out at zero, such as a change, may cross it by a little.
    crosses = (numbers % 1 != 0) & (numbers > 2 * low - np.quantile(known, 0.1)) & ~whole
    absurd |= (numbers < 0) & ~crosses
    if low > middle / 20 and not (whole and low <= 5):  # else the cohort all but reaches zero
        absurd |= (numbers > 0) & (numbers < low / slack / _reach(float(middle / low)))
        absurd |= (numbers == 0) & (low > slack * spread / 4)
    return absurd


def _reach(tail: float) -> float:
    """By what factor a value may pass the cohort's extreme, which is a factor of `tail` from its median."""
    return max(2, min(tail**3, 5), tail)


def _remedy(cells: Cells, which: Bools) -> str:
    option = cells.tokens_for(which)
    return f'Correct it, or declare it with --missing "{option}" or --real "{option}".'
