"""The fields that a budget would reach, lit up on the map."""

import numpy as np
import streamlit as st

from grazing_core.dashboard.frame import plain
from grazing_core.dashboard.inspections.lit_map import lit_map
from grazing_core.display import palette
from grazing_core.display.inspection_text import POLICY_NAMES
from grazing_core.project.folder import Project
from grazing_core.sources.notices import counted
from grazing_core.workflows.inspection.simulate_season import SeasonBudget


def show_visited_fields(project: Project, season: SeasonBudget, visits: int) -> None:
    policy = st.radio(
        "Order of the visits on the map",
        season.places,
        format_func=POLICY_NAMES.__getitem__,
        horizontal=True,
        label_visibility="collapsed",
    )
    visited, found = season.places[policy] < visits, season.found
    # The legend is the same for every budget, and leaves out what this season cannot show.
    kinds = {
        name: (colour, known & lit)
        for name, colour, known, lit in (
            ("hit", f"{palette.ORANGE}ff", found == 1, visited),
            ("miss: in use", f"{palette.SKY}ff", found == 0, visited),
            (
                "visited" if np.isnan(found).all() else "outcome unknown",
                f"{palette.YELLOW}ff",
                np.isnan(found),
                visited,
            ),
            ("a find not reached", f"{palette.PURPLE}90", found == 1, ~visited),
        )
        if known.any()
    }
    codes = np.select([fields for _, fields in kinds.values()], range(len(kinds)), -1)
    colours = {name: colour for name, (colour, _) in kinds.items()}
    chosen = lit_map(project, season.year, season.table.index.to_numpy(), codes, colours, "budget")

    words = f"{counted(visits, 'field')} visited."
    if known_visits := np.count_nonzero(visited & ~np.isnan(found)):
        source = "the simulation's truth" if project.simulated else "labels, which the model may have seen"
        hits = counted(int(np.nansum(found[visited])), "hit")
        words += f" Going by {source}: {hits} in {known_visits:,}."
    for row in np.flatnonzero(season.table["field_id"] == chosen) if chosen else ():
        words += f" Field {chosen} is number {season.places[policy][row] + 1:,} in this order."
    st.caption(plain(words))
