"""A report that is written again fits nothing, and never shows a fit of other data, settings or code."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import decision_eval as de
from decision_eval.analysis import final_model, kept_fits
from decision_eval.analysis.estimates import pooled
from decision_eval.analysis.tables import table
from decision_eval.folders import rewrite
from tests.cohorts import clinic, quick

pytestmark = [pytest.mark.usefixtures("no_report"), pytest.mark.filterwarnings("ignore:.*held a study")]
TABLES = ["pooled", "chains", "model", "model_patient", "model_about"]
SETTINGS = {"mechanisms": ["as-is"], "rates": None, "replicates": 1, "parameters": {"mice": {"draws": 3}}}


def with_gaps():
    frame = clinic()
    frame.loc[::5, "marker"] = np.nan
    return frame


def assert_same(results, expected):
    for name in TABLES:
        assert len(table(expected.analysis, name))
        assert_frame_equal(table(results.analysis, name), table(expected.analysis, name), check_exact=True)


def kept(folder):
    with closing(sqlite3.connect(folder / "results.sqlite")) as database:
        return database.execute("SELECT count(*) FROM entries WHERE key LIKE '#fit:%'").fetchone()[0]


@pytest.fixture
def folder(tmp_path):
    quick(with_gaps(), out=tmp_path / "study", **SETTINGS)
    return tmp_path / "study"


@pytest.fixture
def fits(folder, monkeypatch):
    """The fits on the whole cohort since the study ended."""
    made = []
    for module, name in (pooled, "analysis_draws"), (final_model, "final_model"):

        def counted(*arguments, name=name, fit=getattr(module, name)):  # noqa: B008
            made.append(name)
            return fit(*arguments)

        monkeypatch.setattr(module, name, counted)
    return made


@pytest.mark.parametrize("threshold", [None, 0.2, "youden"])
def test_the_report_fits_nothing_again_at_any_threshold(folder, fits, threshold):
    again = rewrite(folder, threshold)
    assert fits == []
    assert_same(again, quick(with_gaps(), threshold=threshold, **SETTINGS))


def test_the_same_study_again_fits_nothing(folder, fits):
    quick(with_gaps(), out=folder, **SETTINGS)
    assert fits == []


def test_the_saved_study_file_fits_nothing_though_it_names_the_targets(tmp_path, fits):
    with_gaps()[["marker", "age", "stage", "dead"]].to_csv(tmp_path / "cohort.csv", index=False)
    de.compare(tmp_path / "cohort.csv", outcome="dead", methods=["mode"], jobs=1, out=tmp_path / "saved", **SETTINGS)
    assert fits
    fits.clear()
    de.run(tmp_path / "saved" / "study.toml", out=tmp_path / "saved", jobs=1)
    assert fits == []


@pytest.mark.parametrize("change", [{"seed": 2}, {"formula": "age * marker + stage"}, {"min_cell": 20}])
def test_other_settings_get_their_own_fits(folder, change):
    quick(with_gaps(), out=folder, **SETTINGS, **change)
    assert_same(de.load(folder), quick(with_gaps(), **SETTINGS, **change))
    assert kept(folder) == 2


def test_results_that_are_open_never_get_a_later_cohort_s_fits(folder):
    earlier, shuffled = de.load(folder), with_gaps().assign(age=lambda frame: np.roll(frame["age"], 1))
    assert_same(quick(shuffled, out=folder, **SETTINGS), quick(shuffled, **SETTINGS))
    assert_same(earlier, quick(with_gaps(), **SETTINGS))


@pytest.mark.parametrize(("name", "other"), [("_code", "other"), ("versions", {"decision-eval": "99"})])
def test_other_code_fits_again_and_only_a_report_saves_that(folder, fits, monkeypatch, name, other):
    monkeypatch.setattr(kept_fits, name, lambda: other)
    before = (folder / "results.sqlite").read_bytes()
    de.load(folder).pooled()
    assert (folder / "results.sqlite").read_bytes() == before
    rewrite(folder)
    rewrite(folder)
    assert sorted(fits) == ["analysis_draws", "analysis_draws", "final_model"]


def test_a_damaged_fit_is_made_again(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    with closing(sqlite3.connect(copy / "results.sqlite")) as database, database:
        own = "SELECT numbers FROM entries WHERE key LIKE '#fit:%'"
        assert database.execute(f"UPDATE parts SET bytes = x'00' WHERE numbers IN ({own})").rowcount
    assert_same(rewrite(copy), de.load(folder))
    assert_same(de.load(copy), de.load(folder))


def test_an_erased_patient_s_fits_leave_the_store_before_anything_runs(folder, monkeypatch):
    assert kept(folder) == 2
    monkeypatch.setattr("decision_eval.plans.write_results", lambda *_: None)
    quick(with_gaps()[1:], out=folder, **SETTINGS)
    assert kept(folder) == 0
