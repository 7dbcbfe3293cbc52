"""The held-out protocol cannot leak."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.impute import KNNImputer
from sklearn.metrics import roc_auc_score

from decision_eval.evaluation import protocols
from decision_eval.evaluation.assessment import assess
from decision_eval.evaluation.new_patients import NewPatients
from decision_eval.evaluation.records import REFERENCE, Scenario
from decision_eval.imputers.registry import METHODS
from decision_eval.pipeline.fitting import Fitting
from tests.cohorts import case_of, cell, clinic, quick, visits

SCENARIO = Scenario("mcar", 0.3)
NAMES = [pytest.param(n, marks=pytest.mark.slow) if n == "zoib-nuts" else n for n in (*METHODS, "KNNImputer")]
LIGHT = {"miceforest": {"draws": 1, "iterations": 1}, "mice": {"draws": 5}, "mice-no-outcome": {"draws": 5}}


def scored_cohort(n=120, seed=0):
    """Every method suits `s1`, which is pure noise as far as the outcome goes."""
    return visits(n, seed)[["s0", "s1"]].join(clinic(n, seed + 1000)[["age", "dead"]])


def setup(name, frame, **settings):
    method = KNNImputer() if name == "KNNImputer" else name
    score = {"target": "s1", "baseline": "s0", "bounds": (0, 21), "folds": 2, "parameters": LIGHT}
    if name == "assume":
        score["assume"] = "s1=10"
    case = case_of(frame, methods=[method], **score | settings)
    return case, case.method(name)


def held_out(trial, methods, folds=None):
    return assess(trial, islice(protocols.cross_validated(trial), folds), methods)


def first_fold(trial, method, name="risks"):
    record = held_out(trial, [method], 1)[method.name]
    assert record.error is None
    return record.arrays[name][0, trial.folds == 0]


@pytest.mark.parametrize("name", NAMES)
def test_held_out_outcomes_and_deleted_values_change_no_risk(name):
    case, method = setup(name, scored_cohort())
    trial = case.trial(SCENARIO, 0)
    y, values = np.where(trial.folds == 0, 1 - trial.cohort.y, trial.cohort.y), trial.cohort.values.copy()
    values[trial.deleted[:, 0], trial.cohort.targets[0]] = 21
    altered = replace(trial, cohort=replace(trial.cohort, y=y, values=values))
    np.testing.assert_array_equal(first_fold(trial, method), first_fold(altered, method))


@pytest.mark.parametrize("name", NAMES)
def test_with_nothing_deleted_every_method_but_drop_equals_the_reference(name):
    case, _ = setup(name, scored_cohort(), rates=0)
    reference = case.run(None, 0, [REFERENCE])[REFERENCE].arrays["risks"]
    risks = case.run(Scenario("mcar", 0.0), 0, [name])[name].arrays["risks"]
    assert np.allclose(risks, reference, atol=1e-6) == (name != "drop")


def gains(name, leak=False):
    """Over 40 cohorts, the held-out AUC with a pure-noise target imputed, minus the reference's."""
    # In a small cohort, leaving pure noise out of the model is a real gain.
    found, patients = [], 1000 if name in ("drop", "submodels") else 300
    for seed in range(40):
        case, method = setup(name, scored_cohort(patients, seed), seed=seed, rates=0.5)
        trial = case.trial(Scenario("mcar", 0.5), 0)
        reference = case.run(None, 0, [REFERENCE])[REFERENCE].arrays["risks"][0]
        if leak:  # the gaps are filled before the split, from donors with the same outcome
            values, gone = trial.cohort.values.copy(), trial.deleted[:, 0]
            values[gone, -1] = np.where(trial.cohort.y[gone], values[~gone, -1].max(), values[~gone, -1].min())
            trial = replace(trial, cohort=replace(trial.cohort, values=values), deleted=trial.deleted & False)
        risk = held_out(trial, [method])[name].arrays["risks"][0]
        y, decided = trial.cohort.y, ~np.isnan(risk)
        found.append(roc_auc_score(y[decided], risk[decided]) - roc_auc_score(y[decided], reference[decided]))
    return np.mean(found)


@pytest.mark.parametrize("name", NAMES)
def test_a_pure_noise_target_gains_nothing(name):
    assert gains(name) < 0.005


def test_drop_and_submodels_give_the_risks_of_a_model_without_the_target():
    case, _ = setup("drop", scored_cohort(300), rates=0.5)
    trial = case.trial(Scenario("mcar", 0.5), 0)
    x, y, train = trial.cohort.values[:, :-1], trial.cohort.y, trial.folds != 0
    without = sm.Logit(y[train], sm.add_constant(x[train])).fit(disp=0).predict(sm.add_constant(x[~train]))
    gone = trial.deleted[~train, 0]
    assert first_fold(trial, METHODS["drop"]) == approx(without, abs=1e-5)
    assert first_fold(trial, METHODS["submodels"])[gone] == approx(without[gone], abs=1e-5)


def test_the_canary_catches_an_imputer_that_leaks():
    assert gains("mode", leak=True) > 0.005


def test_the_apparent_protocol_lets_imputers_see_the_outcome():
    frame = clinic(2000, slope=2)
    shown = {p: quick(frame, protocol=p, rates=0.5).summary() for p in ("apparent", "held-out")}
    assert cell(shown["apparent"], "delta", method="lr", metric="auc") > 0
    assert cell(shown["held-out"], "delta", method="lr", metric="auc") < 0


def test_folds_are_stratified_and_keep_a_patient_together():
    frame = pd.concat([clinic(100).assign(patient=range(100))] * 3).assign(age=np.arange(300) % 47)
    trial = case_of(frame, id="patient").trial(None, 0)
    assert pd.Series(trial.folds).groupby(trial.cohort.patients).nunique().max() == 1
    assert np.ptp(np.bincount(trial.folds, trial.cohort.y)) <= 3


def test_every_target_of_a_cohort_gets_the_same_folds_and_reference():
    frame = clinic().assign(a=np.arange(300) % 2, b=np.arange(300) // 150)
    tables = [quick(frame, target=target, methods="mode").summary() for target in ("marker", "age", "a", "b")]
    assert np.ptp([cell(table, "reference", metric="brier") for table in tables]) < 1e-8


def test_fold_by_holds_out_whole_centres():
    trial = case_of(clinic().assign(centre=list("abc") * 100), fold_by="centre").trial(None, 0)
    assert (pd.crosstab(trial.folds, trial.cohort.lookup("centre")[1]).max(axis=1) == 100).all()
    assert "centre" not in [column.name for column in trial.cohort.columns]


def test_missing_at_deployment_leaves_complete_patients_with_the_references_risks():
    case = case_of(clinic(), missing_at="deployment", methods="mode")
    same = case.run(SCENARIO, 0, ["mode"])["mode"].arrays["risks"] == case.run(None, 0, [])[REFERENCE].arrays["risks"]
    assert (same[0] == ~case.trial(SCENARIO, 0).deleted[:, 0]).all()


def test_missing_at_development_gives_new_patients_their_true_values():
    loss = {
        at: cell(quick(clinic(2000), missing_at=at).summary(), "delta", method="mode", metric="auc")
        for at in ("development", "both")
    }
    assert loss["both"] < 3 * loss["development"] < 0


@pytest.mark.parametrize("name", ["locf", "lr", "knn", "mice", "zoib", "miceforest", "KNNImputer"])
def test_a_visit_is_never_filled_from_a_later_one(name):
    frame = visits(120).melt(["age", "arm"], var_name="visit", value_name="s", ignore_index=False).reset_index()
    frame["visit"] = frame["visit"].str[1].astype(int)
    case, method = setup(name, frame, target="s", baseline=(), id="index", time="visit", outcome=None)
    trial = case.trial(SCENARIO, 0)
    values = trial.cohort.values.copy()
    values[:, -1] = np.random.default_rng(0).permutation(values[:, -1])
    both = (trial, replace(trial, cohort=replace(trial.cohort, values=values)))
    first, second = (held_out(t, [method])[name].arrays["imputed"] for t in both)
    earlier = np.nonzero(trial.deleted)[1] == 0
    np.testing.assert_array_equal(first[earlier], second[earlier])
    assert name == "locf" or (first[~earlier] != second[~earlier]).any()


def test_a_cutoff_trains_on_imputed_scores_and_is_judged_by_true_ones():
    frame = visits(400)[["age", "s0", "s1"]]
    frame.loc[:39, "s1"] = np.nan
    settings = {"target": "s1", "baseline": "s0", "bounds": (0, 21), "cutoff": 11, "outcome": None}
    results = quick(frame, methods=["mode", "mice", "complete-case"], rates=0.5, replicates=4, **settings)
    summary = results.summary()
    assert cell(summary, "reference", method="mice", metric="beyond_cutoff") == approx((frame["s1"] >= 11).sum() / 360)
    # The median is below the cut-off, so `mode` teaches the model that every dropout did well.
    assert cell(summary, method="mode", metric="calibration_intercept") > 1
    assert abs(cell(summary, method="mice", metric="calibration_intercept")) < 0.4
    assert cell(summary, method="complete-case", metric="coverage") == 1


def test_the_score_behind_a_cutoff_never_fills_a_new_patients_predictor():
    case = case_of(visits(), target=["s1", "s2"], outcome=None, cutoff=11, methods="lr")
    trial = case.trial(SCENARIO, 0)
    values = trial.cohort.values.copy()
    values[trial.folds == 0, -1] = 0
    altered = replace(trial, cohort=replace(trial.cohort, values=values))
    np.testing.assert_array_equal(first_fold(trial, METHODS["lr"]), first_fold(altered, METHODS["lr"]))


def test_the_score_behind_a_cutoff_never_fills_a_training_rows_predictor():
    trial = case_of(visits(), target=["s1", "s2"], outcome=None, cutoff=11).trial(SCENARIO, 0)
    values = trial.cohort.values.copy()
    values[:, -1] = values[::-1, -1]
    both = (trial, replace(trial, cohort=replace(trial.cohort, values=values)))
    first, second = (assess(t, protocols.apparent(t), [METHODS["lr"]])["lr"].arrays["imputed"] for t in both)
    predictor = np.nonzero(trial.deleted)[1] == 0
    assert (first == second)[predictor].all() and (first != second).any()


@pytest.mark.parametrize("name", ["indicator", "submodels", "knn", "mice", "stack"])
def test_redrawn_risks_are_those_of_the_fold_s_pipeline_asked_by_itself(name):
    case = case_of(clinic(200), methods=[name], mechanisms="mar-2:1")
    trial, method = case.trial(Scenario("mar-2:1", 0.3), 0), case.method(name)
    pair, patients = next(protocols.folds_of(trial)), NewPatients(trial)
    alone = Fitting(pair.development, method).pipeline.risk(patients.redrawn[pair.new], patients.keys[pair.new])
    assert (alone != first_fold(trial, method)).mean() > 0.2
    assert first_fold(trial, method, "redrawn") == approx(alone, rel=1e-6)


class LearnsFromWhatItFills(KNNImputer):
    def transform(self, X):
        return KNNImputer(n_neighbors=1).fit_transform(X)


def test_a_user_s_imputer_never_meets_a_deleted_value_in_the_same_patient_s_redrawn_row():
    case = case_of(clinic(300), methods=[("own", LearnsFromWhatItFills())], mechanisms="mar-2:1")
    trial = case.trial(Scenario("mar-2:1", 0.3), 0)
    record = held_out(trial, [case.method("own")])["own"]
    assert np.mean(record.arrays["imputed"] == trial.cohort.values[:, trial.cohort.targets][trial.scored]) < 0.05
    assert np.isfinite(record.arrays["redrawn"]).all()
    assert (record.arrays["redrawn"] != record.arrays["risks"]).mean() > 0.2
