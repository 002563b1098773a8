"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".unfinished-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded."""
    scratch = path.with_name(f"{UNFINISHED}{secrets.token_hex(6)}")
    scratch.mkdir()
    try:
        # The same name, since some formats store it.
        yield scratch / path.name
        flush(scratch)
        (scratch / path.name).replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def flush(folder: Path) -> None:
    """Put a folder's files on the disk, so that a power cut cannot publish an empty one."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
