"""This machine's processes, for a run's tasks and then for its scores."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from itertools import starmap
from queue import SimpleQueue
from typing import Any, Self

import cloudpickle
import joblib
from joblib.externals.loky import ProcessPoolExecutor

from ..numerics.garbage import collect_rarely
from ..numerics.parallel import ONE_THREAD, ParallelMap

Arguments = Iterable[tuple[Any, ...]]
SENT_AHEAD = 2
"""The calls that each assistant holds, so that it has the next one at hand."""


class Workers:
    """`count` processes do all the work, while this one stays free to store each result at once. One works here."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or joblib.cpu_count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """joblib keeps its workers for a few minutes, for the next study."""

    def as_finished(
        self, function: Callable[..., Any], arguments: list[tuple[Any, ...]], is_long: Callable[[], bool]
    ) -> Iterator[Any]:
        """Each call's result, in any order. `is_long` tells whether the rest is known to be worth more processes."""
        return _by_joblib(min(self.count, len(arguments)), "generator_unordered", function, arguments)

    def parallel_map(self) -> ParallelMap:
        """For the scores. The workers of a study are still warm."""
        count = min(self.count, joblib.cpu_count())
        if count == 1:
            return starmap
        return lambda function, arguments: _by_joblib(count, "generator", function, arguments)


class Assisted(Workers):
    """For short tasks: this process works too, and starts assistants on the other cores only if the run proves long.

    A new process spends seconds on its libraries, which is longer than many a study. And what this process compiled
    while it was alone, the assistants find on disk.
    """

    def __init__(self) -> None:
        super().__init__(joblib.effective_n_jobs(-1))
        self._assistants: ProcessPoolExecutor | None = None

    def __exit__(self, failure: object = None, *_: object) -> None:
        if self._assistants:
            self._assistants.shutdown(kill_workers=failure is not None)
            self._assistants = None

    def as_finished(
        self, function: Callable[..., Any], arguments: list[tuple[Any, ...]], is_long: Callable[[], bool]
    ) -> Iterator[Any]:
        waiting = deque(arguments)
        while waiting and not self._assistants:
            yield function(*waiting.popleft())
            if waiting and self.count > 1 and is_long():
                context = multiprocessing.get_context("fork") if _may_fork() else None
                self._assistants = ProcessPoolExecutor(
                    self.count - 1, context=context, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD
                )
        try:
            yield from self._shared(function, list(waiting))
        except BrokenExecutor as failure:
            self.__exit__(failure)  # the next attempt starts others
            raise

    def parallel_map(self) -> ParallelMap:
        """Such a study is scored in a second or so, and here the scenarios share the records that they read."""
        return starmap

    def _shared(self, function: Callable[..., Any], calls: list[tuple[Any, ...]]) -> Iterator[Any]:
        """Each call's result. This process takes a call whenever no assistant's result is waiting."""
        assistants = self._assistants
        # A thread pickles what is sent. It reads a copy, as the work here fills the caches of the originals meanwhile.
        copies = cloudpickle.loads(cloudpickle.dumps(calls))
        waiting = deque(range(len(calls)))
        returned: SimpleQueue[Future[Any]] = SimpleQueue()

        def take() -> int | None:
            with suppress(IndexError):  # two threads take calls, so there is no asking first
                return waiting.popleft()
            return None

        def send() -> None:
            if not assistants or (place := take()) is None:
                return
            try:
                future = assistants.submit(function, *copies[place])
            except RuntimeError as error:  # they died or were dismissed, which whoever waits must learn
                future = Future()
                future.set_exception(error)
            future.add_done_callback(receive)

        def receive(done: Future[Any]) -> None:
            returned.put(done)
            if done.exception() is None:
                send()

        for _ in range(SENT_AHEAD * (self.count - 1)):
            send()
        for _ in calls:
            if returned.empty() and (place := take()) is not None:
                yield function(*calls[place])
            else:
                yield returned.get().result()


def _may_fork() -> bool:
    """Whether an assistant may start as a copy of this process, with its libraries already loaded.

    A copy would wait for ever for a lock that another thread held, and the system libraries of macOS start threads.
    """
    return sys.platform == "linux" and threading.active_count() == 1 and ONE_THREAD.items() <= os.environ.items()


def _by_joblib(count: int, order: str, function: Callable[..., Any], arguments: Arguments) -> Iterator[Any]:
    # No memory mapping: it would leave patient data in a shared temporary folder.
    with joblib.parallel_config(
        "loky", n_jobs=count, inner_max_num_threads=1, max_nbytes=None, initializer=_serve, initargs=(os.getpid(),)
    ):
        return joblib.Parallel(return_as=order, batch_size=1)(joblib.delayed(function)(*own) for own in arguments)


def _serve(driver: int) -> None:
    """A worker leaves Ctrl-C to the driver, and ends with it, even if that is killed."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
