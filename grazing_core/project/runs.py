"""Runs: immutable result folders, published by replacing one manifest under a lock."""

import json
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from grazing_core import __version__, jsontext, storage
from grazing_core.errors import InputError
from grazing_core.storage import LOST, damaged

# A replaced run stays this long, because a page or another command may still be reading it.
GRACE_SECONDS = 3600
# Small enough that one field's series is read without reading the table.
ROWS_PER_GROUP = 100_000

_SPARE_MANIFEST = ".manifest-spare.json"
_NAME = re.compile(r"\w[\w-]*")


@dataclass(frozen=True)
class Run:
    """One stored result, with what it was made from. `inputs` maps kinds to run ids.

    `files` has the checksum of each file that it was published with.
    """

    kind: str
    id: str
    path: Path
    created: str
    inputs: dict[str, str | None]
    settings: dict[str, Any]
    summary: dict[str, Any]
    files: dict[str, int] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        """Whether the run was made with this table. One that has been lost is damage, not an empty table."""
        return f"{name}.parquet" in self.files or (self.path / f"{name}.parquet").is_file()

    def verify(self) -> None:
        """Read every file, and raise if one is not as it was written."""
        found = _checksums(self.path)
        for name, checksum in self.files.items():
            if found.get(name) != checksum:
                raise damaged(self.path / name)

    def bounds(self, name: str) -> tuple[float, float, float, float] | None:
        """The extent of a table's geometry, without reading it."""
        path = self.path / f"{name}.parquet"
        try:
            box = json.loads(pq.read_schema(path).metadata[b"geo"])["columns"]["geometry"].get("bbox")
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error
        return (box[0], box[1], box[len(box) // 2], box[len(box) // 2 + 1]) if box else None

    def table(self, name: str, columns: Sequence[str] | None = None, filters: Any = None) -> pd.DataFrame:
        """A stored table: a GeoDataFrame if it has geometry. `filters` are pyarrow's."""
        path = self.path / f"{name}.parquet"
        options = {"columns": columns, "filters": filters, "page_checksum_verification": True}
        try:
            if b"geo" in (pq.read_schema(path).metadata or {}) and (not columns or "geometry" in columns):
                import geopandas as gpd

                return gpd.read_parquet(path, **options)
            stored = pq.read_table(path, **options)
            return stored.to_pandas(self_destruct=True, split_blocks=True)
        except (OSError, ValueError, pa.ArrowException) as error:
            raise damaged(path) from error


@dataclass
class Draft:
    """A run that is being written. `run` is set once it is published."""

    path: Path
    summary: dict[str, Any] = field(default_factory=dict)
    run: Run = field(init=False)

    def write_table(self, name: str, frame: pd.DataFrame) -> None:
        path = self.path / f"{name}.parquet"
        frame.to_parquet(path, index=False, row_group_size=ROWS_PER_GROUP, write_page_checksum=True)


@dataclass
class _Manifest:
    current: dict[str, str] = field(default_factory=dict)
    kept: dict[str, list[str]] = field(default_factory=dict)
    replaced: dict[str, float] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "_Manifest":
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            kept = {kind: list(ids) for kind, ids in stored["kept"].items()}
            replaced = {name: float(moment) for name, moment in stored["replaced"].items()}
            manifest = cls(dict(stored["current"]), kept, replaced)
        except (*LOST, ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(path) from error
        if not all(_are_names(*run) for run in manifest.in_use()):
            raise damaged(path)
        return manifest

    def write(self, path: Path) -> None:
        storage.write_text(path, jsontext.dumps(vars(self)))

    def in_use(self) -> list[tuple[str, str]]:
        return [*self.current.items(), *((kind, run_id) for kind, ids in self.kept.items() for run_id in ids)]


class Runs:
    """All runs of one project. An instance belongs to one thread."""

    def __init__(self, root: Path, frozen: Mapping[str, str] | None = None) -> None:
        self._root = root
        self._frozen = None if frozen is None else _Manifest(dict(frozen))
        self._manifest_path = root / "manifest.json"
        self._pending: _Manifest | None = None

    def current(self, kind: str) -> Run | None:
        run_id = self._manifest().current.get(kind)
        return self.get(kind, run_id) if run_id else None

    def kept(self, kind: str) -> list[Run]:
        """The runs made with `keep=True`, oldest first."""
        return [self.get(kind, run_id) for run_id in self._manifest().kept.get(kind, [])]

    def get(self, kind: str, run_id: str) -> Run:
        path = self.folder(kind, run_id)
        try:
            record = json.loads((path / "run.json").read_text(encoding="utf-8"))
            parts = {part: dict(record[part]) for part in ("inputs", "settings", "summary", "files")}
            return Run(kind, run_id, path, record["created"], **parts)
        except (*LOST, ValueError, KeyError, TypeError) as error:
            raise damaged(path / "run.json") from error

    def ids(self, *kinds: str) -> dict[str, str | None]:
        """The current run of each kind, to record as inputs. None records that there was none."""
        current = self._manifest().current
        return {kind: current.get(kind) for kind in kinds}

    def is_stale(self, run: Run) -> bool:
        """Whether anything that the run was made from, at any remove, has been replaced."""
        if self._frozen:
            return False
        current = self._manifest().current
        waiting = [run]
        for made in waiting:
            if made.inputs != {kind: current.get(kind) for kind in made.inputs}:
                return True
            seen = {earlier.kind for earlier in waiting}
            waiting += [source for source in self._sources(made) if source.kind not in seen]
        return False

    def lineage(self, run: Run) -> dict[str, Run]:
        """The run and what it was made from, by kind. Of two runs of one kind, the nearer counts."""
        found: dict[str, Run] = {}
        waiting = [run]
        for source in waiting:
            if source.kind not in found:
                found[source.kind] = source
                waiting += self._sources(source)
        return found

    @contextmanager
    def create(
        self,
        kind: str,
        inputs: Mapping[str, str | None] | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        keep: bool = False,
    ) -> Iterator[Draft]:
        """Write a run, which becomes the current one of its kind if the block succeeds."""
        if self._frozen:
            raise RuntimeError("An earlier state of a project is read-only.")
        now = datetime.now(UTC)
        run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        draft = Draft(self.folder(kind, run_id))
        draft.path.mkdir(parents=True)
        try:
            yield draft
            record = {
                "created": now.isoformat(timespec="seconds"),
                "version": __version__,
                "inputs": inputs or {},
                "settings": settings or {},
                "summary": draft.summary,
                "files": _checksums(draft.path),
            }
            (draft.path / "run.json").write_text(jsontext.dumps(record), encoding="utf-8")
            storage.flush(draft.path)
        except BaseException:
            shutil.rmtree(draft.path, ignore_errors=True)
            raise
        with self._editing() as manifest:
            if previous := manifest.current.get(kind):
                manifest.replaced[f"{kind}/{previous}"] = time.time()
            manifest.current[kind] = run_id
            if keep:
                manifest.kept.setdefault(kind, []).append(run_id)
        draft.run = self.get(kind, run_id)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the project's lock, and publish all runs created inside together or not at all.

        A run that builds on the current one of its own kind needs this, or it could undo another command's.
        """
        with self._editing():
            yield

    def in_use(self) -> set[tuple[str, str]]:
        """The kind and id of each current or kept run."""
        return set(self._manifest().in_use())

    def withdraw(self, kind: str, run_id: str) -> None:
        """Have the project no longer use a run."""
        with self._editing() as manifest:
            if manifest.current.get(kind) == run_id:
                del manifest.current[kind]
            if run_id in manifest.kept.get(kind, []):
                manifest.kept[kind].remove(run_id)

    def restore_manifest(self) -> bool:
        """If the manifest cannot be used, put its spare copy in its place. Returns whether it did."""
        with FileLock(self._root / ".lock"):
            with suppress(InputError):
                self._manifest()
                return False
            try:
                _Manifest.read(self._root / _SPARE_MANIFEST).write(self._manifest_path)
            except InputError as error:
                raise InputError(
                    f"{self._manifest_path} and its spare are both damaged. Restore the project from a copy."
                ) from error
            return True

    def start(self) -> None:
        """Write the empty manifest of a new project."""
        _Manifest().write(self._manifest_path)

    def is_empty(self) -> bool:
        """Whether the manifest is exactly what `start` writes."""
        return self._manifest_path.read_bytes() == jsontext.dumps(vars(_Manifest())).encode()

    @contextmanager
    def _editing(self) -> Iterator[_Manifest]:
        if self._pending is not None:
            yield self._pending
            return
        with FileLock(self._root / ".lock"):
            self._pending = manifest = self._manifest()
            try:
                yield manifest
                unused = self._drop_unused(manifest)
                manifest.write(self._manifest_path)
                with suppress(OSError):  # The result is published, and must not be reported as lost.
                    manifest.write(self._root / _SPARE_MANIFEST)
            finally:
                self._pending = None
            for folder in unused:
                shutil.rmtree(folder, ignore_errors=True)

    def _manifest(self) -> _Manifest:
        return self._frozen or self._pending or _Manifest.read(self._manifest_path)

    def folder(self, kind: str, run_id: str) -> Path:
        if not _are_names(kind, run_id):
            raise damaged(self._root / "runs")
        return self._root / "runs" / kind / run_id

    def _sources(self, run: Run) -> list[Run]:
        return [self.get(kind, run_id) for kind, run_id in run.inputs.items() if run_id]

    def _drop_unused(self, manifest: _Manifest) -> list[Path]:
        """Forget the runs that nothing has needed for a while, and return their folders."""
        needed: set[Path] = set()
        waiting = manifest.in_use()
        try:
            while waiting:
                run = self.get(*waiting.pop())
                if run.path not in needed:
                    needed.add(run.path)
                    waiting += [(kind, run_id) for kind, run_id in run.inputs.items() if run_id]
        except (InputError, OSError):
            # What a damaged run needs is unknown, and new results must still be able to replace it.
            return []
        unused = []
        for folder in set(self._root.glob("runs/*/*")) - needed:
            if not folder.resolve().is_relative_to(self._root):
                continue
            name = f"{folder.parent.name}/{folder.name}"
            replaced = manifest.replaced.get(name)
            if replaced + GRACE_SECONDS < time.time() if replaced else storage.is_abandoned(folder):
                manifest.replaced.pop(name, None)
                unused.append(folder)
        return unused


def _are_names(*names: object) -> bool:
    """They become paths, and come from files that someone else may have written."""
    return all(isinstance(name, str) and _NAME.fullmatch(name) for name in names)


def _checksums(folder: Path) -> dict[str, int]:
    checksums = {}
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        checksum = 0
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        checksums[path.relative_to(folder).as_posix()] = checksum
    return checksums
