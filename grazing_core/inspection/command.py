"""The commands of an inspection season: simulate, review, plan, plans, report and outcomes."""

from collections.abc import Callable

from grazing_core.commands import Commands


def register(commands: Commands) -> None:
    _simulate(commands)
    _review(commands)
    _plan(commands)
    commands.add("plans", "plans", "list the issued plans")
    _report(commands)
    _outcomes(commands)


def _simulate(commands: Commands) -> None:
    purpose = "see what a budget of visits would find"
    add = commands.add("simulate", "simulate", purpose, project=False).add_argument
    add("project", metavar="PROJECT", nargs="?", help="use this project's fields instead of two recalls")
    add("--visit", metavar="P", help="share of sites to visit, as 4%% or 0.04 (default: 4%%)")
    add("--sites", metavar="N", type=int, help="default: 10000, or the project's fields")
    add("--prevalence", metavar="P", help="share of finds (default: 5%%, or a project's mean chance)")
    add("--recall-grazed", metavar="R", help="share of grazed sites that are not flagged (default: 0.90)")
    add("--recall-ungrazed", metavar="R", help="share of ungrazed sites that are flagged (default: 0.69)")
    add("--paper-precision", metavar="P", help="also print the paper's arithmetic, which uses 0.86")
    _scope(add)


def _scope(add: Callable[..., object]) -> None:
    add("--year", type=int, help="default: the latest season")
    add("--eligible-column", metavar="NAME", help="the column that says which fields are eligible")
    add("--eligible", metavar="VALUE", nargs="+", action="extend", help="its values for eligible fields")


def _review(commands: Commands) -> None:
    add = commands.add("review", "review", "confirm or override a verdict").add_argument
    add("field_id", metavar="FIELD", help="the field's id")
    add("decision", metavar="DECISION", help="confirm, withdraw, or a status: ok, uncertain, suspect")
    add("--note", help="why; needed for an override")
    add("--by", dest="reviewer", metavar="NAME", help="who (default: your login name)")
    add("--year", type=int, help="default: the latest season")


def _plan(commands: Commands) -> None:
    add = commands.add("plan", "plan", "issue a visit list for a budget").add_argument
    add("--visit", metavar="P", help="share of sites to visit, as 4%% or 0.04, rounded up")
    add("--visits", metavar="N", type=int, help="number of visits, instead of a share")
    _scope(add)
    add("--holding-column", metavar="NAME", help="visit whole holdings, named in this column")
    add("--include", metavar="FIELD", nargs="+", action="extend", help="force these fields in")
    add("--exclude", metavar="FIELD", nargs="+", action="extend", help="force these fields out")
    add("--random-share", metavar="P", help="share of the visits drawn at random (default: 20%%)")
    add("--seed", type=int, help="for the random draw (default: derived from the data)")
    add("--prevalence", metavar="P", help="share of finds, for the forecast (default: the mean chance)")
    add("--cost-per-visit", metavar="AMOUNT", type=float, help="to get the cost per find")
    add("--afresh", action="store_true", help="call off the open visits of the season's earlier plans")
    add(
        "--dry-run", action="store_true", help="say how many fields and hectares it brings, and issue nothing"
    )


def _report(commands: Commands) -> None:
    add = commands.add("report", "report", "write the printable HTML report").add_argument
    add("--output", "-o", metavar="FILE", help="default: in the project's reports folder")
    add("--plan", dest="plan_id", metavar="ID", help="an earlier plan (default: the latest)")
    add("--field", dest="fields", metavar="FIELD", nargs="+", help="evidence sheets for these fields only")
    add("--holding", metavar="NAME", help="the farmer's report for this holding")
    add("--audit", action="store_true", help="the auditor's report")
    add("--year", type=int, help="default: the latest season")
    add("--only", choices=["pastures", "grassland"], help="the pasture types or the grass map alone")

    add = commands.add(
        "report-wording", "report_wording", "set the words of the farmer's report"
    ).add_argument
    add("file", metavar="FILE", nargs="?", help="the edited wording, in TOML")
    add("--output", "-o", metavar="FILE", help="write the wording in use here, to edit it")


def _outcomes(commands: Commands) -> None:
    purpose = "import a filled-in plan sheet, and show what the visits found"
    add = commands.add("outcomes", "outcomes", purpose).add_argument
    add("file", metavar="FILE", nargs="?", help="the exported plan with its outcome column filled in")
    add("--plan", dest="plan_id", metavar="ID", help="default: the plan that the sheet names, or the latest")
    add("--map", dest="mapping", metavar="WORD=OUTCOME", nargs="+", help="what your own words mean")
    add("--date-order", choices=["dmy", "mdy"], help="whether 01/07/2024 has the day or the month first")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
