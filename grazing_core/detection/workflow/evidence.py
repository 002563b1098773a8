"""Gathers what is known about fields in one season, for a page or a report."""

from collections.abc import Iterator, Sequence

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.views.evidence import Chip, Evidence
from grazing_core.errors import InputError
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.grids import window_over
from grazing_core.labels import NOT_GRASSLAND
from grazing_core.project.field_index import FieldIndex, field_index
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import read_series, series_run
from grazing_core.ui.views import palette, pictures
from grazing_core.ui.views.backdrop import picture_bands

NEIGHBOURS = 15
_SEARCHED = 4 * NEIGHBOURS
NEIGHBOUR_METRES = 10_000
CHIP_WIDTH = 150
_MIN_CHIP_PIXELS = 30


def field_evidence(project: Project, field_id: str, year: int, *, chips: int = 8) -> Evidence:
    return next(fields_evidence(project, [field_id], year, chips=chips))


def fields_evidence(
    project: Project, field_ids: Sequence[str], year: int, *, chips: int = 8
) -> Iterator[Evidence]:
    """Each field's evidence, with up to `chips` pictures. The tables are read once for all of them."""
    if not len(field_ids):
        return
    project = project.in_season(year)
    index = field_index(project, year)
    positions = index.positions(list(field_ids))
    if (positions < 0).any():
        raise InputError(f"The project has no field {field_ids[int(positions.argmin())]!r}. Check the id.")
    run = project.runs.current("verdicts")
    groups = _grass_neighbours(index, positions, run, year)
    start, end = project.season.bounds(year)
    series = read_series(series_run(project), list({*field_ids}.union(*groups)), start, end)
    rows_of = series.groupby("field_id").indices
    tables = ("verdicts", "events", "votes", "spoilt")
    verdicts, events, votes, spoilt = (_rows(run, name, field_ids, year) for name in tables)
    imagery, fields = project.imagery(), index.at(positions)

    def series_of(ids: Sequence[str]) -> pd.DataFrame:
        return series.take([row for one in ids for row in rows_of.get(one, ())]).reset_index(drop=True)

    for row, (field_id, group) in enumerate(zip(field_ids, groups)):
        own, verdict = series_of([field_id]), verdicts[verdicts["field_id"] == field_id]
        spoilt_days = spoilt.loc[spoilt["field_id"] == field_id, "date"]
        clear_days = own.loc[own["clear"] & ~own["date"].isin(spoilt_days), "date"]
        yield Evidence(
            field=fields.iloc[row],
            year=year,
            start=start,
            end=end,
            verdict=verdict.iloc[0] if len(verdict) else None,
            series=own,
            neighbours=series_of(group),
            events=events[events["field_id"] == field_id],
            votes=votes[votes["field_id"] == field_id],
            spoilt=spoilt_days,
            chips=_chips(imagery, fields.iloc[[row]], clear_days, chips),
            true_colour="NDVI" not in picture_bands(imagery),
        )


def _grass_neighbours(
    index: FieldIndex, positions: np.ndarray, run: Run | None, year: int
) -> list[list[str]]:
    """A crop's harvest would make any sward beside it look untouched."""
    around = [index.nearest(position, _SEARCHED, NEIGHBOUR_METRES) for position in positions]
    groups = [index.ids[found[found != position]] for position, found in zip(positions, around)]
    verdicts = _rows(run, "verdicts", list(set().union(*groups)), year, ["field_id", "status"])
    crops = set(verdicts["field_id"][verdicts["status"] == NOT_GRASSLAND])
    return [[one for one in group if one not in crops][:NEIGHBOURS] for group in groups]


def _rows(
    run: Run | None, name: str, field_ids: Sequence[str], year: int, columns: list[str] | None = None
) -> pd.DataFrame:
    if run is None or not run.has(name) or not len(field_ids):
        return pd.DataFrame(columns=columns or ["field_id", "event", "date"])
    # The range lets the reader skip most of a large table.
    ids = list(field_ids)
    among = [("field_id", ">=", min(ids)), ("field_id", "<=", max(ids)), ("field_id", "in", ids)]
    return run.table(name, columns, [("year", "==", year), *among])


def _chips(imagery: Imagery, field: gpd.GeoDataFrame, clear_days: pd.Series, count: int) -> list[Chip]:
    """Pictures on clear days, spread over the season."""
    windows = imagery.home_windows(field) if count and len(clear_days) else []
    if not windows:
        return []
    home, shape = windows[0].geobox, windows[0].fields.geometry.iloc[0]
    reach = max(0.65 * max(home.shape), _MIN_CHIP_PIXELS / 2) * home.transform.a
    geobox = window_over(home, shape.envelope.centroid.buffer(reach).bounds)
    geobox = geobox.zoom_out(-(-geobox.width // CHIP_WIDTH))
    imagery = imagery.within(geobox)
    days, bands = imagery.dates().intersection(pd.DatetimeIndex(clear_days)), picture_bands(imagery)
    if not bands or not len(days):
        return []
    days = days[np.unique(np.linspace(0, len(days) - 1, count).round().astype(int))]
    cube = imagery.read(geobox, bands=bands, start=days[0], end=days[-1]).sel(time=days)
    scenes = imagery.scenes()
    layers = ({band: cube[band].values[step] for band in bands} for step in range(len(days)))
    return [
        Chip(
            day,
            pictures.outlined(pictures.landscape(layer), geobox, [shape], palette.YELLOW, CHIP_WIDTH),
            scenes[day],
        )
        for day, layer in zip(days, layers)
    ]
