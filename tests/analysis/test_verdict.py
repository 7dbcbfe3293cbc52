import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeClassifier

from tests.cohorts import ROOT, cell, clinic, quick, visits

RIVALS = ["drop", "mode", "indicator", "expected", "lr", "knn", "complete-case"]


def statuses(results):
    return {standing.method: standing.status for standing in results.verdict().standings}


def test_a_target_that_does_not_matter_is_dropped():
    verdict = quick(clinic(5000, slope=0), methods=RIVALS, replicates=3).verdict()
    assert (verdict.verdict, verdict.method, verdict.metric, verdict.hardly_matters) == (
        "recommended",
        "drop",
        "brier",
        True,
    )


def test_a_strong_target_that_an_auxiliary_column_predicts_is_imputed_by_regression():
    frame = clinic(3000, slope=1.5)
    frame["proxy"] = frame["marker"] + np.random.default_rng(9).normal(0, 0.3, 3000)
    results = quick(frame, auxiliary="proxy", methods=RIVALS, replicates=3)
    verdict, rate = results.verdict(), frame["dead"].mean()
    assert verdict.method == "expected" and verdict.margin == approx(0.01 * rate * (1 - rate))
    assert [statuses(results)[name] for name in ("drop", "mode", "complete-case")] == [
        *["outside margin"] * 2,
        "not ranked",
    ]
    assert verdict.counts.decisions_changed == approx(
        cell(results.summary(), method="expected", metric="decisions_changed")
    )
    assert "proxy" not in set(results.coefficients()["term"])


def test_a_small_cohort_is_inconclusive_and_says_what_would_settle_it():
    verdict = quick(clinic(100), methods=RIVALS).verdict()
    assert (verdict.verdict, verdict.method) == ("inconclusive", None)
    assert verdict.best_guess in verdict.text and verdict.patients_needed > 100


def test_the_apparent_protocol_gives_no_verdict():
    assert quick(protocol="apparent", margin=1).verdict().method is None


def test_the_verdict_does_not_rest_on_what_the_mask_gives_away():
    frame = pd.read_csv(ROOT / "studies/ich_discharge/synthetic_cohort.csv")
    settings = {"outcome": "failure", "target": "volume", "mechanisms": "mar-2:1", "rates": 0.5, "replicates": 5}
    results = quick(frame, methods=["mode", "indicator", "expected"], **settings)
    assert results.masks()["mask_auc"][0] == approx(0.5 + (222 / 261 - 512 / 1207) / 2)
    drawn, redrawn = (
        t.query("metric == 'brier'").set_index("method")["mean"] for t in (results.summary(), results.redrawn())
    )
    assert drawn.idxmin() == "indicator" == redrawn.idxmax()
    assert statuses(results)["indicator"] == "outside margin"


def informative_gaps():
    frame = clinic(1000)
    return frame.assign(marker=frame["marker"].mask(np.random.default_rng(3).random(1000) < 0.2 + 0.4 * frame["dead"]))


@pytest.mark.parametrize("mechanism", ["as-is", "mcar", "pattern"])
def test_real_gaps_that_predict_the_outcome_keep_indicator_out_of_the_ranking(mechanism):
    results = quick(informative_gaps(), mechanisms=mechanism, methods=RIVALS)
    assert statuses(results)["indicator"] == "not ranked" != statuses(results)["mode"]
    assert results.summary()[["rate", "reference", "delta"]].isna().all(axis=None) == (mechanism == "as-is")


def test_a_flexible_model_reads_such_gaps_through_the_mode():
    results = quick(informative_gaps(), mechanisms="as-is", methods=RIVALS, model=DecisionTreeClassifier(max_depth=4))
    assert statuses(results)["mode"] == "not ranked" != statuses(results)["lr"]


def test_indicator_is_not_recommended_for_what_mnar_gaps_give_away():
    assert statuses(quick(clinic(1000, slope=2), mechanisms="mnar", methods=RIVALS))["indicator"] == "not ranked"


def test_gaps_that_depend_on_the_score_behind_a_cutoff_are_redrawn(tmp_path):
    settings = {"target": ["s1", "s2"], "predictors": "age", "outcome": None, "cutoff": 11, "strength": 2}
    results = quick(visits(600), mechanisms="mar@s2", methods=["indicator", "lr"], rates=0.5, **settings)
    drawn, redrawn = (cell(t, method="indicator", metric="auc") for t in (results.summary(), results.redrawn()))
    assert redrawn < drawn - 0.1
    assert "The verdict uses the redrawn gaps" in " ".join(results.report(tmp_path / "report.html").read_text().split())


@pytest.mark.parametrize(
    ("settings", "cause"), [({"rates": 0}, "rate above 0"), ({"threshold": 0.99}, "same decision")]
)
def test_an_empty_comparison_recommends_nothing(settings, cause):
    verdict = quick(methods=RIVALS, **settings).verdict()
    assert verdict.method is None and cause in verdict.text


def test_without_a_model_values_and_group_estimates_get_separate_answers():
    score = {"target": "s1", "baseline": "s0", "bounds": (0, 21), "predictors": "age", "outcome": None}
    verdict = quick(visits(3000), methods=["mean", "lr", "mice"], replicates=5, rates=0.5, **score).verdict()
    assert (verdict.metric, verdict.method, verdict.for_group_estimates) == ("mae", "lr", "mice")


@pytest.mark.parametrize(("role", "ranked"), [("predictors", True), ("auxiliary", False)])
def test_gaps_give_nothing_away_that_an_observed_predictor_already_says(role, ranked):
    roles = {"predictors": ["stage"]} | {role: ["age", "stage"] if ranked else ["age"]}
    results = quick(clinic(1500), mechanisms="mar@age", strength=2, methods=["indicator", "mode", "lr"], **roles)
    assert results.masks()["mask_p"][0] < 1e-6
    assert (statuses(results)["indicator"] != "not ranked") == ranked
