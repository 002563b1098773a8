"""An issued plan, and the files to take outdoors."""

import streamlit as st

from grazing_core.dashboard import cache, jobs
from grazing_core.dashboard.files import export_menu
from grazing_core.dashboard.inspections.tabs import PLAN, open_tab
from grazing_core.dashboard.inspections.visit_list import show_list, show_picks, show_summary
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.workflows.inspection.plan_archive import plan_title
from grazing_core.workflows.report import report_path

_SUFFIXES = (".xlsx", ".csv", ".gpkg", ".kml", ".gpx")


def plan_key(project: Project) -> str:
    return f"issued plan {project.root}"


def choose_plan(project: Project) -> Run | None:
    issued = {run.id: run for run in reversed(project.runs.kept("plan"))}
    if not issued:
        st.info("No plan has been issued yet.")
        st.button("Make a plan", type="primary", on_click=open_tab, args=[PLAN])
        return None
    chosen = st.selectbox(
        "Issued plan",
        issued,
        format_func=lambda plan_id: plan_title(issued[plan_id]),
        key=plan_key(project),
        label_visibility="collapsed",
        persist_state="session",
    )
    return issued[chosen]


def show_issued(project: Project) -> None:
    if not (plan := choose_plan(project)):
        return
    show_summary(plan.summary)
    picture, files = st.columns([3, 2], gap="medium")
    with picture:
        show_picks(
            project.as_of(plan), cache.table(plan, "selection"), plan.summary["year"], f"issued {plan.id}"
        )
    with files:
        export_menu(project, "plan", _SUFFIXES, "Download the visit list", plan_id=plan.id)
        st.caption("Fill in its outcome column outdoors, and bring it back under Outcomes.")
        _offer_report(project, plan)
        st.caption(
            f"This plan is frozen with its data, model, threshold ({plan.summary['threshold']:.3f}) and seed "
            f"({plan.summary['seed']}). Later imports, training and detection never change it."
        )
    show_list(cache.table(plan, "visits"))


def _offer_report(project: Project, plan: Run) -> None:
    path = report_path(project, plan.id)
    if path.is_file():
        st.download_button(
            "Download the report",
            path.read_bytes,
            path.name,
            on_click="ignore",
            type="primary",
            icon=":material/print:",
        )
    label = "Write it again, with today's outcomes" if path.is_file() else "Write the printable report"
    jobs.job_button(
        project, label, ["report", project.root, "--plan", plan.id], "report", primary=not path.is_file()
    )
