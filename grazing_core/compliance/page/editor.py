"""Writing rules with a form, and taking their file in and out."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import streamlit as st

from grazing_core.compliance.method.rule_file import EXAMPLES, MOST_SEASONS, rules_text
from grazing_core.compliance.method.rules import Kind, Rule, day_words
from grazing_core.compliance.workflow import scheme
from grazing_core.project.field_index import field_index, user_columns
from grazing_core.project.folder import Project
from grazing_core.result import Result
from grazing_core.sources.tables.cells import column_text
from grazing_core.sources.tables.columns import find_column
from grazing_core.ui.widgets.files import download_name, file_input
from grazing_core.ui.widgets.messages import announce, errors_in_place
from grazing_core.ui.widgets.text import plain
from grazing_core.wording import listed

_EDITING = "rule being edited"
_MOST_VALUES = 1000
_DAYS = {f"{day:%m-%d}": day_words(day) for day in pd.date_range("2000-01-01", "2000-12-31")}


def show_editor(project: Project) -> None:
    rules = scheme.rules_of(project)
    left, right = st.columns([3, 2], gap="large")
    with left:
        _show_list(project, rules)
        editing = next((rule for rule in rules if rule.name == st.session_state.get(_EDITING)), None)
        with st.container(border=True):
            _show_form(project, rules, editing)
    with right:
        _show_file(project)
        _choose_holding_column(project)


def _show_list(project: Project, rules: Sequence[Rule]) -> None:
    for rule in rules:
        words, buttons = st.columns([2, 1], vertical_alignment="center")
        row = buttons.container(horizontal=True, horizontal_alignment="right")
        words.markdown(
            f"**{plain(rule.name)}**  \n{plain(f'{rule.sentence(project.season)}, on {rule.scope}')}",
        )
        row.button(
            "Edit", f"edit {rule.name}", on_click=st.session_state.update, args=[{_EDITING: rule.name}]
        )
        if row.button("Remove", f"remove {rule.name}"):
            with errors_in_place():
                _save(project, [other for other in rules if other is not rule], f"Removed {rule.name!r}.")


def _show_form(project: Project, rules: Sequence[Rule], editing: Rule | None) -> None:
    start = editing
    if start is None:
        examples = {rule.name: rule for rule in EXAMPLES}
        example = st.pills("Add a rule. Start from an example:", examples, key="rule example")
        start = examples[example] if example else Rule("", Kind.ACTIVITY)
    rule = _rule_inputs(project, start, key=f"{start!r} {len(rules)}")
    unset = [column for column, values in rule.where.items() if not values]
    if unset:
        st.caption(plain(f"Choose the values of {listed(unset)} that the rule is for."))
    else:
        st.caption(plain(f"{rule.sentence(project.season)}, on {rule.scope}."))
    buttons = st.container(horizontal=True)
    if editing:
        buttons.button("Cancel", on_click=st.session_state.pop, args=[_EDITING])
    if buttons.button("Save the rule" if editing else "Add the rule", type="primary", disabled=bool(unset)):
        changed = [rule if one is editing else one for one in rules] if editing else [*rules, rule]
        with errors_in_place():
            _save(project, changed, f"Saved {rule.name!r}.")


def _rule_inputs(project: Project, start: Rule, key: str) -> Rule:
    left, right = st.columns(2)
    name = left.text_input("Name", start.name, key=f"name {key}")
    chosen = right.selectbox(
        "What it asks for",
        list(Kind),
        list(Kind).index(start.kind),
        format_func=lambda one: Kind(one).demand.capitalize(),
        key=f"kind {key}",
    )
    kind = chosen or start.kind
    one, two, three = st.columns(3, vertical_alignment="bottom")
    first, last = (
        place.selectbox(
            label,
            _DAYS,
            list(_DAYS).index(day) if day else None,
            format_func=_DAYS.__getitem__,
            placeholder=blank,
            key=f"{label} {key}",
        )
        for place, label, day, blank in (
            (one, "First day", start.first, "The season's start"),
            (two, "Last day", start.last, "The season's end"),
        )
    )
    seasons = three.number_input(
        "At least once in so many seasons",
        1,
        MOST_SEASONS,
        start.within_seasons,
        disabled=not kind.is_duty,
        key=f"seasons {key}",
    )
    rule = Rule(name.strip(), kind, first, last, seasons if kind.is_duty else 1)
    return replace(rule, where=_where_inputs(project, start, key))


def _where_inputs(project: Project, start: Rule, key: str) -> dict[str, tuple[str, ...]]:
    columns = user_columns(project)
    given = {find_column(columns, column): values for column, values in start.where.items()}
    if gone := [column for column in start.where if not find_column(columns, column)]:
        st.warning(
            f"The fields no longer have the column {plain(listed(gone))}. Choose another below. "
            "Saved as it stands, the rule would cover more fields."
        )
    chosen = st.multiselect(
        "Only for some fields, by these columns of your file",
        columns,
        [column for column in given if column],
        placeholder="All fields",
        key=f"columns {key}",
    )
    where = {}
    for column in chosen:
        present = column_text(field_index(project).attributes, column).value_counts().index[:_MOST_VALUES]
        values = list(dict.fromkeys([*given.get(column, ()), *present]))
        label = f"Values of {plain(column)}"
        where[column] = tuple(
            st.multiselect(label, values, given.get(column), accept_new_options=True, key=f"{column} {key}")
        )
    return where


def _save(project: Project, rules: Sequence[Rule], done: str) -> None:
    notes = []
    if rules:
        notes = scheme.set_rules(
            project, rules_text(rules), "on the Rules page", unchanged=scheme.rules_of(project)
        )
    else:
        scheme.clear_rules(project)
    for key in (_EDITING, "rule example"):
        st.session_state.pop(key, None)
    announce(Result(f"{done} To take that back, use `grazing undo`.", notes=notes))


def _show_file(project: Project) -> None:
    if text := scheme.rules_file(project):
        name = download_name(project, "rules.toml")
        st.download_button(
            "Download the rules file", text, name, icon=":material/download:", on_click="ignore"
        )
    paths = file_input("A rules file (TOML)", "rules file")
    if st.button("Use this file in place of the rules", disabled=not paths):
        with errors_in_place():
            notes = scheme.set_rules_from(project, paths[0])
            announce(Result(f"The rules are now those of {paths[0].name}.", notes=notes))


def _choose_holding_column(project: Project) -> None:
    columns, current = user_columns(project), scheme.holding_column(project)
    chosen = st.selectbox(
        "Column of holdings",
        columns,
        columns.index(current) if current in columns else None,
        placeholder="The column that says whose a field is",
        key=f"holding column {current}",
    )
    if chosen and chosen != current:
        scheme.set_holding_column(project, chosen)
        st.rerun()
