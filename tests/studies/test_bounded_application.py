import json
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.api as sm

from studies.bounded_outcomes.make_application import make_application

ROOT = Path(__file__).parents[2]
FILE = ROOT / "studies/bounded_outcomes/synthetic_application.csv"
COHORT = pd.read_csv(FILE)


def test_size_and_gaps_are_the_papers():
    gaps = COHORT.isna().sum()
    assert len(COHORT) == 968
    assert gaps[gaps > 0].to_dict() == {"hads_a_followup": 310, "qlq_c30_followup": 300}


def test_scores_keep_the_schemas_bounds_and_lean_on_one():
    fields = json.loads((ROOT / "data_schemas/bounded_application.json").read_text())["fields"]
    assert [field["name"] for field in fields] == list(COHORT)
    for field in fields[2:]:
        score, (low, high) = COHORT[field["name"]].dropna(), field["constraints"].values()
        assert score.between(low, high).all()
        assert (score == (low if high == 21 else high)).mean() > 0.03
        assert abs(score.skew()) > 0.5


@pytest.mark.parametrize("score", ["hads_a_followup", "qlq_c30_followup"])
def test_both_baseline_scores_predict_dropout(score):
    baselines = sm.add_constant(COHORT[["hads_a_baseline", "qlq_c30_baseline"]])
    assert (sm.Logit(COHORT[score].isna(), baselines).fit(disp=False).pvalues.iloc[1:] < 0.05).all()


def test_script_rebuilds_the_file():
    assert make_application().to_csv(index=False, lineterminator="\n") == FILE.read_text()
