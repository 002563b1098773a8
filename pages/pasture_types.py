"""The Pasture types page: which land grows alike, and what changed from period to period."""

import streamlit as st

from grazing_core.dashboard.frame import open_page
from grazing_core.pastures.page import details, settings, views
from grazing_core.pastures.page.maps import findings_of
from grazing_core.pastures.workflow.names import legend_of
from grazing_core.pastures.workflow.report import caveats, headline
from grazing_core.ui.widgets.text import plain

project = open_page("Pasture types", "Which land grows alike, and what has changed over the years?")
run = project.runs.current("pastures")
if run is None:
    settings.offer_first_run(project)
    st.stop()
findings = findings_of(project, run)
settings.offer_update(project, findings)

with st.container(horizontal=True, vertical_alignment="bottom"):
    view = views.choose_view(findings)
    wanted = settings.quick_settings(findings)
    exports = st.container(horizontal=True, width="content")
before, period = views.choose_periods(findings, view)
if wanted:
    # The controls no longer describe the stored map, so it is not shown under them.
    settings.regroup(project, findings, wanted)
    st.stop()
with exports:
    details.export_types(project, findings, period)
legend = legend_of(project, findings)
if legend.notes:
    st.info(plain(" ".join([*legend.notes, "A name returns when its land is one type again."])))
views.show_view(project, findings, legend, view, (before, period))
st.caption(plain(" ".join([headline(findings), *caveats(findings, simulated=False)])))

titles = ["Describe and name", "Flows", "Paddocks", "How many types?", "Settings"]
naming, flows, paddocks, evidence, options = st.tabs(
    titles, key="pasture tab", on_change="rerun", bind="query-params"
)
if naming.open:
    with naming:
        details.show_names(project, findings, legend)
if flows.open:
    with flows:
        details.show_flows(project, findings, legend)
if paddocks.open:
    with paddocks:
        details.show_paddocks(project, findings, legend, period)
if evidence.open:
    with evidence:
        details.show_evidence(project, findings, legend, period)
if options.open:
    with options:
        settings.show_settings(project, run)
settings.warm_up()
