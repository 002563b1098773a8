"""Finding a column by any of its usual names, whatever its letter case and spacing."""

import re
from collections.abc import Iterable

from grazing_core.errors import InputError
from grazing_core.wording import listed

ID_NAMES = (
    *("field_id", "parcel_id", "plot_id", "paddock_id", "point_id", "sample_id", "polygon_id"),
    *("field", "parcel", "plot", "paddock", "id", "field_name", "paddock_name", "plot_name"),
)
DATE_NAMES = (
    *("date", "datetime", "time", "timestamp", "t", "acquisition_date", "image_date", "observation_date"),
    *("sensing_date", "datum", "fecha", "day", "system:time_start", "system:index", "image_id"),
    "interval_from",
)
YEAR_NAMES = ("year", "season", "season_year", "claim_year", "jahr", "jaar", "år", "année", "año")
LABEL_NAMES = ("label", "management", "activity", "class", "use", "land_use", "outcome", "status")
EVENT_NAMES = ("event", "event_type")
START_NAMES = ("start", "start_date", "date_start", "from", "date_from", "begin", "event_date", "date")
END_NAMES = ("end", "end_date", "date_end", "to", "date_to", "until", "stop", "finish")
GEOMETRY_NAMES = ("geometry", "wkt", "geom", "the_geom", "wkt_geom", "geometry_wkt", ".geo", "geojson", "wkb")
LONGITUDE_NAMES = ("longitude", "lon", "long", "lng")
LATITUDE_NAMES = ("latitude", "lat")
EASTING_NAMES = ("x", "easting", "east", "x_coord", "point_x")
NORTHING_NAMES = ("y", "northing", "north", "y_coord", "point_y")


def without_unit(name: object) -> str:
    """As from "Area (ha)" to "Area"."""
    return re.sub(r"(?<=\w)\s+[(\[].*[)\]]$", "", str(name))


def column_key(name: object) -> str:
    """The name without case, separators or a unit in brackets: "Field ID" and "field_id" agree."""
    return re.sub(r"[\W_]+", "", without_unit(name).casefold())


KNOWN_KEYS = frozenset(
    map(
        column_key,
        (
            *(*ID_NAMES, *DATE_NAMES, *YEAR_NAMES, *LABEL_NAMES, *EVENT_NAMES, *START_NAMES, *END_NAMES),
            *(*GEOMETRY_NAMES, *LONGITUDE_NAMES, *LATITUDE_NAMES, *EASTING_NAMES, *NORTHING_NAMES),
        ),
    )
)


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """The column that goes by the earliest of these names. `columns` may be a DataFrame."""
    present = list(columns)
    keys = [column_key(column) for column in present]
    for name in names:
        if name in present:
            return name
        if (key := column_key(name)) and key in keys:
            return present[keys.index(key)]
    return None


def require_column(columns: Iterable[str], what: str, *names: str) -> str:
    """Like `find_column`, with an error that says `what` was sought and which columns there are."""
    present = list(columns)
    if (found := find_column(present, *names)) is None:
        raise InputError(
            f"There is no column for {what}. One should be named {names[0]!r}; "
            f"the columns are {listed(present, 40)}."
        )
    return found
