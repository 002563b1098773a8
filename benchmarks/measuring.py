"""Wall time and peak memory, of a function or of a command."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import TypeVar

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


def command(*arguments: object) -> Cost:
    """Run `grazing ARGUMENTS` in a new process."""
    line = [sys.executable, "-m", "grazing_core", *map(str, arguments)]
    with TemporaryFile("w+") as log:
        seconds, (_, status, usage) = timed(
            lambda: os.wait4(subprocess.Popen(line, stdout=log, stderr=log).pid, 0)
        )
        log.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(line)} failed:\n{log.read()}")
    return Cost(seconds, usage.ru_maxrss / 1e6)
