"""The share of its field that each event touched, read from the imagery tile by tile."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from grazing_core.detection.method.extent import rows_around, sample_pixels, touched_share
from grazing_core.detection.workflow.batches import Batch, Store, fingerprint
from grazing_core.detection.workflow.reading import MARKERS, SIGHTED, days_read
from grazing_core.execution import map_tasks
from grazing_core.imagery import indices
from grazing_core.imagery.ground import FEWEST_PIXELS
from grazing_core.project.folder import Project
from grazing_core.project.series import read_series, series_only_fields, series_run

if TYPE_CHECKING:
    from grazing_core.imagery.archive import HomeTile, Imagery

SHARES = "shares"
MANY_EVENTS = 200_000
# Pixels times dates that one task holds for each band.
VALUES_PER_READ = 8_000_000
_NDVI_BANDS = ("B04", "B08", "NDVI")
_ENDS = ["earliest", "latest"]


@dataclass(frozen=True)
class _Task:
    imagery: "Imagery"
    window: "HomeTile"
    events: pd.DataFrame


def store_shares(store: Store, project: Project, batches: Sequence[Batch]) -> None:
    """With optical imagery, the `share` of each event that was sighted, unless the earlier run has it."""
    # The libraries for imagery take a while to load.
    if not project.runs.current("imagery") or "NDVI" not in indices.available(project.imagery().bands()):
        return
    imagery, fields = project.imagery(), project.runs.current("fields")
    waiting: dict[Batch, tuple[str, pd.DataFrame]] = {}
    for year, of_year in groupby(batches, attrgetter("year")):
        pictures = fingerprint(_pieces_in(imagery, *days_read(project.season, year)), fields and fields.files)
        for batch in of_year:
            found = fingerprint(pictures, store.fingerprint_of(MARKERS, batch))
            if not store.take_over(SHARES, batch, found):
                waiting[batch] = found, store.draft.table(batch.part(SIGHTED))
        # Seasons are measured together while they are small, since each pass works out the fields' pixels.
        if waiting and (
            year == batches[-1].year or sum(len(one) for _, one in waiting.values()) > MANY_EVENTS
        ):
            _measure(store, project, waiting)
            waiting = {}


def _pieces_in(imagery: "Imagery", start: pd.Timestamp, end: pd.Timestamp) -> list[str]:
    first, last = start.to_datetime64(), end.to_datetime64()
    return [piece.name for piece in imagery.pieces if ((piece.dates >= first) & (piece.dates <= last)).any()]


def _measure(store: Store, project: Project, waiting: Mapping[Batch, tuple[str, pd.DataFrame]]) -> None:
    shares = with_shares(project, pd.concat([events for _, events in waiting.values()]))[["share"]]
    for batch, (found, events) in waiting.items():
        store.write(SHARES, batch, found, {SHARES: shares[: len(events)]})
        shares = shares[len(events) :]


def with_shares(project: Project, events: pd.DataFrame) -> pd.DataFrame:
    """The events with their `share`, from 0 to 1. It is NaN where no optical imagery shows the event."""
    events = events.reset_index(drop=True).assign(share=np.nan)
    without_pixels = events["field_id"].isin(series_only_fields(series_run(project)))
    if len(optical := events[(events["sensor"] == "optical") & ~without_pixels]):
        seasons = [_between_clear_dates(project, rows) for _, rows in optical.groupby("year")]
        tasks = _tasks(project, pd.concat(seasons))
        for shares in map_tasks(_window_shares, tasks, "Measuring how much of each field an event touched"):
            events.loc[shares.index, "share"] = shares.round(2)
    return events


def _between_clear_dates(project: Project, events: pd.DataFrame) -> pd.DataFrame:
    """One season's, with each end moved outwards to a clear date of its field, unless it is one."""
    days = days_read(project.season, events["year"].iloc[0])
    series = read_series(series_run(project), events["field_id"].drop_duplicates(), *days, ["clear"])
    before, after = rows_around(events, series)
    return events[["field_id", "year"]].assign(earliest=before["date"], latest=after["date"]).dropna()


def _tasks(project: Project, events: pd.DataFrame) -> Iterator[_Task]:
    imagery, is_yearly = project.imagery(), "boundary_year" in project.field_table()
    for year, rows in events.groupby("year") if is_yearly else [(None, events)]:
        fields, of_field = project.fields(year), rows.groupby("field_id").indices
        for window in imagery.home_windows(
            fields.loc[fields["field_id"].isin(of_field), ["field_id", "geometry"]]
        ):
            positions = np.concatenate([of_field[name] for name in window.fields["field_id"]])
            yield _Task(imagery.within(window.geobox), window, rows.iloc[positions])


def _window_shares(task: _Task) -> pd.Series:
    from grazing_core.imagery.weights import coverage_weights

    weights = coverage_weights(task.window.fields.geometry, task.window.geobox)
    # A point, or a field of a few pixels, has no parts to tell apart.
    large = np.flatnonzero(weights.sum(axis=1) >= FEWEST_PIXELS)
    field = pd.Index(task.window.fields["field_id"].iloc[large]).get_indexer(task.events["field_id"])
    events, pixels = task.events[field >= 0], sample_pixels(weights[large])[field[field >= 0]]
    ndvi = _clear_ndvi(task, events[_ENDS].to_numpy().T.ravel(), np.tile(pixels, (2, 1)))
    return pd.Series(touched_share(*np.split(ndvi, 2)), events.index)


def _clear_ndvi(task: _Task, dates: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The NDVI of each row of `pixels` on its date, or NaN under cloud."""
    geobox, ndvi = task.window.geobox, np.full(pixels.shape, np.nan, np.float32)
    stored, bands = task.imagery.dates(), [band for band in task.imagery.bands() if band in _NDVI_BANDS]
    if "NDVI" not in indices.available(bands):
        return ndvi
    # Pieces end at New Year, so reading by year unpacks each chunk once.
    per_read = max(VALUES_PER_READ // (geobox.width * geobox.height), 1)
    batches = pd.Series(stored, stored).groupby(stored.year).cumcount() // per_read + stored.year * len(
        stored
    )
    for rows in pd.Series(dates).groupby(batches.reindex(dates).to_numpy()).indices.values():
        cube = task.imagery.read(geobox, bands=bands, start=dates[rows].min(), end=dates[rows].max())
        at = (
            cube.indexes["time"].get_indexer(dates[rows])[:, None] * geobox.width * geobox.height
            + pixels[rows]
        )
        sampled = {str(name): layers.values.take(at) for name, layers in cube.items()}
        ndvi[rows] = np.where(sampled["clear"], indices.compute("NDVI", sampled), np.nan)
    return ndvi
