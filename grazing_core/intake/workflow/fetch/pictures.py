"""Pictures of fields whose imagery was not kept, fetched when they are first wanted.

They are a run of their own, which no result is made from, so they change no verdict and outdate nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.bands import TRUE_COLOUR
from grazing_core.imagery.ground import DEGREES
from grazing_core.imagery.indices import INDICES
from grazing_core.imagery.pieces import Piece, write_pieces
from grazing_core.imagery.series_pieces import boundary_table
from grazing_core.intake.workflow.fetch.receipts import consent, last_settings
from grazing_core.project.folder import Project
from grazing_core.sources.stac import windows
from grazing_core.sources.stac.batches import BATCHES_AT_ONCE, BATCHES_LOST_IN_A_ROW, Batch, plan_batches
from grazing_core.sources.stac.catalogue import Catalogue
from grazing_core.sources.stac.download import Delivery, read_batch
from grazing_core.sources.stac.offsets import settle_offsets
from grazing_core.sources.stac.providers import PROVIDERS, provider_at
from grazing_core.sources.stac.scenes import Scene
from grazing_core.sources.stac.windows import Window

KIND = "pictures"
_NOT_OFFERED = "The catalogue no longer offers those dates."


@dataclass(frozen=True)
class Wish:
    """A field's boundary in degrees, and the days to show it on."""

    shape: shapely.Geometry
    days: Sequence[date]


class Pictures:
    """Those that a project holds. A closed season or an issued plan shares them with the open project."""

    def __init__(self, root: Path) -> None:
        self._project = Project(root)
        self._load()

    def days_held(self, wish: Wish) -> list[date]:
        key = _key(wish)
        return [day for day in wish.days if (key, day) in self._held]

    def fetch(self, wishes: Sequence[Wish], reach: float) -> str:
        """Store what is lacking, within `reach` times its width of each field's middle.

        Returns why some could not be had, or nothing.
        """
        reasons = []
        for address in self._catalogues():
            lacking = [replace(one, days=sorted({*one.days} - {*self.days_held(one)})) for one in wishes]
            if not (lacking := [one for one in lacking if one.days]):
                break
            try:
                reasons.append(self._fetch(self._chosen_catalogue(address), lacking, reach))
            except (InputError, OSError) as error:
                reasons.append(str(error))
        return reasons[0] if reasons and reasons[-1] else ""

    def forget(self, lost: Sequence[Piece]) -> None:
        """Have the days of these pieces fetched again."""
        days = {day for piece in lost for day in piece.dates.tolist()}
        with self._project.runs.transaction():
            self._load()
            pieces = [piece for piece in self.imagery.pieces if piece not in lost]
            self._save(pieces, {(key, day) for key, day in self._held if day not in days})

    def _catalogues(self) -> list[str]:
        """The one last used, and then any other that series came from."""
        addresses = {provider.title: provider.url for provider in PROVIDERS.values()}
        sources = (piece.source for piece in reversed(self._project.imagery().series_pieces("optical")))
        last = last_settings(self._project).catalogue
        return list(dict.fromkeys(filter(None, [last, *(addresses.get(name, name) for name in sources)])))

    def _chosen_catalogue(self, address: str) -> Catalogue:
        """Merely looking at someone else's project must not send requests to an address of their choice."""
        if not provider_at(address) and consent(address) not in last_settings(self._project).consents:
            raise InputError(
                f"They are in the catalogue {address}, which you have not used for this project on this "
                "computer. If you trust it, fetch from it once."
            )
        return Catalogue.at(address)

    def _fetch(self, catalogue: Catalogue, wishes: list[Wish], reach: float) -> str:
        metres = last_settings(self._project).resolution
        shapes = gpd.GeoSeries([wish.shape for wish in wishes], crs=DEGREES)
        years = sorted({day.year for wish in wishes for day in wish.days})
        scenes = [
            *map(_for_pictures, catalogue.search("optical", windows.search_boxes(shapes), years).scenes)
        ]
        groups, members = windows.cover_each(_views(shapes, scenes, reach), metres, scenes)

        def wanted_days(window: Window, _: object) -> set[date]:
            return {day for number in members[window] for day in wishes[number].days}

        batches = settle_offsets(plan_batches("optical", groups, scenes, wanted_days)).batches
        task = partial(_download, folder=self._project.tiles_folder, source=catalogue.title)
        pieces, reasons, arrived, lost = [], [], defaultdict[tuple[int, date], list[bool]](list), 0
        deliveries = map_tasks(task, batches, "Fetching pictures of the fields", threads=BATCHES_AT_ONCE)
        for batch in batches:
            # Once the service is plainly down, the batches that are left bring nothing.
            delivery = next(deliveries) if lost < BATCHES_LOST_IN_A_ROW else Delivery(gave_up=True)
            lost = lost + 1 if delivery.gave_up else 0
            pieces += delivery.pieces
            reasons += [*delivery.failures.values(), *delivery.losses.values()]
            for window, step in zip(*np.nonzero(batch.windows_read())):
                day = list(batch.days)[step]
                for number in members[batch.windows[window]].tolist():
                    arrived[number, day].append(day in delivery.finished)
        wished = [(number, day) for number, wish in enumerate(wishes) for day in wish.days]
        whole = [
            (number, day) for number, day in wished if arrived[number, day] and all(arrived[number, day])
        ]
        if whole:
            with self._project.runs.transaction():
                self._load()
                keys = [_key(wish) for wish in wishes]
                self._save([*self.imagery.pieces, *pieces], self._held | {(keys[n], day) for n, day in whole})
        if len(whole) == len(wished):
            return ""
        return f"{reasons[0]}." if reasons else _NOT_OFFERED

    def _load(self) -> None:
        run = self._project.runs.current(KIND)
        self.imagery = self._project.imagery(run) if run else Imagery(self._project.tiles_folder, [])
        self._held: set[tuple[int, date]] = set(run.table("days").itertuples(False, None)) if run else set()

    def _save(self, pieces: Sequence[Piece], held: set[tuple[int, date]]) -> None:
        with self._project.runs.create(KIND) as draft:
            draft.write_table("pieces", Imagery(self.imagery.folder, pieces).index().drop_duplicates("name"))
            draft.write_table("days", pd.DataFrame(sorted(held), columns=["boundary", "date"]))
        self._load()


def _key(wish: Wish) -> int:
    return int(boundary_table(np.array([wish.shape]))["boundary"].iloc[0])


def _views(shapes: gpd.GeoSeries, scenes: Sequence[Scene], reach: float) -> windows.Projected:
    """A square around each field. The margin of every window gives a small field enough to be seen in."""
    fields = windows.project(shapes, scenes)
    edges = shapely.bounds(fields.shapes)
    middles, sides = (
        (edges[:, :2] + edges[:, 2:]) / 2,
        (edges[:, 2:] - edges[:, :2]).max(axis=1, keepdims=True),
    )
    halves = np.maximum(reach * sides, windows.MARGIN_M)
    return replace(fields, shapes=shapely.box(*(middles - halves).T, *(middles + halves).T))


def _for_pictures(scene: Scene) -> Scene:
    """With only the bands that a picture shows."""
    bands = TRUE_COLOUR if set(TRUE_COLOUR) <= set(scene.bands) else INDICES["NDVI"].bands
    return replace(scene, bands={band: scene.bands[band] for band in bands})


def _download(batch: Batch, folder: Path, source: str) -> Delivery:
    """Only whole days are stored: one without a colour, or with a hole, is asked for again next time."""
    delivery = Delivery()
    cubes = [cube for _, cube in read_batch(batch, delivery)]
    for day, bands in delivery.lacking.items():
        if bands and day in delivery.finished:
            del delivery.finished[day]
            delivery.losses[day] = next(iter(bands.values()))
    for cube in cubes:
        if (whole := cube.indexes["time"].isin(pd.DatetimeIndex(list(delivery.finished)))).any():
            delivery.pieces += write_pieces(cube.isel(time=whole), folder, source)
    return delivery
