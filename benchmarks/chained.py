"""The chained loop against R's mice, and against an earlier release, whose checkout DECISION_EVAL_RELEASE names."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .measure import DATA

SUPPORT = ["age", "sex", "dzclass", "num.co", "scoma", "meanbp", "hrt", "aps", "alb", "bili", "pafi", "bun"]
_WARMED_UP = """
import sys, time, pandas as pd, decision_eval as de
frame, method = pd.read_csv(sys.argv[1]), sys.argv[2]
{setup}
work(frame.iloc[::10, -12:])
start = time.process_time()
work(frame)
print(time.process_time() - start)
"""
TRANSFORM = _WARMED_UP.format(setup="work = de.imputer(method).fit_transform")
DRAWS = _WARMED_UP.format(
    setup="""
from decision_eval.cohort.encoding import encode, infer_columns
from decision_eval.pipeline.compatible import draws_for_analysis
def work(frame):
    columns = infer_columns(frame)
    draws_for_analysis(columns, encode(frame, columns), method=method)
"""
)
R_MICE = """
suppressMessages(library(mice))
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
cat(sum(system.time(mice(data, m = 20, maxit = 10, printFlag = FALSE))[1:2]))
"""


def wide(columns: int, skewed: bool = False, binary: bool = False) -> pd.DataFrame:
    """Synthetic: 1,000 patients, five common factors, and 5% gaps in each column. Every other can be yes or no."""
    rng = np.random.default_rng(columns)
    values = rng.normal(size=(1000, 5)) @ rng.normal(0, 0.5, (5, columns)) + rng.normal(size=(1000, columns))
    values = np.exp(values / 2) if skewed else values
    if binary:
        values[:, ::2] = values[:, ::2] > 1
    return pd.DataFrame(values).add_prefix("x").mask(rng.random(values.shape) < 0.05)


def seconds(program: Sequence[str], frame: pd.DataFrame, method: str) -> float:
    """CPU seconds, as the program reports them."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "data.csv"), index=False)
        done = subprocess.run([*program, "data.csv", method], cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    return float(done.stdout)


def _line(work: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{work:<44} {ours:7.2f} s   {peer} {theirs:7.2f} s   {theirs / ours:5.1f}x", flush=True)


def main() -> None:
    support = pd.read_csv(DATA / "support2.csv")[SUPPORT]
    ours = seconds([sys.executable, "-c", DRAWS], support, "mice")
    _line("mice, 20 draws of support2", ours, "R's mice", seconds(["Rscript", "-e", R_MICE], support, "mice"))
    if "DECISION_EVAL_RELEASE" not in os.environ:
        print("Set DECISION_EVAL_RELEASE to a checkout with its own .venv, to time the wide tables against it.")
        return
    release = str(Path(os.environ["DECISION_EVAL_RELEASE"], ".venv", "bin", "python"))
    for method, about, frame in [
        *(("lr", f"{columns} columns", wide(columns)) for columns in (100, 200, 400)),
        ("lr", "100 columns, half of them binary", wide(100, binary=True)),
        ("mice", "200 columns", wide(200)),
        ("mice", "100 skewed columns", wide(100, skewed=True)),
    ]:
        ours, theirs = (seconds([python, "-E", "-c", TRANSFORM], frame, method) for python in (sys.executable, release))
        _line(f"{method}, {about}", ours, "release", theirs)
