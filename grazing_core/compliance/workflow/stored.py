"""What the pictures say of each rule in each single season, stored by the batches of the verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grazing_core.compliance.method.checking import check
from grazing_core.compliance.method.rules import Rule
from grazing_core.compliance.method.sightings import Seen
from grazing_core.compliance.workflow.scheme import covered, field_columns, rules_of
from grazing_core.detection.workflow.batches import Batch, Store, Tables, Work, fingerprint, stored_batches
from grazing_core.detection.workflow.verdicts import VerdictsSummary, with_columns, with_declared_columns
from grazing_core.ids import KEY, among, positions
from grazing_core.labels import Find
from grazing_core.project.folder import Project, boundaries_in
from grazing_core.project.run import Run
from grazing_core.seasons import Season

_DAY = "datetime64[ns]"
# Verdicts that an earlier release stored lack these tables, and can then clear no field.
_EVIDENCE = {
    "gaps": {"field_id": "str", "earliest": _DAY, "latest": _DAY, "cuts": "float32"},
    "cover": {"field_id": "str", "cover": "str", "cover_doubt": "bool", "cover_reason": "str"},
}


def store_checks(store: Store, project: Project, verdicts: Run) -> None:
    summary, season, rules = (
        verdicts.summary_as(VerdictsSummary),
        project.as_of(verdicts).season,
        rules_of(project),
    )
    # Today's fields even for a closed season: these rows count only once it is reopened.
    columns = field_columns(project)
    for year in summary.years:
        fields = boundaries_in(columns, year).reset_index(drop=True)
        applies = pd.DataFrame({number: covered(rule, fields) for number, rule in enumerate(rules)})
        batches = stored_batches(verdicts, "verdicts", year)
        ids = [batch.read(verdicts, "verdicts", ["field_id"])["field_id"] for batch in batches]
        rows = np.split(positions(pd.concat(ids), fields["field_id"]), np.cumsum([len(one) for one in ids]))
        jobs = [
            _CheckJob(batch, applies.reindex(own, fill_value=False), verdicts, summary.target, season, rules)
            for batch, own in zip(batches, rows)
        ]
        store.make("checks", jobs, f"Checking the rules for {season.name(year)}")
    store.finish()


@dataclass(frozen=True)
class _CheckJob:
    """`applies` has a row for each of the batch's verdicts, and a column for each rule."""

    batch: Batch
    applies: pd.DataFrame
    verdicts: Run
    find: Find
    season: Season
    rules: Sequence[Rule]

    def prepare(self) -> tuple[str, Work]:
        read = [self.batch.checksum(self.verdicts, table) for table in ("verdicts", "events", *_EVIDENCE)]
        return fingerprint(read, self.find, self.season, self.rules, self.applies), self.tables

    def tables(self) -> Tables:
        """A rule over several seasons keeps the fields that it does not cover, as it may in a later one."""
        seen, parts = self._seen(), []
        for rule, applies in zip(self.rules, self.applies.to_numpy().T, strict=True):
            rows = seen.verdicts[KEY].assign(**check(rule, seen), rule=rule.name, applies=applies)
            parts.append(rows if rule.within_seasons > 1 else rows[applies])
        return {"checks": pd.concat(parts)}

    def _seen(self) -> Seen:
        judged, events = (
            with_declared_columns(name, self.batch.read(self.verdicts, name))
            for name in ("verdicts", "events")
        )
        cover = self._evidence("cover")
        cover = cover.reindex(positions(judged["field_id"], cover.pop("field_id"))).set_axis(judged.index)
        dated = events.dropna(subset=["earliest", "latest"])
        return Seen.of(
            self.season, self.batch.year, self.find, judged.join(cover), dated, self._evidence("gaps")
        )

    def _evidence(self, name: str) -> pd.DataFrame:
        types = _EVIDENCE[name]
        if self.batch.checksum(self.verdicts, name) is None:
            return with_columns(pd.DataFrame(), types)
        return with_columns(self.batch.read(self.verdicts, name, list(types)), types)


def single_seasons(run: Run, table: str, rules: Sequence[Rule], batch: Batch) -> list[pd.DataFrame]:
    """For each rule, its stored rows on a batch's fields, in all the seasons that the rule looks back on."""
    own = batch.read(run, table)
    reach = max(rule.within_seasons for rule in rules)
    years = range(batch.year - reach + 1, batch.year)
    earlier = [rows for year in years for rows in _same_fields(run, table, Batch(year, batch.label), own)]
    return [
        pd.concat(
            [
                rows[(rows["rule"] == rule.name) & (rows["year"] > batch.year - rule.within_seasons)]
                for rows in ([*earlier, own] if rule.within_seasons > 1 else [own])
            ],
            ignore_index=True,
        )
        for rule in rules
    ]


def _same_fields(run: Run, table: str, batch: Batch, own: pd.DataFrame) -> list[pd.DataFrame]:
    """A season that was closed with other fields has other batches."""
    stored = stored_batches(run, table, batch.year)
    if batch in stored:
        return [batch.read(run, table)]
    parts = (other.read(run, table) for other in stored)
    return [rows[among(rows["field_id"], own["field_id"])] for rows in parts]
