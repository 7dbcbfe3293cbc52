"""One contract for every method in the registry."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import decision_eval as de
from decision_eval.imputers.registry import METHODS
from tests.cohorts import clinic

FILLING = [name for name, method in METHODS.items() if method.fills]
NAMES = [pytest.param(n, marks=pytest.mark.slow) if n == "zoib-nuts" else n for n in FILLING]
SCORES = ["before", "after"]
LIGHT = {name: {"draws": 3} for name in FILLING if METHODS[name].is_multiple}
LIGHT["miceforest"] = {"draws": 1, "iterations": 1}


def mixed(seed, n, share, name):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)

    def noisy():
        return z + rng.normal(size=n) * rng.choice([0.1, 1])

    frame = pd.DataFrame(
        {
            "binary": np.where(noisy() > rng.normal(), "yes", "no"),
            "nominal [a, b]": rng.choice(["None", "red", "蓝", "rare"], n, p=[0.5, 0.3, 0.18, 0.02]),
            "ordinal": pd.Categorical.from_codes(
                np.digitize(noisy(), [-0.5, 0.5]), ["low", "mid", "high"], ordered=True
            ),
            "count": rng.poisson(np.exp(1 + z / 2)).astype(float),
            "number": noisy() * 10.0 ** rng.integers(-3, 6),
            "constant": 3.5,
            "before": (noisy() * 5 + 5).clip(0, 21).round(),
            "after": (noisy() * 8 + rng.choice([0, 10, 25])).clip(0, 21),
        }
    ).set_index(rng.permutation(n) + 100)
    gaps = rng.random(frame.shape) < share
    gaps[0] = False
    gaps[:, :-2] &= "bounds" not in METHODS[name].needs
    return frame.mask(gaps)


def transformer(name, seed=1):
    return de.imputer(name, seed=seed, bounds=dict.fromkeys(SCORES, (0, 21)), visits=SCORES, **LIGHT.get(name, {}))


@pytest.mark.parametrize("name", NAMES)
def test_any_mixed_table_is_filled_validly_and_repeatably(name):
    examples = 6 if METHODS[name].quick else 2

    @settings(derandomize=True, deadline=None, max_examples=examples, database=None, suppress_health_check=HealthCheck)
    @given(st.integers(0, 10**6), st.integers(6, 80), st.sampled_from([0.3, 0.05, 0.7]))
    def holds(seed, n, share):
        frame = mixed(seed, n, share, name)
        before = frame.copy()
        filled = transformer(name).fit_transform(frame)[frame.columns]
        pd.testing.assert_frame_equal(frame, before)
        pd.testing.assert_frame_equal(filled.mask(frame.isna()), frame)
        assert filled.notna().all(axis=None)
        for column in ("binary", "nominal [a, b]", "constant"):
            assert set(filled[column]) <= set(frame[column].dropna())
        assert filled[SCORES].stack().between(0, 21).all() and (filled["count"] >= 0).all()
        pd.testing.assert_frame_equal(clone(transformer(name)).fit(frame).transform(frame)[frame.columns], filled)

    holds()


@pytest.mark.parametrize("name", NAMES)
def test_a_new_row_gets_the_same_alone_or_among_others_and_after_pickling(name):
    table = mixed(5, 90, 0.25, name)
    train, new = table.iloc[:70].assign(before=table["before"].fillna(3)), table.iloc[70:]
    new = new[new["nominal [a, b]"] != "rare"]
    fitted = transformer(name).fit(train)
    copy = pickle.loads(pickle.dumps(fitted))
    together = fitted.transform(new)
    alone = pd.concat([copy.transform(new.iloc[[row]]) for row in (7, 4, 1)])
    pd.testing.assert_frame_equal(alone, together.iloc[[7, 4, 1]], check_dtype=False)


@pytest.mark.parametrize("name", [n for n in FILLING if METHODS[n].family != "simple" and "zoib" not in n])
def test_every_learner_recovers_a_strong_signal_in_each_kind_of_column(name):
    z = np.random.default_rng(0).normal(size=400)
    level = np.digitize(z, [-0.5, 0.5])
    kinds = {
        "binary": np.where(z > 0, "yes", "no"),
        "nominal": np.array(["b", "c", "a"])[level],
        "ordinal": pd.Categorical.from_codes(level, ["low", "mid", "high"], ordered=True),
        "number": 100 + 10 * z,
    }
    for kind, values in kinds.items():
        frame = pd.DataFrame({"z": z, "target": values})
        hidden = frame[300:].assign(target=frame["target"][300:].mask(np.ones(100, dtype=bool)))
        found = de.imputer(name, **LIGHT.get(name, {})).fit(frame[:300]).transform(hidden)["target"]
        right = (found - values[300:]).abs() < 3 if kind == "number" else found == frame["target"][300:]
        assert right.mean() > 0.85, kind


def test_an_imputer_works_in_a_scikit_learn_pipeline():
    frame = clinic()
    x = frame[["age", "marker"]].mask(np.random.default_rng(0).random((300, 2)) < 0.2)
    assert make_pipeline(de.imputer("stack"), LogisticRegression()).fit(x, frame["dead"]).score(x, frame["dead"]) > 0.7


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: de.imputer("forest"), "Unknown method 'forest'"),
        (lambda: de.imputer("drop"), "imputes nothing"),
        (lambda: de.imputer("knn", neighbours=3).fit(clinic()), "Choose from: k"),
        (lambda: de.imputer("locf").fit(clinic()), "needs visits"),
        (lambda: de.imputer("zoib").fit(clinic().assign(age=[np.nan, *range(299)])), "needs bounds"),
        (lambda: de.imputer("lr").fit(clinic().assign(age=np.nan)), "no values"),
    ],
)
def test_misuse_is_explained(build, message):
    with pytest.raises(de.InputError, match=message):
        build()
