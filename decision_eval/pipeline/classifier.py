"""A user's scikit-learn classifier in place of the outcome's own model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..imputers.estimators import seeded_clone
from ..numerics.arrays import Floats


class Classifier:
    """A user's scikit-learn classifier, on the same design without its intercept."""

    notes: Sequence[str] = ()

    def __init__(self, x: Floats, y: Floats, estimator: Any, seed: int) -> None:
        self.rate, self.estimator = float(y.mean()), seeded_clone(estimator, seed)
        if x.shape[1] > 1:
            self.estimator.fit(x[:, 1:], y.astype(int))

    def risk(self, x: Floats) -> Floats:
        return self.estimator.predict_proba(x[:, 1:])[:, 1] if x.shape[1] > 1 else np.full(len(x), self.rate)
