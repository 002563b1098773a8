"""Carries out one batch: reads its days, and stores each window's cube as pieces."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from odc.geo.geobox import GeoBox

from grazing_core.execution import map_here
from grazing_core.imagery.mosaic import as_cube, as_elevation
from grazing_core.imagery.pieces import NO_DATA, Piece, write_pieces
from grazing_core.sources.stac.batches import Batch, Readings
from grazing_core.sources.stac.holdings import SceneRead
from grazing_core.sources.stac.mosaic import Day, Observation, read_day
from grazing_core.sources.stac.network import ServiceError
from grazing_core.sources.stac.remote import Traffic
from grazing_core.sources.stac.windows import DENSE_PIXELS

# Most of the time goes on waiting for answers.
DAYS_AT_ONCE = 3
# And for the disk, when a piece's files are flushed.
WRITES_AT_ONCE = 2
# After this many days in a row lost to the service, the batch stops asking.
OUTAGES_IN_A_ROW = 3


@dataclass
class Delivery:
    """What a batch brought. Days that a later run should ask for again are not among the `finished`.

    `failures` may pass, and leave nothing stored. `losses` are for good, and leave all that could be read.
    """

    pieces: list[Piece] = field(default_factory=list)
    finished: dict[date, list[SceneRead]] = field(default_factory=dict)
    failures: dict[date, str] = field(default_factory=dict)
    losses: dict[date, str] = field(default_factory=dict)
    # The bands that finished days do without.
    lacking: dict[date, dict[str, str]] = field(default_factory=dict)
    downloaded: int = 0
    gave_up: bool = False


def download_batch(batch: Batch, folder: Path, source: str) -> Delivery:
    delivery = Delivery()
    cubes = [cube for _, cube in read_batch(batch, delivery)]
    write = partial(write_pieces, folder=folder, source=source, side=DENSE_PIXELS)
    for pieces in map_here(write, cubes, "", threads=WRITES_AT_ONCE):
        delivery.pieces += pieces
    return delivery


def read_batch(batch: Batch, delivery: Delivery) -> Iterator[tuple[int, xr.Dataset]]:
    """The number and cube of each window that was seen. `delivery` is complete before the first."""
    traffic = Traffic()
    geoboxes = [window.geobox for window in batch.windows]
    stacks: list[dict[date, Observation]] = [{} for _ in geoboxes]

    def attempt(readings: Readings) -> Day:
        try:
            return read_day(readings, geoboxes, traffic)
        except ServiceError as error:
            return Day([], error)

    outages = 0
    for day, read in zip(batch.days, map_here(attempt, batch.days.values(), "", threads=DAYS_AT_ONCE)):
        if read.loss and read.loss.is_outage:
            delivery.failures[day] = str(read.loss)
            outages += 1
            if outages == OUTAGES_IN_A_ROW:
                delivery.gave_up = True
                break
            continue
        outages = 0
        if read.loss:
            delivery.losses[day] = str(read.loss)
        else:
            delivery.finished[day] = [
                SceneRead.of(scene, read.refused.get(scene.key, ())) for scene, _ in batch.days[day]
            ]
            delivery.lacking[day] = {band: reason for band, reason in read.lacking.items() if reason}
        for stack, observation in zip(stacks, read.observations):
            if observation.scenes:
                stack[day] = observation
    _look_under_cloud(batch, stacks, geoboxes, traffic, delivery)
    delivery.downloaded = sum(traffic.sizes)
    for number, (geobox, stack) in enumerate(zip(geoboxes, stacks)):
        if stack:
            yield number, _stacked(batch.sensor, geobox, stack)
        stack.clear()


def _look_under_cloud(
    batch: Batch,
    stacks: list[dict[date, Observation]],
    geoboxes: list[GeoBox],
    traffic: Traffic,
    delivery: Delivery,
) -> None:
    """Read one day's bands for windows that were always hidden, or they would pass for having no imagery."""
    for day in list(delivery.finished):
        hidden = {
            number
            for number, stack in enumerate(stacks)
            if day in stack and not any(observation.bands for observation in stack.values())
        }
        if not hidden:
            continue
        readings = [(scene, sorted(hidden.intersection(numbers))) for scene, numbers in batch.days[day]]
        try:
            read = read_day(readings, geoboxes, traffic, under_cloud=True)
        except ServiceError as error:
            delivery.failures[day] = str(error)
            del delivery.finished[day]
            for stack in stacks:
                stack.pop(day, None)
            continue
        for number in hidden:
            if read.observations[number].scenes:
                stacks[number][day] = read.observations[number]


def _stacked(sensor: str, geobox: GeoBox, stack: dict[date, Observation]) -> xr.Dataset:
    observations = list(stack.values())
    if sensor == "elevation":
        return as_elevation(observations[0].bands[sensor], geobox)
    empty = np.full(geobox.shape, NO_DATA, np.int16)
    bands = {band for observation in observations for scene in observation.scenes for band in scene.bands}
    layers = {band: [observation.bands.get(band, empty) for observation in observations] for band in bands}
    if sensor == "optical":
        layers["clear"] = [observation.clear for observation in observations]
    scenes = [" ".join(" ".join(scene.id for scene in seen.scenes).split()) for seen in observations]
    variables = {name: np.stack(values) for name, values in layers.items()}
    return as_cube(variables, np.array(list(stack)), geobox).assign_coords(scene=("time", scenes))
