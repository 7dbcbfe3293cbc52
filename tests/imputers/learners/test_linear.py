import numpy as np
import pytest
import statsmodels.api as sm

from decision_eval.imputers.learners import linear as module
from decision_eval.imputers.learners.linear import linear
from tests.imputers.learners.learning import predicted, problem_of, simulated


def test_numbers_get_least_squares_whatever_is_collinear():
    x, y = simulated(200, coarse=True)
    padded = np.column_stack([x, x[:, 0] - x[:, 1], np.full(200, 0.1)])
    expected = sm.OLS(y, sm.add_constant(x)).fit().predict()
    np.testing.assert_allclose(predicted(linear(problem_of(padded, y)), padded), expected, rtol=1e-10)


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_get_maximum_likelihood_probabilities_but_for_the_light_penalty(classes):
    x, y = simulated(600, classes, coarse=True)
    x = x[:, 1:]
    expected = sm.MNLogit(y, sm.add_constant(x)).fit(disp=0).predict()
    np.testing.assert_allclose(predicted(linear(problem_of(x, y, classes), penalty=1e-9), x), expected, atol=1e-6)
    np.testing.assert_allclose(predicted(linear(problem_of(x, y, classes)), x), expected, atol=0.005)


def test_the_solver_for_many_classes_finds_newton_s_optimum(monkeypatch):
    x, y = simulated(500, 8, coarse=True)
    x = np.column_stack([x, x[:, 0]])
    newton = linear(problem_of(x, y, 8))
    monkeypatch.setattr(module, "NEWTON_COEFFICIENTS", 0)
    other = linear(problem_of(x, y, 8))
    assert newton.notes == other.notes == ()
    np.testing.assert_allclose(predicted(other, x), predicted(newton, x), atol=1e-3)


def test_separated_classes_converge_and_keep_their_share():
    x = np.linspace(-2, 2, 40)[:, None]
    model = linear(problem_of(x, x[:, 0] > 1, 2))
    risks = predicted(model, x)[:, 1]
    assert model.notes == ()
    assert ((risks > 0.5) == (x[:, 0] > 1)).all()
    assert risks.mean() == pytest.approx(0.25)
