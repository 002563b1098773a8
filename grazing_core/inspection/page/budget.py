"""The budget slider: what this season's visits would find, and where."""

from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from grazing_core.errors import InputError
from grazing_core.inspection.page.season import Season, budget_slider, choose_afresh, show_curves
from grazing_core.inspection.page.visit_list import lit_map, show_figures
from grazing_core.inspection.views.figures import finds_figure
from grazing_core.inspection.views.text import POLICY_NAMES, Figure, finds_phrase, finds_range
from grazing_core.inspection.workflow.outlook import Outlook, known_finds
from grazing_core.shares import visit_count
from grazing_core.ui.views import palette
from grazing_core.ui.widgets.text import in_page_words, plain
from grazing_core.wording import counted

BUDGET_KEY = "visit"
_PLAN = "plan"
_MEANINGS = {
    _PLAN: "What the Plan tab starts with: the highest risks, and a fifth of the visits drawn at random.",
    "ranked": "Every visit goes to the highest risks.",
    "flagged": "The flagged fields in any order, and then the others.",
    "random": "Any eligible field.",
}
_CURVE_POINTS = 51


def show_budget(season: Season) -> None:
    forecast = st.container()
    if choose_afresh(season.project, season.year):
        season = replace(season, afresh=True, key=(*season.key, "afresh"))
    with forecast:
        _show_forecast(season)


def _show_forecast(season: Season) -> None:
    try:
        outlook = season.outlook
    except InputError as error:
        st.info(in_page_words(error))
        return
    _simulator(season)
    finds = finds_phrase(outlook.verdicts.target, outlook.census)
    left = len(outlook.unvisited)
    among = "all" if left == len(outlook.sites) else f"the {left:,} left"
    words = (
        f"Finds are {finds}: {outlook.forecaster.chance.mean():.1%} of {among}, going by their chances. Each "
        "figure is the sum of the visited fields' chances."
    )
    st.caption(in_page_words(" ".join([words, *outlook.notes])))


@st.fragment
def _simulator(season: Season) -> None:
    """A move of the slider runs only this."""
    outlook, percent = season.outlook, budget_slider(BUDGET_KEY)
    visits = _visits(outlook, percent)
    picks = outlook.usual_plan(visits)
    forecasts = {_PLAN: outlook.forecaster.forecast_plan(picks)}
    forecasts |= {policy: outlook.forecast(policy, visits) for policy in outlook.queues}
    left, sites = len(outlook.unvisited), len(outlook.sites)
    among = counted(sites, "field") if left == sites else f"{left:,} left of {sites:,}"
    figures = [Figure("Visits", f"{visits:,}", f"among {among}")]
    for policy, finds in forecasts.items():
        lift = finds.expected / forecasts["random"].expected
        value = f"{finds.expected:,.1f} finds" if finds.expected < 1000 else f"{finds.expected:,.0f} finds"
        figures.append(
            Figure(POLICY_NAMES[policy], value, f"95%: {finds_range(finds)} · {lift:.1f}×", _help(policy))
        )
    show_figures(figures)
    where, chart = st.columns(2)
    with chart:
        show_curves(percent, lambda widest: _curves(outlook, season.key, widest))
    with where:
        policy = st.radio(
            "Visits on the map",
            forecasts,
            format_func=POLICY_NAMES.__getitem__,
            horizontal=True,
            label_visibility="collapsed",
            key="visits on the map",
            persist_state="session",
        )
        visited = np.zeros(len(outlook.unvisited), bool)
        visited[picks["row"] if policy == _PLAN else _places(outlook, season.key, policy) < visits] = True
        _show_visited(season, visited)


def _help(policy: str) -> str:
    return f"{_MEANINGS[policy]} Below the expected finds stand their range, and the lift over random visits."


def _visits(outlook: Outlook, percent: float) -> int:
    return min(visit_count(f"{percent:g}%", len(outlook.sites)), len(outlook.unvisited)) if percent else 0


def _show_visited(season: Season, visited: np.ndarray) -> None:
    project, fields = season.project, season.outlook.unvisited
    found = _known_finds(season, season.key)
    unknown = np.isnan(found)
    # The legend is the same for every budget, and leaves out what this season cannot show.
    kinds = [
        kind
        for kind in (
            ("a find", f"{palette.ORANGE}ff", found == 1, visited),
            ("no find", f"{palette.SKY}ff", found == 0, visited),
            ("visited" if unknown.all() else "outcome unknown", f"{palette.YELLOW}ff", unknown, visited),
            ("a find not reached", f"{palette.PURPLE}90", found == 1, ~visited),
        )
        if kind[2].any()
    ]
    codes = np.select([known & lit for _, _, known, lit in kinds], range(len(kinds)), -1)
    colours = {name: colour for name, colour, _, _ in kinds}
    chosen = lit_map(project, season.year, fields.index.to_numpy(), codes, colours, "budget")

    words = f"{counted(int(visited.sum()), 'field')} visited."
    if known_visits := np.count_nonzero(visited & ~unknown):
        source = "the simulation's truth" if project.simulated else "labels, which the model may have seen"
        words += f" Going by {source}: {counted(int(np.nansum(found[visited])), 'find')} in {known_visits:,}."
    for chance in fields.loc[fields["field_id"] == chosen, "chance"] if chosen else ():
        words += f" Field {chosen} has a chance of {chance:.1%}."
    st.caption(plain(words))


@st.cache_resource(max_entries=8, show_spinner=False)
def _curves(_outlook: Outlook, season_key: tuple, widest: float) -> go.Figure:
    percents = np.linspace(0, widest, _CURVE_POINTS)
    visits = [_visits(_outlook, percent) for percent in percents]
    finds = {
        policy: [_outlook.forecaster.expected(queue.reach(count)) for count in visits]
        for policy, queue in _outlook.queues.items()
    }
    return finds_figure(percents, finds, [_outlook.forecast("ranked", count) for count in visits])


@st.cache_resource(max_entries=8, show_spinner=False)
def _places(_outlook: Outlook, season_key: tuple, policy: str) -> np.ndarray:
    return _outlook.queues[policy].places()


@st.cache_resource(max_entries=4, show_spinner=False)
def _known_finds(_season: Season, season_key: tuple) -> np.ndarray:
    return known_finds(_season.project, _season.outlook)
