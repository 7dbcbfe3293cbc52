"""The baseline: the comparison as an analyst would write it, a loop over learners at our settings. MCAR, 5 folds."""

from typing import Any

import numpy as np
from sklearn import dummy, linear_model
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from . import matched

METHODS = ("mode", "knn", "lr", "rf", "nn", "svm", "stack", "xgboost", "lightgbm")


def learner(name: str, n: int, d: int, categorical: bool) -> Any:
    if name == "mode":
        return (
            dummy.DummyClassifier(strategy="most_frequent") if categorical else dummy.DummyRegressor(strategy="median")
        )
    estimator = matched.estimator(name, n, d, categorical)
    return estimator if categorical else TransformedTargetRegressor(estimator, transformer=StandardScaler())


def design_of(y: np.ndarray, rate: float, replicate: int) -> tuple[np.ndarray, list[Any]]:
    """The mask and the folds."""
    masked = np.random.default_rng(replicate).permutation(len(y)) < round(rate * len(y))
    return masked, list(StratifiedKFold(5, shuffle=True, random_state=replicate).split(y, y))


def evaluate(
    name: str, others: np.ndarray, target: np.ndarray, y: np.ndarray, categorical: bool, rate: float, replicate: int
) -> tuple[float, float, float]:
    masked, folds = design_of(y, rate, replicate)
    risk, guess = np.empty(len(y)), target.copy()
    for train, test in folds:
        x = StandardScaler().fit(others[train]).transform(others)
        filled = target.copy()
        if name != "reference":
            seen = train[~masked[train]]
            filled[masked] = (
                learner(name, len(seen), x.shape[1], categorical).fit(x[seen], target[seen]).predict(x[masked])
            )
        column = np.eye(target.max() + 1)[filled][:, 1:] if categorical else filled / target.std()
        design = np.column_stack([x, column])
        model = linear_model.LogisticRegression(C=np.inf, max_iter=1000).fit(design[train], y[train])
        risk[test], guess[test] = model.predict_proba(design[test])[:, 1], filled[test]
    miss = (guess - target)[masked]
    error = np.mean(miss != 0) if categorical else np.sqrt(np.mean(miss**2))
    return roc_auc_score(y, risk), brier_score_loss(y, risk), error
