import json

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from decision_eval.data.new_patients import NewPatients
from decision_eval.data.read import read_table
from decision_eval.data.spec import CohortSpec
from decision_eval.data.write import as_text, write_table
from decision_eval.errors import InputError
from tests.data.tables import cohort_of, patients, visits

STUDY = {"outcome": "dead", "id": "id", "missing": ["age=999"]}


@pytest.fixture(scope="module")
def cohort():
    """Its columns are age, site, weight and smoker."""
    return cohort_of(patients().assign(id=range(60)), **STUDY)


def opened(source, cohort, needed=None, **settings):
    spec = CohortSpec(**settings)
    table = read_table(source, spec)
    return NewPatients(table, spec, cohort, range(len(cohort.columns)) if needed is None else needed), table


def test_only_the_gaps_of_a_file_change(tmp_path, cohort):
    path = tmp_path / "new.csv"
    path.write_text("id;smoker;weight;site;age;dead;x\n007;YES ;70,50;None;999;?;NA\n008;;NA;None;050;;-1,0\n")
    new, table = opened(path, cohort, **STUDY)
    np.testing.assert_array_equal(new.values, [[np.nan, 0, 70.5, 1], [50, 0, np.nan, np.nan]])
    assert new.ids == ["007", "008"]
    write_table(new.filled(np.array([[61, 2, 1, 0], [1, 2, 80.25, 0]])), path, table)
    assert path.read_text().splitlines() == [
        "id;smoker;weight;site;age;dead;x;imputed",
        "007;YES ;70,50;None;61;?;NA;age",
        '008;no;80,25;None;050;;-1,0;"smoker; weight"',
    ]


def test_one_row_with_empty_and_unneeded_columns_works(cohort):
    new, _ = opened(pd.DataFrame({"age": [40], "smoker": [np.nan], "site": ["Mars"]}, ["p"]), cohort, [0, 3], **STUDY)
    np.testing.assert_array_equal(new.values, [[40, np.nan, np.nan, np.nan]])
    assert new.filled(np.ones((1, 4))).loc["p"].tolist() == [40, "yes", "Mars", "smoker"]
    assert new.filled(new.values).imputed.tolist() == [""]


def test_every_fault_in_new_patients_is_named(cohort):
    with pytest.raises(InputError) as caught:
        opened(pd.DataFrame({"age": [-99], "site": ["Mars"], "weight": ["<5"]}), cohort, **STUDY)
    for words in ("no column 'smoker'", "'-99' in row 1", "'Mars' in row 1", "'<5' in row 1"):
        assert words in str(caught.value)


@pytest.mark.parametrize("other", ["2,5", "2.5", "2.000,5"])
def test_a_cell_is_read_alike_whatever_the_other_rows_hold(cohort, other):
    assert opened(pd.DataFrame({"weight": ["71.234", other]}), cohort, [2])[0].values[0, 2] == 71.234
    with pytest.raises(InputError, match="'71,234' in row 1"):
        opened(pd.DataFrame({"weight": ["71,234", other]}), cohort, [2])


def test_the_schema_is_remembered(tmp_path):
    path = tmp_path / "schema.json"
    grade = {"name": "grade", "categories": [{"value": 1, "label": "mild"}, {"value": 2, "label": "bad"}]}
    hads = {"name": "hads", "constraints": {"minimum": 0, "maximum": 21}, "missingValues": ["99"]}
    path.write_text(json.dumps({"fields": [grade, hads]}))
    cohort = cohort_of(pd.DataFrame({"grade": [1, 2, 2], "hads": [0, 5, 9]}), schema=str(path))
    path.unlink()
    new, _ = opened(pd.DataFrame({"grade": [1, np.nan], "hads": [99, 21]}), cohort, schema=str(path))
    np.testing.assert_array_equal(new.values, [[1, np.nan], [np.nan, 21]])
    assert new.filled(np.zeros((2, 2))).grade.tolist() == [1, 2]
    with pytest.raises(InputError, match="'22' in row 1, outside the bounds 0 to 21"):
        opened(pd.DataFrame({"grade": [1], "hads": [22]}), cohort, schema=str(path))


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_labelled_file_is_filled_with_its_own_codes(tmp_path, cohort, suffix):
    path, labels = tmp_path / f"new.{suffix}", {"smoker": {1: "Yes", 2: "No"}}
    write, read = (getattr(pyreadstat, f"{verb}_{suffix}") for verb in ("write", "read"))
    write(pd.DataFrame({"smoker": [1, np.nan], "age": [40, 50]}), str(path), variable_value_labels=labels)
    new, table = opened(path, cohort, [3])
    np.testing.assert_array_equal(new.values[:, 3], [1, np.nan])
    write_table(new.filled(np.zeros((2, 4))), path, table)
    frame, meta = read(str(path))
    assert (frame.smoker.tolist(), meta.variable_value_labels) == ([1, 2], labels)


def test_long_files_have_a_row_of_values_per_patient():
    settings = {"id": "id", "time": "month", "target": ["pf"], "bounds": (0, 100)}
    cohort = cohort_of(visits()[1], **settings)
    frame = pd.DataFrame(
        {"id": ["b", "a", "b", "a"], "month": [12, 0, 0, 3], "age": [40, None, None, None], "pf": [None, 5, 10, 15]}
    )
    new, _ = opened(frame, cohort, **settings)
    np.testing.assert_array_equal(new.values, [[40, 10, np.nan, np.nan], [np.nan, 5, 15, np.nan]])
    filled = new.filled(np.array([[1, 2, 3, 4], [50, 6, 7, 8]]))
    assert (new.ids, filled.pf.tolist()) == (["b", "a"], [4, 5, 10, 15])
    assert (filled.imputed.tolist(), filled.age[3]) == (["pf", "age", "", "age"], 50)
    assert new.annotated(pd.DataFrame({"risk": [0.1, 0.2]})).risk.tolist() == [0.1, 0.2, 0.1, 0.2]
    with pytest.raises(InputError, match="'6' in row 1, but the study's visits are 0, 3, 12"):
        opened(frame.assign(month=[6, 0, 0, 3]), cohort, **settings)


def test_results_never_replace_a_users_column(cohort):
    new, _ = opened(pd.DataFrame({"age": [40, 50], "risk": ["low", "high"]}, [9, 3]), cohort, [0])
    result = new.annotated(pd.DataFrame({"risk": [0.1, 0.2]}))
    assert result.to_dict("list") == {"age": [40, 50], "risk": ["low", "high"], "risk_2": [0.1, 0.2]}


def test_formulas_become_text_and_numbers_do_not():
    assert [as_text(text) for text in ("=cmd()", "+A1", "-2+3", "@x", " =1")] == [
        "'=cmd()",
        "'+A1",
        "'-2+3",
        "'@x",
        "' =1",
    ]
    assert all(as_text(text) == text for text in ("-1.5", "-1,5", "+2", "-1e-05", "++", "-", "a=b", ""))


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    (tmp_path / "in.csv").write_text("=head,id,change\n=cmd(),007,-1.5\n{=A1},010,\n")
    table = read_table(tmp_path / "in.csv", CohortSpec())
    write_table(table.frame, tmp_path / "out.xlsx", table)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values) == [("=head", "id", "change"), ("=cmd()", "007", -1.5), ("{=A1}", "010", None)]
    assert not any(cell.data_type == "f" for row in sheet.rows for cell in row)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_a_written_table_is_read_back_as_it_was(tmp_path, suffix):
    frame = patients().replace({"None": "=cmd()"}).assign(change=np.linspace(-2, 2, 60).round(2))
    frame = frame.assign(seen=pd.Timestamp("2020-01-02 03:04"), flag=frame.age > 50).rename(columns={"age": "-age"})
    write_table(frame, tmp_path / f"out.{suffix}")
    cohort, expected = cohort_of(tmp_path / f"out.{suffix}"), cohort_of(frame)
    assert cohort.columns == expected.columns
    np.testing.assert_array_equal(cohort.values, expected.values)


def test_a_text_file_guards_formulas_and_marks_its_encoding(tmp_path):
    write_table(pd.DataFrame({"=é": ["=A1", -1.5, None], "x": [-2.0, 0.1, 3.0]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == "'=é,x\n'=A1,-2\n-1.5,0.1\n,3\n".encode("utf-8-sig")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.sav"
    path.write_text("old")
    with pytest.raises(InputError, match="Cannot write"):
        write_table(pd.DataFrame({"no spaces allowed": [1]}), path)
    assert ([each.name for each in tmp_path.iterdir()], path.read_text()) == (["out.sav"], "old")
    with pytest.raises(InputError, match=r"\.parquet"):
        write_table(patients(), tmp_path / "out.doc")
