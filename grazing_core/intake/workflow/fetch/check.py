"""Tries a catalogue on one small spot, to show that fetching from it gives sound values."""

from collections.abc import Sequence
from datetime import date

import geopandas as gpd
import numpy as np
import shapely

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.imagery.ground import DEGREES, PIXEL_METRES
from grazing_core.imagery.pieces import decode
from grazing_core.result import Result
from grazing_core.sources.stac import windows
from grazing_core.sources.stac.catalogue import Catalogue
from grazing_core.sources.stac.mosaic import read_day
from grazing_core.sources.stac.network import ServiceError, reporting_waits
from grazing_core.sources.stac.offsets import judge_offset
from grazing_core.sources.stac.providers import SENSOR_TITLES, find_provider
from grazing_core.sources.stac.remote import Traffic
from grazing_core.sources.stac.scenes import Scene

SCENES_TRIED = 25
# For each sensor: the band that is judged, its name, and its range over grassland. An offset left in
# lifts red above its range, and one removed twice takes it below zero.
EXPECTED = {
    "optical": ("B04", "red reflectance", 0.0, 0.12),
    "radar": ("VV", "VV in dB", -25.0, 0.0),
    "elevation": ("elevation", "height in m", -430.0, 6000.0),
}


@reporting_waits()
def check_catalogue(
    *,
    provider: str | None = None,
    stac_url: str | None = None,
    at: Sequence[float] | None = None,
    year: int | None = None,
) -> Result:
    """Read one scene of each sensor at a longitude and latitude with green grass. Nothing is stored."""
    longitude, latitude = at or find_provider(provider).trial_site
    if not (abs(longitude) <= 180 and abs(latitude) <= 84):
        raise InputError(
            f"{longitude}, {latitude} is no place on Sentinel's grid. Give longitude, then latitude."
        )
    year = year or date.today().year - 1
    spot = gpd.GeoSeries([shapely.Point(longitude, latitude)], crs=DEGREES)
    catalogue = Catalogue(provider, stac_url)
    if not catalogue.collections:
        raise InputError(f"{catalogue.title} has no collection laid out like a known provider's.")
    checks: dict[str, dict[str, object]] = {}
    lines = []
    for sensor in catalogue.collections:
        progress.report(f"Trying {SENSOR_TITLES[sensor]}")
        _, name, low, high = EXPECTED[sensor]
        try:
            scenes = catalogue.search(sensor, windows.search_boxes(spot), [year]).scenes
            scene, value = _first_value(scenes, spot, year)
        except ServiceError as error:
            checks[sensor] = {"sound": False}
            lines.append(f"{SENSOR_TITLES[sensor]}: failed: {error}")
            continue
        sound = low <= value <= high
        checks[sensor] = {"sound": sound, "scenes": len(scenes), "scene": scene.id, "value": value}
        lines.append(
            f"{SENSOR_TITLES[sensor]}: {len(scenes)} found. In {scene.id}, {name} is {value:.3g}, "
            f"{'within' if sound else 'OUTSIDE'} the expected {low:g} to {high:g}."
        )
    if not all(check["sound"] for check in checks.values()):
        raise InputError(
            "\n".join([f"{catalogue.title} did not pass at {longitude}, {latitude} in {year}.", *lines])
        )
    return Result(
        "\n".join([f"{catalogue.title} works.", *lines]), {"catalogue": catalogue.url, "checks": checks}
    )


def _first_value(scenes: list[Scene], spot: gpd.GeoSeries, year: int) -> tuple[Scene, float]:
    """The median of the first scene that shows the spot, starting when grass is greenest."""
    greenest = date(year, 6, 1) if spot.y.iloc[0] > 0 else date(year, 9, 15)
    geobox = max(windows.cover(spot, PIXEL_METRES, scenes), key=lambda window: window.pixels).geobox
    loss = None
    for scene in sorted(scenes, key=lambda scene: abs(scene.day - greenest))[:SCENES_TRIED]:
        if scene.offset is None:
            scene = judge_offset(scene).scene
        day = read_day([(scene, [0])], [geobox], Traffic())
        (seen,), loss = day.observations, day.loss or loss
        if (band := EXPECTED[scene.layout.sensor][0]) not in seen.bands:
            continue
        values = seen.bands[band] if band == "elevation" else decode(band, seen.bands[band])
        values = values[np.isfinite(values) & (seen.clear | (scene.layout.sensor != "optical"))]
        if values.size > seen.clear.size / 2:
            return scene, float(np.median(values))
    raise loss or ServiceError(
        f"none of {len(scenes)} scenes shows this spot clearly. Try another with --at LON LAT."
    )
