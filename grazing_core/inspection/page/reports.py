"""The parts of the Reports page: the farmer's report, the auditor's, and the farmer's wording."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import streamlit as st

from grazing_core.detection.workflow.evidence import why_lost
from grazing_core.inspection.page.season import eligible_fields, fields_key
from grazing_core.inspection.workflow.candidates import Scope
from grazing_core.inspection.workflow.farmer_report import (
    column_of_holdings,
    set_wording,
    with_holdings,
    wording_text,
)
from grazing_core.inspection.workflow.findings import COLOURS, Findings, coverage_sentences, findings_among
from grazing_core.inspection.workflow.report import report
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.result import Result
from grazing_core.ui.widgets.field_map import field_map
from grazing_core.ui.widgets.files import download_name
from grazing_core.ui.widgets.messages import announce, errors_in_place
from grazing_core.ui.widgets.navigation import link
from grazing_core.ui.widgets.text import in_page_words, plain
from grazing_core.wording import counted

# A longer list would slow the browser. Others can be typed.
_MOST_OFFERED = 2000
_MAP_HEIGHT = 420


def season_findings(project: Project, verdicts: Run, year: int) -> Findings:
    return _findings(project, verdicts, fields_key(project, Scope(year)), year)


def show_farmers(project: Project, found: Findings) -> None:
    if not (column := column_of_holdings(project, found)):
        st.info("A farmer's report covers a holding. Choose the column of holdings on the Rules page.")
        link("rules", primary=True, tab="Edit the rules")
        return
    if why := why_lost(found.source):
        st.warning(in_page_words(why))
        return
    table, replies = _holdings(project, found, fields_key(project, Scope(found.season.year)), column)
    if replies.empty:
        st.info("No field with a result in this season has a holding.")
        return
    picture, choices = st.columns([6, 5], gap="medium")
    with choices:
        holding = st.selectbox(
            "Holding, those with most to answer first",
            replies.index[:_MOST_OFFERED],
            accept_new_options=len(replies) > _MOST_OFFERED,
            key="report holding",
        )
        if holding not in replies.index:
            st.info("No field with a result belongs to this holding. Check its name.")
            return
        own = table[table["holding"] == holding]
        st.subheader(
            f"A reply is asked for on {replies[holding]:,} of {counted(len(own), 'field')}", anchor=False
        )
        _offer(project, found, "Download the farmer's report", f"holding {holding}", holding=holding)
        st.caption(
            "What was declared, what was seen, the rule, the pictures and what to send in reply. "
            "It names no other holding."
        )
        rows = {"Field": own["field_id"], "Result": own["result"], "Reply": own["needs_reply"]}
        st.dataframe(pd.DataFrame(rows), hide_index=True, height=220 if len(own) > 5 else "auto")
    with picture:
        _show_map(found, own, f"report {holding}")


def show_auditors(project: Project, found: Findings) -> None:
    picture, words = st.columns([6, 5], gap="medium")
    with picture:
        _show_map(found, found.table, "audit")
    with words:
        st.subheader(f"{counted(len(found.table), 'field')} checked in {found.name}", anchor=False)
        if sentences := coverage_sentences(found):
            st.caption(plain(" ".join(sentences)))
        _offer(project, found, "Download the auditor's report", "audit", audit=True)
        st.caption(
            "The rules, the data, the model, its measured errors and the sampling design. "
            "It needs no issued plan."
        )


def show_wording(project: Project) -> None:
    text = wording_text(project)
    # Above the long text, where a refusal is seen.
    buttons, refusal = st.container(horizontal=True), st.empty()
    key = f"wording {hash(text)}"
    edited = st.text_area("The words of the farmer's report", text, 480, key=key, persist_state="session")
    if buttons.button("Save the wording", type="primary"):
        with refusal, errors_in_place():
            set_wording(project, edited, "on the Reports page")
            del st.session_state[key]  # After an undo, this box would show the edits again.
            announce(Result("Saved the wording. To take that back, use `grazing undo`."))
    file = download_name(project, "wording.toml")
    buttons.download_button("Download the saved wording", text, file, on_click="ignore")


def _show_map(found: Findings, fields: pd.DataFrame, key: str) -> None:
    legend = {name: colour for name, colour in COLOURS.items() if (fields["result"] == name).any()}
    year = found.season.year
    field_map(found.source, fields, legend, key, column="result", year=year, height=_MAP_HEIGHT, fit=True)


def _offer(project: Project, found: Findings, label: str, name: str, **options: Any) -> None:
    """It is written when it is clicked, so it is never stale."""
    content = partial(_written, project.root, found.season.year, options)
    file = download_name(project, "report.html", name, found.name)
    st.download_button(label, content, file, on_click="ignore", type="primary", icon=":material/print:")


def _written(root: Path, year: int, options: dict[str, Any]) -> bytes:
    with TemporaryDirectory() as folder:
        report(root, path := Path(folder) / "report.html", year=year, **options)
        return path.read_bytes()


@st.cache_resource(max_entries=4, show_spinner=False)
def _findings(_project: Project, _verdicts: Run, state: tuple, year: int) -> Findings:
    return findings_among(_project, _verdicts, eligible_fields(_project, _verdicts, Scope(year)))


@st.cache_resource(max_entries=4, show_spinner=False)
def _holdings(
    _project: Project, _found: Findings, state: tuple, column: str
) -> tuple[pd.DataFrame, pd.Series]:
    """The fields with their holdings, and the replies that each holding is asked for."""
    narrow = replace(_found, table=_found.table[["field_id", "result", "declared_grass"]])
    table = with_holdings(_project, narrow)
    replies = table.groupby("holding")["needs_reply"].sum().drop("", errors="ignore")
    return table, replies.sort_values(ascending=False, kind="stable")
