"""The layers of vector files, read by GDAL, which is kept from following links."""

import html
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyogrio
from pyogrio.errors import CRSError, DataLayerError, DataSourceError

from grazing_core.errors import InputError
from grazing_core.sources import limits
from grazing_core.sources.encodings import WESTERN, encoding_of, require_certain_ids
from grazing_core.sources.notices import Log, SeveralTables
from grazing_core.sources.tables.cells import LARGEST_EXACT_FLOAT
from grazing_core.sources.tables.columns import ID_NAMES, find_column
from grazing_core.sources.tables.layout import column_names
from grazing_core.sources.vectors.features import Features
from grazing_core.sources.vectors.geometry import parse_crs
from grazing_core.wording import listed

# Only drivers that hold their data themselves, each with the options that keep ids as they were written.
DRIVER_OPTIONS: dict[str, dict[str, str]] = {
    "ESRI Shapefile": {"ADJUST_TYPE": "YES"},
    "GeoJSON": {"DATE_AS_STRING": "YES"},
    "GML": {"WRITE_GFS": "NO", "DOWNLOAD_SCHEMA": "NO"},
    **{name: {} for name in ("GPKG", "GeoJSONSeq", "ESRIJSON", "TopoJSON", "KML", "LIBKML")},
    **{name: {} for name in ("FlatGeobuf", "OpenFileGDB", "MapInfo File", "GPX")},
}
GDAL_SETTINGS = {
    **limits.GDAL_OFFLINE,
    "GML_FIELDTYPES": "ALWAYS_STRING",
    "GML_DOWNLOAD_SCHEMA": "NO",
}
POINTERS_TO_OTHER_DATA = (
    b"<ogrvrtdatasource",
    b"<ogrwfsdatasource",
    b"wfs_capabilities",
    b"gdal_streamed_alg",
)
KML_STYLING = (
    "timestamp",
    "begin",
    "end",
    "altitudeMode",
    "tessellate",
    "extrude",
    "visibility",
    "drawOrder",
    "icon",
)

_gdal_settings_lock = threading.Lock()


@dataclass(frozen=True)
class _Layer:
    path: Path
    name: str
    info: dict[str, Any]

    @property
    def is_kml(self) -> bool:
        return self.info["driver"] in ("KML", "LIBKML")

    @property
    def may_hold_polygons(self) -> bool:
        return not any(kind in self.info["geometry_type"] for kind in ("Point", "LineString"))


def read_features(files: list[Path], layer: str | None, id_columns: Sequence[str], log: Log) -> Features:
    """The named layer, or the layers of polygons as one table, indexed from 1."""
    with _confined_gdal():
        chosen = _choose(_layers(files), layer, log)
        shapes = sum(max(each.info["features"], 0) for each in chosen)
        limits.check(shapes, limits.SHAPES, "It holds {} shapes", "Split it by region.")
        read = [_read_layer(each, id_columns, log) for each in chosen]
    if len({features.crs for features in read}) > 1:
        raise SeveralTables("Its layers differ in coordinate reference system (CRS).")
    table = pd.concat(_with_years([features.table for features in read], chosen), ignore_index=True)
    return Features(table.set_axis(range(1, len(table) + 1)), read[0].crs)


def names_of_layers(files: list[Path]) -> list[str]:
    with _confined_gdal():
        return [layer.name for layer in _layers(files)]


def _layers(files: list[Path]) -> list[_Layer]:
    if not (layers := [layer for file in files for layer in _describe(file)]):
        raise InputError("It holds no shapes. Export the fields again, with their geometry.")
    return layers


def _with_years(frames: list[pd.DataFrame], layers: list[_Layer]) -> list[pd.DataFrame]:
    """Layers named after different years hold each year's boundaries."""
    years = [re.findall(r"(?<!\d)20\d\d(?!\d)", layer.name) for layer in layers]
    if any(len(found) != 1 for found in years) or len({found[0] for found in years}) == 1:
        return frames
    return [frame.assign(boundary_year=int(found[0])) for frame, found in zip(frames, years)]


@contextmanager
def _confined_gdal() -> Iterator[None]:
    with _gdal_settings_lock, warnings.catch_warnings():
        # GDAL's remarks on what it mends or skips mean nothing to a user; the shapes are checked afterwards.
        warnings.filterwarnings("ignore", module="pyogrio")
        before = {name: pyogrio.get_gdal_config_option(name) for name in GDAL_SETTINGS}
        pyogrio.set_gdal_config_options(GDAL_SETTINGS)
        try:
            yield
        except (DataSourceError, DataLayerError, CRSError, UnicodeDecodeError) as error:
            # GDAL's own words name its settings and whole paths, and help nobody here.
            raise InputError(
                "It cannot be read: it is damaged, or not of the kind that its name says. Export it again."
            ) from error
        finally:
            pyogrio.set_gdal_config_options(before)


def _require_index(shapefile: Path) -> None:
    if not any(shapefile.with_suffix(suffix).exists() for suffix in (".shx", ".SHX")):
        raise InputError(
            f"A shapefile comes in several files, and {shapefile.stem}.shx is missing. "
            "Give the .shp together with its .shx, .dbf and .prj, or all of them in one zip file."
        )


def _describe(path: Path) -> list[_Layer]:
    refusal = InputError(
        "It only points to other files or servers, which are not followed. Export the data itself."
    )
    if path.suffix.lower() == ".shp":
        _require_index(path)
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(65_536).lower()
        if any(pointer in head for pointer in POINTERS_TO_OTHER_DATA):
            raise refusal
    layers = []
    for name, geometry_type in pyogrio.list_layers(path):
        if geometry_type is not None:
            info = pyogrio.read_info(path, layer=name)
            if info["driver"] not in DRIVER_OPTIONS:
                raise refusal
            if info["features"]:
                layers.append(_Layer(path, name, info))
    return layers


def _choose(layers: list[_Layer], wanted: str | None, log: Log) -> list[_Layer]:
    """The named layer; or the layers of polygons, if they are parts of one table."""
    names = [layer.name for layer in layers]
    if wanted is not None:
        if wanted not in names:
            raise InputError(f"It has no layer {wanted!r}. Choose --layer from {listed(names, 20)}.")
        return [layer for layer in layers if layer.name == wanted]
    chosen = [layer for layer in layers if layer.may_hold_polygons] or layers
    if len({() if layer.is_kml else tuple(layer.info["fields"]) for layer in chosen}) > 1:
        raise SeveralTables(f"It holds several layers: {listed(names, 20)}.")
    if len(layers) > 1:
        log.note(
            f"Read {listed([layer.name for layer in chosen])} of its {len(layers)} layers (see --layer)."
        )
    return chosen


def _read_layer(layer: _Layer, id_columns: Sequence[str], log: Log) -> Features:
    options = {"layer": layer.name, **DRIVER_OPTIONS[layer.info["driver"]]}
    # dBase cuts long text by bytes, even inside a letter, which would make the whole file unreadable.
    # And GDAL gives UTF-8 only where it knows the code page.
    bytewise = layer.info["driver"] == "ESRI Shapefile" and (
        _declares_utf8(layer.path) or layer.info["encoding"] != "UTF-8"
    )
    meta, numbers, shapes, values = pyogrio.raw.read(
        layer.path, return_fids=True, force_2d=True, encoding="latin1" if bytewise else None, **options
    )
    table = pd.DataFrame(dict(zip(column_names(list(meta["fields"])), values)), index=range(len(numbers)))
    if bytewise:
        table = _decoded(table, layer.path, id_columns, log)
    for name, stored in zip(table, meta["dtypes"]):
        # Integers with gaps arrive as floats, which would round long ids.
        if stored.startswith("int") and table[name].dtype.kind == "f":
            exact = (table[name].abs() >= LARGEST_EXACT_FLOAT).any()
            table[name] = _exact_integers(layer, name, options) if exact else table[name].astype("Int64")
    # GDAL holds a table's primary key apart from its columns. It is an id if it is named like one.
    if (key := layer.info["fid_column"]) and key not in table and find_column([key], *id_columns, *ID_NAMES):
        table[key] = numbers
    if layer.is_kml:
        table = table.drop(columns=list(KML_STYLING), errors="ignore").dropna(axis=1, how="all")
        table = _with_described_columns(table)
    table = table.rename(columns={"geometry": "geometry (2)"})
    return Features(table.assign(geometry=shapes), parse_crs(meta["crs"]) if meta["crs"] else None)


def _decoded(table: pd.DataFrame, shapefile: Path, id_columns: Sequence[str], log: Log) -> pd.DataFrame:
    """A shapefile's text, from a character for each byte."""
    stored = {name: table[name].str.encode("latin1") for name in table.select_dtypes("str")}
    encoding = "utf-8"
    if not _declares_utf8(shapefile):
        accented = (cells[~table[name].str.isascii()].dropna().unique() for name, cells in stored.items())
        encoding = encoding_of(b"\n".join([*table.columns.str.encode("latin1"), *chain(*accented)]))
    decoded = table.assign(**{name: cells.str.decode(encoding, "replace") for name, cells in stored.items()})
    decoded.columns = table.columns.str.encode("latin1").str.decode(encoding, "replace")
    if encoding == WESTERN:
        side_file = f"a text file named {shapefile.with_suffix('.cpg').name} beside it"
        require_certain_ids(decoded, id_columns, f"Which is it? Save that number in {side_file}.")
        log.note(
            f"Its text was read as Western European. If that is wrong, give the code page in {side_file}."
        )
    return decoded


def _declares_utf8(shapefile: Path) -> bool:
    return any(
        side.is_file() and b"UTF" in side.read_bytes().upper()
        for side in map(shapefile.with_suffix, (".cpg", ".CPG"))
    )


def _with_described_columns(table: pd.DataFrame) -> pd.DataFrame:
    """ArcGIS saves a placemark's attributes only as an HTML table in its description."""
    if (column := find_column(table, "description")) is None:
        return table
    pairs = re.compile(r"<t[dh][^<>]*>([^<>]+)</t[dh]>\s*<td[^<>]*>([^<>]*)</td>", re.IGNORECASE)
    rows = [
        {html.unescape(name).strip(): html.unescape(cell) for name, cell in pairs.findall(str(text))}
        for text in table[column]
    ]
    limits.check(
        len(set().union(*rows)),
        limits.TABLE_COLUMNS // 100,
        "Its descriptions hold {} attributes",
        "Export fewer.",
    )
    described = pd.DataFrame(rows, index=table.index).drop(columns=list(table), errors="ignore")
    return table.drop(columns=column).join(described) if described.shape[1] else table


def _exact_integers(layer: _Layer, column: str, options: dict[str, str]) -> pd.Series:
    _, table = pyogrio.read_arrow(layer.path, columns=[column], read_geometry=False, **options)
    return table[column].to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
