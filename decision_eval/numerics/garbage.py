"""Python's cycle collector, in the processes that are ours alone: a command, or a worker."""

import gc


def collect_rarely() -> None:
    """Importing the libraries makes half a million objects, and at its default the collector walks them all six times."""
    gc.set_threshold(50_000, 20, 100)
