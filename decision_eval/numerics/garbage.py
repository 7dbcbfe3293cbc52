"""How memory is given back, in the processes that are ours alone: a command, or a worker."""

import atexit
import gc
import sys

MODULES_OF_A_LIBRARY = 20


def collect_rarely() -> None:
    # The libraries import as half a million objects, and by default the cycle collector walks them six times over.
    gc.set_threshold(50_000, 20, 100)
    gc.callbacks.append(_SparingLibraries())
    atexit.register(gc.freeze)  # it would walk everything several times more on the way out
    # glibc returns any block to the system that is larger than the largest that it has freed, and each fit would then
    # fault its arrays in afresh. This one is never touched.
    bytes(30_000_000)


class _SparingLibraries:
    """Called around each collection. If a library was imported since the last, what exists is set aside for good.

    An object that was set aside is still freed when nothing refers to it, unless it is part of a cycle, as a loaded
    study is. Each library is imported once, so such objects cannot pile up.
    """

    def __init__(self) -> None:
        self._modules = 0

    def __call__(self, _phase: str, _counts: object) -> None:
        if len(sys.modules) >= self._modules + MODULES_OF_A_LIBRARY:
            gc.freeze()
        self._modules = len(sys.modules)
