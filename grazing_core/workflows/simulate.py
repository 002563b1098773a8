"""`grazing simulate`: what a budget of visits would find, by each way of choosing them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from grazing_core.errors import InputError
from grazing_core.inspection import budget
from grazing_core.inspection.budget import Flags
from grazing_core.inspection.shares import Share, parse_prevalence, parse_share, visit_count
from grazing_core.result import Result

if TYPE_CHECKING:
    from grazing_core.project.folder import ProjectLike

MAX_SITES = 1_000_000_000


def simulate(
    project: ProjectLike | None = None,
    *,
    visit: Share = "4%",
    sites: int | None = None,
    prevalence: Share | None = None,
    recall_grazed: Share | None = None,
    recall_ungrazed: Share | None = None,
    paper_precision: Share | None = None,
) -> Result:
    """Expected finds, and the lift over chance, for random, flagged and ranked visits.

    With a project, they come from its model's scores, with a 95% band. Without one they come from the two
    recalls, and whatever is left out is as in the paper. `paper` repeats the paper's arithmetic.
    """
    precision = _share_or(paper_precision, budget.PAPER_PRECISION, "The paper's precision")
    if precision == 0:
        raise InputError("The paper's precision is 0. Give a share above zero, such as 0.86.")
    if sites is not None and not 1 <= sites <= MAX_SITES:
        raise InputError(f"The number of sites is {sites}. Give a number from 1 to {MAX_SITES:,}.")
    stated_prevalence = None if prevalence is None else parse_prevalence(prevalence)
    if project is not None:
        if recall_grazed is not None or recall_ungrazed is not None:
            raise InputError("A project's recalls come from its model. Give either a project or recalls.")
        return _from_project(project, visit, sites, stated_prevalence, precision, paper_precision is not None)

    recalls = (
        _share_or(recall_grazed, budget.PAPER_RECALL_GRAZED, "The recall of grazed fields"),
        _share_or(recall_ungrazed, budget.PAPER_RECALL_UNGRAZED, "The recall of ungrazed fields"),
    )
    sites = sites or budget.PAPER_SITES
    case = budget.Case(
        sites, visit_count(visit, sites), stated_prevalence or budget.PAPER_PREVALENCE, *recalls
    )
    facts = _facts(case, budget.expected_finds(case, precision))
    return _result(facts, [budget.BINORMAL_CAVEAT], show_paper=paper_precision is not None)


def _from_project(
    project: ProjectLike,
    visit: Share,
    sites: int | None,
    prevalence: float | None,
    precision: float,
    show_paper: bool,
) -> Result:
    # Imported here so that a simulation from recalls starts without NumPy or pandas.
    from grazing_core.project.folder import Project
    from grazing_core.workflows.detect import verdicts_run
    from grazing_core.workflows.plan_candidates import Scope
    from grazing_core.workflows.simulate_season import season_budget

    project = Project.open(project)
    season = season_budget(project, verdicts_run(project), Scope())
    scores, sites = season.scores, sites or len(season.table)
    visits, prevalence = visit_count(visit, sites), prevalence or scores.prevalence
    bands = season.ranking.finds([visits], sites, prevalence)
    case = budget.Case(sites, visits, prevalence, *season.ranking.recalls())
    found = budget.expected_finds(case, precision) | {"ranked": float(bands["ranked"].value[0])}
    facts = _facts(case, found) | {
        "band": {policy: [float(band.low[0]), float(band.high[0])] for policy, band in bands.items()},
        "model": scores.model,
        "validated_here": scores.validated_here,
    }
    return _result(facts, season.notes, show_paper=show_paper)


def _share_or(value: Share | None, default: float, name: str) -> float:
    return default if value is None else float(parse_share(value, name))


def _facts(case: budget.Case, found: dict[str, float]) -> dict:
    flags = Flags.from_recalls(case.prevalence, case.recall_grazed, case.recall_ungrazed)
    return vars(case) | {
        "found": found,
        "lift": {policy: finds / found["random"] for policy, finds in found.items()},
        "flagged_sites": case.sites * flags.flagged,
    }


def _result(facts: dict, notes: list[str], *, show_paper: bool) -> Result:
    lines = [
        f"{facts['visits']:,} visits among {facts['sites']:,} sites, of which {facts['prevalence'] * 100:g}% "
        "would be finds:"
    ]
    for policy, finds in facts["found"].items():
        if policy != "paper" or show_paper:
            band = facts.get("band", {}).get(policy)
            spread = f"  (95% band {band[0]:,.1f} to {band[1]:,.1f})" if band else ""
            lines.append(f"  {policy:<8}{finds:>10,.1f} found {facts['lift'][policy]:>6.1f}x{spread}")
    return Result("\n".join(lines), facts, [*notes, budget.PAPER_CAVEAT] if show_paper else notes)
