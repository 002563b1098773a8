"""The rules that a project has been given, the fields that each covers, and whose fields those are."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from grazing_core.compliance.method.rule_file import parse_rules, require_in_season
from grazing_core.compliance.method.rules import Rule, day_words
from grazing_core.errors import InputError
from grazing_core.project import history
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.sources.encodings import read_text
from grazing_core.sources.tables.cells import column_text
from grazing_core.sources.tables.columns import find_column
from grazing_core.wording import counted, listed, quoted

# The usual names of the column, then those in some agencies' files.
HOLDING_NAMES = (
    *("holding", "holding_id", "holding_number", "holding_name"),
    *("farm", "farm_id", "farm_number", "farm_name", "farmer", "farmer_id"),
    *("beneficiary", "beneficiary_id", "applicant", "applicant_id", "claimant", "owner"),
    *("sbi", "herd_number", "betrieb", "betriebsnummer", "bnr", "bedrijf", "pacage", "exploitation", "cvr"),
)


def rules_file(project: Project) -> str:
    """As it was given, with its comments. Empty without rules."""
    run = project.runs.current("rules")
    return str(run.table("rules")["text"].iloc[0]) if run else ""


def rules_of(project: Project) -> tuple[Rule, ...]:
    return parse_rules(text) if (text := rules_file(project)) else ()


def set_rules_from(project: Project, path: Path) -> list[str]:
    text = "\n".join(read_text(path).splitlines()) + "\n"
    try:
        return set_rules(project, text, f"from {path.name}")
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def set_rules(project: Project, text: str, source: str, *, unchanged: Sequence[Rule] = ()) -> list[str]:
    """Put these rules in place of any earlier ones. Returns what is worth knowing about them.

    The `unchanged` ones are not checked again, so that rules which no longer fit can be mended one by one.
    """
    rules, notes = parse_rules(text), []
    for rule in (rule for rule in rules if rule not in unchanged):
        require_in_season(rule, project.season)
        notes += [*_unknown_values(project, rule), *_days_left_out(project, rule)]
    part = history.Part("rules", pd.DataFrame({"text": [text]}))
    history.supply(project, f"Set {counted(len(rules), 'rule')} {source}", [part])
    return notes


def clear_rules(project: Project) -> None:
    if project.runs.ids("rules")["rules"]:
        history.record(project, "Removed the rules", {"rules": None})


def field_columns(project: Project) -> pd.DataFrame:
    """Today's fields without their shapes, in every year's version: their schemes may differ."""
    if run := project.runs.current("fields"):
        return run.table("fields", [name for name in run.columns("fields") if name != "geometry"])
    return field_index(project).attributes


def covered(rule: Rule, fields: pd.DataFrame) -> pd.Series:
    """Values match in any letter case, and codes whether they are stored as text or as numbers."""
    chosen = pd.Series(True, fields.index)
    for column, values in rule.where.items():
        chosen &= _cells(rule, fields, column).str.lower().isin([value.lower() for value in values])
    return chosen


def holding_column(project: Project) -> str | None:
    """The column that was named for the project, or else one with a usual name."""
    run = project.runs.current("holding_column")
    named: Sequence[str] = run.table("holding_column")["name"].tolist() if run else ()
    return find_column(field_index(project).attributes, *named, *HOLDING_NAMES)


def holdings_of(project: Project, fields: pd.DataFrame) -> pd.Series:
    """Each field's holding, or "" for none."""
    column = holding_column(project)
    return column_text(fields, column) if column else pd.Series("", fields.index, "str")


def set_holding_column(project: Project, column: str) -> None:
    column_text(field_index(project).attributes, column)
    part = history.Part("holding_column", pd.DataFrame({"name": [column]}))
    history.supply(project, f"Named {quoted(column)} as the column of holdings", [part])


def _cells(rule: Rule, fields: pd.DataFrame, column: str) -> pd.Series:
    try:
        return column_text(fields, column)
    except InputError as error:
        raise InputError(f"Rule {quoted(rule.name)}: {error} Correct its 'where'.") from error


def _unknown_values(project: Project, rule: Rule) -> list[str]:
    """A misspelt value must not switch a rule off unnoticed."""
    if not rule.where:
        return []
    fields, notes = field_columns(project), []
    for column, values in rule.where.items():
        present = _cells(rule, fields, column).value_counts().index
        if unknown := [value for value in values if value.lower() not in present.str.lower()]:
            notes.append(
                f"Rule {quoted(rule.name)}: no field has {listed(unknown)} in the column {column!r}. "
                f"Its values are {listed(present, 20)}."
            )
    if not covered(rule, fields).any():
        problem = notes[0] if notes else f"Rule {quoted(rule.name)}: there are no {rule.scope}."
        raise InputError(f"{problem} Correct its 'where', or delete the rule.")
    return notes


def _days_left_out(project: Project, rule: Rule) -> list[str]:
    first, last = rule.period(project.season, 2001)
    if (first, last) == rule.written_period(project.season, 2001):
        return []
    return [
        f"Rule {quoted(rule.name)} reaches beyond the season, and is checked from {day_words(first)} to "
        f"{day_words(last)}. To check all of it, set a longer season with `grazing init --season`."
    ]
