"""The commands around getting imagery: fetch, coverage and check-catalogue."""

from argparse import ArgumentParser

from grazing_core.commands.base import Commands


def register(commands: Commands) -> None:
    fetch = commands.add("fetch", "workflows.fetch.verb:fetch", "download imagery for the fields or the area")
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
    fetch.add_argument("--samples", metavar="FILE", help="fetch around these points or polygons instead")
    fetch.add_argument("--orbit", choices=("ascending", "descending"), help="only these radar passes")
    fetch.add_argument(
        "--dry-run", action="store_true", help="search and give the size, but download nothing"
    )

    coverage = commands.add("coverage", "workflows.fetch.coverage:coverage", "count each field's clear dates")
    coverage.add_argument("--year", type=int, help="default: the latest")

    check = commands.add(
        "check-catalogue",
        "workflows.fetch.check:check_catalogue",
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
