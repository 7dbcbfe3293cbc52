import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, softmax

from decision_eval.numerics.regression import fit_logistic, probabilities, with_intercept


def simulated(classes=2, n=400):
    rng = np.random.default_rng(classes)
    design = with_intercept(rng.normal(size=(n, 3)))
    eta = design @ rng.normal(size=(4, classes))
    return design, np.argmax(eta + rng.gumbel(size=eta.shape), axis=1).astype(float)


def test_logistic_coefficients_and_covariance_equal_statsmodels():
    design, y = simulated()
    fit, oracle = fit_logistic(design, y), sm.Logit(y, design).fit(disp=0)
    assert fit.converged
    np.testing.assert_allclose(fit.coef, oracle.params, atol=1e-9)
    np.testing.assert_allclose(np.linalg.inv(fit.information), oracle.cov_params(), atol=1e-6)
    np.testing.assert_allclose(probabilities(design, fit.coef)[:, 1], oracle.predict(), atol=1e-9)


def test_multinomial_coefficients_and_covariance_equal_statsmodels():
    design, y = simulated(4)
    fit, oracle = fit_logistic(design, y, 4), sm.MNLogit(y, design).fit(disp=0)
    assert fit.converged
    np.testing.assert_allclose(fit.coef, oracle.params.T, atol=1e-8)
    np.testing.assert_allclose(np.linalg.inv(fit.information), oracle.cov_params(), atol=1e-5)
    np.testing.assert_allclose(probabilities(design, fit.coef), oracle.predict(), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_weights_equal_repeated_rows(classes):
    design, y = simulated(classes)
    counts = np.arange(len(y)) % 4
    repeated = fit_logistic(np.repeat(design, counts, axis=0), np.repeat(y, counts), classes)
    np.testing.assert_allclose(fit_logistic(design, y, classes, weights=counts * 1.0).coef, repeated.coef, atol=1e-9)


def test_the_penalised_score_is_zero_at_the_fit():
    design, y = simulated(3)
    penalty = np.array([0.0, 1.0, 5.0, 50.0])
    coef = fit_logistic(design, y, 3, penalty).coef
    residual = np.eye(3)[y.astype(int)] - softmax(design @ np.vstack([np.zeros(4), coef]).T, axis=1)
    np.testing.assert_allclose(residual.T[1:] @ design, penalty * coef, atol=1e-8)


@pytest.mark.parametrize("start", [2.0, -3.0])
def test_a_poor_start_reaches_the_same_fit(start):
    design, y = simulated()
    fit = fit_logistic(design, y, start=np.full(4, start))
    assert fit.converged
    np.testing.assert_allclose(fit.coef, sm.Logit(y, design).fit(disp=0).params, atol=1e-8)


def test_separation_is_not_convergence_and_the_step_points_at_its_column():
    design, y = simulated()
    design = np.column_stack([design, (y == 1) & (np.arange(len(y)) < 30)])
    fit = fit_logistic(design, y)
    assert not fit.converged
    assert np.argmax(np.abs(fit.step)) == 4
    assert fit_logistic(design, y, penalty=0.01).converged


def test_complete_separation_converges_under_a_penalty_only():
    design = with_intercept(np.linspace(-2, 2, 20)[:, None])
    y = (design[:, 1] > 0) * 1.0
    assert not fit_logistic(design, y).converged
    fit = fit_logistic(design, y, penalty=np.array([0, 0.01]))
    assert fit.converged
    assert (y - expit(design @ fit.coef)) @ design[:, 1] == pytest.approx(0.01 * fit.coef[1])


@pytest.mark.parametrize("seed", range(10))
def test_collinear_columns_never_count_as_converged(seed):
    design, y = simulated()
    design = np.column_stack([design, design @ np.random.default_rng(seed).normal(size=4)])
    assert not fit_logistic(design, y).converged
    assert fit_logistic(design, y, penalty=0.01).converged


@pytest.mark.parametrize(("n", "exposed", "other_events"), [(1000, 3, 2), (1000, 30, 20), (4000, 30, 2)])
def test_a_rare_strong_predictor_is_not_mistaken_for_separation(n, exposed, other_events):
    rows = np.arange(n)
    design, y = with_intercept((rows < exposed)[:, None]), ((rows < exposed - 1) | (rows >= n - other_events)) * 1.0
    fit = fit_logistic(design, y, start=np.array([logit(y.mean()), 0]))
    assert fit.converged
    np.testing.assert_allclose(expit(np.cumsum(fit.coef)), [other_events / (n - exposed), 1 - 1 / exposed])


def test_one_far_outlier_is_not_mistaken_for_separation():
    design, y = simulated()
    without = fit_logistic(design[1:], y[1:])
    design[0, 1], y[0] = 1e5 * np.sign(without.coef[1]), 1
    fit = fit_logistic(design, y)
    assert fit.converged
    np.testing.assert_allclose(fit.coef, without.coef, atol=1e-6)


@pytest.mark.parametrize("penalty", [0.0, 0.16])
def test_a_wide_fit_that_reuses_its_curvature_ends_where_statsmodels_does(penalty):
    rng = np.random.default_rng(0)
    x, other = with_intercept(rng.normal(size=(600, 80))), with_intercept(rng.normal(size=(600, 80)))
    y = (rng.logistic(size=600) < x[:, 1] + x[:, 2]) * 1.0
    other[:, 3:], unrelated = x[:, 3:], 40 * np.eye(81)
    like = fit_logistic(other, y, penalty=penalty)
    model = sm.Logit(y, x)
    for start, information in ((None, None), (like.coef, like.information), (like.coef, unrelated / 1000)):
        fit = fit_logistic(x, y, penalty=penalty, start=start, start_information=information)
        assert fit.converged
        np.testing.assert_allclose(model.score(fit.coef), penalty * fit.coef, atol=1e-8)
        np.testing.assert_allclose(fit.information - penalty * np.eye(81), -model.hessian(fit.coef), atol=1e-3)


def test_a_wide_fit_still_finds_separation_and_its_cause():
    rng = np.random.default_rng(0)
    x, y = with_intercept(rng.normal(size=(900, 60))), rng.integers(0, 2, 900) * 1.0
    x[:, 7] = y * (np.arange(900) < 20)
    fit = fit_logistic(x, y)
    assert not fit.converged
    assert np.flatnonzero(np.abs(fit.step) >= 0.1 * np.abs(fit.step).max()).tolist() == [7]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fit_that_needs_no_variances_reaches_the_same_maximum(classes):
    rng = np.random.default_rng(0)
    design = with_intercept(rng.normal(size=(600, 40)) + rng.normal(size=(600, 1)))
    y = np.argmax(design[:, 1 : classes + 1] + rng.gumbel(size=(600, classes)), axis=1).astype(float)
    fit = fit_logistic(design, y, classes, tolerance=1e-3, exact_information=False)
    assert fit.converged
    oracle = sm.MNLogit(y, design).fit(disp=0).params.T
    np.testing.assert_allclose(np.atleast_2d(fit.coef), oracle, atol=1e-6)
