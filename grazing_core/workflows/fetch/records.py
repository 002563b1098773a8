"""The "fetched" run: which scenes the project has read over which windows."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from grazing_core.imagery.pieces import Piece
from grazing_core.project.folder import Project
from grazing_core.sources.stac.batches import Batch
from grazing_core.sources.stac.download import Delivery
from grazing_core.sources.stac.holdings import Holdings
from grazing_core.sources.stac.providers import SENSOR_TITLES

# Publishing rewrites the index, so as that grows it is done less often, and never takes much of the time.
WORK_PER_PUBLISHING = 20


def holdings(project: Project) -> Holdings:
    run = project.runs.current("fetched")
    return Holdings(run.table("windows"), run.table("scenes")) if run else Holdings()


def forget_pieces(project: Project, lost: Iterable[Piece]) -> None:
    """Make the next fetch read again the days that these pieces held, and no others."""
    with project.runs.transaction():
        if run := project.runs.current("fetched"):
            _record(project, reduce(Holdings.without, lost, holdings(project)), run.settings, run.summary)


@dataclass
class Receipt:
    """Publishes deliveries as they arrive, so that a killed run keeps what it had finished."""

    project: Project
    settings: dict[str, Any]
    summary: dict[str, Any]
    failures: dict[str, str]
    downloaded: int = 0
    stopped_early: bool = False
    _waiting: list[tuple[Batch, Delivery]] = field(default_factory=list)
    _next_publishing: float = 0.0

    def add(self, batch: Batch, delivery: Delivery) -> None:
        self.downloaded += delivery.downloaded
        self.stopped_early |= delivery.gave_up
        for day, reason in delivery.failures.items():
            when = "" if batch.sensor == "elevation" else f" on {day}"
            self.failures[SENSOR_TITLES[batch.sensor] + when] = reason
        if delivery.finished:
            self._waiting.append((batch, delivery))
        if time.monotonic() >= self._next_publishing:
            self.publish()

    def publish(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        started = time.monotonic()
        with self.project.runs.transaction():
            self.project.add_pieces([piece for _, delivery in waiting for piece in delivery.pieces])
            held = holdings(self.project).with_batches(
                (batch.windows, [scene for day in delivery.finished for scene, _ in batch.days[day]])
                for batch, delivery in waiting
            )
            _record(self.project, held, self.settings, self.summary)
        self._next_publishing = time.monotonic() + WORK_PER_PUBLISHING * (time.monotonic() - started)


def _record(project: Project, held: Holdings, settings: dict[str, Any], summary: dict[str, Any]) -> None:
    with project.runs.create("fetched", settings=settings) as draft:
        draft.write_table("windows", held.windows)
        draft.write_table("scenes", held.scenes)
        draft.summary = summary
