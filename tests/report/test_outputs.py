import pytest
from decision_eval.studies import examples

import decision_eval as de
from decision_eval.analysis.shareable import table
from decision_eval.report.outputs import CSV_FILES
from tests.cohorts import clinic, quick


def test_each_tables_declared_header_is_its_own():
    for csv in CSV_FILES:
        assert ",".join(table(examples.results(), csv.name).columns).startswith(csv.header), csv.name


def test_a_users_file_under_the_name_of_an_output_is_never_lost(tmp_path, no_report, command):
    quick(out=tmp_path)
    own, summary = tmp_path / "validation.csv", (tmp_path / "summary.csv").read_bytes()
    clinic(seed=1).to_csv(own, index=False)
    before = own.read_bytes()
    code, _, error = command("report", tmp_path)
    assert (code, "validation.csv" in error) == (2, True)
    with pytest.raises(de.InputError, match=r"validation\.csv was not written by a study"):
        quick(out=tmp_path, validate=own)
    assert (own.read_bytes(), (tmp_path / "summary.csv").read_bytes()) == (before, summary)
