import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from decision_eval.imputers.learners.forest import forest
from decision_eval.imputers.learners.tree_kernel import bootstrap
from decision_eval.imputers.sample import Sample
from tests.imputers.learners.learning import error, predicted, problem_of, simulated


@pytest.mark.parametrize("classes", [0, 2, 3, 7])
def test_a_tree_is_scikit_learn_s_on_the_same_bootstrap_rows(classes):
    x, y = simulated(1500, classes)
    x[:, 1], x[:, 2] = x[:, 1] > 1, x[:, 2].round()
    x, y = np.vstack([x, x[:200]]), np.r_[y, y[:200]]
    sample, model = Sample.of(x, y, classes), forest(problem_of(x, y, classes), trees=1, mtry=4, leaf=40)
    bag = np.empty(len(sample.y))
    bootstrap(bag, sample.patients, model.seeds[0])
    rows = np.repeat(np.arange(len(bag)), bag.astype(int))
    tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(min_samples_leaf=40, random_state=0)
    tree.fit(sample.x[rows], sample.y[rows])
    assert len(rows) == len(y)
    if classes:  # a leaf whose classes tie may vote for either
        shares = tree.predict_proba(x)
        np.testing.assert_array_equal((shares * predicted(model, x)).sum(axis=1), shares.max(axis=1))
    else:
        np.testing.assert_allclose(predicted(model, x), tree.predict(x), rtol=1e-6)


@pytest.mark.parametrize("classes", [0, 2])
def test_the_forest_and_its_out_of_bag_scores_follow_scikit_learn_s(classes):
    x, y = simulated(200, classes)
    sample, model = Sample.of(x, y, classes), forest(problem_of(x, y, classes), trees=1000, mtry=2, leaf=1)
    kind = RandomForestClassifier if classes else RandomForestRegressor
    oracle = kind(200, max_features=2, oob_score=True, random_state=0).fit(sample.x, sample.y)
    new, held = simulated(200, seed=1)[0], model.out_of_bag(sample)
    if classes:
        gaps = predicted(model, new) - oracle.predict_proba(new), held - oracle.oob_decision_function_
    else:
        gaps = predicted(model, new) - oracle.predict(new), held[:, 0] - oracle.oob_prediction_
    assert np.abs(gaps).mean(axis=1).max() < 0.08 * y.std()  # the Monte Carlo error of 200 trees is about 0.06


def test_a_patient_in_every_bag_gets_the_mean():
    x, y = simulated(30)
    held = forest(problem_of(x, y), trees=1).out_of_bag(Sample.of(x, y, 0))
    assert 12 < np.isclose(held, y.mean()).sum() < 26


def test_a_step_is_found_among_thousands_of_distinct_values():
    x = np.random.default_rng(0).normal(size=(9000, 1))
    model = forest(problem_of(x, x[:, 0] > 0.3, 2), trees=5)
    assert error(predicted(model, x), x[:, 0] > 0.3) < 0.001


def test_the_paper_s_grid_grows_500_trees_and_leaves_given_settings_alone():
    problem = problem_of(*simulated(30, 2), 2, tuned=True)
    assert len(forest(problem, mtry=2).roots) == 500
    assert forest(problem, mtry=2).chosen == {"trees": 500}
    assert list(forest(problem, trees=7).chosen) == ["mtry"]
