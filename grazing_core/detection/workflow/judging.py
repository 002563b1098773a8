"""From a model's reading of each batch to its stored verdicts and events."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from grazing_core import labels
from grazing_core.detection.method.season_model import CONCLUDED_FROM
from grazing_core.detection.method.verdicts import LIKELY, VerdictRule
from grazing_core.detection.workflow.batches import Batch, Store, Tables, Work, fingerprint, split_fields
from grazing_core.detection.workflow.models.protocol import Subject
from grazing_core.detection.workflow.models.season import SeasonBased
from grazing_core.detection.workflow.reading import MARKERS, SIGHTED, STAGE, conclusions, reading_jobs
from grazing_core.detection.workflow.rows import every_field
from grazing_core.detection.workflow.shares import SHARES, store_shares
from grazing_core.detection.workflow.trained import ModelInUse, Unfounded
from grazing_core.detection.workflow.verdicts import COLUMNS, with_declared_columns
from grazing_core.ids import among, positions
from grazing_core.labels import GRAZING, Find
from grazing_core.project.run import Draft

# By batch, the columns that join its markers.
_Concluded = dict[Batch, pd.DataFrame]


def store_verdicts(store: Store, model: ModelInUse, rule: VerdictRule, subject: Subject) -> list[Batch]:
    """`subject.fields` are `fields_to_judge`. Returns the batches that were judged."""
    shares = split_fields(subject.fields)
    read = _read_by_batch if isinstance(model.model, SeasonBased) else _read_at_once
    concluded = read(store, model, subject, shares)
    batches = [Batch(year, label) for year in subject.years for label in shares]
    store_shares(store, subject.project, batches)
    unfounded = model.unfounded() if rule.policy.find is Find.NO_ACTIVITY else Unfounded()
    for season in concluded:
        jobs = [
            _VerdictJob(
                batch,
                shares[batch.label],
                columns,
                store.draft.path,
                (store.fingerprint_of(MARKERS, batch), store.fingerprint_of(SHARES, batch)),
                rule,
                unfounded,
            )
            for batch, columns in season.items()
        ]
        store.make("verdicts", jobs, f"Giving verdicts for {subject.project.season.name(jobs[0].batch.year)}")
    return batches


def _read_by_batch(
    store: Store, in_use: ModelInUse, subject: Subject, shares: Mapping[str, pd.DataFrame]
) -> Iterator[_Concluded]:
    """Stores every batch's reading. Each season is concluded only when it is asked for."""
    model = in_use.model
    assert isinstance(model, SeasonBased)
    places = {label: fields.drop(columns="problem") for label, fields in shares.items()}
    jobs = reading_jobs(model.season_model, subject, places, in_use.version)
    store.make(MARKERS, [job for season in jobs for job in season], STAGE)
    markers = ([store.draft.table(job.batch.part(MARKERS), CONCLUDED_FROM) for job in one] for one in jobs)
    return (
        {job.batch: in_use.calibrated(model.finished(own)) for job, own in zip(season, columns, strict=True)}
        for season, columns in zip(jobs, conclusions(model.season_model, markers), strict=True)
        if season[0].batch.year in subject.years
    )


def _read_at_once(
    store: Store, model: ModelInUse, subject: Subject, shares: Mapping[str, pd.DataFrame]
) -> Iterator[_Concluded]:
    """Any other model is asked about all fields and seasons together."""
    found = model.predict(subject)
    tables = {MARKERS: found.seasons, SIGHTED: found.events, **found.evidence}
    for year in subject.years:
        season = {name: table[table["year"] == year] for name, table in tables.items()}
        for label, fields in shares.items():
            own = {
                name: table[among(table["field_id"], fields["field_id"])] for name, table in season.items()
            }
            store.write(MARKERS, Batch(year, label), fingerprint(*own.values()), own)
    return ({Batch(year, label): pd.DataFrame() for label in shares} for year in subject.years)


@dataclass(frozen=True)
class _VerdictJob:
    """`made_from` has the fingerprints of the batch's markers and shares, which lie in `folder`."""

    batch: Batch
    fields: pd.DataFrame
    concluded: pd.DataFrame
    folder: Path
    made_from: tuple[str, str]
    rule: VerdictRule
    unfounded: Unfounded

    def prepare(self) -> tuple[str, Work]:
        settings = (self.made_from, self.rule, self.unfounded, COLUMNS)
        return fingerprint(settings, self.fields[["problem"]], self.concluded), self.tables

    def tables(self) -> Tables:
        markers, events = self._stored(MARKERS).assign(**self.concluded), self._stored(SIGHTED)
        rows = self.rule(every_field(markers, self.fields, self.batch.year))
        rows = with_declared_columns("verdicts", self.unfounded.removed_from(rows))
        rows["validated"] = rows["validated"].where(rows["risk"].notna())
        if self.made_from[1]:
            events["share"] = self._stored(SHARES)["share"].fillna(events.get("share", np.nan))
        return {"verdicts": rows, "events": with_declared_columns("events", _to_report(events, rows))}

    def _stored(self, table: str) -> pd.DataFrame:
        return Draft(self.folder).table(self.batch.part(table))


def _to_report(events: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """By field and date. A hint of grazing that the season as a whole outweighs is not reported."""
    row = positions(events["field_id"], verdicts["field_id"])
    unassessed, suspect = (
        (verdicts["status"] == status).to_numpy()[row] for status in (labels.NOT_ASSESSABLE, labels.SUSPECT)
    )
    outweighed = suspect & (events["event"] == GRAZING) & (events["confidence"] < LIKELY)
    return events.assign(row=row)[~unassessed & ~outweighed].sort_values(["row", "date"])
