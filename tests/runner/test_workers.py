import os
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor

import numba
import numpy as np
import pandas as pd
import pytest

from decision_eval.numerics.parallel import ONE_THREAD
from decision_eval.plans import planned
from decision_eval.runner.progress import Tally
from decision_eval.runner.tasks import are_short
from decision_eval.runner.timing import Timing, timed
from decision_eval.runner.workers import Assisted
from tests.cohorts import quick

NUMBERS = [(number,) for number in range(12)]


def assisted():
    workers = Assisted()
    workers.count = 2
    return workers


def test_a_short_run_starts_no_process():
    with assisted() as workers:
        assert set(workers.as_finished(lambda _: os.getpid(), NUMBERS, lambda: False)) == {os.getpid()}
        assert set(workers.parallel_map()(lambda _: os.getpid(), NUMBERS)) == {os.getpid()}


def test_a_long_run_is_shared_and_goes_on_after_an_assistant_dies():
    here = os.getpid()
    with assisted() as workers:
        with pytest.raises(BrokenExecutor):
            list(workers.as_finished(lambda _: os.getpid() == here or os._exit(1), NUMBERS, lambda: True))
        results = list(workers.as_finished(lambda number: (number, os.getpid()), NUMBERS, lambda: True))
        assert sorted(number for number, _ in results) == list(range(12))
        assert len({process for _, process in results} - {here}) == 1
        with pytest.raises(ZeroDivisionError):
            list(workers.as_finished(lambda number: 1 / number, NUMBERS, lambda: True))


COPIES = """
import os, sys, threading, time
from decision_eval.runner.workers import Assisted

def is_copy(_):
    time.sleep(0.01)
    return os.getpid(), "left_here" in sys.modules

sys.modules["left_here"] = sys
for _ in range(2):
    with Assisted() as workers:
        workers.count = 2
        found = dict(workers.as_finished(is_copy, [(None,)] * 6, lambda: True))
    del found[os.getpid()]
    print(*found.values())
    threading.Thread(target=time.sleep, args=[60], daemon=True).start()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere an assistant always starts afresh.")
def test_an_assistant_is_a_copy_of_the_process_only_while_that_has_one_thread():
    done = subprocess.run([sys.executable, "-c", COPIES], env=os.environ | ONE_THREAD, capture_output=True, text=True)
    assert done.stdout.split() == ["True", "False"], done.stderr


@pytest.mark.slow
def test_assistants_change_no_number_and_no_figure(tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.effective_n_jobs", lambda _: 2)
    monkeypatch.setattr(Tally, "is_long", lambda _: True)
    alone, shared = tmp_path / "alone", tmp_path / "shared"
    quick(out=alone, jobs=1)
    quick(out=shared, jobs=None)
    for path in (alone / "summary.csv", alone / "tests.csv", *alone.glob("figures/*")):
        assert (shared / path.relative_to(alone)).read_bytes() == path.read_bytes()


def test_compiling_is_not_counted_as_a_tasks_cost():
    began = time.thread_time()
    result, timing = timed(lambda: numba.njit(lambda x: x + 1)(1))
    assert result == 2
    assert timing.cpu_seconds < (time.thread_time() - began) / 2


def test_the_time_left_waits_for_each_kind_and_leaves_out_the_loading_of_libraries():
    seen = []
    tally = Tally(["reference", "methods"] * 50, seen.append, processes=2)
    tally.finished("reference", Timing(0.01, 1.0, imported=False))
    assert not tally.is_long()
    tally.finished("methods", Timing(1.5, 1.0, imported=True))
    tally.finished("methods", Timing(0.2, 1.0, imported=False))
    assert [state.seconds_left for state in seen] == [None, None, None, pytest.approx((49 * 0.01 + 48 * 0.2) / 2)]
    assert tally.is_long()


def test_a_slow_task_gives_an_estimate_although_it_loaded_a_library():
    seen = []
    Tally(["tuned"] * 3, seen.append, processes=1).finished("tuned", Timing(0.5, 1.0, imported=True))
    Tally(["tuned"] * 3, seen.append, processes=8).finished("tuned", Timing(7.0, 1.0, imported=True))
    assert [state.seconds_left for state in seen[1::2]] == [None, pytest.approx(7.0)]


@pytest.mark.parametrize(("method", "begins_alone"), [("expected", True), ("mice", False), ("rf", False)])
def test_a_wide_table_begins_in_one_process_only_with_plain_methods(method, begins_alone):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 60))).add_prefix("x").assign(dead=rng.integers(2, size=500))
    _, [plan] = planned(table, {"outcome": "dead", "target": "x0", "methods": ["mode", method]})
    assert are_short(plan) == begins_alone
