"""Single imputation: chained linear regressions give each gap a start, then the learner predicts every column."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ..numerics.arrays import Bools, Floats, Ints, Keys
from ..seeds import seed_for
from .base import Completed, Imputer, MethodFit, gaps_in, in_rows_with_several
from .column_model import ColumnModel, ColumnRegression, Learner, labels
from .cross_products import CrossProducts, LeastSquares
from .features import Features
from .learners.linear import LinearPredictor, linear
from .problem import Model
from .registry import WARM_START
from .sample import products
from .shared_table import SharedTable
from .table import TrainingTable
from .valid import ValidValues

SWEEPS = 3


@dataclass(frozen=True, eq=False)
class Provisional:
    """A column's regression in the warm start. Its limits stop near-duplicate columns from driving each other away."""

    model: ColumnModel
    low: float
    high: float

    def predict(self, x: Floats, rows: Ints, keys: Keys) -> Floats:
        answer = self.model.predict(x, rows, keys)
        return np.maximum(answer, 0.0) if answer.ndim == 2 else answer.clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class ChainedImputer(Imputer):
    features: Features
    valid: ValidValues
    start: Mapping[int, Provisional]
    """By column. Empty if patients can lack only one."""
    models: Mapping[int, ColumnModel]
    expected: bool
    """Counts are not rounded, and class probabilities are kept beside the labels."""
    smearing: Mapping[int, float]
    """By column on the log scale, what is added to a prediction so that it comes back as a mean, not a median."""

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        gaps, x = gaps_in(values, self.features.columns, self.models), self.features.encode(values)
        shared = in_rows_with_several(gaps, len(values))
        for _ in range(SWEEPS):
            for j, rows in shared.items():
                self.features.put(x, rows, j, self.start[j].predict(x, rows, keys))
        yield self.completed(values, gaps, x, keys)

    def completed(self, values: Floats, gaps: Mapping[int, Ints], x: Floats, keys: Keys) -> Completed:
        """`x` holds the features, with provisional values in the gaps."""
        answers = {j: self.models[j].predict(x, rows, keys) for j, rows in gaps.items()}
        cells = {j: self.features.in_units(j, labels(answers[j]) + self.smearing.get(j, 0.0)) for j in gaps}
        completed = self.valid.completed(values, gaps, cells, whole=not self.expected)
        for j, answer in answers.items():
            if self.expected and answer.ndim == 2:
                completed.shares[j] = np.eye(answer.shape[1])[completed.values[:, j].astype(int)]
                completed.shares[j][gaps[j]] = np.maximum(answer, 0.0)
        return completed


class WarmStart:
    """The training table with provisional values in its gaps. All learners share it, and so their fits."""

    def __init__(self, table: TrainingTable) -> None:
        self.table = table
        self._products = CrossProducts(table.features, table.features.encode(table.values)[None])
        self.x = self._products.x[0]
        self._regressions: dict[int, ColumnRegression] = {}
        self._least_squares: dict[int, ColumnModel] = {}
        self._last_sweep: dict[int, Model] = {}
        """By column, the model that its next logistic regression starts from."""
        self._terms: dict[int, tuple[Floats, Bools]] = {}
        """By column, the response and the features that are used, as `CrossProducts.solve` takes them."""
        self._limits: dict[int, tuple[float, float]] = {}
        # A lone incomplete column needs a start only as another column's input.
        self._waiting = list(table.gaps) if len(table.gaps) == 1 else []
        for sweep in range(0 if self._waiting else SWEEPS):
            for j in table.gaps:
                if table.columns[j].categorical and sweep < SWEEPS - 1:
                    self._update_roughly(j)
                elif not table.columns[j].categorical and table.varies(j) and len(table.inputs(j)):
                    self._update_number(j)
                else:
                    self._last_sweep[j] = self._update(j)
                    del self._regressions[j]
                    self._least_squares.clear()

    def model(self, j: int, name: str, learner: Learner, report_to: MethodFit | None = None) -> ColumnModel:
        table = self.table
        if self._waiting and self._waiting != [j]:
            self._update(self._waiting.pop())
        if j not in self._regressions:
            self._regressions[j] = ColumnRegression(table, j, self.x, seed_for(table.seed, j), self._last_sweep.get(j))
        regression = self._regressions[j]
        if isinstance(table, SharedTable) and not len(regression.inputs) and table.varies(j):
            return regression.solved_by(_without_inputs(table, j, regression.present))
        if learner is not linear or table.columns[j].categorical or not table.varies(j):
            return regression.fit(name, learner, report_to)
        if j not in self._least_squares:
            self._least_squares[j] = regression.solved_by(self._equation(j, regression.inputs))
        return self._least_squares[j]

    def provisional(self, j: int) -> Provisional:
        return Provisional(self.model(j, WARM_START, linear), *self._limits_of(j))

    def _limits_of(self, j: int) -> tuple[float, float]:
        if j not in self._limits:
            lowest, highest = (self.table.features.modelled(j, end) for end in self.table.extremes(j))
            self._limits[j] = float(lowest.mean()), float(highest.mean())
        return self._limits[j]

    def _equation(self, j: int, inputs: Ints) -> LinearPredictor:
        """What `linear` gives for a number, without a pass over the rows."""
        coef = self._coefficients(j)
        return LinearPredictor(coef[0, -1:], coef[:, inputs] if len(inputs) else np.zeros((1, 1)))

    def _coefficients(self, j: int) -> Floats:
        """One row, with a number for each column of `x`."""
        cross, penalty = self._products, self.table.parameters.get(WARM_START, {}).get("penalty") or 0.0
        if j not in self._terms:
            self._terms[j] = cross.response(j), cross.used(self.table.inputs(j))
        observed = cross.without([self.table.gaps.get(j, np.arange(0))])
        return cross.solve(observed, *self._terms[j], penalty).coef

    def _update_number(self, j: int) -> None:
        """As `_update` does, but without making a model that the next sweep would discard."""
        predicted = products(self.x.take(self.table.gaps[j], axis=0), self._coefficients(j))[:, 0]
        low, high = self._limits_of(j)
        self._put(j, np.minimum(np.maximum(predicted, low), high))

    def _update_roughly(self, j: int) -> None:
        """Class probabilities by least squares: they only start the last sweep, whose logistic fits cost far more."""
        cross, rows, inputs = self._products, self.table.gaps[j], self.table.inputs(j)
        observed, used = cross.without([rows]), cross.used(inputs)
        indicators = np.eye(max(len(self.table.columns[j].levels), 2))[1:]
        fits = [cross.solve(observed, cross.response(j, one), used) for one in indicators]
        self._put(j, (self.x[rows] @ np.vstack([fit.coef for fit in fits]).T).clip(0, 1))
        if len(fits) == 1 and len(inputs) and self.table.varies(j):
            self._last_sweep[j] = _discriminant(fits[0], inputs)

    def _update(self, j: int) -> Model:
        """Fill column j's gaps again. Returns the regression that did."""
        rows, provisional = self.table.gaps[j], self.provisional(j)
        self._put(j, provisional.predict(self.x, rows, self.table.keys))
        return provisional.model.model

    def _put(self, j: int, cells: Floats) -> None:
        self._products.write(self.table.gaps[j], j, self.table.features.standardised(j, cells)[None])


def _discriminant(fit: LeastSquares, inputs: Ints) -> LinearPredictor:
    """Fisher's linear discriminant, from least squares on a 0/1 column. It is close to the logistic regression.

    The floor under the variance keeps the log-odds moderate where the other columns decide this one.
    """
    share, variance = fit.effects[0, -1], max(fit.residual_squares[0] / fit.rows[0], 0.05)
    slopes = fit.coef[0, inputs] / variance
    squared_distance = max(1 / variance - 1 / (share * (1 - share)), 0.0)  # Mahalanobis's, between the two classes
    intercept = logit(share) + (share - 0.5) * squared_distance - slopes @ fit.means[0, inputs]
    return LinearPredictor(np.array([0.0, intercept]), np.vstack([np.zeros(len(inputs)), slopes]))


def _without_inputs(table: SharedTable, j: int, present: Ints) -> LinearPredictor:
    """A regression on nothing is the column's mean, or its levels' shares, which must not be exact."""
    recorded, gate = table.modelled(j), table.gate
    if not table.columns[j].categorical:
        return LinearPredictor(np.array([gate.blurred(recorded.mean(), recorded.std())]), np.zeros((1, 1)))
    shares = gate.blurred((recorded[:, None] == present).mean(axis=0))
    return LinearPredictor(np.log(np.maximum(shares, 1e-3)), np.zeros((len(present), 1)))


class Chained(MethodFit):
    def __init__(self, table: TrainingTable, name: str, learner: Learner, expected: bool = False) -> None:
        super().__init__()
        self.table, self.name, self.learner, self.expected = table, name, learner, expected
        if WarmStart not in table.shared:
            table.shared[WarmStart] = WarmStart(table)
        self.start: WarmStart = table.shared[WarmStart]

    def training(self) -> Iterator[Completed]:
        table = self.table
        yield self._imputer(table.gaps, {}).completed(table.values, table.gaps, self.start.x, table.keys)

    def for_new_patients(self, may_lack: Collection[int]) -> ChainedImputer:
        return self._imputer(may_lack, {j: self.start.provisional(j) for j in may_lack if len(may_lack) > 1})

    def _imputer(self, columns: Collection[int], start: Mapping[int, Provisional]) -> ChainedImputer:
        table = self.table
        models = {j: self.start.model(j, self.name, self.learner, self) for j in columns}
        # A model that takes the logarithm again needs the expected logarithm, which is the prediction as it stands.
        smearing = {
            j: self._smearing(j, model)
            for j, model in models.items()
            if self.expected and table.features.logged[j] and table.columns[j].name not in table.transformed
        }
        return ChainedImputer(table.features, table.valid, start, models, self.expected, smearing)

    def _smearing(self, j: int, model: ColumnModel) -> float:
        """The logarithm of the factor that gives the observed rows' predictions their observed mean."""
        table = self.table
        predicted = model.predict(self.start.x, np.flatnonzero(~np.isnan(table.values[:, j])), table.keys)
        return float(np.log(table.mean(j) / np.exp(predicted).mean()))


def expected(table: TrainingTable) -> MethodFit:
    return Chained(table, WARM_START, linear, expected=True)
