"""What lies below the map: each type, the flows between periods, paddocks, and the case for the types."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from grazing_core.pastures.method.periods import period_title
from grazing_core.pastures.page.settings import JOB, command
from grazing_core.pastures.views import curves, figures
from grazing_core.pastures.views.maps import Legend
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.pastures.workflow.names import LONGEST_NAME, name_types
from grazing_core.pastures.workflow.report import comparison_table, paddock_overview
from grazing_core.project.folder import Project
from grazing_core.ui.widgets import cache, jobs, messages
from grazing_core.ui.widgets.files import export_menu, report_button
from grazing_core.ui.widgets.text import plain

if TYPE_CHECKING:
    from grazing_core.pastures.method.dendrogram import Dendrogram

_TABLE_FORMATS = [".xlsx", ".csv"]


def export_types(project: Project, findings: Findings, period: str) -> None:
    """A globe viewer would draw all periods on top of each other, so KML holds one."""
    located, several = findings.units_run.bounds("units"), len(findings.periods) > 1
    suffixes = [".gpkg"] if located else []
    if findings.segmented or not findings.paddocks.empty:
        suffixes.append(".tif")
    if located and not several:
        suffixes.append(".kml")
    export_menu(project, "pastures", [*suffixes, *_TABLE_FORMATS], "Export")
    if several:
        suffixes = [".kml", ".gpkg", *_TABLE_FORMATS] if located else _TABLE_FORMATS
        year = int(period.split("-")[0])
        export_menu(
            project, "pastures", suffixes, "Export this period", period=period_title(period), year=year
        )
    report_button(project, "pastures")


def show_names(project: Project, findings: Findings, legend: Legend) -> None:
    def save(cluster: int, key: str) -> None:
        name_types(project, findings, {cluster: st.session_state[key]})
        messages.dismiss()  # A job's result has the old name.

    for cluster, name in legend.names.items():
        left, right = st.columns([1, 2], vertical_alignment="center")
        row = left.container(horizontal=True, vertical_alignment="center", wrap=False)
        swatch = f"width:1.6em;height:1.6em;border-radius:4px;background:{legend.colours[cluster]}"
        row.html(f'<div style="{swatch}"></div>', width="content")
        row.markdown(f"**{cluster}**", width="content")
        # The name is part of the key, so that one given in another tab shows here too.
        key = f"pasture name {findings.run.id} {cluster} {name}"
        label, changed = f"Name of type {cluster}", partial(save, cluster, key)
        row.text_input(label, name, LONGEST_NAME, key, on_change=changed, label_visibility="collapsed")
        right.markdown(plain(findings.descriptions[cluster]))
    st.caption(
        "Each description is of the usual year, over all periods. "
        "Type your own names. They go into exports and the report, and stay with their land in later runs."
    )
    if len(findings.periods) > 1:
        st.plotly_chart(
            figures.curves_figure(findings.curves, legend, findings.summary.band), key="all curves"
        )
    st.caption(curves.EXPLANATION)


def show_flows(project: Project, findings: Findings, legend: Legend) -> None:
    flows = findings.flows(pairwise(findings.periods))
    if flows.empty:
        st.info("Change needs the same land in two periods, which takes over two years of data.")
        return
    st.plotly_chart(figures.flows_figure(flows, findings.periods, legend, findings.measure))
    st.caption(f"In {findings.measure}. Pale bands kept their type, strong ones changed, grey is uncertain.")
    export_menu(project, "pasture-changes", _TABLE_FORMATS, "Export the changes")


def show_paddocks(project: Project, findings: Findings, legend: Legend, period: str) -> None:
    if findings.paddocks.empty:
        st.info("Add paddock boundaries on the Data page to get the hectares of each type in each paddock.")
        return
    st.caption(f"Hectares of each type in {period_title(period)}.")
    table = paddock_overview(findings, legend, period)
    formats = dict.fromkeys(table.columns[1:], st.column_config.NumberColumn(format="%.2f"))
    st.dataframe(table, hide_index=True, height=330, column_config=formats)
    export_menu(project, "pasture-paddocks", [*_TABLE_FORMATS, ".gpkg"], "Export the paddocks")


def show_evidence(project: Project, findings: Findings, legend: Legend, period: str) -> None:
    left, right = st.columns(2, gap="medium")
    run = project.fresh("pasture_comparison", findings.settings.for_comparison)
    scores = cache.table(run, "comparison").query("period == @period") if run else None
    if findings.summary.silhouettes:
        silhouettes, source = _silhouettes(findings, scores)
        left.plotly_chart(figures.silhouettes_figure(silhouettes, len(findings.descriptions)))
        left.caption(
            "Higher is more distinct. Two types often score best, by merging kinds that matter to you. "
            + source
        )
        right.plotly_chart(
            figures.dendrogram_figure(_dendrogram(findings, findings.run.path, period), legend)
        )
        right.caption(f"How the units of {period_title(period)} join up. A long stem marks a distinct group.")
    if scores is None:
        arguments = [*command(project, findings.settings), "--compare"]
        jobs.job_button(
            project, "Compare every method and distance", arguments, f"{JOB} comparison", primary=False
        )
    else:
        st.markdown(f"**Every method and distance, in {period_title(period)}**")
        st.dataframe(comparison_table(scores).drop(columns="Period"), hide_index=True)
    export_menu(project, "pasture-comparison", _TABLE_FORMATS, "Export the comparison")


@st.cache_resource(max_entries=8, show_spinner=False)
def _dendrogram(_findings: Findings, folder: Path, period: str) -> "Dendrogram":
    from grazing_core.pastures.method.dendrogram import dendrogram
    from grazing_core.pastures.workflow.distances import read_distances
    from grazing_core.pastures.workflow.types import method_of

    distances = read_distances(_findings.distances_run, period)
    return dendrogram(distances, method_of(_findings.settings), _findings.clusters(period))


def _silhouettes(findings: Findings, scores: pd.DataFrame | None) -> tuple[dict[int, float | None], str]:
    """By number of types, and where they come from. The comparison's full runs outrank the quick advice."""
    if scores is not None:
        own = scores[
            (scores["method"] == findings.settings.method) & (scores["distance"] == findings.distance)
        ]
        if len(own):
            by_count = own.set_index("k")["silhouette"].to_dict()
            return by_count, "The bars are this method's scores in the table."
    return findings.summary.silhouettes, "Each bar is one quick run on a sample of the fullest period."
