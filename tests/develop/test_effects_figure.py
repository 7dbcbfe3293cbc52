"""The scale of the figure of effects."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from decision_eval.report.plot_develop import _ratio_limits, _ratio_ticks


def test_a_levels_interval_is_drawn_whole_unless_it_would_flatten_the_rest():
    rows = [("no", 1, np.nan, np.nan), ("yes", 1.8, 0.3, 3.8), ("rare", 1.5, 1e-9, 1e9), ("", 1.2, 0.1, 9)]
    lowest, highest = _ratio_limits(pd.DataFrame(rows, columns=["level", "ratio", "low", "high"]))
    assert 0.1 < lowest < 0.3 and 3.8 < highest < 9


@pytest.mark.parametrize("limits", [(0.6, 1.6), (0.07, 19), (0.004, 30), (0.6, 2e7), (3e-14, 2e13)])
@pytest.mark.parametrize("inches", [0.3, 5])
def test_a_ratio_of_one_has_a_tick_in_a_panel_of_any_size(limits, inches):
    ax = Figure(figsize=(2, inches)).add_subplot(ylim=limits, yscale="log")
    ax.yaxis.set_major_locator(_ratio_ticks(*limits))
    shown = [tick for tick in ax.get_yticks() if limits[0] <= tick <= limits[1]]
    assert pytest.approx(1) in shown and len(shown) <= 8
