"""The command that gives verdicts."""

from grazing_core.commands.base import Commands


def register(commands: Commands) -> None:
    parser = commands.add("detect", "workflows.detect.verb:detect", "judge every field and season")
    parser.add_argument("--year", type=int, help="the season to judge (default: every season that has data)")
    parser.add_argument(
        "--as-of",
        metavar="DATE",
        help="rank a season in progress on what was seen up to this day (YYYY-MM-DD)",
    )
    parser.add_argument(
        "--require",
        choices=("activity", "grazing"),
        help="what a field must show: grazing or mowing, or grazing itself "
        "(default: as last time, or activity)",
    )
    parser.add_argument(
        "--prevalence",
        metavar="P",
        help="the share of fields expected to be unused, as 5%% or 0.05 (default: as last time, or 5%%)",
    )
