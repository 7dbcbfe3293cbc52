"""The command line from start to finish, on small and large inputs, with --plan's estimate beside the real time."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .measure import DATA, isolated, megabytes

COMMAND = [sys.executable, "-m", "decision_eval"]
STROKE = "age,sex,sbp,delay_hours,consciousness,subtype,atrial_fib,infarct_visible,arm_deficit,leg_deficit,dysphasia"
SUPPORT = "age,sex,dzclass,num.co,scoma,meanbp,hrt,aps,alb,bili,pafi,bun"
STUDIES = {
    "acupuncture": "acupuncture.csv --target pf5 --baseline pf1 --bounds 0,100 --predictors group,age,pk1",
    "indo_rct": "indo_rct.dta --outcome outcome --target risk --predictors group,risk,age,gender",
    "ist_2000": "ist_2000.csv --outcome dead_6m --target consciousness",
    "ist": f"ist.csv --outcome dead_6m --target sbp --predictors {STROKE} --replicates 2",
    "support2": f"support2.csv --outcome hospdead --predictors {SUPPORT}",
    "large": "large.csv --outcome dead_6m --target age --mechanisms mcar --rates 0.3 --replicates 2",
}


def timed(label: str, *arguments: object) -> float:
    """Prints the wall time, the CPU time of the command and its workers, and the largest process's memory."""
    return isolated(_timed, label, *arguments)[0]


def _timed(label: str, *arguments: object) -> float:
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    assert status == 0, label
    print(
        f"{label:42} {wall:7.1f} s {usage.ru_utime + usage.ru_stime:7.1f} CPU s {megabytes(usage):6.0f} MB", flush=True
    )
    return wall


def estimate(*arguments: object) -> float:
    printed = subprocess.run([*COMMAND, *map(str, arguments), "--plan"], capture_output=True, text=True, check=True)
    [(amount, unit)] = re.findall(r"about ([\d.]+) (s|min|h) with", printed.stdout)
    return float(amount) * {"s": 1, "min": 60, "h": 3600}[unit]


def main() -> None:
    from .scaling import stroke_cohort  # here, to keep pandas out of the processes that measure memory

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        timed("--help", "--help")
        for demo in ("ich", "breast-cancer", "bounded"):
            timed(f"demo {demo}", "demo", demo, "--out", out / demo)
        stroke_cohort(200_000).to_csv(out / "large.csv", index=False)
        walls = {}
        for name, flags in STUDIES.items():
            file, *rest = flags.split()
            path = (out if name == "large" else DATA) / file
            walls[name] = timed(f"compare {name}", "compare", path, *rest, "--out", out / name)
            print(f"  --plan's estimate over the real time: {estimate('compare', path, *rest) / walls[name]:.2f}")
        for name in ("ist_2000", "support2"):
            again = [out / name / "study.toml", "--out", out / f"{name} alone"]
            alone = timed(f"{name} with one worker", "run", *again, "--jobs", 1)
            print(f"  two workers against one: {alone / walls[name]:.2f}x")
        for name in ("ist_2000", "ist"):
            timed(f"report {name}", "report", out / name)
        for patients in (1, 100_000):
            new = stroke_cohort(patients)
            new.assign(sbp=new["sbp"].mask(new.index % 3 == 0)).to_csv(out / "new.csv", index=False)
            for verb, method in (("impute", "lr"), ("impute", "mice"), ("predict", "mice"), ("predict", "stack")):
                files = [out / "new.csv", "--from", out / "ist", "--output", out / "result.csv"]
                timed(f"{verb} {method}, {patients:,} patients", verb, *files, "--method", method)
