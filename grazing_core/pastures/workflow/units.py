"""The units that are clustered, segments or paddocks, and their values on each period's steps."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from odc.geo.geobox import GeoBox

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery import indices
from grazing_core.imagery.bands import COHERENCE, RADAR
from grazing_core.imagery.ground import DEGREES, FEWEST_PIXELS, SQUARE_METRES_PER_HECTARE
from grazing_core.pastures.method.periods import Period, clear_counts, periods_of, tabulate
from grazing_core.pastures.method.signals import PAPER_BANDS
from grazing_core.pastures.workflow.settings import UnitSettings
from grazing_core.pastures.workflow.steps import PixelGrid, UnitsSummary, pending, reusable
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import load_series
from grazing_core.sources.vectors.geometry import hectares
from grazing_core.storage import damaged

if TYPE_CHECKING:
    from grazing_core.imagery.archive import Imagery

SEGMENT_HA = 0.8  # the mean at the paper's larger site
FEWEST_SEGMENTS = 200  # a small area gets smaller segments, so that its types have members
MOST_SEGMENTS = 200_000


@dataclass(frozen=True)
class _Units:
    """`clear` counts the units that are clear on each date."""

    table: gpd.GeoDataFrame
    periods: list[Period]
    bands: list[str]
    values: list[np.ndarray]
    clear: pd.Series
    grid: PixelGrid | None = None
    notes: list[str] = field(default_factory=list)


def units_run(project: Project, settings: UnitSettings) -> Run:
    """The up-to-date "pasture_units" run for these settings, made now if need be."""
    if run := reusable(project, "pasture_units", settings):
        return run
    inputs = project.versions("fields", "area", "imagery", "imported_series")
    imagery = project.imagery()
    segmented = settings.units == "segments" or (not settings.units and _has_ndvi(imagery))
    units = _segments(project, imagery, settings) if segmented else _paddocks(project, settings)
    with pending(project, "pasture_units", inputs, settings) as draft:
        draft.write_table("units", units.table)
        draft.write_table("scenes", _scenes(units))
        for period, values in zip(units.periods, units.values):
            np.save(draft.path / f"{period.name}.npy", values)
        draft.summary = UnitsSummary(
            units="segments" if segmented else "paddocks",
            bands=units.bands,
            steps={period.name: period.steps.strftime("%Y-%m-%d").tolist() for period in units.periods},
            grid=units.grid,
            notes=units.notes,
        )
    return draft.run


def unit_weights(units: pd.DataFrame) -> np.ndarray:
    """Hectares, or 1 for each unit where some are points and so have none."""
    sizes = units["area_ha"].to_numpy(float)
    return sizes if (sizes > 0).all() else np.ones(len(units))


def native_grid(run: Run) -> GeoBox | None:
    """The pixels that the segments are made of."""
    grid = run.summary_as(UnitsSummary).grid
    return grid.geobox() if grid else None


def read_values(run: Run, period: str) -> tuple[np.ndarray, pd.DatetimeIndex]:
    """A period's `(unit, step, band)` values, with NaN for gaps, and the steps' first days."""
    path, steps = run.path / f"{period}.npy", run.summary_as(UnitsSummary).steps
    try:
        return np.asarray(np.load(path, mmap_mode="r")), pd.DatetimeIndex(steps[period])
    except (OSError, ValueError, EOFError, KeyError) as error:
        raise damaged(path) from error


def _scenes(units: _Units) -> pd.DataFrame:
    """Each `date` of the periods, with its `clear_share` of the units that the clearest date shows."""
    clear = units.clear.sort_index()[units.periods[0].start : units.periods[-1].end]
    return pd.DataFrame({"date": clear.index, "clear_share": clear.to_numpy(float) / max(clear.max(), 1)})


def _has_ndvi(imagery: "Imagery") -> bool:
    return "NDVI" in indices.available(imagery.bands())


def _useful(bands: list[str]) -> list[str]:
    """Without the bands that show the atmosphere, and without radar, which has dates of its own."""
    return [band for band in (*PAPER_BANDS, "NDVI") if band in bands or band in indices.available(bands)]


def _paddocks(project: Project, settings: UnitSettings) -> _Units:
    progress.report("Reading the series")
    series = load_series(project)
    ids, bands = series["field_id"].unique(), _useful(list(series))
    if "NDVI" in bands and "NDVI" not in series:
        series["NDVI"] = indices.compute("NDVI", series)
    measured = series[bands].notna().any(axis=1)
    radar_only = ~measured & series.filter([*RADAR, *COHERENCE]).notna().any(axis=1)
    series["clear"] &= measured
    clear = clear_counts(series.loc[~radar_only, ["date", "clear"]])
    series = series[series["clear"]]
    if series.empty:
        raise InputError(
            "Pasture types need clear optical values, such as NDVI, and the project's series have none. "
            "Fetch or import some."
        )
    fields = project.fields()[["field_id", "area_ha", "geometry"]].set_index("field_id")
    table = fields.reindex(fields.index.union(ids, sort=False)).rename_axis("unit_id")
    periods = periods_of(pd.DatetimeIndex(series["date"].unique()), settings.years, settings.paper)
    values = [tabulate(series, table.index, period, bands) for period in periods]
    notes = [] if settings.units else project.imagery().pixel_notes("Whole fields were typed, not segments.")
    return _Units(table.reset_index(), periods, bands, values, clear, notes=notes)


def _segments(project: Project, imagery: "Imagery", settings: UnitSettings) -> _Units:
    from grazing_core.pastures.method import segments

    imagery.require_pixels("Cutting the land into segments")
    if not _has_ndvi(imagery):
        raise InputError(
            "Segments are cut from imagery with NDVI, or with red and near infrared, and the project has "
            "none. Fetch or import some, or set `--units` to paddocks."
        )
    periods = periods_of(imagery.dates(), settings.years, settings.paper)
    bands, grid = _useful(imagery.bands()), imagery.grid_over()
    tiles = gpd.GeoSeries(
        [tile.extent.to_crs(str(grid.crs)).geom for tile in imagery.tiles], crs=str(grid.crs)
    )
    land, notes = _land(project, tiles)
    if land is not None:
        grid = grid[grid.overlap_roi(imagery.grid_over(land))]
    covered = tiles if land is None else land
    pixel_ha = abs(grid.transform.determinant) / SQUARE_METRES_PER_HECTARE
    total_ha = min(covered.area.sum(), tiles.area.sum()) / SQUARE_METRES_PER_HECTARE
    size = _segment_size(total_ha, pixel_ha, settings)
    parts, boxes = segments.split(grid)
    tasks = []
    for number in np.intersect1d(boxes.sindex.query(tiles)[1], boxes.sindex.query(covered)[1]):
        geobox = grid[parts[number]]
        shapes = None if land is None else land.to_numpy()[land.sindex.query(boxes[number])]
        tasks.append(segments.Patch(imagery.within(geobox), geobox, shapes, periods, bands, size / pixel_ha))
    found = list(map_tasks(segments.segment_patch, tasks, "Cutting the land into segments"))
    outlines = gpd.GeoSeries([shape for part in found for shape in part.outlines], crs=str(grid.crs))
    if outlines.empty:
        raise InputError("No pixel of this land is ever clear of cloud. Choose other years, or add imagery.")
    outlines = outlines.to_crs(DEGREES)
    names = [f"s{number}" for number in range(1, len(outlines) + 1)]
    table = gpd.GeoDataFrame({"unit_id": names, "area_ha": hectares(outlines)}, geometry=outlines)
    values = [np.concatenate(parts) for parts in zip(*(part.values for part in found))]
    clear = pd.concat([part.clear for part in found]).groupby(level=0).sum()
    pixels = PixelGrid(grid.shape.yx, grid.transform[:6], str(grid.crs))
    return _Units(table, periods, bands, values, clear, pixels, notes)


def _segment_size(total_ha: float, pixel_ha: float, settings: UnitSettings) -> float:
    size = settings.segment_ha or max(min(SEGMENT_HA, total_ha / FEWEST_SEGMENTS), FEWEST_PIXELS * pixel_ha)
    if total_ha / max(size, pixel_ha) > MOST_SEGMENTS:
        enough = np.ceil(10 * total_ha / MOST_SEGMENTS) / 10
        raise InputError(
            f"{total_ha:,.0f} ha in segments of {size:g} ha are more than the limit of {MOST_SEGMENTS:,} "
            f"segments. Raise `--segment-ha` to {enough:g} or more, or set `--units` to paddocks."
        )
    return size


def _land(project: Project, tiles: gpd.GeoSeries) -> tuple[gpd.GeoSeries | None, list[str]]:
    """What to segment: the project's area, or else its paddocks, or else (None) all of the imagery."""
    area = project.area()
    shapes = (project.fields() if area is None else area).geometry
    shapes = shapes[shapely.get_dimensions(shapes.to_numpy()) == 2].to_crs(tiles.crs)
    if shapes.empty:
        return None, []
    on_imagery = np.unique(tiles.sindex.query(shapes, predicate="intersects")[0])
    if not len(on_imagery):
        raise InputError(
            "The imagery does not reach the project's land. Add imagery that does, or set `--units` to "
            "paddocks for imported series."
        )
    missed = len(shapes) - len(on_imagery)
    notes = [f"{missed:,} of {len(shapes):,} boundaries lie off the imagery, and have no segments."]
    return shapes.iloc[on_imagery], notes if missed else []
