"""Results folders of each format, made from synthetic data, must open whole in every version. Never rebuild them."""

import json
import shutil
import sqlite3

import pandas as pd
import pytest

import decision_eval as de
from tests.cohorts import ROOT

FIXTURE = ROOT / "tests/fixtures/format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "results")


def test_format_1_gives_its_tables_its_verdict_and_a_report(command, folder):
    assert command("report", folder)[0] == 0
    for name in ("summary", "replicates", "tests", "coefficients", "subgroups"):
        stored = pd.read_csv(FIXTURE / f"{name}.csv")
        pd.testing.assert_frame_equal(pd.read_csv(folder / f"{name}.csv")[stored.columns], stored, atol=1e-6)
    assert de.load(folder).verdict().best_guess == json.loads((FIXTURE / "verdict.json").read_text())["best_guess"]
    assert "A synthetic cohort" in (folder / "report.html").read_text()


def test_format_1_predicts_and_its_study_file_runs(folder):
    new = pd.DataFrame({"arm": "control", "age": 60, "stage": "late", "s0": [2, 18], "s1": None})
    low, high = de.load(folder).predict(new, "lr")["risk"]
    assert low < 0.5 < high
    assert len(de.run(folder / "study.toml", jobs=1).summary()) == len(pd.read_csv(FIXTURE / "summary.csv"))


@pytest.mark.usefixtures("no_report")
def test_format_1_is_migrated_whole_when_a_new_threshold_is_saved(command, folder):
    expected = de.load(folder).with_threshold(0.4).summary()
    assert command("report", folder, "--threshold", "0.4")[0] == 0
    pd.testing.assert_frame_equal(de.load(folder).summary(), expected)
    assert (de.load(folder).study.shrinkage, de.Study.read(folder / "study.toml").threshold) == ("none", 0.4)


def test_a_store_that_asks_for_python_objects_is_refused(folder):
    database = sqlite3.connect(folder / "results.sqlite")
    with database:
        database.execute("""UPDATE cohorts SET info = replace(info, '"<f8"', '"|O"')""")
    database.close()
    with pytest.raises(de.InputError, match="damaged"):
        de.load(folder)
