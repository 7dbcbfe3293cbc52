"""McLernon et al.'s development and validation, on the real cohorts."""

import shutil

import pandas as pd
import pytest
from pytest import approx

import decision_eval as de
from studies.rotterdam_gbsg.prepare import prepare
from studies.rotterdam_gbsg.rebuild import HERE, beside_published
from tests.cohorts import cell

ONCE = {"replicates": 1, "jobs": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rotterdam_gbsg")
    for file in HERE.glob("*.toml"):
        shutil.copy(file, folder)
    prepare(folder / "data")
    return folder


def test_the_coefficients_and_the_validation_equal_the_published_figures(folder):
    table = beside_published(folder)
    assert len(table) == 26 and table["found"].tolist() == approx(table["expected"].tolist(), abs=1e-6)


def test_the_rounded_equation_as_it_is(folder):
    results = de.run(folder / "published_score.toml", **ONCE)
    assert cell(results.summary(), metric="observed_over_expected") == approx(1.017754, abs=1e-6)
    assert results.predict(folder / "data/gbsg.csv")["decision"].sum() == 305


def test_the_rounded_equation_where_nodes_are_never_recorded_and_taken_to_be_zero(folder):
    pd.read_csv(folder / "data/gbsg.csv").drop(columns="nodes").to_csv(unrecorded := folder / "lack.csv", index=False)
    summary = de.run(folder / "published_score.toml", data=unrecorded, assume="nodes=0", **ONCE).summary()
    assert cell(summary, metric="observed_over_expected") == approx(1.869173, abs=1e-6)
    assert (cell(summary, metric="sensitivity"), cell(summary, metric="specificity")) == (0, 1)


def test_the_study_of_gaps_runs_and_finds_that_assuming_zero_understates_the_risks(folder):
    summary = de.run(folder / "gaps.toml", methods=["assume", "expected"], rates=0.5, **ONCE).summary()
    ratios = summary.query("metric == 'observed_over_expected'").set_index("method")["mean"]
    assert ratios["assume"] > 1.15 > ratios["expected"] > 0.9
