"""Desk review: one doubtful field at a time, with its evidence."""

import pandas as pd
import streamlit as st

from grazing_core.compliance.page import field as rule_results
from grazing_core.compliance.workflow.checks import checks_run, field_checks, standing_decisions
from grazing_core.compliance.workflow.scheme import rules_of
from grazing_core.detection.page.evidence import show_evidence
from grazing_core.detection.page.review import review_form
from grazing_core.detection.workflow.review import review_history
from grazing_core.detection.workflow.verdicts import season_source
from grazing_core.errors import InputError
from grazing_core.inspection.page.season import DESK_REVIEW, Season, eligible_fields, standing_scope
from grazing_core.inspection.workflow.doubts import doubts_sentence, is_doubtful
from grazing_core.labels import CANNOT_TELL, NOT_GRASSLAND, UNCERTAIN
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.ui.widgets import state
from grazing_core.ui.widgets.files import export_menu
from grazing_core.ui.widgets.navigation import PAGES, go_to
from grazing_core.ui.widgets.text import plain
from grazing_core.wording import counted

# Counting more would take seconds from the browser, which is still drawing the Overview's map.
_MOST_COUNTED = 100_000


def offer_review(project: Project, verdicts: Run, year: int) -> None:
    """For the Overview: what the desk review of this season holds, and the way there."""
    label = "See which fields are worth a visit"
    if len(field_index(project, year).ids) <= _MOST_COUNTED:
        scope, label = standing_scope(project, year), "Review them"
        try:
            eligible = eligible_fields(project, verdicts, scope)
        except InputError:  # The Inspections page says what is wrong.
            return
        among = f" That is among {scope.words}." if scope.column else ""
        st.markdown(plain(doubts_sentence(project, eligible) + among))
        if not is_doubtful(eligible).any():
            return
    if st.button(label, icon=PAGES["inspections"][1]):
        state.put(state.SEASON, None)  # The latest, whichever was chosen elsewhere.
        go_to("inspections", DESK_REVIEW)


def show_review(season: Season) -> None:
    top, by_rules = st.container(horizontal=True, vertical_alignment="center"), season.eligible.by_rules
    queue = (_by_rules if by_rules else _by_verdicts)(season, top.toggle("Include uncertain fields"))
    queue = queue.sort_values(
        ["risk", "field_id"], ascending=[False, True], na_position="first", ignore_index=True
    )
    if queue.empty:
        st.info("No eligible field is flagged in this season, so there is nothing to review. Go on to Plan.")
        return
    # The field is remembered by its id, since the queue can change under it.
    key, ids = f"reviewing {season.year}", queue["field_id"].tolist()
    is_open = queue["is_open"]
    place = ids.index(st.session_state[key]) if st.session_state.get(key) in ids else int(is_open.argmax())
    st.session_state[key] = ids[place]
    for label, step in (("Previous", -1), ("Next", 1)):
        neighbour = {key: ids[(place + step) % len(ids)]}
        top.button(label, on_click=st.session_state.update, args=[neighbour])
    # A visit settles a rule too.
    order, done = ("the chance that a rule is broken", "settled") if by_rules else ("risk", "reviewed")
    top.caption(f"Number {place + 1:,} of {len(ids):,}, by {order}. {(~is_open).sum():,} {done}.")
    others = len(ids) - int(is_doubtful(season.eligible).sum())
    also = f" The list also has {counted(others, 'uncertain or reviewed field')}." if others else ""
    st.caption(doubts_sentence(season.project, season.eligible) + also)

    if (_review_rules if by_rules else _review_verdict)(season, queue.iloc[place]):
        later = [*range(place + 1, len(ids)), *range(place)]
        st.session_state[key] = next((ids[row] for row in later if is_open[row]), ids[place])
        st.rerun()


def _by_verdicts(season: Season, with_uncertain: bool) -> pd.DataFrame:
    table = season.eligible.table
    doubtful = is_doubtful(season.eligible) | (with_uncertain & (table["status"] == UNCERTAIN))
    is_open = table["reviewed_by"].fillna("") == ""  # A field that came after the verdicts has no row.
    return table.assign(is_open=is_open)[doubtful | ~is_open]


def _by_rules(season: Season, with_uncertain: bool) -> pd.DataFrame:
    """A field that a review has cleared stays, and opens on that rule, so that the review can be changed."""
    table, decisions = season.eligible.table, standing_decisions(season.project)
    doubtful = is_doubtful(season.eligible)
    if with_uncertain:
        doubtful |= (table["rule_result"] == CANNOT_TELL) & table["risk"].notna()
    latest = decisions[decisions["year"] == season.year].groupby("field_id")["rule"].last()
    queue = table[doubtful | (table["field_id"].isin(latest.index) & (table["rule"] != ""))]
    is_open = doubtful[queue.index] & (queue["rule_settled_by"] == "")
    return queue.assign(is_open=is_open, reviewed_rule=queue["field_id"].map(latest).mask(is_open))


def _review_verdict(season: Season, field: pd.Series) -> bool:
    """Returns whether a decision has just been stored."""
    evidence, decision = st.columns([3, 2], gap="medium")
    with decision:
        if review_form(season.project, field):
            return True
        _show_history(season, field["field_id"])
    with evidence:
        st.subheader(f"Field {plain(field['field_id'])}: {field['status']}", anchor=False)
        is_disputed = field["status"] == NOT_GRASSLAND and field["declaration"]
        declared = f"Declared as grass ({field['declaration']}). " if is_disputed else ""
        st.caption(plain(declared + field["reason"]))
        if warning := field["review_warning"]:
            st.warning(plain(warning))
        show_evidence(season.project, field["field_id"], season.year, "review")
    return False


def _review_rules(season: Season, field: pd.Series) -> bool:
    source, verdicts = season_source(season.project, season.verdicts, season.year)
    own = field_checks(source, checks_run(source, verdicts), season.year, field["field_id"])
    first = field["reviewed_rule"] if own["rule"].eq(field["reviewed_rule"]).any() else field["rule"]
    evidence, decision = st.columns([3, 2], gap="medium")
    with decision:
        check = rule_results.choose_check(own, first)
        if rule_results.rule_form(season.project, check):
            return True
    with evidence:
        st.subheader(f"Field {plain(field['field_id'])}", anchor=False)
        rule_results.show_results(own)
        rule_results.show_evidence(source, rules_of(source), check, "review")
    return False


def _show_history(season: Season, field_id: str) -> None:
    history = review_history(season.project)
    own = history[(history["field_id"] == field_id) & (history["year"] == season.year)]
    for entry in own[::-1].itertuples():
        when = entry.entered[:16].replace("T", " ")
        st.caption(plain(f"{when} UTC, {entry.reviewer}: {entry.status or 'withdrawn'}. {entry.note}"))
    if len(history):
        export_menu(season.project, "reviews", [".xlsx", ".csv"], "Export all reviews")
