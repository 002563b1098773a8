"""The fields that a budget would reach, lit up on the map."""

import numpy as np
import pandas as pd
import streamlit as st

from grazing_core.dashboard.field_map import field_map
from grazing_core.dashboard.frame import plain
from grazing_core.display import palette
from grazing_core.display.inspection_figures import UNLIT
from grazing_core.display.inspection_text import POLICY_NAMES
from grazing_core.project.folder import Project
from grazing_core.sources.notices import counted
from grazing_core.workflows.simulate_season import SeasonBudget

_HEIGHT = 330
_HIT, _MISS, _VISITED, _UNFOUND, _REST = "hit", "miss: in use", "visited", "a find not reached", "not visited"
_COLOURS = {
    _HIT: palette.VERMILION,
    _MISS: palette.SKY,
    _VISITED: palette.YELLOW,
    _UNFOUND: palette.PURPLE,
    _REST: UNLIT,
}


def show_visited_fields(project: Project, season: SeasonBudget, visits: int) -> None:
    policy = st.selectbox(
        "Order of the visits on the map",
        season.places,
        format_func=POLICY_NAMES.get,
        label_visibility="collapsed",
    )
    visited, found = season.places[policy] < visits, season.found
    kinds = [visited & (found == 1), visited & (found == 0), visited, found == 1]
    lit = pd.Categorical.from_codes(np.select(kinds, range(len(kinds)), len(kinds)), list(_COLOURS))
    # The legend stays the same for every budget, and leaves out what this season cannot show.
    possible = {_HIT: (found == 1).any(), _MISS: (found == 0).any(), _VISITED: np.isnan(found).any()}
    possible |= {_UNFOUND: possible[_HIT], _REST: True}
    colours = {name: colour for name, colour in _COLOURS.items() if possible[name]}
    frame = pd.DataFrame({"field_id": season.table["field_id"], "status": lit})
    chosen = field_map(project, frame, colours, "budget", year=season.year, height=_HEIGHT)

    counts, words = lit.value_counts(), f"{counted(visits, 'field')} visited."
    if counts[_HIT] or counts[_MISS]:
        source = (
            "the simulation's truth"
            if project.simulated
            else "labels and visits, which the model may have seen"
        )
        words += f" Going by {source}: {counted(counts[_HIT], 'hit')}, {counts[_MISS]:,} in use."
    for row in np.flatnonzero(frame["field_id"] == chosen) if chosen else ():
        words += f" Field {chosen} is number {season.places[policy][row] + 1:,} in this order."
    st.caption(plain(words))
