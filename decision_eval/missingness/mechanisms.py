"""What gaps can depend on, and how a mechanism is named."""

import re
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError, unknown

Form = Literal["logistic", "linear"]
NAMES = ("mcar", "mar-1:2", "mar-2:1", "mar-A:B", "mar-A:B@COLUMN", "mar@COLUMN", "mnar", "as-is", "pattern")


@dataclass(frozen=True)
class Mechanism:
    name: str
    kind: str
    """mcar, ratio, mar, mnar, as-is or pattern."""
    driver: str | None = None
    """The column that the gaps depend on. For a ratio, None is the outcome."""
    ratio: float = 1.0
    strength: float = 1.0
    """Per SD of the driver: the log odds ratio of a gap, or in the linear form the change as a share of the rate."""
    form: Form = "logistic"

    @property
    def on_outcome(self) -> bool:
        return self.kind == "ratio" and self.driver is None


def parse(name: str, strength: float = 1.0, form: Form = "logistic", outcome: str | None = None) -> Mechanism:
    if name in ("mcar", "as-is", "pattern"):
        return Mechanism(name, name)
    if name == "mnar":
        return Mechanism(name, name, strength=strength, form=form)
    if match := re.fullmatch(r"mar@(.+)", name):
        if match[1] == outcome:
            raise InputError(f"Mechanism {name!r} names the outcome. Give a ratio instead, such as mar-2:1.")
        return Mechanism(name, "mar", match[1], strength=strength, form=form)
    if match := re.fullmatch(r"mar-(\d+(?:\.\d+)?):(\d+(?:\.\d+)?)(?:@(.+))?", name):
        if not (float(match[1]) and float(match[2])):
            raise InputError(f"Mechanism {name!r} has a zero in its ratio. Use two positive numbers, as in mar-2:1.")
        return Mechanism(name, "ratio", None if match[3] == outcome else match[3], float(match[1]) / float(match[2]))
    if name == "mar":
        raise InputError("The mechanism 'mar' needs what the gaps depend on: mar-2:1 for the outcome, or mar@COLUMN.")
    raise InputError(unknown("mechanism", name, NAMES))
