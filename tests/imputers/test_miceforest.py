import pickle

import numpy as np
import pytest

from decision_eval.columns import Column
from decision_eval.imputers.miceforest import MiceForest
from decision_eval.imputers.table import TrainingTable
from decision_eval.seeds import row_keys

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = [Column("a [mg/l]", "continuous"), Column('b {"x"}', "continuous"), Column("c", "continuous")]
YES_NO = ("no", "yes")
MIXED = [
    Column("age", "continuous"),
    Column("sex", "binary", YES_NO),
    Column("site", "nominal", tuple("abcde")),
    Column("grade", "ordinal", tuple("123")),
]


def mixed(n, seed):
    rng = np.random.default_rng(seed)
    age = rng.normal(size=n)
    site = rng.choice([0, 2, 3], n)
    values = np.column_stack([age, age + rng.normal(size=n) > 0, site, np.digitize(age, [-1, 1])])
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def forests(columns, values, seed=0, draws=1, **settings):
    return MiceForest(TrainingTable(columns, np.array(values, dtype=float), seed), draws=draws, **settings)


def trained(fit):
    return np.array([draw.values for draw in fit.training()])


def filled_by(fit, new, keys=None):
    imputer = pickle.loads(pickle.dumps(fit.for_new_patients(np.flatnonzero(np.isnan(new).any(axis=0)).tolist())))
    return np.array([draw.values for draw in imputer.fill(new, row_keys(new) if keys is None else keys)])


@pytest.fixture(scope="module")
def fitted():
    values = mixed(120, 0)
    imputer = forests(MIXED, values, 2**62, draws=2, iterations=2)
    return imputer, values, trained(imputer)


def test_gaps_get_observed_values_and_the_rest_is_untouched(fitted):
    imputer, values, completed = fitted
    new = mixed(40, 1)
    for given, filled in [(values, completed), (new, filled_by(imputer, new))]:
        assert filled.shape == (2, *given.shape)
        assert (filled[0] != filled[1]).any()
        assert (filled == given)[:, ~np.isnan(given)].all()
        for j, gaps in enumerate(np.isnan(given).T):
            assert np.isin(filled[:, gaps, j], values[:, j]).all()


def test_a_new_row_does_not_depend_on_other_rows_or_calls(fitted):
    imputer, new = fitted[0], mixed(30, 2)
    keys = row_keys(new)
    together = filled_by(imputer, new, keys)
    np.testing.assert_array_equal(filled_by(imputer, new[::-1], keys[::-1]), together[:, ::-1])
    for row in range(10):
        np.testing.assert_array_equal(filled_by(imputer, new[[row]], keys[[row]]), together[:, [row]])
    assert filled_by(imputer, new[:0], keys[:0]).shape == (2, 0, 4)


def test_the_seed_fixes_each_draw(fitted):
    _, values, completed = fitted
    np.testing.assert_array_equal(trained(forests(MIXED, values, 2**62, draws=1, iterations=2))[0], completed[0])
    assert (trained(forests(MIXED, values, 1, draws=1, iterations=2))[0] != completed[0]).any()


@pytest.mark.parametrize("early_gap", [False, True])
def test_rows_beyond_256_train_and_donate(early_gap):
    values = np.tile(np.arange(600.0)[:, None], 2)
    values[3, 1] = np.nan if early_gap else 3
    imputer = forests(NUMBERS[:2], values)
    new = np.array([[500.0, np.nan]])
    assert filled_by(imputer, new)[0, 0, 1] == pytest.approx(500, abs=15)


def test_columns_complete_in_training_are_filled_alike_in_any_order():
    values = np.random.default_rng(0).normal(size=(60, 3))
    new = np.where(np.eye(3), np.nan, values[:3])
    first, second = (forests(NUMBERS, values) for _ in range(2))
    filled_by(second, new[2:], row_keys(new[2:]))
    filled = filled_by(first, new)
    assert np.isfinite(filled).all()
    np.testing.assert_array_equal(filled, filled_by(second, new))


def test_a_rare_level_does_not_break_matching():
    x = np.arange(1200.0)
    values = np.column_stack([x, np.where(x > 600, 1.0, 0.0)])
    values[-1, 1], values[5:500:10, 1] = 4, np.nan
    assert (trained(forests([MIXED[0], MIXED[2]], values, 0, draws=1))[0, 5:500:10, 1] == 0).all()


def test_tied_patients_draw_on_all_their_donors():
    group = np.repeat([0.0, 1.0], 1000)
    values = np.column_stack([group, np.tile(np.arange(1000) < 300, 2)])
    values[::2, 1] = np.nan
    completed = trained(forests([MIXED[1], MIXED[1]], values, 0, draws=1))
    assert completed[0, ::2, 1].mean() == pytest.approx(0.3, abs=0.045)  # 3 binomial SEs


def test_two_gaps_in_a_row_keep_their_correlation():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 1)) + 0.2 * rng.normal(size=(400, 2))
    values[:100] = np.nan
    imputer = forests(NUMBERS[:2], values)
    assert np.corrcoef(trained(imputer)[0, :100].T)[0, 1] > 0.85
    assert np.corrcoef(filled_by(imputer, values[:100], np.arange(100, dtype=np.uint64))[0].T)[0, 1] > 0.85


def test_a_column_is_not_filled_from_a_later_visit():
    rng = np.random.default_rng(0)
    values = np.tile(rng.normal(size=(300, 1)), 3)
    truth = values[:, 0].copy()
    values[:100, 0], values[100:150, 2] = np.nan, np.nan
    imputer = forests([Column(f"y{v}", "continuous", visit=v) for v in range(3)], values, iterations=2)
    for table in trained(imputer)[0], filled_by(imputer, values, row_keys(values))[0]:
        assert abs(np.corrcoef(table[:100, 0], truth[:100])[0, 1]) < 0.3
        assert np.corrcoef(table[100:150, 2], truth[100:150])[0, 1] > 0.9


@pytest.mark.parametrize(
    "values",
    [
        [[1, 5, 0], [1, np.nan, 0], [np.nan, 7, 0]],
        [[1, 5, 2], [2, np.nan, 3], [np.nan, 7, np.nan]],
        [[1, 5, 2], [2, 6, 3]],
        [[1, np.nan, 2], [2, np.nan, 3], [3, 7, 4]],
        [[0, 1, 0]] * 20 + [[1, 2, 0], [0, np.nan, 0]],
    ],
)
def test_tiny_and_constant_tables_are_completed(values):
    imputer = forests(NUMBERS, values)
    assert np.isfinite(trained(imputer)).all()
    assert np.isfinite(filled_by(imputer, np.full((1, 3), np.nan), np.zeros(1, dtype=np.uint64))).all()
