"""CPU time and peak memory of a function, in a fresh process with one thread."""

import multiprocessing
import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("DECISION_EVAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
"""The folder with ist.csv, ist_2000.csv and support2.csv, which are not part of this project."""
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))


def megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def isolated(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """What `work` returns, and its process's peak megabytes."""
    # A process started straight from this one would inherit its peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return work(*arguments), megabytes(resource.getrusage(resource.RUSAGE_SELF))
