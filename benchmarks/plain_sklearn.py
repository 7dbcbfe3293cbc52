"""The baseline: the comparison as an analyst would write it, with library defaults in a loop. MCAR, 5 folds."""

from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import dummy, ensemble, linear_model, neighbors, neural_network, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

METHODS = ("mode", "knn", "lr", "rf", "nn", "svm", "stack", "xgboost", "lightgbm")


def learner(name: str, categorical: bool) -> Any:
    table: dict[str, Any]
    if categorical:
        table = {
            "mode": dummy.DummyClassifier(strategy="most_frequent"),
            "knn": neighbors.KNeighborsClassifier(10),
            "lr": linear_model.LogisticRegression(),
            "rf": ensemble.RandomForestClassifier(),
            "nn": neural_network.MLPClassifier(),
            "svm": svm.SVC(),
            "xgboost": XGBClassifier(n_jobs=1),
            "lightgbm": LGBMClassifier(n_jobs=1, verbose=-1),
        }
        stacker = ensemble.StackingClassifier
    else:
        table = {
            "mode": dummy.DummyRegressor(strategy="median"),
            "knn": neighbors.KNeighborsRegressor(10),
            "lr": linear_model.LinearRegression(),
            "rf": ensemble.RandomForestRegressor(),
            "nn": neural_network.MLPRegressor(),
            "svm": svm.SVR(),
            "xgboost": XGBRegressor(n_jobs=1),
            "lightgbm": LGBMRegressor(n_jobs=1, verbose=-1),
        }
        stacker = ensemble.StackingRegressor
    table["stack"] = stacker([(k, table[k]) for k in ("lr", "rf", "nn", "svm")], table["svm"])
    if categorical:
        return table[name]
    return TransformedTargetRegressor(table[name], transformer=StandardScaler())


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
            filled[masked] = learner(name, categorical).fit(x[seen], target[seen]).predict(x[masked])
        column = np.eye(target.max() + 1)[filled][:, 1:] if categorical else filled / target.std()
        design = np.column_stack([x, column])
        model = linear_model.LogisticRegression(C=np.inf, max_iter=1000).fit(design[train], y[train])
        risk[test], guess[test] = model.predict_proba(design[test])[:, 1], filled[test]
    miss = (guess - target)[masked]
    error = np.mean(miss != 0) if categorical else np.sqrt(np.mean(miss**2))
    return roc_auc_score(y, risk), brier_score_loss(y, risk), error
