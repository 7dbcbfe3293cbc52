import numpy as np
import pytest
from scipy.special import softmax

from decision_eval.columns import Column
from decision_eval.imputers import multiple
from decision_eval.imputers.registry import METHODS
from decision_eval.imputers.table import TrainingTable
from decision_eval.seeds import row_keys, seed_for, seeds_for

NUMBERS = (Column("a", "continuous"), Column("b", "continuous"), Column("c", "continuous"))
both = pytest.mark.parametrize("method", ["mice", "mice-cart"])


def fit_of(method, values, columns=NUMBERS, **settings):
    return METHODS[method].fit(TrainingTable(columns, values, 0, parameters={method: {"draws": 2} | settings}))


def first_draws(fit, values):
    """Of the training rows, and of the same rows as new patients."""
    imputer = fit.for_new_patients(range(values.shape[1]))
    return next(fit.training()).values, next(
        imputer.fill(values, row_keys(values) + np.arange(len(values), dtype="u8"))
    ).values


@both
def test_two_gaps_in_a_row_keep_their_correlation(method):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 1)) * [1, 1, 0] + 0.3 * rng.normal(size=(600, 3))
    values[:150, :2] = np.nan
    for table in first_draws(fit_of(method, values), values):
        assert np.corrcoef(table[:150, :2].T)[0, 1] > 0.8


@both
def test_unordered_levels_keep_their_shares_in_each_group(method):
    rng = np.random.default_rng(0)
    group, shares = np.arange(6000) % 2, softmax([[0, 1, -1, 2], [1, -1, 1.5, 0]], axis=1)
    values = np.column_stack([(rng.random((6000, 1)) > shares[group].cumsum(axis=1)).sum(axis=1), group]) * 1.0
    values[:3000, 0] = np.nan
    columns = (Column("site", "nominal", tuple("abcd")), Column("sex", "binary", ("f", "m")))
    for table in first_draws(fit_of(method, values, columns), values):
        found = [np.bincount(table[g:3000:2, 0].astype(int)) / 1500 for g in (0, 1)]
        np.testing.assert_allclose(found, shares, atol=0.06)  # three standard errors of donors and draws together


def test_trees_follow_a_curve():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    values = np.column_stack([x**2 + 0.1 * rng.normal(size=600), x])
    values[:200, 0] = np.nan
    tree = next(fit_of("mice-cart", values, NUMBERS[:2]).training()).values
    assert np.corrcoef(tree[:200, 0], x[:200] ** 2)[0, 1] > 0.9
    assert np.isin(tree[:200, 0], values[200:, 0]).all()


@both
def test_a_column_is_not_filled_from_a_later_visit(method):
    truth = np.random.default_rng(0).normal(size=(300, 1)) * np.ones(3)
    values = truth.copy()
    values[:100, 0], values[100:150, 2] = np.nan, np.nan
    columns = [Column(f"y{v}", "continuous", visit=v) for v in range(3)]
    for table in first_draws(fit_of(method, values, columns), values):
        assert abs(np.corrcoef(table[:100, 0], truth[:100, 0])[0, 1]) < 0.3
        assert np.corrcoef(table[100:150, 2], truth[100:150, 0])[0, 1] > 0.9


@both
def test_the_history_ends_at_each_draw_s_mean_and_sd(method):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 1)) + rng.normal(size=(200, 3))
    values[:, 2] = np.exp(values[:, 2])
    values[:40, 0], values[30:50, 2] = np.nan, np.nan
    fit = fit_of(method, values, iterations=4)
    history = fit.history()
    assert history.columns == (0, 2) and history.means.shape == history.sds.shape == (2, 4, 2)
    assert len(np.unique(history.means)) == 16
    for draw, table in enumerate(fit.training()):
        imputed = table.values[:40, 0], table.values[30:50, 2]
        np.testing.assert_allclose(history.means[draw, -1], [cells.mean() for cells in imputed])
        np.testing.assert_allclose(history.sds[draw, -1], [cells.std(ddof=1) for cells in imputed])


def test_more_columns_than_patients_get_observed_values():
    values = np.random.default_rng(0).normal(size=(20, 30))
    values[np.arange(20), np.arange(20)] = np.nan
    columns = [Column(f"x{j}", "continuous") for j in range(30)]
    for table in first_draws(fit_of("mice", values, columns, iterations=2), values):
        assert np.isin(table, values).all()


@both
def test_the_draws_do_not_depend_on_how_chains_and_new_patients_are_grouped(method, monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(90, 1)) + rng.normal(size=(90, 3))
    values[:, 1], values[:, 2] = np.digitize(values[:, 1], [-1, 0, 1]), np.exp(values[:, 2])
    values[rng.random(values.shape) < 0.2] = np.nan
    columns = (NUMBERS[0], Column("site", "nominal", tuple("abcd")), NUMBERS[2])

    def draws():
        fit = fit_of(method, values, columns, draws=3, iterations=2)
        filled = fit.for_new_patients(range(3)).fill(values, row_keys(values))
        return [draw.values for draw in (*fit.training(), *filled)]

    together = draws()
    for numbers in (1000, 200):  # groups of two, and single chains with the new patients in three parts
        monkeypatch.setattr(multiple, "NUMBERS_AT_ONCE", numbers)
        np.testing.assert_array_equal(draws(), together)


def test_seeds_made_together_are_those_made_one_by_one():
    pairs = [(seed_for("a column"), draw) for draw in range(12)]
    assert seeds_for(pairs).tolist() == [seed_for(*pair) for pair in pairs]
