"""`grazing plan`: issue a visit list, and freeze it with what it was made from."""

from collections.abc import Sequence
from dataclasses import asdict

from grazing_core import jsontext, progress
from grazing_core.display.inspection_text import plan_notes, plan_sentences
from grazing_core.inspection.shares import Share
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.runs import Run
from grazing_core.result import Result
from grazing_core.workflows.detect.verb import verdicts_run
from grazing_core.workflows.exportable import Exportable
from grazing_core.workflows.inspection.outcomes import visits_with_outcomes
from grazing_core.workflows.inspection.plan_archive import issued_plan, visit_sheet
from grazing_core.workflows.inspection.plan_candidates import Scope, texts
from grazing_core.workflows.inspection.plan_draft import DEFAULT_RANDOM_SHARE, PlanSettings, draft_plan
from grazing_core.workflows.inspection.review import review_history

EXPORTS = {
    "plan": Exportable(lambda project: visit_sheet(issued_plan(project))),
    "outcomes": Exportable(lambda project: visits_with_outcomes(project, issued_plan(project))),
    "reviews": Exportable(review_history),
}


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
) -> Result:
    """Issue a plan for a budget: `visit`, a share of the eligible sites rounded up, or a number of `visits`.

    Only fields whose `eligible_column` holds one of the `eligible` values take part. With a `holding_column`
    a visit covers a whole holding. The fields in `include` take visits from the budget, and those in
    `exclude` are left out of the draw and the rates. `random_share` of the visits are drawn with `seed`,
    which by default follows from the data. `prevalence` and `cost_per_visit` affect only the forecast.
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
    )
    project = Project.open(project)
    run = issue(project, verdicts_run(project), settings)
    summary = " ".join([f"Plan {run.id}.", *plan_sentences(run.summary)])
    return Result(summary, {"plan_id": run.id, **run.summary}, plan_notes(run.summary))


def issue(project: Project, verdicts: Run, settings: PlanSettings) -> Run:
    """Store the plan. Asking again for the latest one, with nothing changed, returns it and adds no twin."""
    progress.report("Choosing the visits")
    inputs = {**project.runs.ids("fields", "imagery", "labels"), **verdicts.inputs, "verdicts": verdicts.id}
    draft = draft_plan(project, verdicts, settings)
    record = jsontext.plain([inputs, asdict(settings), draft.summary])
    with project.runs.transaction():
        latest = project.runs.current("plan")
        if latest and [latest.inputs, latest.settings, latest.summary] == record:
            stored = latest.table("visits")
            if stored[["field_id", "reviewed_at"]].equals(draft.visits[["field_id", "reviewed_at"]]):
                return latest
        with project.runs.create("plan", inputs, asdict(settings), keep=True) as run:
            run.write_table("selection", draft.selection)
            run.write_table("visits", draft.visits)
            run.summary = draft.summary
    return run.run
