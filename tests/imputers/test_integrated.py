"""The distribution of a patient's blanks, against closed forms."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

from decision_eval.columns import Column
from decision_eval.imputers.integrated.fit import Integrated
from decision_eval.imputers.integrated.strata import LATTICES, fixed_table
from decision_eval.imputers.table import TrainingTable

COVARIANCE = np.array([[1, 0.6, 0.5, 0.3], [0.6, 1, 0.9, 0.2], [0.5, 0.9, 1, 0.4], [0.3, 0.2, 0.4, 1]])


def numbers(count):
    return [Column(f"x{j}", "continuous") for j in range(count)]


def fitted(columns, values, groups=None):
    table = TrainingTable(columns, values, 1)
    table.outcome_groups = groups
    return Integrated(table).for_new_patients(range(len(columns)))


def draws_for(distribution, patient):
    [completions] = distribution.completions(np.array([patient], dtype=float), range(len(patient)))
    return completions.table


@pytest.mark.parametrize("draws", LATTICES)
def test_every_dimension_of_the_table_holds_each_stratum_once(draws):
    assert (np.sort(fixed_table(30, draws)) == np.arange(draws)).all()


@pytest.mark.parametrize("blanks", [[1], [1, 2], [0, 1, 2], [0, 1, 2, 3]])
def test_normal_blanks_get_their_conditional_mean_and_covariance(blanks):
    rng = np.random.default_rng(0)
    values = rng.multivariate_normal(np.zeros(4), COVARIANCE, 10_000)
    values[rng.random(values.shape) < 0.2] = np.nan
    known = [j for j in range(4) if j not in blanks]
    patient = np.array([1.0, 0.5, 0.8, -1.0])
    slopes = COVARIANCE[np.ix_(blanks, known)] @ np.linalg.inv(COVARIANCE[np.ix_(known, known)])
    covariance = COVARIANCE[np.ix_(blanks, blanks)] - slopes @ COVARIANCE[np.ix_(known, blanks)]
    patient[blanks] = np.nan
    drawn = draws_for(fitted(numbers(4), values), patient).values[:, blanks]
    assert drawn.mean(axis=0) == approx(slopes @ patient[known], abs=0.04)
    assert np.atleast_2d(np.cov(drawn.T)) == approx(covariance, abs=0.06)


def test_a_bend_and_a_product_are_found_among_many_columns_and_lines_get_neither():
    values = np.random.default_rng(0).normal(size=(1500, 30))
    values[:, 0] = 0.3 * values[:, 0] + values[:, 20] ** 2 + values[:, 21] * (1 + values[:, 22]) + values[:, 22]
    values[:, 1] += values[:, 2]
    distribution = fitted(numbers(30), values)
    patient = np.r_[np.nan, np.zeros(19), -1.5, 1.0, -1.0, np.zeros(7)]
    assert draws_for(distribution, patient).values[:, 0].mean() == approx(2.25 + 0 - 1, abs=0.25)
    straight = distribution.conditionals[1]
    assert np.std(straight.slopes @ straight.curves.terms(distribution.features.encode(values).T)) < 0.06


def test_a_score_with_a_pile_at_its_floor_keeps_it():
    rng = np.random.default_rng(0)
    age = rng.normal(size=4000)
    score = (10 * (age + rng.normal(size=4000))).clip(0, 21)
    columns = [Column("age", "continuous"), Column("score", "continuous", bounds=(0, 21))]
    distribution, lacking = fitted(columns, np.column_stack([age, score])), np.column_stack([age, score * np.nan])
    drawn = np.concatenate([part.table.values[:, 1] for part in distribution.completions(lacking, [1])])
    assert drawn.mean() == approx(score.mean(), abs=0.15)
    assert np.mean(drawn < 0.5) == approx(np.mean(score < 0.5), abs=0.04)


def test_gaps_that_follow_the_outcome_do_not_bias_the_draws():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(10_000, 2))
    dead = rng.random(10_000) < expit(2 * values[:, 1])
    values[rng.random(10_000) < np.where(dead, 0.7, 0.1), 1] = np.nan
    assert np.nanmean(values[:, 1]) < -0.25
    assert draws_for(fitted(numbers(2), values, dead * 1), [0, np.nan]).values[:, 1].mean() == approx(0, abs=0.05)


def test_a_levels_chance_moves_smoothly_with_the_other_values():
    rng = np.random.default_rng(0)
    age = rng.uniform(-1, 1, 5000)
    smokes = (rng.random(5000) < 0.5 + 0.3 * age) * 1.0
    columns = [Column("age", "continuous"), Column("smokes", "binary", ("no", "yes"))]
    ages = np.linspace(-0.5, 0.5, 1001)
    new = np.column_stack([ages, np.full(len(ages), np.nan)])
    [filled] = fitted(columns, np.column_stack([age, smokes])).fill(new, np.zeros(len(new), dtype=np.uint64))
    assert filled.shares[1][:, 1] == approx(0.5 + 0.3 * ages, abs=0.02)
    assert np.abs(np.diff(filled.shares[1][:, 1])).max() < 0.001  # a whole draw is 0.016


def test_no_blank_is_drawn_from_a_later_visit():
    values = np.random.default_rng(0).multivariate_normal(np.zeros(4), COVARIANCE, 500)
    columns = [Column(f"x{j}", "continuous", visit=visit) for j, visit in enumerate([0, 0, 1, 1])]
    low, high = (draws_for(fitted(columns, values), [np.nan, np.nan, later, np.nan]).values for later in (-2, 2))
    assert low[:, :2] == approx(high[:, :2], abs=1e-12) and (low[:, 3] != high[:, 3]).any()


@pytest.mark.parametrize("draws", [1, 2, 3, 8, 31])
def test_a_patient_gets_the_same_bits_alone_as_among_others(draws):
    rng = np.random.default_rng(draws)
    values = rng.normal(size=(1000, 4))
    values[:, 0] += np.abs(values[:, 1]) + values[:, 2] * values[:, 3]
    conditional, features = fitted(numbers(4), values).conditionals[0], rng.normal(size=(20, 4, draws))
    assert len(conditional.curves.bent) and len(conditional.curves.first)
    alone = [conditional.expected(patient[None])[0] for patient in features]
    np.testing.assert_array_equal(conditional.expected(features), alone)
