"""All runs of a project, published by replacing one manifest under a lock, and cleared once unneeded."""

import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from grazing_core import jsontext, resources, storage
from grazing_core.errors import InputError
from grazing_core.project.manifest import Manifest, are_names
from grazing_core.project.run import RECORD_FILE, Draft, Run, checksums

# A replaced run stays this long, because a page or another command may still be reading it.
GRACE_SECONDS = 3600

_SPARE_MANIFEST = ".manifest-spare.json"


class Runs:
    """An instance belongs to one thread. With `frozen`, it shows those runs as current, and is read-only."""

    def __init__(self, root: Path, frozen: Mapping[str, str] | None = None) -> None:
        self._root = root
        self._frozen = None if frozen is None else Manifest(dict(frozen), {}, {})
        self._manifest_path = root / "manifest.json"
        self._pending: Manifest | None = None
        self._unpublished: list[Path] = []

    @property
    def is_frozen(self) -> bool:
        return self._frozen is not None

    def manifest(self) -> Manifest:
        return self._frozen or self._pending or Manifest.read(self._manifest_path)

    def current(self, kind: str) -> Run | None:
        run_id = self.manifest().current.get(kind)
        return self.get(kind, run_id) if run_id else None

    def kept(self, kind: str) -> list[Run]:
        """The runs made with `keep=True`, oldest first."""
        return [self.get(kind, run_id) for run_id in self.manifest().kept.get(kind, [])]

    def get(self, kind: str, run_id: str) -> Run:
        folder = self.folder(kind, run_id)
        if self.is_frozen and not folder.exists():
            raise storage.DamageError(
                f"The project no longer has the {kind.replace('_', ' ')} that this was made from. "
                f"To see them, restore {folder} from a copy."
            )
        return Run.read(folder)

    def folder(self, kind: str, run_id: str) -> Path:
        if not are_names(kind, run_id):
            raise storage.damaged(self._root / "runs")
        return self._root / "runs" / kind / run_id

    def is_whole(self, kind: str, run_id: str) -> bool:
        """Whether the project still has a run, and those that it borrows from."""
        if not self.folder(kind, run_id).exists():
            return False
        return all(self.folder(*lender).exists() for lender in self.get(kind, run_id).borrows)

    def ids(self, *kinds: str) -> dict[str, str | None]:
        """The current run of each kind, or None."""
        current = self.manifest().current
        return {kind: current.get(kind) for kind in kinds}

    def lineage(self, run: Run) -> dict[str, Run]:
        """The run and what is left of what it was made from. Of two runs of one kind, the nearer counts."""
        found: dict[str, Run] = {}
        waiting = [run]
        for made in waiting:
            if made.kind not in found:
                found[made.kind] = made
                waiting += [self.get(*source) for source in made.sources if self.folder(*source).exists()]
        return found

    @contextmanager
    def create(
        self,
        kind: str,
        inputs: Mapping[str, str | None] | None = None,
        settings: object = None,
        *,
        keep: bool = False,
        current: bool = True,
    ) -> Iterator[Draft]:
        """Write a run, which is published if the block succeeds. `settings` is a dataclass.

        One made with `keep` is never cleared away.
        """
        if self.is_frozen:
            raise InputError(f"The plan was issued without any {kind}. Leave the plan out to get today's.")
        now = datetime.now(UTC)
        run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        draft = Draft(self.folder(kind, run_id))
        owner = draft.path / storage.draft_name()
        try:
            owner.mkdir(parents=True)
            yield draft
            record = (dict(inputs or {}), jsontext.plain(settings or {}), jsontext.plain(draft.summary))
            created, files = now.isoformat(timespec="seconds"), checksums(draft.path, draft.known_checksums)
            storage.flush(draft.path, shared=draft.known_checksums)
            version, borrows = resources.code_version(), tuple(draft.borrows)
            run = Run(kind, run_id, draft.path, created, version, *record, files, borrows)
            run.write_record()
        except BaseException:
            shutil.rmtree(draft.path, ignore_errors=True)
            raise
        with self.transaction() as manifest:
            self._unpublished.append(owner)
            if current:
                self.make_current(kind, run_id)
            if keep:
                manifest.kept.setdefault(kind, []).append(run_id)
        draft.run = run

    @contextmanager
    def transaction(self) -> Iterator[Manifest]:
        """Hold the project's lock, and publish all that happens inside together or not at all.

        A run that builds on the current one of its own kind needs this, or it could undo another command's.
        """
        if self._pending is not None:
            yield self._pending
            return
        with FileLock(self._root / ".lock"):
            self._pending = manifest = self.manifest()
            try:
                yield manifest
                unneeded = self._drop_unneeded(manifest)
                manifest.write(self._manifest_path)
                with suppress(OSError):  # The result is published, and must not be reported as lost.
                    manifest.write(self._root / _SPARE_MANIFEST)
                for owner in self._unpublished:
                    shutil.rmtree(owner, ignore_errors=True)
            finally:
                self._pending, self._unpublished = None, []
            for folder in unneeded:
                shutil.rmtree(folder, ignore_errors=True)

    def make_current(self, kind: str, run_id: str | None) -> None:
        with self.transaction() as manifest:
            previous = manifest.current.pop(kind, None)
            if previous and (kind, previous) not in manifest.parts():
                manifest.replaced[f"{kind}/{previous}"] = time.time()
            if run_id:
                manifest.current[kind] = run_id
                manifest.replaced.pop(f"{kind}/{run_id}", None)

    def withdraw(self, kind: str, run_id: str) -> None:
        """Have the project no longer use a run. The latest kept one, if any, takes its place."""
        with self.transaction() as manifest:
            kept = manifest.kept.get(kind, [])
            if run_id in kept:
                kept.remove(run_id)
            if manifest.current.get(kind) == run_id:
                self.make_current(kind, kept[-1] if kept else None)

    def discard(self, kind: str, run_id: str) -> None:
        """Have a run deleted as soon as nothing needs it."""
        with self.transaction() as manifest:
            self.withdraw(kind, run_id)
            manifest.replaced[f"{kind}/{run_id}"] = 0

    def needed(self) -> set[tuple[str, str]]:
        """All that was supplied, is current or is kept, and what those were made from.

        Raises DamageError if that cannot be known. A run whose folder has gone needs nothing.
        """
        manifest = self.manifest()
        needed: set[tuple[str, str]] = set()
        waiting = manifest.in_use()
        for run in waiting:
            if run not in needed and self.folder(*run).exists():
                waiting += self.get(*run).sources
            needed.add(run)
        return needed | set(manifest.parts())

    def unlisted(self) -> list[Path]:
        """The folders of runs that nothing needs."""
        folders = set(self._root.glob("runs/*/*")) - {self.folder(*run) for run in self.needed()}
        # Someone else's link may lead anywhere.
        return sorted(path for path in folders if path.is_dir() and path.resolve().is_relative_to(self._root))

    def restore_manifest(self) -> bool:
        """If the manifest cannot be used, put its spare copy in its place. Returns whether it did."""
        with FileLock(self._root / ".lock"):
            with suppress(InputError):
                self.manifest()
                return False
            try:
                Manifest.read(self._root / _SPARE_MANIFEST).write(self._manifest_path)
            except InputError as error:
                raise InputError(
                    f"{self._manifest_path} and its spare are both damaged. Restore the project from a copy."
                ) from error
            return True

    def start(self) -> None:
        """Write the empty manifest of a new project."""
        Manifest.empty().write(self._manifest_path)

    def is_empty(self) -> bool:
        """Whether the manifest is what `start` writes."""
        with suppress(InputError):
            return self.manifest() == Manifest.empty()
        return False

    def _drop_unneeded(self, manifest: Manifest) -> list[Path]:
        """Forget the runs that nothing has needed for a while, and return their folders.

        A run goes only if it is known to have been replaced, or never to have been published.
        """
        try:
            folders = self.unlisted()
        except (InputError, OSError):
            # New results must still be able to replace a damaged one. Clearing resumes after `repair`.
            return []
        unneeded = []
        for folder in folders:
            name = f"{folder.parent.name}/{folder.name}"
            if name in manifest.replaced:
                if manifest.replaced[name] + GRACE_SECONDS < time.time():
                    del manifest.replaced[name]
                    unneeded.append(folder)
            elif (draft := unfinished(folder)) and storage.is_abandoned(draft):
                unneeded.append(folder)
        return unneeded


def unfinished(folder: Path) -> Path | None:
    """What tells the owner and age of a run that was never published. None for one that was."""
    owner = next(folder.glob(f"{storage.UNFINISHED}*"), None)
    return owner or (None if (folder / RECORD_FILE).exists() else folder)
