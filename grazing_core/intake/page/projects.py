"""The project itself: starting and opening one, and its season."""

import re
from pathlib import Path

import pandas as pd
import streamlit as st

from grazing_core.errors import InputError
from grazing_core.project import removal
from grazing_core.project.folder import Project
from grazing_core.result import Result
from grazing_core.seasons import Season
from grazing_core.ui.widgets import access, jobs, messages, projects, state
from grazing_core.ui.widgets.text import plain

_LONGEST_NAME = 60
DAYS = {f"{day:%m-%d}": f"{day.day} {day:%B}" for day in pd.date_range("2001-01-01", "2001-12-31")}


def new_folder(name: str) -> Path:
    """The folder for a project of that name. It is never one that exists, nor the demo's."""
    _check_name(name := name.strip())
    return access.home() / name


def suggested_name(path: Path) -> str:
    stem = re.sub(r"[^\w -]+", "-", path.stem)[: _LONGEST_NAME - 5].strip(" -") or "fields"
    names = (f"{stem}-{number}" if number > 1 else stem for number in range(1, 1000))
    return next((name for name in names if not _is_taken(name)), stem)


def show_projects(project: Project) -> None:
    st.caption(f"This project is the folder {plain(project.root)}")
    if project.root != access.demo_path():
        _offer_renaming_and_removal(project)
    jobs.repair_button(project)
    with st.form("open project", border=False):
        path = st.text_input("Open a project by its folder", help="Recent projects are in the sidebar.")
        if st.form_submit_button("Open"):
            with messages.errors_in_place():
                _open(path)
    with st.form("empty project", border=False):
        name = st.text_input(
            "Start an empty project", placeholder="Name", help="For series or rasters alone."
        )
        if st.form_submit_button("Create"):
            with messages.errors_in_place():
                created = Project.create(new_folder(name))
                news = Result(f"The project {created.name!r} is ready for your files.")
                projects.switch_project(created.root, news)
    _show_removed()


def _offer_renaming_and_removal(project: Project) -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    name = row.text_input("Name", project.name).strip()
    with messages.errors_in_place():
        if row.button("Rename", disabled=name == project.name):
            _check_name(name, project)
            project.rename(name)
            messages.announce(Result(f"The project is now called {name!r}. Its folder stays where it is."))
        with row.popover("Remove"):
            st.write(
                "The project leaves the list. It can be brought back here, until you delete it for good."
            )
            confirmed = st.button("Remove this project")
        if confirmed:
            news = Result(f"The project {project.name!r} is removed. The Projects tab can bring it back.")
            removal.remove(project, access.home())
            state.memory().clear()  # A new project may get the same folder.
            projects.switch_project(next(path for path in projects.known() if path != project.root), news)


def _show_removed() -> None:
    for place in removal.removed(access.home()):
        row = st.container(horizontal=True, vertical_alignment="center")
        row.markdown(f"Removed: {plain(projects.title(place))}")
        with messages.errors_in_place():
            if row.button("Bring back", key=f"restore {place}"):
                projects.switch_project(removal.restore(place, access.home()), Result("The project is back."))
            with row.popover("Delete", type="tertiary"):
                st.write("This deletes all its data, reviews and plans. It cannot be undone.")
                confirmed = st.button("Delete for good", key=f"delete {place}")
            if confirmed:
                removal.delete(place)
                messages.announce(Result("The project is deleted."))


def _open(path: str) -> None:
    if not path or not Project.exists(folder := access.allowed_path(path)):
        raise InputError(
            f"{path!r} is not a project. Give the whole path of a folder that holds project.toml."
        )
    projects.switch_project(Project.open(folder).root)


def _check_name(name: str, renamed: Project | None = None) -> None:
    if not re.fullmatch(r"\w[\w .-]*", name) or name.endswith(".") or len(name) > _LONGEST_NAME:
        raise InputError(
            f"Give the project a name of up to {_LONGEST_NAME} letters, digits, spaces and hyphens."
        )
    if _is_taken(name, renamed):
        raise InputError(f"There is already a project called {name!r}. Choose another name.")


def _is_taken(name: str, renamed: Project | None = None) -> bool:
    folders = {access.demo_path(), *access.home().glob("*")} - {renamed and renamed.root}
    return any(
        name.casefold() in (folder.name.casefold(), projects.title(folder).casefold()) for folder in folders
    )


def show_season(project: Project) -> None:
    st.caption("Verdicts look for grazing and mowing between these days. The season may cross New Year.")
    current = project.season
    start, end = (
        column.selectbox(label, DAYS, list(DAYS).index(day), format_func=DAYS.__getitem__)
        for column, label, day in zip(st.columns(2), ("First day", "Last day"), (current.start, current.end))
    )
    if st.button("Save the season", type="primary", disabled=Season(start, end) == current):
        project.set_season(Season(start, end))
        messages.announce(Result(f"The season now runs from {project.season}."))
