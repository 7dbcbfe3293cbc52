import numpy as np
import pytest
import statsmodels.api as sm

from decision_eval.columns import Column
from decision_eval.imputers.cross_products import CrossProducts
from decision_eval.imputers.features import Features

COLUMNS = (Column("y", "continuous"), Column("site", "nominal", tuple("abc")), Column("a", "continuous"))
GAPS = np.arange(0, 40, 4)
SEEN = np.setdiff1d(np.arange(40), GAPS)


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    a = rng.normal(50, 10, 40)
    return np.column_stack([1000 + a + rng.normal(0, 5, 40), np.arange(40) % 3, a])


def products_of(values, columns=COLUMNS):
    features = Features.of(columns, values)
    return CrossProducts(features, features.encode(values)[None])


def put(products, rows, j, cells):
    products.write(rows, j, products.features.of_values(j, cells[None]))


def fitted(products, j=0, scores=None):
    used = products.used(products.features.inputs(j))
    return products.solve(products.without([GAPS]), products.response(j, scores), used)


def design(values):
    return np.column_stack([np.eye(3)[values[:, 1].astype(int)], values[:, 2]])


def test_after_changes_to_other_columns_the_fit_is_least_squares_on_the_observed_rows(values):
    products, rows = products_of(values), np.arange(5, 15)
    for j, cells in [(1, rows % 2.0), (2, rows * 7.0), (0, rows * 90.0)]:
        put(products, rows, j, cells)
        values[rows, j] = cells
    expected, fit = sm.OLS(values[SEEN, 0], design(values)[SEEN]).fit(), fitted(products)
    np.testing.assert_allclose(products.x[0] @ fit.coef[0], expected.predict(design(values)), rtol=1e-7)
    assert fit.residual_squares == pytest.approx(expected.ssr)


def test_levels_are_regressed_by_their_scores(values):
    products, scores, others = products_of(values), np.array([5.0, 1.0, 2.0]), sm.add_constant(values[:, [0, 2]])
    expected = sm.OLS(scores[values[SEEN, 1].astype(int)], others[SEEN]).fit().predict(others)
    np.testing.assert_allclose(products.x[0] @ fitted(products, 1, scores).coef[0], expected, rtol=1e-6)


def test_draws_have_the_posterior_s_spread_even_beside_features_that_only_the_gaps_tell_apart(values):
    only_in_gaps = np.isin(np.arange(40), GAPS[:2])
    padded = np.column_stack([values, only_in_gaps, values[:, 2] + 1e-3 * only_in_gaps])
    products = products_of(padded, (*COLUMNS, Column("rare", "continuous"), Column("copy", "continuous")))
    means = fitted(products).drawn([np.random.default_rng(0)] * 4000)[0] @ products.x[0, GAPS].T
    expected = sm.OLS(values[SEEN, 0], design(values)[SEEN]).fit().get_prediction(design(values)[GAPS])
    # Student's t with 26 degrees of freedom. An SD from 4,000 draws has an error of 1.2%.
    np.testing.assert_allclose(means.std(axis=0), expected.se_mean * (26 / 24) ** 0.5, rtol=0.04)
    np.testing.assert_allclose(means.mean(axis=0), expected.predicted_mean, atol=0.15)


def test_regressions_that_follow_each_other_stay_least_squares_beside_copies_and_constants(values):
    """Each sweep takes every feature out of the factor and puts it in again, which must not pile up rounding."""
    rng = np.random.default_rng(1)
    padded = np.column_stack([values, values[:, 2], np.ones(40), rng.normal(size=40)])
    products = products_of(padded, (*COLUMNS, *(Column(name, "continuous") for name in ("copy", "constant", "b"))))
    for sweep in range(50):
        for j in (0, 5):
            others = np.column_stack([design(padded), padded[:, 5 - j]])
            used = products.used(products.features.inputs(j))
            fit, expected = products.solve_on_every_row(products.response(j), used), sm.OLS(padded[:, j], others).fit()
            np.testing.assert_allclose(products.x[0] @ fit.coef[0], expected.fittedvalues, atol=1e-5)
            assert fit.degrees_of_freedom[0] == expected.df_resid
            afresh = products.solve(products.total, products.response(j), used)
            drawn = [own.drawn([np.random.default_rng(sweep)])[0] @ products.x[0].T for own in (fit, afresh)]
            np.testing.assert_allclose(*drawn, atol=1e-5)
            padded[GAPS, j] += rng.normal(size=len(GAPS))
            put(products, GAPS, j, padded[GAPS, j])
        padded[GAPS, 1], padded[GAPS, 2:4] = rng.integers(3, size=len(GAPS)), rng.normal(50, 10, (len(GAPS), 1))
        for j in (1, 2, 3):
            put(products, GAPS, j, padded[GAPS, j])
