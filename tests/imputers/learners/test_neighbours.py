import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from decision_eval.imputers.learners.neighbours import APPROXIMATE, nearest, neighbours
from tests.imputers.learners.learning import predicted, problem_of, simulated


@pytest.mark.parametrize("k", [1, 10, 300])
def test_without_ties_the_median_is_that_of_scikit_learn_s_neighbours(k):
    x, y = simulated(700)
    found = NearestNeighbors(n_neighbors=k).fit(x[:600]).kneighbors(x[600:])[1]
    model = neighbours(problem_of(x[:600], y[:600]), k=k)
    assert model.notes == ()
    np.testing.assert_array_equal(predicted(model, x[600:]), np.median(y[found], axis=1))


def test_every_tied_patient_is_equally_likely_though_scaling_blurs_the_tie():
    ages = (np.array([[69.0], [69], [69], [71], [90]]) - 61.3) / 11.7
    values = predicted(nearest(problem_of(ages, [0, 1, 1, 2, 3])), np.full((8000, 1), (70 - 61.3) / 11.7))
    np.testing.assert_allclose(np.bincount(values.astype(int), minlength=4) / 8000, [0.25, 0.5, 0.25, 0], atol=0.02)


def test_nearer_patients_always_vote_and_tied_ones_at_most_once():
    x = np.array([[0.0], [0], [1], [1], [-1], [-1], [5]])
    votes = (4 * predicted(neighbours(problem_of(x, range(7), 7), k=4), np.zeros((4000, 1)))).round()
    assert votes.max() == 1
    assert (votes.sum(axis=1) == 4).all()
    np.testing.assert_allclose(votes.mean(axis=0), [1, 1, 0.5, 0.5, 0.5, 0.5, 0], atol=0.03)


def test_the_seed_changes_how_ties_fall():
    x = np.zeros((50, 1))
    assert (np.subtract(*(predicted(nearest(problem_of(x, range(50), seed=s)), x) for s in (1, 2))) != 0).mean() > 0.8


def test_a_tied_vote_goes_to_the_commoner_class_and_else_to_chance():
    x, asked = np.array([[0.0], [1], [9]]), np.zeros((2000, 1))
    assert (predicted(neighbours(problem_of(x, [0, 1, 1], 2), k=2), asked).argmax(axis=1) == 1).all()
    assert predicted(neighbours(problem_of(x[:2], [0, 1], 2)), asked).argmax(axis=1).mean() == pytest.approx(
        0.5, abs=0.05
    )


def test_the_approximate_search_is_declared_and_nearly_always_right():
    x, y = simulated(10_500, features=6)
    model = nearest(problem_of(x[500:], y[500:]))
    found = NearestNeighbors(n_neighbors=1).fit(x[500:]).kneighbors(x[:500])[1][:, 0]
    assert model.notes == (APPROXIMATE,)
    assert np.mean(predicted(model, x[:500]) == y[500:][found]) > 0.97


def test_a_feature_that_is_not_a_number_is_refused():
    with pytest.raises(ValueError, match="not finite"):
        predicted(nearest(problem_of(*simulated(20))), np.full((1, 4), np.nan))


@pytest.mark.parametrize("k", [1, 10])
def test_rows_that_single_precision_cannot_tell_apart_are_still_ranked_rightly(k):
    x, y = simulated(700)
    found = NearestNeighbors(n_neighbors=k).fit(x[:600]).kneighbors(x[600:])[1]
    far = 30 + 3e-6 * x
    model = neighbours(problem_of(far[:600], y[:600]), k=k)
    np.testing.assert_array_equal(predicted(model, far[600:]), np.median(y[found], axis=1))


@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize(("offset", "spread"), [(0, 1), (3, 0.01), (30, 3e-6)])
def test_long_rows_are_ranked_rightly_though_few_are_measured_twice(k, offset, spread):
    x, y = simulated(900, features=120)
    found = NearestNeighbors(n_neighbors=k).fit(x[:600]).kneighbors(x[600:])[1]
    model = neighbours(problem_of(offset + spread * x[:600], y[:600]), k=k)
    np.testing.assert_array_equal(predicted(model, offset + spread * x[600:]), np.median(y[found], axis=1))


def test_ties_between_long_rows_fall_evenly():
    x = np.vstack([np.eye(50)[:4], 2 * np.eye(50)]) * 1.1 + 0.7
    values = predicted(nearest(problem_of(x, range(54))), np.full((4000, 50), 0.7))
    np.testing.assert_allclose(np.bincount(values.astype(int)) / 4000, [0.25] * 4, atol=0.03)
