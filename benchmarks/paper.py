"""One tuned ICH scenario (MCAR 20%, the outcome among the features) against the paper's R packages, on the same masks.

Run: python -m benchmarks.paper [MASKS]. R needs two to three CPU minutes a mask.
"""

import io
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from decision_eval.columns import Column
from decision_eval.imputers.features import Features
from decision_eval.imputers.learners.stack import FIRST_STAGE, stack
from decision_eval.imputers.learners.tuning import merit
from decision_eval.imputers.problem import Model, Problem
from decision_eval.imputers.registry import METHODS
from decision_eval.imputers.table import TrainingTable
from decision_eval.numerics.arrays import Floats, Ints

from .measure import isolated, megabytes

COHORT, TARGET = Path(__file__).parents[1] / "studies" / "ich_discharge" / "synthetic_cohort.csv", "volume"
LEARNERS: dict[str, Callable[..., Model]] = {**FIRST_STAGE, "stack": stack}
RATE, DRAWS = 0.2, 20
R_PACKAGES = ("caret", "mice", "kernlab", "nnet", "randomForest", "pROC", "e1071")


def scenario(gone: Ints, seed: int, tuned: bool = True) -> list[tuple[str, float, float]]:
    """Each method's CPU seconds, and the AUC of its scores for the deleted cells."""
    cohort = pd.read_csv(COHORT, dtype=str).astype("category")
    columns = {name: Column(name, "nominal", tuple(cohort[name].cat.categories)) for name in cohort}
    codes = cohort.apply(lambda column: column.cat.codes).astype(float)
    y, target = codes.pop(TARGET).to_numpy(), columns.pop(TARGET)
    features = Features.of(tuple(columns.values()), codes.to_numpy())
    x, seen = features.encode(codes.to_numpy()), np.setdiff1d(np.arange(len(y)), gone)
    problem = Problem(x[seen], y[seen], 2, target, tuple(features.described), seed, tuned)

    def by_mice() -> Floats:
        values = np.column_stack([codes, y])
        values[gone, -1] = np.nan
        table = TrainingTable([*columns.values(), target], values, seed, parameters={"mice": {"draws": DRAWS}})
        return np.mean(
            [np.eye(2)[draw.values[gone, -1].astype(int)] for draw in METHODS["mice"].fit(table).training()], 0
        )

    rows = []
    for name in (*LEARNERS, "mice"):
        start, keys = time.process_time(), gone.astype(np.uint64)
        scores = problem.fit(name, LEARNERS[name]).predict(x[gone], keys) if name in LEARNERS else by_mice()
        rows.append((name, time.process_time() - start, merit(scores, y[gone], np.ones(len(gone), int), 2)))
    return rows


def product(masks: list[Ints]) -> pd.DataFrame:
    scenario(masks[0], 0, tuned=False)  # loads the compiled kernels, as R's timings leave out its libraries
    rows = [row for seed, gone in enumerate(masks) for row in scenario(gone, seed)]
    return pd.DataFrame(rows, columns=["method", "cpu_s", "auc"])


def baseline(masks: list[Ints]) -> tuple[pd.DataFrame, float]:
    """The same table from R, and its peak megabytes."""
    tables = []
    with tempfile.TemporaryDirectory() as folder:
        for gone in masks:
            np.savetxt(mask := Path(folder, "mask.txt"), gone + 1, "%d")
            command = ["Rscript", Path(__file__).with_name("paper_stack.R"), COHORT, TARGET, mask]
            printed = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
            tables.append(pd.read_csv(io.StringIO(printed)))
    return pd.concat(tables), megabytes(resource.getrusage(resource.RUSAGE_CHILDREN))


def why_not_r(packages: tuple[str, ...] = R_PACKAGES) -> str:
    if not shutil.which("Rscript"):
        return "Rscript is not installed"
    code = f"cat(setdiff(c({str(list(packages))[1:-1]}), rownames(installed.packages())))"
    absent = subprocess.run(["Rscript", "-e", code], capture_output=True, text=True, check=True).stdout.strip()
    return absent and f"R lacks {absent}"


def main(count: int = 5) -> None:
    n = len(pd.read_csv(COHORT))
    masks: list[Ints] = [np.sort(np.random.default_rng(i).permutation(n)[: round(RATE * n)]) for i in range(count)]
    runs, peak = isolated(product, masks)
    table = runs.groupby("method", sort=False).mean()
    summary = f"decision-eval: {table.cpu_s.sum():.1f} CPU s a scenario, {peak:.0f} MB peak"
    if reason := why_not_r():
        summary += f"\nThe baseline was skipped: {reason}. The top of paper_stack.R says how to install it."
    else:
        (r_runs, r_peak), _ = isolated(baseline, masks)
        table = table.join(r_runs.groupby("method").mean().add_prefix("r_"))
        table["times_faster"], table["auc_minus_r"] = table.r_cpu_s / table.cpu_s, table.auc - table.r_auc
        summary += (
            f"\nR: {table.r_cpu_s.sum():.1f} CPU s a scenario, {r_peak:.0f} MB peak"
            f"\nCPU ratio: {table.r_cpu_s.sum() / table.cpu_s.sum():.0f}x less (must 10x, aim 20x)"
            f"\nLowest AUC minus R's: {table.auc_minus_r.min():+.3f} (must be -0.020 or above)"
        )
    print(f"Means over {count} masks of the synthetic ICH cohort\n{table.round(3).to_string()}\n{summary}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
