"""The decision model's design matrix. Knots and scales are learned from the training rows' observed values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ..columns import Column
from ..errors import InputError, unknown
from ..files.text import folded, parse_numbers, texts
from ..imputers.base import Completed
from ..numerics.arrays import Floats, Ints, chunks
from .formula import outside_domain
from .terms import Factor, Step, Term, written

Codes = Mapping[str, Mapping[str, str]]
"""By column and level, the code that the file holds for a labelled value."""


@dataclass(frozen=True)
class Basis:
    """A factor that gives one number per patient, tied to its column of the cohort."""

    factor: Factor
    place: int
    by_level: tuple[float, ...] = ()
    """If the column has levels, the factor's value at each."""

    @property
    def is_dummy(self) -> bool:
        return self.factor.level is not None or self.factor.function == "band"

    def __call__(self, table: Completed) -> Floats:
        x = table.values[:, self.place]
        if not self.by_level:
            return self.factor(x)
        if self.place in table.shares:
            return table.shares[self.place] @ np.array(self.by_level)
        if self.only_level is not None:  # far quicker than looking each level up
            return x == self.only_level
        return np.array(self.by_level)[np.fmax(x, 0).astype(np.intp)]

    @cached_property
    def only_level(self) -> int | None:
        return self.by_level.index(1) if [value for value in self.by_level if value] == [1] else None


class _Plain(NamedTuple):
    columns: Ints
    """In the design."""
    places: Ints
    """In the cohort."""
    constants: Floats
    """A number's centre, or the level that a dummy marks."""
    scales: Floats

    @staticmethod
    def of(rows: Sequence[tuple[int, int, float, float]]) -> "_Plain":
        table = np.array(rows, float).reshape(-1, 4)
        return _Plain(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:3], table[:, 3:])


@dataclass(frozen=True)
class Design:
    """An intercept, then products of bases. Each field has an entry per column of the matrix, the intercept first."""

    products: tuple[tuple[Basis, ...], ...]
    names: tuple[str, ...]
    """For tables and notes, such as "stage: late vs early"."""
    centre: tuple[float, ...]
    scale: tuple[float, ...]

    @classmethod
    def learn(cls, columns: Sequence[Column], terms: Sequence[Term], values: Floats) -> Self:
        """For a model that is to be fitted. Numbers are standardised; dummies stay 0 and 1."""
        places = {column.name: j for j, column in enumerate(columns)}
        named: list[Sequence[tuple[str, Basis]]] = []
        for term in terms:
            named += product(*(_bases(factor, columns, places[factor.column], values) for factor in term))
        products = [tuple(basis for _, basis in parts) for parts in named]
        moments = [(0.0, 1.0), *(_moments(bases, values) for bases in products)]
        names = ("intercept", *(" x ".join(name for name, _ in parts) for parts in named))
        return cls(((), *products), names, *zip(*moments, strict=True))

    @classmethod
    def stated(cls, columns: Sequence[Column], terms: Sequence[Term], values: Floats, codes: Codes) -> Self:
        """For an equation: one column per term, in its own units."""
        places = {column.name: j for j, column in enumerate(columns)}
        products = [tuple(_basis(f, columns, places[f.column], values, codes) for f in term) for term in terms]
        return cls.unscaled(((), *products), ("intercept", *map(written, terms)))

    @classmethod
    def unscaled(cls, products: tuple[tuple[Basis, ...], ...], names: tuple[str, ...]) -> Self:
        return cls(products, names, (0.0,) * len(names), (1.0,) * len(names))

    @cached_property
    def sources(self) -> list[frozenset[int]]:
        """The cohort's columns that each of the design's is computed from."""
        return [frozenset(basis.place for basis in bases) for bases in self.products]

    def matrix(self, table: Completed, like: Floats | None = None, changed: frozenset[int] = frozenset()) -> Floats:
        """`like` is the matrix of the same rows, from which only the `changed` columns differ."""
        if like is not None:
            return self.update(like.T.copy().T, table, changed)
        x, (numbers, dummies) = np.empty((len(self.names), len(table.values))), self._plain
        x[0] = 1.0
        for rows in chunks(len(table.values), 8 * len(x)):  # few enough to stay in the processor's cache
            by_column = table.values[rows].T
            x[numbers.columns, rows] = (by_column[numbers.places] - numbers.constants) / numbers.scales
            x[dummies.columns, rows] = by_column[dummies.places] == dummies.constants
        return self._computed(x, table, self._others | self.columns_of(table.shares))

    def update(self, x: Floats, table: Completed, changed: Iterable[int]) -> Floats:
        """Write into the matrix `x` all that follows from the table's `changed` columns."""
        return self._computed(x.T, table, self.columns_of(changed))

    def _computed(self, x: Floats, table: Completed, computed: Iterable[int]) -> Floats:
        for i in computed:
            x[i] = product_of(self.products[i], table)
            if (self.centre[i], self.scale[i]) != (0, 1):
                x[i] -= self.centre[i]
                x[i] /= self.scale[i]
        return x.T

    def part(self, columns: Sequence[int], places: Sequence[int]) -> list[tuple[Basis, ...]]:
        """These design columns' products, for a table that has only the cohort's columns at these `places`."""
        narrowed = {place: position for position, place in enumerate(places)}
        return [tuple(replace(basis, place=narrowed[basis.place]) for basis in self.products[i]) for i in columns]

    def columns_of(self, columns: Iterable[int]) -> set[int]:
        """The design columns that need any of these cohort columns."""
        return {i for j in columns for i in self._by_source.get(j, ())}

    @cached_property
    def _by_source(self) -> dict[int, list[int]]:
        by_source = defaultdict(list)
        for i, sources in enumerate(self.sources):
            for j in sources:
                by_source[j].append(i)
        return by_source

    @cached_property
    def _plain(self) -> tuple[_Plain, _Plain]:
        """The columns that are a cohort's number as it is, and those that mark one level. Each kind takes one step."""
        numbers, dummies = [], []
        for i, (basis, *more) in enumerate(self.products[1:], 1):
            if not (more or basis.by_level or basis.factor.steps):
                numbers.append((i, basis.place, self.centre[i], self.scale[i]))
            elif not more and basis.only_level is not None and (self.centre[i], self.scale[i]) == (0, 1):
                dummies.append((i, basis.place, basis.only_level, 1.0))
        return _Plain.of(numbers), _Plain.of(dummies)

    @cached_property
    def _others(self) -> set[int]:
        return set(range(1, len(self.names))).difference(*(kind.columns.tolist() for kind in self._plain))

    def blocks(self, names: Sequence[str]) -> list[list[int]]:
        """The places of these terms, grouped by the columns that they are computed from. Unknown ones stand alone."""
        sources: dict[str, object] = dict(zip(self.names, self.sources, strict=True))
        blocks = defaultdict(list)
        for place, name in enumerate(names):
            blocks[sources.get(name, name)].append(place)
        return list(blocks.values())

    def without(self, columns: frozenset[int]) -> list[int]:
        """The design columns that need none of these cohort columns."""
        return [i for i, sources in enumerate(self.sources) if not sources & columns]


def term_problems(
    terms: Sequence[Term], predictors: Mapping[str, tuple[Column, Floats]], codes: Codes | None = None
) -> Iterator[str]:
    """Why terms cannot be computed from these columns and values. With `codes`, they are an equation's terms."""
    for factor in dict.fromkeys(factor for term in terms for factor in term):
        if factor.column not in predictors:
            yield unknown(f"predictor in the {'formula' if codes is None else 'equation'}:", factor.column, predictors)
            continue
        column, values = predictors[factor.column]
        if codes is None and not factor.steps and factor.level is None:
            continue
        try:
            if factor.level is not None:
                alone = values[~np.isnan(values), None]
                if not _basis(factor, [column], 0, alone, codes or {})(Completed(alone)).any():
                    raise _no_such_level(factor, column)
            elif column.categorical:
                values = _level_numbers(factor, column, codes or {})[values[~np.isnan(values)].astype(int)]
        except InputError as error:
            yield from error.problems
            continue
        if outside := outside_domain(factor, values):
            yield outside


def _bases(factor: Factor, columns: Sequence[Column], place: int, values: Floats) -> list[tuple[str, Basis]]:
    """A formula's factor as named columns."""
    column, name = columns[place], factor.column
    if column.categorical and not factor.steps and factor.level is None:
        dummies = np.eye(len(column.levels)).tolist()
        return [
            (f"{name}: {level} vs {column.levels[0]}", Basis(Factor(name, level=level), place, tuple(dummy)))
            for level, dummy in zip(column.levels[1:], dummies[1:], strict=True)
        ]
    if not factor.expands:
        name = name if factor == Factor(name) else written((factor,))
        return [(name, _basis(factor, columns, place, values, {}))]
    if factor.steps[1:]:
        name = written((replace(factor, steps=factor.steps[:-1]),))
    return [
        (f"({name} - mean)^{order + 1}" if factor.function == "poly" else name + "'" * order, Basis(part, place))
        for order, part in enumerate(factor.learned(values[:, place]).expanded())
    ]


def _basis(factor: Factor, columns: Sequence[Column], place: int, values: Floats, codes: Codes) -> Basis:
    column = columns[place]
    if factor.level is None:
        if column.categorical:
            return Basis(factor, place, tuple(factor(_level_numbers(factor, column, codes)).tolist()))
        return Basis(factor.learned(values[:, place]), place)
    if not column.categorical:  # grade[3], where the grades were read as numbers
        number = float(parse_numbers(texts([factor.level]), ".")[0])
        if column.kind != "count" or number % 1 != 0:
            raise _no_such_level(factor, column)
        # A filled value such as 2.8 counts as the nearest whole number.
        return Basis(Factor(factor.column, (Step("band", (number - 0.5, number + 0.5), signs=(">=", "<")),)), place)
    own_codes = codes.get(column.name, {})
    for matches in (
        [level == factor.level for level in column.levels],
        [folded(level) == folded(factor.level) for level in column.levels],
        [own_codes.get(level) == factor.level for level in column.levels],
    ):
        if any(matches):
            break
    return Basis(factor, place, tuple(map(float, matches)))


def _no_such_level(factor: Factor, column: Column) -> InputError:
    if column.categorical:
        return InputError(unknown(f"level of {column.name!r}:", str(factor.level), column.levels))
    return InputError(
        f"{written((factor,))} names a level, but {column.name!r} holds numbers, without such a category. "
        "Correct it, or write a band such as (20 < size <= 50)."
    )


def _level_numbers(factor: Factor, column: Column, codes: Codes) -> Floats:
    """The number that the file holds for each level."""
    own_codes = codes.get(column.name, {})
    cells = [own_codes.get(level) or {"false": "0", "true": "1"}.get(folded(level), level) for level in column.levels]
    numbers = parse_numbers(texts(cells), ".")
    if factor.steps and (factor.expands or np.isnan(numbers).any()):
        raise InputError(
            f"The term {written((factor,))} computes with {column.name!r}, which has levels. Use it as it is."
        )
    if np.isnan(numbers).any():
        example = written((Factor(column.name, level=column.levels[-1]),))
        raise InputError(
            f"The term {written((factor,))} multiplies a number, but {column.name!r} has the levels "
            f"{', '.join(column.levels[:12])}. Name the level that the coefficient is for, as in {example}."
        )
    return numbers


def _moments(bases: Sequence[Basis], values: Floats) -> tuple[float, float]:
    if all(basis.is_dummy for basis in bases):
        return 0.0, 1.0
    lacking = reduce(np.logical_or, (np.isnan(values[:, basis.place]) for basis in bases))
    if not len(raw := product_of(bases, Completed(values))[~lacking]):
        return 0.0, 1.0
    centre = float(raw.sum()) / len(raw)
    spread = (float(np.square(raw - centre).sum()) / len(raw)) ** 0.5  # several times as quick as `std`
    return centre, spread if spread > 1e-12 * abs(centre) else 1.0


def product_of(bases: Sequence[Basis], table: Completed) -> Floats:
    """A design column before it is centred and scaled."""
    return reduce(np.multiply, (basis(table) for basis in bases))
