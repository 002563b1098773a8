"""What has been fetched already, so that a later run asks only for the rest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, fields
from datetime import date

import pandas as pd
import shapely

from grazing_core.imagery.pieces import Piece
from grazing_core.sources.stac.scenes import Scene
from grazing_core.sources.stac.windows import Window

WINDOW_COLUMNS = ["batch", *(column.name for column in fields(Window))]
SCENE_COLUMNS = ["batch", "sensor", "layout", "day", "scene"]


class Holdings:
    """Two tables joined by `batch`: each of a batch's windows was read from all of its scenes.

    A scene that was read but showed nothing leaves no imagery, so the imagery alone cannot tell.
    """

    def __init__(self, windows: pd.DataFrame | None = None, scenes: pd.DataFrame | None = None) -> None:
        self.windows = pd.DataFrame(columns=WINDOW_COLUMNS) if windows is None else windows
        self.scenes = pd.DataFrame(columns=SCENE_COLUMNS) if scenes is None else scenes

    def with_batches(self, batches: Iterable[tuple[Sequence[Window], Sequence[Scene]]]) -> "Holdings":
        window_rows, scene_rows = [], []
        first = int(self.windows["batch"].max()) + 1 if len(self.windows) else 0
        for batch, (windows, scenes) in enumerate(batches, start=first):
            window_rows += [(batch, *astuple(window)) for window in windows]
            scene_rows += [(batch, s.layout.sensor, s.layout.name, s.day.isoformat(), s.key) for s in scenes]
        return Holdings(_extended(self.windows, window_rows), _extended(self.scenes, scene_rows))

    def without(self, lost: Piece) -> "Holdings":
        """Forget the days of a piece that is gone, in the batches that reached it."""
        boxes = shapely.box(*self.windows[["left", "bottom", "right", "top"]].to_numpy(float).T)
        reached = self.windows[shapely.intersects(boxes, lost.geobox.extent.centroid.geom)]
        gone = self.scenes["batch"].isin(reached["batch"]) & (self.scenes["sensor"] == lost.sensor)
        if lost.days:
            gone &= self.scenes["day"].isin(lost.days.split())
        return Holdings(self.windows, self.scenes[~gone])


class HeldDays:
    """Answers, for one sensor, which days a window still lacks."""

    def __init__(self, holdings: Holdings, sensor: str) -> None:
        self._days: dict[int, dict[date, tuple[str, set[str]]]] = defaultdict(dict)
        scenes = holdings.scenes[holdings.scenes["sensor"] == sensor]
        for batch, _, layout, day, key in scenes.itertuples(index=False):
            self._days[batch].setdefault(date.fromisoformat(day), (layout, set()))[1].add(key)
        self._batches: dict[Window, list[int]] = defaultdict(list)
        for batch, *window in holdings.windows.itertuples(index=False):
            if batch in self._days:
                self._batches[Window(*window)].append(batch)
        self._windows = list(self._batches)
        self._tree = shapely.STRtree([shapely.box(*window.bounds) for window in self._windows])

    def missing(self, window: Window, days: Mapping[date, Sequence[Scene]]) -> list[date]:
        """A day is held if it came from these scenes, or from another provider, at least as finely."""
        box = shapely.box(*window.bounds)
        holders: dict[date, set[int]] = defaultdict(set)
        for number in self._tree.query(box).tolist():
            held = self._windows[number]
            if held.epsg != window.epsg or held.resolution > window.resolution:
                continue
            for batch in self._batches[held]:
                for day, (layout, keys) in self._days[batch].items():
                    if day in days and all(s.key in keys or s.layout.name != layout for s in days[day]):
                        holders[day].add(number)
        covered = {
            numbers: shapely.union_all(self._tree.geometries.take(list(numbers))).covers(box)
            for numbers in set(map(frozenset, holders.values()))
        }
        return [day for day in days if day not in holders or not covered[frozenset(holders[day])]]


def _extended(table: pd.DataFrame, rows: list[tuple]) -> pd.DataFrame:
    added = pd.DataFrame(rows, columns=table.columns)
    return pd.concat([table, added], ignore_index=True) if len(table) else added
