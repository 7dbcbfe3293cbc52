import numpy as np
import pytest
from pydantic import ValidationError

from decision_eval.cohort.simulate import EQUATIONS, Simulation, simulate
from studies.bounded_outcomes.calibrate import ANN, calibrated_equation, errors


def shape_of(scores):
    rises = np.diff(np.histogram(scores, bins=5, range=(0, 1))[0]) > 0
    return "J" if rises.all() else "inverse J" if not rises.any() else "inverse U" if rises[0] > rises[-1] else "U"


@pytest.mark.parametrize(
    ("shape", "expected"), [(1, ["inverse J", "inverse J"]), (2, ["inverse J", "inverse U"]), (3, ["J", "J"])]
)
def test_scores_have_the_papers_shapes_within_their_bounds(shape, expected):
    scores = simulate(Simulation(shape, 50_000), np.random.default_rng(0)).values[:, 1:]
    assert [shape_of(visit) for visit in scores.T] == expected
    assert 0 <= scores.min() < scores.max() <= 1


def test_a_cohort_is_seeded_labelled_and_targets_the_follow_up():
    first, again, other = (simulate(Simulation(1), np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert first.values.shape == (500, 3)
    assert (first.values == again.values).all()
    assert (first.values != other.values).any()
    assert [(c.name, c.visit, c.score) for c in first.columns] == [("x", 0, None), ("y1", 0, "y"), ("y2", 1, "y")]
    assert (first.targets, first.outcome) == ((2,), None)
    assert "synthetic" in first.reading.source


@pytest.mark.parametrize("settings", [{"shape": 4}, {"shape": 1, "patients": 3}, {"shape": 1, "noise": 1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Simulation(**settings)


@pytest.mark.parametrize("shape", [1, 2, 3])
def test_errors_are_the_published_ones_they_were_calibrated_to(shape):
    # Three Monte Carlo errors of 1%, and the published figures' rounding.
    assert errors(EQUATIONS[shape], runs=100) == pytest.approx(ANN[shape]["mcar"], rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [1, 2, 3])
def test_calibration_gives_the_shipped_equations(shape):
    assert calibrated_equation(shape) == EQUATIONS[shape]
