"""The commands that bring files in: init, import and label."""

from argparse import ArgumentParser

from grazing_core.commands.base import Commands


def register(commands: Commands) -> None:
    _init(
        commands.add("init", "workflows.ingest.verbs:init", "start a project, or replace its fields or area")
    )
    _import(commands.add("import", "workflows.ingest.verbs:import_data", "add imagery, elevation or series"))
    _label(commands.add("label", "workflows.ingest.verbs:label", "add labels or dated events"))


def _init(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--fields", metavar="FILE", help="boundaries: a vector file, or a table with WKT or coordinates")
    add("--area", metavar="FILE", help="an area to cover whole, with or without fields")
    _id_column(parser)
    add("--crs", help="the coordinate reference system, where the file lacks it, as in EPSG:3006")
    add("--layer", metavar="NAME", help="the layer or sheet that holds the fields")
    add("--season", metavar="MM-DD", nargs=2, help="first and last day (default: 04-01 10-31 in the north)")
    add("--simulated", action="store_true", help="mark a new project's data as made up, on every page")


def _import(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", help="cubes, folders of dated GeoTIFFs, a DEM or series tables")
    add("--bands", metavar="BAND", nargs="+", help="names for unnamed bands, in order, as in B04 B08 SCL")
    add("--scale", type=float, help="the factor to reflectance (default: from the tags or the values)")
    add("--offset", type=float, help="1000 to remove ESA's offset, or 0 (default: from the values)")
    add("--crs", help="the coordinate reference system, where the file lacks it")
    _table_options(parser)


def _label(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a table of field_id, year, label; or of field_id, event, start, end")
    add(
        "--map", dest="mapping", metavar="WORD=LABEL", nargs="+", action="extend", help="what your words mean"
    )
    add("--label-column", metavar="NAME", help="the column that holds the label")
    add("--year", type=int, help="the season, where the table has no year")
    add("--replace", action="store_true", help="forget the earlier labels, or the earlier events")
    _table_options(parser)


def _table_options(parser: ArgumentParser) -> None:
    _id_column(parser)
    parser.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2024")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def _id_column(parser: ArgumentParser) -> None:
    purpose = "the column or columns that identify a field"
    parser.add_argument(
        "--id-column", dest="id_columns", metavar="NAME", nargs="+", action="extend", help=purpose
    )
