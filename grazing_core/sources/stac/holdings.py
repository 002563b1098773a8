"""Which scenes a project has read, and so which days it still lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple, fields
from datetime import date
from typing import NamedTuple

import pandas as pd
import shapely

from grazing_core.imagery.pieces import Piece
from grazing_core.sources.stac.network import ServiceError
from grazing_core.sources.stac.remote import Traffic, open_raster
from grazing_core.sources.stac.scenes import Scene
from grazing_core.sources.stac.windows import Window

_WITHOUT = " without "
WINDOW_COLUMNS = ["batch", *(column.name for column in fields(Window))]
SCENE_COLUMNS = ["batch", "sensor", "layout", "day", "scene"]


class SceneRead(NamedTuple):
    """`scene` is the scene's key, followed by any minor bands that were refused."""

    layout: str
    scene: str

    @classmethod
    def of(cls, scene: Scene, refused: Sequence[str]) -> "SceneRead":
        return cls(scene.layout.name, f"{scene.key}{_WITHOUT}{' '.join(refused)}" if refused else scene.key)

    @classmethod
    def parse(cls, text: str) -> "SceneRead":
        return cls(*text.split(" ", 1))

    @property
    def text(self) -> str:
        return " ".join(self)


class News:
    """Tells whether a scene adds anything to what was read of its day.

    A band that was refused is asked for again, with one small request, and is news once it is given.
    """

    def __init__(self) -> None:
        self._given: dict[tuple[str, str], bool] = {}
        self._is_down = False

    def is_new(self, scene: Scene, read: Collection[SceneRead]) -> bool:
        """A day that came from another provider is not read again."""
        own = [earlier.scene for earlier in read if earlier.layout == scene.layout.name]
        if not own or scene.key in own:
            return False
        start = scene.key + _WITHOUT
        lacks = [name.removeprefix(start).split() for name in own if name.startswith(start)]
        return all(any(self._is_given(scene, band) for band in bands) for bands in lacks)

    def _is_given(self, scene: Scene, band: str) -> bool:
        if (scene.key, band) not in self._given and band in scene.bands and not self._is_down:
            try:
                with open_raster(scene.bands[band], Traffic()):
                    self._given[scene.key, band] = True
            except ServiceError as error:
                self._given[scene.key, band], self._is_down = False, error.is_outage
        return self._given.get((scene.key, band), False)


class Holdings:
    """Two tables joined by `batch`: each of a batch's windows was read from all of its scenes.

    A scene that was read but showed nothing leaves no imagery, so the imagery alone cannot tell.
    """

    def __init__(self, windows: pd.DataFrame | None = None, scenes: pd.DataFrame | None = None) -> None:
        self.windows = pd.DataFrame(columns=WINDOW_COLUMNS) if windows is None else windows
        self.scenes = pd.DataFrame(columns=SCENE_COLUMNS) if scenes is None else scenes

    def with_batches(
        self, batches: Iterable[tuple[str, Sequence[Window], Mapping[date, Sequence[SceneRead]]]]
    ) -> "Holdings":
        """Each batch is its sensor, its windows, and what it read on each day."""
        window_rows, scene_rows = [], []
        first = int(self.windows["batch"].max()) + 1 if len(self.windows) else 0
        for batch, (sensor, windows, days) in enumerate(batches, start=first):
            window_rows += [(batch, *astuple(window)) for window in windows]
            scene_rows += [
                (batch, sensor, layout, day.isoformat(), scene)
                for day, read in days.items()
                for layout, scene in read
            ]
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

    def __init__(self, holdings: Holdings, sensor: str, news: News) -> None:
        self._news = news
        self._days: dict[int, dict[date, list[SceneRead]]] = defaultdict(dict)
        scenes = holdings.scenes[holdings.scenes["sensor"] == sensor]
        for batch, _, layout, day, key in scenes.itertuples(index=False):
            self._days[batch].setdefault(date.fromisoformat(day), []).append(SceneRead(layout, key))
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
            for batch in reversed(self._batches[held]):
                for day, read in self._days[batch].items():
                    if day not in days or number in holders[day]:
                        continue
                    if not any(self._news.is_new(scene, read) for scene in days[day]):
                        holders[day].add(number)
        covered = {
            numbers: shapely.union_all(self._tree.geometries.take(list(numbers))).covers(box)
            for numbers in set(map(frozenset, holders.values()))
        }
        return [day for day in days if not holders[day] or not covered[frozenset(holders[day])]]


def _extended(table: pd.DataFrame, rows: list[tuple]) -> pd.DataFrame:
    added = pd.DataFrame(rows, columns=table.columns)
    return pd.concat([table, added], ignore_index=True) if len(table) else added
