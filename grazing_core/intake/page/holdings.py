"""What the project holds, as pictures: its map, and the clear dates of each field and month."""

import math
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pydeck as pdk
import streamlit as st

from grazing_core.intake.page.boundaries import Preview
from grazing_core.intake.views import coverage_classes, coverage_figure
from grazing_core.intake.workflow.coverage import ClearDates, clear_dates, latest_season, years_with_dates
from grazing_core.intake.workflow.fetch.receipts import FetchSummary
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.project.run import Run
from grazing_core.project.series import has_series
from grazing_core.seasons import FEWEST_CLEAR_DATES, Season
from grazing_core.sources.notices import REPAIRED
from grazing_core.ui.views import field_layers, maps, palette
from grazing_core.ui.views.field_layers import WideView
from grazing_core.ui.widgets import jobs, messages
from grazing_core.ui.widgets.field_map import chosen_field, field_map
from grazing_core.ui.widgets.files import export_menu
from grazing_core.ui.widgets.maps import show_map
from grazing_core.ui.widgets.text import in_page_words
from grazing_core.wording import counted

JOB = "coverage"
MAP = "data map"
FIELDS_A_PAGE = 15
_YEAR = "coverage year"
HEIGHT = 420
_PREVIEW_COLOURS = {"Repaired": palette.ORANGE, "As in the file": palette.SKY}


def current_counts(project: Project) -> tuple[int, ClearDates] | tuple[None, None]:
    """The chosen year and its counts. Stale series are made again in the background."""
    run = project.fresh("series")
    if run is None:
        _refresh(project)
    if run is None or not (years := years_with_dates(run, project.season)):
        return None, None
    if st.session_state.get(_YEAR) not in years:
        st.session_state[_YEAR] = latest_season(run, project.season)
    year = st.session_state[_YEAR]
    return year, _counts(project, run, run.path, project.season, year)


def show_clear_dates(project: Project, counts: ClearDates | None) -> None:
    if not has_series(project):
        return
    st.subheader("Clear dates per field and month", anchor=False)
    run = project.fresh("series")
    if run is None:
        _show_waiting(project)
    elif counts is None:
        if years_with_dates(run, project.season):  # The series were made while this page was drawn.
            st.rerun()
        st.warning(
            "None of the imagery lies over the fields. Check the boundaries, or fetch imagery for them."
        )
    else:
        _show_months(project, run, counts)


def _show_waiting(project: Project) -> None:
    if any(job.folder.name != JOB for job in jobs.running_jobs(project)):
        st.caption("They are counted when the work in the background has finished.")
    else:
        status = jobs.job_button(project, "Count clear dates", [JOB, project.root], JOB, primary=False)
        # The count starts by itself, so nobody awaits its news.
        if status and status.state == "failed":
            st.caption(in_page_words(f"The last count failed. {status.message}"))


def _show_months(project: Project, run: Run, counts: ClearDates) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        years = years_with_dates(run, project.season)
        st.selectbox("Year", years[::-1], format_func=project.season.name, key=_YEAR, width=120)
        search = st.text_input("Find a field", placeholder="Part of its id", width=200).strip()
        ids, median, unseen = _digest(counts, run.path, project.season, st.session_state[_YEAR])
        if search:
            ids = ids[ids.str.contains(search, case=False, regex=False)]
        elif (clicked := chosen_field(MAP)) and (ids == clicked).any():
            ids = ids[ids != clicked].insert(0, clicked)
        pages = math.ceil(len(ids) / FIELDS_A_PAGE)
        page = st.number_input(f"Page of {pages:,}", 1, pages, width=140) if pages > 1 else 1
        export_menu(project, "coverage", [".xlsx", ".csv"], "Export", year=st.session_state[_YEAR])
    if ids.empty:
        st.info("No field matches. Clear the search.")
        return
    listed = ids[(page - 1) * FIELDS_A_PAGE : page * FIELDS_A_PAGE]
    # Narrowed down first, since `loc` would hash all ids.
    shown = counts.by_month[counts.by_month.index.isin(listed)].loc[listed]
    st.plotly_chart(coverage_figure(shown, median), config={"displayModeBar": False})
    st.caption("Days on which the ground was seen. Fields with the fewest in the season come first.")
    if unseen:
        st.caption(
            f"Never seen this year: {counted(unseen, 'field')}, listed last and left out of the median."
        )
    if fetched := project.runs.current("fetched"):
        messages.show_notes(
            [note for note in fetched.summary_as(FetchSummary).notes if note.startswith("Coverage gap")]
        )


@st.cache_resource(max_entries=8, show_spinner=False)
def _digest(_counts: ClearDates, folder: Path, season: Season, year: int) -> tuple[pd.Index, pd.Series, int]:
    """The ids with the fewest dates first, the median of each month, and how many fields were never seen."""
    seen = _counts.seen
    ids = _counts.in_season.where(seen).sort_values(kind="stable").index
    return ids, _counts.median_by_month(), int((~seen).sum())


def _refresh(project: Project) -> None:
    """Once for each state of the data, so that a count that failed or was cancelled stays so."""
    state = project.runs.ids("fields", "imagery", "imported_series")
    if has_series(project) and st.session_state.get("counted") != state and not jobs.running_jobs(project):
        st.session_state["counted"] = state
        Job.named(project.root, JOB).start([JOB, str(project.root)])
        st.rerun()


@st.cache_resource(max_entries=8, show_spinner="Counting clear dates")
def _counts(_project: Project, _run: Run, folder: Path, season: Season, year: int) -> ClearDates:
    return clear_dates(_project, _run, year)


def show_preview(project: Project, preview: Preview) -> None:
    shapes = preview.shapes
    repaired = preview.notices.loc[preview.notices["action"] == REPAIRED, "field_id"]
    codes = np.where(shapes["field_id"].isin(repaired), 0, 1)
    bounds = tuple(shapes.total_bounds.tolist())
    legend = {name: colour for code, (name, colour) in enumerate(_PREVIEW_COLOURS.items()) if code in codes}
    layers = _preview_layers(shapes, codes, bounds)
    show_map(project, layers, legend, "preview", bounds=bounds, height=HEIGHT, backdrop=False)
    st.caption(f"Not saved yet: {counted(len(shapes), 'shape')}, {shapes['area_ha'].sum():,.1f} ha in all.")


def show_holdings(project: Project, counts: ClearDates | None, year: int | None) -> None:
    """The fields, coloured by their clear dates once those are known."""
    area = project.area()
    outline = (
        []
        if area is None
        else [
            maps.shape_layer("area", area.geometry, palette.GREEN, alpha=40, line=palette.GREEN, line_width=2)
        ]
    )
    if not project.runs.ids("fields")["fields"]:
        legend = {"Area": palette.GREEN} if outline else {"Imagery": palette.GREY}
        show_map(project, outline, legend, MAP, height=HEIGHT)
        return
    if counts is None:
        frame = pd.DataFrame({"field_id": field_index(project).ids, "status": "Fields"})
        colours = {"Fields": palette.SKY}
    else:
        classes, colours = coverage_classes(counts.in_season, FEWEST_CLEAR_DATES)
        frame = classes.rename("status").reset_index()
    field_map(project, frame, colours, MAP, year=year, height=HEIGHT)
    if year is not None:
        st.caption(f"Clear dates in the {project.season.name(year)} season. Click a field for its months.")


def _preview_layers(shapes: gpd.GeoDataFrame, codes: np.ndarray, bounds: maps.Bounds) -> list[pdk.Layer]:
    colours = list(_PREVIEW_COLOURS.values())
    if len(shapes) > maps.MAX_OUTLINES:
        view = WideView.of(shapes.bounds.to_numpy(), lambda rows: shapes.geometry.iloc[rows])
        return [view.picture(codes, colours)]
    fills = [colours[code] for code in codes]
    return [
        maps.shape_layer("preview", shapes.geometry, fills, tooltips=shapes["field_id"], line=palette.BLUE),
        *field_layers.dot_layers(shapes, codes, _PREVIEW_COLOURS, maps.zoom(bounds, HEIGHT)),
    ]
