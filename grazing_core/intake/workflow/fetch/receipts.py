"""The project's record of what has been fetched, what is still missing, and what is lost for good."""

import platform
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import reduce
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

from grazing_core.imagery.ground import PIXEL_METRES
from grazing_core.imagery.pieces import Piece
from grazing_core.project.folder import Project
from grazing_core.project.freshness import MissingDates
from grazing_core.sources.stac.batches import Batch, Size
from grazing_core.sources.stac.download import Delivery
from grazing_core.sources.stac.holdings import Holdings
from grazing_core.sources.stac.providers import SENSOR_TITLES

IMAGERY, SERIES = "imagery", "series"
# Publishing rewrites the index. It takes at most this share of the time, and grows rarer as a fetch goes on,
# so that a kill loses about a tenth of the work, or five minutes.
PUBLISHING_SHARE = 0.05
UNPUBLISHED_SHARE, UNPUBLISHED_SECONDS = 0.1, 300


@dataclass(frozen=True)
class FetchSettings:
    """Those of the latest fetch, which the page offers again.

    `keep` is what the user last chose to keep, if anything. Fetches of release 0.1 kept imagery.
    `consents` has a `consent` for each catalogue that was ever fetched from.
    """

    catalogue: str = ""
    years: tuple[int, ...] = ()
    sensors: tuple[str, ...] = ()
    resolution: int = PIXEL_METRES
    orbit: str | None = None
    keep: str | None = IMAGERY
    consents: tuple[str, ...] = ()


def consent(address: str) -> str:
    """A mark that this account, on this computer, chose the address. A project from elsewhere lacks it."""
    return sha256(f"{platform.node()}\0{Path.home()}\0{address}".encode()).hexdigest()


@dataclass(frozen=True)
class FetchSummary:
    """`losses` names the days that are lost for good and that the user has been told of."""

    notes: list[str] = field(default_factory=list)
    offsets: dict[str, list[str]] = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)


class Keeper(Protocol):
    """What a fetch reads, and how it stores that. `download` is the task for one batch.

    `most_waiting` batches may wait to be published, and `remark` goes into the fetch's summary.
    """

    most_waiting: float
    remark: str

    @property
    def batches(self) -> Sequence[Batch]: ...
    @property
    def size(self) -> Size: ...
    @property
    def download(self) -> Callable[[Any], Delivery]: ...
    def keep(self, delivered: Sequence[tuple[Batch, Any]], held: Holdings) -> Holdings: ...


def last_settings(project: Project) -> FetchSettings:
    run = project.runs.current("fetched")
    return run.settings_as(FetchSettings) if run else FetchSettings(keep=None)


def holdings(project: Project) -> Holdings:
    run = project.runs.current("fetched")
    return Holdings(run.table("windows"), run.table("scenes")) if run else Holdings()


def forget_pieces(project: Project, lost: Iterable[Piece]) -> None:
    """Make the next fetch read again the days that these pieces held, and no others."""
    with project.runs.transaction():
        if run := project.runs.current("fetched"):
            _record(
                project,
                reduce(Holdings.without, (piece for piece in lost if not piece.is_series), holdings(project)),
                run.settings_as(FetchSettings),
                run.summary_as(FetchSummary),
            )


def reported_losses(project: Project) -> list[str]:
    run = project.runs.current("fetched")
    return run.summary_as(FetchSummary).losses if run else []


def note_missing(project: Project, settings: FetchSettings, waiting: Iterable[tuple[str, object]]) -> None:
    """Record the sensors' days that are still to be read. Those of other years and sensors stay missing.

    Radar is the exception: a fetch of Sentinel-2 without it is the way on when radar cannot be had.
    """
    settled = {*settings.sensors, "radar"} if "optical" in settings.sensors else settings.sensors
    with project.runs.transaction():
        run = project.runs.current("missing_dates")
        earlier = run.summary_as(MissingDates).days if run else {}
        days = {title: set(dates) for title, dates in earlier.items()}
        for title in (SENSOR_TITLES[sensor] for sensor in settled):
            days[title] = {day for day in days.get(title, ()) if int(day[:4]) not in settings.years}
        for sensor, day in waiting:
            if sensor != "elevation":
                days[SENSOR_TITLES[sensor]].add(str(day))
        if (missing := {title: sorted(dates) for title, dates in days.items() if dates}) != earlier:
            with project.runs.create("missing_dates") as draft:
                draft.summary = MissingDates(missing)


def note_nothing_new(project: Project, keeper: Keeper, settings: FetchSettings) -> None:
    """No date is missing any more, and the choice of a catalogue and of what to keep holds from now on."""
    with project.runs.transaction():
        held = keeper.keep([], holdings(project))
        note_missing(project, settings, ())
        run, last = project.runs.current("fetched"), last_settings(project)
        if run and (lasting := replace(last, keep=settings.keep, consents=settings.consents)) != last:
            _record(project, held, lasting, run.summary_as(FetchSummary))


@dataclass
class Receipt:
    """Publishes deliveries as they arrive, so that a killed run keeps what it had finished.

    `unread` counts, for each sensor and day, the batches that have yet to deliver it.
    """

    project: Project
    keeper: Keeper
    settings: FetchSettings
    summary: FetchSummary
    unread: Counter[tuple[str, object]]
    # Each of these three gives the reason for each thing that could not be read.
    failures: dict[str, str] = field(default_factory=dict)
    losses: dict[str, str] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)
    fetched: set[tuple[str, date]] = field(default_factory=set)
    _lost: set[tuple[str, date]] = field(default_factory=set)
    downloaded: int = 0
    stopped_early: bool = False
    _waiting: list[tuple[Batch, Delivery]] = field(default_factory=list)
    _started: float = field(default_factory=time.monotonic)
    _next_publishing: float = 0.0

    def add(self, batch: Batch, delivery: Delivery) -> None:
        self.downloaded += delivery.downloaded
        self.stopped_early |= delivery.gave_up
        self.failures |= {_named(batch.sensor, day): reason for day, reason in delivery.failures.items()}
        self.losses |= {_named(batch.sensor, day): reason for day, reason in delivery.losses.items()}
        for day, bands in delivery.lacking.items():
            self.lacking |= {f"{band} on {day}": reason for band, reason in bands.items()}
        self.fetched |= {(batch.sensor, day) for day in delivery.finished}
        self._lost |= {(batch.sensor, day) for day in delivery.losses}
        if delivery.finished or delivery.losses:
            self._waiting.append((batch, delivery))
        if time.monotonic() >= self._next_publishing or len(self._waiting) >= self.keeper.most_waiting:
            self.publish()

    def publish(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        started = time.monotonic()
        with self.project.runs.transaction():
            held = self.keeper.keep(waiting, holdings(self.project))
            _record(self.project, held, self.settings, self.summary)
            self.unread -= Counter(
                (batch.sensor, day)
                for batch, delivery in waiting
                for day in (*delivery.finished, *delivery.losses)
            )
            note_missing(self.project, self.settings, self.unread)
        now = time.monotonic()
        patience = min(UNPUBLISHED_SHARE * (now - self._started), UNPUBLISHED_SECONDS)
        self._next_publishing = now + max((now - started) / PUBLISHING_SHARE, patience)

    def keep_missing(self, losses: Collection[str]) -> None:
        """Count these days as still to come, and not as lost for good."""
        self.unread.update(day for day in self._lost if _named(*day) in losses)
        note_missing(self.project, self.settings, self.unread)

    def record_report(self, notes: list[str]) -> None:
        """Keep the notes, and which losses they name, so that no later run names those again."""
        told = sorted({*self.summary.losses, *self.losses})
        if (summary := replace(self.summary, notes=notes, losses=told)) != self.summary:
            with self.project.runs.transaction():
                _record(self.project, holdings(self.project), self.settings, summary)


def _named(sensor: str, day: date) -> str:
    return SENSOR_TITLES[sensor] if sensor == "elevation" else f"{SENSOR_TITLES[sensor]} on {day}"


def _record(project: Project, held: Holdings, settings: FetchSettings, summary: FetchSummary) -> None:
    with project.runs.create("fetched", settings=settings) as draft:
        draft.write_table("windows", held.windows)
        draft.write_table("scenes", held.scenes)
        draft.summary = summary
