import pickle
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from statsmodels.othermod.betareg import BetaModel
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from benchmarks.zoib import TRUTH, problem_of, synthetic
from decision_eval.cohort.simulate import Simulation, simulate
from decision_eval.columns import Column
from decision_eval.errors import InputError
from decision_eval.imputers.learners.zoib import Laplace, fit_beta, zoib
from decision_eval.imputers.registry import checked_parameters
from decision_eval.seeds import row_keys

COMBINES = ["median", "mean", "draw"]


def fill(problem, x, draw=0, **settings):
    return zoib(problem, **settings).predict(x, row_keys(x), draw)


def test_parameters_are_recovered_and_intervals_cover():
    fits = [Laplace(p.x, p.y, 0) for p in (synthetic(500, seed) for seed in range(400))]
    z = np.array([(fit.mode - TRUTH) / np.sqrt(np.diag(fit.covariance)) for fit in fits])
    assert np.abs(z.mean(axis=0)).max() < 0.3
    assert (np.abs(z) < 1.96).mean(axis=0) == pytest.approx(0.95, abs=0.035)  # 3 binomial SEs


def test_each_part_agrees_with_statsmodels():
    problem = synthetic(2000, 0)
    design, y = sm.add_constant(problem.x), problem.y
    bound = np.isin(y, [0, 1])
    parts = [sm.Logit(bound, design), sm.Logit(y[bound], design[bound]), BetaModel(y[~bound], design[~bound])]
    fits = [part.fit(disp=False) for part in parts]
    estimate, se = np.concatenate([f.params for f in fits]), np.concatenate([f.bse for f in fits])
    posterior = Laplace(problem.x, y, 0)
    assert np.abs((posterior.mode - estimate) / se).max() < 0.05  # the priors' pull
    assert np.sqrt(np.diag(posterior.covariance)) == pytest.approx(se, rel=0.01)


def test_mode_and_curvature_are_those_of_the_stated_posterior():
    problem = synthetic(40, 3)
    design, y = sm.add_constant(problem.x), problem.y
    inside = (y > 0) & (y < 1)

    def log_posterior(theta):
        coef, phi = theta[:-1].reshape(3, 3), np.exp(theta[-1])
        alpha, gamma, mu = expit(coef @ design.T)
        beta = (1 - alpha) * stats.beta.pdf(np.where(inside, y, 0.5), mu * phi, (1 - mu) * phi)
        prior = stats.norm.logpdf(coef, 0, [5, 2.5, 2.5]).sum() + stats.expon.logpdf(phi, scale=100) + theta[-1]
        return np.log(np.where(inside, beta, alpha * np.where(y == 1, gamma, 1 - gamma))).sum() + prior

    posterior = Laplace(problem.x, y, 0)
    assert approx_fprime(posterior.mode, log_posterior, centered=True) == pytest.approx(0, abs=1e-4)
    assert np.linalg.inv(-approx_hess(posterior.mode, log_posterior)) == pytest.approx(posterior.covariance, abs=1e-3)


def test_the_beta_fit_converges_on_awkward_samples():
    rng = np.random.default_rng(0)
    for _ in range(200):
        n, width = rng.choice([1, 2, 5, 30, 300]), rng.choice([1, 3, 12])
        design = np.column_stack([np.ones(n), rng.standard_t(3, (n, width))])
        eta = design @ rng.normal(0, rng.choice([0, 0.3, 3]), width + 1) + rng.normal(0, rng.choice([0, 0.1, 5]), n)
        assert fit_beta(design, expit(eta).clip(1e-9, 1 - 1e-9), np.full(width + 1, 0.16)).converged


def test_expected_score_is_the_mixtures_mean():
    problem = synthetic(40_000, 0)
    expected = Laplace(problem.x, problem.y, 0).expected(problem.x)
    for rows in np.array_split(np.argsort(expected), 5):
        assert expected[rows].mean() == pytest.approx(problem.y[rows].mean(), abs=0.012)


def test_donors_are_combined_as_asked():
    x = np.linspace(-2, 2, 61)[:, None]
    y = np.linspace(0.3, 0.7, 61)
    y[31] = 0.6
    problem, nearest = problem_of(x, y), y[28:33]
    assert fill(problem, x[[30]], donors=5) == np.median(nearest)
    assert fill(problem, x[[30]], combine="mean") == pytest.approx(nearest.mean())
    assert fill(problem, x[[30]], donors=1) == y[30]
    drawn = zoib(problem, combine="draw").predict(x[[30] * 200], np.arange(200, dtype=np.uint64))
    assert len(set(drawn)) == 5


@pytest.mark.parametrize("combine", COMBINES)
def test_any_bounds_give_the_same_imputations_rescaled(combine):
    problem, x = synthetic(200, 0), synthetic(50, 1).x
    shifted = problem_of(problem.x, -3 + 24 * problem.y, (-3, 21))
    assert fill(shifted, x, combine=combine) == pytest.approx(-3 + 24 * fill(problem, x, combine=combine))


@pytest.mark.parametrize("combine", COMBINES)
def test_a_row_depends_on_itself_its_key_and_the_draw_alone(combine):
    model, x = zoib(synthetic(200, 0), combine=combine), synthetic(50, 1).x
    keys = row_keys(x)
    together = model.predict(x, keys, 3)
    assert (model.predict(x, keys, 4) != together).any() == (combine == "draw")
    model = pickle.loads(pickle.dumps(model))
    assert [model.predict(x[[row]], keys[[row]], 3)[0] for row in range(50)] == together.tolist()


def test_multiple_imputation_covers_the_mean_by_rubins_rules():
    truth, draws, covered = synthetic(400_000, 0).y.mean(), 10, []
    for seed in range(1, 301):
        full = synthetic(300, seed)
        model, x = zoib(replace(full, x=full.x[:180], y=full.y[:180]), combine="draw"), full.x[180:]
        completed = np.array([np.r_[full.y[:180], model.predict(x, row_keys(x), draw)] for draw in range(draws)])
        within, between = completed.var(axis=1, ddof=1).mean() / 300, 1.1 * completed.mean(axis=1).var(ddof=1)
        reach = stats.t.ppf(0.975, (draws - 1) * (1 + within / between) ** 2) * np.sqrt(within + between)
        covered.append(abs(completed.mean() - truth) < reach)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.04)  # 3 binomial SEs


@pytest.mark.parametrize("shape", [1, 2, 3])
def test_error_is_near_linear_regressions_in_the_papers_scenarios(shape):
    errors = []
    for seed in range(20):
        values = simulate(Simulation(shape), np.random.default_rng(seed)).values
        x, y = stats.zscore(values[:, :2]), values[:, 2]
        linear = sm.OLS(y[100:], sm.add_constant(x[100:])).fit().predict(sm.add_constant(x[:100])).clip(0, 1)
        errors.append(np.abs([fill(problem_of(x[100:], y[100:]), x[:100]), linear] - y[:100]).mean(axis=1))
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 1.15 * theirs


AWKWARD = {
    "no zeros": lambda y: y.clip(0.1, 1),
    "no ones": lambda y: y.clip(0, 0.9),
    "neither bound": lambda y: y.clip(0.1, 0.9),
    "five values": lambda y: (4 * y).round() / 4,
    "one interior value": lambda y: (2 * y).round() / 2,
    "one interior row": lambda y: np.r_[0.4, y[1:].round()],
    "only the bounds": lambda y: y.round(),
    "a hair from a bound": lambda y: y.clip(1e-14, 1 - 1e-8),
    "constant": lambda y: np.full_like(y, 0.7),
    "constant at a bound": np.ones_like,
}


@pytest.mark.parametrize("combine", COMBINES)
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("rows", [2, 15, 300])
def test_awkward_scores_give_valid_imputations(case, combine, rows):
    source = synthetic(300, 0)
    x = np.column_stack([source.x, source.x[:, 0], np.zeros(300)])  # collinear and constant features too
    y = AWKWARD[case](source.y)[:rows]
    model = zoib(problem_of(x[:rows], y), combine=combine)
    filled = model.predict(5 * x, row_keys(x))
    assert not model.notes
    assert y.min() <= filled.min() <= filled.max() <= y.max()
    assert combine == "mean" or np.isin(filled, y).all()


def test_a_separated_ceiling_is_imputed_exactly():
    x = np.linspace(-2, 2, 100)[:, None]
    problem = problem_of(x, np.where(x[:, 0] > 0, 0.7, 0.2), (0.0, 0.7))
    assert fill(problem, np.array([[-1.0], [1.0]]), combine="mean", donors=7).tolist() == [0.2, 0.7]


@pytest.mark.parametrize(
    ("bounds", "message"), [(None, "'score' needs a floor"), ((0, np.inf), "a ceiling"), ((0, 0.5), "bounds 0 to 0.5")]
)
def test_unusable_bounds_are_named(bounds, message):
    with pytest.raises(InputError, match=message):
        zoib(replace(synthetic(30, 0), column=Column("score", "continuous", bounds=bounds)))


@pytest.mark.parametrize(
    ("method", "key", "value"), [("zoib", "combine", "medain"), ("zoib", "donors", 0), ("zoib-nuts", "chains", 1)]
)
def test_bad_settings_are_refused_before_any_fit(method, key, value):
    with pytest.raises(InputError, match=f"{method}.{key}"):
        checked_parameters({method: {key: value}})
