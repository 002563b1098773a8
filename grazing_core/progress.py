"""Progress of long work, passed to whoever listens: a terminal, a job's file or a page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: float = 0, total: float = 1) -> None:
    """Say what is being done, and how much of that stage is finished."""
    if listener := _listener.get():
        listener(stage, min(done / total, 1.0) if total else 1.0)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
