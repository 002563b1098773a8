"""Runs one function over many tiles: in local threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from grazing_core import progress
from grazing_core.errors import InputError

Item = TypeVar("Item")
Output = TypeVar("Output")

CONNECT_SECONDS = 10
# Each task holds a tile in memory, so a large machine does not start one per core.
MAX_THREADS = 8

_client: ContextVar[Any] = ContextVar("client", default=None)


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Run the tile work of the verbs called inside on the Dask scheduler at `address`."""
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Check the address, which looks like "
            "tcp://host:8786, or leave it out to work on this computer."
        ) from error
    token = _client.set(client)
    try:
        try:
            client.wait_for_workers(1, timeout=3 * CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {address!r} has no workers. Start one with `dask worker {address}`."
            ) from error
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
        ahead = 2 * max(sum(client.nthreads().values()), 1)
        yield from _in_order(lambda item: client.submit(function, item, pure=False), tasks, ahead, stage)
        return
    workers = threads or min(cores(), MAX_THREADS)
    with ThreadPoolExecutor(workers) as pool:
        yield from _in_order(lambda item: pool.submit(function, item), tasks, 2 * workers, stage)


def _in_order(submit: Callable[[Item], Any], tasks: list[Item], ahead: int, stage: str) -> Iterator[Any]:
    running = deque(submit(item) for item in tasks[:ahead])
    try:
        for done in range(len(tasks)):
            progress.report(stage, done, len(tasks))
            output = running.popleft().result()
            running.extend(submit(item) for item in tasks[done + ahead : done + ahead + 1])
            yield output
        progress.report(stage, 1, 1)
    finally:
        for future in running:
            future.cancel()
