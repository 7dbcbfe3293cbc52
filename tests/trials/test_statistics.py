import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from decision_eval.trials import ancova, mixed_model
from decision_eval.trials.bounded import BoundedImputation, toward_bound
from decision_eval.trials.conditional_means import ASSUMPTIONS, JUMP, MAR
from decision_eval.trials.deletion import further_dropout
from decision_eval.trials.jackknife import Jackknife, WholeTrial
from decision_eval.trials.patterns import Patterns
from decision_eval.trials.simulate import synthetic_trial
from decision_eval.trials.tipping import tipping_point
from decision_eval.trials.trial import Trial

ORACLE = Path(__file__).parents[1] / "oracle"
FROZEN = json.loads((ORACLE / "mmrm.json").read_text())


@pytest.fixture(scope="module")
def trial():
    frame = pd.read_csv(ORACLE / "synthetic_trial.csv")
    adjustments = pd.get_dummies(frame[["baseline", "site"]], drop_first=True).to_numpy(float)
    return Trial(frame.filter(like="visit").to_numpy(), pd.factorize(frame["arm"], sort=True)[0], adjustments)


@pytest.fixture(scope="module")
def jackknife(trial):
    return Jackknife.of(trial)


@pytest.fixture(scope="module")
def at_ceiling():
    return BoundedImputation.of(synthetic_trial(np.random.default_rng(1), mean=100, skipped=0.05), (0, 100), 10, 1)


def test_the_covariance_is_mmrms(trial):
    np.testing.assert_allclose(mixed_model.fit(Patterns.of(trial)).covariance[0], FROZEN["covariance"], rtol=1e-3)


@pytest.mark.parametrize("assumption", ASSUMPTIONS)
def test_effects_and_both_standard_errors_are_those_of_imputing_each_patient_in_r(jackknife, assumption):
    for name, found in jackknife.effects()[assumption]._asdict().items():
        np.testing.assert_allclose(found, FROZEN[assumption][name], atol=1e-3)


def test_a_shift_is_as_in_r(jackknife):
    found = jackknife.shifted(1, 3, np.array(3.0), np.array(-1.0))
    expected = [FROZEN["shifted"][name][0][3] for name in ("estimate", "se")]
    assert [found.estimate, found.se] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", ancova.SIMPLE_METHODS)
def test_complete_cases_and_locf_are_least_squares_with_a_jackknife(trial, jackknife, method):
    scores = pd.DataFrame(trial.scores)
    y = (scores.ffill(axis=1) if method == "locf" else scores)[3].dropna()
    x = np.column_stack([np.ones(len(trial)), trial.arm == 1, trial.arm == 2, trial.adjustments])[y.index]
    fit = sm.OLS(y.to_numpy(), x).fit()
    left_out = fit.get_influence().params_not_obsi[:, 1:3]
    found = jackknife.effects()[method]
    np.testing.assert_allclose(found.estimate[:, 3], fit.params[1:3], atol=1e-6)
    np.testing.assert_allclose(found.se[:, 3], left_out.std(axis=0) * np.sqrt(len(y) - 1), atol=1e-6)


def test_without_gaps_every_method_is_the_same_ancova():
    effects = Jackknife.of(synthetic_trial(np.random.default_rng(0), 40, dropout=0)).effects()
    for effect in effects.values():
        np.testing.assert_allclose(effect[:2], effects["complete-case"][:2], atol=1e-6)


def test_the_unit_and_origin_of_the_scores_do_not_matter(trial, jackknife):
    moved = Jackknife.of(Trial(trial.scores * 1e-4 + 50, trial.arm, trial.adjustments * 1e6 + 1e9))
    np.testing.assert_allclose(np.array(moved.effects()[JUMP]) * 1e4, jackknife.effects()[JUMP], atol=1e-4)


def test_adjustments_that_hold_no_information_change_nothing(trial, jackknife):
    """A second copy of a column, and a centre whose only patient has no score."""
    lone = np.arange(len(trial)) == np.flatnonzero(~trial.observed.any(axis=1))[0]
    padded = Trial(trial.scores, trial.arm, np.column_stack([trial.adjustments, trial.adjustments[:, 0] * 2, lone]))
    np.testing.assert_allclose(Jackknife.of(padded).effects()[MAR], jackknife.effects()[MAR], atol=1e-3)


def test_a_visit_that_copies_another_has_no_covariance(trial):
    copied = Trial(np.column_stack([trial.scores, trial.scores[:, -1] + 1]), trial.arm, trial.adjustments)
    with pytest.raises(mixed_model.NotEstimableError):
        WholeTrial(copied)


@pytest.mark.parametrize(("arm", "significant"), [(1, True), (2, False)])
@pytest.mark.parametrize("of_treated", [True, False])
def test_p_is_five_percent_at_the_tipping_point(jackknife, arm, significant, of_treated):
    def shifted(*shifts):
        return jackknife.shifted(arm, 3, *shifts)

    point = tipping_point(shifted, of_treated, sd=8.0)
    shifts = np.array([0, 0.99 * point, point])
    p = (shifted(shifts, 0.0) if of_treated else shifted(0.0, shifts)).p
    assert list(p[:2] < 0.05) == [significant] * 2
    assert p[2] == pytest.approx(0.05, abs=1e-5)


def test_a_shift_moves_the_mean_in_full_until_all_are_at_the_bound():
    imputed = np.array([0.0, 40.0, 100.0, 100.0])
    for shift, mean in [(-20, 40), (30, 90), (55, 100), (-61, 0), (0, 60)]:
        moved = toward_bound(imputed, shift, (0, 100))
        assert moved.mean() == pytest.approx(mean)
        assert 0 <= moved.min() <= moved.max() <= 100


def test_bounded_draws_keep_the_recorded_scores_and_the_bounds(at_ceiling):
    trial = at_ceiling.trial
    for shifts in WholeTrial(trial).shifts[0] * 5:
        [scores] = at_ceiling.completed(at_ceiling.under(shifts, 3), 3)
        assert (scores[:, trial.observed[:, 3]] == trial.scores[trial.observed[:, 3], 3]).all()
        assert 0 <= scores.min() <= scores.max() <= 100
    assert 0.2 < (np.hstack(at_ceiling.imputed) == 100).mean() < 0.8


def test_bounded_shifts_are_rubins_rules_over_robust_regressions(at_ceiling):
    trial, scores = at_ceiling.trial, next(at_ceiling.completed(at_ceiling.imputed[3], 3))
    for arm, shift in [(1, -12.0), (0, 2.0)]:
        group = (trial.arm == arm) & ~trial.observed[:, 3]
        scores[:, group] = toward_bound(scores[:, group], shift, (0, 100))
    x = sm.add_constant(np.column_stack([trial.arm, trial.adjustments]))
    estimates, ses = np.array([(f.params[1], f.bse[1]) for f in (sm.OLS(y, x).fit("pinv", "HC2") for y in scores)]).T
    found = at_ceiling.shifted(1, 3, np.array(-12.0), np.array(2.0))
    assert found.estimate == pytest.approx(estimates.mean())
    assert found.se**2 == pytest.approx((ses**2).mean() + 1.1 * estimates.var(ddof=1))


def test_far_from_the_bounds_the_draws_agree_with_the_conditional_means():
    trial = synthetic_trial(np.random.default_rng(2), 1000, effect=10, dropout=0.3)
    whole = WholeTrial(trial)
    bounded = BoundedImputation.of(trial, (0, 100), 20, 1).effects(whole.shifts[0], 3)
    expected = ancova.minus_control(whole.estimates.means)[0, :, 0, 3]
    np.testing.assert_allclose([bounded[name].estimate[0] for name in ASSUMPTIONS], expected, atol=0.4)
    assert expected[0] - expected[1] > 2


@pytest.mark.parametrize(("mechanism", "higher"), [("mcar", [0, 0]), ("mnar", [1, 1]), ("mnar-treated", [0, 1])])
def test_further_dropout_takes_its_share_for_good(mechanism, higher):
    trial = synthetic_trial(np.random.default_rng(0), 4000, effect=0)
    deleted = further_dropout(trial, 3, mechanism, 0.2, 1.0, np.random.default_rng(0))
    assert deleted[:, 3].sum() == round(0.2 * trial.observed[:, 3].sum())
    assert (np.diff(deleted.astype(int)) >= 0).all()
    for arm in (0, 1):
        own = trial.scores[:, 3][trial.arm == arm]
        assert (own[deleted[trial.arm == arm, 3]].mean() - np.nanmean(own) > 4) == higher[arm]
