import io
import pickle
import shutil
from types import SimpleNamespace as Namespace
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import decision_eval as de
from decision_eval.imputers.registry import METHODS
from decision_eval.report import canvas
from decision_eval.report.canvas import look
from decision_eval.report.destination import Destination
from decision_eval.report.outputs import withdraw_outputs, write_outputs
from decision_eval.report.page import write_report


@pytest.fixture(scope="module")
def results(study, patients):
    scenarios = {"mechanisms": ["mcar", "mnar"], "rates": [0.1, 0.5]}
    return study(patients, outcome="dead", target="score", methods=["drop", "mode", "lr"], **scenarios)


@pytest.mark.parametrize("metric", ["auc", "mae"])
def test_a_metric_is_drawn_against_the_rate_with_a_panel_per_mechanism(results, metric):
    summary, panels = results.summary().query("metric == @metric"), results.plot(metric).axes
    assert [ax.get_title("left") for ax in panels] == ["mcar", "mnar"]
    assert panels[0].get_ylim() == panels[1].get_ylim()
    for ax in panels:
        lines = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
        assert ("reference" in lines) == (metric == "auc")
        for method, rows in summary[summary["mechanism"] == ax.get_title("left")].groupby("method"):
            assert lines[method] == rows[["rate", "mean"]].to_numpy().tolist()


def test_the_forest_plot_draws_each_standing(results):
    drawn = [line.get_xydata().tolist() for line in results.plot("verdict").axes[0].lines]
    for row, s in enumerate(results.verdict().standings):
        assert [[s.loss, row]] in drawn
        assert [[s.low, row], [s.high, row]] in drawn
        assert [[s.margin, 0], [s.margin, 1]] in drawn


def test_margins_that_differ_become_the_unit(study, patients):
    results = study(
        patients, target="score", methods=["mode", "lr", "1nn"], mechanisms=["mcar", "mnar"], rates=[0.1, 0.5]
    )
    standings, [ax] = results.verdict().standings, results.plot("verdict").axes
    assert len({s.margin for s in standings}) > 1
    assert "in margins" in ax.get_xlabel()
    assert [[standings[0].loss / standings[0].margin, 0]] in [line.get_xydata().tolist() for line in ax.lines]


def test_a_wrong_name_gets_the_right_ones(results):
    with pytest.raises(de.InputError, match="Did you mean 'auc'"):
        results.plot("aucc")
    with pytest.raises(de.InputError, match="Unknown cohort 'b'"):
        results.plot("auc", "b")
    with pytest.raises(de.InputError, match=r"nothing to show in figure 'mask'.*verdict, headline"):
        results.plot("mask")


def test_every_method_of_a_study_has_a_look_of_its_own():
    def looks(methods):
        view = Namespace(results=Namespace(cohorts=[Namespace(facts=Namespace(methods=methods))]))
        return {name: look(view, name) for name in methods}

    every = looks([*METHODS, "mine"])
    assert len({(own["color"], own["marker"]) for own in every.values()}) == len(every)
    assert [name for name, own in every.items() if "markerfacecolor" in own] == ["mine"]
    assert len({own["color"] for own in looks(list(METHODS)[-20:]).values()}) == 20


def test_figure_files_replace_ours_and_spare_the_users(study, patients, tmp_path):
    folder = tmp_path / "figures"
    with mpl.rc_context({"text.usetex": True, "savefig.bbox": "tight"}):
        before = dict(mpl.rcParams.copy().find_all("^(svg|text|font|axes)"))
        write_report(study(patients, target="score").analysis, Destination(figures=folder))
        assert dict(mpl.rcParams.find_all("^(svg|text|font|axes)")) == before
    with Image.open(folder / "verdict.png") as image:
        assert (image.width, round(image.info["dpi"][0])) == (1620, 300)
    assert "margin" in ElementTree.parse(folder / "verdict.svg").getroot().itertext()
    shutil.copy(folder / "verdict.png", folder / "figure-1.png")
    write_report(study(patients, target="sex", methods=["mode"]).analysis, Destination(figures=folder))
    ours = {f"{name}.{suffix}" for name in ("error", "distributions") for suffix in ("svg", "png")}
    assert {path.name for path in folder.iterdir()} == ours | {"figure-1.png"}
    withdraw_outputs(tmp_path)
    assert [path.name for path in folder.iterdir()] == ["figure-1.png"]


def test_scores_from_workers_give_the_same_files(study, patients, tmp_path):
    def copied(function, jobs):
        sent.extend(jobs)
        return (pickle.loads(pickle.dumps(function(*pickle.loads(pickle.dumps(job))))) for job in jobs)

    sent, here, apart = [], tmp_path / "here", tmp_path / "apart"
    study(patients, target="score", out=here)
    apart.mkdir()
    write_outputs(de.load(here).analysis, apart, copied)
    assert sent
    for name in ("report.html", "summary.csv"):
        assert (apart / name).read_bytes() == (here / name).read_bytes()


def test_a_fixed_layout_gives_the_pixels_that_matplotlib_would():
    def drawn():
        figure = Figure(figsize=(4, 2), dpi=canvas.DPI, layout="constrained")
        large, shares = figure.subplots(1, 2)
        large.plot([0.3, 9.2], [1e7, 6.5e7])  # its ticks need the note "1e7"
        shares.set(xlim=(0, 0.1 + 0.2), ylim=(0.7, -0.1), xlabel="Share", ylabel="Falling")
        for ax in (large, shares):
            ax.locator_params(nbins=3)
        return figure

    with canvas.styled():
        plain, fixed = io.BytesIO(), drawn()
        drawn().savefig(plain, format="png")
        canvas.fix_layout(fixed)
        ours = io.BytesIO(canvas.png(fixed, "test"))
    assert np.array_equal(Image.open(ours), Image.open(plain))


def test_long_levels_stay_readable_under_the_distributions(study, patients, tmp_path):
    habits = ["never", "once did, not now", "smokes every day"]
    cohort = patients.assign(smoking=np.resize(habits, len(patients)))
    write_report(study(cohort, target="smoking", methods=["mode", "lr"]).analysis, Destination(figures=tmp_path))
    assert set(habits) <= set(ElementTree.parse(tmp_path / "distributions.svg").getroot().itertext())
