"""Each learner against its peers at matched settings: one fit, and predictions for half as many new patients.

Run: python -m benchmarks.peers [LEARNER ...]. The cohorts are synthetic.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decision_eval.columns import Column
from decision_eval.imputers.column_model import labels
from decision_eval.imputers.cross_products import CrossProducts
from decision_eval.imputers.features import Features
from decision_eval.imputers.learners.linear import LinearPredictor
from decision_eval.imputers.problem import Feature, Problem
from decision_eval.imputers.registry import METHODS
from decision_eval.numerics.arrays import Floats

from . import matched
from .measure import isolated
from .paper import why_not_r

LEARNERS = ("lr", "knn", "1nn", "rf", "nn", "svm", "xgboost", "lightgbm")
SIZES = ((300, 12), (2_000, 12), (20_000, 12), (1_000, 200))
"""Training patients and features."""
SCORED = 5_000
"""Further new patients, who are not timed but make the errors precise."""
LEAST_SECONDS = 0.5
"""A quick fit is repeated for this long."""
PEER_NAMES = {"svm": "libsvm or liblinear", "xgboost": "XGBoost", "lightgbm": "LightGBM"}
IN_R = {"rf": "ranger", "nn": "nnet"}
Run = tuple[float, Floats]
"""CPU seconds, and a prediction for each new patient."""


@dataclass(frozen=True)
class Task:
    x: Floats
    y: Floats
    n: int
    """The first `n` rows are fitted."""
    classes: int

    @staticmethod
    def synthetic(n: int, d: int, classes: int) -> "Task":
        """Correlated measurements, of which a quarter are skewed, a quarter whole numbers and a quarter yes or no."""
        rng, rows = np.random.default_rng(n), n + n // 2 + SCORED
        z = rng.normal(size=(rows, d)) + rng.normal(size=(rows, 3)) @ rng.normal(0, 0.5, (3, d))
        x = z.copy()
        x[:, 1::4], x[:, 2::4], x[:, 3::4] = np.exp(z[:, 1::4] / 3), np.round(8 * z[:, 2::4]), z[:, 3::4] > 0.7
        y = z[:, 0] + np.abs(z[:, 1]) + z[:, 2] * x[:, 3] + 0.3 * z[:, 4:8].sum(axis=1) + rng.normal(size=rows)
        y = np.digitize(y, np.quantile(y, [0.5, 0.8])).astype(float) if classes else (y - y[:n].mean()) / y[:n].std()
        return Task((x - x[:n].mean(axis=0)) / x[:n].std(axis=0), y, n, classes)

    @property
    def repeats(self) -> int:
        return 3 if self.x[: self.n].size < 100_000 else 1

    def timed(self, fit: Callable[[Floats, Floats], Callable[[Floats], Floats]]) -> Run:
        """The lower quartile of the repeats, after a small fit that loads the library."""
        fit(self.x[:300], self.y[:300])(self.x[:5])
        times: list[float] = []
        while len(times) < self.repeats or sum(times) < LEAST_SECONDS:
            start = time.process_time()
            predict = fit(self.x[: self.n], self.y[: self.n])
            predict(self.x[self.n : -SCORED])
            times.append(time.process_time() - start)
        return float(np.quantile(times, 0.25)), predict(self.x[self.n :])

    def error(self, predicted: Floats) -> float:
        """The share misclassified, or the root mean squared error."""
        miss = predicted - self.y[self.n :]
        return float(np.mean(miss != 0) if self.classes else np.sqrt(np.mean(miss**2)))


def here(name: str, task: Task) -> tuple[Run, Mapping[str, Any]]:
    """The run, and the settings that it used."""
    features = tuple(Feature(Column(f"x{j}", "continuous"), 0.0, 1.0) for j in range(task.x.shape[1]))
    column = Column("y", "nominal" if task.classes else "continuous", tuple(map(str, range(task.classes))))
    settings: dict[str, Any] = {}

    def fit(x: Floats, y: Floats) -> Callable[[Floats], Floats]:
        model = METHODS[name].load()(Problem(x, y, task.classes, column, features, seed=1))
        settings.update(getattr(model, "settings", {}))
        return lambda new: labels(model.predict(new, np.arange(len(new), dtype=np.uint64)))

    return task.timed(least_squares(task) if name == "lr" and not task.classes else fit), settings


def least_squares(task: Task) -> Callable[[Floats, Floats], Callable[[Floats], Floats]]:
    """How the method `lr` fits a number: from the whole table's cross-products, which its other columns would share."""
    table, d = np.column_stack([task.x, task.y]), task.x.shape[1]
    columns = tuple(Column(f"x{j}", "continuous") for j in range(d + 1))
    features = Features(
        columns, np.zeros(d + 1), np.arange(d + 1), np.zeros(d + 1, int), np.zeros(d + 1), np.ones(d + 1)
    )

    def fit(x: Floats, y: Floats) -> Callable[[Floats], Floats]:
        products = CrossProducts(features, table[None, : len(y)])
        coef = products.solve(products.total, products.response(d), products.used(np.arange(d))).coef[0]
        return lambda new: LinearPredictor(coef[-1:], coef[None, :d]).scores(new)[:, 0]

    return fit


def in_r(package: str, task: Task, settings: Mapping[str, Any]) -> Run:
    numbers = [f"{name}={value}" for name, value in settings.items() if isinstance(value, int | float)]
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(np.column_stack([task.x, task.y])).to_csv(file := Path(folder, "task.csv"), index=False)
        arguments = Path(__file__).with_suffix(".R"), package, file, task.n, task.n // 2, task.classes, task.repeats
        command = ["Rscript", *map(str, arguments), *numbers]
        printed = np.array(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split(), float)
    return printed[0], printed[1:]


def peers(name: str, task: Task, settings: Mapping[str, Any]) -> Iterator[tuple[str, Run]]:
    n, d = task.n, task.x.shape[1]
    estimators = {PEER_NAMES.get(name, "scikit-learn"): matched.estimator(name, n, d, task.classes > 0)}
    if name in IN_R and not why_not_r((IN_R[name],)):
        yield IN_R[name], in_r(IN_R[name], task, settings)
    if name == "rf" and not task.classes:
        estimators["LightGBM"] = matched.lightgbm_forest(n, d)
    for peer, estimator in estimators.items():
        yield peer, task.timed(partial(_fitted, estimator))


def _fitted(estimator: Any, x: Floats, y: Floats) -> Any:
    return estimator.fit(x, y).predict


def compared(name: str) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    rows = []
    for n, d in SIZES:
        for classes in (0, 3):
            task = Task.synthetic(n, d, classes)
            (seconds, predicted), settings = here(name, task)
            peer, (peer_seconds, peer_predicted) = min(peers(name, task, settings), key=lambda run: run[1][0])
            rows.append(
                {"size": f"{n} x {d}", "target": "3 levels" if classes else "number", "ms": 1000 * seconds}
                | {"fastest peer": peer, "its ms": 1000 * peer_seconds, "times less": peer_seconds / seconds}
                | {"error": task.error(predicted), "its error": task.error(peer_predicted)}
            )
    return pd.DataFrame(rows)


def main(*names: str) -> None:
    if reason := why_not_r(tuple(IN_R.values())):
        print(f"Some peers are left out: {reason}. The top of peers.R says how to install them.")
    for name in names or LEARNERS:
        table = isolated(compared, name)[0].round({"ms": 1, "its ms": 1, "times less": 1, "error": 3, "its error": 3})
        print(f"\n{name}\n{table.to_string(index=False)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
