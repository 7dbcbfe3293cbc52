"""Every call of the Python API on the untuned cohorts, in CPU seconds with one worker.

Run: python -m benchmarks.calls [small] [large] [wide].
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import decision_eval as de

from .measure import isolated
from .untuned import WORKLOADS

TABLES = (
    "summary replicates tests verdict coefficients subgroups spread describe dropout masks redrawn failures notes "
    "costs chosen pooled group_estimates validation recalibration centres model"
)
TRANSFORMERS = ("lr", "knn", "mice", "rf")


def timed(label: str, call: Callable[[], Any]) -> Any:
    start = time.process_time()
    answer = call()
    print(f"{label:42} {time.process_time() - start:8.3f} CPU s", flush=True)
    return answer


def on_workload(name: str, out: Path) -> None:
    warnings.simplefilter("ignore")
    first, second, settings, _ = WORKLOADS[name]()
    settings = settings | {"outcome": "event", "jobs": 1}
    print(f"\n{name}: {len(first):,} x {first.shape[1] - 1}, and {len(second):,} new patients")
    few: dict[str, Any] = settings | {"methods": ["mode", "expected", "mice"]}
    results = timed("compare, three methods", lambda: de.compare(first, **few))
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

    validated = timed("compare with validate", lambda: de.compare(first, validate=second, **few))
    for table in ("validation", "recalibration"):
        timed(f"its {table}", getattr(validated, table))
    scanned = timed("scan of eight predictors", lambda: de.scan(first, target=list(first.columns[:8]), **settings))
    timed("its table and advice", lambda: (scanned.table(), scanned.advice()))
    timed("its report", lambda: scanned.report(out / "scan.html"))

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
