import pandas as pd
import pyreadstat
import pytest

from decision_eval.files.read import read_table
from decision_eval.files.spec import FileSpec
from decision_eval.files.write import write_table
from tests.cohorts import clinic, quick


@pytest.fixture
def survey(tmp_path):
    frame = pd.DataFrame({"income": [30.0, -8, 55, -9], "drinks": [99.0, 2, 0, 98], "town": ["?", "Ely", "Ayr", "Ely"]})
    declared = {"income": [{"lo": -9, "hi": -1}], "drinks": [99], "town": ["?"]}
    pyreadstat.write_sav(frame, str(tmp_path / "survey.sav"), missing_ranges=declared)
    return read_table(tmp_path / "survey.sav", FileSpec())


READERS = {"csv": pd.read_csv, "dta": pd.read_stata, "parquet": pd.read_parquet}
READERS["xlsx"] = lambda path: pd.read_excel(path, engine="openpyxl")


@pytest.mark.parametrize("suffix", READERS)
def test_declared_missing_codes_stay_gaps_in_a_format_that_cannot_declare_them(survey, tmp_path, suffix):
    write_table(survey.frame, path := tmp_path / f"out.{suffix}", like=survey)
    found = READERS[suffix](path).astype(object).fillna("").to_numpy().tolist()
    assert found == [[30, "", ""], ["", 2, "Ely"], [55, 0, "Ayr"], ["", 98, "Ely"]]
    assert survey.frame.notna().all(axis=None)


def test_spss_keeps_the_codes_and_their_declaration(survey, tmp_path):
    write_table(survey.frame, tmp_path / "out.sav", like=survey)
    again = read_table(tmp_path / "out.sav", FileSpec())
    assert again.frame.equals(survey.frame) and again.missing_ranges == survey.missing_ranges


@pytest.mark.usefixtures("no_report")
def test_impute_leaves_the_coded_gaps_of_an_unused_column_as_gaps(command, tmp_path):
    frame = clinic(120).assign(income=[-9.0, 30, 45] * 40)
    frame.loc[:9, "marker"] = 999
    data, folder, filled = tmp_path / "clinic.sav", tmp_path / "results", tmp_path / "filled.csv"
    pyreadstat.write_sav(frame, str(data), missing_ranges={"income": [-9], "marker": [999]})
    quick(data, predictors=["age"], methods=["mode"], replicates=1, out=folder)
    code, _, errors = command("impute", data, "--from", folder, "--method", "mode", "--output", filled)
    assert code == 0, errors
    found = pd.read_csv(filled)
    assert found["income"].isna().equals(frame["income"] == -9) and found["marker"].between(-5, 5).all()
