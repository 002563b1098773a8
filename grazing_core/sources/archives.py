"""Zip archives, opened within the size limits."""

import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from grazing_core.errors import InputError
from grazing_core.sources import limits

ARCHIVE_SUFFIXES = (".zip", ".kmz")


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
            _check_members(archive.infolist(), limit)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"It cannot be unpacked ({error}). Save or download it again.") from error


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with the archive's content. Archives inside it count towards the same limit."""
    with tempfile.TemporaryDirectory(prefix="grazing-") as folder:
        with open_archive(path, limits.UNPACKED_BYTES) as archive:
            archive.extractall(folder)
            members = archive.infolist()
        found = sorted(Path(folder).rglob("[!.]*"))
        inner = [file for file in found if file.suffix.lower() in ARCHIVE_SUFFIXES and file.is_file()]
        for file in inner:
            with open_archive(file, limits.UNPACKED_BYTES) as archive:
                members += archive.infolist()
                _check_members(members, limits.UNPACKED_BYTES)
                archive.extractall(file.with_name(f"{file.name} unpacked"))
            file.unlink()
        yield Path(folder)


def _check_members(members: list[zipfile.ZipInfo], limit: int) -> None:
    limits.check(len(members), limits.ARCHIVE_MEMBERS, "It holds {} files", "Unpack it first.")
    size = sum(member.file_size for member in members)
    limits.check(size, limit, "It unpacks to {} bytes", "Split it, or save the data unpacked.")
    if size > limits.WORKBOOK_BYTES:
        ratio = size / max(sum(member.compress_size for member in members), 1)
        limits.check(ratio, limits.PACKING_RATIO, "It unpacks to {} times its size", "Unpack it first.")
    if any(member.flag_bits & 1 for member in members):
        raise InputError("It is protected by a password. Unpack it first.")


def files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """What has one of the suffixes at or below `path`."""
    if path.suffix.lower() in suffixes:
        return [path]
    entries = visible_entries(path) if path.is_dir() else []
    return [file for entry in entries for file in files_in(entry, suffixes)]


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, without links to folders, or the hidden files of systems and spreadsheets."""
    shown = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX")))
    return sorted(entry for entry in shown if not (entry.is_symlink() and entry.is_dir()))
