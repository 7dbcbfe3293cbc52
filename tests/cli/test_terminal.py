import numpy as np
from pytest import approx

from decision_eval.cli.terminal import show
from tests.cohorts import cell, clinic, quick


def shown(results, capsys, tmp_path):
    show(results, tmp_path)
    text = capsys.readouterr().out
    return {line.split()[0]: line.split()[1:] for line in reversed(text.splitlines()) if line}, " ".join(text.split())


def test_the_table_has_the_redrawn_gaps_that_the_verdict_rests_on(capsys, tmp_path):
    results = quick(clinic(600), mechanisms="mar-2:1", rates=0.5, methods=["mode", "indicator"])
    rows, text = shown(results, capsys, tmp_path)
    drawn, redrawn = (cell(t, method="indicator", metric="auc") for t in (results.summary(), results.redrawn()))
    assert drawn > float(rows["reference"][1]) > float(rows["indicator"][1]) == approx(redrawn, abs=1e-4)
    assert "redrawn at random" in text


def test_a_method_that_is_not_ranked_is_marked_with_its_reason(capsys, tmp_path):
    frame = clinic(600)
    frame["marker"] = frame["marker"].mask(np.random.default_rng(3).random(600) < 0.2 + 0.4 * frame["dead"])
    rows, text = shown(quick(frame, mechanisms="as-is", methods=["mode", "indicator", "lr"]), capsys, tmp_path)
    assert rows["indicator"][-2:] == ["not", "ranked"] != rows["mode"][-2:]
    assert "Not ranked: indicator. It can read which values are missing" in text
