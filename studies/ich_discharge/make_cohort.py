"""Build the synthetic stand-in for the private cohort of Wang et al. (2022), from their Tables 2 and 3 alone.

Each outcome group gets Table 2's counts in independent columns. Values are then swapped within a column and group,
which keeps those counts, until the logistic model gives Table 3. Run: python -m studies.ich_discharge.make_cohort
"""

from pathlib import Path

import numpy as np
import pandas as pd

from decision_eval.numerics.arrays import Floats, Ints
from decision_eval.numerics.regression import fit_logistic, with_intercept
from decision_eval.seeds import rng_for

# Level: (patients discharged with success, with failure).
TABLE_2 = {
    "age": {"under 55": (249, 37), "55-64": (265, 51), "65-74": (391, 86), "75-84": (246, 60), "over 84": (56, 27)},
    "gender": {"male": (688, 163), "female": (519, 98)},
    "readmitted": {"no": (1194, 251), "yes": (13, 10)},
    "deep_coma": {"no": (1190, 130), "yes": (17, 131)},
    "location": {"deep": (1081, 220), "superficial": (126, 41)},
    "volume": {"under 30 ml": (1032, 128), "30 ml or more": (175, 133)},
    "operation": {"no": (1045, 203), "yes": (162, 58)},
    "co_infection": {"no": (802, 138), "yes": (405, 123)},
}
TABLE_3 = np.array([0.874, 0.914, 0.558])  # sensitivity, AUC, kappa
FAILURE = np.repeat([0.0, 1.0], [1207, 261])
GROUPS = [np.flatnonzero(failed == FAILURE) for failed in (0, 1)]
TEMPERATURE = 2e-4


def independent_columns(rng: np.random.Generator) -> Ints:
    """Level numbers, shape (patients, columns)."""
    codes = np.empty((len(FAILURE), len(TABLE_2)), dtype=int)
    for column, levels in enumerate(TABLE_2.values()):
        for rows, counts in zip(GROUPS, zip(*levels.values(), strict=True), strict=True):
            codes[rows, column] = rng.permutation(np.repeat(np.arange(len(levels)), counts))
    return codes


def performance(codes: Ints) -> Floats:
    """The apparent sensitivity, AUC and kappa of the logistic model, at Youden's threshold."""
    design = with_intercept(np.column_stack([codes[:, [0]] == np.arange(1, 5), codes[:, 1:]]))
    score = design @ fit_logistic(design, FAILURE).coef
    _, rank = np.unique(-score.round(9), return_inverse=True)  # rounded, so that equal patients tie
    tp, fp = np.bincount(rank, FAILURE).cumsum(), np.bincount(rank, 1 - FAILURE).cumsum()
    tpr, fpr = np.r_[0, tp / tp[-1]], np.r_[0, fp / fp[-1]]
    best = np.argmax(tpr - fpr) - 1
    flagged, prevalence = (tp[best] + fp[best]) / len(FAILURE), FAILURE.mean()
    chance = flagged + prevalence - 2 * flagged * prevalence
    kappa = 1 - (fp[best] + tp[-1] - tp[best]) / len(FAILURE) / chance
    return np.array([tp[best] / tp[-1], np.trapezoid(tpr, fpr), kappa])


def distance(codes: Ints) -> float:
    """Zero once every figure rounds to Table 3 with room to spare."""
    return float(np.maximum(np.abs(performance(codes) - TABLE_3) - [4.5e-4, 2e-4, 4.5e-4], 0) @ [1, 4, 1])


def make_cohort(seed: int = 0, steps: int = 100_000) -> pd.DataFrame:
    """The first cohort on a Metropolis walk that gives Table 3, so no more dependence is added than that needs."""
    rng = rng_for("ich cohort", seed)
    codes = independent_columns(rng)
    current = distance(codes)
    for _ in range(steps):
        if current == 0:
            columns = {name: np.array(list(levels))[codes[:, j]] for j, (name, levels) in enumerate(TABLE_2.items())}
            return pd.DataFrame(columns | {"failure": FAILURE.astype(int)}).iloc[rng.permutation(len(codes))]
        column, pair = rng.integers(len(TABLE_2)), rng.choice(GROUPS[rng.integers(2)], 2)
        if codes[pair[0], column] == codes[pair[1], column]:
            continue
        swapped = codes.copy()
        swapped[pair, column] = codes[pair[::-1], column]
        proposed = distance(swapped)
        if proposed - current <= TEMPERATURE * rng.exponential():
            codes, current = swapped, proposed
    raise RuntimeError(f"Table 3 was not reached in {steps} steps; try another seed.")


if __name__ == "__main__":
    make_cohort().to_csv(Path(__file__).with_name("synthetic_cohort.csv"), index=False, lineterminator="\n")
