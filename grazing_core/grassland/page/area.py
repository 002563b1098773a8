"""The area estimate, and the three steps that lead to it."""

import streamlit as st

from grazing_core.grassland.method.records import AreaSummary, SampleSummary
from grazing_core.grassland.page.setup import Options, as_arguments, crs_input
from grazing_core.grassland.views import figures as drawing
from grazing_core.grassland.views import text as words
from grazing_core.grassland.workflow.results import GrassMap, latest_estimate
from grazing_core.project.folder import Project
from grazing_core.ui.widgets.files import export_menu, file_input
from grazing_core.ui.widgets.jobs import job_button
from grazing_core.ui.widgets.text import CONTROLS, plain


def show_area(project: Project, mapped: GrassMap) -> None:
    if area := latest_estimate(project):
        _show_estimate(project, area, mapped)
    if not mapped.summary.has_raster:
        st.info("An area estimate needs imagery, and this project has only series.")
        return
    if not area:
        st.write(
            "A count of pixels inherits the map's errors. Label a few hundred random points to correct it."
        )
    _show_steps(project)


def _show_estimate(project: Project, area: AreaSummary, mapped: GrassMap) -> None:
    st.write(plain(words.area_sentence(area)))
    if not area.shares_dates_with(mapped.summary.period):
        st.info("This estimate is for other dates than the map above. Draw new points for the map's.")
    st.plotly_chart(drawing.area_figure(area), config={"displayModeBar": False})
    st.dataframe(words.area_table(area), hide_index=True)
    st.dataframe(words.count_table(area), hide_index=True, width="content")
    st.caption(
        "Stratified estimation (Olofsson et al. 2014), from these counts of points. Both tables are about "
        "the map that the points were drawn from, and the estimate holds whichever map you make next. "
        "User's accuracy is how much of a class on the map is right; producer's is how much of a class on "
        "the ground the map finds."
    )
    for note in words.area_notes(area):
        st.caption(plain(note))
    export_menu(project, "grass-area", [".xlsx", ".csv"], "Export the estimate")


def _show_steps(project: Project) -> None:
    sample = project.runs.current("grass_sample")
    draw, label, estimate = st.columns(3, border=True)
    with draw:
        st.markdown("**1. Draw random points**")
        size = st.number_input("Points", 10, 100_000, 300, 50, help="Four times as many halve the interval.")
        arguments = ["grass-area", project.root, f"--points={size}"]
        job_button(project, "Draw the sample", arguments, "grass-sample", primary=not sample)
    with label:
        st.markdown("**2. Label them**")
        st.caption(
            "In the field or on sharp aerial pictures, and without this map, write grass or other for each."
        )
        if sample:
            suffixes = [".xlsx", ".csv", ".gpkg", ".kml", ".gpx"]
            points = sample.summary_as(SampleSummary).points
            export_menu(project, "grass-sample", suffixes, f"Export {points:,} points")
    with estimate:
        st.markdown("**3. Bring the labels back**")
        files = file_input("The filled-in points", "grass reference")
        arguments = ["grass-area", project.root, *files, *as_arguments(_reading_options())]
        job_button(project, "Estimate the area", arguments, "grass-area", disabled=not files)


def _reading_options() -> Options:
    with st.expander("How to read the file"):
        column = st.text_input(CONTROLS["--label-column"], placeholder="cover", key="grass reference column")
        grass = st.multiselect(
            CONTROLS["--grass"], [], placeholder="grass", accept_new_options=True, key="grass reference words"
        )
        meaning = "The file holds located points that you drew at random yourself."
        is_own = st.checkbox(CONTROLS["--own-sample"], help=meaning, key="grass reference own")
        crs = crs_input("grass reference crs")
    return {"label-column": column.strip() or None, "grass": grass, "own-sample": is_own, "crs": crs}
