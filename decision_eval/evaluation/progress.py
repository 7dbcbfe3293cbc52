"""Progress and time left: one line that updates on a terminal, and a line now and then in a log."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Self, TextIO

from .tasks import Task


class Progress:
    def __init__(self, tasks: Sequence[Task], stream: TextIO | None) -> None:
        self.stream, self.total = stream, len(tasks)
        self.left, self.done = Counter(task.methods for task in tasks), Counter[tuple[str, ...]]()
        self.spent: dict[tuple[str, ...], float] = dict.fromkeys(self.left, 0.0)
        self.started = self.shown = time.monotonic()

    def __enter__(self) -> Self:
        self._show(f"{self.total:,} tasks to run" if self.total else "All tasks are already in the store")
        return self

    def __exit__(self, *_: object) -> None:
        if self.stream and self.stream.isatty():
            print(file=self.stream)

    def advance(self, task: Task, seconds: float) -> None:
        self.left[task.methods] -= 1
        self.done[task.methods] += 1
        self.spent[task.methods] += seconds + 1e-3
        now, finished = time.monotonic(), self.done.total()
        if self.stream and (now - self.shown > (0.2 if self.stream.isatty() else 10) or finished == self.total):
            # Kinds of task differ a hundredfold in cost, so each is weighted by what it has taken so far.
            spent = sum(self.spent.values())
            ahead = sum(
                n * (self.spent[k] / self.done[k] if self.done[k] else spent / finished) for k, n in self.left.items()
            )
            elapsed = now - self.started
            self._show(
                f"{finished:,} of {self.total:,} tasks in {span(elapsed)}, about {span(elapsed * ahead / spent)} left"
            )

    def _show(self, text: str) -> None:
        self.shown = time.monotonic()
        if self.stream:
            print(f"\r{text:<72}" if self.stream.isatty() else f"{text}\n", end="", file=self.stream, flush=True)


def span(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )
