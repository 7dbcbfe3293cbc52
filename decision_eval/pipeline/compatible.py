"""Imputations that agree with the outcome's model: that model as imputers see it, and the draws for an analysis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..columns import Column, compute_derived
from ..imputers.base import Completed, History
from ..imputers.features import with_parts
from ..imputers.registry import FOR_ANALYSIS, METHODS
from ..imputers.table import TrainingTable
from ..numerics.arrays import Bools, Floats, Ints
from ..numerics.threads import one_thread
from ..outcomes import Outcome, OutcomeModel
from ..seeds import Generators, seed_for
from .design import Design, product_of
from .formula import columns_of
from .terms import Factor, Step, Term

PRIOR_PRECISION = 0.16
"""A normal prior with SD 2.5 on each coefficient. It survives separation; a firmer one weakens a rare finding."""


class CompatibleModel:
    """The formula, plus each other column as a plain term, lest its tie to the outcome be taken for none."""

    def __init__(self, table: TrainingTable, outcome: Outcome, y: Floats, terms: Sequence[Term], shown: int) -> None:
        """`shown` columns that stand for the outcome will follow those of `table`."""
        self._outcome, self._y, self._known = outcome, y, outcome.known(y)
        self._cohort_columns, names = table.columns, [column.name for column in table.columns]
        in_formula = [names.index(name) for name in columns_of(tuple(terms))]
        self.columns = {j for j in with_parts(table.columns, in_formula) if not table.columns[j].derived}
        self.outcome_columns = range(len(names), len(names) + shown)
        others = [
            (Factor(name, (Step("log"),) if table.features.logged[j] else ()),)
            for j, name in enumerate(names)
            if j not in in_formula and j not in self.columns
        ]
        self._design = Design.learn(table.columns, [*terms, *others], table.values)
        bent = {names.index(f.column) for term in terms if not is_additive_and_straight([term]) for f in term}
        self._related = [i for i, sources in enumerate(self._design.sources) if sources & bent]
        self._gaps = np.isnan(table.values)
        self._dependents = {j: _DependentTerms(table, self._design, j, y, self._known) for j in table.gaps}
        self._last: OutcomeModel | None = None

    def drawn(self, values: Floats, rngs: Generators) -> "_DrawnModel":
        by_draw = zip(values, rngs, strict=True)
        models, slopes, linear_predictors = zip(*(self._drawn_on(table, rng) for table, rng in by_draw), strict=True)
        return _DrawnModel(
            models[0].log_likelihood_at,
            np.stack(slopes, axis=1),
            self._dependents,
            values,
            np.stack(linear_predictors, axis=1),
        )

    def _drawn_on(self, values: Floats, rng: np.random.Generator) -> tuple[OutcomeModel, Floats, Floats]:
        """One draw's model, its slopes for the design's columns before they are scaled, and its linear predictors."""
        design, known = self._design, self._known
        completed = values[:, : len(self._cohort_columns)].copy("F")
        compute_derived(completed, self._cohort_columns, self._gaps)
        x, y = design.matrix(Completed(completed)), self._y[known]
        x = x if known.all() else x.T.compress(known, axis=1).T  # still by column, as the fit wants it
        related, whitening = self._related, _whitening(x[:, self._related])
        x[:, related] = x[:, related] @ whitening
        self._last = self._outcome.fit(x, y, design.names, PRIOR_PRECISION, self._last)
        # Maximum likelihood overstates effects by about coefficients / rows, and the mean of a posterior by as much
        # again. Imputations would pass that on to an analysis that has the same bias of its own.
        model = self._last.shrunk(len(x) / (len(x) + 2 * x.shape[1]), x, y).drawn(rng, x, y)

        slopes = model.coefficients.copy()
        linear_predictors = np.zeros((len(slopes), len(values)))
        linear_predictors[:, known] = model.linear_predictors(x, y)
        slopes[:, related] = slopes[:, related] @ whitening.T
        return model, slopes / design.scale, linear_predictors


class _DependentTerms:
    """The model's terms that change with one incomplete column: its own, and those of columns derived from it."""

    def __init__(self, table: TrainingTable, design: Design, j: int, y: Floats, known: Bools) -> None:
        self.rows = table.gaps[j]
        self.with_outcome = slice(None) if known[self.rows].all() else np.flatnonzero(known[self.rows])
        """The places among `rows` of those whose outcome is known."""
        self.y = y[self.rows][self.with_outcome]
        derived = [k for k in table.gaps if table.columns[k].derived and j in with_parts(table.columns, [k])]
        self._terms = sorted(design.columns_of([j, *derived]))
        sources = frozenset([j]).union(*(design.sources[i] for i in self._terms))
        places = sorted(with_parts(table.columns, sources))
        self._places, self._own_place = np.array(places), places.index(j)
        self._columns = [table.columns[k] for k in places]
        self._gaps = np.isnan(table.values[self.rows[:, None], self._places])
        self._products = design.part(self._terms, places)

    def changes(self, values: Floats, candidates: Floats, slopes: Floats) -> Floats:
        """What each candidate adds to the first one's linear predictors, by predictor, candidate, draw and gap."""
        stacked = Completed(self._tables(values, candidates).reshape(candidates.size, -1))
        sums = np.zeros((len(slopes), *candidates.shape))
        for i, bases in zip(self._terms, self._products, strict=True):
            sums += slopes[:, None, :, i, None] * product_of(bases, stacked).reshape(candidates.shape)
        return sums - sums[:, :1]

    def _tables(self, values: Floats, candidates: Floats) -> Floats:
        """The columns that the terms need, with each candidate in place. Shape (candidates, draws, gaps, columns)."""
        if len(self._columns) == 1:
            return candidates[..., None]
        tables = values[:, self.rows[:, None], self._places][None].repeat(len(candidates), axis=0)
        tables[..., self._own_place] = candidates
        compute_derived(tables, self._columns, self._gaps)
        return tables


@dataclass(frozen=True, eq=False)
class _DrawnModel:
    """It keeps the rows' linear predictors, so a column's draw costs its own few terms, however wide the model is."""

    log_likelihood_at: Callable[[Floats, Floats], Floats]
    slopes: Floats
    """By linear predictor, draw and column of the design, before that is scaled."""
    dependents: Mapping[int, _DependentTerms]
    values: Floats
    """By draw, row and column."""
    linear_predictors: Floats
    """By linear predictor, draw and row."""

    def choose(self, j: int, candidates: Floats, rngs: Generators) -> Ints:
        terms = self.dependents[j]
        rows, informed = terms.rows, terms.with_outcome
        tried = terms.changes(self.values, candidates, self.slopes)
        tried += self.linear_predictors.take(rows, axis=2)[:, None]
        log_weights = np.zeros(candidates.shape)
        log_weights[..., informed] = self.log_likelihood_at(tried[..., informed], terms.y)
        chosen = _in_proportion(log_weights, rngs)
        self.values[:, rows, j] = candidates.take(chosen)
        self.linear_predictors[..., rows] = tried.reshape(len(tried), -1).take(chosen, axis=1)
        return chosen

    def put(self, j: int, cells: Floats) -> None:
        if j in self.dependents:  # the outcome's own columns are in no term
            terms = self.dependents[j]
            before_and_after = np.array([self.values[:, terms.rows, j], cells])
            self.linear_predictors[..., terms.rows] += terms.changes(self.values, before_and_after, self.slopes)[:, 1]
            self.values[:, terms.rows, j] = cells


def _in_proportion(log_weights: Floats, rngs: Generators) -> Ints:
    """A candidate by draw and gap, in proportion to the weights, as its place in the flattened `log_weights`.

    That is the one with the largest sum of log weight and Gumbel noise.
    """
    candidates, draws, gaps = log_weights.shape
    chances = np.array([rng.random((candidates, gaps)) for rng in rngs])
    gumbel = -np.log(-np.log(1 - chances))  # what `rng.gumbel` gives, several times as quickly
    choices = (log_weights + gumbel.swapaxes(0, 1)).argmax(axis=0)
    return choices * (draws * gaps) + np.arange(draws * gaps).reshape(draws, gaps)


def _whitening(x: Floats) -> Floats:
    """The matrix that makes these columns uncorrelated, with an SD of 1, so that the prior suits any origin or unit.

    A product such as age x pressure is nearly a sum of its factors. Its coefficient is then large, as are theirs.
    """
    centred = x - x.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
    return axes / np.sqrt(np.where(variances > 1e-10, variances, 1.0)) @ axes.T


def with_outcome(table: TrainingTable, outcome: Outcome, y: Floats, terms: Sequence[Term]) -> TrainingTable:
    """The table, followed by what imputers may see of the outcome. With `terms`, `mice` draws to agree with them."""
    shown = list(outcome.for_imputers(y))
    if not shown:
        return table
    return TrainingTable(
        (*table.columns, *(column for column, _ in shown)),
        np.column_stack([table.values, *(cells for _, cells in shown)]),
        seed_for(table.seed, "y"),
        table.tuned,
        table.parameters,
        table.min_cell,
        table.transformed,
        CompatibleModel(table, outcome, y, terms, len(shown)) if terms else None,
        table.log_scale,
    )


def is_additive_and_straight(terms: Sequence[Term]) -> bool:
    """Whether the formula has no interaction, curve or transformation."""
    return all(len(term) == 1 and not term[0].steps for term in terms)


@dataclass(frozen=True, eq=False)
class AnalysisDraws:
    tables: Floats
    """Shape (draws, rows, columns)."""
    history: History | None
    """None for a method that keeps none."""
    notes: frozenset[str]


@one_thread()
def draws_for_analysis(
    columns: Sequence[Column],
    values: Floats,
    outcome: Outcome | None = None,
    y: Floats | None = None,
    terms: Sequence[Term] = (),
    *,
    method: str = FOR_ANALYSIS,
    parameters: Mapping[str, Mapping[str, Any]] | None = None,
    seed: int = 1,
    log_scale: bool = True,
) -> AnalysisDraws:
    """Draws of every incomplete column, for regressions on this cohort. They use the outcome: never test on them.

    `terms` is the formula of the analysis, also where it is only a sum of the predictors.
    """
    # An analysis looks back on the whole study, so a later visit may inform an earlier one.
    at_once = [replace(column, visit=0) for column in columns]
    table = plain = TrainingTable(
        at_once, values, seed_for(seed, "analysis"), parameters=parameters, log_scale=log_scale
    )
    if outcome and y is not None and METHODS[method].uses_outcome(apparent=False):
        table = with_outcome(table, outcome, y, terms)
    fit = METHODS[method].fit(table)
    history = fit.history()
    tables = np.empty((fit.draws, *values.shape))
    for own, draw in zip(tables, fit.training(), strict=True):
        own[:] = draw.values[:, : len(columns)]
    table.shared.clear()  # the fit refers back to its table, and would last until a collection
    return AnalysisDraws(tables, history and history.of(range(len(columns))), frozenset(fit.notes | plain.notes))
