"""A fetch that keeps only the fields' series. It is one change in the history, however often it publishes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from grazing_core import progress
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.pieces import Piece
from grazing_core.imagery.series_pieces import CELL, write_series_piece
from grazing_core.imagery.zonal import measures_of
from grazing_core.intake.workflow.fetch.receipts import holdings
from grazing_core.project import history
from grazing_core.project.extracted import boundary_periods
from grazing_core.project.folder import Project
from grazing_core.sources.stac import batches as sizes
from grazing_core.sources.stac import field_batches
from grazing_core.sources.stac.batches import Batch
from grazing_core.sources.stac.catalogue import SearchResult
from grazing_core.sources.stac.field_batches import Boundaries, FieldBatch, SumsDelivery
from grazing_core.sources.stac.holdings import HeldDays, Holdings, News
from grazing_core.sources.stac.scenes import Scene


class SeriesKeeper:
    """Plans the fetch, and stores the sums that its batches deliver."""

    download = staticmethod(field_batches.sum_batch)
    # Sums wait in memory, at a few megabytes a batch.
    most_waiting: float = 16
    remark = ", keeping only series"

    def __init__(
        self, project: Project, found: dict[str, SearchResult], resolution: int, source: str
    ) -> None:
        self._project, self._resolution, self._source = project, resolution, source
        self._measures = {
            sensor: measures_of({band for scene in result.scenes for band in scene.bands})
            for sensor, result in found.items()
        }
        self._sums: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._pieces: list[Piece] = []
        self._part: str | None = None
        self.batches: list[FieldBatch] = []
        self._plan(found)

    @property
    def size(self) -> sizes.Size:
        stored = sum(
            np.count_nonzero(batch.parts) * sizes.SERIES_BYTES[batch.sensor] for batch in self.batches
        )
        return sizes.Size(sizes.planned_size(self.batches).download, float(stored))

    def keep(self, delivered: Sequence[tuple[Batch, SumsDelivery]], held: Holdings) -> Holdings:
        """The pieces themselves say what was read, so an undo takes that back too."""
        for batch, delivery in delivered:
            self._sums[batch.sensor].append(delivery.sums)
        imagery = self._project.imagery()
        # Rows that only record a look-up wait until there are series for them to go with.
        shown = [
            sensor
            for sensor, sums in self._sums.items()
            if imagery.series_pieces(sensor) or any(rows["observed"].any() for rows in sums)
        ]
        pieces = [piece for sensor in shown for piece in self._write(sensor)]
        standing = {piece.name for piece in imagery.pieces}
        if new := [piece for piece in pieces if piece.name not in standing]:
            self._record(new)
        return held

    def _plan(self, found: dict[str, SearchResult]) -> None:
        progress.report("Working out what to download")
        project, news = self._project, News()
        optical = found["optical"].scenes if "optical" in found else []
        imagery, with_pixels = project.imagery(), holdings(project)
        years = sorted({scene.day.year for result in found.values() for scene in result.scenes})
        for year, shapes in _shapes_by_year(project, years):
            boundaries = Boundaries(shapes, self._resolution, optical)
            for sensor, result in found.items():
                if not (scenes := [scene for scene in result.scenes if scene.day.year == year]):
                    continue
                held, is_current = _held(imagery, boundaries, sensor, scenes, news)
                wanted = (
                    boundaries.lacking(sensor, scenes, HeldDays(with_pixels, sensor, news).missing) & ~held
                )
                planned = boundaries.batches(sensor, scenes, wanted, self._measures[sensor])
                self.batches += planned
                self._note_looked_up(sensor, boundaries.table[~is_current], planned, scenes)

    def _note_looked_up(
        self, sensor: str, behind: pd.DataFrame, planned: Sequence[FieldBatch], scenes: Sequence[Scene]
    ) -> None:
        """A row for the year's last day shows that a boundary awaits no fetch, so every one must get it."""
        last_day = max(scene.day for scene in scenes)
        coming = [one.fields.index[one.parts[:, -1] > 0] for one in planned if last_day in one.days]
        if len(left_out := behind.drop(np.concatenate([[], *coming]), errors="ignore")):
            self._sums[sensor].append(field_batches.blank_rows(left_out, last_day, self._measures[sensor]))

    def _write(self, sensor: str) -> Iterator[Piece]:
        rows, waiting = field_batches.whole_rows(pd.concat(self._sums[sensor]), self._measures[sensor])
        self._sums[sensor] = [waiting]
        for _, own in rows.groupby([*CELL, rows["date"].dt.year.to_numpy()]):
            scenes = field_batches.scenes_used(own)
            folder = self._project.tiles_folder
            yield write_series_piece(
                own.drop(columns="used"), folder, sensor, self._source, self._resolution, scenes
            )

    def _record(self, new: list[Piece]) -> None:
        project = self._project
        if self._part not in history.parts_in_force(project, "imagery"):  # It may have been taken back.
            self._pieces, self._part = [], None
        self._pieces += new
        imagery = Imagery(project.tiles_folder, self._pieces)
        with project.runs.create("imagery", current=False) as draft:
            draft.write_table("pieces", imagery.index())
        years = sorted({day[:4] for piece in self._pieces for day in piece.days.split()})
        of_years = f" of {', '.join(years)}" if years else ""
        text = f"Fetched series{of_years} from {self._source}"
        if self._part:
            history.complete(project, "imagery", self._part, draft.run.id, text)
            project.runs.discard("imagery", self._part)
        else:
            history.record(project, text, {"imagery": draft.run.id})
        self._part = draft.run.id


def _shapes_by_year(project: Project, years: Sequence[int]) -> Iterator[tuple[int, gpd.GeoSeries]]:
    """The boundaries that apply on any day of each calendar year."""
    run = project.runs.current("fields")
    periods = list(boundary_periods(project, run.table("fields"))) if run else []
    for year in years:
        shapes = pd.concat(
            fields.geometry
            for fields, start, end in periods
            if (start is None or start.year <= year) and (end is None or year <= end.year)
        )
        yield year, shapes[~(shapes.isna() | shapes.is_empty)]


def _held(
    imagery: Imagery, boundaries: Boundaries, sensor: str, scenes: Sequence[Scene], news: News
) -> tuple[np.ndarray, np.ndarray]:
    """Which (boundary, day) the project has from these scenes of one year, at least as finely.

    Also which boundaries have a row for the last of those days, or later in the year.
    """
    keys, days = pd.Index(boundaries.table["boundary"]), field_batches.days_of(scenes)
    held, is_current = np.zeros((len(keys), len(days)), bool), np.zeros(len(keys), bool)
    tree, year = shapely.STRtree([scene.footprint for scene in scenes]), days[0].year
    shapely.prepare(tree.geometries)
    for piece in reversed(imagery.series_pieces(sensor)):
        if piece.days and f"{year}-" not in piece.days:
            continue
        rows = piece.read_rows(imagery.folder, ["boundary", "date", "read"])
        rows = rows.assign(row=keys.get_indexer(rows["boundary"]))
        rows = rows[(rows["row"] >= 0) & (rows["date"].dt.year == year)]
        is_current[rows["row"][rows["date"] >= pd.Timestamp(days[-1])]] = True
        if rows.empty or piece.pixel_width > boundaries.resolution:
            continue
        nearby: dict[date, list[Scene]] = defaultdict(list)
        for number in tree.query(shapely.box(*shapely.total_bounds(boundaries.shapes[rows["row"].unique()]))):
            nearby[scenes[number].day].append(scenes[number])
        for (day, text), own in rows.groupby([rows["date"].dt.date, "read"])["row"]:
            if not text or day not in days or held[own := own.to_numpy(), days.get_loc(day)].all():
                continue
            read = field_batches.scenes_read(text)
            for scene in nearby[day]:
                if news.is_new(scene, read):
                    own = own[~shapely.intersects(scene.footprint, boundaries.shapes[own])]
            held[own, days.get_loc(day)] = True
    return held, is_current
