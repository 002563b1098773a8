"""Divides a fetch into batches that each fit in memory: a group of windows on a few days."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import shapely

from grazing_core.sources.stac.holdings import HeldDays
from grazing_core.sources.stac.scenes import Scene
from grazing_core.sources.stac.windows import Window, outlines

# A batch holds this many values, as 32-bit numbers, until it stores them.
BATCH_VALUES = 150_000_000
# Short batches lose little when a run is killed. With many windows, longer ones make fewer files.
FEWEST_DAYS = 8
DAYS_PER_WINDOW = 3

# A day's scenes, best first, each with the numbers of the windows that it must be read onto.
Readings = list[tuple[Scene, list[int]]]


@dataclass(frozen=True)
class Batch:
    sensor: str
    windows: list[Window]
    days: dict[date, Readings]

    @property
    def scenes(self) -> list[Scene]:
        return [scene for readings in self.days.values() for scene, _ in readings]


def plan_batches(
    sensor: str, groups: Sequence[list[Window]], scenes: Sequence[Scene], held: HeldDays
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
            missing = set(held.missing(window, days))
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
