"""Other libraries' learners, at this project's default settings."""

from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neighbors, neural_network, svm
from sklearn.kernel_approximation import Nystroem
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from decision_eval.imputers.learners.forest import default_settings
from decision_eval.imputers.learners.svm import EXACT_ROWS, LANDMARKS
from decision_eval.imputers.registry import STACKED


class MedianNeighbours(neighbors.KNeighborsRegressor):
    """scikit-learn's search, with the median in place of its mean."""

    def predict(self, X: Any) -> Any:
        return np.median(self._y[self.kneighbors(X, return_distance=False)], axis=1)


def estimator(name: str, n: int, d: int, categorical: bool) -> Any:
    """For `n` rows of `d` standardised features. A number must be standardised too."""

    def either(classifier: Any, regressor: Any, **settings: Any) -> Any:
        return (classifier if categorical else regressor)(**settings)

    forest, boosting = default_settings(n, d, categorical), {"n_estimators": 40, "learning_rate": 0.15, "n_jobs": 1}
    settings: dict[str, Any]
    match name:
        case "lr":
            return linear_model.LogisticRegression(C=10, max_iter=1000) if categorical else linear_model.Ridge(1e-9)
        case "knn" | "1nn":
            k = 10 if name == "knn" else 1
            return either(neighbors.KNeighborsClassifier, MedianNeighbours, n_neighbors=k, algorithm="brute")
        case "rf":
            settings = {"max_features": forest["mtry"], "min_samples_leaf": forest["leaf"], "random_state": 1}
            return either(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, **settings)
        case "nn":  # its alpha is twice a category's decay, and equals a number's, whose squared error it halves
            settings = {"hidden_layer_sizes": 6, "activation": "logistic", "solver": "lbfgs", "alpha": 1.0}
            kinds = neural_network.MLPClassifier, neural_network.MLPRegressor
            return either(*kinds, **settings, max_iter=100, random_state=1)
        case "svm" if n <= EXACT_ROWS:
            return either(svm.SVC, svm.SVR)
        case "svm":  # the same approximation, solved by liblinear to its own tolerance
            settings = {"dual": True, "tol": 0.1, "random_state": 1}
            linear = svm.LinearSVR(epsilon=0.1, **settings)
            if categorical:
                linear = OneVsOneClassifier(svm.LinearSVC(loss="hinge", **settings))
            return make_pipeline(Nystroem(gamma=1 / d, n_components=LANDMARKS, random_state=1), linear)
        case "xgboost":
            return either(XGBClassifier, XGBRegressor, max_depth=3, **boosting)
        case "lightgbm":
            settings = {"num_leaves": 8, "min_child_samples": min(20, n // 10), "reg_lambda": 1, "verbose": -1}
            return either(LGBMClassifier, LGBMRegressor, **settings, **boosting)
        case "stack":
            first = [(one, estimator(one, n, d, categorical)) for one in STACKED]
            second = make_pipeline(StandardScaler(), either(svm.SVC, svm.SVR))
            return (ensemble.StackingClassifier if categorical else ensemble.StackingRegressor)(first, second)
    raise ValueError(name)


def lightgbm_forest(n: int, d: int) -> Any:
    """For a number only: for classes, LightGBM's trees do not split on Gini impurity."""
    forest = default_settings(n, d, False)
    leaf = round(0.632 * forest["leaf"])  # it draws 63.2% of the rows, each once
    return LGBMRegressor(
        boosting_type="rf",
        n_estimators=forest["trees"],
        num_leaves=n // forest["leaf"],
        min_child_samples=leaf,
        subsample=0.632,
        subsample_freq=1,
        feature_fraction_bynode=forest["mtry"] / d,
        n_jobs=1,
        verbose=-1,
    )
