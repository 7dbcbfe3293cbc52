"""The numbers follow from the study alone, and no finished work is lost."""

import gc
import sqlite3
import stat

import numpy as np
import pytest
from filelock import FileLock
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer

import decision_eval as de
from decision_eval.runner import engine
from decision_eval.store import folder
from decision_eval.store.store import Store
from tests.cohorts import cell, clinic, quick

pytestmark = [pytest.mark.usefixtures("no_report"), pytest.mark.filterwarnings("ignore:.*held a study")]
METHODS = ["mode", "expected", "knn", "mice", "mice-no-outcome", "lr", "rf", "nn", "svm", "stack"]


@pytest.fixture
def tasks_run(monkeypatch):
    done, run = [], engine.run_task
    monkeypatch.setattr(engine, "run_task", lambda plan, *task: done.append(task) or run(plan, *task))
    return done


def test_workers_method_order_and_added_replicates_change_no_number(tmp_path):
    def summary(name, **settings):
        quick(
            clinic(120),
            out=tmp_path / name,
            **{"methods": METHODS, "replicates": 4, "mechanisms": "mar-2:1"} | settings,
        )
        return (tmp_path / name / "summary.csv").read_text()

    first = summary("a")
    assert summary("b", jobs=2, methods=METHODS[::-1]) == first
    assert summary("c", replicates=2, methods=["stack", "mice-no-outcome"]) != first
    assert summary("c") == first


def test_a_second_run_computes_only_what_is_new(tmp_path, tasks_run):
    quick(out=tmp_path)
    tasks_run.clear()
    quick(out=tmp_path, threshold=0.2)
    assert tasks_run == []
    quick(out=tmp_path, methods=["mode", "lr", "knn"])
    assert [task[2] for task in tasks_run] == [("knn",)] * 2


@pytest.mark.parametrize(
    "change",
    [
        {"frame": clinic().assign(age=clinic()["age"].mask(lambda age: age.index == 7, 99))},
        {"seed": 2},
        {"folds": 3},
        {"ridge": 50},
        {"strength": 3},
        {"form": "linear"},
        {"missing_at": "deployment"},
        {"protocol": "apparent"},
        {"formula": "marker*age"},
        {"event": 0},
        {"parameters": {"knn": {"k": 2}}},
        {"methods": [("own", SimpleImputer(strategy="constant"))]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_data_or_settings_never_reuse_stale_results(tmp_path, change):
    settings = {"mechanisms": "mnar", "methods": ["knn", ("own", SimpleImputer())]}
    before = quick(out=tmp_path, **settings).summary()
    after = quick(out=tmp_path, **settings | change).summary()
    assert_frame_equal(after, quick(**settings | change).summary())
    assert not after.equals(before)


@pytest.mark.parametrize("source", ["frame", "file"])
@pytest.mark.parametrize("settings", [{}, {"target": None, "mechanisms": None}], ids=["deleted", "real gaps"])
def test_the_saved_study_gives_the_same_numbers(tmp_path, source, settings):
    frame = clinic().assign(age=lambda frame: frame["age"].mask(frame.index < 30))
    frame.to_csv(tmp_path / "cohort.csv", index=False)
    first = quick(frame if source == "frame" else tmp_path / "cohort.csv", out=tmp_path / "a", **settings)
    assert_frame_equal(de.run(tmp_path / "a" / "study.toml", jobs=1).summary(), first.summary())
    assert_frame_equal(de.run(tmp_path / "a" / "study.toml", out=tmp_path / "a").summary(), first.summary())


def test_results_keep_their_own_study_when_the_folder_is_used_again(tmp_path):
    first = quick(out=tmp_path)
    quick(clinic(seed=1), out=tmp_path)
    assert_frame_equal(first.with_threshold(0.2).summary(), quick(threshold=0.2).summary())


def test_an_upgraded_library_reuses_no_record(tmp_path, tasks_run, monkeypatch):
    quick(out=tmp_path)
    monkeypatch.setattr("decision_eval.runner.keys.versions", lambda: {"numpy": "99"})
    quick(out=tmp_path)
    assert tasks_run[:6] == tasks_run[6:]


class Faulty(BaseEstimator):
    def __init__(self, fault):
        self.fault = fault

    def fit(self, X):
        if self.fault == "throws" or (self.fault == "sometimes" and X["marker"].isna().iloc[0]):
            raise RuntimeError("no convergence")
        return self

    def transform(self, X):
        return {"gaps": X, "shape": X.iloc[:, 1:], "scales": X.fillna(0) * 2}.get(self.fault, X.fillna(0))


def test_a_faulty_method_is_recorded_while_the_others_finish():
    causes = {"throws": "no convergence", "gaps": "left gaps", "shape": "wrong shape", "scales": "changed observed"}
    results = quick(methods=["mode", "lr", *((fault, Faulty(fault)) for fault in causes)])
    for fault, cause in causes.items():
        assert cause in cell(results.failures(), "cause", method=fault, count=2)
        assert np.isnan(cell(results.summary(), method=fault, metric="auc", n=0))
    assert_frame_equal(results.summary().query("n > 0").reset_index(drop=True), quick().summary())


def test_methods_are_compared_on_the_replicates_that_both_completed():
    results = quick(methods=["mode", "lr", ("own", Faulty("sometimes"))], replicates=8)
    auc = results.replicates().query("metric == 'auc'").pivot(index="replicate", columns="method", values="value")
    done = auc.dropna()
    assert 1 < len(done) < 8
    assert cell(results.summary(), "delta", method="own", metric="auc") == pytest.approx(
        (done["own"] - done["reference"]).mean()
    )
    assert {s.method: s.status for s in results.verdict().standings}["own"] == "not ranked"


def test_a_full_disk_stops_the_run_and_the_same_call_resumes(tmp_path, monkeypatch, tasks_run):
    add = Store.add

    def fill_up(store, records):
        if len(store.keys()) > 3:
            store.db.execute("PRAGMA max_page_count = 1")
        add(store, records)

    with monkeypatch.context() as patch, pytest.raises(de.RunError, match="disk is full"):
        patch.setattr(Store, "add", fill_up)
        quick(out=tmp_path, replicates=3)
    partial = de.load(tmp_path)
    assert not partial.complete and set(partial.summary()["n"]) == {1} and "interrupted" in partial.verdict().text
    tasks_run.clear()
    resumed = quick(out=tmp_path, replicates=3).summary()
    assert len(tasks_run) <= 6
    assert_frame_equal(resumed, quick(replicates=3).summary())


def test_a_failed_write_leaves_the_old_output_whole(tmp_path, monkeypatch):
    quick(out=tmp_path)
    before = (tmp_path / "summary.csv").read_text()

    def half(file, **_):
        file.write("mechanism,ra")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("csv.writer", half)
    with pytest.raises(de.RunError, match="No space"):
        quick(out=tmp_path)
    assert (tmp_path / "summary.csv").read_text() == before and not list(tmp_path.glob(".partial*"))


def test_a_second_run_on_a_live_folder_is_refused(tmp_path):
    with FileLock(tmp_path / folder.LOCK), pytest.raises(de.InputError, match="Another run"):
        quick(out=tmp_path)


@pytest.mark.parametrize("name", ["summary.csv", "results.sqlite"])
def test_a_folder_that_is_not_ours_is_not_touched(tmp_path, name):
    (tmp_path / name).write_text("a colleague's work, " * 100)
    with pytest.raises(de.InputError, match="Choose"):
        quick(out=tmp_path)
    assert (tmp_path / name).read_text() == "a colleague's work, " * 100


def test_the_store_is_private_and_a_newer_format_is_refused(tmp_path):
    quick(out=tmp_path)
    assert stat.S_IMODE((tmp_path / "results.sqlite").stat().st_mode) == 0o600
    database = sqlite3.connect(tmp_path / "results.sqlite")
    database.execute("PRAGMA user_version = 99")
    database.close()
    for action in (lambda: de.load(tmp_path), lambda: quick(out=tmp_path)):
        with pytest.raises(de.InputError, match=r"format 99.*Upgrade"):
            action()


def test_quick_methods_share_a_task_only_where_enough_are_left_and_that_changes_no_number(tasks_run):
    settings = {"methods": ["mode", "knn", "mice", "rf", "stack"], "mechanisms": "mar-2:1", "jobs": 1}
    apart = quick(replicates=3, **settings).replicates()
    assert len([task for task in tasks_run if task[0]]) == 3 * 4
    tasks_run.clear()
    together = quick(replicates=4, **settings).replicates()
    assert len([task for task in tasks_run if task[0]]) == 4
    assert_frame_equal(together.query("replicate < 4").reset_index(drop=True), apart)


def test_a_trial_frees_its_fits_without_waiting_for_a_collection(monkeypatch):
    """Collections are rare, so a fit in a reference cycle would hold its tables over many trials."""
    run, stranded = engine.run_task, set()

    def watched(plan, *task):
        run(plan, *task)  # imports and compiles, which leave cycles of their own
        gc.disable()  # so the youngest generation holds this trial's objects, and no others
        gc.collect(0)
        gc.set_debug(gc.DEBUG_SAVEALL)
        try:
            records = run(plan, *task)
            gc.collect(0)
            stranded.update(type(part) for part in gc.garbage)
        finally:
            gc.set_debug(0)
            gc.garbage.clear()
            gc.enable()
        return records

    monkeypatch.setattr(engine, "run_task", watched)
    assert len(quick(clinic(120), methods=METHODS, replicates=1).summary())
    assert not [kind for kind in stranded if kind.__module__.startswith("decision_eval")]
