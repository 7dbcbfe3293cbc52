import numpy as np

from decision_eval.columns import Column
from decision_eval.imputers.registry import ASSUMING, METHODS
from decision_eval.imputers.table import TrainingTable


def test_an_assumed_value_is_used_even_outside_the_observed_range_and_other_columns_get_the_mode():
    columns = (Column("nodes", "count"), Column("change", "continuous"), Column("sex", "binary", ("f", "m")))
    values = np.array([[3, 2.5, 1], [5, 1.5, 1], [4, 9.0, 0], [np.nan] * 3])
    parameters = {ASSUMING: {"values": (("nodes", 0.0), ("change", -1.0))}}
    [completed] = METHODS[ASSUMING].fit(TrainingTable(columns, values, 0, parameters=parameters)).training()
    assert completed.values[3].tolist() == [0, -1, 1]


def test_an_assumed_value_fills_a_column_that_nobody_has():
    columns, values = (Column("nodes", "count"), Column("age", "count")), np.array([[np.nan, 50], [np.nan, 60]])
    table = TrainingTable(columns, values, 0, parameters={ASSUMING: {"values": (("nodes", 2.0),)}})
    assert next(METHODS[ASSUMING].fit(table).training()).values[:, 0].tolist() == [2, 2]
