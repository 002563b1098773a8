"""Fields' series from a project's imagery, as tasks that each have fields of their own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.imagery import series_pieces
from grazing_core.imagery.archive import HomeTile, Imagery
from grazing_core.imagery.pieces import Piece
from grazing_core.imagery.series import merge_series

SENSORS = ("optical", "radar")
# The share of a field that imagery must cover to count beside series that were fetched for all of it.
WHOLE = 0.99

# A series, and its fields' coverage.
Extracted = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class FetchedCell:
    """A map cell's pieces of series, its fields' boundary keys, and each sensor's last day in each year."""

    pieces: Sequence[Piece]
    fields: pd.DataFrame
    last_days: dict[str, list[pd.Timestamp]]


@dataclass(frozen=True)
class ExtractionTask:
    imagery: Imagery
    windows: list[HomeTile]
    start: pd.Timestamp | None
    end: pd.Timestamp | None
    cell: FetchedCell | None = None

    def run(self) -> Extracted:
        """The series, and for each field its number of `pixels` and `share_on_imagery`.

        `series_only` marks a field whose imagery was not kept, and `unfetched` one that awaits a fetch.
        """
        averaged = [self._average(window) for window in self.windows]
        if self.cell is None:
            return averaged[0]
        series, coverage = self._fetched(self.cell)
        for own, covered in averaged:
            is_whole = covered["share_on_imagery"] >= WHOLE
            covered = covered[is_whole | ~covered["field_id"].isin(series["field_id"].unique())]
            series = merge_series([series, own[own["field_id"].isin(covered["field_id"])]])
            lacking = covered["field_id"].isin(coverage["field_id"][coverage["unfetched"]]) & ~is_whole
            coverage = pd.concat([coverage, covered.assign(unfetched=lacking[covered.index])])
            coverage = coverage.drop_duplicates("field_id", keep="last")
        return series, coverage

    def _average(self, window: HomeTile) -> Extracted:
        from grazing_core.imagery.weights import coverage_weights
        from grazing_core.imagery.zonal import window_series

        ids, geobox = window.fields["field_id"], window.geobox
        weights = coverage_weights(window.fields.geometry, geobox)
        pixels = weights.sum(axis=1)
        before = window.fields["share_seen"].to_numpy() * pixels
        series = window_series(self.imagery, geobox, weights, ids, self.start, self.end, SENSORS, before)
        return _with_coverage(series, ids, pixels)

    def _fetched(self, cell: FetchedCell) -> Extracted:
        boundaries, frames = cell.fields["boundary"], []
        pixels, unfetched = np.zeros(len(boundaries)), np.zeros(len(boundaries), bool)
        for sensor, last_days in cell.last_days.items():
            if not (pieces := [piece for piece in cell.pieces if piece.sensor == sensor]):
                unfetched[:] = True
                continue
            rows = series_pieces.read_cell(pieces, self.imagery.folder)
            for day in last_days:
                reach = rows["date"].between(day, pd.Timestamp(day.year, 12, 31))
                unfetched |= ~boundaries.isin(rows["boundary"][reach]).to_numpy()
            pixels = np.fmax(pixels, rows.groupby("boundary")["pixels"].max().reindex(boundaries).to_numpy())
            series = series_pieces.as_series(rows, cell.fields)
            in_period = series["date"].between(self.start or pd.Timestamp.min, self.end or pd.Timestamp.max)
            frames.append(series[in_period])
        series, coverage = _with_coverage(merge_series(frames), cell.fields["field_id"], pixels)
        return series, coverage.assign(series_only=True, unfetched=unfetched)


def extraction_tasks(
    imagery: Imagery,
    fields: gpd.GeoDataFrame,
    start: pd.Timestamp | None,
    end: pd.Timestamp | None,
    shares_seen: pd.Series,
) -> list[ExtractionTask]:
    """For the days from `start` to `end`, inclusive. A field of which nothing is known may be in no task.

    `shares_seen` has by id how much of a field earlier days showed: half of it is then no clear date.
    """
    share_seen = shares_seen.reindex(fields["field_id"], fill_value=0.0).to_numpy()
    fields = fields[["field_id", "geometry"]].assign(share_seen=share_seen)
    last_days = {
        sensor: dates.to_series().groupby(dates.year).max().tolist()
        for sensor in SENSORS
        if len(dates := imagery.fetched_dates(sensor, start, end))
    }
    if not last_days:
        return [
            ExtractionTask(imagery.within(window.geobox), [window], start, end)
            for window in imagery.home_windows(fields)
        ]
    fields = fields[~(fields.geometry.isna() | fields.geometry.is_empty)]
    keys = series_pieces.boundary_table(fields.geometry.to_numpy()).assign(field_id=fields["field_id"].array)
    pieces = defaultdict(list)
    for piece in imagery.series_pieces():
        pieces[piece.west, piece.south].append(piece)
    pixels = Imagery(imagery.folder, [piece for piece in imagery.pieces if not piece.is_series])
    tasks = []
    for corner, rows in keys.groupby(series_pieces.CELL).indices.items():
        windows = pixels.home_windows(fields.iloc[rows])
        nearby = {piece for window in windows for piece in pixels.within(window.geobox).pieces}
        own = Imagery(imagery.folder, [piece for piece in pixels.pieces if piece in nearby] if nearby else [])
        cell = FetchedCell(pieces[corner], keys.iloc[rows], last_days)
        tasks.append(ExtractionTask(own, windows, start, end, cell))
    return tasks


def _with_coverage(series: pd.DataFrame, ids: pd.Series, pixels: np.ndarray) -> Extracted:
    seen = series.pop("pixels").groupby(series["field_id"]).max() if len(series) else pd.Series()
    share = np.minimum(seen.reindex(ids).fillna(0).to_numpy(float) / np.maximum(pixels, 1e-9), 1)
    coverage = {"field_id": ids.to_numpy(), "pixels": pixels.astype(float), "share_on_imagery": share}
    return series, pd.DataFrame(coverage).assign(series_only=False, unfetched=False)
