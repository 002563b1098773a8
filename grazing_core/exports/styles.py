"""How exported shapes are coloured: in KML, and in the style that QGIS reads from a GeoPackage."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import geopandas as gpd
import pandas as pd

from grazing_core.inspection.views.figures import PART_COLOURS
from grazing_core.ui.views import palette

# The first of these columns that a table has decides its colours.
_COLOURED_BY = {
    "selected_by": PART_COLOURS,
    "result": palette.RESULT,
    "status": palette.STATUS,
    "event": palette.EVENT,
    "label": palette.LABEL,
}
_OPACITY = 180
# The table as QGIS makes it when a style is saved in a GeoPackage.
_STYLES_TABLE = """CREATE TABLE layer_styles (id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
f_table_catalog TEXT(256), f_table_schema TEXT(256), f_table_name TEXT(256), f_geometry_column TEXT(256),
styleName TEXT(30), styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN, description TEXT, owner TEXT(30),
ui TEXT(30), update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')))"""


@dataclass(frozen=True)
class Colouring:
    """The colour of each value of a column. Other values are grey."""

    column: str
    colours: dict[object, str]

    def of_rows(self, frame: pd.DataFrame) -> list[str]:
        return frame[self.column].astype(object).map(self.colours).fillna(palette.GREY).tolist()


def colouring(result: pd.DataFrame) -> Colouring | None:
    """For a result without the user's columns, which may have any name."""
    for column, colours in _COLOURED_BY.items():
        if column in result and result[column].isin(colours).any():
            return Colouring(column, dict(colours.items()))
    return None


def add_qgis_style(path: Path, frame: gpd.GeoDataFrame, colours: Colouring | None) -> None:
    """Make it the default style of the GeoPackage's one layer."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(_STYLES_TABLE)
        database.execute(
            "INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, "
            "styleName, styleQML, styleSLD, useAsDefault, description, owner) "
            "SELECT '', '', table_name, column_name, 'Grazing Monitor', ?, '', 1, '', '' "
            "FROM gpkg_geometry_columns",
            [_qml(colours, are_points=bool(frame.geom_type.dropna().str.endswith("Point").all()))],
        )
        database.execute(
            "INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id) "
            "VALUES ('layer_styles', 'attributes', 'layer_styles', 0)"
        )


def _qml(colours: Colouring | None, *, are_points: bool) -> str:
    root = Element("qgis", version="3.28.0", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol" if colours else "singleSymbol")
    classes: dict[object, str] = {"": palette.BLUE}
    if colours:
        # To QGIS, the empty value stands for all others.
        classes, categories = colours.colours | {"": palette.GREY}, SubElement(renderer, "categories")
        renderer.set("attr", colours.column)
        for number, value in enumerate(map(str, classes)):
            SubElement(categories, "category", value=value, label=value, symbol=str(number), render="true")
    symbols = SubElement(renderer, "symbols")
    kind, layer_class = ("marker", "SimpleMarker") if are_points else ("fill", "SimpleFill")
    for number, colour in enumerate(classes.values()):
        symbol = SubElement(symbols, "symbol", name=str(number), type=kind, alpha="1")
        options = SubElement(SubElement(symbol, "layer", {"class": layer_class}), "Option", type="Map")
        for name, opacity in (("color", _OPACITY), ("outline_color", 255)):
            channels = ",".join(map(str, palette.rgba(colour, opacity)))
            SubElement(options, "Option", name=name, type="QString", value=channels)
    return tostring(root, encoding="unicode")
