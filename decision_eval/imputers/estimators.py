"""Copies of users' scikit-learn estimators."""

from typing import Any


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with the study's seed wherever the user set none."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    if hasattr(copy, "get_params"):
        unset = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
        if unset:
            copy.set_params(**dict.fromkeys(unset, seed % 2**31))
    return copy
