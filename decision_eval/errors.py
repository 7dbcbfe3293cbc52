"""The errors that reach users as a message rather than a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input (exit code 2). Each problem names its place, the value found and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(dict.fromkeys(problems))

    def __str__(self) -> str:
        return self.problems[0] if len(self.problems) == 1 else "\n".join(f"- {p}" for p in self.problems)


class RunError(RuntimeError):
    """The input was fine but the run could not finish, or gave nothing usable (exit code 1)."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """The problem text for a name that is not among the valid ones."""
    names = list(valid)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    if "," in name and all(part.strip() in names for part in name.split(",")):
        hint = f" For several, give a list: {[part.strip() for part in name.split(',')]}."
    more = f" and {len(names) - 60} more" if len(names) > 60 else ""
    return f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names[:60])}{more}."
