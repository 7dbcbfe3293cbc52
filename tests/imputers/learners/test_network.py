import json
import pickle
import shutil
import subprocess
from dataclasses import asdict

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.neural_network import MLPClassifier, MLPRegressor

from decision_eval.imputers.learners.network import network
from tests.imputers.learners.learning import predicted, problem_of, simulated


def weights_of(model, y, classes=0):
    """Each layer with its biases last, as it was trained: one unit for two classes, a number standardised."""
    layers, (centre, scale) = model.for_prediction(), (0, 1) if classes else (y.mean(), y.std())
    output = np.column_stack([layers.output.coef, layers.output.intercept - centre]) / scale
    return np.column_stack([layers.coef, layers.intercept]), output[1:] if classes == 2 else output


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_scikit_learn_started_from_the_fit_stays_there(classes):
    x, y = simulated(700, classes, features=6, coarse=True)
    model = network(problem_of(x, y, classes), size=3, decay=0.5, iterations=2000)
    goal = y if classes else (y - y.mean()) / y.std()
    # scikit-learn halves both the penalty and the squared error.
    kind, alpha = (MLPClassifier, 1.0) if classes else (MLPRegressor, 0.5)
    oracle = kind(hidden_layer_sizes=(3,), activation="logistic", solver="lbfgs", alpha=alpha, warm_start=True, tol=1e9)
    oracle.fit(x, goal)
    oracle.coefs_ = [layer[:, :-1].T.copy() for layer in weights_of(model, y, classes)]
    oracle.intercepts_ = [layer[:, -1].copy() for layer in weights_of(model, y, classes)]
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

    weights = np.concatenate([layer.ravel() for layer in weights_of(model, y)])
    assert np.abs(approx_fprime(weights, loss)).max() < 0.1 < 10 < np.abs(approx_fprime(1.1 * weights, loss)).max()


def test_separated_classes_without_decay_stay_finite():
    x = np.linspace(-3, 3, 50)[:, None]
    scores = predicted(network(problem_of(x, x[:, 0] > 0, 2), decay=0), x)
    np.testing.assert_allclose(scores[:, 1], x[:, 0] > 0, atol=0.01)


IN_JAVASCRIPT = """
const [net, rows] = JSON.parse(require("fs").readFileSync(0));
const layer = (l, x) => l.coef.map((row, i) => row.reduce((sum, w, j) => sum + w * x[j], l.intercept[i]));
const unit = v => net.activation == "softplus" ? Math.log1p(Math.exp(v)) : 1 / (1 + Math.exp(-v));
const shares = e => e.map(v => v / e.reduce((a, b) => a + b));
const outputs = rows.map(x => layer(net.output, layer(net, x).map(unit)));
console.log(JSON.stringify(outputs.map(out => out.length == 1 ? out[0] : shares(out.map(Math.exp)))));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(("classes", "bounds"), [(0, None), (0, (0, 100)), (2, None), (3, None)])
def test_what_is_kept_goes_through_json_and_predicts_the_same_in_javascript(classes, bounds):
    x, y = simulated(200, classes)
    model = network(problem_of(x, y, classes, bounds))
    text = json.dumps([asdict(model.for_prediction()), x], default=np.ndarray.tolist)
    printed = subprocess.run(["node", "-e", IN_JAVASCRIPT], input=text, capture_output=True, text=True, check=True)
    np.testing.assert_allclose(json.loads(printed.stdout), predicted(model, x), rtol=0, atol=1e-9)


def test_what_is_kept_is_the_same_size_for_500_patients_as_for_50_000():
    small, large = (network(problem_of(*simulated(n)), iterations=5).for_prediction() for n in (500, 50_000))
    assert len(pickle.dumps(small)) == len(pickle.dumps(large))
