"""From a time-to-event study to the bedside, with and without competing events."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import decision_eval as de
from tests.cohorts import cell, quick
from tests.outcomes.followed import KINDS, NAMES, SETTINGS, encoded, followed

NEW = pd.DataFrame({"age": [50, 70, 80], "marker": [1.5, np.nan, -1.0], "stage": ["early", "late", "late"]})


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def results(kind):
    return quick(followed(400, 0, kind), methods=["expected", "submodels"], **SETTINGS | KINDS[kind])


@pytest.fixture(scope="module")
def exported(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    results.export(folder / "model.json", "expected", calculator=folder / "page.html")
    return folder


def test_the_final_model_is_shrunk_by_one_factor_and_its_ratios_are_not(results, kind):
    terms = results.model("expected").set_index("term")
    slopes = terms[~terms.index.str.contains("baseline")]
    factors = slopes["coefficient"] / slopes["unshrunk"]
    assert len(slopes) == {"cox": 3, "competing": 6}[kind] and np.ptp(factors) < 1e-9 and 0.8 < factors.iloc[0] < 1
    assert terms["ratio"]["marker"] == approx(np.exp(terms["unshrunk"]["marker"]))
    assert terms["low"]["marker"] < np.exp(0.7) < terms["high"]["marker"]


@pytest.mark.parametrize("method", ["expected", "submodels"])
def test_a_model_file_gives_the_studys_risks_without_any_follow_up(results, method, tmp_path):
    risks = de.load(results.export(tmp_path / "model.json", method)).predict(NEW)["risk"]
    assert risks.tolist() == approx(results.predict(NEW, method)["risk"].tolist(), abs=1e-6) and risks.notna().all()


def test_the_calculator_gives_the_same_risks(exported, open_page):
    page = open_page(exported / "page.html")
    for patient in de.load(exported / "model.json").predict(NEW).itertuples():
        page.fill("[name=age]", str(patient.age))
        page.fill("[name=marker]", "" if np.isnan(patient.marker) else str(patient.marker))
        page.select_option("[name=stage]", patient.stage)
        assert f"{patient.risk:.1%}" in page.inner_text("#risk")


def test_an_exported_model_is_judged_elsewhere_as_it_is(exported, kind):
    theirs, model = followed(400, 1, kind), exported / "model.json"
    risk = de.load(model).predict(theirs)["risk"].to_numpy()
    outcome, _, y = encoded(theirs, kind)
    results = quick(theirs, model=model, methods=["assume", "expected"], assume="marker=-2", **SETTINGS | KINDS[kind])
    ratios = results.summary().query("metric == 'observed_over_expected'").set_index("method")
    assert ratios["reference"]["expected"] == approx(outcome.observed(y).event_rate / risk.mean(), abs=1e-5)
    assert ratios["mean"]["assume"] > 1.1 * ratios["mean"]["expected"]
    with pytest.raises(de.InputError, match="horizon"):
        quick(theirs, model=model, **SETTINGS | KINDS[kind] | {"horizon": 3})


def test_a_validation_takes_its_weights_from_the_second_cohort_and_its_risks_from_the_first(kind):
    ours, theirs = (
        followed(500, 0, kind, loss=0.02),
        followed(1000, 2, kind, loss=0.3).assign(centre=list("abcd") * 250),
    )
    settings = SETTINGS | KINDS[kind] | {"replicates": 1, "jobs": 1, "fold_by": "centre", "shrinkage": "none"}
    results = de.compare(ours, validate=theirs, **settings)
    outcome, x, y = encoded(theirs, kind)
    risk, observed = results.predict(theirs)["risk"].to_numpy(), outcome.observed(y)
    brier = np.mean(observed.weights * (risk - observed.event) ** 2)
    assert cell(results.summary(), metric="brier") == approx(brier, abs=1e-6)
    assert risk == approx(outcome.fit(*encoded(ours, kind)[1:], NAMES).risk(x), abs=1e-6)
    assert results.recalibration()["difference"].notna().all() and len(results.centres())


def test_a_scan_says_to_collect_the_strong_predictor_and_not_the_noise(kind):
    frame = followed(1500, 0, kind).assign(noise=np.random.default_rng(9).normal(size=1500).round(2))
    scan = de.scan(frame, methods=["drop", "expected"], replicates=1, jobs=1, **SETTINGS | KINDS[kind])
    assert scan.advice().keys() == {"age", "marker", "stage", "noise"}
    assert scan.advice()["marker"] == "collect" and scan.advice()["noise"] in ("drop", "impute")
