"""What the tabs of an inspection season share: the season, its eligible fields and the budget slider."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from grazing_core.errors import InputError
from grazing_core.inspection.views.figures import budget_mark
from grazing_core.inspection.workflow.archive import latest_plan, plan_summary
from grazing_core.inspection.workflow.candidates import Candidates, Scope, begun_seasons, candidates
from grazing_core.inspection.workflow.outlook import Outlook, outlook
from grazing_core.inspection.workflow.plan import Population
from grazing_core.project import records
from grazing_core.project.closing import closings
from grazing_core.project.field_index import field_index, user_columns
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.shares import parse_prevalence
from grazing_core.sources.tables.cells import column_text
from grazing_core.ui.widgets import state
from grazing_core.ui.widgets.text import CONTROLS, plain

BUDGET, DESK_REVIEW, PLAN, TAKE_OUTDOORS, OUTCOMES, WHAT_IF = STEPS = (
    "Budget",
    "Desk review",
    "Plan",
    "Take it outdoors",
    "Outcomes",
    "The paper's what-if",
)
KEY = "inspections tab"
USUAL_PERCENT = 4.0
_PERCENT_STEP = 0.5
# Most budgets are small, so the curves end here until the slider goes further.
_SMALL_PERCENT = 25.0
_MOST_VALUES = 1000


def choose_step() -> tuple[str, DeltaGenerator]:
    tabs = st.tabs(STEPS, key=KEY, on_change="rerun", bind="query-params")
    return next((step, tab) for step, tab in zip(STEPS, tabs) if tab.open)


def open_tab(step: str) -> None:
    """For a button's callback."""
    st.session_state[KEY] = step


def budget_slider(key: str) -> float:
    label, kept = "Share of sites that can be visited", state.kept(key, USUAL_PERCENT)
    return st.slider(label, _PERCENT_STEP, 100.0, step=_PERCENT_STEP, format="%g%%", **kept)


def choose_afresh(project: Project, year: int) -> bool:
    """One choice for the Budget and Plan tabs."""
    is_planned = any(plan_summary(plan).year == year for plan in project.runs.kept("plan"))
    return is_planned and st.checkbox(
        CONTROLS["--afresh"],
        key="afresh",
        persist_state="session",
        help="Nothing is called off until a new plan is issued.",
    )


def show_curves(percent: float, curves_up_to: Callable[[float], go.Figure]) -> None:
    widest = _SMALL_PERCENT if percent <= _SMALL_PERCENT else 100.0
    with st.container(gap=None):
        st.plotly_chart(curves_up_to(widest), key="curves", config={"displayModeBar": False})
        st.html(budget_mark(percent / widest))


@dataclass(frozen=True)
class Season:
    """`key` changes whenever anything that the figures come from does. `prevalence` is a stated one."""

    project: Project
    verdicts: Run
    year: int
    scope: Scope
    prevalence: str | None
    key: tuple
    afresh: bool = False

    @property
    def eligible(self) -> Candidates:
        return eligible_fields(self.project, self.verdicts, self.scope)

    @property
    def outlook(self) -> Outlook:
        """Raises InputError where no field is left to visit."""
        return _outlook(self, self.key)


def fields_key(project: Project, scope: Scope) -> tuple:
    """It changes whenever anything that the eligible fields come from does."""
    runs, closed = project.runs.ids("verdicts", "rules", "fields"), closings(project).get(scope.year or 0)
    return project.root, runs, closed and closed.id, records.version(project), vars(scope)


def eligible_fields(project: Project, verdicts: Run, scope: Scope) -> Candidates:
    """Read once for all pages and tabs, since a country's take seconds."""
    return _eligible(project, verdicts, scope, fields_key(project, scope))


def choose_season(project: Project) -> Season | None:
    """None without verdicts. The choices start as those of the latest plan."""
    verdicts = project.runs.current("verdicts")
    if not verdicts or not (years := begun_seasons(project, verdicts)[::-1]):
        return None
    row = st.container(horizontal=True, vertical_alignment="center")
    with row.popover("Season and eligible fields", icon=":material/filter_alt:"):
        year = state.choose_season(project, years)
        scope = _choose_scope(project, year)
        percent = st.number_input(
            "Share of finds among them (%)",
            0.01,
            99.0,
            None,
            1.0,
            "%g",
            placeholder="As the fields' chances say",
            help="If you know it from earlier seasons. All chances are then restated to average this.",
            **state.kept("prevalence", None),
        )
    prevalence = None if percent is None else f"{percent:g}%"
    stated = f", of which {prevalence} are taken to be finds" if prevalence else ""
    row.caption(plain(f"Season {project.season.name(year)}, {scope.words}{stated}."))
    runs = project.runs.ids("labels", "truth", "plan", "fetched")
    season = Season(
        project, verdicts, year, scope, prevalence, (*fields_key(project, scope), runs, prevalence)
    )
    # The later tabs show none of the season's chances, and ranking a country takes seconds.
    if st.session_state.get(KEY, BUDGET) in (BUDGET, DESK_REVIEW, PLAN):
        with suppress(InputError):  # The tab says what is wrong.
            if not (tested := season.outlook.validation).calibration.checked_here:
                row.badge("Not validated here", icon=":material/info:", color="gray", help=tested.provenance)
    return season


def standing_scope(project: Project, year: int) -> Scope:
    """The eligible fields as this visitor last chose them, or else as the latest plan had them."""
    earlier, chosen = _planned_scope(project), state.memory()
    column = chosen.get("eligible column", earlier.column)
    values = chosen.get(f"eligible {column}", earlier.values if column == earlier.column else ())
    return Scope(year, column, tuple(values)) if values and column in user_columns(project) else Scope(year)


def _planned_scope(project: Project) -> Scope:
    plan = latest_plan(project)
    return plan.settings_as(Population).scope if plan else Scope()


def _choose_scope(project: Project, year: int) -> Scope:
    earlier, columns = _planned_scope(project), user_columns(project)
    column = st.selectbox(
        "Column that says which fields are eligible",
        columns,
        index=None,
        placeholder="None: all fields are eligible",
        **state.kept("eligible column", earlier.column if earlier.column in columns else None),
    )
    if not column:
        return Scope(year)
    counts = _value_counts(project, project.root, project.runs.ids("fields"), year, column)
    kept = state.kept(f"eligible {column}", list(earlier.values) if column == earlier.column else [])
    # A value that this season lacks stays chosen: without it, every field would be eligible.
    counts = counts | {value: 0 for value in st.session_state[kept["key"]] if value not in counts}
    values = st.multiselect(
        "Eligible values",
        counts,
        format_func=lambda value: f"{value or '(empty)'} ({counts[value]:,})",
        placeholder="Choose one or more",
        **kept,
    )
    return Scope(year, column if values else None, tuple(values))


@st.cache_resource(max_entries=4, show_spinner="Gathering the results")
def _eligible(_project: Project, _verdicts: Run, _scope: Scope, key: tuple) -> Candidates:
    return candidates(_project, _verdicts, _scope)


@st.cache_resource(max_entries=4, show_spinner="Ranking the fields")
def _outlook(_season: Season, key: tuple) -> Outlook:
    stated = parse_prevalence(_season.prevalence) if _season.prevalence else None
    whole = outlook(_season.project, _season.verdicts, _season.scope, stated, eligible=_season.eligible)
    return whole if _season.afresh else whole.beside_plans(_season.project)


@st.cache_resource(max_entries=8, show_spinner=False)
def _value_counts(_project: Project, root: Path, fields_run: dict, year: int, column: str) -> dict[str, int]:
    return (
        column_text(field_index(_project, year).attributes, column)
        .value_counts()
        .head(_MOST_VALUES)
        .to_dict()
    )
