import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

import decision_eval as de
from decision_eval.analysis import curves, digest
from decision_eval.evaluation.records import Scenario

RNG = np.random.default_rng(5)
RISK = RNG.beta(2, 4, (1, 2000))
Y = (RNG.random(2000) < RISK[0]).astype(float)


@pytest.mark.parametrize("digits", [1, 8])
def test_the_area_under_the_roc_curve_is_the_auc(digits):
    risk = RISK.round(digits)
    area = np.trapezoid(curves.roc(risk, Y), curves.FALSE_ALARMS)
    assert area == pytest.approx(roc_auc_score(Y, risk[0]), abs=1e-3)  # the grid cuts corners


def test_calibration_agrees_with_scikit_learn():
    observed, predicted = calibration_curve(Y, RISK[0], n_bins=10, strategy="quantile")
    assert np.array(curves.calibration(np.tile(RISK, (3, 1)), Y)) == pytest.approx(np.array([predicted, observed]))


def test_net_benefit_treats_at_the_threshold_and_averages_the_rows():
    risk, y = np.array([[0.2, 0.2, 0.1, 0.9], [0.0, 0.0, 0.0, 0.0]]), np.array([1.0, 0, 0, 1])
    assert curves.net_benefit(risk, y, np.array([0.2, 0.5])) == pytest.approx([(2 - 0.25) / 8, 1 / 8])


def test_histograms_show_one_draw_and_hide_outliers():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(size=400), "score": np.append(rng.normal(size=399), 9.0)})
    settings = {"target": "score", "methods": ["mean", "mice"], "mechanisms": ["mcar"], "rates": [0.5], "folds": 2}
    results = de.compare(frame, replicates=3, jobs=1, **settings)
    edges, known, methods = curves.histograms(results.cohorts[0], Scenario("mcar", 0.5), 0)

    def sd(shares):
        return np.sqrt(np.cov(edges[1:], aweights=shares, ddof=0))

    assert edges[-1] < 4
    assert [known.sum(), *map(sum, methods.values())] == pytest.approx([1, 1, 1])
    assert sd(methods["mice"]) == pytest.approx(sd(known), rel=0.2)  # the mean of 20 draws would have a quarter of it
    assert sd(methods["mean"]) < 0.3 * sd(known)


def test_an_average_over_rates_needs_every_rate():
    rows = {"mechanism": "mcar", "method": list("aabb"), "rate": [0.1, 0.3] * 2, "mean": [1, 2, 1, np.nan]}
    assert list(digest.over_rates(pd.DataFrame(rows))) == pytest.approx([1.5, np.nan], nan_ok=True)


def test_usual_settings_keep_the_worst_diagnostics():
    values = {"mtry": [2, 4, 4], "sigma": [0.1, 0.7, 0.2], "rhat": [1.0, 1.2, 1.0], "divergences": [0, 3, 4]}
    rows = [{"setting": name, "value": value} for name, own in values.items() for value in own]
    chosen = pd.DataFrame(rows).assign(mechanism="as-is", rate=np.nan, method="m", target="t")
    assert list(digest.usual_settings(chosen)["value"]) == [4, 0.2, 1.2, 7]
