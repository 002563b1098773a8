"""Verdicts and dated events for every field and season."""

from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core import labels
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.detection.workflow import verdicts
from grazing_core.detection.workflow.batches import Batch, Store
from grazing_core.detection.workflow.judging import store_verdicts
from grazing_core.detection.workflow.models.protocol import Subject
from grazing_core.detection.workflow.registry import title
from grazing_core.detection.workflow.review import apply_overrides
from grazing_core.detection.workflow.rows import fields_to_judge
from grazing_core.detection.workflow.succession import REPLACED, keep_closed_season, keep_to_compare_with
from grazing_core.detection.workflow.trained import ModelInUse, is_validated_here
from grazing_core.detection.workflow.verdicts import Request, VerdictsSummary
from grazing_core.errors import InputError
from grazing_core.ids import positions
from grazing_core.labels import Find
from grazing_core.project.closing import closings
from grazing_core.project.exportable import Exportable
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.records import with_visits
from grazing_core.project.run import Draft, Run
from grazing_core.project.series import season_years, series_run
from grazing_core.result import Result
from grazing_core.shares import Share, parse_prevalence

_SITES_ASKED = 100_000


def detect(
    project: ProjectLike,
    *,
    year: int | None = None,
    as_of: str | date | None = None,
    require: str | None = None,
    prevalence: Share | None = None,
) -> Result:
    """Judge every field in one season, or in all that have data, with the project's model or the starter.

    `as_of` leaves out later dates and gives that season a provisional ranking. `require` is "activity"
    (grazing or mowing) or "grazing", and `prevalence` is the share of fields expected to show no activity.
    Those two stay as they are until they are given again.
    """
    project = Project.open(project)
    last = verdicts.standing_request(project)
    request = replace(
        last,
        find=Find.parse(require or last.find),
        prevalence=last.prevalence if prevalence is None else parse_prevalence(prevalence),
        years=None,
        as_of=None if as_of is None else _parse_day(as_of),
    )
    if year is not None:
        if year not in (available := _seasons(project, request)):
            raise InputError(
                f"There is no data for the {year} season. Choose one of {', '.join(map(str, available))}."
            )
        # Judging one season again does not take away the verdicts on the others.
        previous = verdicts.previous_run(project)
        judged = previous.summary_as(VerdictsSummary).years if previous else []
        request = replace(request, years=tuple(sorted({year, *judged})))
    # Even where the verdicts stay, a run must record that this request came after the latest training.
    overrules_training = request.find != last.find
    run = _judge(project, request) if overrules_training else _up_to_date(project, request)
    return _describe(project, run, year)


def verdicts_run(project: Project) -> Run:
    """The up-to-date "verdicts" run, made now if need be, with the settings of the last one."""
    request, run = verdicts.standing_request(project), verdicts.previous_run(project)
    if run and verdicts.outdated(project, run) and _has_other_data(project, run):
        # A year or a day that was asked for must not hide data that has arrived since.
        request = replace(request, years=None, as_of=None)
    return _up_to_date(project, request)


def _has_other_data(project: Project, run: Run) -> bool:
    series = series_run(project)
    with suppress(InputError):
        return project.runs.get("series", run.inputs.get("series") or "").files != series.files
    return True


def _up_to_date(project: Project, request: Request) -> Run:
    run = verdicts.previous_run(project)
    if run and run.has("verdicts") and not project.outdated(run, request):
        return run
    return _judge(project, request)


def _judge(project: Project, request: Request) -> Run:
    policy, closed = Policy(request.find, request.prevalence), closings(project)
    request = replace(request, closed=tuple(run.id for run in closed.values()))
    series = series_run(project)
    inputs = project.versions("series", "fields", "model", "season", "starter")
    latest_training = next(reversed(verdicts.trainings(project)), None)
    begun = _seasons(project, request)
    years = [year for year in begun if year in (request.years or begun)] or begun
    as_of = pd.Timestamp(request.as_of) if request.as_of else None
    model, fields = ModelInUse.of(project), fields_to_judge(project, series)
    rule = VerdictRule.from_validation(model.validation, policy, model.was_fitted_here)
    open_years, previous = [year for year in years if year not in closed], verdicts.previous_run(project)

    with project.runs.create("verdicts", inputs, request) as draft:
        store, batches = Store(draft, previous), []
        if open_years:
            batches = store_verdicts(store, model, rule, Subject(project, series, fields, open_years, as_of))
        store.finish()
        batches += [batch for year in closed for batch in keep_closed_season(draft, project, year)]
        keep_to_compare_with(draft, previous, REPLACED)
        draft.write_table(
            "scores", rule.scores(model.validation).assign(flagged=rule.flags(model.validation))
        )
        tally = pd.concat([_tally(draft, batch) for batch in batches])
        seen_to = tally.loc[tally["year"].isin(open_years), "seen_to"].max()
        draft.summary = VerdictsSummary(
            model=model.kind,
            validated_here=is_validated_here(project, model.run),
            target=request.find,
            threshold=rule.risk_threshold,
            prevalence=request.prevalence,
            years=sorted({*years, *closed}),
            as_of=None if pd.isna(seen_to) else f"{seen_to:%Y-%m-%d}",
            seen_in_training=_knows_sites(model, fields),
            counts=tally.groupby("year")[list(labels.STATUSES)].sum().to_dict("index"),
            unvalidated=int(tally["unvalidated"].sum()),
            latest_training=latest_training,
        )
    return draft.run


def _knows_sites(model: ModelInUse, fields: pd.DataFrame) -> bool:
    """Whether it learned from any of these places. In a country, an even sample of them is asked about."""
    asked = fields[:: len(fields) // _SITES_ASKED + 1]
    return bool(
        model.model.knows_sites(gpd.GeoSeries.from_xy(asked["longitude"], asked["latitude"], crs=4326)).any()
    )


def _tally(draft: Draft, batch: Batch) -> pd.DataFrame:
    """One row: a batch's fields by status, those `unvalidated`, and how far the provisional were seen."""
    columns = ["status", "reason", "risk", "validated", "provisional", "seen_to"]
    rows = draft.table(batch.part("verdicts"), columns)
    counts = rows["status"][verdicts.has_data(rows)].value_counts().reindex(labels.STATUSES, fill_value=0)
    seen_to, unvalidated = rows["seen_to"][rows["provisional"]].max(), verdicts.is_unvalidated(rows).sum()
    return pd.DataFrame([{"year": batch.year, **counts, "unvalidated": unvalidated, "seen_to": seen_to}])


def _seasons(project: Project, request: Request) -> list[int]:
    years, season = season_years(project), project.season
    if not years:
        raise InputError(
            f"No date of the series falls in the season, which runs from {season.start} to {season.end}. "
            "Add data for those months, or set another season with `grazing init`."
        )
    begun = [
        year for year in years if not request.as_of or season.bounds(year)[0] <= pd.Timestamp(request.as_of)
    ]
    if not begun:
        raise InputError(
            f"{request.as_of} is before the first season, {season.name(years[0])}. Give a later day."
        )
    return begun


def _parse_day(day: str | date) -> str:
    try:
        return f"{date.fromisoformat(day) if isinstance(day, str) else day:%Y-%m-%d}"
    except ValueError as error:
        raise InputError(f"{day!r} is not a day. Write it as YYYY-MM-DD, such as 2024-07-31.") from error


def _describe(project: Project, run: Run, year: int | None) -> Result:
    summary = run.summary_as(VerdictsSummary)
    years = [year] if year else summary.years
    totals = pd.DataFrame([summary.counts[one] for one in years]).sum()
    found = ", ".join(f"{totals[status]:,} {status}" for status in labels.STATUSES)
    seasons = " to ".join(dict.fromkeys(project.season.name(one) for one in (years[0], years[-1])))
    sentence = (
        f"Judged {totals.sum():,} field-seasons ({seasons}) with the {title(summary.model)}: {found}. "
        f"The threshold assumes that {summary.prevalence * 100:g}% of fields show no activity."
    )
    if summary.target is Find.NOT_GRAZED:
        sentence += " Grazing is required."
    notes = ["These results come from simulated data."] if project.simulated else []
    notes += verdicts.caveats(project, run)
    if closed := sorted(set(years) & set(closings(project))):
        notes.append(f"Closed, and so left as it was: {', '.join(map(project.season.name, closed))}.")
    if problem := verdicts.common_problem(run, years):
        notes.append(problem)
    counts = {str(one): by_status for one, by_status in summary.counts.items()}
    # Labels may have been withdrawn since the verdicts were made.
    summary = replace(summary, validated_here=is_validated_here(project, verdicts.model_behind(project, run)))
    facts = asdict(summary) | {"counts": counts, "run": run.id, "statuses": totals.to_dict()}
    return Result(sentence, facts, notes)


def _verdicts(project: Project) -> pd.DataFrame:
    rows = _by_field(project, verdicts.read_verdicts(verdicts_run(project)))
    return with_visits(project, apply_overrides(project, rows))


def _events(project: Project) -> pd.DataFrame:
    rows = verdicts.with_declared_columns("events", verdicts_run(project).table("events"))
    return rows.sort_values("field_id", kind="stable", ignore_index=True)


def _by_field(project: Project, rows: pd.DataFrame) -> pd.DataFrame:
    """In the order of the user's fields. They are stored season by season."""
    listed = positions(rows["field_id"], project.field_table([])["field_id"])
    return rows.iloc[np.lexsort((pd.factorize(rows["field_id"])[0], listed))].reset_index(drop=True)


def _notes(project: Project) -> list[str]:
    return verdicts.caveats(project, verdicts_run(project))


EXPORTS = {
    "verdicts": Exportable(_verdicts, notes=_notes, closes=True),
    "events": Exportable(_events, notes=_notes, closes=True),
}
