"""An imputer for new patients is its parameters."""

import gc
import pickle

import numpy as np
import pytest

from decision_eval.columns import Column
from decision_eval.imputers.base import MethodFit
from decision_eval.imputers.problem import Problem
from decision_eval.imputers.registry import METHODS
from decision_eval.imputers.table import TrainingTable
from decision_eval.seeds import row_keys

COLUMNS = (
    Column("age", "continuous"),
    Column("site", "nominal", ("a", "b", "c")),
    Column("before", "continuous", bounds=(0, 21), score="s"),
    Column("after", "continuous", bounds=(0, 21), visit=1, score="s"),
)
LIGHT = {"miceforest": {"draws": 1, "iterations": 1}, "mice-cart": {"draws": 2}}
FILLING = [name for name, method in METHODS.items() if method.fills and "pymc" not in method.needs]


def patients(n, seed=0):
    rng = np.random.default_rng(seed)
    values = (rng.normal(10, 3, (n, 1)) + rng.normal(0, 2, (n, 4))).clip(0, 21)
    values[:, 1] = rng.integers(3, size=n)
    values[:, 2:][rng.random((n, 2)) < 0.3] = np.nan
    return values


def fit_of(name, n):
    return METHODS[name].fit(TrainingTable(COLUMNS, patients(n), 1, parameters=LIGHT))


@pytest.mark.parametrize("name", ["mode", "locf", "expected", "lr", "nn"])
def test_it_is_the_same_size_for_500_patients_as_for_50_000(name):
    small, large = (len(pickle.dumps(fit_of(name, n).for_new_patients([2, 3]))) for n in (500, 50_000))
    assert small == large < 5000


@pytest.mark.parametrize("name", FILLING)
def test_it_cannot_reach_the_training_table_and_fills_alike_whatever_else_may_be_missing(name):
    new = patients(20, seed=1)
    new[:, 2] = 7.0
    narrow, wide = (fit_of(name, 60).for_new_patients(may_lack) for may_lack in ([3], [2, 3]))
    for one, other in zip(narrow.fill(new, row_keys(new)), wide.fill(new, row_keys(new)), strict=True):
        np.testing.assert_array_equal(one.values, other.values)
    reached, queue = set(), [wide]
    while queue:
        part = queue.pop()
        assert not isinstance(part, TrainingTable | MethodFit | Problem)
        if id(part) not in reached and not callable(part):
            reached.add(id(part))
            queue += gc.get_referents(part)


@pytest.mark.parametrize("name", ["mode", "lr", "mice"])
def test_a_gap_that_it_was_not_fitted_for_is_refused(name):
    new = np.array([[np.nan, 0, 5, 5]])
    with pytest.raises(ValueError, match="not fitted to fill 'age'"):
        list(fit_of(name, 60).for_new_patients([3]).fill(new, row_keys(new)))
