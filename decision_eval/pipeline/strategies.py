"""How a model meets gaps: fill them, flag them, drop the columns, fit a model per pattern, or use complete rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, zip_longest
from typing import ClassVar, Self

import numpy as np

from ..disclosure import Gate
from ..disclosure.gaps import GapCounts
from ..numerics.arrays import Bools, Floats
from .design import Design
from .modelling import RiskModel


@dataclass(frozen=True, eq=False)
class Development:
    """What a strategy learns from."""

    design: Design
    draws: Iterator[tuple[Floats, Floats]]
    """The design matrix and the outcomes, by draw."""
    gaps: Bools
    """By patient and cohort column."""
    targets: dict[int, str]
    """Those that are in the model, with their names."""
    fit: Callable[[Floats, Floats, Sequence[str], RiskModel | None, Bools | None], RiskModel]
    """Takes the matrix, the outcomes, the terms' names, a model to start from, and the rows to use if not all."""
    events: Callable[[Floats], Floats]
    notes: set[str]
    gate: Gate | None = None
    """Of the rows, if the models will be shared."""


class Strategy(ABC):
    """The fitted models. `gaps` says which cells were missing before they were filled."""

    decides_for_everyone: ClassVar[bool] = True
    models: tuple[RiskModel, ...]
    """By draw. Where a patient's gaps choose the model, that for complete patients."""
    kept: tuple[int, ...]
    """The design's columns that those models use."""

    @classmethod
    @abstractmethod
    def fit(cls, development: Development, new_gaps: Bools | None) -> tuple[Self, list[Floats]]:
        """The strategy, and the training rows' risks by draw. `new_gaps` has the patterns to expect; None is all."""

    @abstractmethod
    def risk(self, matrices: Iterable[Floats], gaps: Bools) -> Floats:
        """From the design matrix of each draw."""


@dataclass(frozen=True, eq=False)
class Fill(Strategy):
    """A model per draw of the completed table."""

    models: tuple[RiskModel, ...]
    kept: tuple[int, ...]
    flagged: tuple[int, ...] = ()
    """Cohort columns whose missing flags follow the `kept` columns in the models."""

    @classmethod
    def fit(cls, development: Development, new_gaps: Bools | None) -> tuple[Self, list[Floats]]:
        kept, flagged = cls._kept(development), cls._flagged(development)
        names = [development.design.names[i] for i in kept] + [f"{development.targets[j]} missing" for j in flagged]
        models, risks = list[RiskModel](), list[Floats]()
        for matrix, y in development.draws:
            x = _columns(matrix, development.gaps, kept, flagged)
            models.append(development.fit(x, y, names, models[0] if models else None, None))
            risks.append(models[-1].risk(x))
        return cls(tuple(models), kept, flagged), risks

    def risk(self, matrices: Iterable[Floats], gaps: Bools) -> Floats:
        """The mean over draws, each with its own model. A lone draw or a lone model serves for all."""
        risks = []
        x: Floats = np.empty(0)
        for model, matrix in zip_longest(self.models, matrices):
            x = x if matrix is None else _columns(matrix, gaps, self.kept, self.flagged)
            risks.append((model or self.models[0]).risk(x))
        return risks[0] if len(risks) == 1 else np.mean(risks, axis=0)

    @staticmethod
    def _kept(development: Development) -> tuple[int, ...]:
        return tuple(range(len(development.design.names)))

    @staticmethod
    def _flagged(development: Development) -> tuple[int, ...]:
        return ()


class Indicator(Fill):
    """With a missing flag for each target that has gaps to learn it from."""

    @staticmethod
    def _flagged(development: Development) -> tuple[int, ...]:
        with_gaps = [j for j in development.targets if development.gaps[:, j].any()]
        gate = development.gate
        return tuple(GapCounts(gate, development.gaps).to_flag(with_gaps) if gate else with_gaps)


class Drop(Fill):
    """Without any term of a target."""

    @staticmethod
    def _kept(development: Development) -> tuple[int, ...]:
        return tuple(development.design.without(frozenset(development.targets)))


@dataclass(frozen=True, eq=False)
class CompleteCase(Strategy):
    """Fitted on complete rows. A patient who lacks a target gets no risk."""

    models: tuple[RiskModel, ...]
    kept: tuple[int, ...]
    targets: tuple[int, ...]

    decides_for_everyone = False

    @classmethod
    def fit(cls, development: Development, new_gaps: Bools | None) -> tuple[Self, list[Floats]]:
        (x, y), names = next(development.draws), development.design.names
        rows = np.asarray(~development.gaps.any(axis=1))
        model = development.fit(x, y, names, None, rows)
        strategy = cls((model,), tuple(range(len(names))), tuple(development.targets))
        return strategy, [np.where(rows, model.risk(x), np.nan)]

    def risk(self, matrices: Iterable[Floats], gaps: Bools) -> Floats:
        return np.where(gaps[:, self.targets].any(axis=1), np.nan, self.models[0].risk(next(iter(matrices))))


@dataclass(frozen=True, eq=False)
class Submodels(Strategy):
    """For each pattern of gaps, a model without those targets, fitted on every row that has the others."""

    models: tuple[RiskModel, ...]
    kept: tuple[int, ...]
    targets: tuple[int, ...]
    by_pattern: dict[tuple[int, ...], tuple[tuple[int, ...], RiskModel]]
    """By the targets that are absent: the design's columns that are left, and their model."""

    @classmethod
    def fit(cls, development: Development, new_gaps: Bools | None) -> tuple[Self, list[Floats]]:
        (x, y), targets, design = next(development.draws), tuple(development.targets), development.design
        if new_gaps is None:
            patterns = [absent for size in range(len(targets) + 1) for absent in combinations(targets, size)]
        else:
            patterns = [
                (),
                *(absent for gaps in (development.gaps, new_gaps) for absent, _ in _patterns(gaps, targets)),
            ]
        events, by_pattern = development.events(y), {}
        for absent in dict.fromkeys(patterns):
            kept = design.without(frozenset(absent))
            rows = np.asarray(~development.gaps[:, [j for j in targets if j not in absent]].any(axis=1))
            if min(events[rows].sum(), (1 - events[rows]).sum()) < len(kept) and not rows.all():
                development.notes.add(
                    "A pattern had too few rows for a model of its own, so it used all, filled by mode."
                )
                rows = np.ones_like(rows)
            names = [design.names[i] for i in kept]
            by_pattern[absent] = tuple(kept), development.fit(x[:, kept], y, names, None, rows)
        strategy = cls((by_pattern[()][1],), by_pattern[()][0], targets, by_pattern)
        return strategy, [strategy.risk([x], development.gaps)]

    def risk(self, matrices: Iterable[Floats], gaps: Bools) -> Floats:
        x, risk = next(iter(matrices)), np.empty(len(gaps))
        for absent, rows in _patterns(gaps, self.targets):
            kept, model = self.by_pattern[absent]
            risk[rows] = model.risk(x[rows][:, kept])
        return risk


STRATEGIES: dict[str, type[Strategy]] = {
    "fill": Fill,
    "indicator": Indicator,
    "drop": Drop,
    "submodels": Submodels,
    "complete-case": CompleteCase,
}


def _columns(matrix: Floats, gaps: Bools, kept: tuple[int, ...], flagged: tuple[int, ...]) -> Floats:
    x = matrix[:, kept] if len(kept) < matrix.shape[1] else matrix
    return np.column_stack([x, gaps[:, flagged]]) if flagged else x


def _patterns(gaps: Bools, targets: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Bools]]:
    """Each set of absent targets that occurs, with its rows."""
    codes = gaps[:, targets] @ (1 << np.arange(len(targets)))
    for code in np.bincount(codes).nonzero()[0].tolist():
        yield tuple(j for bit, j in enumerate(targets) if code >> bit & 1), codes == code
