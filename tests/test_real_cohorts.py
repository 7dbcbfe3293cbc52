"""Known results on real cohorts, which are not part of this project."""

import pytest
from pytest import approx

from tests.cohorts import cell, quick, shared_data

STROKE = "age,sex,sbp,delay_hours,consciousness,subtype,atrial_fib,infarct_visible,arm_deficit,leg_deficit,dysphasia"


def test_the_stroke_trials_reference_and_regressions_gain_over_the_median():
    results = quick(shared_data("ist_2000.csv"), outcome="dead_6m", target="age", replicates=5)
    summary = results.summary()
    assert cell(summary, "reference", method="lr", metric="auc") == approx(0.773, abs=0.005)
    assert cell(summary, method="lr", metric="rmse") < 0.96 * cell(summary, method="mode", metric="rmse")


def test_blood_pressure_hardly_matters_in_the_stroke_trial():
    settings = {"predictors": STROKE.split(","), "methods": ["drop", "mode", "expected"], "replicates": 1}
    assert quick(shared_data("ist.csv"), outcome="dead_6m", target="sbp", **settings).verdict().method in (
        "drop",
        "mode",
    )


@pytest.mark.parametrize(
    ("name", "outcome", "target", "predictors"),
    [("indo_rct.dta", "outcome", "risk", "group,age,gender"), ("meningitis.dta", "abm", "pr", "age,gl,polys,whites")],
)
def test_every_default_method_fits_a_stata_file(name, outcome, target, predictors):
    results = quick(
        shared_data(name), outcome=outcome, target=target, predictors=predictors.split(","), methods=None, replicates=1
    )
    assert results.failures().empty and results.cohorts[0].cohort.y.mean() < 0.5
