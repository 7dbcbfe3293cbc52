"""Every command on the untuned cohorts, with --plan's estimate beside the real time.

Run: python -m benchmarks.commands [small] [large] [wide]. Under `taskset -c 0`, each has one worker.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .measure import isolated, megabytes

COMMAND = [sys.executable, "-m", "decision_eval"]


def timed(label: str, *arguments: object) -> float:
    """Prints the wall time, the CPU time of the command and its workers, and the largest process's memory."""
    return isolated(_timed, label, *arguments)[0]


def _timed(label: str, *arguments: object) -> float:
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    assert os.waitstatus_to_exitcode(status) in (0, 3), label  # 3: a few new patients have a problem
    print(
        f"{label:42} {wall:7.1f} s {usage.ru_utime + usage.ru_stime:7.1f} CPU s {megabytes(usage):6.0f} MB", flush=True
    )
    return wall


def estimate(*arguments: object) -> float:
    printed = subprocess.run([*COMMAND, *map(str, arguments), "--plan"], capture_output=True, text=True, check=True)
    [(amount, unit)] = re.findall(r"about ([\d.]+) (s|min|h) with", printed.stdout)
    return float(amount) * {"s": 1, "min": 60, "h": 3600}[unit]


def study(label: str, *arguments: object) -> None:
    wall = timed(label, *arguments)
    print(f"  --plan's estimate over the real time: {estimate(*arguments[:-2]) / wall:.2f}")


def on_workload(name: str, out: Path) -> None:
    from . import untuned  # here, to keep pandas out of the processes that measure memory

    first, second, settings, target = workload = untuned.WORKLOADS[name]()
    untuned.write_files(workload, out)
    cohort = [out / "first.csv", "--outcome", "event", *untuned.flags(settings)]
    folder, model = out / "study", out / "model.json"
    print(f"\n{name}: {len(first):,} x {first.shape[1] - 1}, and {len(second):,} new patients")

    timed("compare --plan", "compare", *cohort, "--plan")
    study("compare, real gaps", "compare", *cohort, "--out", folder)
    deleting = ["--target", target, "--mechanisms", "mcar", "--rates", 0.3]
    study("compare --target, one scenario", "compare", *cohort, *deleting, "--out", out / "target")
    few = ["--methods", "mode,expected,mice"]
    study("compare --validate", "compare", *cohort, *few, "--validate", out / "second.csv", "--out", out / "other")
    study("develop", "develop", *cohort, "--out", out / "develop")
    scanned = ",".join(first.columns[:8])
    study("scan of eight predictors", "scan", *cohort, "--target", scanned, "--out", out / "scan")
    timed("run, with nothing left to fit", "run", folder / "study.toml", "--out", folder)
    timed("report", "report", folder)
    expected = "mechanism,rate,method,metric,value,tolerance\nas-is,,mode,auc,0.5,0.5\n"
    (out / "expected.csv").write_text(expected)
    timed("check", "check", folder, "--against", out / "expected.csv")
    timed("export", "export", folder, "--method", "expected", "--output", model, "--calculator", out / "page.html")
    timed("compare --model", "compare", out / "second.csv", *cohort[1:], *few, "--model", model, "--out", out / "score")

    output = ["--output", out / "result.csv", "--overwrite"]
    for label, file in (("one patient", out / "one.csv"), ("new patients", out / "second.csv")):
        timed(f"predict from the file, {label}", "predict", file, "--from", model, *output)
    for method in ("integrated", "mice", "stack"):
        timed(f"predict by {method}", "predict", out / "second.csv", "--from", folder, "--method", method, *output)
    timed("impute by lr, new patients", "impute", out / "second.csv", "--from", folder, "--method", "lr", *output)
    timed("impute --draws, the cohort", "impute", out / "first.csv", "--from", folder, "--draws", *output)

    trial, settings = untuned.trial(name)
    trial.to_csv(out / "trial.csv", index=False)
    effect = ["effect", out / "trial.csv", *untuned.flags(settings)]
    study(f"effect, {len(trial):,} x {trial.shape[1]}", *effect, "--out", out / "effect")
    study("effect --bounds", *effect, "--bounds=0,100", "--out", out / "bounded")


def main(*names: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not names:
            timed("--help", "--help")
            timed("methods", "methods")
            for demo in ("ich", "breast-cancer", "bounded"):
                timed(f"demo {demo}", "demo", demo, "--out", Path(scratch, demo))
        for name in names or ("small", "large", "wide"):
            (out := Path(scratch, name)).mkdir()
            on_workload(name, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
