"""Writes a table in the format that its file name asks for. Users' text stays text in each."""

import codecs
import io
import re
import sqlite3
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, ElementTree, SubElement

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import shapely
import xlsxwriter

from grazing_core.errors import InputError
from grazing_core.exports.styles import Colouring, add_qgis_style
from grazing_core.ui.views import palette
from grazing_core.wording import counted

EXCEL_ROWS = 1_048_575
EXCEL_CHARACTERS = 32_767
VECTOR_SUFFIXES = (".gpkg", ".geojson", ".kml", ".gpx")
SUFFIXES = (".csv", ".xlsx", ".parquet", *VECTOR_SUFFIXES)

# What a spreadsheet would run, with any apostrophes before it, unless it is a plain number.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"[+-]?\d+(?:\.\d+)?"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def fitted_to_excel(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """With text cut to what a cell holds. The writer would drop the rest of the row after a longer one."""
    for name, cells in frame.select_dtypes(["object", "string"]).items():
        if (long := cells.astype("str").str.len() > EXCEL_CHARACTERS).any():
            frame = frame.copy(deep=False)
            frame[name] = cells.mask(long, cells[long].astype("str").str[: EXCEL_CHARACTERS - 1] + "…")
            notes.append(
                f"Excel holds {EXCEL_CHARACTERS:,} characters in a cell, so {counted(long.sum(), 'cell')} of "
                f"{name!r} had to be cut short. Export as .csv or .gpkg for the whole text."
            )
    return frame


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    flat = _flat(frame)
    for name in flat.select_dtypes(["object", "string", "category"]):
        flat[name] = _disarmed(flat[name])
    for name in flat.select_dtypes("datetime"):
        if _whole_days(flat[name]):
            flat[name] = flat[name].astype("date32[pyarrow]")
    flat.columns = _disarmed(flat.columns.to_series())
    texts = [flat.columns.to_series(), *(cells for _, cells in flat.select_dtypes("string").items())]
    with path.open("wb") as file:
        # Without the mark Excel garbles accents. Plain text goes without, since some programs trip over it.
        if not all(cells.str.isascii().all() for cells in map(pd.Series.dropna, texts)):
            file.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(pa.Table.from_pandas(flat, preserve_index=False), file)


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) > EXCEL_ROWS:
        raise InputError(
            f"{len(frame):,} rows are more than Excel holds. Export as .csv or .parquet instead."
        )
    options = {"default_date_format": "yyyy-mm-dd", "remove_timezone": True, "nan_inf_to_errors": True}
    # On a full disk a zip file fails again as it is collected, with a traceback, so it is made in memory.
    content = io.BytesIO()
    with TemporaryDirectory() as rows:
        try:
            with xlsxwriter.Workbook(content, {**options, "constant_memory": True, "tmpdir": rows}) as book:
                _fill_sheet(book, _flat(frame))
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error
    path.write_bytes(content.getbuffer())


def _fill_sheet(book: xlsxwriter.Workbook, flat: pd.DataFrame) -> None:
    sheet = book.add_worksheet()
    sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
    sheet.write_row(0, 0, list(flat), book.add_format({"bold": True}))
    for row, cells in enumerate(flat.astype(object).where(flat.notna(), None).to_numpy().tolist(), start=1):
        sheet.write_row(row, 0, cells)
    sheet.freeze_panes(1, 0)
    for column, (name, values) in enumerate(flat.items()):
        sheet.set_column(column, column, max(len(str(name)) + 2, 14))
        if values.dtype == "category" and values.isna().all() and len(flat):
            choices = {"validate": "list", "source": list(values.cat.categories)}
            sheet.data_validation(1, column, len(flat), column, choices)


def _write_vector(frame: gpd.GeoDataFrame, path: Path) -> None:
    import pyogrio.errors

    # A GeoPackage keeps these two names for itself, and ignores letter case.
    taken, names = {"fid", "geom"}, []
    for name in map(str, frame.columns):
        while name.lower() in taken:
            name += "_original"
        taken.add(name.lower())
        names.append(name)
    plain = frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str")).set_axis(names, axis=1)
    try:
        plain.to_file(path, layer=re.sub(r"^gpkg", "layer", path.stem))
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(f"{path.name} could not be written ({error})") from error


def _write_kml(frame: gpd.GeoDataFrame, path: Path, colouring: Colouring | None) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    SubElement(document, "name").text = path.stem
    colours = colouring.of_rows(frame) if colouring else [palette.BLUE] * len(frame)
    for colour in dict.fromkeys(colours):
        style = SubElement(document, "Style", id=f"c{colour[1:]}")
        for part, alpha in (("IconStyle", "ff"), ("LineStyle", "ff"), ("PolyStyle", "80")):
            SubElement(SubElement(style, part), "color").text = alpha + bytes.fromhex(colour[1:7])[::-1].hex()
    for (title, cells), shape, colour in zip(_described(frame), frame.geometry, colours):
        placemark = SubElement(document, "Placemark")
        SubElement(placemark, "name").text = _without_markup(title)
        SubElement(placemark, "styleUrl").text = f"#c{colour[1:]}"
        data = SubElement(placemark, "ExtendedData")
        for name, value in cells.items():
            SubElement(SubElement(data, "Data", name=_without_markup(name)), "value").text = _without_markup(
                value
            )
        if shape:
            _add_kml_shape(placemark, shape)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _write_gpx(frame: gpd.GeoDataFrame, path: Path) -> None:
    root = Element("gpx", xmlns="http://www.topografix.com/GPX/1/1", version="1.1", creator="Grazing Monitor")
    for (title, cells), point in zip(_described(frame), frame.representative_point()):
        if point:
            waypoint = SubElement(root, "wpt", lat=f"{point.y:.6f}", lon=f"{point.x:.6f}")
            SubElement(waypoint, "name").text = title
            # A handheld shows only the first lines.
            filled = (f"{name}: {value.removesuffix('.')}" for name, value in cells.items() if value)
            SubElement(waypoint, "desc").text = "; ".join(filled)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def write(frame: pd.DataFrame, path: Path, suffix: str, colouring: Colouring | None) -> None:
    if suffix == ".kml":
        _write_kml(frame, path, colouring)
        return
    _WRITERS[suffix](frame, path)
    if suffix == ".gpkg":
        try:
            add_qgis_style(path, frame, colouring)
        except sqlite3.OperationalError as error:
            raise OSError(f"{path.name} could not be written ({error})") from error


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".csv": _write_csv,
    ".xlsx": _write_excel,
    ".parquet": lambda frame, path: frame.to_parquet(path, index=False),
    ".gpkg": _write_vector,
    ".geojson": _write_vector,
    ".gpx": _write_gpx,
}


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """Without geometry, but with a point inside it, so that the place can still be found."""
    flat = pd.DataFrame(frame).drop(columns="geometry", errors="ignore")
    if "geometry" in frame and not {"longitude", "latitude"} & {str(name).lower() for name in frame}:
        inside = frame.representative_point()
        flat = flat.assign(longitude=inside.x.round(6), latitude=inside.y.round(6))
    return flat


def _disarmed(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    risky = text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)
    return text.mask(risky, "'" + text[risky])


def _whole_days(times: pd.Series) -> bool:
    return bool((times.isna() | (times == times.dt.normalize())).all())


def _described(frame: pd.DataFrame) -> list[tuple[str, dict[str, str]]]:
    """Each row's title, and its cells as text that XML can hold."""
    cells = pd.DataFrame(frame).drop(columns="geometry")
    decimals = cells.select_dtypes("floating").columns
    cells = cells.astype(dict.fromkeys(decimals, "float64")).round(dict.fromkeys(decimals, 4))
    title = next((name for name in ("field_id", "unit_id") if name in cells), cells.columns[0])
    names = [_NOT_XML.sub(" ", str(name)) for name in cells]
    rows = [
        {name: _NOT_XML.sub(" ", value) for name, value in zip(names, row) if isinstance(value, str)}
        for row in cells.astype("str").to_numpy().tolist()
    ]
    return [(row.get(title, ""), row) for row in rows]


def _without_markup(text: str) -> str:
    # Globe viewers show these values as HTML, so an opening tag is broken with an invisible joiner.
    return re.sub(r"<(?=[A-Za-z/!?])", "<\u2060", text)


def _add_kml_shape(parent: Element, shape: shapely.Geometry) -> None:
    def add_coordinates(element: Element, line: shapely.Geometry) -> None:
        SubElement(element, "coordinates").text = " ".join(f"{x:.7f},{y:.7f}" for x, y, *_ in line.coords)

    if hasattr(shape, "geoms"):
        group = SubElement(parent, "MultiGeometry")
        for part in shape.geoms:
            _add_kml_shape(group, part)
    elif shape.geom_type == "Polygon":
        polygon = SubElement(parent, "Polygon")
        for side, ring in [("outer", shape.exterior), *(("inner", hole) for hole in shape.interiors)]:
            add_coordinates(SubElement(SubElement(polygon, f"{side}BoundaryIs"), "LinearRing"), ring)
    else:
        add_coordinates(SubElement(parent, shape.geom_type), shape)
