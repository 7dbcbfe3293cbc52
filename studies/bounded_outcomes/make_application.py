"""Build a synthetic cohort in the style of section 4 of Aguirre-Larracoechea and Borges (2021).

The paper gives the size, the numbers of gaps, the scores' shapes, and that dropout depends on both baseline scores.
Every coefficient here is invented. Run: python -m studies.bounded_outcomes.make_application
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from decision_eval.seeds import rng_for

PATIENTS = 968
GAPS = {"hads_a_followup": 310, "qlq_c30_followup": 300}
BETWEEN_VISITS, BETWEEN_SCORES = 0.6, -0.5
"""Correlations of the normal variables behind the scores."""


def make_application(seed: int = 0) -> pd.DataFrame:
    rng = rng_for("bounded application", seed)
    correlation = np.kron([[1, BETWEEN_VISITS], [BETWEEN_VISITS, 1]], [[1, BETWEEN_SCORES], [BETWEEN_SCORES, 1]])
    latent = np.linalg.cholesky(correlation) @ rng.standard_normal((4, PATIENTS))
    ranks = stats.norm.cdf(latent)
    # Anxiety is mostly low. Quality of life is mostly high, and stretched so that some patients reach the ceiling.
    cohort = pd.DataFrame(
        {
            "age": rng.normal(68, 10, PATIENTS).clip(25, 95).round().astype(int),
            "sex": rng.choice(["female", "male"], PATIENTS, p=[0.37, 0.63]),
            "hads_a_baseline": stats.betabinom.ppf(ranks[0], 21, 1.1, 3.0),
            "qlq_c30_baseline": (102 * stats.beta.ppf(ranks[1], 4.5, 1.1)).clip(0, 100).round(1),
            "hads_a_followup": stats.betabinom.ppf(ranks[2], 21, 0.9, 3.3),
            "qlq_c30_followup": (102 * stats.beta.ppf(ranks[3], 5.0, 0.9)).clip(0, 100).round(1),
        }
    )
    # Missing at random: a logistic model in the two baseline scores, cut at the paper's numbers of gaps.
    anxiety, quality = stats.zscore(cohort[["hads_a_baseline", "qlq_c30_baseline"]].to_numpy()).T
    leaving = np.argsort(-(0.35 * anxiety - 0.45 * quality + rng.logistic(size=PATIENTS)))
    for column, count in GAPS.items():
        cohort.loc[leaving[:count], column] = np.nan
    return cohort.astype({"hads_a_baseline": "Int64", "hads_a_followup": "Int64"})


if __name__ == "__main__":
    make_application().to_csv(Path(__file__).with_name("synthetic_application.csv"), index=False, lineterminator="\n")
