"""What every kind of model promises."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from pydantic import TypeAdapter
from pytest import approx
from scipy.special import logit

from decision_eval.outcomes import AnyEquation, Binary, CoxEquation
from decision_eval.outcomes.incidence import Incidence
from tests.outcomes.followed import NAMES, encoded, followed, true_risk

EQUATIONS = TypeAdapter(AnyEquation)
every_kind = pytest.mark.parametrize("kind", ["binary", "cox", "competing"])


def training(kind, n=400, seed=0):
    outcome, x, y = encoded(followed(n, seed, kind), kind)
    return (Binary("relapsed", "yes"), x, outcome.events(y)) if kind == "binary" else (outcome, x, y)


def equation_of(kind, n=400, seed=0):
    outcome, x, y = training(kind, n, seed)
    return outcome.fit(x, y, NAMES).in_units(np.zeros(4), np.ones(4))


@pytest.mark.parametrize("kind", ["cox", "competing"])
def test_a_large_cohort_recovers_the_true_risks(kind):
    outcome, x, y = training(kind, 40_000)
    new = followed(500, 1, kind)
    assert np.abs(outcome.fit(x, y, NAMES).risk(encoded(new)[1]) - true_risk(new, kind)).mean() < 0.005


def test_follow_up_in_whole_years_does_not_inflate_the_cumulative_incidence():
    frame = followed(40_000, 0, "competing", loss=0)
    outcome, x, y = encoded(frame.assign(years=np.ceil(frame["years"])), "competing")
    assert outcome.fit(x, y, NAMES).risk(x).mean() == approx(outcome.events(y).mean(), abs=0.005)


@every_kind
def test_an_equation_in_raw_units_gives_the_models_risks_after_json_even_for_a_calendar_year(kind):
    outcome, x, y = training(kind)
    model, centre, scale = outcome.fit(x, y, NAMES), np.array([0, 2010, -3, 0]), np.array([1, 4, 0.1, 1])
    equation = EQUATIONS.validate_json(EQUATIONS.dump_json(model.in_units(centre, scale)))
    assert equation.risk(x * scale + centre) == approx(model.risk(x), abs=1e-10)
    assert equation.rows(NAMES)["age"] == approx(model.coef[1] / 4)
    assert ("log_baseline_hazard" in equation.rows(NAMES)) == (kind != "binary")


@every_kind
def test_an_equation_does_not_grow_with_the_cohort(kind):
    small, large = (EQUATIONS.dump_json(equation_of(kind, n)).count(b",") for n in (100, 3000))
    assert small == large


@every_kind
def test_javascript_gives_the_same_risks_even_for_wild_patients(kind):
    if not (node := shutil.which("node")):
        pytest.skip("Node.js is not installed")
    equation, x = equation_of(kind), np.vstack([training(kind)[1][:20], [1, 30, 0, 1], [1, -9, 9, 0], [1, 0, 1e4, 0]])
    risk = f"(x) => ({equation.javascript})({EQUATIONS.dump_json(equation).decode()}, x)"
    printed = subprocess.check_output([node, "-p", f"JSON.stringify({x.tolist()}.map({risk}))"])
    assert json.loads(printed) == approx(equation.risk(x), abs=1e-12)


@every_kind
def test_pooled_equations_have_the_mean_coefficients_and_about_the_mean_risks(kind):
    first, second, x = equation_of(kind, 3000, 1), equation_of(kind, 3000, 2), training(kind)[1]
    pooled = first.pooled(second)
    assert pooled.coefficients == approx(np.mean([first.coefficients, second.coefficients], axis=0))
    assert pooled.risk(x) == approx((first.risk(x) + second.risk(x)) / 2, abs=0.01)


def test_a_published_cox_equation_raises_its_baseline_survival_to_the_relative_hazard():
    equation = CoxEquation.published(0.8, [0.5], 5)
    assert equation.risk(np.array([[1, 0], [1, 2.0]])) == approx([0.2, 1 - 0.8**np.e])
    assert equation.rows(["intercept", "nodes"]) == approx({"baseline_survival": 0.8, "nodes": 0.5})


@every_kind
def test_shrinking_scales_the_slopes_and_fits_the_baseline_again(kind):
    outcome, x, y = training(kind, 2000)
    model, rate = outcome.fit(x, y, NAMES), outcome.observed(y).event_rate
    assert model.shrunk(1, x, y).risk(x) == approx(model.risk(x), abs=1e-8)
    assert model.shrunk(0.5, x, y).coef[1:] == approx(model.coef[1:] / 2)
    if kind == "binary":  # a baseline hazard keeps the expected number of events instead: see tests/oracle
        assert model.shrunk(0.5, x, y).risk(x).mean() == approx(rate, abs=1e-8)
    assert model.shrunk(0, x, y).risk(x) == approx(rate, abs=1e-3)


@every_kind
def test_draws_spread_as_the_standard_errors_say(kind):
    outcome, x, y = training(kind, 150)
    model, rng = outcome.fit(x, y, NAMES), np.random.default_rng(0)
    draws, (estimates, variances) = np.array([model.drawn(rng, x, y).coef for _ in range(400)]), model.estimates()
    standard = (draws[:, 1:] - estimates[1:]) / np.sqrt(variances[1:])
    assert standard.mean(axis=0) == approx(0, abs=0.15) and standard.std(axis=0) == approx(1, abs=0.11)


@every_kind
def test_rejection_sampling_by_the_likelihood_restores_a_deleted_predictors_effect(kind):
    outcome, x, y = training(kind, 8000)
    rng, model = np.random.default_rng(0), outcome.fit(x, y, NAMES)
    drawn, filled, waiting = model.drawn(rng, x, y), x.copy(), np.arange(len(x))
    for _ in range(300):
        filled[waiting, 2] = 0.6 * x[waiting, 1] + 0.8 * rng.normal(size=len(waiting))
        chance = np.exp(drawn.log_likelihood(filled[waiting], y[waiting]))
        assert (chance <= 1).all()
        waiting = waiting[rng.random(len(waiting)) > chance]
    assert outcome.fit(filled, y, NAMES).coef[2] == approx(drawn.coef[2], abs=0.08)


@every_kind
def test_a_warm_start_from_another_cohort_changes_nothing(kind):
    (outcome, x, y), (_, other_x, other_y) = training(kind), training(kind, 60, 5)
    like = outcome.fit(other_x / [1, 3, 3, 3], other_y, NAMES)
    assert outcome.fit(x, y, NAMES, like=like).risk(x) == approx(outcome.fit(x, y, NAMES).risk(x), abs=1e-9)


@every_kind
@pytest.mark.parametrize("fault", ["Separation", "duplicate", "did not vary"])
def test_an_awkward_column_is_named_and_the_risks_stay_sound(kind, fault):
    outcome, x, y = training(kind)
    spared = (outcome.events(y) == 0) & (np.arange(len(x)) % 9 == 0)
    wider = np.column_stack([x, {"Separation": spared, "duplicate": 2 * x[:, 1], "did not vary": x[:, 0]}[fault]])
    model = outcome.fit(wider, y, [*NAMES, "awkward"])
    assert fault in model.notes[0] and "'awkward'" in model.notes[0] and "'marker'" not in model.notes[0]
    assert np.corrcoef(logit([model.risk(wider), outcome.fit(x, y, NAMES).risk(x)])[:, ~spared])[0, 1] > 0.98


def test_a_predictor_that_orders_the_times_perfectly_gets_the_penalty():
    outcome, x, y = training("cox", 100)
    model = outcome.fit(np.column_stack([x, -y[:, 0] / y[:, 0].std()]), y, [*NAMES, "time"])
    assert "Separation" in model.notes[0] and np.isfinite(model.coef).all()


def test_training_rows_without_a_competing_event_give_a_cox_model():
    _, x, y = training("cox")
    assert training("competing")[0].fit(x, y, NAMES).risk(x) == approx(training("cox")[0].fit(x, y, NAMES).risk(x))


@pytest.mark.parametrize("times", [3, 40, 3000])
@pytest.mark.parametrize("apart", [0, 1])
def test_the_series_equals_the_aalen_johansen_product_and_stays_a_risk(times, apart):
    """With `apart`, one cause comes early and the other late, which is the hardest shape."""
    rng = np.random.default_rng(times)
    steps = rng.uniform(0.5, 1, (2, times)) * np.linspace([1, 1 - apart], [1 - apart, 1], times).T ** 4
    steps /= steps.sum(axis=1, keepdims=True)
    for event, competing in (steps, steps[::-1]):
        incidence, (a, b) = Incidence.of(event, competing), np.exp(rng.uniform(-8, 4, (2, 300, 1)))
        spared = np.cumprod(1 - a * event - b * competing, axis=1)
        exact = a[:, 0] * (event[0] + spared[:, :-1] @ event[1:])
        risk, within = incidence.risk(a[:, 0], b[:, 0]), (a / incidence.limits[0] + b / incidence.limits[1] <= 1)[:, 0]
        assert within.sum() > 100 and risk[within] == approx(exact[within], abs=1e-6)
        assert incidence.risk(np.array([20, 1e130]), np.zeros(2)).min() > 0.99
