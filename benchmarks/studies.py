"""Whole studies against an earlier release, whose checkout DECISION_EVAL_RELEASE names, and a scan against studies."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from .measure import DATA

SUPPORT = "age,sex,dzclass,num.co,scoma,meanbp,hrt,aps,alb,bili,pafi,bun"
STUDIES = {
    "ist_2000": "ist_2000.csv --outcome dead_6m --target consciousness",
    "support2": f"support2.csv --outcome hospdead --predictors {SUPPORT}",
}
SCANNED_REPLICATES = 1
"""On both sides. The default of ten would take ten times as long."""


def cpu_seconds(python: str, *arguments: object) -> float:
    """Of a command with one worker. It runs outside either checkout, so that each Python imports its own."""
    command = [python, "-E", "-m", "decision_eval", *map(str, arguments), "--jobs", "1"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=tempfile.gettempdir())
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime


def wide_cohort(rows: int = 500, columns: int = 1000) -> pd.DataFrame:
    """Synthetic."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, columns))
    frame = pd.DataFrame(values.round(3), columns=[f"x{k}" for k in range(columns)])
    return frame.assign(dead=(rng.logistic(size=rows) < values[:, 0]) * 1)


def against_release(release: str, out: Path, names: Sequence[str]) -> None:
    wide_cohort().to_csv(out / "wide.csv", index=False)
    pythons = {"release": release, "now": sys.executable}
    for name in names:
        file, *flags = (STUDIES | {"plan": f"{out / 'wide.csv'} --outcome dead --target x0 --plan"})[name].split()
        for python in pythons.values():  # compiles the kernels
            cpu_seconds(python, "compare", DATA / "ist_2000.csv", "--outcome", "dead_6m", "--target", "age", "--plan")
        before, now = side_by_side(release, out / name, "compare", DATA / file, *flags)
        stores = (out / name / side / "results.sqlite" for side in ("release", "now0"))
        sizes = [f"{path.stat().st_size / 1e6:.1f} MB" for path in stores if path.exists()]
        print(f"{name}: {before:.1f} CPU s, and now {np.round(now, 1).tolist()}:", end=" ")
        print(f"{before / np.mean(now):.2f}x less. {' and now '.join(sizes)}", flush=True)


def side_by_side(release: str, out: Path, *arguments: object) -> tuple[float, list[float]]:
    """The release's one run, and ours again and again beside it: a shared machine's speed changes by the minute."""
    with ThreadPoolExecutor(1) as pool:
        before, now = pool.submit(cpu_seconds, release, *arguments, "--out", out / "release"), list[float]()
        while not now or not before.done():
            now.append(cpu_seconds(sys.executable, *arguments, "--out", out / f"now{len(now)}"))
    return before.result(), now


def scan_against_studies(out: Path) -> None:
    """On 1,000 stroke patients, with a twelfth, synthetic predictor."""
    frame = pd.read_csv(DATA / "ist_2000.csv").head(1000).assign(noise=np.random.default_rng(0).normal(size=1000))
    frame.to_csv(out / "twelve.csv", index=False)
    common = [out / "twelve.csv", "--outcome", "dead_6m", "--replicates", SCANNED_REPLICATES]
    scan = cpu_seconds(sys.executable, "scan", *common, "--out", out / "scan")
    studies = [
        cpu_seconds(sys.executable, "compare", *common, "--target", name, "--out", out / name)
        for name in frame.columns.drop("dead_6m")
    ]
    print(f"A scan: {scan:.1f} CPU s. {len(studies)} studies: {sum(studies):.1f}. Share: {scan / sum(studies):.3f}")


def main(parts: Sequence[str] = ("scan", "plan", "ist_2000", "support2")) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if "scan" in parts:
            scan_against_studies(Path(scratch))
        if release := os.environ.get("DECISION_EVAL_RELEASE"):
            names = [part for part in parts if part != "scan"]
            against_release(str(Path(release, ".venv", "bin", "python")), Path(scratch), names)
        else:
            print("Set DECISION_EVAL_RELEASE to a checkout with its own .venv, to time whole studies against it.")
