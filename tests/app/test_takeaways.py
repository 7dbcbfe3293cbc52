"""The files that the app makes, what is kept between two clicks, and what is refused before the work."""

import io
from dataclasses import replace

import pandas as pd
import pytest
from decision_eval.studies.examples import patients

import decision_eval as de
from decision_eval.analysis import filled_tables
from decision_eval.app import takeaways
from decision_eval.app.workspace import Shelf
from decision_eval.files.formats import BY_SUFFIX
from decision_eval.folders import rewrite

CSV = patients().to_csv(index=False).encode()


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    added = Shelf(tmp_path_factory.mktemp("studies")).add("ward.csv", io.BytesIO(CSV))
    de.compare(added.settings()["data"], outcome="dead", methods=["knn"], replicates=1, out=added.results, jobs=1)
    return added


def risks(workspace):
    made = takeaways.risks(workspace, "new.csv", io.BytesIO(CSV), "csv", {}, None)
    return pd.read_csv(made.files[0])["decision"].tolist(), made.notes


def test_the_pipeline_serves_the_next_file_with_its_warnings_until_the_study_changes(workspace, monkeypatch):
    decisions, notes = risks(workspace)
    assert any("holds patient data" in note for note in notes)
    with monkeypatch.context() as patched:
        patched.setattr(de.Results, "pipeline", lambda _: pytest.fail("fitted again"))
        assert risks(workspace) == (decisions, notes)
    rewrite(workspace.results, threshold=0.9)
    assert sum(risks(workspace)[0]) < sum(decisions)


def test_draws_that_no_sheet_holds_are_refused_before_they_are_made(workspace, monkeypatch):
    rows = 20 * len(patients())
    monkeypatch.setitem(BY_SUFFIX, ".xlsx", replace(BY_SUFFIX[".xlsx"], sheet_rows=rows - 1))
    monkeypatch.setattr(filled_tables, "analysis_draws", lambda *_: pytest.fail("drawn"))
    with pytest.raises(de.InputError, match=f"there are {rows:,}. Write a .csv"):
        takeaways.filled(workspace, "xlsx", draws=True)


def test_a_text_file_s_numbers_are_numbers_in_stata(workspace):
    filled = takeaways.filled(workspace, "dta", draws=False)
    scored = takeaways.risks(workspace, "new.csv", io.BytesIO(CSV), "dta", {}, None)
    for made in (filled, scored):
        assert pd.read_stata(made.files[0])["age"].tolist() == patients()["age"].tolist()
