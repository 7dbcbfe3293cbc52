import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.metrics import cohen_kappa_score, recall_score, roc_auc_score, roc_curve

from studies.ich_discharge.make_cohort import make_cohort

ROOT = Path(__file__).parents[2]
COHORT = pd.read_csv(ROOT / "studies/ich_discharge/synthetic_cohort.csv")
FIELDS = json.loads((ROOT / "data_schemas/ich_discharge.json").read_text())["fields"]
LEVELS = {field["name"]: field["categories"] for field in FIELDS}


@pytest.mark.parametrize(
    ("column", "success", "failure"),
    [
        ("age", [249, 265, 391, 246, 56], [37, 51, 86, 60, 27]),
        ("gender", [688, 519], [163, 98]),
        ("readmitted", [1194, 13], [251, 10]),
        ("deep_coma", [1190, 17], [130, 131]),
        ("location", [1081, 126], [220, 41]),
        ("volume", [1032, 175], [128, 133]),
        ("operation", [1045, 162], [203, 58]),
        ("co_infection", [802, 405], [138, 123]),
    ],
)
def test_counts_are_table_2(column, success, failure):
    counts = pd.crosstab(COHORT["failure"], COHORT[column])[LEVELS[column]]
    assert counts.to_numpy().tolist() == [success, failure]


def test_logistic_model_gives_table_3():
    y = COHORT["failure"]
    risk = smf.logit("failure ~ " + " + ".join(COHORT.columns[:-1]), COHORT).fit(disp=False).predict().round(10)
    fpr, tpr, thresholds = roc_curve(y, risk)
    flagged = risk >= thresholds[np.argmax(tpr - fpr)]
    figures = recall_score(y, flagged), roc_auc_score(y, risk), cohen_kappa_score(y, flagged)
    assert np.round(figures, 3).tolist() == [0.874, 0.914, 0.558]


def test_schema_lists_every_column_and_level():
    assert len(COHORT) == 1468
    assert {name: set(COHORT[name]) for name in COHORT} == {name: set(levels) for name, levels in LEVELS.items()}


@pytest.mark.slow
def test_script_rebuilds_the_file():
    pd.testing.assert_frame_equal(make_cohort().reset_index(drop=True), COHORT)
