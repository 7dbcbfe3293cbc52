import numpy as np
import pandas as pd
import pytest

from decision_eval.cohort.encoding import decode, encode, fill_frame, infer_columns
from decision_eval.columns import Column
from decision_eval.errors import InputError


def mixed():
    columns = {
        "single": np.array([0.7, np.nan, 2.5, 3.5], "float32"),
        "whole": pd.array([1, None, 3, 4], "Int64"),
        "flag": pd.array([True, None, False, True], "boolean"),
        "text": ["b", None, "a", "c"],
        "objects": pd.array([True, None, False, True], object),
        "grade": pd.Categorical(["low", None, "high", "mid"], ["low", "mid", "high"], ordered=True),
        "codes": pd.Categorical([10, None, 2, 30]),
        7: [1.0, np.nan, 2.0, 1.0],
    }
    frame = pd.DataFrame(columns).astype({"objects": object})
    return frame.set_axis([5, 5, "x", 0])


def test_kinds_and_codes_follow_the_cells():
    columns = infer_columns(mixed())
    kinds = ["continuous", "count", "binary", "nominal", "binary", "ordinal", "nominal", "binary"]
    assert [column.kind for column in columns] == kinds
    expected = [[0.7, 1, 1, 1, 1, 0, 1, 0], [np.nan] * 8, [2.5, 3, 0, 0, 0, 2, 0, 1], [3.5, 4, 1, 2, 1, 1, 2, 0]]
    np.testing.assert_array_equal(encode(mixed().iloc[:, ::-1], columns), expected)
    np.testing.assert_array_equal(encode(decode(np.array(expected), columns), columns), expected)
    assert encode(mixed().head(0), columns).shape == (0, 8)


def test_levels_that_look_like_gaps_or_numbers_survive_decoding():
    columns = [Column("x", "nominal", ("01", "1", "AA", "Aa", "NA", "=cmd()"))]
    values = np.arange(6.0)[:, None]
    for frame in (decode(values, columns), decode(values, columns).astype(object)):
        np.testing.assert_array_equal(encode(frame, columns), values)


def test_filling_changes_only_the_gaps():
    frame, columns = mixed(), infer_columns(mixed())
    filled = fill_frame(frame, columns, np.tile([1.25, 2, 0, 2, 0, 1, 2, 1], (4, 1)))
    assert filled.iloc[1].tolist() == [1.25, 2, False, "c", False, "mid", 30, 2.0]
    pd.testing.assert_frame_equal(filled.iloc[[0, 2, 3]], frame.iloc[[0, 2, 3]])
    pd.testing.assert_frame_equal(frame, mixed())


@pytest.mark.parametrize("empty", [mixed().iloc[[1]], pd.DataFrame(np.nan, [0], mixed().columns)])
def test_a_row_of_gaps_is_filled_in_the_original_spelling(empty):
    filled = fill_frame(empty, infer_columns(mixed()), np.array([[1.25, 2, 0, 2, 0, 1, 2, 1]]))
    assert filled.iloc[0].tolist() == [1.25, 2, False, "c", False, "mid", 30, 2.0]


def test_a_new_level_and_an_absent_column_are_named_together():
    with pytest.raises(InputError, match=r"(?s)'whole' .* absent.*'text' has 'd' in row 3.*'a', 'b', 'c'"):
        encode(mixed().drop(columns="whole").assign(text=list("abdc")), infer_columns(mixed()))
