"""Desk review. A confirmation holds for the verdict that it confirmed, and an override lasts."""

import getpass

import pandas as pd

from grazing_core.commands import option_keywords
from grazing_core.detection.workflow.verdicts import VerdictsSummary, outdated, warnings
from grazing_core.errors import InputError
from grazing_core.labels import STATUSES
from grazing_core.project import records
from grazing_core.project.closing import require_open
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.result import Result
from grazing_core.wording import counted

CONFIRM, WITHDRAW = "confirm", "withdraw"
REVIEW_COLUMNS = {"reviewer": "reviewed_by", "entered": "reviewed_at", "note": "review_note"}


@option_keywords(by="reviewer")
def review(
    project: ProjectLike,
    field_id: str,
    decision: str,
    *,
    year: int | None = None,
    note: str = "",
    reviewer: str | None = None,
) -> Result:
    """Record a decision on a field: "confirm" the model's verdict, give another status, or "withdraw".

    An override needs a `note`. `year` defaults to the latest season and `reviewer` to the login name.
    """
    project = Project.open(project)
    if decision not in (choices := (CONFIRM, *STATUSES, WITHDRAW)):
        raise InputError(f"{decision!r} is not a decision. Choose one of: {', '.join(choices)}.")
    reviewer, note = reviewer_name(reviewer), note.strip()
    run = project.runs.current("verdicts")
    if run is None:
        raise InputError("There are no verdicts to review yet. Run `grazing detect` first.")
    year = max(run.summary_as(VerdictsSummary).years) if year is None else int(year)
    require_open(project, year)
    verdict = run.table("verdicts", filters=[("year", "==", year), ("field_id", "==", field_id)])
    if verdict.empty:
        raise InputError(f"There is no verdict on field {field_id!r} in {year}. Check the id and the year.")

    model_status = str(verdict["status"].iloc[0])
    status = {CONFIRM: model_status, WITHDRAW: ""}.get(decision, decision)
    if status not in (model_status, "") and not note:
        raise InputError(f"Changing {model_status!r} to {status!r} needs a note that says why.")
    evidence = _evidence(verdict).iloc[0]
    entry = records.Review(field_id, year, status, note, reviewer, model_status, run.id, evidence)
    records.append(project, [entry])
    done = "confirmed as" if status == model_status else "changed to" if status else "back to the model's"
    notes = warnings(project, run)
    if why := outdated(project, run):
        notes.append(f"The reviewed verdict is out of date. {why} Run `grazing detect`, and look again.")
    return Result(
        f"Field {field_id}, {project.season.name(year)}: {done} {status or model_status}.",
        {"field_id": field_id, "year": year, "status": status or model_status, "reviewer": reviewer},
        notes,
    )


def reviewer_name(given: str | None) -> str:
    if not (name := (getpass.getuser() if given is None else given).strip()):
        raise InputError("A review is kept with the name of who made it. Give your name.")
    return name


def _evidence(verdicts: pd.DataFrame) -> pd.Series:
    """What a reviewer weighed besides the status. A clear date that shows nothing new is no change."""
    cuts = verdicts["cuts"] if "cuts" in verdicts else pd.Series(0, verdicts.index)
    return cuts.fillna(0).map(lambda count: counted(int(count), "cut")).astype("str")


def review_history(project: Project) -> pd.DataFrame:
    return records.history(project, records.Review)


def standing_reviews(project: Project) -> pd.DataFrame:
    """The latest review of each field and season, unless it was withdrawn."""
    latest = review_history(project).drop_duplicates(["field_id", "year"], keep="last")
    return latest[latest["status"] != ""]


def apply_overrides(project: Project, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The verdicts with each reviewer's status in place of the model's, and who, when and why.

    The model's own status moves to `model_status`. Its probabilities and risk stay as they are.
    `review_warning` says where a confirmation has lapsed, or the evidence under an override has changed.
    """
    result = verdicts.astype({"status": "str", "reason": "str"})
    blanks = dict.fromkeys([*REVIEW_COLUMNS.values(), "review_warning"], "")
    result = result.assign(model_status=result["status"], **blanks)
    if (reviews := standing_reviews(project)).empty:
        return result
    rows = result["field_id"].isin(reviews["field_id"]).to_numpy().nonzero()[0]
    now = result.iloc[rows]
    now = now[["field_id", "year", "reason"]].assign(row=rows, now=now["status"], seen=_evidence(now))
    matched = now.merge(reviews, on=["field_id", "year"])
    if len(matched):
        for column, values in _reviewed(matched).items():
            result.iloc[matched["row"], result.columns.get_loc(column)] = values.to_numpy()
    return result


def _reviewed(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """`rows` are reviews, with the model's status `now`, its `reason`, and the evidence `seen` now."""
    is_override, has_moved = rows["status"] != rows["model_status"], rows["now"] != rows["model_status"]
    # Reviews from release 0.1.0 recorded no evidence.
    other_evidence = (rows["evidence"] != "") & (rows["evidence"] != rows["seen"])
    lapsed = ~is_override & has_moved
    then, now = "'" + rows["model_status"] + "'", "'" + rows["now"] + "'"
    then = then.mask(other_evidence, then + " with " + rows["evidence"])
    now = now.mask(other_evidence, now + " with " + rows["seen"])
    change = "the model said " + then + ", and now says " + now + "."
    warning = pd.Series("", rows.index, "str")
    warning = warning.mask(lapsed, "The confirmation by " + rows["reviewer"] + " has lapsed: " + change)
    warning = warning.mask(
        is_override & (has_moved | other_evidence), "The evidence has changed since this review: " + change
    )
    status = rows["status"].where(is_override, rows["now"])
    overridden = ("Set at desk review by " + rows["reviewer"] + ". " + rows["note"]).str.strip()
    return {
        "status": status,
        "reason": overridden.where(status != rows["now"], rows["reason"]),
        "review_warning": warning,
        **{column: rows[source].mask(lapsed, "") for source, column in REVIEW_COLUMNS.items()},
    }
