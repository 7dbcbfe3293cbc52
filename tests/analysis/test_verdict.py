import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

import decision_eval as de
from tests.cohorts import ROOT, cell, clinic, quick, visits

RIVALS = ["drop", "mode", "indicator", "expected", "lr", "knn", "complete-case"]
REAL_GAPS = {"mechanisms": "as-is", "methods": ["mode", "expected"], "replicates": 1, "jobs": 1}


def statuses(results):
    return {standing.method: standing.status for standing in results.verdict().standings}


def test_a_target_that_does_not_matter_can_be_dropped_and_is_where_the_simplest_is_preferred():
    results = quick(clinic(5000, slope=0), methods=["drop", "mode", "expected"])
    verdict = results.verdict()
    assert (verdict.method, verdict.simplest, verdict.certainty) == ("expected", "drop", "shown")
    assert (verdict.metric, verdict.hardly_matters, verdict.gaps_matter) == ("brier", True, "no")
    assert 0 <= verdict.at_most <= verdict.margin and "about as good: leaving the predictor out" in verdict.text
    simplest = quick(clinic(5000, slope=0), methods=["drop", "mode", "expected"], prefer="simplest").verdict()
    assert (simplest.method, simplest.best_of(["mode", "expected"]).method) == ("drop", "mode")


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


def test_a_small_cohort_gets_the_sound_default_as_likely_and_not_as_shown():
    verdict = quick(clinic(100, slope=0.2), methods=["drop", "mode", "expected", "knn"]).verdict()
    assert (verdict.verdict, verdict.method) == ("recommended", "expected")
    assert (verdict.certainty, verdict.simplest) == ("likely", None) and verdict.at_most > verdict.margin
    assert "not certain" in verdict.words.how_sure


def curved(n):
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, n))
    marker = a**2 - 1 + 0.3 * noise
    return pd.DataFrame({"a": a, "marker": marker, "dead": (rng.random(n) < expit(-1 + marker)) * 1})


def test_the_default_is_left_for_a_method_that_is_clearly_better_and_the_next_best_is_named_with_its_loss():
    results = quick(curved(1000), methods=["drop", "expected", "knn"], rates=0.5)
    verdict, brier = results.verdict(), results.summary().query("metric == 'brier'").set_index("method")["mean"]
    other = verdict.best_of(["drop", "expected"])
    assert (verdict.method, other.method, other.versus) == ("knn", "expected", "knn")
    assert 0 < other.low < other.loss == approx(brier["expected"] - brier["knn"])
    assert verdict.best_of(["knn", "drop"]).loss == 0 and verdict.best_of(["rf"]) is None


def test_a_method_that_the_study_names_is_taken_with_its_own_bound_and_no_claim_to_be_the_best():
    verdict = quick(clinic(1000, slope=2), methods=["drop", "expected"], prefer="drop").verdict()
    assert (verdict.method, verdict.certainty) == ("drop", "likely") and verdict.at_most > verdict.margin
    assert "`prefer` names leaving" in verdict.text and "expected is clearly better" in verdict.words.how_sure
    unranked = quick(methods=["lr", "complete-case"], prefer="complete-case").verdict()
    assert unranked.method == "lr" and "complete-case, which is not ranked" in unranked.text


def test_a_lone_method_is_recommended_with_no_claim_about_others():
    verdict = quick(methods="mode").verdict()
    assert (verdict.method, verdict.certainty, verdict.at_most) == ("mode", "likely", None)
    assert not verdict.hardly_matters and "compared with no other" in verdict.text


def test_a_strong_predictor_that_new_patients_lack_should_be_collected():
    results = quick(clinic(2000), rates=0.95, missing_at="deployment", methods=["drop", "mode", "expected"])
    verdict = results.verdict()
    own = results.summary().query("method == @verdict.method").set_index("metric")
    assert verdict.gaps_matter == "yes" and verdict.words.what_to_do.startswith("Collect marker")
    cost = verdict.gap_cost
    assert [cost.loss, cost.low, cost.high] == approx(own.loc["brier", ["delta", "delta_low", "delta_high"]].tolist())
    assert f"the AUC falls by {-own['delta']['auc']:.3f}" in verdict.words.what_gaps_cost
    assert verdict.words.how_good.startswith(f"With those gaps, its AUC is {own['mean']['auc']:.2f}")


def test_targets_that_were_deleted_together_are_not_each_said_to_matter():
    cohort = clinic(2000).assign(noise=np.random.default_rng(99).normal(size=2000))
    results = quick(cohort, target=["marker", "noise"], rates=0.95, missing_at="deployment", methods=["expected"])
    assert "no method recovers them all. A scan tells which ones matter." in results.verdict().words.what_to_do


def test_a_model_of_noise_is_called_useless_before_anything_is_recommended():
    verdict = quick(clinic(200).assign(dead=np.random.default_rng(0).integers(0, 2, 200))).verdict()
    assert verdict.text.startswith("The model is not shown to be better than giving everyone the event rate")
    assert quick().verdict().warnings == ()


@pytest.mark.parametrize(("shrinkage", "remedy"), [("auto", "is shrunk for that"), ("none", "Recalibrate it")])
def test_an_overfitted_model_is_called_miscalibrated(shrinkage, remedy):
    noise = np.random.default_rng(1).normal(size=(25, 200))
    frame = clinic(200, slope=2).assign(**{f"noise{k}": column for k, column in enumerate(noise)})
    verdict = quick(frame, shrinkage=shrinkage, questions="warn").verdict()
    assert "risks are too extreme" in verdict.warnings[0] and remedy in verdict.warnings[0]
    assert verdict.performance[0].calibration_slope.high < 1 and (verdict.shrinkage < 0.8) == (shrinkage == "auto")


def test_a_target_that_one_centre_alone_records_is_named_as_empty_in_training():
    frame = clinic(400).assign(site=np.repeat(list("abcd"), 100))
    frame.loc[100:, "marker"] = np.nan
    settings = {"mechanisms": "as-is", "predictors": ["age", "marker"], "questions": "warn"}
    assert "no training patient had a value of marker" in quick(frame, fold_by="site", **settings).verdict().warnings[0]
    assert quick(frame, **settings).verdict().warnings == ()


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


def test_the_gain_of_a_flag_is_stated_and_gaps_that_persist_let_it_win():
    settings = {"mechanisms": "as-is", "methods": ["indicator", "expected"]}
    results = quick(informative_gaps(), **settings)
    verdict, brier = results.verdict(), results.summary().query("metric == 'brier'").set_index("method")["mean"]
    assert verdict.method == "expected" and "`gaps_persist`" in verdict.words.informative_gaps
    assert 0 < verdict.indicator_gain.low < verdict.indicator_gain.loss == approx(brier.diff()["expected"])
    persisting = quick(informative_gaps(), gaps_persist=True, **settings).verdict()
    assert (persisting.method, persisting.indicator_gain) == ("indicator", None)


def test_gaps_that_persist_are_judged_as_drawn():
    settings = {"mechanisms": "mar-2:1", "rates": 0.5, "methods": ["indicator", "expected"]}
    found = [quick(clinic(600), gaps_persist=persist, **settings).verdict().method for persist in (False, True)]
    assert found == ["expected", "indicator"]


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
    verdict = quick(visits(3000), methods=["mean", "expected", "mice"], replicates=5, rates=0.5, **score).verdict()
    assert (verdict.metric, verdict.method, verdict.for_group_estimates) == ("mae", "expected", "mice")


@pytest.mark.parametrize(("role", "ranked"), [("predictors", True), ("auxiliary", False)])
def test_gaps_give_nothing_away_that_an_observed_predictor_already_says(role, ranked):
    roles = {"predictors": ["stage"]} | {role: ["age", "stage"] if ranked else ["age"]}
    results = quick(clinic(1500), mechanisms="mar@age", strength=2, methods=["indicator", "mode", "lr"], **roles)
    assert results.masks()["mask_p"][0] < 1e-6
    assert (statuses(results)["indicator"] != "not ranked") == ranked


def test_a_published_model_that_understates_the_risk_is_called_miscalibrated_even_without_gaps(tmp_path):
    (tmp_path / "score.toml").write_text('link = "logit"\nintercept = -5.3\n[coefficients]\nage = 0.05\nmarker = 1\n')
    verdict = de.compare(clinic(600), outcome="dead", model=tmp_path / "score.toml", **REAL_GAPS).verdict()
    assert verdict.warnings[0].startswith("The published model is miscalibrated here: its risks are too low")
    assert "Recalibrate" in verdict.warnings[0] and verdict.shrinkage == 1
    assert verdict.method == "expected" and "no gaps to choose a method by" in verdict.text


def test_a_predictor_that_was_never_recorded_is_said_to_be_assumed(tmp_path):
    (tmp_path / "score.toml").write_text('link = "logit"\nintercept = -5.3\n[coefficients]\nage = 0.07\nmarker = 1\n')
    settings = {"outcome": "dead", "model": tmp_path / "score.toml", "assume": "marker=0", "replicates": 1, "jobs": 1}
    verdict = de.compare(clinic().drop(columns="marker"), **settings).verdict()
    assert verdict.warnings[0] == "No patient has a value of marker, so everyone is assumed to have marker=0."
    assert "training patient" not in verdict.text


def test_a_published_model_with_its_signs_reversed_is_called_worse_than_chance_and_miscalibrated(tmp_path):
    (tmp_path / "score.toml").write_text('link = "logit"\nintercept = -3\n[coefficients]\nmarker = -1\n')
    results = de.compare(clinic(), outcome="dead", real="dead=*", model=tmp_path / "score.toml", **REAL_GAPS)
    first, second = results.verdict().warnings
    assert "worse than chance" in first and "its risks are too low" in second


def test_no_gain_is_stated_for_a_flag_that_training_has_no_gaps_to_learn():
    settings = {"mechanisms": "mar-2:1", "methods": ["indicator", "expected"]}
    assert quick(missing_at="deployment", **settings).verdict().indicator_gain is None
    assert quick(**settings).verdict().indicator_gain.loss > 0
