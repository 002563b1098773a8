"""What is left to fetch, in batches that each fit in memory, and what they download and store."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import numpy as np
import shapely

from grazing_core.execution import cores
from grazing_core.imagery.ground import PIXEL_METRES
from grazing_core.sources.stac.scenes import Scene
from grazing_core.sources.stac.windows import BLOCK_M, Window, block_metres, outlines

# A batch holds this many values, as 16-bit numbers, until it stores them.
BATCH_VALUES = 150_000_000
# Each has threads of its own, and may hold 300 MB.
BATCHES_AT_ONCE: int = min(cores(), 4)
# After this many have given up on the service, the rest are not tried.
BATCHES_LOST_IN_A_ROW = 2
# Short batches lose little when a run is killed. With many windows, longer ones make fewer files.
FEWEST_DAYS = 8
DAYS_PER_WINDOW = 3

# A day's scenes, best first, each with the numbers of the windows that it must be read onto.
Readings = list[tuple[Scene, list[int]]]
# From a window and the scenes that touch it on each day, to the days that it must be read on.
WantedDays = Callable[[Window, Mapping[date, Sequence[Scene]]], Collection[date]]
# Compressed bytes for 10 m of ground, over all of a sensor's files. Sentinel-2 has four bands at 10 m, six at
# 20 m and two at 60 m, which deflate to about 1.5 bytes a value. Radar's two floats hardly compress.
DOWNLOAD_BYTES = {"optical": 8.4, "radar": 7.0, "elevation": 0.4}
STORED_BYTES = {"optical": 12.0, "radar": 3.4, "elevation": 1.2}
# For a field and date without cloud, as fetched and again in the project's series.
SERIES_BYTES = {"optical": 150, "radar": 50}
# Passes in a year, between those of one orbit and of two that overlap.
USUAL_DAYS = {"optical": 110, "radar": 90}


@dataclass(frozen=True)
class Batch:
    sensor: str
    windows: list[Window]
    days: dict[date, Readings]

    @property
    def scenes(self) -> list[Scene]:
        return [scene for readings in self.days.values() for scene, _ in readings]

    def windows_read(self) -> np.ndarray:
        """(window, day): whether any scene is read onto it."""
        read = np.zeros((len(self.windows), len(self.days)), bool)
        for step, readings in enumerate(self.days.values()):
            for _, numbers in readings:
                read[numbers, step] = True
        return read


def plan_batches(
    sensor: str, groups: Sequence[list[Window]], scenes: Sequence[Scene], wanted: WantedDays
) -> list[Batch]:
    """The work that is left. `scenes` come best first."""
    if not scenes:
        return []
    tree = shapely.STRtree([scene.footprint for scene in scenes])
    bands = max(len(scene.bands) for scene in scenes)
    batches = []
    for windows in groups:
        readers: dict[int, list[int]] = defaultdict(list)
        for number, (window, outline) in enumerate(zip(windows, outlines(windows))):
            touching = tree.query(outline, predicate="intersects").tolist()
            days: dict[date, list[Scene]] = defaultdict(list)
            for index in touching:
                days[scenes[index].day].append(scenes[index])
            missing = set(wanted(window, days))
            for index in touching:
                if scenes[index].day in missing:
                    readers[index].append(number)
        readings: dict[date, Readings] = defaultdict(list)
        for index in sorted(readers):
            readings[scenes[index].day].append((scenes[index], readers[index]))
        fitting = max(BATCH_VALUES // (bands * sum(window.pixels for window in windows)), 1)
        length = min(fitting, max(FEWEST_DAYS, DAYS_PER_WINDOW * len(windows)))
        for _, same_year in groupby(sorted(readings), key=lambda day: day.year):
            year = list(same_year)
            for start in range(0, len(year), length):
                batches.append(
                    Batch(sensor, windows, {day: readings[day] for day in year[start : start + length]})
                )
    return batches


@dataclass(frozen=True)
class Size:
    download: float = 0.0
    stored: float = 0.0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.download + other.download, self.stored + other.stored)

    def __str__(self) -> str:
        return f"up to {in_units(self.download)} to download and {in_units(self.stored)} on disk"


def in_units(size: float) -> str:
    larger = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6))
    unit, factor = next(((unit, factor) for unit, factor in larger if size >= factor), ("kB", 1e3))
    return f"{size / factor:,.{1 if size < 10 * factor else 0}f} {unit}"


def usual_size(windows: Sequence[Window], sensors: Sequence[str], years: int) -> Size:
    """Before any search: from how often the satellites usually pass."""
    days = {sensor: USUAL_DAYS[sensor] * years if sensor in USUAL_DAYS else 1 for sensor in sensors}
    return sum((_size(windows, sensor, count) for sensor, count in days.items()), Size())


def planned_size(batches: Sequence[Batch]) -> Size:
    total = Size()
    for batch in batches:
        numbers = np.flatnonzero(batch.windows_read().any(axis=1))
        grid = batch.scenes[0].grid
        corner = (grid.transform.c, grid.transform.f) if grid and grid.crs and grid.crs.projected else (0, 0)
        total += _size([batch.windows[number] for number in numbers], batch.sensor, len(batch.days), corner)
    return total


def _size(windows: Sequence[Window], sensor: str, days: int, corner: tuple[float, float] = (0, 0)) -> Size:
    """A file is downloaded in whole blocks, counted from its `corner`, however little of one is needed."""
    blocks = set()
    for window in windows:
        side = block_metres(window.resolution)
        blocks |= {
            (window.epsg, (x - corner[0]) // side, (y - corner[1]) // side)
            for x in (window.left, window.right - 1)
            for y in (window.bottom, window.top - 1)
        }
    download = len(blocks) * (BLOCK_M / PIXEL_METRES) ** 2 * DOWNLOAD_BYTES[sensor]
    return Size(days * download, days * sum(window.pixels for window in windows) * STORED_BYTES[sensor])
