"""What a rerun of each paper must show. The quick and the full tier differ only in size."""

import numpy as np
import pandas as pd

from tests.cohorts import ROOT, cell

ICH, BOUNDED = ROOT / "studies/ich_discharge", ROOT / "studies/bounded_outcomes"


def averages_beside_the_paper(results):
    """Each mechanism's mean over the rates, with its Monte Carlo error, beside the printed average."""
    groups = results.summary().groupby(["mechanism", "method", "metric"])
    ours = groups.agg(found=("mean", "mean"), mcse=("mcse", lambda errors: np.sqrt((errors**2).sum()) / len(errors)))
    return pd.read_csv(ICH / "published_averages.csv").merge(ours.reset_index())


def assert_ich_findings(results):
    table = averages_beside_the_paper(results)
    auc = table.query("metric == 'auc'")
    close = auc.query("method in ['mode', 'mice', 'rf']")
    assert len(close) == 9 and ((close["found"] - close["value"]).abs() <= 0.015).all(), close
    checked = table.query("method in ['mode', 'mice', 'rf']").set_index(["mechanism", "method", "metric"])
    drifted = checked.index[(checked["found"] - checked["value"]).abs() > checked["tolerance"]]
    assert set(drifted) <= {("mar-2:1", "mode", "sensitivity")}  # a disagreement that the study's README lists
    for mechanism in ("mcar", "mar-2:1"):
        assert auc[auc["mechanism"] == mechanism].set_index("method")["found"].idxmin() == "mode"


def lead_at_the_extreme(results, method):
    """AUC minus the reference's, at 2:1 and 50%."""
    return cell(results.summary(), "delta", method=method, metric="auc", mechanism="mar-2:1", rate=0.5)


def assert_nothing_beats_the_reference(results):
    auc = results.replicates().query("metric == 'auc' and mechanism == 'mcar'")
    wide = auc.pivot(index=["rate", "replicate"], columns="method", values="value")
    gains = wide.drop(columns="reference").sub(wide["reference"], axis=0).groupby("rate")
    assert gains.ngroups and (gains.mean() <= 2 * gains.sem()).all(axis=None)


def assert_bounded_findings(results, errors=0):
    """MAE under MCAR. A small run is allowed `errors` Monte Carlo errors on top of the stated shares."""
    rows = results.check(BOUNDED / "published.csv").rows
    rows = rows.query("mechanism == 'mcar' and metric == 'mae' and status in ['agrees', 'drift']")
    slack = errors * rows["mcse"]
    learners, zoib = rows["method"].isin(["svm", "rf", "nn", "lightgbm", "1nn"]), rows["method"] == "zoib"
    assert rows["cohort"].nunique() == 3 and rows["method"].nunique() == 7
    assert (rows["difference"].abs() <= rows["tolerance"] + slack)[learners].all(), rows[learners]
    assert (rows["difference"] <= 0.05 * rows["value"] + slack)[zoib].all(), rows[zoib]
