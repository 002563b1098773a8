"""Wall time and peak memory, of a function or of a command."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

import psutil

Output = TypeVar("Output")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float


def timed(work: Callable[[], Output]) -> tuple[float, Output]:
    start = time.perf_counter()
    output = work()
    return time.perf_counter() - start, output


def best_of(runs: int, work: Callable[[], Output]) -> tuple[float, Output]:
    return min((timed(work) for _ in range(runs)), key=lambda run: run[0])


def command(*arguments: object, code: Path | None = None) -> Cost:
    """Run `grazing ARGUMENTS` in a new process. The memory is that of all its processes together.

    `code` is another checkout to run it from.
    """
    line = [sys.executable, "-m", "grazing_core", *map(str, arguments)]
    with TemporaryFile("w+") as log, ThreadPoolExecutor(1) as pool:
        start, process = time.perf_counter(), psutil.Popen(line, stdout=log, stderr=log, cwd=code)
        together = pool.submit(_peak_together, process)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(line)} failed:\n{log.read()}")
    return Cost(seconds, max(usage.ru_maxrss / 1e6, together.result() / 1e9))


def _peak_together(process: psutil.Process) -> int:
    """In bytes, sampled until the process ends. Libraries that they share count once for each."""
    peak = 0
    while process.is_running():
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(True)]))
        time.sleep(0.1)
    return peak
