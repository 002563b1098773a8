"""Where the network runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

CPU = torch.device("cpu")

# cuDNN's flags belong to the whole process, so threads take turns with them, and with the GPU.
_GPU_TURN = threading.RLock()


def choose_device(chip_size: int) -> torch.device:
    """CUDA or MPS when present. Single pixels stay on the CPU, where so little arithmetic is quicker."""
    if chip_size > 1 and torch.cuda.is_available():
        return torch.device("cuda")
    if chip_size > 1 and torch.backends.mps.is_available():
        return torch.device("mps")
    return CPU


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """By default CUDA convolves with ten bits of precision, and would not agree with a CPU."""
    if device == CPU:
        yield
        return
    with _GPU_TURN, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """For work that is already spread over threads, or too small to gain from them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
