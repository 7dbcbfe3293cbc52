"""A small, seeded part of benchmarks/verdict.py. The manual's figures come from the whole of it."""

import pytest

from benchmarks.verdict import measure
from benchmarks.verdict_populations import POPULATIONS

CHEAP = {
    "methods": ["mode", "expected", "knn", "mice"],
    "parameters": {"mice": {"draws": 5, "iterations": 1}},
    "replicates": 2,
}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    named = {population.name: population for population in POPULATIONS}
    cohorts = [(named[name], 600, draw) for name in ("synthetic curve", "nafld", "flchain") for draw in range(2)]
    return measure(cohorts, tmp_path_factory.mktemp("cohorts"), **CHEAP)


def test_the_verdict_always_answers_and_loses_under_half_of_what_any_fixed_choice_does(measured):
    cohorts = measured[0]
    assert cohorts["answered"].all()
    assert cohorts["verdict"].mean() < 0.5 * cohorts[["mode", "expected", "mice", "sklearn"]].mean().min()


def test_its_bound_holds_on_new_patients(measured):
    assert measured[0]["at_most covers"].all()


def test_the_metrics_own_intervals_cover_for_mice_and_for_real_and_redrawn_gaps(measured):
    intervals = measured[1]
    coverage = (
        intervals.groupby("role")["covers"].mean().to_dict() | intervals.groupby("gaps")["covers"].mean().to_dict()
    )
    assert set(coverage) == {"recommended", "mice", "real", "redrawn"}
    # The intervals of one cohort miss together, so a few cohorts can show only a gross fault.
    assert min(coverage.values()) >= 0.85
