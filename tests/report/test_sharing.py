import re

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer

import decision_eval as de
from decision_eval.analysis.shareable import TABLES, table
from tests.cohorts import clinic
from tests.planted import plant, shared_files


@pytest.mark.parametrize(
    ("seed", "long"),
    [(0, False), *(pytest.param(s, long, marks=pytest.mark.slow) for s in range(1, 7) for long in (False, True))],
)
def test_a_planted_name_and_extreme_are_in_no_shared_file(seed, long, tmp_path):
    cohort = plant(seed, long)
    de.compare(cohort.frame, out=tmp_path, **cohort.settings)
    files = shared_files(tmp_path)
    assert {"report.html", "coefficients.csv", "subgroups.csv", "curves.svg"} <= {path.name for path in files}
    assert cohort.found_in(files) == []


def all_tables(results):
    return "\n".join([repr(results.verdict().as_dict()), *(table(results, name).to_csv() for name in TABLES)])


@pytest.mark.parametrize(("seed", "long"), [(11, False), (12, True), (13, True)])
def test_nor_are_they_in_the_tables_from_python(seed, long):
    cohort = plant(seed, long)
    assert cohort.found_in_text(all_tables(de.compare(cohort.frame, **cohort.settings))) == []


def test_the_search_finds_what_is_there():
    cohort = plant(0)
    assert cohort.found_in_text(all_tables(de.compare(cohort.frame, min_cell=1, **cohort.settings))) == [cohort.name]
    assert len(cohort.found_in_text(f"1,{cohort.extreme},2 and {cohort.extreme:,.1f} to {cohort.extreme:g}")) == 3


class Telling(SimpleImputer):
    def fit(self, X, y=None):
        raise ValueError("no donor for positive at 107.0, of 2 tried")


@pytest.fixture(scope="module")
def few(study, read):
    frame = clinic(300).assign(virus=np.where(np.arange(300) % 3, "negative", "untested"))
    frame.loc[0, ["virus", "age"]] = "positive", 107
    frame.loc[1:2, "dead"] = np.nan
    frame.loc[3:5, "marker"] = np.nan
    methods = ["mode", "complete-case", ("own", Telling())]
    return read(
        study(frame, outcome="dead", target="marker", methods=methods, mechanisms=["as-is", "mcar"], real="107")
    )


def test_one_patients_level_and_age_are_not_shown(few):
    assert not re.search(r"positive|(?<![\d.])107\b", few.text)
    read_as = few.table("How each column was read")
    assert read_as["virus"][1] == "nominal: negative, untested, and rarer levels"
    assert "percentiles 5 to 95" in read_as["age"][1]
    assert [row for row in few.table("The patients, by outcome") if "virus" in row] == [
        "virus: negative",
        "virus: untested or rarer levels",
    ]
    assert "no donor for (rare level) at (a value), of 2 tried" in few.text


def test_few_exclusions_and_gaps_can_be_neither_read_nor_subtracted(few):
    assert "Excluded for lack of an outcome: fewer than 5" in few.text
    assert not re.search(r"(?<![\d.])(300|295)\b", few.text.replace("about 295", "").replace("295 (99", ""))
    assert few.table("Gaps by column")["marker"][0] == "withheld"
    assert "Complete against incomplete" not in few.text
    assert few.results.masks().query("mechanism == 'as-is'")[["cells", "realised", "in_events"]].isna().all(axis=None)
    coverage = few.results.replicates().query("metric == 'coverage'")["value"] * 298
    assert list(coverage.round(6) % 5) == [0] * 4


def test_synthetic_cohorts_are_exempt(study):
    frame = clinic(100)
    frame.loc[0, "stage"] = "unique"
    described = study(frame, outcome="dead", target="marker", synthetic=True).describe()
    assert described.query("level == 'unique'")["count"].sum() == 1


def test_subgroups_are_named_by_cut_points_and_never_have_few_events(study):
    frame = clinic(300)
    frame["centre"] = np.where(
        frame["dead"].cumsum().le(2) & (frame.index < 60) | (frame["dead"] == 0) & (frame.index < 60),
        "a",
        np.where(frame.index < 200, "b", "c"),
    )
    groups = study(frame, outcome="dead", target="marker", subgroups=["age", "centre"]).subgroups()
    low, high = frame["age"].quantile([1 / 3, 2 / 3])
    expected = [f"up to {low:g}", f"above {low:g}, up to {high:g}", f"above {high:g}", "b", "a or c"]
    assert list(pd.unique(groups["level"])) == expected
