"""Run tasks on this machine's cores or on a Dask cluster. Only the driver writes to the store."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

import joblib
from threadpoolctl import threadpool_limits

from ..errors import InputError, RunError
from ..numerics.call_stack import with_deep_stack
from ..store.records import Record, Slot
from ..store.store import Store
from .keys import versions
from .progress import Tally, Watcher
from .tasks import Task, pending
from .timing import Timing, timed
from .work import run_task
from .workers import Workers

MOST_CRASHES = 3


class Work(NamedTuple):
    """How one kind of study finds its remaining tasks, and runs one of them."""

    pending: Callable[..., list[Task]]
    run_task: Callable[..., dict[str, Record]]


def execute(
    plans: Mapping[str, Any],
    record_keys: Mapping[Slot, str],
    store: Store,
    workers: Workers,
    client: Any = None,
    watcher: Watcher | None = None,
    work: Work | None = None,
) -> None:
    """Compute the records that the store lacks. Without `work`, the plans are those of a comparison."""
    work = work or Work(pending, run_task)
    processes = None if client else workers.count  # a cluster can grow
    tasks = work.pending(plans, record_keys, store.keys(), processes)
    tally = Tally([task.methods for task in tasks], watcher, processes or 1)
    for _ in range(MOST_CRASHES):
        try:
            with closing(_outputs(work, plans, tasks, workers, client, tally)) as outputs:
                for task, records, timing in outputs:
                    store.add(
                        {
                            record_keys[Slot(task.cohort, task.scenario, task.replicate, name)]: record
                            for name, record in records.items()
                        }
                    )
                    tally.finished(task.methods, timing)
            return
        except BrokenExecutor:
            tasks = work.pending(plans, record_keys, store.keys())
        except MemoryError:
            raise RunError("The run ran out of memory. Finished work is kept: resume with fewer `jobs`.") from None
    raise RunError(
        f"A worker died {MOST_CRASHES} times, perhaps out of memory. Finished work is kept: resume with fewer `jobs`."
    )


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A Dask client, or None without an address."""
    if scheduler is None:
        yield None
        return
    if not find_spec("distributed"):
        raise InputError(
            "`scheduler` needs Dask. Install the extra 'cluster': pip install '.[cluster]' in the source folder."
        )
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler!r} ({error}). Check the address.") from None
    with client:
        try:
            if not client.nthreads():
                warnings.warn("Waiting for a worker to join the cluster.", stacklevel=2)
                client.wait_for_workers(1)
            _require_same_versions_on(client)
            yield client
        except (KilledWorker, CancelledError, OSError) as error:
            raise RunError(f"The cluster failed: {error}. Finished work is kept; the same command resumes.") from None


def _require_same_versions_on(client: Any) -> None:
    """Before any patient is sent. The function travels as code, so a worker needs no part of this package for it."""

    def installed(names: list[str]) -> dict[str, str]:
        from importlib import metadata

        return {name: found.version for name in names for found in metadata.distributions(name=name)}

    for address, found in client.run(installed, list(versions())).items():
        _require_same_versions(f"The worker {address}", found, versions())


def _require_same_versions(worker: str, found: Mapping[str, str], expected: Mapping[str, str]) -> None:
    """A record's key names the driver's versions, so no other may compute it. Optional libraries may be absent."""
    for name, version in expected.items():
        if found.get(name) != version and (name in found or name == "decision-eval"):
            has = f"{name} {found[name]}" if name in found else f"no {name}"
            raise InputError(f"{worker} has {has}, and this machine {version}. Install the same version on both.")


def _outputs(
    work: Work, plans: Mapping[str, Any], tasks: Sequence[Task], workers: Workers, client: Any, tally: Tally
) -> Any:
    if not tasks:
        return
    if client is not None:
        plans = {name: client.scatter(plan, broadcast=True, hash=False) for name, plan in plans.items()}
    calls = [(work, plans[task.cohort], task, versions()) for task in tasks]
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks", UserWarning)  # joblib's count of what an interruption left
        if client is None:
            yield from workers.as_finished(_work, calls, tally.is_long)
            return
        with joblib.parallel_config(_cluster(client), n_jobs=-1):
            # So many are sent ahead that there are enough for workers that join later.
            parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch=2000)
            yield from parallel(joblib.delayed(_work)(*call) for call in calls)


def _cluster(client: Any) -> Any:
    from joblib._dask import DaskDistributedBackend

    class Cluster(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            """With one, joblib would run the tasks here instead of on the cluster."""
            return max(super().effective_n_jobs(n_jobs), 2)

    return Cluster(client=client)


@with_deep_stack
def _work(work: Work, plan: Any, task: Task, expected: Mapping[str, str]) -> tuple[Task, dict[str, Record], Timing]:
    _require_same_versions("A worker that joined later", versions(), expected)
    records, timing = timed(lambda: work.run_task(plan, task.scenario, task.replicate, task.methods))
    return task, records, timing
