"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grazing_core.errors import InputError

UNFINISHED = ".unfinished-"
# What is unfinished may belong to a command that is still running. After this long it does not.
ABANDONED_SECONDS = 7 * 24 * 3600
# Unlike a refused permission or a network fault, these mean that a file is gone.
LOST = (FileNotFoundError, NotADirectoryError, IsADirectoryError)

_TOKEN_BYTES = 6
_SPARE_BYTES = 8192


class DamageError(InputError):
    """A file of a project is missing, or is not as it was written."""


def damaged(path: Path) -> DamageError:
    return DamageError(
        f"{path} is missing or damaged. Restore it from a copy, or run `grazing repair PROJECT`, which sets "
        "aside what is damaged and says how to make it again."
    )


@contextmanager
def replacing(path: Path, workplace: Path | None = None) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded.

    The draft lies beside `path`, or in `workplace`, a folder on the same disk.
    """
    workplace = workplace or path.parent
    _clear_abandoned(workplace)
    scratch = workplace / f"{UNFINISHED}{secrets.token_hex(_TOKEN_BYTES)}"
    try:
        scratch.mkdir()
        # The same name, since some formats store it.
        yield scratch / path.name
        flush(scratch)
        (scratch / path.name).replace(path)
        _flush_names(path.parent)
    except OSError as error:
        if error.errno and str(error.filename or scratch).startswith(str(scratch)):
            error.filename = str(path)  # The user knows nothing of the draft.
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def flush(folder: Path) -> None:
    """Put a folder's files on the disk, so that a power cut cannot publish an empty one."""
    files = sorted(filter(Path.is_file, folder.rglob("*")), key=os.path.getsize)
    if files:
        _require_room_to_grow(files[-1])
    for path in files:
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def is_abandoned(draft: Path) -> bool:
    try:
        return draft.stat().st_mtime + ABANDONED_SECONDS < time.time()
    except FileNotFoundError:  # Its command has just finished with it.
        return False


def _require_room_to_grow(path: Path) -> None:
    """GDAL reports no error when the disk fills as it closes a file. A file that can still grow is whole."""
    size = path.stat().st_size
    with path.open("ab") as file:
        file.write(os.urandom(_SPARE_BYTES))
    os.truncate(path, size)


def _clear_abandoned(folder: Path) -> None:
    for draft in folder.glob(UNFINISHED + "[0-9a-f]" * (2 * _TOKEN_BYTES)):
        if is_abandoned(draft):
            shutil.rmtree(draft, ignore_errors=True)


def _flush_names(folder: Path) -> None:
    """Make a renaming outlast a power cut. Windows and some network disks cannot be asked to."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
