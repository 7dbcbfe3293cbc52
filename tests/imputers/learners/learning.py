"""Small problems for the learners' tests."""

import numpy as np

from decision_eval.columns import Column
from decision_eval.imputers.problem import Feature, Problem


def problem_of(x, y, classes=0, bounds=None, seed=1, **options):
    features = tuple(Feature(Column(f"x{j}", "continuous"), 0.0, 1.0) for j in range(x.shape[1]))
    column = Column("y", "nominal" if classes else "continuous", tuple(map(str, range(classes))), bounds)
    return Problem(x, np.asarray(y, float), classes, column, features, seed, **options)


def simulated(n, classes=0, features=4, coarse=False, seed=0):
    """A curved signal with noise, as a number near 50 or cut into equal classes. `coarse` makes rows repeat."""
    rng = np.random.default_rng(seed)
    x = rng.integers(-1, 2, (n, features)) * 1.2 if coarse else rng.normal(size=(n, features))
    y = x[:, 0] + np.abs(x[:, 1]) + 0.5 * rng.normal(size=n)
    return x, np.floor(y.argsort().argsort() * classes / n) if classes else 50 + 10 * (y.round() if coarse else y)


def predicted(model, x):
    return model.predict(x, np.arange(len(x), dtype=np.uint64))


def error(prediction, y):
    return np.mean(prediction.argmax(axis=1) != y) if prediction.ndim == 2 else np.sqrt(np.mean((prediction - y) ** 2))
