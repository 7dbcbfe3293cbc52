"""Every page and button of the app on the untuned cohorts, and the pages' delay while a study runs.

Run: python -m benchmarks.app [small] [large] [wide].
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

import httpx2
import psutil

from .commands import COMMAND
from .measure import isolated, megabytes

STEPS = ("progress", "results", "data", "question", "check")
FORMATS = ("csv", "xlsx", "sav", "dta")


class User:
    """Asks the app for pages, and prints the CPU seconds that each costs it."""

    def __init__(self, link: str, server: psutil.Process) -> None:
        self.client = httpx2.Client(follow_redirects=True, timeout=None, trust_env=False)
        self.server, self.spent = server, 0.0
        self.get("start, and the first page", link)

    def get(self, label: str, address: str) -> httpx2.Response:
        return self._timed(label, self.client.get(address))

    def post(self, label: str, address: str, file: Path | None = None, **form: str) -> httpx2.Response:
        files = {"file": (file.name, file.read_bytes())} if file else None
        return self._timed(label, self.client.post(address, data=form, files=files))

    def edit(self, study: str, edit: str, name: str, value: str) -> None:
        self.client.post(
            f"{study}edit", data={"edit": edit, "name": name, "value": json.dumps(value)}
        ).raise_for_status()

    def make(self, label: str, study: str, file: Path | None = None, **form: str) -> None:
        page = self.post(label, f"{study}make", file, **form)
        if "files/" not in page.text:
            print("  refused:", " ".join(re.sub(r"<[^>]*>", " ", page.text).split()))

    def start(self, study: str) -> None:
        [revision] = re.findall(r'name="revision" value="(\w+)"', self.get("check", f"{study}check").text)
        self.post("start", f"{study}start", revision=revision)

    def watch(self, study: str) -> None:
        """Until the study has ended."""
        delays = defaultdict(list)
        while (state := self.client.get(f"{study}progress").json()["state"]) in ("waiting", "running"):
            for step in STEPS:
                delays[step].append(self.client.get(study + step).elapsed.total_seconds())
            time.sleep(2)
        assert state == "done", state
        self.spent = sum(self.server.cpu_times()[:2])
        print(f"{'the run, in a process of its own':42} {sum(self.server.cpu_times()[2:4]):8.2f} CPU s")
        for step, own in delays.items():
            print(f"  meanwhile, {step}: median {median(own):.2f} s, longest {max(own):.2f} s")

    def _timed(self, label: str, response: httpx2.Response) -> httpx2.Response:
        earlier, self.spent = self.spent, sum(self.server.cpu_times()[:2])
        held = self.server.memory_info().rss / 1e6
        print(f"{label:42} {self.spent - earlier:8.2f} CPU s, then holding {held:4.0f} MB", flush=True)
        return response.raise_for_status()


def visit(user: User, link: str, folder: Path, typed: dict[str, str]) -> None:
    study = str(user.post("open the file", f"{link}open", folder / "first.csv").url).removesuffix("data")
    user.edit(study, "label", "event", "The event")
    user.get("a label, and the page of columns", f"{study}data")
    user.edit(study, "aim", "", "compare")
    for name, value in typed.items():
        user.edit(study, "set", name, value)
    user.get("the settings, and the question", f"{study}question")
    user.start(study)
    user.watch(study)
    user.get("the expected time", f"{study}time")
    user.get("results", f"{study}results")
    user.get("the report", f"{study}files/report.html")

    user.make("tables", study, what="tables")
    user.make("model and calculator", study, what="model")
    user.make("the risk of one patient", study, folder / "one.csv", what="risks", format="csv")
    for ending in FORMATS[:2]:
        user.make(f"risks of new patients, {ending}", study, folder / "second.csv", what="risks", format=ending)
    for ending in FORMATS:
        user.make(f"filled table, {ending}", study, what="filled", format=ending)
    for ending in FORMATS[:2]:
        user.make(f"its draws, {ending}", study, what="filled", format=ending, draws="yes")

    copy = str(user.post("copy the study", f"{study}copy").url).removesuffix("question")
    user.post("attach a second cohort", f"{copy}attach", folder / "second.csv", name="validate")
    user.start(copy)
    user.post("cancel", f"{copy}cancel")
    user.post("delete", f"{study}delete")
    user.post("open an example", f"{link}example", example="ward")
    user.post("quit", f"{link}quit")


def serve_and_visit(folder: Path, typed: dict[str, str]) -> None:
    command: list[Any] = [*COMMAND, "app", "--no-browser", "--jobs=1", "--folder", folder / "studies"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout or () if "http://" in line)
            visit(User(link, psutil.Process(server.pid)), link, folder, typed)
            print(f"Peak of the app or its run: {megabytes(os.wait4(server.pid, 0)[2]):.0f} MB")
        finally:
            server.terminate()


def main(*names: str) -> None:
    from . import untuned  # here, to keep pandas out of the processes that measure memory

    for name in names or untuned.WORKLOADS:
        workload = untuned.WORKLOADS[name]()
        settings = workload.settings | {"outcome": "event", "methods": ["mode", "expected", "integrated"]}
        print(f"\n{name}: {len(workload.first):,} x {workload.first.shape[1] - 1}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            untuned.write_files(workload, Path(scratch))
            isolated(serve_and_visit, Path(scratch), {key: untuned.as_typed(value) for key, value in settings.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
