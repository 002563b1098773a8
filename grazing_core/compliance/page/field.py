"""One field's checks: their results, a rule's period on the series, and the form that decides it."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd
import streamlit as st

from grazing_core.compliance.method.rules import Rule
from grazing_core.compliance.method.settling import DESK_REVIEW
from grazing_core.compliance.views import chance_words
from grazing_core.compliance.workflow.scheme import covered, rules_of
from grazing_core.compliance.workflow.verbs import DECISIONS, review_rule
from grazing_core.detection.page import evidence
from grazing_core.detection.page.review import decision_form, says_closed
from grazing_core.detection.views.series_chart import Span
from grazing_core.detection.workflow.review import CONFIRM, WITHDRAW
from grazing_core.errors import InputError
from grazing_core.labels import CANNOT_TELL, MET, NOT_MET, PENDING
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.ui.widgets.text import plain

_BADGES = {NOT_MET: "red", CANNOT_TELL: "yellow", PENDING: "gray", MET: "blue"}


def show_results(checks: pd.DataFrame) -> None:
    for check in checks.itertuples():
        st.markdown(
            f":{_BADGES[check.result]}-badge[{check.result}] **{plain(check.rule)}**  \n{plain(check.reason)}"
        )


def choose_check(checks: pd.DataFrame, first: str) -> pd.Series:
    """One of a field's checks, which starts as that of the rule `first`."""
    names = checks["rule"].tolist()
    key = f"rule in view {checks['field_id'].iloc[0]} {first}"
    name = st.selectbox("Rule to look at", names, names.index(first), key=key) if len(names) > 1 else first
    return checks.iloc[names.index(name)]


def show_evidence(project: Project, rules: Sequence[Rule], check: pd.Series, key: str) -> None:
    rule, year = next(rule for rule in rules if rule.name == check["rule"]), int(check["year"])
    if seen := evidence.load_evidence(project, check["field_id"], year):
        evidence.show_series(seen, key, [Span(rule.name, *rule.period(project.season, year))])
        evidence.show_markers(seen)
        evidence.show_pictures(seen, key)


def dated_periods(project: Project, field_id: str, year: int) -> list[Span]:
    """Of the rules that cover a field, those that have days of their own."""
    index = field_index(project, year)
    own = index.attributes.iloc[index.positions([field_id])]
    dated = (rule for rule in rules_of(project) if rule.first or rule.last)
    # The Rules page explains a rule whose column has gone.
    with suppress(InputError):
        return [
            Span(rule.name, *rule.period(project.season, year)) for rule in dated if covered(rule, own).all()
        ]
    return []


def rule_form(project: Project, check: pd.Series) -> bool:
    """Returns whether a decision has just been stored."""
    result = check["result"]
    choices = {CONFIRM: f"Confirm: {result}"} if result in DECISIONS else {}
    choices |= {other: f"Change to {other}" for other in DECISIONS if other != result}
    if check["settled_by"] == DESK_REVIEW:
        choices[WITHDRAW] = "Withdraw the review of this rule"
    if not check["settled_by"]:
        st.caption(chance_words(check["chance"]))
    if says_closed(project, check["year"]):
        return False
    return decision_form(
        f"{check['year']} {check['field_id']} {check['rule']} {result}",
        choices,
        0,
        lambda decision, note, reviewer: review_rule(
            project,
            check["field_id"],
            check["rule"],
            decision,
            year=check["year"],
            note=note,
            reviewer=reviewer,
        ),
    )
