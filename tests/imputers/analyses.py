"""Synthetic cohorts with known coefficients, and the pooled regression on their draws."""

import numpy as np
from scipy.special import expit, stdtrit

from decision_eval.columns import Column
from decision_eval.imputers.base import Completed
from decision_eval.numerics.rubin import degrees_of_freedom, rubin
from decision_eval.outcomes import Binary, TimeToEvent
from decision_eval.pipeline.compatible import draws_for_analysis
from decision_eval.pipeline.design import Design
from decision_eval.pipeline.formula import parse

COLUMNS = (Column("x", "continuous"), Column("z", "continuous"), Column("arm", "binary", ("control", "treated")))
DEAD = Binary("dead", "1")
EFFECTS = {
    "main effect": ("z + arm + x", lambda x, arm: x, 1.0),
    "interaction": ("z + x*arm", lambda x, arm: x * arm, 1.0),
    "squared term": ("z + arm + poly(x, 2)", lambda x, arm: x**2, 0.5),
}
"""A formula, its last term, and that term's coefficient."""


def cohort(effect, n, seed, censored=False):
    """A third of x is missing, more often after an event and where z is high."""
    rng = np.random.default_rng([seed, n])
    z, arm = rng.normal(size=n), rng.integers(2, size=n)
    x = 0.5 * z + 0.75**0.5 * rng.normal(size=n)
    _, term, truth = EFFECTS[effect]
    eta = -0.8 + 0.4 * z + 0.4 * arm + truth * term(x, arm) + (effect != "main effect") * 0.3 * x
    if censored:
        outcome, time, end = TimeToEvent("dead", "1", "years", 3.0), rng.exponential(np.exp(-eta)), rng.uniform(0, 6, n)
        y = outcome.pack(np.minimum(time, end), (time < end) * 1)
    else:
        outcome, y = DEAD, (rng.random(n) < expit(eta)) * 1.0
    x[rng.random(n) < expit(-1.2 + outcome.events(y) + 0.5 * z)] = np.nan
    return np.column_stack([x, z, arm]), outcome, y


def pooled(tables, columns, values, outcome, y, formula):
    """By term after the intercept: the estimate, its standard error, and the half-width of its 95% interval."""
    design = Design.learn(columns, parse(formula), values)
    fits = [outcome.fit(design.matrix(Completed(table)), y, design.names).estimates() for table in tables]
    estimate, variance, share = rubin(*np.array(fits).transpose(1, 0, 2)[..., 1:])
    estimate, se = estimate / design.scale[1:], np.sqrt(variance) / design.scale[1:]
    return estimate, se, se * stdtrit(degrees_of_freedom(len(tables), share, len(y) - len(design.names)), 0.975)


def analysed(columns, values, outcome, y, formula, **options):
    draws = draws_for_analysis(columns, values, outcome, y, parse(formula), **options)
    return pooled(draws.tables, columns, values, outcome, y, formula)
