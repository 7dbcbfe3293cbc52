import numpy as np
import pytest
from pytest import approx

from decision_eval import metrics
from decision_eval.metrics.imputation import unscaled_relative_error
from decision_eval.outcomes import Observed


def scored(risk, y, reference, threshold=0.3):
    odds = threshold / (1 - threshold)
    return dict(
        metrics.of_decisions(metrics.Decisions(risk[None], risk[None] >= threshold, Observed(y == 1), odds, reference))
    )


def test_the_ich_papers_confusion_matrix_gives_its_table_3():
    y = np.repeat([1.0, 1, 0, 0], [228, 33, 206, 1001])
    risk = np.repeat([0.9, 0.1, 0.9, 0.1], [228, 33, 206, 1001])
    found = {name: estimate.value[0] for name, estimate in scored(risk, y, y == 1, 0.2).items()}
    assert (round(found["sensitivity"], 3), round(found["kappa"], 3)) == (0.874, 0.558)
    assert found["net_benefit"] == approx((228 - 206 / 4) / 1468)
    assert found["observed_over_expected"] == approx(261 / (0.9 * 434 + 0.1 * 1034))
    assert (found["decisions_changed"], found["events_missed"]) == approx((239 / 1.468, 33 / 1.468))


@pytest.mark.parametrize("name", [name for name in metrics.DECISION if "horizon" not in name])
def test_influence_values_match_the_jackknife(name):
    rng = np.random.default_rng(1)
    risk = rng.beta(2, 4, 1500)
    y, reference = (rng.random(1500) < risk**1.2) * 1.0, risk + rng.normal(0, 0.1, 1500) > 0.3
    whole = scored(risk, y, reference)[name]
    for patient in range(8):
        without = scored(*(np.delete(v, patient) for v in (risk, y, reference)))[name].value[0]
        assert (whole.value[0] - without) * 1499 == approx(whole.influence[0, patient], rel=0.02, abs=0.005)


def test_an_undefined_metric_is_nan_and_never_zero():
    found = scored(np.full(10, 0.1), np.zeros(10), None)
    for name in ("sensitivity", "auc", "ppv", "kappa", "calibration_slope", "calibration_intercept"):
        assert np.isnan(found[name].value[0]), name


def test_umbrae_counts_two_exact_answers_as_a_half():
    bounded = (1 / 4 + 1 / 2 + 0) / 3
    assert unscaled_relative_error(np.array([1.0, 0, 0]), np.array([3.0, 0, 2])) == approx(bounded / (1 - bounded))
