"""One zoib imputation against a plain PyMC fit of the same model, on synthetic data.

Run: python -m benchmarks.zoib
"""

import time
import tracemalloc
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from decision_eval.columns import Column
from decision_eval.imputers.learners.zoib import PRECISION_MEAN, Laplace, prior_sd, zoib
from decision_eval.imputers.problem import Feature, Problem
from decision_eval.numerics.arrays import Floats
from decision_eval.numerics.regression import with_intercept
from decision_eval.seeds import row_keys

COEF = np.array([[-0.8, 0.5, -0.3], [0.4, 1.0, 0.3], [0.2, 0.7, -0.4]])
PRECISION = 12.0
TRUTH = np.r_[COEF.ravel(), np.log(PRECISION)]


def scores(eta: Floats, rng: np.random.Generator) -> Floats:
    """Draws from the paper's equation 1, given the three linear predictors."""
    bound, upper, mean = expit(eta)
    between = rng.beta(mean * PRECISION, (1 - mean) * PRECISION)
    return np.where(rng.random(len(mean)) < bound, rng.random(len(mean)) < upper, between)


def problem_of(x: Floats, y: Floats, bounds: tuple[float, float] = (0.0, 1.0), seed: int = 0) -> Problem:
    features = tuple(Feature(Column(f"x{j}", "continuous"), 0.0, 1.0) for j in range(x.shape[1]))
    return Problem(x, y, 0, Column("score", "continuous", bounds=bounds), features, seed)


def synthetic(patients: int, seed: int) -> Problem:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((patients, 2))
    return problem_of(x, scores(COEF @ with_intercept(x).T, rng), seed=seed)


def plain_pymc(problem: Problem) -> Floats:
    """The model as an analyst would write it: 2 chains of 1,000 + 1,000. Returns the draws, ordered as TRUTH."""
    import pymc as pm

    design, y = with_intercept(problem.x), problem.y
    bound = (y == 0) | (y == 1)
    with pm.Model():
        coef = pm.Normal("coef", 0, prior_sd(design.shape[1]), shape=(3, design.shape[1]))
        precision = pm.Exponential("precision", 1 / PRECISION_MEAN)
        pm.Bernoulli("bound", logit_p=design @ coef[0], observed=bound)
        pm.Bernoulli("upper", logit_p=design[bound] @ coef[1], observed=y[bound])
        pm.Beta("between", mu=pm.math.sigmoid(design[~bound] @ coef[2]), nu=precision, observed=y[~bound])
        trace = pm.sample(1000, tune=1000, chains=2, cores=1, random_seed=0, progressbar=False)
    drawn = trace.posterior
    return np.column_stack([drawn["coef"].values.reshape(2000, -1), np.log(drawn["precision"].values.ravel())])


def cost(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """CPU seconds and peak traced megabytes of a call. Imports and compilation are left to an untimed first call."""
    work()
    start = time.process_time()
    for _ in range(repeats):
        work()
    seconds = (time.process_time() - start) / repeats
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak


def main() -> None:
    problem, new = synthetic(500, 0), synthetic(125, 1)
    quick = cost(lambda: zoib(problem).predict(new.x, row_keys(new.x)), 200)
    samples: list[Floats] = []
    plain = cost(lambda: samples.append(plain_pymc(problem)), 1)
    print("500 observed rows, 125 gaps, 2 predictors (synthetic)")
    for name, (seconds, peak) in {"zoib, fit and fill": quick, "plain PyMC, fit": plain}.items():
        print(f"{name:20} {seconds * 1e3:9.1f} ms CPU {peak:7.1f} MB peak")
    posterior, mean, sd = Laplace(problem.x, problem.y, 0), samples[0].mean(axis=0), samples[0].std(axis=0)
    ratios = np.sqrt(np.diag(posterior.covariance)) / sd
    print(f"largest gap between posterior means: {np.abs((posterior.mode - mean) / sd).max():.2f} posterior SD")
    print(f"posterior SDs, zoib over PyMC: {ratios.min():.2f} to {ratios.max():.2f}")
    print(f"CPU ratio: 1/{plain[0] / quick[0]:.0f} (target: 1/200)")


if __name__ == "__main__":
    main()
