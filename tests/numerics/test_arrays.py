import numpy as np
import pytest

from decision_eval.numerics.arrays import row_patterns


@pytest.mark.parametrize("columns", [1, 7, 8, 9, 70])
@pytest.mark.parametrize("rows", [0, 1, 400])
def test_patterns_are_the_distinct_rows_that_numpy_finds(rows, columns):
    marks = np.random.default_rng(columns).random((rows, columns)) < 0.9 / columns
    _, *expected = np.unique(marks, axis=0, return_index=True, return_inverse=True, return_counts=True)
    for found, wanted in zip(row_patterns(marks), expected, strict=True):
        np.testing.assert_array_equal(found, wanted.ravel())


def test_without_columns_all_rows_are_alike():
    assert row_patterns(np.zeros((3, 0), bool)).counts.tolist() == [3]
