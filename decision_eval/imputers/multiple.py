"""Multiple imputation by chained equations: the loop, around any column model that makes draws.

Each draw comes from a chain of its own. The chains advance in groups, so that one call serves many, and arrays have a
leading axis of draws. Where the draws do not differ, that axis may have a length of one. Each chain has its own random
numbers, so the groups do not affect the draws.
"""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from math import ceil
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from ..numerics.arrays import Floats, Ints, Keys
from ..seeds import Generators, mix, rng_for, seed_for, uniform
from .base import Completed, History, Imputer, MethodFit, gaps_in, in_rows_with_several
from .column_model import ColumnModel, ColumnRegression, Learner, labels
from .features import Features
from .table import TrainingTable
from .valid import ValidValues

NUMBERS_AT_ONCE = 2**21
"""About as many as a group's tables may hold between them. Matching reads them all at each step."""
ROWS_AT_ONCE = 2**15
"""Beyond so many, a call's own cost is negligible, and a larger group would only overflow the processor's cache."""


class Sampler(Protocol):
    """A column's model, under each draw's parameters."""

    def cells(self, x: Floats, rows: Ints, keys: Keys, draws: range) -> Floats:
        """Values on the column's model scale, shape (draws, rows), for these rows of the features `x` and of `keys`."""


class Posterior(Protocol):
    def drawn(self, rngs: Generators) -> Sampler: ...


class Chains(Protocol):
    """A group's state: the training rows' features, with each draw's current values in the gaps."""

    x: Floats

    def write(self, rows: Ints, j: int, new: Floats) -> None:
        """Replace column j's features in these rows."""


C = TypeVar("C", bound=Chains)


@dataclass(eq=False)
class PlainChains:
    features: Features
    x: Floats

    def write(self, rows: Ints, j: int, new: Floats) -> None:
        self.x[:, rows, self.features.blocks[j]] = new


class DrawnSamplers(NamedTuple):
    draws: range
    by_column: Mapping[int, Sampler]


class _NewRows(NamedTuple):
    x: Floats
    keys: Keys
    gaps: Mapping[int, Ints]
    shared: Mapping[int, Ints]
    """The gaps that share their row with another."""


@dataclass(frozen=True, eq=False)
class MultipleImputer(Imputer):
    features: Features
    valid: ValidValues
    donors: Mapping[int, Floats]
    """Each column's observed values on its model scale, at which its gaps start."""
    groups: Sequence[DrawnSamplers]
    iterations: int
    seed: int

    def fill(self, values: Floats, keys: Keys) -> Iterator[Completed]:
        gaps = gaps_in(values, self.features.columns, self.donors)
        size = max(NUMBERS_AT_ONCE // (len(self.groups[0].draws) * len(self.features.owner)), 1)
        parts = [self._new_rows(values[i : i + size], keys[i : i + size]) for i in range(0, len(values), size)]
        for group in self.groups:
            by_part = [self._cells(group, part) for part in parts]
            cells = {j: np.hstack([own[j] for own in by_part if j in own]) for j in gaps}
            yield from _completed(self.features, self.valid, values, gaps, cells, len(group.draws))

    def _new_rows(self, values: Floats, keys: Keys) -> _NewRows:
        gaps = gaps_in(values, self.features.columns)
        return _NewRows(self.features.encode(values), keys, gaps, in_rows_with_several(gaps, len(values)))

    def _cells(self, group: DrawnSamplers, new: _NewRows) -> dict[int, Floats]:
        features, (draws, samplers) = self.features, group
        if not new.shared:  # a row with one gap gets the same from the last sweep as from all of them
            last_keys = mix(new.keys, 0)
            return {j: samplers[j].cells(new.x[None], rows, last_keys, draws) for j, rows in new.gaps.items()}
        chains, cells = PlainChains(features, np.tile(new.x, (len(draws), 1, 1))), {}
        for j, rows in new.shared.items():
            start = _at_random(self.donors[j], new.keys[rows], self.seed, j, draws)
            chains.write(rows, j, features.of_values(j, start))
        for sweeps_left in reversed(range(self.iterations)):
            keys = mix(new.keys, sweeps_left)
            for j, rows in (new.shared if sweeps_left else new.gaps).items():
                cells[j] = samplers[j].cells(chains.x, rows, keys, draws)
                chains.write(rows, j, features.of_values(j, cells[j]))
        return cells


def _at_random(donors: Floats, keys: Keys, seed: int, j: int, draws: range) -> Floats:
    chances = np.array([uniform(keys, seed, "start", j, draw) for draw in draws])
    return donors[(chances * len(donors)).astype(int)]


def _completed(
    features: Features,
    valid: ValidValues,
    values: Floats,
    gaps: Mapping[int, Ints],
    cells: Mapping[int, Floats],
    draws: int,
) -> Iterator[Completed]:
    return valid.completed_draws(values, gaps, {j: features.in_units(j, cells[j]) for j in gaps}, draws)


@dataclass(eq=False)
class Run:
    """What a group of chains has drawn."""

    draws: range
    rngs: Generators
    cells: dict[int, Floats]
    """By column, the current values of its gaps, on its model scale."""
    samplers: dict[int, Sampler]
    summaries: list[tuple[Floats, Floats]]
    """The columns' means and SDs after each sweep, if the chains were run for their history."""


class Multiple(MethodFit, Generic[C]):
    def __init__(self, table: TrainingTable, draws: int, iterations: int) -> None:
        super().__init__()
        self.table, self.draws, self.iterations = table, draws, iterations
        self.sweeps = iterations if len(table.gaps) > 1 else 1
        """Of the training rows. With one incomplete column, further sweeps would change nothing."""
        self._encoded = table.features.encode(table.values)
        rows, width = self._encoded.shape
        numbers = (rows + 2 * width) * width  # the table, and two matrices for regressions
        most = max(min(ROWS_AT_ONCE // rows, NUMBERS_AT_ONCE // numbers), 1)
        size = ceil(draws / ceil(draws / most))  # so that the groups are about equal
        self._groups = [range(draws)[first : first + size] for first in range(0, draws, size)]
        self._runs: dict[range, Run] = {}
        self._posteriors: dict[int, Posterior] = {}
        self._imputers: dict[tuple[int, ...], MultipleImputer] = {}

    @abstractmethod
    def new_chains(self, x: Floats) -> C:
        """It may keep `x`, and write to it."""

    @abstractmethod
    def posterior(self, chains: C, j: int, seeds: Sequence[int]) -> Posterior:
        """Column j's model, fitted on each chain's rows where it is observed."""

    def training(self) -> Iterator[Completed]:
        table = self.table
        for draws in self._groups:
            cells = self._run(draws).cells
            yield from _completed(table.features, table.valid, table.values, table.gaps, cells, len(draws))

    def history(self) -> History:
        """Chains are summarised only here. Ask for this before the draws, or the chains must run a second time."""
        runs = {draws: self._new_run(draws, summarised=True) for draws in self._groups}
        self._runs = runs | self._runs
        by_sweep = np.concatenate([run.summaries for run in runs.values()], axis=2)
        means, sds = by_sweep.transpose(1, 2, 0, 3)
        return History(tuple(self.table.gaps), means, sds)

    def for_new_patients(self, may_lack: Collection[int]) -> MultipleImputer:
        """The same imputer for each method that asks, so that a fold's new patients are filled once."""
        if (columns := tuple(may_lack)) not in self._imputers:
            table, donors = self.table, {j: self.table.modelled(j) for j in columns}
            groups = [DrawnSamplers(draws, self._samplers(draws, columns)) for draws in self._groups]
            imputer = MultipleImputer(table.features, table.valid, donors, groups, self.iterations, table.seed)
            self._imputers[columns] = imputer
        return self._imputers[columns]

    def _samplers(self, draws: range, columns: Collection[int]) -> dict[int, Sampler]:
        if not columns:  # so no chain need run
            return {}
        run = self._run(draws)
        if complete := sorted(set(columns) - set(run.samplers)):
            chains = self._chains_at(run.cells)
            for j in complete:
                rngs = [rng_for(self.table.seed, "complete", j, draw) for draw in draws]
                run.samplers[j] = self._posterior(chains, j, draws).drawn(rngs)
        return {j: run.samplers[j] for j in columns}

    def sweep(self, chains: C, run: Run, sweep: int, keys: Keys) -> None:
        for j in self.table.gaps:
            self.redraw(chains, run, j, sweep, keys)

    def redraw(self, chains: C, run: Run, j: int, sweep: int, keys: Keys) -> None:
        rows = self.table.gaps[j]
        run.samplers[j] = self._posterior(chains, j, run.draws, sweep).drawn(run.rngs)
        run.cells[j] = run.samplers[j].cells(chains.x, rows, keys, run.draws)
        if self.sweeps > 1:
            chains.write(rows, j, self.table.features.of_values(j, run.cells[j]))

    def seeds(self, j: int, draws: range, *sweep: int) -> list[int]:
        """For column j's model in each of these draws."""
        return [seed_for(self.table.seed, j, draw, *sweep) for draw in draws]

    def _run(self, draws: range) -> Run:
        if draws not in self._runs:
            self._runs[draws] = self._new_run(draws, summarised=False)
        return self._runs[draws]

    def _new_run(self, draws: range, summarised: bool) -> Run:
        table = self.table
        run = Run(draws, [rng_for(table.seed, "chain", draw) for draw in draws], {}, {}, [])
        if self.sweeps > 1:
            for j, rows in table.gaps.items():
                run.cells[j] = np.array([rng.choice(table.modelled(j), len(rows)) for rng in run.rngs])
        chains = self._chains_at(run.cells)
        for sweep, keys in enumerate(self._sweep_keys):
            self.sweep(chains, run, sweep, keys)
            if summarised:
                run.summaries.append(self._summaries(run))
        return run

    @cached_property
    def _sweep_keys(self) -> list[Keys]:
        return [mix(self.table.keys, sweep) for sweep in range(self.sweeps)]

    def _summaries(self, run: Run) -> tuple[Floats, Floats]:
        """The mean and SD of the imputed values, by draw and column, in each column's own units."""
        logged, sizes = self.table.features.logged, np.array([len(rows) for rows in self.table.gaps.values()], int)
        in_units = [np.exp(run.cells[j]) if logged[j] else run.cells[j] for j in self.table.gaps]
        cells = np.hstack([np.empty((len(run.draws), 0)), *in_units])
        starts = np.cumsum(sizes) - sizes
        means = np.add.reduceat(cells, starts, axis=1) / sizes
        squares = np.add.reduceat((cells - means.repeat(sizes, axis=1)) ** 2, starts, axis=1)
        return means, np.sqrt(squares / np.maximum(sizes - 1, 1))

    def _chains_at(self, cells: Mapping[int, Floats]) -> C:
        if not cells:
            return self._unchanging
        features, draws = self.table.features, len(next(iter(cells.values())))
        start = PlainChains(features, np.tile(self._encoded, (draws, 1, 1)))
        for j, values in cells.items():
            start.write(self.table.gaps[j], j, features.of_values(j, values))
        return self.new_chains(start.x)

    @cached_property
    def _unchanging(self) -> C:
        return self.new_chains(self._encoded[None])

    def _posterior(self, chains: C, j: int, draws: range, *sweep: int) -> Posterior:
        if not self.table.gaps.keys() <= {j}:
            return self.posterior(chains, j, self.seeds(j, draws, *sweep))
        if j not in self._posteriors:  # its inputs are complete, so one fit serves every draw
            self._posteriors[j] = self.posterior(self._unchanging, j, [seed_for(self.table.seed, j)])
        return self._posteriors[j]


@dataclass(frozen=True, eq=False)
class _LearnedModels:
    """A learner's model of a column, by draw. It draws its own parameters, from the draw's number."""

    models: Sequence[ColumnModel]

    def drawn(self, rngs: Generators) -> Self:
        return self

    def cells(self, x: Floats, rows: Ints, keys: Keys, draws: range) -> Floats:
        by_draw = zip(draws, cycle(self.models), cycle(x))
        return np.array([labels(model.predict(own, rows, keys, draw)) for draw, model, own in by_draw])


class MultipleByLearner(Multiple[PlainChains]):
    """For a learner whose model makes a proper draw for each value of `draw`."""

    def __init__(self, table: TrainingTable, name: str, learner: Learner, draws: int, iterations: int = 10) -> None:
        super().__init__(table, draws, iterations)
        self.name, self.learner = name, learner

    def new_chains(self, x: Floats) -> PlainChains:
        return PlainChains(self.table.features, x)

    def posterior(self, chains: PlainChains, j: int, seeds: Sequence[int]) -> _LearnedModels:
        by_draw = zip(chains.x, seeds, strict=True)
        regressions = (ColumnRegression(self.table, j, x, seed) for x, seed in by_draw)
        return _LearnedModels([regression.fit(self.name, self.learner, self) for regression in regressions])
