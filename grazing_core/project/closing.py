"""Closed seasons. Each is a kept run that names all it was made from, and a change in the history."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from grazing_core.errors import InputError
from grazing_core.project import history
from grazing_core.project.run import Run

if TYPE_CHECKING:
    from grazing_core.project.folder import Project

CLOSING = "closing"


@dataclass(frozen=True)
class Closing:
    year: int


def closings(project: Project) -> dict[int, Run]:
    """By season. A view of the past knows only the closing that it shows, if any."""
    latest = project.runs.ids(CLOSING)[CLOSING]
    if not latest:
        return {}
    ids = [latest] if project.runs.is_frozen else history.parts_in_force(project, CLOSING)
    runs = (project.runs.get(CLOSING, run_id) for run_id in ids if run_id)
    return {run.settings_as(Closing).year: run for run in runs}


def change_number(project: Project, closing: Run) -> int:
    """Of the change that `undo` takes back to reopen the season."""
    return next(change.number for change in history.changes(project) if closing.id in change.parts.values())


def require_open(project: Project, year: int) -> None:
    if closing := closings(project).get(year):
        raise InputError(
            f"The {project.in_season(year).season.name(year)} season is closed, so nothing was saved. "
            f"To reopen it, run `grazing undo PROJECT {change_number(project, closing)}`."
        )
