from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.special import logit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from decision_eval.imputers.learners import svm as module
from decision_eval.imputers.learners import svm_kernel
from decision_eval.imputers.learners.radial_kernel import radial
from decision_eval.imputers.learners.svm import APPROXIMATE, UNCONVERGED, quantile_sigma, svm
from decision_eval.imputers.sample import Sample
from tests.imputers.learners.learning import error, predicted, problem_of, simulated

with_repeats = pytest.mark.parametrize("coarse", [False, True])


def test_the_kernel_is_right_to_single_precision():
    x = simulated(100)[0]
    np.testing.assert_allclose(radial(x, x[:33], 2.0), rbf_kernel(x, x[:33], gamma=2.0), atol=1e-6)


@with_repeats
@pytest.mark.parametrize("cost", [0.25, 32])
def test_two_classes_get_libsvm_s_decisions(coarse, cost):
    x, y = simulated(400, 2, coarse=coarse)
    decisions = logit(predicted(svm(problem_of(x, y, 2), cost=cost, sigma=0.3), x)[:, 1])
    np.testing.assert_allclose(decisions, SVC(C=cost, gamma=0.3, tol=1e-6).fit(x, y).decision_function(x), atol=0.02)


@with_repeats
def test_more_classes_get_libsvm_s_votes(coarse):
    x, y = simulated(400, 4, coarse=coarse)
    scores = 4 * predicted(svm(problem_of(x, y, 4), sigma=0.3), x) - 0.5
    assert np.isclose(scores, SVC(gamma=0.3).fit(x, y).decision_function(x), atol=0.01).mean() > 0.99


@with_repeats
def test_numbers_get_libsvm_s_regression_at_its_default_settings(coarse):
    x, y = simulated(400, coarse=coarse)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    expected = SVR(tol=1e-6).fit(x, (y - y.mean()) / y.std()).predict(x)
    np.testing.assert_allclose((predicted(svm(problem_of(x, y)), x) - y.mean()) / y.std(), expected, atol=0.01)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_approximation_is_declared_and_about_as_accurate(classes, monkeypatch):
    x, y = simulated(5000, classes)
    approximate = svm(problem_of(x[:2100], y[:2100], classes))
    monkeypatch.setattr(module, "EXACT_ROWS", 2100)
    exact = svm(problem_of(x[:2100], y[:2100], classes))
    assert (approximate.notes, exact.notes) == ((APPROXIMATE,), ())
    assert error(predicted(approximate, x[2100:]), y[2100:]) < 1.03 * error(predicted(exact, x[2100:]), y[2100:])


def test_repeated_rows_do_not_count_towards_the_approximation():
    assert svm(problem_of(*simulated(5000, 2, coarse=True), 2)).notes == ()


def test_a_solver_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr(svm_kernel, "MAX_STEPS", 3)
    assert svm(problem_of(*simulated(50))).notes == (UNCONVERGED,)


def test_the_tuned_sigma_comes_from_the_quantiles_of_pairwise_distances():
    x, y = simulated(300, 2)
    expected = np.mean(1 / np.quantile(pdist(x, "sqeuclidean"), [0.1, 0.9]))
    assert quantile_sigma(Sample.of(x, y, 2), 1) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("near", "start"), [(0.0, [-3, -2, 4, 1, 0]), (np.array([0, 0, 9, -2, 7]), [-3, 5, 4, 1, 2])])
def test_rows_with_equal_features_start_opposed_and_keep_their_sum(near, start):
    dual = svm_kernel.Dual.of_numbers(np.array([1.0, 2, 3, 4, 0]), np.array([3.0, 5, 4, 1, 2]), 0.1, near)
    groups = svm_kernel.equal_rows(np.array([[7.0], [7], [7], [7], [8]]))
    assert dual.opposed_start(groups).tolist() == start


@pytest.mark.parametrize("classes", [0, 2])
def test_a_registry_of_few_distinct_rows_reaches_the_exact_solver_s_answer(classes, monkeypatch):
    """Two million patients share 500 sets of features. From a start at zero, the linear solver runs out of passes."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(500, 2))
    x, y = points.repeat(2, axis=0), np.tile([0.0, 1.0], 500)
    sample = Sample(x, y, np.where(y == (x[:, 0] > 0), 2003, 2000), classes)
    exact = module.Machine(sample, 0, cost=1.0, sigma=0.5, epsilon=0.1)
    monkeypatch.setattr(module, "EXACT_ROWS", 500)
    approximate = module.Machine(replace(sample), 0, cost=1.0, sigma=0.5, epsilon=0.1)
    assert approximate.notes == (APPROXIMATE,)
    assert np.median(np.abs(approximate.scores(points) - exact.scores(points))) < 0.05
