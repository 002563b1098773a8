"""From a budget and the planner's choices to a visit list: drafted, then issued and frozen."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core import jsontext, progress
from grazing_core.compliance.workflow.checks import checks_run
from grazing_core.compliance.workflow.scheme import rules_of
from grazing_core.detection.workflow.detect import verdicts_run
from grazing_core.detection.workflow.review import REVIEW_COLUMNS, review_history
from grazing_core.detection.workflow.verdicts import season_source
from grazing_core.errors import InputError
from grazing_core.execution import stop_workers
from grazing_core.inspection.method import design
from grazing_core.inspection.method.forecast import CostPerFind
from grazing_core.inspection.method.summary import PlanSummary
from grazing_core.inspection.views.text import plan_notes, plan_sentences, why_picked
from grazing_core.inspection.workflow.archive import (
    Succession,
    issued_plan,
    latest_plan,
    open_visits,
    plan_summary,
    visit_sheet,
)
from grazing_core.inspection.workflow.candidates import Candidates, Scope, missing, season_year, texts
from grazing_core.inspection.workflow.outcomes import outcomes_table
from grazing_core.inspection.workflow.outlook import ALL_PLANNED, Outlook, outlook
from grazing_core.labels import MET, OK
from grazing_core.project.exportable import Exportable
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.run import Run
from grazing_core.result import Result
from grazing_core.shares import Share, parse_prevalence, parse_share, visit_count
from grazing_core.sources.tables.cells import column_text
from grazing_core.wording import listed

DEFAULT_RANDOM_SHARE = f"{design.USUAL_RANDOM_SHARE * 100}%"

_DESIGN_COLUMNS = ["selected_by", "visit", "probability_of_selection"]
_SELECTION_COLUMNS = [
    *("field_id", "holding", "site", "status", "risk", "declared_grass", "forced_out", "earlier_outcome"),
    "planned_earlier",
    *_DESIGN_COLUMNS,
]
_VERDICT_COLUMNS = ["status", "risk", "reason", "p_grazed", "p_mown", "p_no_activity", "provisional"]
_DEGREE_DECIMALS = 6
EXPORTS = {
    "plan": Exportable(lambda project: visit_sheet(issued_plan(project))),
    "outcomes": Exportable(outcomes_table),
    "reviews": Exportable(review_history),
}


@dataclass(frozen=True)
class Population:
    """What a plan chooses from. This part of an issued plan's settings is read back."""

    scope: Scope = field(default_factory=Scope)
    holding_column: str | None = None


@dataclass(frozen=True)
class PlanSettings(Population, Succession):
    """The planner's choices. `plan` explains each."""

    visit: Share | None = None
    visits: int | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    random_share: Share = DEFAULT_RANDOM_SHARE
    seed: int | None = None
    prevalence: Share | None = None
    cost_per_visit: float | None = None

    def __post_init__(self) -> None:
        if (self.visit is None) == (self.visits is None):
            raise InputError("Give one budget: a share of sites (--visit 4%) or a number (--visits 120).")
        if self.visits is not None and (self.visits < 1 or self.visits % 1):
            raise InputError(f"The number of visits is {self.visits}. Give a whole number, 1 or more.")
        self.budget(1)
        parse_share(self.random_share, "The random share")
        if both := sorted(set(self.include) & set(self.exclude)):
            raise InputError(f"{listed(both)} cannot be forced both in and out. Choose one.")
        if self.seed is not None and self.seed < 0:
            raise InputError(f"The seed is {self.seed}. Give a whole number from 0 up.")
        if self.cost_per_visit is not None and not 0 <= self.cost_per_visit < math.inf:
            raise InputError(f"The cost per visit is {self.cost_per_visit}. Give an amount from 0 up.")

    def budget(self, sites: int) -> int:
        return int(self.visits or 0) if self.visit is None else visit_count(self.visit, sites)


@dataclass(frozen=True)
class PlanDraft:
    """`selection` has every eligible field with its probability; `visits` has the picked ones, in order.

    It `repeats` the latest plan, or else comes `after` it.
    """

    selection: pd.DataFrame
    visits: pd.DataFrame
    summary: PlanSummary
    repeats: Run | None = None
    after: Run | None = None


def plan(
    project: ProjectLike,
    *,
    visit: Share | None = None,
    visits: int | None = None,
    year: int | None = None,
    eligible_column: str | None = None,
    eligible: Sequence[str] = (),
    holding_column: str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    random_share: Share = DEFAULT_RANDOM_SHARE,
    seed: int | None = None,
    prevalence: Share | None = None,
    cost_per_visit: float | None = None,
    afresh: bool = False,
    dry_run: bool = False,
) -> Result:
    """Issue a plan for a budget: `visit`, a share of the eligible sites rounded up, or a number of `visits`.

    Only fields whose `eligible_column` holds one of the `eligible` values take part. With a `holding_column`
    a visit covers a whole holding. The fields in `include` take visits from the budget, and those in
    `exclude` are left out of the draw and the rates. `random_share` of the visits are drawn with `seed`,
    which by default follows from the data. `prevalence` and `cost_per_visit` affect only the forecast.

    Fields that an earlier plan still waits for are left out, unless this one is made `afresh`. A `dry_run`
    says what the budget brings, and issues nothing.
    """
    settings = PlanSettings(
        visit=visit,
        visits=visits,
        scope=Scope(year, eligible_column, texts(eligible)),
        holding_column=holding_column,
        include=texts(include),
        exclude=texts(exclude),
        random_share=random_share,
        seed=seed,
        prevalence=prevalence,
        cost_per_visit=cost_per_visit,
        afresh=afresh,
    )
    project = Project.open(project)
    verdicts, earlier = verdicts_run(project.in_season(year)), latest_plan(project)
    # The rules are checked first, so that their workers have gone before every field is held in memory.
    _inputs(project, verdicts, season_year(project, verdicts, year))
    stop_workers()
    if dry_run:
        summary = draft_plan(project, verdicts, settings).summary
        words = " ".join(["Not issued.", *plan_sentences(summary)])
        return Result(words, {"plan_id": None, **asdict(summary)}, plan_notes(summary))
    run = issue(project, verdicts, settings)
    same = ["Nothing has changed since this plan was issued, so no second one is."] if run == earlier else []
    summary = plan_summary(run)
    words = " ".join([f"Plan {run.id}.", *plan_sentences(summary)])
    return Result(words, {"plan_id": run.id, **asdict(summary)}, [*same, *plan_notes(summary)])


def issue(project: Project, verdicts: Run, settings: PlanSettings) -> Run:
    """Store the plan. Asking again for the latest one, with nothing changed, returns it and adds no twin."""
    progress.report("Choosing the visits")
    draft = draft_plan(project, verdicts, settings)
    inputs = _inputs(project, verdicts, draft.summary.year)
    with project.runs.transaction():
        if not draft.repeats and latest_plan(project) != draft.after:
            draft = draft_plan(project, verdicts, settings)  # Another planner was quicker.
        if draft.repeats:
            return draft.repeats
        with project.runs.create("plan", inputs, settings, keep=True) as run:
            run.write_table("selection", draft.selection)
            run.write_table("visits", draft.visits)
            run.summary = draft.summary
    return run.run


def _inputs(project: Project, verdicts: Run, year: int) -> dict[str, str | None]:
    source, verdicts = season_source(project, verdicts, year)
    supplied = source.versions("fields", "imagery", "labels", "rules", "holding_column")
    checks = checks_run(source, verdicts).id if rules_of(source) else None
    return {**supplied, **verdicts.inputs, "verdicts": verdicts.id, "checks": checks}


def draft_plan(
    project: Project, verdicts: Run, settings: PlanSettings, eligible: Candidates | None = None
) -> PlanDraft:
    year = season_year(project, verdicts, settings.scope.year)
    source, judged = season_source(project, verdicts, year)
    known = field_index(source).attributes["field_id"]
    if unknown := missing((*settings.include, *settings.exclude), known):
        raise InputError(f"No field has the id {listed(unknown)}. Check the fields forced in or out.")
    stated = None if settings.prevalence is None else parse_prevalence(settings.prevalence)
    season = outlook(source, judged, replace(settings.scope, year=year), stated, settings.include, eligible)
    name, issued = source.season.name(year), project.runs.kept("plan")
    request = jsontext.plain([_inputs(project, verdicts, year), settings])
    if issued and [issued[-1].inputs, issued[-1].settings] == request:
        again = _drawn(season, name, settings, open_visits(project, issued[:-1], year))
        if _is_stored_as(again, issued[-1]):
            return replace(again, repeats=issued[-1])
    draft = _drawn(season, name, settings, open_visits(project, issued, year))
    return replace(draft, after=issued[-1] if issued else None)


def _is_stored_as(draft: PlanDraft, plan: Run) -> bool:
    columns = ["field_id", "reviewed_at"]
    same_list = plan.table("visits", columns).equals(pd.DataFrame(draft.visits[columns]))
    return same_list and plan.summary == jsontext.plain(draft.summary)


def _drawn(season: Outlook, name: str, settings: PlanSettings, waiting: set[str]) -> PlanDraft:
    table = _with_choices(season, settings)
    is_free = ~table["forced_out"] & table["earlier_outcome"].isna()
    is_waiting = table["field_id"].isin(() if settings.afresh else waiting)
    table["planned_earlier"] = is_free & is_waiting & ~table["forced"]
    in_draw = is_free & ~table["planned_earlier"]
    if not in_draw.any():
        problem = "Every eligible field is forced out or already visited, so none is left to plan for."
        raise InputError(ALL_PLANNED if is_free.any() else problem)

    drawn = table.loc[in_draw, ["field_id", "site", "forced", "priority"]]
    seed = design.default_seed(drawn, season.eligible.year) if settings.seed is None else settings.seed
    budget = settings.budget(int(table["site"].max()) + 1)
    draw = design.Design(budget, parse_share(settings.random_share, "The random share"), seed)
    chosen = design.select(drawn, draw)[_DESIGN_COLUMNS].reindex(table.index)
    # A field visited or planned earlier this season is known for certain; one forced out has no chance.
    certainty = (~table["forced_out"]).astype(float)
    chosen = chosen.fillna({"selected_by": "", "visit": 0, "probability_of_selection": certainty})
    table = table.join(chosen.astype({"visit": int}))
    return PlanDraft(
        table[_SELECTION_COLUMNS],
        _visit_list(table, season, by_holding=bool(settings.holding_column)),
        _summary(table, season, name, draw, settings.cost_per_visit),
    )


def _with_choices(season: Outlook, settings: PlanSettings) -> pd.DataFrame:
    """The season's fields with their chances, their sites, and what is forced out."""
    table = season.sites.join(season.unvisited[["chance", "basis", "priority"]])
    if ineligible := missing(settings.include, table["field_id"]):
        raise InputError(f"{listed(ineligible)} is forced in but not eligible. Change one of the two.")
    holdings = None
    if settings.holding_column:
        holdings = column_text(season.eligible.fields, settings.holding_column).loc[table.index]
    forced_out = table["field_id"].isin(settings.exclude)
    return table.assign(
        holding="" if holdings is None else holdings,
        site=design.site_numbers(table["field_id"], holdings),
        forced_out=forced_out,
        earlier_outcome=table["earlier_outcome"].mask(forced_out),
    )


def _visit_list(table: pd.DataFrame, season: Outlook, *, by_holding: bool) -> pd.DataFrame:
    order = {"visit": True, "forced": False, "priority": False, "field_id": True}
    picks = table[table["visit"] > 0].sort_values(list(order), ascending=list(order.values()))
    verdicts = season.eligible.table.loc[picks.index]
    ranked = np.sort(-table["priority"][table["risk"].notna()].dropna().to_numpy())
    picks = picks.join(verdicts[verdicts.columns.difference(picks.columns)])
    picks["risk_rank"] = np.searchsorted(ranked, -picks["priority"]) + 1
    geometry = season.eligible.index.at(picks.index.to_numpy()).geometry.set_axis(picks.index)
    inside = geometry.representative_point()
    picks = picks.assign(
        rank=np.arange(1, len(picks) + 1),
        why=why_picked(picks, int(table["risk"].count())),
        year=season.eligible.year,
        latitude=inside.y.round(_DEGREE_DECIMALS),
        longitude=inside.x.round(_DEGREE_DECIMALS),
    )
    columns = [
        *("rank", "field_id", *_DESIGN_COLUMNS, "holding", "why", "chance", "year", "area_ha"),
        "declared_grass",
        *(*_VERDICT_COLUMNS, "model_status", *REVIEW_COLUMNS.values(), "latitude", "longitude"),
    ]
    if season.census.by_rules:
        columns += ["rule", "rule_result", "rule_reason"]
    if not by_holding:
        columns.remove("holding")
    ordered = picks[columns].reset_index(drop=True)
    return ordered if geometry.isna().all() else gpd.GeoDataFrame(ordered, geometry=geometry.array)


def _is_cleared(picks: pd.DataFrame) -> pd.Series:
    return picks["rule_result"] == MET if "rule_result" in picks else picks["status"] == OK


def _summary(
    table: pd.DataFrame, season: Outlook, name: str, draw: design.Design, cost_per_visit: float | None
) -> PlanSummary:
    picks = table[table["visit"] > 0]
    finds = season.forecaster.forecast_plan(picks.assign(row=season.unvisited.index.get_indexer(picks.index)))
    leading = picks.sort_values("priority", ascending=False).drop_duplicates("visit")
    part = leading["selected_by"]
    return PlanSummary(
        year=season.eligible.year,
        season=name,
        target=season.verdicts.target,
        model=season.verdicts.model,
        threshold=season.verdicts.threshold,
        prevalence=season.prevalence,
        validated_here=season.validation.calibration.checked_here,
        provenance=season.validation.provenance,
        seed=draw.seed,
        sites=int(table["site"].max()) + 1,
        budget=draw.visits,
        visits=len(leading),
        parts={one: int((part == one).sum()) for one in design.PARTS},
        fields_listed=len(picks),
        eligible_fields=len(table),
        not_assessable=season.unassessable,
        forced_out=int(table["forced_out"].sum()),
        visited_earlier=int(table["earlier_outcome"].notna().sum()),
        risk_picks_judged_ok=int(((part == design.RISK) & _is_cleared(leading)).sum()),
        provisional=season.provisional,
        expected_finds=finds,
        cost_per_visit=cost_per_visit,
        cost_per_find=None
        if cost_per_visit is None
        else CostPerFind.of(finds, cost_per_visit * len(leading)),
        census=season.census,
        warnings=season.warnings,
        hectares=round(float(season.eligible.table["area_ha"][picks.index].sum()), 2),
        planned_earlier=int(table["planned_earlier"].sum()),
    )
