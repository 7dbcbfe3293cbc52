"""Every method, simplest first, as a preference for the simplest takes them. A learner is imported when used."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, get_type_hints

from ..errors import InputError, unknown

if TYPE_CHECKING:  # the command's help reads the registry, and must not wait for NumPy
    from .base import MethodFit
    from .table import TrainingTable

Need = Literal["number", "visits", "bounds", "model", "predictor", "outcome", "few targets", "stated values", "pymc"]
Parameters = Mapping[str, Mapping[str, Any]]
"""A study's settings, by method name."""


@dataclass(frozen=True)
class Method:
    name: str
    about: str
    code: str = "simple:mode"
    """module:function. A learner takes a Problem; anything else takes a TrainingTable and returns a MethodFit."""
    plain: str = ""
    """Its name for a clinician, in lower case, where `about` is too long for that."""
    learner: bool = False
    family: str = "simple"
    """Methods of one family run in one task, and share their fits."""
    reuses: tuple[str, ...] = ()
    """The learners whose fits are part of its own, and so of its cost."""
    strategy: Literal["fill", "indicator", "drop", "submodels", "complete-case"] = "fill"
    integrates: bool = False
    """Its model is fitted, and its risks are averaged, over the values that the gaps could have."""
    needs: tuple[Need, ...] = ()
    by_rank: bool = False
    """It reads only the order of values, so ordered levels meet its need for a number."""
    sees_outcome: Literal["in training", "if apparent", "never"] = "if apparent"
    default_draws: int = 1
    one_constant: bool = False
    """It fills all of a column's gaps with one value, which a model that can bend reads as a flag."""
    quick: bool = True
    holds: str = ""
    """The patient data that stay inside the fitted imputer."""
    exports: bool = False
    """Its imputer is a few coefficients and no patient's value, so it can be written to a model file."""
    estimator: Any = None
    """A user's own imputer."""

    @property
    def plain_name(self) -> str:
        return self.plain or self.about[0].lower() + self.about[1:]

    @property
    def fills(self) -> bool:
        """Whether its imputed values are the method's point."""
        return self.strategy in ("fill", "indicator")

    @property
    def flags_gaps(self) -> bool:
        """Whether the model gets a missing flag for each target."""
        return self.strategy == "indicator"

    @property
    def shows_gaps(self) -> bool:
        """Whether the model is told which values were missing, by a flag or by the choice of a submodel."""
        return self.strategy in ("indicator", "submodels")

    @property
    def keeps_targets(self) -> bool:
        return self.strategy != "drop"

    @property
    def keeps_incomplete_rows(self) -> bool:
        """Whether patients with gaps are fitted on, and get a decision."""
        return self.strategy != "complete-case"

    @property
    def is_multiple(self) -> bool:
        """Whether it is a multiple imputation by default. `draws` knows the study's settings."""
        return self.default_draws > 1

    @property
    def settings_read(self) -> tuple[str, ...]:
        """The methods whose settings can change its results."""
        return (self.name, WARM_START, *self.reuses)

    def uses_outcome(self, apparent: bool) -> bool:
        """Whether the training rows are imputed with their outcomes. New patients never are."""
        if apparent:
            return self.sees_outcome != "never"
        return self.sees_outcome == "in training"

    def draws(self, parameters: Parameters) -> int:
        """The imputations that it makes of each gap."""
        settings = parameters.get(self.name, {})
        return DRAWS if settings.get("combine") == "draw" else int(settings.get("draws", self.default_draws))

    def averages_draws(self, parameters: Parameters) -> bool:
        """Whether its draws are pooled into one table before any model sees them."""
        return parameters.get(self.name, {}).get("pool") == "values"

    def carries_uncertainty(self, parameters: Parameters) -> bool:
        """Whether it gives several completed tables, so that Rubin's rules give an estimate its interval."""
        return self.draws(parameters) > 1 and not self.averages_draws(parameters)

    def load(self) -> Callable[..., Any]:
        return _imported(self.code)

    def fit(self, table: "TrainingTable") -> "MethodFit":
        if self.estimator is not None:
            return self.load()(table, self.estimator)
        settings = table.parameters.get(self.name, {})
        key = (self.code, *sorted(settings.items()))
        if key not in table.shared:
            if not self.learner:
                table.shared[key] = self.load()(table, **settings)
            elif (draws := self.draws(table.parameters)) > 1:
                table.shared[key] = _imported("multiple:MultipleByLearner")(table, self.name, self.load(), draws)
            else:
                table.shared[key] = _imported("chained:Chained")(table, self.name, self.load())
        return table.shared[key]


@cache
def _imported(code: str) -> Callable[..., Any]:
    module, function = code.split(":")
    return getattr(import_module(f"{__package__}.{module}"), function)


def _learner(name: str, about: str, code: str, family: str = "", **more: Any) -> Method:
    return Method(name, about, code, learner=True, family=family or name, **more)


def _constant(name: str, about: str, code: str = "simple:mode", **more: Any) -> Method:
    return Method(name, about, code, one_constant=True, exports=True, **more)


def _multiple(name: str, about: str, code: str, family: str = "", **more: Any) -> Method:
    usual: dict[str, Any] = {"sees_outcome": "in training", "default_draws": DRAWS, "holds": "donors"}
    return Method(name, about, code, family=family or name, **usual | more)


DRAWS = 20
_TREES = "split points and leaf values"
STACKED = ("lr", "rf", "nn", "svm")
_ROWS = [
    Method(
        "drop",
        "Leave the variable out of the model",
        plain="leaving the predictor out",
        strategy="drop",
        needs=("predictor",),
        exports=True,
    ),
    _constant("mode", "The most common level, or the median of a number", plain="the median or commonest value"),
    _constant("mean", "The mean", "simple:mean", needs=("number",)),
    _constant("median", "The median", "simple:median", needs=("number",), by_rank=True),
    _constant(
        "assume",
        "A value that you state, such as absent",
        "simple:Assumed",
        plain="an assumed value",
        needs=("stated values",),
    ),
    Method(
        "locf",
        "The patient's last value, carried forward",
        "simple:locf",
        plain="the last value carried forward",
        needs=("visits",),
        exports=True,
    ),
    _constant(
        "indicator",
        "Mode or median, plus a missing flag in the model",
        plain="the typical value with a missing flag",
        strategy="indicator",
        needs=("predictor",),
    ),
    Method(
        "expected",
        "Regression, giving the model each gap's expected value",
        "chained:expected",
        plain="the expected value by regression",
        family="stack",
        sees_outcome="never",
        exports=True,
    ),
    Method(
        "integrated",
        "The risk averaged over the values that the gaps could have",
        "integrated.fit:Integrated",
        plain="averaging over the possible values",
        family="integrated",
        integrates=True,
        sees_outcome="never",
        exports=True,
    ),
    _learner(
        "lr",
        "Linear, logistic or multinomial regression",
        "learners.linear:linear",
        "stack",
        plain="the likeliest value by regression",
        exports=True,
    ),
    _learner(
        "knn",
        "Median or vote of the 10 nearest patients",
        "learners.neighbours:neighbours",
        plain="the most similar patients",
        holds="donors",
    ),
    _learner(
        "1nn",
        "The nearest patient's value",
        "learners.neighbours:nearest",
        "knn",
        plain="the most similar patient",
        holds="donors",
    ),
    Method(
        "submodels",
        "One model per pattern of gaps",
        strategy="submodels",
        needs=("predictor", "few targets"),
        exports=True,
    ),
    _multiple(
        "mice",
        "Multiple imputation by chained equations, using any outcome in training",
        "mice:imputer",
        plain="multiple imputation",
    ),
    _multiple(
        "mice-no-outcome",
        "Multiple imputation by chained equations, without the outcome",
        "mice:imputer",
        "mice",
        plain="multiple imputation without the outcome",
        needs=("outcome",),
        sees_outcome="never",
    ),
    _multiple(
        "mice-cart",
        "Multiple imputation with donors from a tree's leaf, using any outcome in training",
        "cart:imputer",
        plain="multiple imputation by trees",
        quick=False,
    ),
    _learner(
        "zoib",
        "Zero-one-inflated beta regression with matching",
        "learners.zoib:zoib",
        plain="regression for a bounded score",
        needs=("bounds",),
        holds="donors",
    ),
    _learner("rf", "Random forest", "learners.forest:forest", "stack", holds=_TREES),
    _learner(
        "nn",
        "Neural network with one hidden layer",
        "learners.network:network",
        "stack",
        plain="neural network",
        exports=True,
    ),
    _learner(
        "svm",
        "Support vector machine with a radial kernel",
        "learners.svm:svm",
        "stack",
        plain="support vector machine",
        holds="support vectors",
    ),
    _learner("xgboost", "Gradient boosting by XGBoost", "learners.boosting:xgboost", holds=_TREES),
    _learner("lightgbm", "Gradient boosting by LightGBM", "learners.boosting:lightgbm", holds=_TREES),
    _learner(
        "stack",
        "An SVM over the predictions of lr, rf, nn and svm",
        "learners.stack:stack",
        plain="four learners combined",
        reuses=STACKED,
        holds="support vectors",
    ),
    _multiple(
        "miceforest",
        "Multiple imputation by chained forests, using any outcome in training",
        "miceforest:MiceForest",
        plain="multiple imputation by forests",
        default_draws=5,
        quick=False,
    ),
    _learner(
        "zoib-nuts",
        "The zoib model, sampled by PyMC",
        "learners.zoib_nuts:zoib_nuts",
        plain="Bayesian regression for a bounded score",
        needs=("bounds", "pymc"),
        quick=False,
        holds="donors",
    ),
    Method(
        "complete-case",
        "Fit and decide on complete rows only",
        plain="complete records only",
        strategy="complete-case",
        needs=("model",),
        exports=True,
    ),
]
METHODS = {method.name: method for method in _ROWS}

WARM_START = "lr"
"""Gives provisional values to a row's other gaps, for every learner."""
BACKGROUND = "lr"
"""Fills real gaps outside the targets, alike for every method."""
FOR_BLANKS = "integrated"
"""Averages a new patient's risk over their blanks outside the targets, alike for every method."""
FOR_REFERENCE = "expected"
"""Fills the real gaps of the reference, from which nothing is deleted."""
FIRST_CHOICE = "integrated"
"""The verdict starts from it, and leaves it only for a rival that is clearly better."""
SOUND_DEFAULTS = ("expected", "lr", "mice", "mice-no-outcome")
"""Where the verdict starts in a study that does not rank the first choice."""
USUAL_PRACTICE = "mode"
"""What is done where nobody compares methods."""
BENCHMARKS = ("locf", USUAL_PRACTICE)
"""The first that suits a study is its default benchmark."""
FOR_ANALYSIS = "mice"
"""Makes the draws that a cohort's own regressions are run on."""
FOR_DEVELOPMENT = "integrated"
"""Handles the gaps of a model that is developed for a paper."""
FOR_SENSITIVITY = ("mode", "expected", "complete-case")
"""The usual simple methods, which such a paper reports beside it."""
FOR_SCAN = ("drop", "mode", "expected", "integrated", "rf", "nn")
"""The default methods of `scan`."""
ASSUMING = "assume"
"""Takes the study's assumed values as its setting `values`."""
PAPER_CHALLENGER = "stack"
"""The ICH paper tests it against each of the others."""


def own(name: str, estimator: Any = None) -> Method:
    """The row for a user's imputer. Without the estimator, it only describes stored results."""
    return Method(
        name, "Your own imputer", "external:Own", name, family=name, estimator=estimator, holds="whatever it keeps"
    )


def describe(name: str) -> Method:
    return METHODS.get(name) or own(name)


def in_order(names: Collection[str]) -> list[str]:
    """Registry order, then users' own methods by name."""
    return [name for name in METHODS if name in names] + sorted(set(names) - set(METHODS))


def checked_parameters(parameters: Parameters) -> dict[str, dict[str, Any]]:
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
