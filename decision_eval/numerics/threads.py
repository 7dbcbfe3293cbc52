"""One thread for linear algebra. On matrices this small, more threads are slower and change the last bits."""

from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  (loads its own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_CONTROLLER = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """A context, or a decorator."""
    with _CONTROLLER.limit(limits=1):
        yield
