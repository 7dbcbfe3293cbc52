"""How memory is given back, in the processes that are ours alone: a command, or a worker."""

import atexit
import gc


def collect_rarely() -> None:
    # The libraries import as half a million objects, and by default the cycle collector walks them six times over.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)  # and several times more on the way out
    # glibc returns any block to the system that is larger than the largest that it has freed, and each fit would then
    # fault its arrays in afresh. This one is never touched.
    bytes(30_000_000)
