import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.neural_network import MLPClassifier, MLPRegressor

from decision_eval.imputers.learners.network import network
from tests.imputers.learners.learning import predicted, problem_of, simulated


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_scikit_learn_started_from_the_fit_stays_there(classes):
    x, y = simulated(700, classes, features=6, coarse=True)
    model = network(problem_of(x, y, classes), size=3, decay=0.5, iterations=2000)
    goal = y if classes else (y - y.mean()) / y.std()
    # scikit-learn halves both the penalty and the squared error.
    kind, alpha = (MLPClassifier, 1.0) if classes else (MLPRegressor, 0.5)
    oracle = kind(hidden_layer_sizes=(3,), activation="logistic", solver="lbfgs", alpha=alpha, warm_start=True, tol=1e9)
    oracle.fit(x, goal)
    oracle.coefs_ = [layer[:, :-1].T.copy() for layer in (model.hidden, model.output)]
    oracle.intercepts_ = [layer[:, -1].copy() for layer in (model.hidden, model.output)]
    oracle.set_params(tol=1e-7, max_iter=5000).fit(x, goal)
    if classes:
        np.testing.assert_allclose(predicted(model, x), oracle.predict_proba(x), atol=0.005)
    else:
        np.testing.assert_allclose((predicted(model, x) - y.mean()) / y.std(), oracle.predict(x), atol=0.005)


def test_a_bounded_score_gets_softplus_units_at_a_minimum_of_the_stated_loss():
    x, y = simulated(200)
    model = network(problem_of(x, y, bounds=(0, 100)), size=3, iterations=2000)

    def loss(weights):
        first, second = weights[:15].reshape(3, 5), weights[15:]
        fitted = np.log1p(np.exp(x @ first[:, :4].T + first[:, 4])) @ second[:3] + second[3]
        return np.sum((fitted - (y - y.mean()) / y.std()) ** 2) + np.sum(first[:, :4] ** 2) + np.sum(second[:3] ** 2)

    weights = np.r_[model.hidden.ravel(), model.output.ravel()]
    assert np.abs(approx_fprime(weights, loss)).max() < 0.1 < 10 < np.abs(approx_fprime(1.1 * weights, loss)).max()


def test_separated_classes_without_decay_stay_finite():
    x = np.linspace(-3, 3, 50)[:, None]
    scores = predicted(network(problem_of(x, x[:, 0] > 0, 2), decay=0), x)
    np.testing.assert_allclose(scores[:, 1], x[:, 0] > 0, atol=0.01)
