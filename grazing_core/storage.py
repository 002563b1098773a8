"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
import random
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil

from grazing_core.errors import InputError

UNFINISHED = ".unfinished-"
# A draft from another computer may belong to a command that is still running. After this long it does not.
ABANDONED_SECONDS = 7 * 24 * 3600
# Unlike a refused permission or a network fault, these mean that a file is gone.
LOST = (FileNotFoundError, NotADirectoryError, IsADirectoryError)

_DRAFT_NAME = re.compile(
    re.escape(UNFINISHED) + r"((?P<host>\w{8})-(?P<pid>\d+)-\w{8}|[0-9a-f]{12}|import-\w{8})"
)
_SPARE_BYTES = 8192
# How long to wait for another program to let go of a file. Other systems never make one wait.
SHARING_SECONDS = 10 if os.name == "nt" else 0
# The deepest file of a project lies about 150 characters below its folder.
_SHORT_PATH = 90

_Outcome = TypeVar("_Outcome")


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
    try:
        with scratch_folder(workplace) as scratch:
            # The same name, since some formats store it.
            yield scratch / path.name
            flush(scratch)
            patiently(lambda: (scratch / path.name).replace(path))
        _flush_names(path.parent)
    except OSError as error:
        drafts = str(workplace / UNFINISHED)
        if error.errno and str(error.filename or drafts).startswith(drafts):
            error.filename = str(path)  # The user knows nothing of the draft.
        raise


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder for unfinished work. If its command is killed, the next one to write here clears it."""
    clear_abandoned(parent)
    scratch = parent / draft_name()
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def draft_name() -> str:
    """A new name, which tells the computer and the process that it belongs to."""
    return f"{UNFINISHED}{_host()}-{os.getpid()}-{secrets.token_hex(4)}"


def patiently(action: Callable[[], _Outcome]) -> _Outcome:
    """Windows refuses to replace a file that is being read, and to open one that is being replaced."""
    deadline = time.monotonic() + SHARING_SECONDS
    while time.monotonic() < deadline:
        try:
            return action()
        except PermissionError:
            # A random wait cannot stay in step with a reader that polls.
            time.sleep(random.uniform(0.002, 0.05))
    return action()


def read_text(path: Path) -> str:
    return patiently(lambda: path.read_text(encoding="utf-8"))


def reachable(folder: Path) -> Path:
    """An absolute folder, spelled so that files deep inside it escape Windows' limit of 260 characters."""
    text = str(folder)
    if os.name != "nt" or len(text) <= _SHORT_PATH or text.startswith("\\\\?\\"):
        return folder
    return Path(rf"\\?\UNC\{text[2:]}" if text.startswith("\\\\") else rf"\\?\{text}")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def flush(folder: Path, shared: Container[str] = ()) -> None:
    """Put a folder's files on the disk, so that a power cut cannot publish an empty one.

    `shared` names those that others may be reading, which are not changed even for a moment.
    """
    files = files_in(folder)
    if own := [path for path in files if path.name not in shared]:
        _require_room_to_grow(max(own, key=os.path.getsize))
    for path in files:
        with patiently(partial(path.open, "rb+")) as file:
            os.fsync(file.fileno())


def files_in(path: Path) -> list[Path]:
    """A file itself, or all the files below a folder."""
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


def checksum(path: Path) -> int:
    found = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            found = zlib.crc32(block, found)
    return found


def is_abandoned(draft: Path) -> bool:
    owner = _DRAFT_NAME.fullmatch(draft.name)
    if owner and owner["host"] == _host():
        return not psutil.pid_exists(int(owner["pid"]))
    try:
        return draft.stat().st_mtime + ABANDONED_SECONDS < time.time()
    except FileNotFoundError:  # Its command has just finished with it.
        return False


def clear_abandoned(folder: Path) -> None:
    for draft in folder.glob(f"{UNFINISHED}*"):
        if _DRAFT_NAME.fullmatch(draft.name) and is_abandoned(draft):
            shutil.rmtree(draft, ignore_errors=True)


def _host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _require_room_to_grow(path: Path) -> None:
    """GDAL reports no error when the disk fills as it closes a file. A file that can still grow is whole."""
    size = path.stat().st_size
    with path.open("ab") as file:
        file.write(os.urandom(_SPARE_BYTES))
    os.truncate(path, size)


def _flush_names(folder: Path) -> None:
    """Make a renaming outlast a power cut. Windows and some network disks cannot be asked to."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
