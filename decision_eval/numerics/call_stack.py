"""Room on Python's call stack, for work that calls deeply, as compiling, importing and drawing do.

CPython keeps its frames in blocks of 16 KB. It asks the system for a block whenever a call crosses the end of the last
one, and gives it back on return. A loop that happens to sit at such an end does so at every turn, which took a quarter
of the time to compile the kernels.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
SLOTS = 2**16
"""A frame of just over this size gets a block of twice the size. Only the part that is used takes memory."""


def with_deep_stack(function: Function) -> Function:
    """Give the function so large a frame that all the calls below it fit in the rest of its block."""
    function.__code__ = function.__code__.replace(co_stacksize=SLOTS)
    return function
