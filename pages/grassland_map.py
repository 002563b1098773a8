"""The Grassland map page: where the grass is, how the models compare, and the hectares."""

import streamlit as st

from grazing_core.dashboard.frame import open_page
from grazing_core.grassland.page import area, comparison, cover_map, setup
from grazing_core.grassland.workflow.results import latest_map
from grazing_core.ui.widgets.navigation import link

project = open_page("Grassland map", "Where is the grass, how much is there, and how sure can we be?")
mapped = latest_map(project)
setup.await_map(project, mapped)

if not any(project.runs.ids("imagery", "imported_series").values()):
    st.info("A grassland map is made from imagery or series, and this project has none yet.")
    link("data", "Add imagery", primary=True)
    st.stop()
if not mapped:
    st.info("There is no map yet. Give places where the cover is known, or a model that was saved before.")
    setup.show_setup(project, None)
    st.stop()
if reason := project.outdated(mapped.run):
    st.warning(f"This map is out of date. {reason}")
    setup.map_again_button(project, mapped, "Map again", mapped.settings.threshold)

cover_map.show_cover(project, mapped)

training = mapped.training
names = [*(["Models", "Features"] if training else []), "Area estimate", "New map"]
tabs = dict(zip(names, st.tabs(names, key="grassland tab", on_change="rerun", bind="query-params")))
shown = next((name for name, tab in tabs.items() if tab.open), names[0])
with tabs[shown]:
    if training and shown == "Models":
        comparison.show_models(project, mapped, training)
    elif training and shown == "Features":
        comparison.show_features(project, mapped, training)
    elif shown == "Area estimate":
        area.show_area(project, mapped)
    else:
        setup.show_setup(project, mapped)
