"""Builds the demo in the background, the first time that it is wanted."""

import streamlit as st

from grazing_core.demo.workflow.build import JOB, demo_built, finish_demo
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.ui.widgets import access, jobs
from grazing_core.ui.widgets.text import plain


def open_demo() -> Project:
    """Start or resume the build, unless the visitor has cancelled it or seen it fail."""
    if not st.session_state.get("demo started") or not Project.exists(access.demo_path()):
        st.session_state["demo started"] = True
        finish_demo(access.demo_path())
    return Project.open(access.demo_path())


def wait_for_verdicts(project: Project) -> None:
    """Show the build's progress in place of the page, until there is something to show."""
    if demo_built(project) or _has_verdicts(project):
        return
    st.info(
        "The first start builds a simulated landscape to explore. Its first map takes some seconds. "
        "To work on your own fields meanwhile, open the Data page."
    )
    job = Job.named(project.root, JOB)
    status = job.status()
    if status and status.state == "running":
        jobs.watch(job, "demo wait", until=lambda: _has_verdicts(project))
    else:
        st.error(plain(status.message if status else "The demo has not been built."))
        st.button("Build the demo", type="primary", on_click=finish_demo, args=[project.root])
    st.stop()


def _has_verdicts(project: Project) -> bool:
    return bool(project.runs.ids("verdicts")["verdicts"])
