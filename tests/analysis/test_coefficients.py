import numpy as np
import statsmodels.formula.api as smf
from pytest import approx

from tests.cohorts import clinic, quick


def test_the_odds_ratio_and_its_error_are_those_of_one_fit_on_everyone():
    frame = clinic(400)
    frame.loc[:99, "marker"] = np.nan
    row = quick(frame, mechanisms="as-is", methods="mean").coefficients().set_index("term").loc["marker"]
    fit = smf.logit("dead ~ age + stage + marker", frame.fillna({"marker": frame["marker"].mean()})).fit(disp=0)
    assert [np.log(row["odds_ratio"]), row["se"]] == approx([fit.params["marker"], fit.bse["marker"]], rel=1e-4)
    assert np.log([row["low"], row["high"]]) == approx(fit.conf_int().loc["marker"].to_numpy(), abs=0.002)
