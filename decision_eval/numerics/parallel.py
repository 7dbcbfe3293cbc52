"""Independent pieces of work, which the caller may spread over several processes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""The environment of a process that is ours. Idle threads in a numerical library would only burn CPU time."""
ParallelMap = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
"""Like `itertools.starmap`, which does them here, one after another. With workers, they start before it returns."""
