"""`grazing simulate`: what a budget of visits would find, by each way of choosing them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from grazing_core.errors import InputError
from grazing_core.inspection.method import what_if
from grazing_core.inspection.method.what_if import Case, Flags
from grazing_core.result import Result
from grazing_core.shares import Share, parse_prevalence, parse_share, visit_count

if TYPE_CHECKING:
    from grazing_core.inspection.workflow.outlook import Outlook
    from grazing_core.project.folder import ProjectLike

MAX_SITES = 1_000_000_000


@dataclass(frozen=True)
class _Simulation:
    """`found` has each policy's expected finds, and `band` their 95% range where there is one."""

    case: Case
    found: dict[str, float]
    notes: list[str]
    band: dict[str, tuple[int, int]] = field(default_factory=dict)
    model: str | None = None
    validated_here: bool = False


def simulate(
    project: ProjectLike | None = None,
    *,
    visit: Share = "4%",
    sites: int | None = None,
    prevalence: Share | None = None,
    recall_grazed: Share | None = None,
    recall_ungrazed: Share | None = None,
    paper_precision: Share | None = None,
    year: int | None = None,
    eligible_column: str | None = None,
    eligible: Sequence[str] = (),
) -> Result:
    """Expected finds, and the lift over chance, for random, flagged and ranked visits.

    With a project, each is the sum of the visited fields' chances, with a 95% range, and `plan` is what
    `grazing plan` would expect; the last three arguments choose the fields. Without one they come from the
    two recalls, and whatever is left out is as in the paper. `paper` repeats the paper's arithmetic.
    """
    precision = _share_or(paper_precision, what_if.PAPER_PRECISION, "The paper's precision")
    if precision == 0:
        raise InputError("The paper's precision is 0. Give a share above zero, such as 0.86.")
    if sites is not None and not 1 <= sites <= MAX_SITES:
        raise InputError(f"The number of sites is {sites}. Give a number from 1 to {MAX_SITES:,}.")
    stated = None if prevalence is None else parse_prevalence(prevalence)

    if project is None:
        if year or eligible_column or eligible:
            raise InputError("A season and eligible fields belong to a project. Name one, or leave them out.")
        sites = sites or what_if.PAPER_SITES
        case = Case(
            sites,
            visit_count(visit, sites),
            stated or what_if.PAPER_PREVALENCE,
            _share_or(recall_grazed, what_if.PAPER_RECALL_GRAZED, "The recall of grazed fields"),
            _share_or(recall_ungrazed, what_if.PAPER_RECALL_UNGRAZED, "The recall of ungrazed fields"),
        )
        simulation = _Simulation(case, what_if.expected_finds(case, precision), [what_if.BINORMAL_CAVEAT])
    else:
        if recall_grazed is not None or recall_ungrazed is not None:
            raise InputError("A project's recalls come from its model. Give either a project or recalls.")
        season = _outlook(project, year, eligible_column, eligible, stated)
        simulation = _from_chances(season, visit, sites, precision)
    return _result(simulation, show_paper=paper_precision is not None)


def _share_or(value: Share | None, default: float, name: str) -> float:
    return default if value is None else float(parse_share(value, name))


def _outlook(
    project: ProjectLike,
    year: int | None,
    column: str | None,
    values: Sequence[str],
    prevalence: float | None,
) -> Outlook:
    # Imported here so that a simulation from recalls starts without NumPy or pandas.
    from grazing_core.detection.workflow.detect import verdicts_run
    from grazing_core.inspection.workflow.candidates import Scope, texts
    from grazing_core.inspection.workflow.outlook import outlook
    from grazing_core.project.folder import Project

    project, scope = Project.open(project), Scope(year, column, texts(values))
    return outlook(project, verdicts_run(project.in_season(scope.year)), scope, prevalence)


def _from_chances(season: Outlook, visit: Share, sites: int | None, precision: float) -> _Simulation:
    """With another number of `sites`, each field stands for as many sites like it."""
    scale = (sites or len(season.sites)) / len(season.sites)
    left = max(round(scale * len(season.unvisited)), 1)
    visits = min(visit_count(visit, sites or len(season.sites)), left)
    forecasts = {
        policy: season.forecaster.forecast(scale * queue.reach(visits / scale))
        for policy, queue in reversed(season.queues.items())
    }
    if scale == 1:
        forecasts["plan"] = season.forecaster.forecast_plan(season.usual_plan(visits))
    case = Case(left, visits, season.prevalence, *season.recalls)
    return _Simulation(
        case,
        {policy: forecast.expected for policy, forecast in forecasts.items()}
        | {"paper": what_if.expected_finds(case, precision)["paper"]},
        season.notes,
        {policy: (forecast.low, forecast.high) for policy, forecast in forecasts.items()},
        season.verdicts.model,
        season.validation.calibration.checked_here,
    )


def _result(simulation: _Simulation, *, show_paper: bool) -> Result:
    case, found = simulation.case, simulation.found
    lift = {policy: finds / found["random"] for policy, finds in found.items()}
    lines = [
        f"{case.visits:,} visits among {case.sites:,} sites, of which {case.prevalence:.1%} would be finds:"
    ]
    for policy, finds in found.items():
        line = f"  {policy:<8}{finds:>10,.1f} found {lift[policy]:>6.1f}x"
        if policy in simulation.band:
            line += "  (95% range {:,} to {:,})".format(*simulation.band[policy])
        if policy != "paper" or show_paper:
            lines.append(line)
    flags = Flags.from_recalls(case.prevalence, case.recall_grazed, case.recall_ungrazed)
    facts = asdict(case) | {"found": found, "lift": lift, "flagged_sites": case.sites * flags.flagged}
    if simulation.model:
        facts |= {
            "band": simulation.band,
            "model": simulation.model,
            "validated_here": simulation.validated_here,
        }
    notes = [*simulation.notes, what_if.PAPER_CAVEAT] if show_paper else simulation.notes
    return Result("\n".join(lines), facts, notes)
