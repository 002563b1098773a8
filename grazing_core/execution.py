"""Runs one function over many tiles: in local threads or processes, or on a Dask cluster."""

import asyncio
import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from operator import methodcaller
from threading import Thread
from typing import Any, TypeVar

import psutil

from grazing_core import __version__, progress
from grazing_core.errors import InputError

Item = TypeVar("Item")
Output = TypeVar("Output")

CONNECT_SECONDS = 10
# Long enough for a cluster to start or restart its workers.
WORKER_SECONDS = 60
POLL_SECONDS = 2
# Each task holds a tile in memory, so a large machine does not start one per core.
MAX_THREADS = 8
# Worker processes wait this long for the next stage's tasks.
_IDLE_SECONDS = 10
# The workers already fill the cores. glibc would return each large array to the system, and fault it in anew.
_WORKER_SETTINGS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    **dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), str(2**30)),
}

_RESUME = "Then run the command again: the project holds its last finished results."

_client: ContextVar[Any] = ContextVar("client", default=None)
_pool: ContextVar[Any] = ContextVar("pool", default=None)


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Run the tile work of the verbs called inside on the Dask scheduler at `address`."""
    from distributed import Client

    try:
        with ThreadPoolExecutor(1) as pool:  # A notebook's own thread already runs an event loop.
            pool.submit(asyncio.run, _greet(address)).result()
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Check the address, which looks like "
            "tcp://host:8786, or leave it out to work on this computer."
        ) from error
    token = _client.set(client)
    try:
        _await_workers(client)
        _check_versions(client)
        yield
    finally:
        _client.reset(token)
        client.close()


def map_tasks(
    function: Callable[[Item], Output], items: Iterable[Item], stage: str, *, threads: int | None = None
) -> Iterator[Output]:
    """Yield `function(item)` in order. Only a few tasks run ahead, which bounds memory.

    A cluster may run a task twice, so tasks only return values or write the same file again.
    `threads` suits local work that waits on the network rather than on the processor.
    """
    tasks = list(items)
    if client := _client.get():
        yield from _on_cluster(client, function, tasks, stage)
    else:
        yield from map_here(function, tasks, stage, threads=threads)


def map_here(
    function: Callable[[Item], Output], items: Iterable[Item], stage: str, *, threads: int | None = None
) -> Iterator[Output]:
    """`map_tasks` in this process's threads, for work on what a cluster cannot reach."""
    tasks = list(items)
    workers = threads or min(cores(), MAX_THREADS)
    with ThreadPoolExecutor(workers) as pool:
        yield from _in_order(
            lambda item: pool.submit(function, item), methodcaller("result"), tasks, 2 * workers, stage
        )


def map_apart(function: Callable[[Item], Output], items: Iterable[Item], stage: str) -> Iterator[Output]:
    """`map_tasks` in processes in place of threads, for long work that spends much of its time in Python.

    They take a second to start. Unlike the standard library's, loky's do not run the user's script again.
    """
    if _client.get() or cores() == 1:
        yield from map_tasks(function, items, stage)
        return
    from joblib.externals.loky import BrokenProcessPool, get_reusable_executor

    # Loky replaces a worker whose memory has grown. No task is lost, so that is nothing to warn of.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    workers = min(cores(), MAX_THREADS)
    pool = get_reusable_executor(
        workers, timeout=_IDLE_SECONDS, initializer=_end_with, initargs=(os.getpid(),), env=_WORKER_SETTINGS
    )
    _pool.set(pool)
    try:
        yield from _in_order(
            partial(pool.submit, function), methodcaller("result"), list(items), 2 * workers, stage
        )
    except BrokenProcessPool as error:
        raise InputError(
            "A worker process was stopped, which usually means too little memory. Close other programs. "
            f"{_RESUME}"
        ) from error


def stop_workers() -> None:
    """Free the memory of the processes that this thread's `map_apart` left waiting for more tasks."""
    if pool := _pool.get():
        pool.shutdown()
        _pool.set(None)


def _end_with(parent: int) -> None:
    """A worker leaves Ctrl+C to its command, and does not outlive one that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(psutil.Error):
            psutil.Process(parent).wait()
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The items, none of which is None, each made in another thread while the one before it is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _in_order(
    submit: Callable[[Item], Any], result: Callable[[Any], Output], tasks: list[Item], ahead: int, stage: str
) -> Iterator[Output]:
    running = deque(submit(item) for item in tasks[:ahead])
    try:
        for done in range(len(tasks)):
            progress.report(stage, done, len(tasks))
            output = result(running.popleft())
            running.extend(submit(item) for item in tasks[done + ahead : done + ahead + 1])
            yield output
        progress.report(stage, 1, 1)
    finally:
        for future in running:
            future.cancel()


async def _greet(address: str) -> None:
    """Dask's client would wait for ever on a port that is open but never answers."""
    from distributed import Security
    from distributed.comm import connect

    connecting = connect(address, **Security().get_connection_args("client"))
    await (await asyncio.wait_for(connecting, CONNECT_SECONDS)).close()


def _on_cluster(
    client: Any, function: Callable[[Item], Output], tasks: list[Item], stage: str
) -> Iterator[Output]:
    from distributed import KilledWorker

    try:
        ahead = 2 * max(sum(client.nthreads().values()), 1)
        submit = partial(client.submit, function, pure=False)
        yield from _in_order(submit, _result_from_cluster, tasks, ahead, stage)
    except KilledWorker as error:
        raise InputError(
            "One tile stopped every worker that tried it, which usually means too little memory. "
            f"Give each worker thread 2 GB. {_RESUME}"
        ) from error
    except Exception as error:
        # What is raised depends on the moment at which the scheduler went away.
        if client.status == "running" and not isinstance(error, CancelledError):
            raise
        raise InputError(f"The connection to the Dask scheduler was lost. Restart it. {_RESUME}") from error


def _result_from_cluster(future: Any) -> Any:
    """Dask repeats the tasks of a lost worker by itself, but would wait for ever if none were left."""
    while not future.done():
        try:
            future.exception(timeout=POLL_SECONDS)
        except TimeoutError:
            _await_workers(future.client)
    return future.result()


def _await_workers(client: Any) -> None:
    deadline = time.monotonic() + WORKER_SECONDS
    while not client.nthreads():
        if time.monotonic() > deadline:
            address = client.scheduler.address
            raise InputError(
                f"The Dask scheduler at {address!r} has no workers. Start one with `dask worker {address}`. "
                f"{_RESUME}"
            )
        time.sleep(0.2)


def _installed_version() -> str:
    return __version__


def _check_versions(client: Any) -> None:
    """Workers import the code by name, so another version would give other results without an error."""
    for worker, found in client.run(_installed_version, on_error="return").items():
        if found != __version__:
            theirs = found if isinstance(found, str) else "none that loads"
            raise InputError(
                f"This computer has Grazing Monitor {__version__}, and the Dask worker {worker} has "
                f"{theirs}. Install the same version on every worker."
            )
