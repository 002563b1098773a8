"""The form on which a person confirms or overrides a verdict."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from grazing_core.detection.workflow.review import CONFIRM, WITHDRAW, review
from grazing_core.errors import InputError
from grazing_core.labels import STATUSES
from grazing_core.project.closing import closings
from grazing_core.project.folder import Project
from grazing_core.result import Result
from grazing_core.ui.widgets.access import visitor
from grazing_core.ui.widgets.text import in_page_words, plain


def review_form(project: Project, field: pd.Series) -> bool:
    """`field` is a verdict after `apply_overrides`. Returns whether a decision has just been stored."""
    said = field["model_status"]
    choices = {CONFIRM: f"Confirm: {said}"} | {
        other: f"Change to {other}" for other in STATUSES if other != said
    }
    if field["reviewed_by"]:
        choices[WITHDRAW] = "Withdraw the review"
    # A form that is opened again shows the decision that stands, so that saving it changes nothing.
    standing = list(choices).index(field["status"]) if field["status"] in choices else 0
    if says_closed(project, field["year"]):
        return False
    return decision_form(
        f"{field['year']} {field['field_id']} {field['status']}",
        choices,
        standing,
        lambda decision, note, reviewer: review(
            project, field["field_id"], decision, year=field["year"], note=note, reviewer=reviewer
        ),
    )


def says_closed(project: Project, year: int) -> bool:
    """Shown in place of a form, so that nobody writes a decision that cannot be stored."""
    if closed := year in closings(project):
        st.info("This season is closed, and takes no reviews. It can be reopened on the Overview.")
    return closed


def decision_form(
    key: str, choices: dict[str, str], standing: int, store: Callable[[str, str, str], Result]
) -> bool:
    """`store` takes the decision, its note and the reviewer. Returns whether it has just done so."""
    with st.form(f"review {key}"):
        decision = st.radio(
            "Your decision", choices, standing, format_func=choices.__getitem__, key=f"decision {key}"
        )
        hint = "Needed when you change it. The farmer's report may quote it, with your name."
        note = st.text_area("Why", placeholder=hint, key=f"note {key}")
        reviewer = visitor() or st.text_input(
            "Your name", st.session_state.get("reviewer", ""), key=f"name {key}"
        )
        if not st.form_submit_button("Save the decision", type="primary"):
            return False
        try:
            done = store(decision, note, reviewer)
        except InputError as error:
            st.error(in_page_words(error))
            return False
    st.session_state["reviewer"] = reviewer
    st.toast(plain(done.summary))
    return True
