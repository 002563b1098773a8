"""A season model's two steps over a project: reading batch by batch, and concluding season by season."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grazing_core.detection.method.extent import with_spread_shares
from grazing_core.detection.method.ground_series import CONFIRMING_DAYS
from grazing_core.detection.method.observations import places_of
from grazing_core.detection.method.season_model import Prediction, SeasonModel
from grazing_core.detection.workflow.batches import Batch, Tables, Work, fingerprint, split_fields
from grazing_core.detection.workflow.models.protocol import Assessment, Subject
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.ids import KEY, among
from grazing_core.imagery import indices
from grazing_core.project.run import Run
from grazing_core.project.series import SeriesSummary, read_series, season_years, series_version
from grazing_core.seasons import Season

# The tables that verdicts are made from: each field's markers, and every event that was sighted.
MARKERS = "markers"
SIGHTED = "sighted"
STAGE = "Reading the seasons"
# Cover is judged with the year before a season, which needs the winter before it. Afterwards, a date may
# confirm a drop, and another may confirm that date.
_BEFORE, _AFTER = pd.DateOffset(months=16), pd.Timedelta(days=2 * CONFIRMING_DAYS)
_COVER = [*KEY, "cover", "cover_doubt", "cover_reason"]


@dataclass(frozen=True)
class ReadingJob:
    """`version` names the model. A season that only informs later ones is read for its `markers_only`."""

    batch: Batch
    fields: pd.DataFrame
    model: SeasonModel
    series: Run
    season: Season
    as_of: pd.Timestamp | None
    version: str
    markers_only: bool

    def prepare(self) -> tuple[str, Work]:
        first, last = days_read(self.season, self.batch.year)
        last = min(last, self.as_of or last)
        rows, later = (
            series_version(self.series, self.fields["field_id"], first, last),
            self._later_rows(last),
        )
        found = fingerprint(self.version, self.season, last, self.markers_only, self.fields, rows, later)
        return found, partial(self.tables, first, last, later)

    def _later_rows(self, last: pd.Timestamp) -> pd.DataFrame:
        """A blank row for each field whose series go on after this day, so that its season is over."""
        ids = waiting = self.fields["field_id"]
        end = pd.Timestamp(self.series.summary_as(SeriesSummary).dates[-1])
        start, end = last + pd.Timedelta(days=1), min(end, self.as_of or end)
        for day in pd.date_range(start, end, freq="365D"):
            rows = read_series(self.series, waiting, day, min(day + pd.Timedelta(days=364), end), [])
            if (waiting := waiting[~among(waiting, rows["field_id"])]).empty:
                break
        return pd.DataFrame({"field_id": ids[~among(ids, waiting)], "date": start, "clear": False})

    def tables(self, first: pd.Timestamp, last: pd.Timestamp, later: pd.DataFrame) -> Tables:
        rows = read_series(self.series, self.fields["field_id"], first, last)
        if len(later):
            rows = pd.concat([rows, later], ignore_index=True)
        found = _read(self.model, rows, self.fields, self.season, self.batch.year, self.as_of)
        if self.markers_only:
            return {MARKERS: found.seasons}
        return {MARKERS: found.seasons, SIGHTED: found.events, **_evidence(found)}


def days_read(season: Season, year: int) -> tuple[pd.Timestamp, pd.Timestamp]:
    start, end = season.bounds(year)
    return start - _BEFORE, end + _AFTER


def reading_jobs(
    model: SeasonModel, subject: Subject, shares: Mapping[str, pd.DataFrame], version: str
) -> list[list[ReadingJob]]:
    """By season, oldest first: those that were asked about, and those before them."""
    _require_ndvi(subject)
    last, season = max(subject.years, default=0), subject.project.season
    years = sorted({*subject.years, *(year for year in season_years(subject.project) if year < last)})
    job = partial(ReadingJob, model=model, series=subject.series, season=season, as_of=subject.as_of)
    return [
        [
            job(Batch(year, label), fields, version=version, markers_only=year not in subject.years)
            for label, fields in shares.items()
        ]
        for year in years
    ]


def conclusions(
    model: SeasonModel, seasons: Iterable[Sequence[pd.DataFrame]]
) -> Iterator[list[pd.DataFrame]]:
    """For each season's `CONCLUDED_FROM` by batch, oldest first: what depends on other fields and years."""
    past = None
    for batches in seasons:
        markers = pd.concat(batches, ignore_index=True)
        columns, past = model.conclude(markers, past)
        edges = np.cumsum([0, *map(len, batches)])
        yield [columns[first:stop].reset_index(drop=True) for first, stop in pairwise(edges)]


def assess(model: SeasonModel, subject: Subject) -> Assessment:
    """Both steps in memory. All of a field's seasons are read at once, which is quicker for a few fields."""
    _require_ndvi(subject)
    shares = split_fields(places_of(subject.fields), len(season_years(subject.project)))
    task = partial(_read_every_season, model, subject.series, subject.project.season, subject.as_of)
    with threadpool_limits(1):
        found = model.conclude_all(Prediction.join(list(map_tasks(task, shares.values(), STAGE))))
    return Assessment(found.seasons, found.events, _evidence(found))


def _read_every_season(
    model: SeasonModel, series: Run, season: Season, as_of: pd.Timestamp | None, fields: pd.DataFrame
) -> Prediction:
    return _read(model, read_series(series, fields["field_id"], None, as_of), fields, season, None, as_of)


def _read(
    model: SeasonModel,
    rows: pd.DataFrame,
    fields: pd.DataFrame,
    season: Season,
    year: int | None,
    as_of: pd.Timestamp | None,
) -> Prediction:
    # A cluster's worker has its own limit, and sums over more threads round differently.
    with threadpool_limits(1):
        found = model.read(rows, fields, season, year, as_of)
    return replace(found, events=with_spread_shares(found.events, rows))


def _evidence(found: Prediction) -> dict[str, pd.DataFrame]:
    return {"spoilt": found.spoilt, "gaps": found.gaps, "cover": found.seasons[_COVER].dropna()}


def _require_ndvi(subject: Subject) -> None:
    if "NDVI" not in indices.available(bands := subject.bands):
        raise InputError(
            "Detection needs NDVI, or the bands B04 and B08, but the series have "
            f"{', '.join(bands) or 'no bands'}. Add them with `grazing fetch` or `grazing import`."
        )
