"""What a fetch should cover, and which of that the project still lacks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.imagery.ground import DEGREES, EQUAL_AREA, METRES_PER_DEGREE, PIXEL_METRES
from grazing_core.intake.workflow.fetch.receipts import IMAGERY, SERIES, holdings, last_settings
from grazing_core.project.folder import Project
from grazing_core.sources.stac import batches, windows
from grazing_core.sources.stac.batches import Batch, plan_batches
from grazing_core.sources.stac.catalogue import Catalogue, SearchResult
from grazing_core.sources.stac.download import Delivery, download_batch
from grazing_core.sources.stac.holdings import HeldDays, Holdings, News
from grazing_core.sources.stac.providers import SENSOR_TITLES

FIRST_YEAR = 2015
FINEST_M, COARSEST_M = PIXEL_METRES, 200
# About France, at 10 m. Such an area is more often a wrong file than a wish.
MAX_PIXELS = 6_000_000_000
# From this many fields, or this much Sentinel-2 imagery of them in a year, only their series are kept.
MANY_FIELDS, MANY_BYTES = 5_000, 10e9
# About the size of a window.
NEIGHBOURHOOD_DEGREES = 0.04


@dataclass(frozen=True)
class Request:
    """Checked when made, so that nothing is asked of a catalogue in vain."""

    years: tuple[int, ...]
    sensors: tuple[str, ...]
    resolution: int
    orbit: str | None = None
    keep: str | None = None

    def __post_init__(self) -> None:
        latest = date.today().year
        wrong = [year for year in self.years if not FIRST_YEAR <= year <= latest]
        if wrong or not self.years:
            cause = f"There is no Sentinel-2 imagery for {wrong[0]}" if wrong else "No year was given"
            raise InputError(f"{cause}. Give years from {FIRST_YEAR} to {latest}.")
        if not self.sensors or not set(self.sensors) <= set(SENSOR_TITLES):
            raise InputError(
                f"{list(self.sensors)} is not a list of sensors. Choose from {', '.join(SENSOR_TITLES)}."
            )
        if self.resolution not in range(FINEST_M, COARSEST_M + 1):
            raise InputError(
                f"A resolution of {self.resolution} m cannot be fetched. "
                f"Give whole metres from {FINEST_M} to {COARSEST_M}."
            )
        if self.orbit not in (None, "ascending", "descending"):
            raise InputError(f"{self.orbit!r} is not an orbit direction. Give ascending or descending.")
        if self.keep not in (None, IMAGERY, SERIES):
            raise InputError(f"{self.keep!r} is nothing that a fetch keeps. Give {IMAGERY} or {SERIES}.")


def what_to_keep(project: Project, request: Request, samples: Path | str | None) -> str:
    """Samples and elevation have no series."""
    has_no_series = bool(samples) or request.sensors == ("elevation",) or not project.runs.current("fields")
    if request.keep == SERIES and has_no_series:
        raise InputError(
            "Series are Sentinel means over the project's fields. Samples, elevation and an area without "
            "fields need --keep imagery."
        )
    return IMAGERY if has_no_series else request.keep or usual_keep(project, request.resolution)


def usual_keep(project: Project, resolution: int) -> str:
    """What the user last chose, or else series for a project that has such or is large."""
    if not project.runs.current("fields"):
        return IMAGERY
    if chosen := last_settings(project).keep:
        return chosen
    boxes = project.field_boxes().dropna()
    if len(boxes) >= MANY_FIELDS or project.imagery().series_pieces():
        return SERIES
    west, south, east, north = _joined(boxes).T
    sides = METRES_PER_DEGREE * np.array([(east - west) * np.cos(np.radians(south)), north - south])
    pixels = ((sides + 2 * windows.MARGIN_M) / resolution).prod(axis=0).sum()
    a_year = pixels * batches.STORED_BYTES["optical"] * batches.USUAL_DAYS["optical"]
    return SERIES if a_year > MANY_BYTES else IMAGERY


def places(project: Project, samples: Path | str | None = None, keep: str = IMAGERY) -> gpd.GeoSeries:
    """The samples if there are any, or else the fields of every year, and for imagery the area."""
    if samples:
        from grazing_core.sources.vectors.boundaries import read_shapes

        tables = [read_shapes(Path(samples))]
    else:
        runs = {
            kind: project.runs.current(kind)
            for kind in (("fields",) if keep == SERIES else ("fields", "area"))
        }
        tables = [run.table(kind, columns=["geometry"]) for kind, run in runs.items() if run]
    shapes = pd.concat(
        [table.geometry for table in tables] or [gpd.GeoSeries(crs=DEGREES)], ignore_index=True
    )
    shapes = shapes[~(shapes.isna() | shapes.is_empty)]
    if shapes.empty:
        raise InputError(
            "The project has no boundaries to fetch imagery for. "
            "Add them with `grazing init PROJECT --fields FILE` or `--area FILE`."
        )
    return shapes


def refuse_vast(shapes: gpd.GeoSeries, resolution: int) -> None:
    square_km = shapes.to_crs(EQUAL_AREA).area.max() / 1e6
    if square_km > (limit := MAX_PIXELS * resolution**2 / 1e6):
        raise InputError(
            f"One shape covers {square_km:,.0f} km², and the limit at {resolution} m is {limit:,.0f} km². "
            "Use a smaller area, or a coarser --resolution."
        )


def search(catalogue: Catalogue, shapes: gpd.GeoSeries, request: Request) -> dict[str, SearchResult]:
    boxes = windows.search_boxes(shapes)
    found = {}
    for done, sensor in enumerate(request.sensors):
        progress.report(f"Searching {catalogue.title}", done, len(request.sensors))
        found[sensor] = catalogue.search(sensor, boxes, request.years)
    if request.orbit and (radar := found.get("radar")):
        found["radar"] = SearchResult(
            [scene for scene in radar.scenes if scene.orbit == request.orbit], radar.unusable
        )
    return found


class ImageryKeeper:
    """Plans a fetch of imagery, and publishes the pieces that its batches have stored."""

    most_waiting = math.inf
    remark = ""

    def __init__(
        self,
        project: Project,
        shapes: gpd.GeoSeries,
        found: dict[str, SearchResult],
        resolution: int,
        source: str,
    ) -> None:
        progress.report("Working out what to download")
        # All sensors share the optical scenes' windows, so that their pixels line up.
        optical = found["optical"].scenes if "optical" in found else []
        groups = windows.group_by_blocks(windows.cover(shapes, resolution, optical), optical)
        held, news = holdings(project), News()
        self.batches = [
            batch
            for sensor, result in found.items()
            for batch in plan_batches(sensor, groups, result.scenes, HeldDays(held, sensor, news).missing)
        ]
        self.size = batches.planned_size(self.batches)
        self.download = partial(download_batch, folder=project.tiles_folder, source=source)
        self._project = project

    def keep(self, delivered: Sequence[tuple[Batch, Delivery]], held: Holdings) -> Holdings:
        if pieces := [piece for _, delivery in delivered for piece in delivery.pieces]:
            self._project.add_pieces(pieces)
        return held.with_batches(
            (batch.sensor, batch.windows, delivery.finished)
            for batch, delivery in delivered
            if delivery.finished
        )


def usual_size(
    project: Project, years: int, sensors: Sequence[str], resolution: int, keep: str
) -> batches.Size:
    """An estimate that needs no network, and takes no account of what the project already has."""
    boxes, area = project.field_boxes().dropna(), project.area()
    if len(boxes) < MANY_FIELDS:
        shapes = places(project, keep=keep)
    else:
        shapes = gpd.GeoSeries(shapely.box(*_joined(boxes).T), crs=DEGREES)
        if keep == IMAGERY and area is not None:
            shapes = pd.concat([shapes, area.geometry])
    refuse_vast(shapes, resolution)
    size = batches.usual_size(windows.cover(shapes, resolution), sensors, years)
    if keep == IMAGERY:
        return size
    a_field = sum(batches.USUAL_DAYS[s] * batches.SERIES_BYTES[s] for s in sensors if s != "elevation")
    return batches.Size(size.download, len(boxes) * years * a_field)


def _joined(boxes: pd.DataFrame) -> np.ndarray:
    """One box around each neighbourhood of fields, since a million shapes would keep a page waiting."""
    cells = [boxes[side] // NEIGHBOURHOOD_DEGREES for side in ("west", "south")]
    outermost = {"west": "min", "south": "min", "east": "max", "north": "max"}
    return boxes.groupby(cells, sort=False).agg(outermost).to_numpy()
