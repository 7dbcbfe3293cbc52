"""Users' own scikit-learn estimators: imputers and classifiers."""

import contextlib
import hashlib
import inspect
import sys
from typing import Any

import cloudpickle


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the study's seed wherever the user set none."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    if hasattr(copy, "get_params"):
        unset = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
        if unset:
            copy.set_params(**dict.fromkeys(unset, seed % 2**31))
    return copy


def fingerprint(estimator: Any) -> str:
    """Changes with the estimator's settings, its code and its library's version, so stale results are not reused."""
    digest = hashlib.sha256(cloudpickle.dumps(seeded_clone(estimator, 0)))
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    for part in (estimator, *parts):
        if (module := inspect.getmodule(part if inspect.isfunction(part) else type(part))) is not None:
            digest.update(str(getattr(sys.modules[module.__name__.split(".")[0]], "__version__", "")).encode())
            with contextlib.suppress(OSError, TypeError):  # code with no file is pickled by value
                digest.update(inspect.getsource(module).encode() if module.__name__ != "__main__" else b"")
    return digest.hexdigest()
