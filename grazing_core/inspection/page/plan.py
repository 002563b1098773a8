"""Making a plan from the planner's choices, and the issued plan with the files to take outdoors."""

from dataclasses import asdict

import streamlit as st

from grazing_core.detection.workflow.verdicts import outdated
from grazing_core.errors import InputError
from grazing_core.inspection.page.budget import BUDGET_KEY
from grazing_core.inspection.page.season import (
    PLAN,
    TAKE_OUTDOORS,
    USUAL_PERCENT,
    Season,
    choose_afresh,
    open_tab,
)
from grazing_core.inspection.page.visit_list import show_list, show_picks, show_summary
from grazing_core.inspection.views.report import loss_note
from grazing_core.inspection.views.text import mostly_unassessable
from grazing_core.inspection.workflow.archive import as_issued, has_fields, plan_summary, plan_title
from grazing_core.inspection.workflow.outcomes import visits_with_outcomes
from grazing_core.inspection.workflow.plan import PlanDraft, PlanSettings, draft_plan, issue
from grazing_core.inspection.workflow.report import report_path
from grazing_core.project import records
from grazing_core.project.field_index import user_columns
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.ui.widgets import cache, jobs, state
from grazing_core.ui.widgets.files import download_name, export_menu
from grazing_core.ui.widgets.text import in_page_words

_SUFFIXES = (".xlsx", ".csv", ".gpkg", ".kml", ".gpx")
# A longer list of ids would slow the browser, so then they are typed.
_MOST_OFFERED = 2000
_CHOSEN_PLAN = "issued plan"


def choose_plan(project: Project) -> Run | None:
    issued = {run.id: run for run in reversed(project.runs.kept("plan"))}
    if not issued:
        if records.count(project, records.Outcome):
            st.info(
                "The project's plan was set aside as damaged. Its outcomes are kept, and count as labels."
            )
            export_menu(project, "outcomes", [".xlsx", ".csv"])
        else:
            st.info("No plan has been issued yet.")
        st.button("Make a plan", type="primary", on_click=open_tab, args=[PLAN])
        return None
    chosen = st.selectbox(
        "Issued plan",
        issued,
        format_func=lambda plan_id: plan_title(issued[plan_id]),
        key=_CHOSEN_PLAN,
        label_visibility="collapsed",
        persist_state="session",
    )
    return issued[chosen]


def show_issued(project: Project) -> None:
    if not (plan := choose_plan(project)):
        return
    summary, (then, lost) = plan_summary(plan), as_issued(project, plan)
    show_summary(summary)
    if lost:
        st.warning(loss_note(lost))
    picture, files = st.columns([3, 2], gap="medium")
    with picture:
        if has_fields(then, lost):
            show_picks(then, cache.table(plan, "selection"), summary.year, f"issued {plan.id}")
    with files:
        export_menu(project, "plan", _SUFFIXES, "Download the visit list", summary.season, plan_id=plan.id)
        st.caption("Fill in its outcome column outdoors, and bring it back under Outcomes.")
        _offer_report(project, plan)
        st.caption(
            f"This plan is frozen with its data, model, threshold ({summary.threshold:.3f}) and seed "
            f"({summary.seed}). Later imports, training and detection never change it."
        )
    show_list(visits_with_outcomes(project, plan))


def _offer_report(project: Project, plan: Run) -> None:
    path = report_path(project, plan.id)
    if path.is_file():
        st.download_button(
            "Download the report",
            path.read_bytes,
            download_name(project, f"report{path.suffix}", plan_summary(plan).season, plan.id),
            on_click="ignore",
            type="primary",
            icon=":material/print:",
        )
    label = "Write it again, with today's outcomes" if path.is_file() else "Write the printable report"
    jobs.job_button(
        project, label, ["report", project.root, "--plan", plan.id], "report", primary=not path.is_file()
    )


def show_plan(season: Season) -> None:
    figures = st.container()
    picture, choices = st.columns([3, 2], gap="medium")
    try:
        with choices:
            settings = _choose(season)
        draft = _draft(season, season.key, settings, asdict(settings))
    except InputError as error:
        picture.error(in_page_words(error))
        return
    with figures:
        show_summary(draft.summary)
        if mostly_unassessable(draft.summary):
            st.button("Make it a random first season", on_click=_make_random)
    with picture:
        show_picks(season.project, draft.selection, draft.summary.year, "draft")
    with choices:
        _offer_issue(season, settings)
        if draft.repeats:
            st.caption("This very plan is issued already, so no second one would be.")
    show_list(draft.visits)


def _make_random() -> None:
    st.session_state["plan random"] = state.memory()["plan random"] = 100


def _choose(season: Season) -> PlanSettings:
    first, second = st.columns(2, vertical_alignment="bottom")
    unit = second.selectbox(
        "Unit",
        ["% of sites", "visits"],
        label_visibility="collapsed",
        **state.kept("plan unit", "% of sites"),
    )
    share = visits = None
    if unit == "visits":
        visits = first.number_input("Budget", 1, **state.kept("plan visits", 20))
    else:
        start = st.session_state.get(BUDGET_KEY) or state.memory().get(BUDGET_KEY, USUAL_PERCENT)
        share = first.number_input(
            "Budget", 0.001, 100.0, step=0.5, format="%g", **state.kept(f"plan {start}", start)
        )
    first, second = st.columns(2, vertical_alignment="bottom")
    random = first.number_input(
        "At random (%)",
        0,
        100,
        step=5,
        help="Random visits can reach any eligible field. They are what shows the true rate.",
        **state.kept("plan random", 20),
    )
    cost = second.number_input(
        "Cost per visit", 0.0, value=None, format="%g", **state.kept("plan cost", None)
    )
    holding = st.selectbox(
        "Visit whole holdings, named in",
        user_columns(season.project),
        index=None,
        placeholder="No column: visit single fields",
        **state.kept("plan holding", None),
    )
    ids = season.eligible.table["field_id"]
    offered = ids.tolist() if len(ids) <= _MOST_OFFERED else []
    with st.expander("Fields forced in or out, and the seed"):
        include, exclude = (
            st.multiselect(
                label,
                offered,
                placeholder="Field ids",
                accept_new_options=True,
                **state.kept(f"plan {label}", []),
            )
            for label in ("Always visit", "Never visit")
        )
        seed = st.number_input(
            "Seed of the draw",
            0,
            value=None,
            placeholder="From the data",
            **state.kept("plan seed", None),
        )
    return PlanSettings(
        afresh=choose_afresh(season.project, season.year),
        visit=None if share is None else f"{share:g}%",
        visits=visits,
        scope=season.scope,
        holding_column=holding,
        include=tuple(include),
        exclude=tuple(exclude),
        random_share=f"{random}%",
        seed=seed,
        prevalence=season.prevalence,
        cost_per_visit=cost,
    )


def _offer_issue(season: Season, settings: PlanSettings) -> None:
    why = outdated(season.project, season.verdicts)
    st.button(
        "Issue this plan",
        type="primary",
        on_click=_issue,
        args=[season, settings],
        disabled=bool(why),
        help=why or "An issued plan never changes.",
    )
    if why:
        jobs.detect_button(season.project, "Update the verdicts first")


def _issue(season: Season, settings: PlanSettings) -> None:
    # New data may have come since the button was drawn. The page then asks for new verdicts.
    if outdated(season.project, season.verdicts):
        return
    st.session_state[_CHOSEN_PLAN] = issue(season.project, season.verdicts, settings).id
    open_tab(TAKE_OUTDOORS)


@st.cache_resource(max_entries=4, show_spinner=False)
def _draft(_season: Season, season_key: tuple, _settings: PlanSettings, choices: dict) -> PlanDraft:
    return draft_plan(_season.project, _season.verdicts, _settings, _season.eligible)
