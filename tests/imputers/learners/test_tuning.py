from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.svm import SVC

from decision_eval.imputers.learners.boosting import LightGBM, XGBoost
from decision_eval.imputers.learners.linear import linear
from decision_eval.imputers.learners.svm import COSTS, Machine, svm
from decision_eval.imputers.learners.tuning import UNTUNED, held_out_scores, merit, split
from decision_eval.imputers.sample import Sample
from tests.imputers.learners.learning import problem_of, simulated


def plain(sample, folds):
    """The patients one by one, and the folds as scikit-learn takes them."""
    everyone = np.arange(len(sample.patients))
    pairs = [(np.setdiff1d(everyone, fold.held), fold.held) for fold in split(sample, 1, folds)]
    return sample.x[sample.patients], sample.y[sample.patients], pairs


@pytest.mark.parametrize("classes", [2, 3])
def test_merit_is_the_auc_with_ties_and_counts(classes):
    rng = np.random.default_rng(0)
    scores, y, counts = rng.integers(4, size=(60, classes)) * 1.0, np.arange(60) % classes, rng.integers(1, 5, 60)
    levels = [1] if classes == 2 else range(classes)
    expected = np.mean([roc_auc_score(y == k, scores[:, k], sample_weight=counts) for k in levels])
    assert merit(scores, y, counts, classes) == pytest.approx(expected)


def test_folds_hold_out_each_patient_once_and_share_out_each_class():
    _, y, pairs = plain(Sample.of(*simulated(203, 3, coarse=True), 3), 10)
    assert sorted(np.concatenate([held for _, held in pairs])) == list(range(203))
    assert np.ptp([np.bincount(y[held].astype(int)) for _, held in pairs], axis=0).max() <= 1


def test_out_of_fold_predictions_on_counts_equal_those_on_plain_rows():
    x, y = simulated(200, features=2, coarse=True)
    sample = Sample.of(x, y, 0)
    x, y, pairs = plain(sample, 5)
    assert len(sample.y) < 50
    expected = cross_val_predict(LinearRegression(), x, y, cv=pairs)
    np.testing.assert_allclose(held_out_scores([linear(problem_of(x, y))], sample, 1, None)[0][:, 0], expected)


def test_a_class_that_a_fold_never_saw_scores_zero():
    x, y = simulated(21)[0], np.r_[0.0, 1 + np.arange(20) % 2]
    sample = Sample.of(x, y, 3)
    scores = held_out_scores([linear(problem_of(x, y, 3))], sample, 1, None)[0]
    assert scores[sample.y == 0, 0] == 0
    np.testing.assert_allclose(scores.sum(axis=1), 1)


def test_the_search_chooses_what_scikit_learn_s_does_on_the_same_folds():
    x, y, pairs = plain(Sample.of(*simulated(300, 2), 2), 10)
    oracle = GridSearchCV(SVC(gamma=0.02), {"C": COSTS}, scoring="roc_auc", cv=pairs).fit(x, y)
    assert svm(problem_of(x, y, 2, tuned=True), sigma=0.02).chosen == {"cost": oracle.best_params_["C"]}


def test_the_search_for_a_number_minimises_the_error():
    x = simulated(100, features=2)[0]
    assert svm(problem_of(x, x[:, 0] * x[:, 1], tuned=True), sigma=0.01).chosen == {"cost": 32}


def test_folds_with_one_class_each_cannot_tune_and_say_so():
    model = svm(problem_of(*simulated(6, 2), 2, tuned=True))
    assert model.notes == (UNTUNED,)
    assert model.chosen["cost"] == 1


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize(
    ("kind", "grid", "tolerance"),
    [
        (Machine, [{"cost": cost, "sigma": sigma, "epsilon": 0.1} for cost in (1, 8) for sigma in (0.1, 0.4)], 0.01),
        (XGBoost, [{"depth": d, "rounds": r, "learning_rate": 0.3} for d in (2, 3) for r in (2, 5, 3)], 0),
        (LightGBM, [{"leaves": d, "rounds": r, "leaf": 5, "learning_rate": 0.3} for d in (2, 4) for r in (2, 5, 3)], 0),
    ],
)
def test_sharing_work_between_folds_and_settings_gives_the_scores_of_separate_fits(kind, grid, tolerance, classes):
    x, y = simulated(150, min(classes, 3))
    y[0] = 3 if classes == 4 else y[0]  # a class that one fold never sees
    sample = Sample.of(np.vstack([x, x[100:]]), np.r_[y, y[100:]], classes)
    scorer = kind.fold_scorer(sample, 1)
    for fold in split(sample, 1, 2):
        for settings in grid:
            alone = kind(fold.training, 1, **settings).scores(sample.x[fold.distinct])
            np.testing.assert_allclose(scorer(fold, **settings), alone, rtol=0, atol=tolerance * y.std())


@pytest.mark.parametrize("n", [300, 2500])
def test_a_shared_kernel_tells_a_fold_nothing_of_its_held_out_values(n):
    sample = Sample.of(*simulated(n), 0)
    fold = next(split(sample, 1, 5))
    changed = replace(sample, y=np.where(fold.counts > 0, sample.y, -sample.y))
    before, after = (Machine.fold_scorer(s, 1)(fold, cost=1, sigma=0.25, epsilon=0.1) for s in (sample, changed))
    np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize("classes", [0, 3])
def test_an_svm_s_folds_reach_the_same_scores_from_the_whole_fit_as_from_nothing(classes):
    problem = problem_of(*simulated(300, classes), classes)
    model = svm(problem, cost=4)
    [started] = held_out_scores([model], problem.sample, 1, None)
    model.duals = {}
    [afresh] = held_out_scores([model], problem.sample, 1, None)
    assert 0 < np.quantile(np.abs(started - afresh), 0.99) < 0.005 * afresh.std()  # a vote on the edge may turn


@pytest.mark.parametrize("n", [1500, 4000])
def test_starting_from_the_whole_fit_does_not_let_a_fold_predict_noise(n):
    rng = np.random.default_rng(0)
    problem = problem_of(rng.normal(size=(n, 8)), rng.normal(size=n))
    model, sample = svm(problem, cost=8), problem.sample
    [held] = held_out_scores([model], sample, 1, None)
    assert (
        np.corrcoef(held[:, 0], sample.y)[0, 1] < 3 / n**0.5 < np.corrcoef(model.scores(sample.x)[:, 0], sample.y)[0, 1]
    )
