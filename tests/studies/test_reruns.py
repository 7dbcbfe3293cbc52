"""Both papers against their published numbers. Each study's README gives the tolerances' reasons."""

import pandas as pd
import pytest

import decision_eval as de
from decision_eval.imputers.column_model import ColumnModel
from decision_eval.missingness import masks
from decision_eval.outcomes import Observed
from studies.rebuild import full_study
from tests.cohorts import ROOT
from tests.studies import papers
from tests.studies.papers import BOUNDED, ICH


def small_ich():
    return de.run(ICH / "study.toml", tuning="none", replicates=3, jobs=1)


def test_the_printed_averages_are_the_means_of_the_printed_cells():
    means = pd.read_csv(ICH / "published.csv").groupby(["mechanism", "method", "metric"])["value"].mean()
    printed = pd.read_csv(ICH / "published_averages.csv").set_index(means.index.names)["value"]
    assert len(printed) == 72 and (means - printed).abs().max() <= 0.001  # both sides are rounded to three decimals


def test_a_small_run_of_the_ich_study():
    results = small_ich()
    papers.assert_ich_findings(results)
    assert papers.lead_at_the_extreme(results, "lr") > 0  # the apparent protocol lets an imputer beat complete data


def test_a_small_held_out_run_of_the_ich_study():
    results = de.run(ICH / "held_out.toml", mechanisms="mcar", rates=[0.2, 0.5], replicates=3, jobs=1)
    papers.assert_nothing_beats_the_reference(results)


def test_a_small_run_of_the_bounded_study():
    results = de.run(BOUNDED / "study.toml", rates=0.2, replicates=10, jobs=1)
    papers.assert_bounded_findings(results, errors=3)


FAULTS = {
    "imputer": (ColumnModel, "predict", lambda real: lambda *a: real(*a)[::-1]),
    "threshold": (Observed, "youden", lambda real: lambda observed, risk: 0.5),
    "mask ratio": (masks, "_ratio_weights", lambda real: lambda driver, ratio: real(driver, 1 / ratio)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_the_small_run(monkeypatch, fault):
    owner, name, broken = FAULTS[fault]
    monkeypatch.setattr(owner, name, broken(getattr(owner, name)))
    results = small_ich()
    assert results.failures().empty
    with pytest.raises(AssertionError):
        papers.assert_ich_findings(results)


@pytest.mark.full_study
@pytest.mark.parametrize(
    ("name", "findings"),
    [
        ("ich_discharge", papers.assert_ich_findings),
        ("ich_held_out", papers.assert_nothing_beats_the_reference),
        ("bounded_outcomes", papers.assert_bounded_findings),
    ],
)
def test_the_full_study_shows_the_findings_and_matches_its_report(name, findings):
    results = full_study(name)
    assert results.failures().empty
    findings(results)
    # Another processor can tip a near tie in a learner, which moves a mean by less than its Monte Carlo error.
    reported = pd.read_csv(ROOT / "reports" / name / "summary.csv").dropna(subset="mcse")
    assert results.check(reported.assign(value=reported["mean"], tolerance=3 * reported["mcse"] + 1e-6))


@pytest.mark.full_study
@pytest.mark.xfail(
    strict=True, reason="a disagreement with the paper, shared by its R packages: see the study's README"
)
def test_the_tuned_stack_exceeds_the_reference_as_in_the_paper():
    assert papers.lead_at_the_extreme(full_study("ich_discharge"), "stack") > 0
