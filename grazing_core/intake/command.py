"""The commands that bring data into a project and look after it."""

from argparse import ArgumentParser

from grazing_core.commands import Commands


def register(commands: Commands) -> None:
    _init(commands.add("init", "init", "start a project, or replace its fields or area"))
    _import(commands.add("import", "import_data", "add imagery, elevation or series"))
    _label(commands.add("label", "label", "add labels or dated events"))
    _fetching(commands)
    _upkeep(commands)


def _init(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--fields", metavar="FILE", help="boundaries: a vector file, or a table with WKT or coordinates")
    add("--area", metavar="FILE", help="an area to cover whole, with or without fields")
    _id_column(parser)
    add("--crs", help="the coordinate reference system, where the file lacks it, as in EPSG:3006")
    add("--layer", metavar="NAME", help="the layer or sheet that holds the fields, or else the area")
    add("--season", metavar="MM-DD", nargs=2, help="first and last day (default: 04-01 10-31 in the north)")
    add("--allow-moved", action="store_true", help="let ids take their series and labels to other land")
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
    add("--replace", action="store_true", help="in place of all earlier labels, or all earlier events")
    _table_options(parser)


def _table_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would be added or overwritten, and stop"
    )
    _id_column(parser)
    parser.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2024")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def _id_column(parser: ArgumentParser) -> None:
    purpose = "the column or columns that identify a field"
    parser.add_argument(
        "--id-column", dest="id_columns", metavar="NAME", nargs="+", action="extend", help=purpose
    )


def _fetching(commands: Commands) -> None:
    fetch = commands.add("fetch", "fetch", "download imagery for the fields or the area")
    fetch.add_argument(
        "--years", type=int, nargs="+", required=True, metavar="Y", help="whole calendar years"
    )
    _add_catalogue(fetch)
    fetch.add_argument(
        "--sensors",
        nargs="+",
        choices=("optical", "radar", "elevation"),
        help="default: all that the catalogue has; verdicts and pasture types need only optical",
    )
    fetch.add_argument("--resolution", type=int, metavar="METRES", help="pixel size, 10 to 200 (default: 10)")
    fetch.add_argument(
        "--keep",
        choices=("imagery", "series"),
        help="all pixels, or only the fields' series (default: as last chosen; series from 5,000 fields on)",
    )
    fetch.add_argument("--samples", metavar="FILE", help="fetch around these points or polygons instead")
    fetch.add_argument("--orbit", choices=("ascending", "descending"), help="only these radar passes")
    fetch.add_argument(
        "--dry-run", action="store_true", help="search and give the size, but download nothing"
    )

    coverage = commands.add("coverage", "coverage", "count each field's clear dates")
    coverage.add_argument("--year", type=int, help="default: the latest")

    check = commands.add(
        "check-catalogue",
        "check_catalogue",
        "read a few pixels from a catalogue and check their values",
        project=False,
    )
    _add_catalogue(check)
    check.add_argument("--at", type=float, nargs=2, metavar=("LON", "LAT"), help="a spot with green grass")
    check.add_argument("--year", type=int, help="default: last year")


def _add_catalogue(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--provider",
        metavar="NAME",
        help="planetary-computer (default), earth-search or digital-earth-australia",
    )
    parser.add_argument("--stac-url", metavar="URL", help="any STAC API laid out like one of the providers")


def _upkeep(commands: Commands) -> None:
    commands.add("history", "history", "list what was supplied, trained and taken back")
    commands.add("undo", "undo", "take back a change, or an earlier undo").add_argument(
        "id",
        metavar="ID",
        type=int,
        nargs="?",
        default=None,
        help="its number in the history (default: the latest that stands)",
    )
    commands.add(
        "forget", "forget", "delete for good what a change brought, once it is taken back"
    ).add_argument("id", metavar="ID", type=int, help="its number in the history")
    commands.add("repair", "repair", "check a project, and set aside what is damaged")
