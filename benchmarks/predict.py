"""`predict` from a model file, against the release whose checkout DECISION_EVAL_RELEASE names, from its folder."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from .scaling import stroke_cohort

METHODS = ("mode", "expected")
STUDY = ["--outcome", "dead_6m", "--target", "age,sbp", "--mechanisms", "mcar", "--rates", "0.2", "--replicates", "1"]
WORK = ("1, pipeline at hand", "100,000, pipeline at hand", "100,000, load and predict", "100,000, command")
IN_PYTHON = """
import sys, time, warnings
import numpy as np, pandas as pd
import decision_eval as de
warnings.simplefilter("ignore")
source, method = sys.argv[1:]
pipeline = de.load(source) if source.endswith(".json") else de.load(source).pipeline(method)
new = pd.read_csv("new.csv")
def seconds(frame):
    start = time.process_time()
    pipeline.predict(frame)
    return time.process_time() - start
print(np.median([seconds(new.iloc[[row]]) for row in range(100)]), min(seconds(new) for _ in range(3)))
def from_the_start():
    start = time.process_time()
    de.load(source).predict(new, *([] if source.endswith(".json") else [method]))
    return time.process_time() - start
print(min(from_the_start() for _ in range(3)))
"""


def run(folder: str, *command: str) -> tuple[float, str]:
    """Its CPU seconds, and what it printed."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


def timed(folder: str, python: str, source: str, method: str) -> list[float]:
    """In the order of WORK."""
    predict = ["predict", "new.csv", "--from", source, "--method", method, "--output"]
    command = min(run(folder, python, "-m", "decision_eval", *predict, f"{source}{method}{k}.csv")[0] for k in range(2))
    return [*map(float, run(folder, python, "-c", IN_PYTHON, source, method)[1].split()), command]


def main() -> None:
    if "DECISION_EVAL_RELEASE" not in os.environ:
        print("Set DECISION_EVAL_RELEASE to a checkout with its own .venv.")
        return
    release = str(Path(os.environ["DECISION_EVAL_RELEASE"], ".venv", "bin", "python"))
    with tempfile.TemporaryDirectory() as folder:
        stroke_cohort(19_000).to_csv(Path(folder, "cohort.csv"), index=False)
        new = stroke_cohort(100_000).drop(columns="dead_6m")
        for place, name in enumerate(("age", "sbp")):
            new[name] = new[name].mask(np.random.default_rng(place).random(len(new)) < 0.2)
        new.to_csv(Path(folder, "new.csv"), index=False)
        for python, out in ((sys.executable, "ours"), (release, "theirs")):
            study = [*STUDY, "--methods", ",".join(METHODS), "--jobs", "1", "--out", out]
            run(folder, python, "-m", "decision_eval", "compare", "cohort.csv", *study)
        for method in METHODS:
            run(
                folder,
                sys.executable,
                "-m",
                "decision_eval",
                "export",
                "ours",
                "--method",
                method,
                "--output",
                "m.json",
            )
            both = timed(folder, sys.executable, "m.json", method), timed(folder, release, "theirs", method)
            for work, ours, theirs in zip(WORK, *both, strict=True):
                line = f"{method:9} {work:28} {1000 * ours:8.1f} ms   release {1000 * theirs:8.1f} ms"
                print(f"{line}   {theirs / ours:5.1f}x", flush=True)
