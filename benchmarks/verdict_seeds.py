"""Whether the seed changes the recommendation: default studies of three small real cohorts with their real gaps."""

import warnings
from collections import Counter

from joblib import Parallel, delayed

import decision_eval as de

from .verdict_populations import public

COHORTS = {
    "Pima.tr2": ("MASS", "type == 'Yes'", ["npreg", "glu", "skin", "bmi", "ped", "age"]),
    "pbc": ("survival", "status == 2", ["age", "bili", "albumin", "copper"]),
    "cancer": ("survival", "status == 2", ["age", "sex", "ph.karno", "meal.cal"]),
}
SEEDS = range(1, 11)


def recommended(name: str, seed: int) -> str | None:
    package, event, predictors = COHORTS[name]
    with warnings.catch_warnings(action="ignore"):
        results = de.compare(public(package, name, event, predictors), outcome="y", questions="warn", seed=seed, jobs=1)
    return results.verdict().method


def main(jobs: int = -1) -> None:
    for name in COHORTS:
        methods = Counter(Parallel(jobs)(delayed(recommended)(name, seed) for seed in SEEDS))
        print(
            f"{name}: {', '.join(f'{method} for {count} seeds' for method, count in methods.most_common())}", flush=True
        )


if __name__ == "__main__":
    main()
