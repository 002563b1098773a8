"""Keeping PyTorch from spreading over cores that other tasks already fill."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from threadpoolctl import ThreadpoolController

Output = TypeVar("Output")

# Looking for the loaded libraries takes milliseconds, so it is done once.
_OPENMP = ThreadpoolController().select(user_api="openmp")


@contextmanager
def one_thread() -> Iterator[None]:
    """Unlike `torch.set_num_threads`, this holds for the calling thread alone."""
    torch.get_num_threads()  # A thread's first call sets its count, and would undo the limit.
    with _OPENMP.limit(limits=1):
        yield


def side_by_side(function: Callable[..., Output], *arguments: Iterable[Any]) -> list[Output]:
    """`map` on the threads that PyTorch may use here, with one for each call."""
    if torch.get_num_threads() == 1:
        return list(map(function, *arguments))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(one_thread()(function), *arguments))
