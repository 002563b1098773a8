"""What a fetch should cover, and which of that the project still lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import geopandas as gpd
import pandas as pd

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.imagery.ground import DEGREES, EQUAL_AREA, PIXEL_METRES
from grazing_core.intake.workflow.fetch.receipts import holdings
from grazing_core.project.folder import Project
from grazing_core.sources.stac import batches, windows
from grazing_core.sources.stac.batches import Batch, plan_batches
from grazing_core.sources.stac.catalogue import Catalogue, SearchResult
from grazing_core.sources.stac.holdings import HeldDays, News
from grazing_core.sources.stac.providers import SENSOR_TITLES

FIRST_YEAR = 2015
FINEST_M, COARSEST_M = PIXEL_METRES, 200
# About France, at 10 m. Such an area is more often a wrong file than a wish.
MAX_PIXELS = 6_000_000_000


@dataclass(frozen=True)
class Request:
    """Checked when made, so that nothing is asked of a catalogue in vain."""

    years: tuple[int, ...]
    sensors: tuple[str, ...]
    resolution: int
    orbit: str | None = None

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


def places(project: Project, samples: Path | str | None = None) -> gpd.GeoSeries:
    """The samples if there are any, or else the fields of every year and the area."""
    if samples:
        from grazing_core.sources.vectors.boundaries import read_shapes

        tables = [read_shapes(Path(samples))]
    else:
        runs = {kind: project.runs.current(kind) for kind in ("fields", "area")}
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


def plan_fetch(
    project: Project, shapes: gpd.GeoSeries, found: dict[str, SearchResult], resolution: int
) -> list[Batch]:
    """All sensors share the optical scenes' windows, so that their pixels line up."""
    progress.report("Working out what to download")
    optical = found["optical"].scenes if "optical" in found else []
    groups = windows.group_by_blocks(windows.cover(shapes, resolution, optical), optical)
    held, news = holdings(project), News()
    return [
        batch
        for sensor, result in found.items()
        for batch in plan_batches(sensor, groups, result.scenes, HeldDays(held, sensor, news).missing)
    ]


def usual_size(project: Project, years: int, sensors: Sequence[str], resolution: int) -> batches.Size:
    """An estimate that needs no network, and takes no account of what the project already has."""
    shapes = places(project)
    refuse_vast(shapes, resolution)
    return batches.usual_size(windows.cover(shapes, resolution), sensors, years)
