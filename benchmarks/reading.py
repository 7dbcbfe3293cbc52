"""From a file to a cohort, in each format."""

import tempfile
import time
from pathlib import Path

from decision_eval.cohort.build import build_cohort
from decision_eval.cohort.spec import CohortSpec
from decision_eval.files.read import read_table
from decision_eval.files.write import write_table

from .measure import isolated
from .scaling import stroke_cohort


def seconds(path: Path) -> float:
    spec, start = CohortSpec(outcome="dead_6m", target=("age",)), time.process_time()
    build_cohort(read_table(path, spec), spec)
    return time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for patients in (2_000, 200_000):
            for suffix in ("csv", "xlsx", "sav", "dta", "parquet"):
                write_table(stroke_cohort(patients), path := Path(scratch) / f"cohort.{suffix}")
                spent, peak = isolated(seconds, path)
                print(f"{suffix:8} {patients:8,} rows {spent:6.2f} CPU s {peak:6.0f} MB", flush=True)
