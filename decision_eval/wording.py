"""How a message names a setting: in backticks, as Python and a study file take it.

That is `outcome` for the setting alone, and `event=">=3"` or `missing=["999", "ND"]` with a value. A user's own text
stands in quotes, as `repr` gives it. A view with another spelling, such as the command line's flags, calls `respelled`.
"""

import json
import re
from collections.abc import Callable
from typing import Any

Spelling = Callable[[str, Any], str | None]
"""From a setting's name and value to a view's words for them, or None to leave them. No value is None."""

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_USERS_TEXT = rf"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|{_STRING})"""
_SETTING = rf"(?<![^\s(])`(?P<name>[a-z][a-z_]*)(?:=(?P<value>(?:{_STRING}|[^`\"\n])+))?`(?=[.,:;)?]*(?:\s|$))"
_EITHER = re.compile(f"{_USERS_TEXT}|{_SETTING}")


def setting(name: str, value: Any) -> str:
    """A setting with its value, for a message. A list of one is written as its lone value.

    >>> print(setting("missing", ["999", "age=-1"]), setting("ordered", ["pain"]))
    `missing=["999", "age=-1"]` `ordered="pain"`
    """
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    return f"`{name}={json.dumps(value, ensure_ascii=False)}`"


def respelled(message: str, spelling: Spelling) -> str:
    """The message with each setting that it names in another spelling. What stands in quotes is left as it is."""

    def replacement(found: re.Match[str]) -> str:
        if found["name"] is None:
            return found[0]
        try:
            value = json.loads(found["value"] or "null")
        except ValueError:
            return found[0]
        return spelling(found["name"], value) or found[0]

    return _EITHER.sub(replacement, message)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are, as in "BMI"."""
    return text[0].upper() + text[1:]


def span(seconds: float) -> str:
    """A duration, in the unit that suits it.

    >>> span(0.2), span(45), span(600), span(9000)
    ('1 s', '45 s', '10 min', '2.5 h')
    """
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
