"""The views at the top of the page: a map or two, what stands beside them, and a clicked unit's curve."""

from typing import Any

import pandas as pd
import streamlit as st

from grazing_core.pastures.method import change
from grazing_core.pastures.method.distances import DRAWS
from grazing_core.pastures.method.periods import period_title
from grazing_core.pastures.page.maps import MOST_SHAPES, chosen_unit, unit_map
from grazing_core.pastures.views import figures, maps
from grazing_core.pastures.views.maps import Legend
from grazing_core.pastures.views.text import rounded
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.pastures.workflow.report import agreement_table, pure_sentence
from grazing_core.project.folder import Project
from grazing_core.ui.widgets.files import export_menu
from grazing_core.ui.widgets.text import plain

TYPES, TWO_PERIODS, CHANGE = "Types", "Two periods", "Change"
REFERENCE, STABILITY, INPUTS = "Reference", "Stability", "Inputs"
_SLIDER_WIDTH = 600


def choose_view(findings: Findings) -> str:
    views = [TYPES]
    if len(findings.periods) > 1:
        views += [TWO_PERIODS, CHANGE]
    if findings.summary.reference:
        views.append(REFERENCE)
    views += [STABILITY, INPUTS]
    key = f"pasture view {views}"
    return (
        st.segmented_control(
            "Map", views, default=TYPES, required=True, key=key, wrap=True, persist_state="session"
        )
        or TYPES
    )


def choose_periods(findings: Findings, view: str) -> tuple[str, str]:
    """The earlier and the later period. Views of one period show the later."""
    periods = findings.periods
    if len(periods) == 1:
        st.space()  # Or the map's toolbar would cover the buttons above it.
        return periods[0], periods[0]
    looks: dict[str, Any] = {"format_func": period_title, "width": _SLIDER_WIDTH, "persist_state": "session"}
    if view in (TWO_PERIODS, CHANGE):
        ends = (periods[0], periods[-1])
        return st.select_slider("Periods", periods, ends, key=f"pasture periods {periods}", **looks)
    period = st.select_slider("Period", periods, periods[-1], key=f"pasture period {periods}", **looks)
    return period, period


def show_view(
    project: Project, findings: Findings, legend: Legend, view: str, periods: tuple[str, str]
) -> None:
    before, after = periods
    if view == TWO_PERIODS:
        _show_two_periods(project, findings, legend, before, after)
    elif view == CHANGE:
        _show_change(project, findings, legend, before, after)
    elif view == REFERENCE:
        _show_reference(project, findings, legend, after)
    elif view == INPUTS:
        _show_inputs(project, findings)
    else:
        _show_types(project, findings, legend, after, view == STABILITY)
    _show_unit(findings, legend, before if view == TWO_PERIODS else after, second=False)
    if view in (TWO_PERIODS, REFERENCE):
        _show_unit(findings, legend, after, second=True)


def _show_types(
    project: Project, findings: Findings, legend: Legend, period: str, by_stability: bool
) -> None:
    totals, clusters = findings.totals()[period], findings.clusters(period)
    if by_stability:
        stability = findings.column("stability", period)
        title, shares = "Mean stability", stability.groupby(clusters).mean()
        colouring = maps.by_stability(stability.to_numpy())
    else:
        title, shares, colouring = "Share", totals / totals.sum(), maps.by_type(clusters, legend)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        unit_map(project, findings, colouring)
    table = pd.DataFrame({"Type": legend.names, findings.measure.capitalize(): totals.round(1)})
    bars = st.column_config.ProgressColumn(format="%.0f%%", min_value=0, max_value=100, color="gray")
    right.dataframe(table.assign(**{title: 100 * shares}), hide_index=True, column_config={title: bars})
    if by_stability:
        right.caption(
            f"The period is clustered again {DRAWS} times, on random parts of the land. A {findings.noun}'s "
            "stability is the share of those reruns that agree with its type."
        )
    curves = findings.curves[findings.curves["period"] == period]
    right.plotly_chart(figures.curves_figure(curves, legend, findings.summary.band))


def _show_two_periods(project: Project, findings: Findings, legend: Legend, before: str, after: str) -> None:
    for column, period, second in zip(st.columns(2, gap="medium"), (before, after), (False, True)):
        with column:
            types = maps.by_type(findings.clusters(period), legend)
            unit_map(project, findings, types, period_title(period), second=second)
    st.markdown(findings.change_sentence(before, after))


def _show_change(project: Project, findings: Findings, legend: Legend, before: str, after: str) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        states = findings.changes(before, after)
        unit_map(project, findings, maps.by_change(states, findings.clusters(after), legend))
    right.markdown(f"**{findings.change_sentence(before, after)}**")
    flows = findings.flows([(before, after)]).sort_values(findings.measure, ascending=False)
    if len(moves := flows[flows["change"] != change.UNCHANGED]):
        names = {number: plain(name) for number, name in legend.names.items()}
        table = {
            findings.measure.capitalize(): moves[findings.measure].map(rounded, measure=findings.measure),
            "From": moves["from_cluster"].map(names),
            "To": moves["to_cluster"].map(names),
            "Change": moves["change"].replace(change.CHANGED, "clear"),
        }
        # Unlike a data frame, a table wraps long names, so no column is pushed out of view.
        right.table(pd.DataFrame(table), hide_index=True, border="horizontal")
    right.caption(
        "A change is uncertain where the two types overlap so much that land could drift between them."
    )


def _show_reference(project: Project, findings: Findings, legend: Legend, period: str) -> None:
    clusters, (left, right) = findings.clusters(period), st.columns(2, gap="medium")
    with left:
        unit_map(project, findings, maps.by_type(clusters, legend), f"Types in {period_title(period)}")
    with right:
        classes = maps.by_reference(findings.classes["reference"], clusters, legend)
        unit_map(project, findings, classes, str(findings.summary.reference), second=True)
    if not (scores := agreement_table(findings)).empty:
        st.dataframe(scores, hide_index=True)
        st.caption("1 is full agreement. Only units wholly in one class count. Go by the map's own period.")


def _show_inputs(project: Project, findings: Findings) -> None:
    """The paper's Figures 2, 4 and 5, and its Table 1."""
    left, right = st.columns([3, 2], gap="medium")
    count, colouring = len(findings.weights), None
    if not findings.segmented or count > MOST_SHAPES:
        colouring = maps.all_alike(count, f"{findings.noun.capitalize()}s")
    if findings.summary.reference:
        colouring = maps.by_purity(findings.classes["pure"].to_numpy())
        right.markdown(plain(pure_sentence(findings)))
    with left:
        unit_map(project, findings, colouring, borders=True)
    if findings.units_run.has("scenes"):
        scenes = findings.scenes()
        dates, clear = scenes[["scenes", "clear_scenes"]].sum()
        right.markdown(f"Scenes: {dates:,}, of which {clear:,} have at most 10% cloud.")
        right.plotly_chart(figures.scenes_figure(scenes))
        with right:
            export_menu(project, "pasture-scenes", [".xlsx", ".csv"], "Export the scene counts")


def _show_unit(findings: Findings, legend: Legend, period: str, second: bool) -> None:
    """The unit that was clicked, against its type."""
    if (unit := chosen_unit(findings, second)) is None:
        if not second and findings.units_run.bounds("units"):
            st.caption(f"Click a {findings.noun} to see its curve beside its type's.")
        return
    title, cluster = f"{findings.noun.capitalize()} {findings.ids[unit]}", findings.clusters(period)[unit]
    with st.container(border=True):
        name = legend.names.get(cluster, f"no type ({findings.column('reason', period).iloc[unit]})")
        st.markdown(f"**{plain(f'{title} in {period_title(period)}: {name}')}**")
        if not cluster:
            return
        with st.spinner("Aligning the curves"):
            alignment, band = findings.alignment(unit, period), findings.summary.band
        figure = figures.alignment_figure(alignment, title, name, legend.colours[cluster], band)
        st.plotly_chart(figure, key=f"pasture alignment {second}")
        st.caption(
            f"Dynamic time warping matches the dates, shifting them up to about {findings.shown_warp_days:g} "
            f"days. {figures.alignment_sentence(alignment, band)} "
            f"Its stability is {findings.column('stability', period).iloc[unit]:.0%}."
        )
