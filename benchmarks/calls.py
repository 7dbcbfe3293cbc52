"""Every call of the Python API on the untuned cohorts, in CPU seconds with one worker.

Run: python -m benchmarks.calls [small] [large] [wide].
"""

import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import decision_eval as de

from .measure import isolated, megabytes
from .untuned import WORKLOADS, trial

TABLES = (
    "summary replicates tests verdict coefficients subgroups spread describe dropout masks redrawn failures notes "
    "costs chosen pooled group_estimates validation recalibration centres model"
)
TABLES_OF_DEVELOP = "answers models effects sample_size fairness"
TABLES_OF_EFFECT = "answers effects tipping tipping_points courses"
TRANSFORMERS = ("lr", "knn", "mice", "rf")


def timed(label: str, call: Callable[[], Any]) -> Any:
    start = time.process_time()
    answer = call()
    seconds, peak = time.process_time() - start, megabytes(resource.getrusage(resource.RUSAGE_SELF))
    print(f"{label:42} {seconds:8.3f} CPU s, peak so far {peak:4.0f} MB", flush=True)
    return answer


def on_workload(name: str, out: Path) -> None:
    warnings.simplefilter("ignore")
    first, second, settings, _ = WORKLOADS[name]()
    settings = settings | {"outcome": "event"}
    print(f"\n{name}: {len(first):,} x {first.shape[1] - 1}, and {len(second):,} new patients")
    few: dict[str, Any] = settings | {"methods": ["mode", "expected", "mice"]}
    timed("inspect", lambda: de.inspect(first))
    plan = timed("plan", lambda: de.plan(first, **few))
    timed("its expected time", lambda: plan.expected_time(1))
    results = timed("compare, three methods", lambda: de.compare(first, jobs=1, **few))
    for table in TABLES.split():
        timed(table, getattr(results, table))
    timed("with_threshold, and its verdict", lambda: results.with_threshold(0.3).verdict())
    timed("plot", lambda: results.plot("auc"))
    timed("report", lambda: results.report(out / "report.html"))
    expected = results.summary().query("metric == 'auc'").rename(columns={"mean": "value"}).assign(tolerance=0.1)
    timed("check", lambda: results.check(expected))

    timed("export", lambda: results.export(out / "model.json", "expected"))
    loaded = timed("load a model", lambda: de.load(out / "model.json"))
    fitted = timed("pipeline of mice", lambda: results.pipeline("mice"))
    for label, new in (("one patient", second[:1]), ("new patients", second)):
        timed(f"predict from the file, {label}", partial(loaded.predict, new))
        timed(f"predict by that pipeline, {label}", partial(fitted.predict, new))
    timed("impute, new patients", lambda: results.impute(second, "expected"))
    timed("impute 20 draws, the cohort", lambda: results.impute(first, draws=True))

    # `commands` times these studies in full.
    quick: dict[str, Any] = settings | {"methods": ["mode", "expected"], "jobs": 1}
    validated = timed("compare with validate, two methods", lambda: de.compare(first, validate=second, **quick))
    for table in ("validation", "recalibration"):
        timed(f"its {table}", getattr(validated, table))
    eight = list(first.columns[:8])
    scanned = timed("scan of eight predictors, two methods", lambda: de.scan(first, target=eight, **quick))
    timed("its table and advice", lambda: (scanned.table(), scanned.advice()))
    timed("its plot", scanned.plot)
    timed("its report", lambda: scanned.report(out / "scan.html"))

    first.to_csv(out / "first.csv", index=False)
    folder = out / "developed"
    timed("develop, into a folder", lambda: de.develop(out / "first.csv", out=folder, jobs=1, **settings))
    timed("run, with nothing left to fit", lambda: de.run(folder / "study.toml", out=folder, jobs=1))
    developed = timed("load the folder", lambda: de.load(folder))
    for table in TABLES_OF_DEVELOP.split():
        timed(f"its {table}", getattr(developed, table))
    timed("its predict, new patients", lambda: developed.predict(second))

    patients, design = trial(name)
    effect = timed(f"effect, {len(patients):,} x {patients.shape[1]}", lambda: de.effect(patients, jobs=1, **design))
    for table in TABLES_OF_EFFECT.split():
        timed(f"its {table}", getattr(effect, table))
    timed("its plot", effect.plot)
    timed("its report", lambda: effect.report(out / "effect.html"))

    predictors = first.drop(columns="event")
    incomplete = list(predictors.columns[predictors.isna().any()])
    for method in TRANSFORMERS:
        imputer = timed(f"imputer {method}: fit", partial(de.imputer(method, may_lack=incomplete).fit, predictors))
        timed(f"imputer {method}: transform", partial(imputer.transform, second.drop(columns="event")))


def main(*names: str) -> None:
    for name in names or WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"Peak: {isolated(on_workload, name, Path(scratch))[1]:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
