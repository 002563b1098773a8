"""Setting the rules, and deciding one of them on one field at the desk."""

from pathlib import Path

import pandas as pd

from grazing_core.commands import option_keywords
from grazing_core.compliance.views import UNSEEN, counts_with_unseen, counts_words
from grazing_core.compliance.workflow import scheme
from grazing_core.compliance.workflow.checks import check_batches, checks_run, field_checks
from grazing_core.detection.workflow.detect import verdicts_run
from grazing_core.detection.workflow.review import CONFIRM, WITHDRAW, reviewer_name
from grazing_core.detection.workflow.verdicts import VerdictsSummary, caveats
from grazing_core.errors import InputError
from grazing_core.labels import CANNOT_TELL, MET, NOT_MET, RESULTS
from grazing_core.project import records
from grazing_core.project.closing import closings, require_open
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.series import has_series, series_run
from grazing_core.result import Result
from grazing_core.wording import counted, listed, quoted

DECISIONS = (MET, NOT_MET, CANNOT_TELL)


def rules(
    project: ProjectLike,
    file: Path | str | None = None,
    *,
    holding_column: str | None = None,
    clear: bool = False,
) -> Result:
    """Put the scheme rules in `file` in place of any earlier ones, and check every field against them.

    Without a file, the project's rules are checked as they are. `holding_column` names, once for the project,
    the column of the fields that says whose they are. `clear` removes the rules. `undo` takes any of it back.
    """
    project, notes = Project.open(project), []
    if clear and file is not None:
        raise InputError("Either give a rules file or clear the rules, but not both.")
    if has_series(project):
        series_run(project)  # It may move the season to the green-up.
    with project.runs.transaction():
        if holding_column:
            scheme.set_holding_column(project, holding_column)
        if clear:
            scheme.clear_rules(project)
        if file is not None:
            notes = scheme.set_rules_from(project, Path(file).expanduser())
    current = scheme.rules_of(project)
    facts: dict[str, object] = {
        "rules": [rule.name for rule in current],
        "holding_column": scheme.holding_column(project),
    }
    if not current:
        return Result("The project has no rules. Set them with `grazing rules PROJECT FILE`.", facts)
    if not has_series(project):
        words = f"The project has {counted(len(current), 'rule')}, to check once it has imagery or series."
        return Result(words, facts, notes)
    return _describe(project, facts, notes)


def _describe(project: Project, facts: dict[str, object], notes: list[str]) -> Result:
    verdicts = verdicts_run(project)
    if not (open_years := set(verdicts.summary_as(VerdictsSummary).years) - set(closings(project))):
        return Result("Every season is closed, and keeps its rules. These apply from the next.", facts, notes)
    year = max(open_years)
    current = scheme.rules_of(project)
    # No field is in two batches, so their counts add up.
    counts, checked, broken = pd.DataFrame(0, [rule.name for rule in current], [*RESULTS, UNSEEN]), 0, 0
    for checks in check_batches(project, checks_run(project, verdicts), year):
        counts += counts_with_unseen(checks, current)
        checked += checks["field_id"].nunique()
        broken += checks["field_id"][checks["result"] == NOT_MET].nunique()
    lines = [
        f"{rule.name} ({rule.sentence(project.season)}; {rule.scope}): " + counts_words(counts.loc[rule.name])
        for rule in current
    ]
    return Result(
        f"Checked {counted(len(current), 'rule')} on {counted(checked, 'field')} in "
        f"{project.season.name(year)}: a rule is not met on {broken:,}.",
        facts | {"year": year, "counts": counts[list(RESULTS)].to_dict("index"), "fields_not_met": broken},
        [
            *(["These results come from simulated data."] if project.simulated else []),
            *notes,
            *caveats(project, verdicts),
        ],
        "\n".join(lines),
    )


@option_keywords(by="reviewer")
def review_rule(
    project: ProjectLike,
    field_id: str,
    rule: str,
    decision: str,
    *,
    year: int | None = None,
    note: str = "",
    reviewer: str | None = None,
) -> Result:
    """Record a decision on one rule for a field: "confirm" its result, give another, or "withdraw".

    Another result needs a `note`. `year` defaults to the latest season and `reviewer` to the login name.
    """
    project, reviewer, note = Project.open(project), reviewer_name(reviewer), note.strip()
    if decision not in (choices := (CONFIRM, *DECISIONS, WITHDRAW)):
        raise InputError(f"{decision!r} is not a decision. Choose one of: {', '.join(choices)}.")
    verdicts = project.runs.current("verdicts") or verdicts_run(project)
    year = max(verdicts.summary_as(VerdictsSummary).years) if year is None else int(year)
    require_open(project, year)
    own = field_checks(project, checks_run(project, verdicts), year, field_id).set_index("rule")
    if rule not in own.index:
        fix = f"Its rules are {listed(own.index, 20)}." if len(own) else "Check the id and the year."
        raise InputError(f"No rule {quoted(rule)} covers field {field_id!r} in {year}. {fix}")
    standing = str(own.loc[rule, "result"])
    result = {CONFIRM: standing, WITHDRAW: ""}.get(decision, decision)
    if result not in (*DECISIONS, ""):
        raise InputError(f"The rule is still {standing}, so there is nothing to confirm. Give a result.")
    if result not in (standing, "") and not note:
        raise InputError(f"Changing {standing!r} to {result!r} needs a note that says why.")
    if result == standing and not note:
        note = str(own.loc[rule, "reason"])
    said = str(own.loc[rule, "model_result"])
    terms = next(one.terms for one in scheme.rules_of(project) if one.name == rule)
    records.append(project, [records.RuleReview(field_id, year, rule, result, note, reviewer, said, terms)])
    done = f"decided as {result}" if result else "the review is withdrawn"
    return Result(
        f"Field {field_id}, {project.season.name(year)}, {rule}: {done}.",
        {"field_id": field_id, "year": year, "rule": rule, "result": result, "reviewer": reviewer},
    )
