"""Fields' pictures on clear days: from the project's imagery, or fetched where only series were kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.views.evidence import Chip
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.grids import window_over
from grazing_core.project.folder import Project
from grazing_core.ui.views import palette, pictures
from grazing_core.ui.views.backdrop import picture_bands

MOST_CHIPS = 8
CHIP_WIDTH = 150
NOT_FETCHED = "This project keeps only series, so the field's pictures are being fetched."
_MIN_CHIP_PIXELS = 30
# From a field's middle to its picture's edge, in widths of the field.
_REACH = 0.65


@dataclass(frozen=True)
class Strip:
    chips: list[Chip]
    true_colour: bool
    why_lacking: str = ""


def picture_strips(
    project: Project, fields: gpd.GeoDataFrame, clear: pd.DataFrame, year: int, count: int, fetch: bool
) -> Iterator[Strip]:
    """Up to `count` pictures of each field. `clear` has the `field_id` and `date` of its clear days."""
    imagery, days_of = project.imagery(), dict(list(clear.groupby("field_id")["date"]))
    days = [pd.DatetimeIndex(days_of.get(field_id, [])) for field_id in fields["field_id"]]
    as_series, wanted = imagery.fetched_dates("optical"), {}
    for row, shape in enumerate(fields.geometry if count and len(as_series) else ()):
        if shape and len(own := days[row].intersection(as_series)) and not imagery.shows(shape, own):
            wanted[row] = _spread_out(own, *project.season.bounds(year))
    if wanted:
        from grazing_core.intake.workflow.fetch.pictures import Pictures, Wish

        wishes = {row: Wish(fields.geometry.iloc[row], own) for row, own in wanted.items()}
        fetched, why = Pictures(project.root), NOT_FETCHED
        if fetch and (reason := fetched.fetch(list(wishes.values()), _REACH)):
            why = f"This project keeps only series, and pictures could not be fetched. {reason}"
    for row in range(len(fields)):
        if row in wanted:
            held = pd.DatetimeIndex(fetched.days_held(wishes[row]))
            is_whole = len(held) == len(wanted[row])
            yield Strip(*_chips(fetched.imagery, fields.iloc[[row]], held, count), "" if is_whole else why)
        else:
            yield Strip(*_chips(imagery, fields.iloc[[row]], days[row], count))


def _spread_out(days: pd.DatetimeIndex, start: pd.Timestamp, end: pd.Timestamp) -> list[date]:
    """The first clear day of each part of the season, then the second. Later dates change few of these."""
    part = (days - start).days * MOST_CHIPS // ((end - start).days + 1)
    turn = pd.Series(part).groupby(part).cumcount().to_numpy()
    return sorted(days[turn.argsort(kind="stable")[:MOST_CHIPS]].date)


def _chips(
    imagery: Imagery, field: gpd.GeoDataFrame, clear_days: pd.DatetimeIndex, count: int
) -> tuple[list[Chip], bool]:
    """Pictures spread over the clear days, and whether they are in true colour."""
    windows = imagery.home_windows(field) if count and len(clear_days) else []
    if not windows:
        return [], True
    home, shape = windows[0].geobox, windows[0].fields.geometry.iloc[0]
    reach = max(_REACH * max(home.shape), _MIN_CHIP_PIXELS / 2) * home.transform.a
    geobox = window_over(home, shape.envelope.centroid.buffer(reach).bounds)
    geobox = geobox.zoom_out(-(-geobox.width // CHIP_WIDTH))
    imagery = imagery.within(geobox)
    days, bands = imagery.dates().intersection(clear_days), picture_bands(imagery)
    if not bands or not len(days):
        return [], True
    days = days[np.unique(np.linspace(0, len(days) - 1, count).round().astype(int))]
    cube = imagery.read(geobox, bands=bands, start=days[0], end=days[-1]).sel(time=days)
    scenes, chips = imagery.scenes(), []
    for step, day in enumerate(days):
        rgba = pictures.landscape({band: cube[band].values[step] for band in bands})
        chips.append(
            Chip(day, pictures.outlined(rgba, geobox, [shape], palette.YELLOW, CHIP_WIDTH), scenes[day])
        )
    return chips, "NDVI" not in bands
