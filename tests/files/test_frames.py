import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from decision_eval.files.frames import is_frame, to_pandas
from tests.cohort.tables import assert_same, cohort_of, patients, refusal


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda frame: pl.from_pandas(frame).lazy(), pa.table])
def test_another_librarys_frame_gives_the_same_cohort(convert):
    frame = convert(patients())
    assert is_frame(frame)
    assert_same(cohort_of(frame, outcome="dead"), cohort_of(patients(), outcome="dead"))


def test_polars_categories_and_both_its_kinds_of_gap_survive():
    grade = pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "high"]))
    frame = to_pandas(pl.DataFrame({"grade": grade, "crp": [float("nan"), 2.0, None]}))
    assert list(frame.grade.cat.categories) == ["low", "high"]
    assert frame.isna().to_numpy().tolist() == [[False, True], [True, False], [False, True]]


@pytest.mark.parametrize(
    "source", [{"name": ["Okafor"]}, pd.Series(["Okafor"]), pl.Series(["Okafor"]), np.array([["Okafor"]]), None]
)
def test_what_is_no_table_is_refused_without_showing_it(source):
    assert not is_frame(source)
    assert "Give a pandas DataFrame" in refusal(source) and "Okafor" not in refusal(source)
