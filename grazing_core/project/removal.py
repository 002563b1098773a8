"""Removing a project in two steps: into a bin, from which it can return, and then for good."""

import shutil
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from grazing_core.errors import InputError
from grazing_core.project import outputs
from grazing_core.project.folder import SETTINGS_FILE, Project
from grazing_core.project.jobs import Job

BIN = ".removed"
# A project's folder may hold the user's other files, which stay.
_OWN = (
    *("jobs", "set-aside", "tiles", "runs", "records.sqlite"),
    *(".manifest-spare.json", "manifest.json", ".demo.lock", ".lock", SETTINGS_FILE),
)


def remove(project: Project, home: Path) -> Path:
    """Move a project into the bin of the projects' home, and return its place there."""
    if any(job.is_running() for job in Job.all(project.root)):
        raise InputError("Work is still running in this project. Wait for it or cancel it, then try again.")
    place = home / BIN / f"{datetime.now():%Y%m%d-%H%M%S-%f}" / project.root.name
    own = [*outputs.own_files(project, project.root / "reports"), *(project.root / name for name in _OWN)]
    packed = project.root / BIN
    # Half a project would be listed in neither place, so a file that cannot move brings the others back.
    with ExitStack() as way_back:
        for path in filter(Path.exists, own):
            moved = packed / path.relative_to(project.root)
            moved.parent.mkdir(parents=True, exist_ok=True)
            way_back.callback(path.rename(moved).rename, path)
        place.parent.mkdir(parents=True)
        shutil.move(packed, place)
        way_back.pop_all()
    for folder in (project.root / "reports", project.root):
        with suppress(OSError):  # It holds other files.
            folder.rmdir()
    return place


def removed(home: Path) -> list[Path]:
    """Newest first."""
    return sorted((path.parent for path in home.glob(f"{BIN}/*/*/{SETTINGS_FILE}")), reverse=True)


def restore(place: Path, home: Path) -> Path:
    names = (place.name if number == 1 else f"{place.name}-{number}" for number in count(1))
    folder = next(home / name for name in names if not (home / name).exists())
    place.rename(folder)
    place.parent.rmdir()
    return folder


def delete(place: Path) -> None:
    shutil.rmtree(place.parent)
