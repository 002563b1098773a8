"""What a user should know about the scenes that a catalogue offered, and about those that it lost."""

from collections.abc import Iterator, Sequence
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from grazing_core.imagery.bands import OPTICAL
from grazing_core.seasons import Season
from grazing_core.sources.stac.catalogue import Catalogue, SearchResult
from grazing_core.sources.stac.providers import SENSOR_TITLES
from grazing_core.sources.stac.scenes import Scene

# Cloudy passes count, and one satellite alone passes every ten days, so this is a hole in the catalogue.
LONG_GAP_DAYS = 45


def examples(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def catalogue_notes(catalogue: Catalogue, found: dict[str, SearchResult]) -> Iterator[str]:
    for sensor, result in found.items():
        title = SENSOR_TITLES[sensor]
        if not result.scenes:
            where = " for this place" if sensor in catalogue.collections else ""
            yield f"{catalogue.title} has no {title} data{where}, so none was fetched."
        if result.unusable:
            yield (
                f"Some {title} items were left out because they lack a date, a footprint, their main bands "
                f"or a cloud mask: {examples(result.unusable)}."
            )
    optical, radar = (found[sensor].scenes if sensor in found else [] for sensor in ("optical", "radar"))
    if lacking := [band for band in OPTICAL if any(band not in scene.bands for scene in optical)]:
        yield f"Scenes in this catalogue lack {', '.join(lacking)}. Analyses use the bands that there are."
    if {"ascending", "descending"} <= {scene.orbit for scene in radar}:
        yield (
            "The radar has ascending and descending passes, which see slopes differently. "
            "No image mixes them, but the series has both. In hilly country, choose one with --orbit."
        )


def coverage_notes(
    scenes: Sequence[Scene], shapes: gpd.GeoSeries, years: Sequence[int], season: Season
) -> Iterator[str]:
    """Holes in the optical record, in time and in space."""
    days = pd.DatetimeIndex(sorted({scene.day for scene in scenes}))
    for year in years:
        first, last = season.bounds(year)
        last = min(last, pd.Timestamp(date.today()))
        if season.crosses_new_year and year + 1 not in years:
            last = min(last, pd.Timestamp(f"{year}-12-31"))
            if year < date.today().year:
                yield f"The {season.name(year)} season runs into {year + 1}. Fetch that too, to judge it."
        if year not in days.year:
            yield f"Coverage gap: the catalogue has no Sentinel-2 scene here in {year}. Try another provider."
        elif first < last:
            marks = days[(days >= first) & (days <= last)].union(pd.DatetimeIndex([first, last]))
            longest = int(np.argmax(np.diff(marks)))
            start, end = marks[longest], marks[longest + 1]
            if (end - start).days > LONG_GAP_DAYS:
                yield (
                    f"Coverage gap in {season.name(year)}: the catalogue has no Sentinel-2 scene here "
                    f"between {start:%Y-%m-%d} and {end:%Y-%m-%d}, and no verdict is given across a long "
                    "gap. Fetching the same year from another provider adds only the missing dates."
                )
    covered = shapely.union_all(list({scene.footprint for scene in scenes}))
    shapely.prepare(covered)
    if outside := int((~shapely.intersects(covered, shapes.to_numpy())).sum()):
        yield f"{outside:,} of {len(shapes):,} shapes lie outside every scene found, and get no imagery."


def series_only_notes(by_default: bool, with_elevation: bool, has_area: bool) -> Iterator[str]:
    yield (
        f"{'This project keeps' if by_default else 'This and later fetches keep'} only the fields' series, "
        "with their spread. A field's pictures are fetched when it is opened, reviewed or reported. "
        "To store all of the imagery, give --keep imagery."
    )
    if with_elevation:
        yield "Elevation is left out, since only a grass map of pixels uses it."
    if has_area:
        yield "The area is left out. Its pasture types and grass map need --keep imagery."


def offset_notes(remarks: dict[str, list[str]]) -> list[str]:
    return [f"{len(ids):,} of the scenes {remark}: {examples(ids)}." for remark, ids in remarks.items()]


def loss_notes(days: dict[str, str], bands: dict[str, str]) -> Iterator[str]:
    """Both give the reason for each thing that is lost."""
    if days:
        yield (
            f"The provider cannot deliver all of {examples(list(days))}: {next(iter(days.values()))}. "
            "No other scene makes up for that. Another provider may have it."
        )
    if bands:
        yield (
            f"The provider cannot deliver {examples(list(bands))}: {next(iter(bands.values()))}. "
            "The other bands were stored."
        )


def failure_message(failures: dict[str, str], stopped_early: bool, notes: Sequence[str]) -> str:
    """`failures` gives the reason for each sensor and day that could not be read."""
    lines = [f"The fetch is incomplete. Reading failed for {examples(list(failures))}:"]
    lines += [f"- {reason}" for reason in list(failures.values())[:3]]
    if stopped_early:
        lines.append("The service kept failing, so later dates were not tried.")
    lines.append(
        "Nothing was stored for those dates, and all that could be read is kept. "
        "Fetch again to get what is missing, or try another provider."
    )
    if any(name.startswith(SENSOR_TITLES["radar"]) for name in failures):
        lines.append("To go on without radar, give --sensors optical.")
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
