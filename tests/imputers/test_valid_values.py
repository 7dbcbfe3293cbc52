"""Positive columns, derived columns, and limits that give no patient away."""

import numpy as np
import pytest
from pytest import approx

from decision_eval.columns import Column, Derivation, Part
from decision_eval.imputers.registry import METHODS
from decision_eval.imputers.scales import looks_normal, suits_log_scale
from decision_eval.imputers.table import TrainingTable
from decision_eval.seeds import row_keys

NUMBERS = (Column("marker", "continuous"), Column("other", "continuous"))
LIGHT = {name: {"draws": 2} for name in ("mice", "mice-cart")}


def fit_of(method, values, columns=NUMBERS, **options):
    return METHODS[method].fit(TrainingTable(columns, values, 0, parameters=LIGHT, **options))


def skewed(n):
    """The logarithms are normal, with correlation 0.8. Returns the truth, and a copy without every third marker."""
    truth = np.exp(np.random.default_rng(0).multivariate_normal([-3, 3], [[2.25, 1.2], [1.2, 1]], n))
    values = truth.copy()
    values[::3, 0] = np.nan
    return truth, values


@pytest.mark.parametrize("method", ["lr", "expected", "nn", "svm", "mice"])
def test_a_positive_skewed_column_is_modelled_on_the_log_scale(method):
    truth, values = skewed(600)
    imputed = np.array([draw.values[::3, 0] for draw in fit_of(method, values).training()])
    assert imputed.min() > 0
    assert np.corrcoef(np.log(imputed).mean(axis=0), np.log(truth[::3, 0]))[0, 1] > 0.65


def test_expected_keeps_the_mean_or_for_a_model_of_the_logarithm_the_mean_logarithm():
    values = skewed(60_000)[1]
    plain, logged = (next(fit_of("expected", values, transformed=t).training()).values for t in ((), ["marker"]))
    assert plain[::3, 0].mean() == approx(np.exp(-3 + 2.25 / 2), rel=0.05)
    assert np.log(logged[::3, 0]).mean() == approx(-3, abs=0.03)


def test_without_the_log_scale_it_is_plain_least_squares_cut_at_zero():
    values = skewed(600)[1]
    seen = ~np.isnan(values[:, 0])
    line = np.polyval(np.polyfit(values[seen, 1], values[seen, 0], 1), values[::3, 1])
    [completed] = fit_of("lr", values, log_scale=False).training()
    np.testing.assert_allclose(completed.values[::3, 0], line.clip(0), atol=1e-7)


def test_a_donor_s_value_comes_back_from_the_log_scale_as_it_was_recorded():
    values = skewed(600)[1].round(5)
    assert np.isin(next(fit_of("mice", values).training()).values[:, 0], values[:, 0]).all()


def test_odd_new_patients_get_positive_values_near_the_observed_range():
    values = skewed(300)[1]
    new = np.array([[np.nan, 0.0], [np.nan, -5.0], [np.nan, 1e200]])
    filled = next(fit_of("lr", values).for_new_patients([0]).fill(new, np.zeros(3, np.uint64))).values[:, 0]
    assert (filled > 0).all() and (filled <= 5 * np.nanmax(values[:, 0])).all()


def test_a_positive_column_on_its_own_scale_stays_positive():
    x = np.linspace(1, 9, 100)
    new = np.array([[np.nan, -50.0]])
    imputer = fit_of("lr", np.column_stack([x, x])).for_new_patients([0])
    assert 0 < next(imputer.fill(new, row_keys(new))).values[0, 0] < 1


def test_which_columns_take_the_log_scale_and_which_look_normal():
    z = np.random.default_rng(0).normal(size=500)
    assert suits_log_scale(NUMBERS[0], np.exp(z))
    assert not any(suits_log_scale(NUMBERS[0], x) for x in (z + 10, np.r_[0, np.exp(z)], 100 - np.exp(z)))
    assert not suits_log_scale(Column("score", "continuous", bounds=(0, 100)), np.exp(z))
    assert looks_normal(z, None) and not looks_normal(z, (-1.5, 9))
    assert not any(looks_normal(x, None) for x in (np.exp(z), z.round(), z.clip(0), z + 5 * (z > 0)))


@pytest.mark.parametrize("method", ["mode", "expected", "lr", "knn", "mice", "mice-cart"])
def test_a_total_is_the_sum_of_its_completed_items(method):
    rng = np.random.default_rng(0)
    items = (rng.normal(1.5, 1, (160, 1)) + rng.normal(0, 0.7, (160, 2))).round().clip(0, 3)
    items[rng.random(items.shape) < 0.25] = np.nan
    values = np.column_stack([items.sum(axis=1), items])
    total = Column("total", "count", derived=Derivation("a+b", (Part("a"), Part("b", (0, 1, 2, 3)), "+")))
    fit = fit_of(method, values[:120], (total, Column("a", "count"), Column("b", "ordinal", tuple("0123"))))
    for draw in (*fit.training(), *fit.for_new_patients([0, 1, 2]).fill(values[120:], row_keys(values[120:]))):
        np.testing.assert_array_equal(draw.values[:, 0], draw.values[:, 1:].sum(axis=1))


def test_no_limit_of_an_imputer_that_exports_is_a_patient_s_value():
    values = skewed(302)[1]
    lr = fit_of("lr", values).for_new_patients([0, 1])
    limits = [limit for start in lr.start.values() for limit in (start.low, start.high)]
    kept = np.r_[np.exp(limits), lr.valid.low, lr.valid.high, lr.features.log_floor]
    assert not np.isclose(kept[:, None], values.ravel(), rtol=1e-9, atol=0).any()
