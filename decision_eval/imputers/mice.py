"""MICE by linear regressions, and its form that is compatible with the formula of the outcome's model."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from ..columns import Column
from ..numerics.arrays import Floats, Ints, Keys
from .base import Completed, Imputer, MethodFit, pool_table
from .bayesian import BayesianRegression
from .column_model import note_single_value
from .cross_products import CrossProducts
from .multiple import Multiple, Posterior, Run
from .registry import DRAWS
from .scales import looks_normal
from .substantive import SubstantiveModel
from .table import TrainingTable

Numbers = Literal["auto", "matching", "normal"]
FEW_DONORS = 100
CANDIDATES = 8
PLAIN_SWEEPS = 2
"""They start the compatible sweeps close to where those settle."""


class Mice(Multiple[CrossProducts]):
    def __init__(self, table: TrainingTable, draws: int, iterations: int, donors: int, numbers: Numbers) -> None:
        super().__init__(table, draws, iterations)
        self.donors, self.numbers, self._regressions = donors, numbers, dict[int, BayesianRegression]()

    def new_chains(self, x: Floats) -> CrossProducts:
        return CrossProducts(self.table.features, x)

    def posterior(self, chains: CrossProducts, j: int, seeds: Sequence[int]) -> Posterior:
        if j not in self._regressions:
            self._regressions[j] = self._regression(chains, j, self.table.features.inputs(j), self.donors)
            note_single_value(self.table, j, self)
        return self._regressions[j].posterior(chains, seeds)

    def _regression(self, chains: CrossProducts, j: int, inputs: Ints, donors: int) -> BayesianRegression:
        modelled = self.table.features.modelled(j, self.table.values[:, j])
        return BayesianRegression(chains, j, inputs, modelled, None if self.draws_normally(j) else donors)

    def draws_normally(self, j: int) -> bool:
        """Matching keeps any shape, but understates the uncertainty among few donors, and cannot reach past them."""
        table, column = self.table, self.table.columns[j]
        if column.categorical or self.numbers != "auto":
            return self.numbers == "normal" and not column.categorical
        observed, logged = table.modelled(j), table.features.logged[j]
        if len(observed) < 2 * len(table.features.inputs(j)) or (logged and len(observed) >= FEW_DONORS):
            return False  # normal draws could be wild: from a barely determined fit, or by their exponential
        return looks_normal(observed, None if logged else column.bounds)


class CompatibleMice(Mice):
    """Substantive-model-compatible chained equations (Bartlett et al. 2015).

    A gap is drawn from p(value | other predictors) x p(outcome | predictors). The first factor proposes candidates,
    and one of them or the current value is chosen in proportion to the second. That leaves the same distribution
    unchanged as their rejection sampling does, and takes a fixed time however unlikely a patient's outcome is.
    """

    def __init__(
        self, table: TrainingTable, draws: int, iterations: int, donors: int, numbers: Numbers, model: SubstantiveModel
    ) -> None:
        super().__init__(table, draws, iterations, donors, numbers)
        self.model = model
        self._compatible = {j for j in table.gaps if j in model.columns}
        self._of_outcome = np.isin(table.features.owner, list(model.outcome_columns))
        self._of_completed: dict[int, BayesianRegression] = {}
        # The models are fitted on imputed rows too, so a sweep forgets its start only by the share that is observed.
        missing = max(len(table.gaps[j]) for j in self._compatible) / len(table.values)
        self.sweeps = PLAIN_SWEEPS + max(iterations, min(int(np.log(0.02) / np.log(missing)), 50))

    def sweep(self, chains: CrossProducts, run: Run, sweep: int, keys: Keys) -> None:
        if sweep < PLAIN_SWEEPS:
            return super().sweep(chains, run, sweep, keys)
        table = self.table
        values = np.tile(table.values.T, (len(run.draws), 1, 1)).swapaxes(1, 2)  # stored by column, as `table` is
        for j, rows in table.gaps.items():
            values[:, rows, j] = self._in_units(j, run.cells[j])
        model = self.model.drawn(values, run.rngs)
        for j, rows in table.gaps.items():
            if j in self._compatible:
                candidates = self._candidates(chains, run, j, sweep, keys)
                chosen = model.choose(j, self._in_units(j, candidates), run.rngs)
                run.cells[j] = candidates.take(chosen)
                chains.write(rows, j, table.features.of_values(j, run.cells[j]))
            else:
                self.redraw(chains, run, j, sweep, keys)
                model.put(j, self._in_units(j, run.cells[j]))
        return None

    def _candidates(self, chains: CrossProducts, run: Run, j: int, sweep: int, keys: Keys) -> Floats:
        """Shape (candidates, draws, gaps), the current values first."""
        table = self.table
        if j not in self._of_completed:
            inputs = table.features.inputs(j)
            # The likelihood can favour only values that are on offer, so five donors would weaken every association.
            donors = max(self.donors, min(len(table.values) // 10, 100))
            self._of_completed[j] = self._regression(chains, j, inputs[~self._of_outcome[inputs]], donors)
        # Every row is fitted on and donates: where gaps depend on the outcome, the observed ones are a biased sample.
        posterior = self._of_completed[j].posterior_of_completed(chains, self.seeds(j, run.draws, sweep), run.cells[j])
        repeats = [[candidate] * len(run.draws) for candidate in range(CANDIDATES)]
        proposed = posterior.drawn(run.rngs).several(chains.x, table.gaps[j], keys, repeats)
        return np.concatenate([run.cells[j][None], proposed])

    def _in_units(self, j: int, cells: Floats) -> Floats:
        valid = self.table.valid
        in_units = np.exp(cells) if self.table.features.logged[j] else cells
        return np.minimum(np.maximum(in_units, valid.low[j]), valid.high[j])  # quicker than `clip` on a few cells


@dataclass(frozen=True, eq=False)
class AveragedImputer(Imputer):
    columns: tuple[Column, ...]
    multiple: Imputer

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        yield Completed(pool_table(list(self.multiple.fill(values, keys)), self.columns))


class Averaged(MethodFit):
    """One table from a multiple imputation: each cell's mean or vote."""

    def __init__(self, table: TrainingTable, multiple: MethodFit) -> None:
        super().__init__()
        self.table, self.multiple, self.notes = table, multiple, multiple.notes

    def training(self) -> Iterator[Completed]:
        yield Completed(pool_table(list(self.multiple.training()), self.table.columns))

    def for_new_patients(self, may_lack: Collection[int]) -> AveragedImputer:
        return AveragedImputer(self.table.columns, self.multiple.for_new_patients(may_lack))


def imputer(
    table: TrainingTable,
    *,
    draws: PositiveInt = DRAWS,
    iterations: PositiveInt | None = None,
    donors: PositiveInt = 5,
    numbers: Numbers = "auto",
    pool: Literal["models", "values"] = "models",
) -> MethodFit:
    settings = table, draws, iterations or (50 if table.tuned else 10), donors, numbers
    model = table.substantive
    chains = CompatibleMice(*settings, model) if model and table.gaps.keys() & model.columns else Mice(*settings)
    return Averaged(table, chains) if pool == "values" else chains
