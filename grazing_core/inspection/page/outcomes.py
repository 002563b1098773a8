"""Closing the loop: entering what the visits found, reading the result, and training on it."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from grazing_core.detection.workflow.train.options import FEWEST_LABELS
from grazing_core.errors import InputError
from grazing_core.inspection.method.estimates import SeasonResult
from grazing_core.inspection.method.summary import PlanSummary
from grazing_core.inspection.page.plan import choose_plan
from grazing_core.inspection.page.visit_list import show_figures
from grazing_core.inspection.views.figures import hit_rates_figure
from grazing_core.inspection.views.text import PART_NAMES, result_figures, result_sentences, undecided_note
from grazing_core.inspection.workflow.archive import ENTRY_COLUMNS, plan_summary
from grazing_core.inspection.workflow.outcomes import (
    Entry,
    outcomes,
    plan_result,
    record_outcomes,
    training_labels,
    visits_with_outcomes,
)
from grazing_core.labels import OUTCOMES
from grazing_core.project import records
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.result import Result
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.labels import UnknownWords
from grazing_core.sources.tables.visit_sheets import read_visit_sheet
from grazing_core.ui.widgets import jobs, messages, state
from grazing_core.ui.widgets.files import export_menu, file_input
from grazing_core.ui.widgets.text import DATE_ORDERS, in_page_words, plain
from grazing_core.wording import counted

_MOST_WORDS = 30
_NO_OUTCOME = "(clear this row)"
_FRESH_LISTS = "fresh outcome lists"
_COLUMNS: dict[str, Any] = {
    "rank": st.column_config.NumberColumn("No.", width=50),
    "field_id": "Field",
    "selected_by": "Part",
    "outcome": st.column_config.SelectboxColumn("Outcome", options=[*OUTCOMES, _NO_OUTCOME]),
    "visit_date": st.column_config.DateColumn("Date", format="YYYY-MM-DD"),
    "inspector": st.column_config.TextColumn("Inspector"),
    "note": st.column_config.TextColumn("Note", width="medium"),
}


def show_outcomes(project: Project) -> None:
    if not (plan := choose_plan(project)):
        return
    result = _result(project, plan, plan.path, records.version(project))
    if result.visited_parts:
        _show_result(result, plan_summary(plan))
        row = st.container(horizontal=True)
        with row:
            export_menu(
                project,
                "outcomes",
                [".xlsx", ".csv", ".gpkg"],
                period=plan_summary(plan).season,
                plan_id=plan.id,
            )
        with row.container():
            labels, command = len(training_labels(project)), ["train", project.root]
            too_few = labels < FEWEST_LABELS
            jobs.job_button(project, "Retrain with these outcomes", command, "train", disabled=too_few)
            if too_few:
                st.caption(
                    f"Outcomes on grass are labels. Training needs {FEWEST_LABELS}, and there are {labels}."
                )
    else:
        st.info(
            "No visit has an outcome yet. Enter them in the list, or import the filled-in sheet below it."
        )
    _edit(project, plan)
    with st.expander("Import a filled-in sheet", icon=":material/upload:"):
        for path in file_input("The visit list, with its outcome column filled in", f"outcomes {plan.id}"):
            _import(project, plan, path)


def _show_result(result: SeasonResult, plan: PlanSummary) -> None:
    show_figures(result_figures(result))
    chart, words = st.columns(2, gap="medium")
    chart.plotly_chart(hit_rates_figure(result), config={"displayModeBar": False})
    words.markdown(plain(" ".join(result_sentences(result, plan))))
    if result.undecided:
        words.caption(plain(undecided_note(result)))


def _edit(project: Project, plan: Run) -> None:
    """What is typed waits in memory until it is saved, so it outlasts a change of tab and a reload."""
    typed: dict[str, dict[str, str]] = state.memory().setdefault(f"typed outcomes {plan.id}", {})
    visits = visits_with_outcomes(project, plan)[list(_COLUMNS)]
    for field_id, cells in typed.items():
        for name, cell in cells.items():
            visits.loc[visits["field_id"] == field_id, name] = cell or None
    visits = visits.assign(
        selected_by=visits["selected_by"].map(PART_NAMES), visit_date=pd.to_datetime(visits["visit_date"])
    )
    key = f"outcome cells {plan.id} {st.session_state.get(_FRESH_LISTS, 0)}"

    def note_edits() -> None:
        for row, edits in st.session_state[key]["edited_rows"].items():
            cells = typed.setdefault(visits["field_id"].iloc[int(row)], {})
            cells |= {name: _text(name, cell) for name, cell in edits.items()}
            if edits.get("outcome", "kept") in (None, _NO_OUTCOME):
                cells |= dict.fromkeys(ENTRY_COLUMNS, "")
                _redraw_list()

    def discard() -> None:
        typed.clear()
        _redraw_list()

    locked = [name for name in _COLUMNS if name not in ENTRY_COLUMNS]
    st.data_editor(
        visits,
        column_config=_COLUMNS,
        disabled=locked,
        hide_index=True,
        key=key,
        placeholder="",
        on_change=note_edits,
    )
    row = st.container(horizontal=True, vertical_alignment="center")
    if row.button("Save the outcomes", type="primary" if typed else "secondary"):
        with messages.errors_in_place():
            # Only the cells edited here are sent, so that what another tab has saved meanwhile stays.
            saved = record_outcomes(project, [Entry(plan.id, *entry) for entry in typed.items()])
            discard()
            st.toast(f"Saved {counted(len(saved), 'outcome')}.")
            st.rerun()
    if typed:
        row.button("Discard", type="tertiary", on_click=discard)
        row.caption(f"Not saved yet: {counted(len(typed), 'row')}.")


def _redraw_list() -> None:
    """A new widget, since the old one would lay its own edits over the cells."""
    st.session_state[_FRESH_LISTS] = st.session_state.get(_FRESH_LISTS, 0) + 1


def _text(column: str, cell: str | None) -> str:
    return (cell or "").strip()[: len("YYYY-MM-DD") if column == "visit_date" else None]


def _import(project: Project, plan: Run, path: Path) -> None:
    order = st.radio(
        "Order of dates",
        DATE_ORDERS,
        None,
        DATE_ORDERS.__getitem__,
        horizontal=True,
        help="For dates such as 01/07/2024.",
    )
    try:
        meanings = _ask_meanings(path, order)
        if st.button("Import the outcomes", type="primary", disabled=not all(meanings.values())):
            done = outcomes(project, path, plan_id=plan.id, mapping=meanings, date_order=order)
            messages.announce(Result(done.summary.splitlines()[0], notes=done.notes))
    except InputError as error:
        st.error(in_page_words(error))


def _ask_meanings(path: Path, date_order: str | None) -> dict[str, str]:
    try:
        read_visit_sheet(path, None, date_order, Log())
    except UnknownWords as unknown:
        if len(unknown.words) > _MOST_WORDS:
            raise InputError(
                f"Its outcome column has {len(unknown.words):,} words without a known meaning. "
                f"Write one of these in each row: {', '.join(unknown.meanings)}."
            ) from None
        questions = {word: f"What does “{plain(word)}” mean?" for word in unknown.words}
        return {
            word: st.selectbox(question, unknown.meanings, None) or "" for word, question in questions.items()
        }
    return {}


@st.cache_resource(max_entries=8, show_spinner=False)
def _result(_project: Project, _plan: Run, folder: Path, version: tuple) -> SeasonResult:
    return plan_result(_project, _plan)
