"""Every method, simplest first: the verdict prefers earlier rows. No learner is imported until it is used."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, get_type_hints

from ..errors import InputError, unknown

if TYPE_CHECKING:
    from .base import Imputer
    from .table import Table

Need = Literal["number", "visits", "bounds", "model", "predictor", "outcome", "few targets", "pymc"]


@dataclass(frozen=True)
class Method:
    name: str
    about: str
    code: str = "simple:mode"
    """module:function. A learner takes a Problem; anything else takes a Table and returns an Imputer."""
    learner: bool = False
    family: str = "simple"
    """Methods of one family run in one task, and share their fits."""
    strategy: Literal["fill", "indicator", "drop", "submodels", "complete-case"] = "fill"
    needs: tuple[Need, ...] = ()
    sees_outcome: Literal["in training", "if apparent", "never"] = "if apparent"
    quick: bool = True
    holds: str = ""
    """The patient data that stay inside the fitted imputer."""
    estimator: Any = None
    """A user's own imputer."""

    @property
    def fills(self) -> bool:
        """Whether its imputed values are the method's point."""
        return self.strategy in ("fill", "indicator")

    def load(self) -> Callable[..., Any]:
        module, function = self.code.split(":")
        return getattr(import_module(f"{__package__}.{module}"), function)

    def fit(self, table: "Table") -> "Imputer":
        settings = table.parameters.get(self.name, {})
        if self.estimator is not None:
            return self.load()(table, self.estimator)
        key = (self.code, *sorted(settings.items()))
        if key not in table.shared:
            table.shared[key] = self._build(table, settings)
        return table.shared[key]

    def _build(self, table: "Table", settings: Mapping[str, Any]) -> "Imputer":
        if not self.learner:
            return self.load()(table, **settings)
        if settings.get("combine") == "draw":
            from .multiple import Multiple

            return Multiple(table, self.name, self.load(), draws=20, iterations=10)
        from .chained import Chained

        return Chained(table, self.name, self.load())


def _learner(name: str, about: str, code: str, family: str = "", **more: Any) -> Method:
    return Method(name, about, code, learner=True, family=family or name, **more)


_ROWS = [
    Method("drop", "Leave the variable out of the model", strategy="drop", needs=("predictor",)),
    Method("mode", "The most common level, or the median of a number"),
    Method("mean", "The mean", "simple:mean", needs=("number",)),
    Method("median", "The median", "simple:median", needs=("number",)),
    Method("locf", "The patient's last value, carried forward", "simple:locf", needs=("visits",)),
    Method("indicator", "Mode or median, plus a missing flag in the model", strategy="indicator", needs=("predictor",)),
    Method(
        "expected",
        "Regression, giving the model class probabilities",
        "chained:expected",
        family="stack",
        sees_outcome="never",
    ),
    _learner("lr", "Linear, logistic or multinomial regression", "learners.linear:linear", "stack"),
    _learner("knn", "Median or vote of the 10 nearest patients", "learners.neighbours:neighbours", holds="donors"),
    _learner("1nn", "The nearest patient's value", "learners.neighbours:nearest", "knn", holds="donors"),
    Method("submodels", "One model per pattern of gaps", strategy="submodels", needs=("predictor", "few targets")),
    Method(
        "mice",
        "Multiple imputation by chained equations, using any outcome in training",
        "mice:imputer",
        family="mice",
        sees_outcome="in training",
        holds="donors",
    ),
    Method(
        "mice-no-outcome",
        "Multiple imputation by chained equations, without the outcome",
        "mice:imputer",
        family="mice",
        needs=("outcome",),
        sees_outcome="never",
        holds="donors",
    ),
    _learner(
        "zoib",
        "Zero-one-inflated beta regression with matching",
        "learners.zoib:zoib",
        needs=("bounds",),
        holds="donors",
    ),
    _learner("rf", "Random forest", "learners.forest:forest", "stack", holds="split points and leaf values"),
    _learner("nn", "Neural network with one hidden layer", "learners.network:network", "stack"),
    _learner(
        "svm", "Support vector machine with a radial kernel", "learners.svm:svm", "stack", holds="support vectors"
    ),
    _learner("xgboost", "Gradient boosting by XGBoost", "learners.boosting:xgboost"),
    _learner("lightgbm", "Gradient boosting by LightGBM", "learners.boosting:lightgbm"),
    _learner(
        "stack", "An SVM over the predictions of lr, rf, nn and svm", "learners.stack:stack", holds="support vectors"
    ),
    Method(
        "miceforest",
        "Multiple imputation by chained forests, using any outcome in training",
        "external:Forests",
        family="miceforest",
        sees_outcome="in training",
        quick=False,
        holds="donors",
    ),
    _learner(
        "zoib-nuts",
        "The zoib model, sampled by PyMC",
        "learners.zoib_nuts:zoib_nuts",
        needs=("bounds", "pymc"),
        quick=False,
        holds="donors",
    ),
    Method("complete-case", "Fit and decide on complete rows only", strategy="complete-case", needs=("model",)),
]
METHODS = {method.name: method for method in _ROWS}
STACKED = ("lr", "rf", "nn", "svm")


def own(name: str, estimator: Any = None) -> Method:
    """The row for a user's imputer. Without the estimator, it only describes stored results."""
    return Method(name, "Your own imputer", "external:Own", family=name, estimator=estimator, holds="whatever it keeps")


def describe(name: str) -> Method:
    return METHODS.get(name) or own(name)


def in_order(names: Collection[str]) -> list[str]:
    """Registry order, then users' own methods by name."""
    return [name for name in METHODS if name in names] + sorted(set(names) - set(METHODS))


def checked_parameters(parameters: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each method's settings, checked against its function's keyword arguments."""
    from pydantic import TypeAdapter, ValidationError

    problems, checked = [], dict[str, dict[str, Any]]()
    for name, settings in parameters.items():
        if name not in METHODS:
            problems.append(unknown("method in 'parameters':", name, METHODS))
            continue
        build = METHODS[name].load()
        hints = get_type_hints(build.__init__ if inspect.isclass(build) else build, include_extras=True)
        valid = [p.name for p in inspect.signature(build).parameters.values() if p.kind is p.KEYWORD_ONLY]
        for key, value in settings.items():
            try:
                if key not in valid:
                    problems.append(unknown(f"setting of {name}:", key, valid or ["(it has none)"]))
                else:
                    checked.setdefault(name, {})[key] = TypeAdapter(hints[key]).validate_python(value)
            except ValidationError as error:
                problems.append(f"Setting {name}.{key} is {value!r}. {error.errors()[0]['msg']}.")
    if problems:
        raise InputError(*problems)
    return checked
