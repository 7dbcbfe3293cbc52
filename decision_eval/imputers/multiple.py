"""Multiple imputation by chained equations, around any column model that makes proper draws."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..numerics.arrays import Floats, Keys
from ..seeds import mix, uniform
from .base import Completed, Imputer, MethodFit, gaps_in, in_rows_with_several
from .column_model import ColumnModel, Learner, Regression, labels
from .features import Features
from .table import TrainingTable
from .valid import ValidValues


@dataclass(frozen=True, eq=False)
class MultipleImputer(Imputer):
    features: Features
    valid: ValidValues
    donors: Mapping[int, Floats]
    """Each column's observed values, at which its gaps start."""
    models: Sequence[Mapping[int, ColumnModel]]
    """By draw and column."""
    iterations: int
    seed: int

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        gaps, encoded = gaps_in(values, self.features.columns, self.donors), self.features.encode(values)
        shared = in_rows_with_several(gaps, len(values))
        for draw, models in enumerate(self.models):
            completed, x = Completed(values.copy()), encoded.copy() if shared else encoded
            for j, rows in shared.items():
                self.features.put(x, rows, j, _at_random(self.donors[j], keys[rows], self.seed, j, draw))
            # A row with one gap gets the same from the last sweep as from all of them.
            for left in reversed(range(self.iterations if shared else 1)):
                sweep_keys = mix(keys, left)
                for j, rows in (shared if left else gaps).items():
                    cells = labels(models[j].predict(x, rows, sweep_keys, draw))
                    if shared:
                        self.features.put(x, rows, j, cells)
                    if not left:
                        self.valid.write(completed, rows, j, cells)
            yield completed


def _at_random(donors: Floats, keys: Keys, seed: int, j: int, draw: int) -> Floats:
    return donors[(uniform(keys, seed, "start", j, draw) * len(donors)).astype(int)]


class Multiple(MethodFit):
    def __init__(self, table: TrainingTable, name: str, learner: Learner, draws: int, iterations: int = 10) -> None:
        super().__init__()
        self.table, self.name, self.learner, self.draws, self.iterations = table, name, learner, draws, iterations
        self.x = table.features.encode(table.values)
        self._models: dict[tuple[int, int], ColumnModel] = {}
        self._cells: dict[int, dict[int, Floats]] = {}
        """By draw and column, where the training rows' chain ended."""

    def training(self) -> Iterator[Completed]:
        for draw in range(self.draws):
            completed = Completed(self.table.values.copy())
            for j, cells in self._chain(draw).items():
                self.table.valid.write(completed, self.table.gaps[j], j, cells)
            yield completed

    def for_new_patients(self, may_lack: Collection[int]) -> MultipleImputer:
        table = self.table
        models = [{j: self._model(j, draw) for j in may_lack} for draw in range(self.draws)]
        donors = {j: table.observed(j) for j in may_lack}
        return MultipleImputer(table.features, table.valid, donors, models, self.iterations, table.seed)

    def _chain(self, draw: int) -> dict[int, Floats]:
        if draw not in self._cells:
            table, cells = self.table, {}
            several = len(table.gaps) > 1
            x = self.x.copy() if several else self.x
            for j, rows in table.gaps.items() if several else ():
                table.features.put(x, rows, j, _at_random(table.observed(j), table.keys[rows], table.seed, j, draw))
            for left in reversed(range(self.iterations if several else 1)):
                keys = mix(table.keys, left)
                for j, rows in table.gaps.items():
                    if several:
                        self._models[j, draw] = self._fit(j, x, draw, left)
                    cells[j] = labels(self._model(j, draw).predict(x, rows, keys, draw))
                    if several:
                        table.features.put(x, rows, j, cells[j])
            self._cells[draw] = cells
        return self._cells[draw]

    def _model(self, j: int, draw: int) -> ColumnModel:
        if self.table.gaps.keys() <= {j}:  # its inputs are complete, so one fit serves every draw
            if (j, 0) not in self._models:
                self._models[j, 0] = self._fit(j, self.x)
            return self._models[j, 0]
        if (j, draw) not in self._models:
            ended = self._chain(draw)
            if j not in ended:
                x = self.x.copy()
                for other, cells in ended.items():
                    self.table.features.put(x, self.table.gaps[other], other, cells)
                self._models[j, draw] = self._fit(j, x, draw)
        return self._models[j, draw]

    def _fit(self, j: int, x: Floats, *place: int) -> ColumnModel:
        return Regression(self.table, j, x, *place).fit(self.name, self.learner, self)
