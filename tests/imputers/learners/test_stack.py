import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from decision_eval.imputers.learners import stack as module
from decision_eval.imputers.learners.stack import FIRST_STAGE, THINNED, stack
from decision_eval.imputers.learners.tuning import held_out_scores
from decision_eval.imputers.sample import Sample
from tests.imputers.learners.learning import error, predicted, problem_of, simulated


def test_the_second_stage_is_an_svm_on_the_shared_learners_out_of_fold_predictions():
    x, y = simulated(300)
    problem, sample, new = problem_of(x, y), Sample.of(x, y, 0), simulated(50, seed=1)[0]
    model = stack(problem)
    learners = [problem.fit(name, None) for name in FIRST_STAGE]  # already fitted, so None is never called
    held = np.hstack(held_out_scores(learners, sample, problem.seed, None))
    scaler = StandardScaler().fit(held)
    oracle = SVR().fit(scaler.transform(held), (sample.y - y.mean()) / y.std())
    expected = oracle.predict(scaler.transform(np.column_stack([predicted(learner, new) for learner in learners])))
    np.testing.assert_allclose((predicted(model, new) - y.mean()) / y.std(), expected, atol=0.01)


def test_no_first_stage_score_knows_its_own_patient_s_value():
    x, y = simulated(400)[0], np.arange(400.0) % 2
    problem, sample = problem_of(x, y, 2), Sample.of(x, y, 2)
    for name, learner in FIRST_STAGE.items():
        assert (
            np.corrcoef(held_out_scores([problem.fit(name, learner)], sample, 1, None)[0][:, 1], sample.y)[0, 1] < 0.15
        )
    assert np.corrcoef(predicted(problem.fit("rf", None), x)[:, 1], y)[0, 1] > 0.8


def test_a_second_stage_on_a_subset_is_declared(monkeypatch):
    monkeypatch.setattr(module, "MAX_SCORES", 600)
    x, y = simulated(600, 3)
    model = stack(problem_of(x, y, 3))
    assert model.notes == (THINNED,)
    assert error(predicted(model, x), y) < 0.4
