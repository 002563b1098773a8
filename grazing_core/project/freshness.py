"""The one rule for whether a stored result is out of date. Pages, commands and exports all ask it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from grazing_core import jsontext, resources
from grazing_core.project.run import FACTS, Run
from grazing_core.storage import DamageError
from grazing_core.wording import counted

if TYPE_CHECKING:
    from grazing_core.project.folder import Project

_CHANGED = {
    "fields": "The fields have changed.",
    "area": "The area has changed.",
    "imagery": "The imagery has changed.",
    "imported_series": "The series have changed.",
    "labels": "The labels have changed.",
    "events": "The dated events have changed.",
    "outcomes": "The outcomes of visits have changed.",
    "season": "The season has changed.",
    "model": "Another model is in use.",
    "grass_model": "Another grass model is in use.",
    "starter": "The starter model has been updated.",
    "rules": "The rules have changed.",
    "verdicts": "The verdicts have changed.",
}
_OTHER_INPUT = "The data have changed."
_SETTINGS = "The settings have changed."
_CODE = "Another version of Grazing Monitor worked this out."


@dataclass(frozen=True)
class MissingDates:
    """What fetches set out to read and did not: the days, by the name of their sensor."""

    days: dict[str, list[str]]


@dataclass(frozen=True)
class _Unfetched:
    unfetched: int = 0


def why_outdated(project: Project, run: Run, settings: object = None) -> str:
    """A result is current while its settings, its inputs at any remove and the code are what they were.

    Models and plans are kept runs. They are the user's own, so newer code does not outdate them, and what
    was made from one is current for as long as it is in use.
    """
    if project.runs.is_frozen:
        return ""
    if settings is not None and jsontext.plain(settings) != run.settings:
        return _SETTINGS
    kept = {run_id for ids in project.runs.manifest().kept.values() for run_id in ids}
    chain = [run]
    for made in chain:
        for name, version in project.versions(*made.inputs).items():
            if version != made.inputs[name] and not _hold_the_same(project, name, version, made.inputs[name]):
                return _CHANGED.get(name, _OTHER_INPUT)
            if version and name not in FACTS and version not in {*kept, *(earlier.id for earlier in chain)}:
                source = project.runs.get(name, version)
                if source.inputs:
                    chain.append(source)
    if any(made.version != resources.code_version() for made in chain if made.id not in kept):
        return _CODE
    return ""


def unfetched_fields(project: Project) -> int:
    """How many lack dates that the others have as fetched series. Known once the series are made."""
    with suppress(DamageError):
        run = project.runs.current("series")
        if run and (count := run.summary_as(_Unfetched).unfetched) and not project.outdated(run):
            return count
    return 0


def missing_data(project: Project) -> str:
    run = project.runs.current("missing_dates")
    days = run.summary_as(MissingDates).days if run else {}
    counts = [f"{len(dates):,} {sensor}" for sensor, dates in days.items() if dates]
    if not counts and (fields := unfetched_fields(project)):
        lacking = counted(fields, "field")
        return f"Series are missing for {lacking} with new or changed boundaries. Fetch again."
    if not counts:
        return ""
    subject = "date is" if sum(map(len, days.values())) == 1 else "dates are"
    years = ", ".join(sorted({day[:4] for dates in days.values() for day in dates}))
    return f"{' and '.join(counts)} {subject} missing, because a fetch has not finished. Fetch {years} again."


def _hold_the_same(project: Project, kind: str, one: str | None, other: str | None) -> bool:
    """After an undo, the same content is back under a new id."""
    if kind in FACTS or not one or not other:
        return False
    try:
        first, second = project.runs.get(kind, one), project.runs.get(kind, other)
    except DamageError:
        return False
    return bool(first.files) and (first.files, first.settings) == (second.files, second.settings)
