"""Long work on a page: a button that starts it, its progress, and its outcome."""

from collections.abc import Callable, Sequence
from typing import Literal

import streamlit as st

from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job, Status, prepare
from grazing_core.ui.widgets import messages, state
from grazing_core.ui.widgets.text import plain

# Each look makes the browser go over the page, which takes processor time from the job.
_POLL_SECONDS, _SIDEBAR_POLL_SECONDS = 0.5, 2
_KINDS: dict[str, messages.Kind] = {"done": "success", "cancelled": "info", "failed": "error"}


def job_button(
    project: Project,
    label: str,
    arguments: Sequence[object],
    key: str,
    *,
    primary: bool = True,
    disabled: bool = False,
) -> Status | None:
    """A button that runs `grazing ARGUMENTS` in the background. `key` names the job, on every page."""
    job, words = Job.named(project.root, key), [str(argument) for argument in arguments]
    status = job.status()
    running = bool(status and status.state == "running")
    if status and not running and key in _awaited():  # It has ended since the top of the page was drawn.
        st.rerun()
    kind: Literal["primary", "secondary"] = "primary" if primary else "secondary"
    if st.button(label, key=f"start {key} {label} {kind}", type=kind, disabled=disabled or running):
        messages.dismiss()
        job.start(words)
        _awaited()[key] = (label, *words)
        st.rerun()
    if running:
        watch(job, f"{key} {label} {kind}")
    elif primary and not disabled and _is_served() and not running_jobs(project):
        prepare(words[0])
    messages.show_own((label, *words))
    return status


def post_outcomes(project: Project) -> None:
    """Each job that this visitor started is reported once, on whichever page is open when it has ended."""
    for key in list(_awaited()):
        status = Job.named(project.root, key).status()
        if status and status.state != "running" and (action := _awaited().pop(key, None)):
            notes = status.result.get("notes", [])
            messages.post(messages.Message(_KINDS[status.state], status.message, notes, action))


def detect_button(project: Project, label: str = "Run detection") -> Status | None:
    return job_button(project, label, ["detect", project.root], "detect")


def repair_button(project: Project, *, primary: bool = False) -> None:
    job_button(project, "Check and repair", ["repair", project.root], "repair", primary=primary)


def show_running(project: Project) -> None:
    """Every job that is at work, wherever it was started."""
    for job in running_jobs(project):
        st.caption(f"In the background: {plain(job.folder.name)}")
        st.fragment(_show_progress, run_every=_SIDEBAR_POLL_SECONDS)(job, f"sidebar {job.folder.name}")


def is_running(project: Project, key: str) -> bool:
    return Job.named(project.root, key).is_running()


def running_jobs(project: Project) -> list[Job]:
    return [job for job in Job.all(project.root) if job.is_running()]


def _show_progress(job: Job, key: str, until: Callable[[], bool] = lambda: False) -> None:
    """A progress bar, which reloads the page when the job ends."""
    status = job.status()
    if status is None or status.state != "running" or until():
        st.rerun()
    st.progress(min(max(status.share, 0.0), 1.0), plain(status.message))
    st.button("Cancel", key=f"cancel {key}", type="tertiary", icon=":material/close:", on_click=job.cancel)


watch = st.fragment(_show_progress, run_every=_POLL_SECONDS)


def _is_served() -> bool:
    """Not so for a page that a program runs without a browser."""
    return st.context.url is not None


def _awaited() -> dict[str, tuple[str, ...]]:
    """The label and arguments of the button that started each job."""
    return state.memory().setdefault("awaited jobs", {})
