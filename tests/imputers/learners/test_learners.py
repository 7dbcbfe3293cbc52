"""What every column learner promises."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError, validate_call

from decision_eval.imputers.learners import boosting, forest, linear, neighbours, network, stack, svm
from tests.imputers.learners.learning import error, predicted, problem_of, simulated

LEARNERS = {
    "lr": linear.linear,
    "knn": neighbours.neighbours,
    "1nn": neighbours.nearest,
    "rf": forest.forest,
    "nn": network.network,
    "svm": svm.svm,
    "xgboost": boosting.xgboost,
    "lightgbm": boosting.lightgbm,
    "stack": stack.stack,
}
every_learner = pytest.mark.parametrize("name", LEARNERS)
every_kind = pytest.mark.parametrize("classes", [0, 2, 3])
pytestmark = pytest.mark.filterwarnings("error")


@every_learner
@every_kind
def test_it_beats_the_prediction_without_features(name, classes):
    x, y = simulated(900, classes)
    prediction = predicted(LEARNERS[name](problem_of(x[:400], y[:400], classes)), x[400:])
    assert prediction.shape == ((500, classes) if classes else (500,))
    assert error(prediction, y[400:]) < 0.8 * (1 - 1 / classes if classes else y.std())


@every_learner
@every_kind
@pytest.mark.parametrize("n", [150, 2300])
def test_a_row_gets_the_same_bits_alone_or_in_company_or_after_pickling(name, classes, n):
    x, y = simulated(n + 37, classes)
    model = LEARNERS[name](problem_of(x[37:], y[37:], classes, parameters={"rf": {"trees": 10}}))
    keys = np.arange(37, dtype=np.uint64)
    together = model.predict(x[:37], keys)
    alone = np.concatenate([model.predict(x[i : i + 1], keys[i : i + 1]) for i in range(37)])
    np.testing.assert_array_equal(alone, together)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(np.asfortranarray(x[:37]), keys), together)
    assert model.predict(x[:0], keys[:0]).shape == together[:0].shape


@every_learner
@every_kind
def test_neither_row_order_nor_earlier_methods_change_a_fit(name, classes):
    x, y = simulated(120, classes, coarse=True)
    used = problem_of(x[::-1], y[::-1], classes)
    for other in reversed(LEARNERS):
        used.fit(other, LEARNERS[other])
    fresh = LEARNERS[name](problem_of(x, y, classes))
    np.testing.assert_array_equal(predicted(used.fit(name, LEARNERS[name]), x), predicted(fresh, x))


@every_learner
@pytest.mark.parametrize(
    ("x", "y", "classes"),
    [
        ([[0.0], [1.0]], [0, 1], 2),
        ([[0.0], [1.0]], [3, 7], 0),
        ([[0.0]] * 6, [0, 0, 0, 0, 1, 2], 3),
        ([[0.0]] * 6, [1, 1, 1, 1, 1, 9], 0),
        (np.eye(5, 30), range(5), 5),
        (np.repeat(np.arange(8.0)[:, None], 3, axis=1), [0] * 7 + [1], 2),
    ],
    ids=["two classes", "two numbers", "constant classes", "constant numbers", "wide", "collinear and lone"],
)
def test_degenerate_tables_give_finite_answers(name, x, y, classes):
    x = np.array(x)
    model = LEARNERS[name](problem_of(x, list(y), classes))
    assert np.isfinite(predicted(model, np.vstack([x, x + 1e3]))).all()


@every_learner
def test_many_classes_are_told_apart(name):
    rng = np.random.default_rng(0)
    y = np.arange(480) % 40
    x = rng.normal(size=(40, 6))[y] + 0.1 * rng.normal(size=(480, 6))
    assert error(predicted(LEARNERS[name](problem_of(x[:400], y[:400], 40)), x[400:]), y[400:]) < 0.2


@every_learner
@pytest.mark.parametrize("unit", [2.0**-40, 2.0**40])
def test_a_number_s_unit_does_not_matter(name, unit):
    x, y = simulated(80)
    plain, scaled = (predicted(LEARNERS[name](problem_of(x, y * u)), x) for u in (1, unit))
    np.testing.assert_allclose(scaled / unit, plain, rtol=1e-9)


@pytest.mark.parametrize("name", ["rf", "nn", "svm", "xgboost", "lightgbm", "stack"])
@pytest.mark.parametrize(("classes", "bounds"), [(2, None), (0, (0, 100))])
def test_the_chosen_settings_reproduce_a_tuned_fit(name, classes, bounds):
    x, y = simulated(40, classes, features=2, coarse=True)
    first_stage = {"nn": {"size": 2}}
    tuned = problem_of(x, y, classes, bounds, tuned=True, parameters=first_stage)
    names = [*stack.FIRST_STAGE, name] if name == "stack" else [name]
    chosen = {n: first_stage.get(n, {}) | dict(tuned.fit(n, LEARNERS[n]).chosen) for n in names}
    again = problem_of(x, y, classes, bounds, parameters=chosen).fit(name, LEARNERS[name])
    assert tuned.fit(name, LEARNERS[name]).chosen
    assert not again.chosen
    np.testing.assert_array_equal(predicted(again, x), predicted(tuned.fit(name, LEARNERS[name]), x))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("knn", {"k": 0}),
        ("rf", {"trees": 2.5}),
        ("nn", {"decay": -1}),
        ("svm", {"cost": np.inf}),
        ("stack", {"folds": 1}),
    ],
)
def test_the_signatures_rule_out_impossible_settings(name, settings):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        validate_call(LEARNERS[name], config={"arbitrary_types_allowed": True})(problem_of(*simulated(10)), **settings)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_boosters_split_a_small_table(name):
    x, y = simulated(35)
    assert error(predicted(LEARNERS[name](problem_of(x, y)), x), y) < 0.5 * y.std()


def test_importing_the_learners_loads_no_learning_library():
    code = "import sys; from decision_eval.imputers.learners import boosting, neighbours, stack; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "xgboost", "lightgbm"} & set(loaded)


def test_a_fitted_lightgbm_holds_no_training_rows():
    assert getattr(boosting.lightgbm(problem_of(*simulated(100))).booster, "train_set", None) is None
