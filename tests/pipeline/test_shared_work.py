"""What methods and scenarios share of a fold's work changes no risk."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import decision_eval as de
from decision_eval.imputers import fold
from decision_eval.pipeline import averaging, background, training
from tests.pipeline.test_averaging import cohort

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def scores():
    frame, rng = cohort(400, 0), np.random.default_rng(1)
    frame["site"] = rng.choice(["north", "south", "west"], 400)
    for name in ("age", "stage"):
        frame[name] = frame[name].mask(rng.random(400) < 0.2)
    methods = ["drop", "expected", "mode", "indicator", "submodels", "mice", "integrated"]
    settings = {"mechanisms": "mcar", "rates": [0.2, 0.5], "replicates": 2, "folds": 2, "jobs": 1}
    formula = "age*site + marker*stage"
    return de.compare(frame, outcome="dead", target="site", formula=formula, methods=methods, **settings).replicates()


def test_sharing_changes_no_score(monkeypatch):
    fitted = []
    monkeypatch.setattr(background, "Background", lambda table: fitted.append(table) or training.Background(table))
    background._latest.cache_clear()
    shared = scores()
    assert len(fitted) == 2 * 2 + 1  # each replicate's folds, and the whole cohort, whatever the scenarios

    monkeypatch.setattr(training, "LARGEST_KEPT", 0)
    monkeypatch.setattr(fold, "MOST_SHARED_CELLS", 0)
    monkeypatch.setattr(averaging, "NUMBERS_AT_ONCE", 0)
    assert_frame_equal(scores(), shared, rtol=0, atol=1e-6)


def test_a_classifier_that_scales_its_input_in_place_harms_no_other_method():
    frame = cohort(300, 0)
    frame["age"] = frame["age"].mask(np.arange(300) % 5 == 0)
    settings = {"mechanisms": "mcar", "rates": [0.3], "replicates": 1, "folds": 2, "jobs": 1}
    settings |= {"outcome": "dead", "target": "marker", "methods": ["mode", "mean", "expected", "lr"]}
    careful, in_place = (
        de.compare(frame, model=make_pipeline(MinMaxScaler(copy=copy), LogisticRegression()), **settings).replicates()
        for copy in (True, False)
    )
    assert_frame_equal(in_place, careful, rtol=0, atol=1e-6)
