"""Reads one day's scenes onto some windows, as one observation."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import rasterio
import shapely
from odc.geo.geobox import GeoBox
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from grazing_core.imagery.bands import RADAR
from grazing_core.imagery.grids import crs_name, grid_under, interpolated, overlap
from grazing_core.imagery.pieces import NO_DATA, encode
from grazing_core.sources.stac.batches import BATCHES_AT_ONCE, Readings
from grazing_core.sources.stac.network import ServiceError
from grazing_core.sources.stac.providers import ESSENTIAL_BANDS, REFLECTANCE_SCALE
from grazing_core.sources.stac.remote import Traffic, open_raster
from grazing_core.sources.stac.scenes import Scene

MAX_POINTS_A_SIDE = 6
# In pixels. Between map projections, GDAL interpolates positions to within this.
POSITION_ERROR = 0.01
# Requests spend their time waiting, so a batch's files are read side by side.
FILES_AT_ONCE = 12
# Copies of one scene differ a little in their footprints.
SAME_GROUND = 0.98
_NONE = np.int16(NO_DATA)
# They are kept, since a new thread takes as long to open PROJ's database as to open seven files.
_readers = ThreadPoolExecutor(BATCHES_AT_ONCE * FILES_AT_ONCE)

Convert = Callable[[np.ndarray], np.ndarray]


@dataclass
class Observation:
    """One window on one day. It has no bands if cloud hid all of it, and no scenes if none saw it.

    Bands are as pieces store them, in 16 bits, which halves the memory and the work of a batch.
    """

    geobox: GeoBox
    bands: dict[str, np.ndarray] = field(default_factory=dict)
    scenes: list[Scene] = field(default_factory=list)
    clear: np.ndarray = field(init=False)
    # The share of the day's bands that each pixel has, so that a ragged edge gives way to the next scene.
    completeness: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.clear = np.zeros(self.geobox.shape, bool)
        self.completeness = np.zeros(self.geobox.shape, np.float32)

    def wants(self, scene: Scene) -> bool:
        # Ascending and descending radar passes see slopes differently, and must not share an image.
        other_orbit = scene.layout.sensor == "radar" and any(
            used.orbit != scene.orbit for used in self.scenes
        )
        return not other_orbit and bool((self.completeness < 1).any())

    def fill(self, scene: Scene, bands: dict[str, np.ndarray], mask: np.ndarray, expected: int) -> None:
        """Take the pixels that this scene shows better, always a pixel's mask and bands together."""
        present = sum((values != NO_DATA).view(np.uint8) for values in bands.values()) if bands else expected
        completeness = np.where(np.isfinite(mask), present / np.float32(expected), 0)
        taken = (completeness > self.completeness) & ((mask == 1) | ~self.clear)
        if not taken.any():
            return
        if taken.all():
            self.bands = bands
        else:
            for band in self.bands.keys() | bands.keys():
                self.bands[band] = np.where(taken, bands.get(band, _NONE), self.bands.get(band, _NONE))
        np.copyto(self.clear, mask == 1, where=taken)
        np.copyto(self.completeness, completeness, where=taken)
        self.scenes.append(scene)


@dataclass
class Day:
    """One observation for each window. `loss` is why some ground is missing for good, if any is."""

    observations: list[Observation]
    loss: ServiceError | None = None
    # The bands that the day does without, each with the reason, which is empty if an item never had it.
    lacking: dict[str, str] = field(default_factory=dict)
    # By the key of each scene, its minor bands whose files could not be read.
    refused: dict[str, list[str]] = field(default_factory=dict)


def read_day(
    scenes: Readings, geoboxes: Sequence[GeoBox], traffic: Traffic, *, under_cloud: bool = False
) -> Day:
    """Mosaic the scenes, best first, each onto the numbered windows. A file is opened once for them all.

    A scene that cannot be read gives way to the next. A fault that may pass is raised, unless another scene
    made up for it. Where cloud hides a whole window its bands stay unread, unless `under_cloud` is set.
    """
    day = Day([Observation(geobox) for geobox in geoboxes])
    if scenes[0][0].layout.sensor == "elevation":
        _read_elevation(scenes, day.observations, traffic)
        return day
    expected = {band for scene, _ in scenes for band in scene.bands}
    failed: list[tuple[Scene, list[Observation], ServiceError]] = []
    for scene, numbers in scenes:
        if wanting := [day.observations[n] for n in numbers if day.observations[n].wants(scene)]:
            try:
                unread = _add_scene(scene, wanting, len(expected), traffic, under_cloud)
                day.lacking = dict.fromkeys(expected - set(scene.bands), "") | day.lacking | unread
                day.refused[scene.key] = list(unread)
            except ServiceError as error:
                if not error.status:  # A silent host would keep the next scene waiting too.
                    raise
                failed.append((scene, wanting, error))
    for scene, wanting, fault in failed:
        if not _is_replaced(scene, wanting):
            if fault.is_outage:
                raise fault
            day.loss = fault
    _drop_patchy_bands(day)
    return day


def _is_replaced(scene: Scene, observations: list[Observation]) -> bool:
    """Whether other scenes have filled its windows, or have shown the same ground."""
    if all(observation.completeness.all() for observation in observations):
        return True
    used = shapely.union_all([other.footprint for seen in observations for other in seen.scenes])
    return bool(used.intersection(scene.footprint).area >= SAME_GROUND * scene.footprint.area)


def _drop_patchy_bands(day: Day) -> None:
    """A pixel counts as clear only with every band of its day, so a band that some lack must go from all."""
    shown = [seen for seen in day.observations if seen.bands]
    for band in list(day.lacking):
        if any(band not in seen.bands or NO_DATA in seen.bands[band][seen.clear] for seen in shown):
            for seen in shown:
                seen.bands.pop(band, None)
        else:
            del day.lacking[band]
    day.refused = {key: sorted(day.lacking.keys() & bands) for key, bands in day.refused.items()}


def _add_scene(
    scene: Scene, observations: list[Observation], expected: int, traffic: Traffic, under_cloud: bool
) -> dict[str, str]:
    """Returns the minor bands that are lost, each with the reason."""
    if scene.fault:
        raise scene.fault
    masks = _readers.submit(_read_masks, scene, [seen.geobox for seen in observations], traffic).result()
    shown = [
        number
        for number, (observation, mask) in enumerate(zip(observations, masks))
        if ((mask >= (0 if under_cloud else 1)) & (observation.completeness < 1)).any()
    ]
    geoboxes = [observations[number].geobox for number in shown]
    reads = {
        band: _readers.submit(_read_band, scene, band, geoboxes, traffic) for band in scene.bands if shown
    }
    layers, lost = {}, {}
    for band in sorted(reads, key=lambda band: band not in ESSENTIAL_BANDS):
        try:
            layers[band] = reads[band].result()
        except ServiceError as error:
            if error.is_outage or band in ESSENTIAL_BANDS:
                wait([read for read in reads.values() if not read.cancel()])
                raise
            lost[band] = str(error)
    bands = {number: dict(zip(layers, values)) for number, *values in zip(shown, *layers.values())}
    for number, (observation, mask) in enumerate(zip(observations, masks)):
        observation.fill(scene, bands.get(number, {}), mask, expected)
    return lost


def _read_masks(scene: Scene, geoboxes: list[GeoBox], traffic: Traffic) -> list[np.ndarray]:
    """1 where clear, 0 where not, and NaN outside the swath. A coarse pixel must be clear throughout."""
    # Without clear land to settle the offset, stray clear pixels cannot be trusted.
    masks = [np.full(geobox.shape, scene.offset is not None, np.float32) for geobox in geoboxes]
    for rule, asset in scene.masks:
        with open_raster(asset, traffic) as dataset:
            file = _File(dataset, rule.nodata)
            for mask, geobox in zip(masks, geoboxes):
                classes = file.points(geobox)
                mask[~np.logical_or.reduce([classes == value for value in rule.clear]).all(axis=0)] *= 0
                mask[np.isnan(classes).all(axis=0)] = np.nan
    return masks


def _read_band(scene: Scene, band: str, geoboxes: list[GeoBox], traffic: Traffic) -> list[np.ndarray]:
    """Reflectance, or decibels of the mean power. Power of zero and below is a fault."""

    def as_stored(values: np.ndarray) -> np.ndarray:
        if band in RADAR:
            return encode(band, 10 * np.log10(values))
        return encode(band, (values - (scene.offset or 0)) / REFLECTANCE_SCALE)

    with open_raster(scene.bands[band], traffic, geoboxes[0].resolution.x) as dataset:
        file = _File(dataset, scene.layout.nodata, as_stored, positive=band in RADAR)
        return [file.mean(geobox) for geobox in geoboxes]


def _read_elevation(scenes: Readings, observations: list[Observation], traffic: Traffic) -> None:
    """Tiles are joined on the first one's grid and then interpolated, or the slope would show the joins."""
    joined: dict[int, tuple[GeoBox, np.ndarray]] = {}
    for scene, numbers in scenes:
        with open_raster(scene.bands["elevation"], traffic) as dataset:
            file = _File(dataset, scene.layout.nodata)
            for number in numbers:
                if number not in joined:
                    native = grid_under(file.grid, observations[number].geobox)
                    joined[number] = native, np.full(native.shape, np.nan, np.float32)
                native, heights = joined[number]
                if np.isfinite(part := file.nearest(native)).any():
                    np.copyto(heights, part, where=np.isnan(heights))
                    observations[number].scenes.append(scene)
    for number, (native, heights) in joined.items():
        observations[number].bands["elevation"] = interpolated(heights, native, observations[number].geobox)


class _File:
    """An open raster, read onto any grid.

    Values are NaN beyond it, at its own no-data value, at `nodata`, which it may not declare, and with
    `positive` at zero and below. `convert` works value by value, and gives what `mean` returns.
    """

    def __init__(
        self,
        dataset: rasterio.DatasetReader,
        nodata: float,
        convert: Convert = np.asarray,
        *,
        positive: bool = False,
    ) -> None:
        self._dataset, self._convert, self._positive = dataset, convert, positive
        self._missing = {nodata, dataset.nodata} - {None}
        self._crs = crs_name(dataset.crs)
        self._metres = dataset.res[0] if dataset.crs.is_projected else math.inf
        self.grid = GeoBox(dataset.shape, dataset.transform, self._crs)

    def mean(self, geobox: GeoBox) -> np.ndarray:
        """The mean of each pixel's `points`, converted."""
        if self._points_a_side(geobox) == 1:
            return self._read(geobox, self._converted)
        points = self.points(geobox)
        with np.errstate(invalid="ignore"):
            return self._convert(
                np.nansum(points, axis=0) / np.isfinite(points).sum(axis=0, dtype=np.float32)
            )

    def points(self, geobox: GeoBox) -> np.ndarray:
        """The nearest values at a few points in each pixel, as (point, y, x): one, unless ours are larger."""
        (height, width), side = geobox.shape, self._points_a_side(geobox)
        values = self.nearest(geobox.zoom_to((height * side, width * side)) if side > 1 else geobox)
        return values.reshape(height, side, width, side).transpose(1, 3, 0, 2).reshape(-1, height, width)

    def nearest(self, geobox: GeoBox) -> np.ndarray:
        return self._read(geobox, self._as_numbers)

    def _read(self, geobox: GeoBox, convert: Convert) -> np.ndarray:
        crs = crs_name(geobox.crs)
        if crs != self._crs or not self.grid.axis_aligned:
            grid = {"crs": crs, "transform": geobox.transform, "width": geobox.width, "height": geobox.height}
            with WarpedVRT(
                self._dataset, **grid, tolerance=POSITION_ERROR, nodata=np.nan, dtype="float32"
            ) as warped:
                return convert(warped.read(1))
        # The usual case. Indexing is several times as fast as GDAL's resampling.
        values = np.full(geobox.shape, convert(np.array([np.nan], np.float32))[0])
        if part := overlap(self.grid, geobox):
            stored = self._dataset.read(1, window=Window.from_slices(*part.source))
            values[part.target] = part.resample(convert(stored), np.nan)
        return values

    def _points_a_side(self, geobox: GeoBox) -> int:
        return min(max(math.ceil(round(geobox.transform.a / self._metres, 2)), 1), MAX_POINTS_A_SIDE)

    def _converted(self, stored: np.ndarray) -> np.ndarray:
        if stored.dtype == np.uint16:
            return self._every_count.take(stored)
        return self._convert(self._as_numbers(stored))

    @cached_property
    def _every_count(self) -> np.ndarray:
        """Looking a count up is one pass over the pixels, where working it out is a dozen."""
        return self._convert(self._as_numbers(np.arange(2**16)))

    def _as_numbers(self, stored: np.ndarray) -> np.ndarray:
        values = stored.astype(np.float32, copy=False)
        for missing in self._missing:
            values[stored == missing] = np.nan
        return np.where(values > 0, values, np.nan) if self._positive else values
