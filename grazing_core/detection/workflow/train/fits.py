"""Running long fits side by side, with one bar for their progress.

Unlike the tasks of `map_tasks`, fits share what they have read, so they stay in this process, and they take
long enough to need a way to report and to stop before they end.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from threading import Event
from typing import TypeVar

from threadpoolctl import threadpool_limits

from grazing_core import progress
from grazing_core.execution import MAX_THREADS, cores

Output = TypeVar("Output")
# Takes the share of a fit that is done.
Report = Callable[[float], None]

_REPORT_SECONDS = 0.2


def run_fits(fits: Sequence[Callable[[Report], Output]], stage: str) -> list[Output]:
    """They start in order. After a failure or an interruption, those under way stop at their next report."""
    shares, stopped = [0.0] * len(fits), Event()

    def run(number: int) -> Output:
        def report(share: float) -> None:
            if stopped.is_set():
                raise CancelledError
            shares[number] = share

        report(0)
        with progress.listening(lambda inner_stage, share: report(shares[number])):
            output = fits[number](report)
        report(1)
        return output

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(cores(), MAX_THREADS)) as pool:
        try:
            futures = [pool.submit(copy_context().run, run, number) for number in range(len(fits))]
            for future in futures:
                progress.report(stage, sum(shares), len(fits))
                while wait([future], _REPORT_SECONDS).not_done:
                    progress.report(stage, sum(shares), len(fits))
                future.result()
        finally:
            stopped.set()
    return [future.result() for future in futures]
