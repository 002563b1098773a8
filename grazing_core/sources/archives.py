"""Zip archives, opened within the size limits."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grazing_core.errors import InputError
from grazing_core.sources import limits


def existing(path: Path | str) -> Path:
    """The absolute local path. GDAL would take other spellings as addresses to fetch."""
    local = Path(path).expanduser().absolute()
    if not local.exists():
        raise InputError(f"There is no file or folder at {path}. Check the path.")
    if local.is_file() and local.stat().st_size == 0:
        raise InputError("The file is empty. Save or download it again.")
    return local


@contextmanager
def open_archive(path: Path, limit: int) -> Iterator[zipfile.ZipFile]:
    """The archive, if it unpacks to at most `limit` bytes. No member is read past its declared size."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            limits.check(len(members), limits.ARCHIVE_MEMBERS, "It holds {} files", "Unpack it first.")
            size = sum(member.file_size for member in members)
            limits.check(size, limit, "It unpacks to {} bytes", "Split it, or save the data unpacked.")
            if any(member.flag_bits & 1 for member in members):
                raise InputError("It is protected by a password. Unpack it first.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"It cannot be unpacked ({error}). Save or download it again.") from error


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with the archive's content."""
    with tempfile.TemporaryDirectory(prefix="grazing-") as folder:
        with open_archive(path, limits.UNPACKED_BYTES) as archive:
            archive.extractall(folder)
        yield Path(folder)


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, without the hidden files that systems and spreadsheets leave behind."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX")))
