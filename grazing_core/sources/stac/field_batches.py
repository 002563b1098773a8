"""Batches that are averaged over the fields as they arrive, so that no imagery need be stored.

They read the same windows as a fetch of imagery, and so each block of a file once. A field on the border of
two batches gets a row of sums from each, and has its means once all of those have come.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from grazing_core.imagery.mosaic import as_read
from grazing_core.imagery.series_pieces import CELL, boundary_table
from grazing_core.imagery.weights import coverage_weights
from grazing_core.imagery.zonal import Sums, sum_cube
from grazing_core.sources.stac import windows
from grazing_core.sources.stac.batches import Batch, WantedDays, plan_batches
from grazing_core.sources.stac.download import Delivery, read_batch
from grazing_core.sources.stac.holdings import SceneRead
from grazing_core.sources.stac.scenes import Scene
from grazing_core.sources.stac.windows import Window

# What the rows of sums for one boundary and day have in common. `parts` is how many of them there are.
_SHARED = ["boundary", "date", "parts", "pixels", *CELL]


@dataclass(frozen=True)
class FieldBatch(Batch):
    """`members` has the rows of `fields` that reach each window.

    `parts` is (field, day): how many batches read some of the field, or 0 where this one need not.
    """

    fields: gpd.GeoDataFrame
    members: list[np.ndarray]
    parts: np.ndarray
    measures: list[str]


class Boundaries:
    """Distinct boundaries, each on the one grid that it is read on. `table` has a row for each."""

    def __init__(self, shapes: gpd.GeoSeries, resolution: int, optical: Sequence[Scene]) -> None:
        table = boundary_table(shapes.to_numpy()).drop_duplicates("boundary")
        shapes = shapes.iloc[table.index]
        self.shapes, self.resolution, self._optical = shapes.to_numpy(), resolution, optical
        self._projected = windows.project(shapes, optical)
        area = shapely.area(self._projected.shapes) / resolution**2
        # A point takes its whole pixel.
        pixels = np.where(area > 0, area, shapely.get_num_coordinates(self.shapes))
        self.table = table.assign(pixels=pixels.astype(np.float32)).reset_index(drop=True)

    def lacking(self, sensor: str, scenes: Sequence[Scene], wanted: WantedDays) -> np.ndarray:
        """(boundary, day of `days_of(scenes)`): whether a fetch of imagery would read any of its windows."""
        groups, members = self._cover(np.arange(len(self.table)))
        days = days_of(scenes)
        lacking = np.zeros((len(self.table), len(days)), bool)
        for batch in plan_batches(sensor, groups, scenes, wanted):
            rows, read = _fields_read(batch, members)
            lacking[np.ix_(rows, days.get_indexer(list(batch.days)))] |= read
        return lacking

    def batches(
        self, sensor: str, scenes: Sequence[Scene], wanted: np.ndarray, measures: list[str]
    ) -> list[FieldBatch]:
        """The work for the (boundary, day) that are `wanted`."""
        groups, members = self._cover(np.flatnonzero(wanted.any(axis=1)))
        days = days_of(scenes)

        def wanted_days(window: Window, _: object) -> list[date]:
            return days[wanted[members[window]].any(axis=0)].tolist()

        parts, planned = np.zeros(wanted.shape, np.uint16), []
        for batch in plan_batches(sensor, groups, scenes, wanted_days):
            rows, read = _fields_read(batch, members)
            cells = np.ix_(rows, days.get_indexer(list(batch.days)))
            read &= wanted[cells]
            parts[cells] += read
            planned.append((batch, rows, cells, read))
        batches, fields = [], {}
        for batch, rows, cells, read in planned:
            if (first := batch.windows[0]) not in fields:
                shapes = self._projected.shapes[rows]
                fields[first] = gpd.GeoDataFrame(self.table.iloc[rows], geometry=shapes, crs=first.epsg)
            own = [rows.searchsorted(members[window]) for window in batch.windows]
            batches.append(
                FieldBatch(
                    sensor, batch.windows, batch.days, fields[first], own, parts[cells] * read, measures
                )
            )
        return batches

    def _cover(self, rows: np.ndarray) -> tuple[list[list[Window]], dict[Window, np.ndarray]]:
        """Groups of windows over these boundaries, and the boundaries that reach each window."""
        places = windows.Projected(self._projected.zones[rows], self._projected.shapes[rows])
        groups, members = windows.cover_each(places, self.resolution, self._optical)
        return groups, {window: rows[numbers] for window, numbers in members.items()}


def days_of(scenes: Sequence[Scene]) -> pd.Index:
    return pd.Index(sorted({scene.day for scene in scenes}), object)


def _fields_read(batch: Batch, members: Mapping[Window, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The batch's boundaries, sorted, and for each of them and each day whether any of it is read."""
    rows = np.unique(np.concatenate([members[window] for window in batch.windows]))
    read = np.zeros((len(rows), len(batch.days)), bool)
    for window, on_days in zip(batch.windows, batch.windows_read()):
        read[rows.searchsorted(members[window])] |= on_days
    return rows, read


@dataclass
class SumsDelivery(Delivery):
    sums: pd.DataFrame = field(default_factory=pd.DataFrame)


def sum_batch(batch: FieldBatch) -> SumsDelivery:
    """A row of sums for each wanted field and day. A day that failed has none."""
    delivery, days = SumsDelivery(), pd.DatetimeIndex(list(batch.days))
    sums = Sums.zeros(batch.measures, *batch.parts.shape)
    observed, used = np.zeros(batch.parts.shape, bool), np.full(len(days), "", object)
    for number, cube in read_batch(batch, delivery):
        rows, steps = batch.members[number], days.get_indexer(cube.indexes["time"])
        weights = coverage_weights(batch.fields.geometry.iloc[rows], batch.windows[number].geobox)
        sums.layers[:, rows[:, None], steps] += sum_cube(as_read(cube), weights, batch.measures).layers
        observed[rows[:, None], steps] = True
        used[steps] += [f"{names} " for names in cube["scene"].values]
    lost = np.array([day in delivery.losses for day in batch.days])
    finished = np.array([day in delivery.finished for day in batch.days])
    rows, steps = np.nonzero((batch.parts > 0) & (finished | lost))
    read = ["".join(f"{one.text}\n" for one in delivery.finished.get(day, ())) for day in batch.days]
    delivery.sums = _rows_of_sums(batch.fields.iloc[rows], sums.layers[:, rows, steps]).assign(
        date=days[steps].as_unit("ns"),
        parts=batch.parts[rows, steps],
        observed=observed[rows, steps],
        lost=lost[steps],
        read=pd.array(read, "str")[steps],
        used=pd.array([_distinct(names) + " " for names in used], "str")[steps],
    )
    return delivery


def blank_rows(boundaries: pd.DataFrame, day: date, measures: list[str]) -> pd.DataFrame:
    """Rows of sums that only record that these boundaries were looked up as far as that day."""
    return _rows_of_sums(boundaries, Sums.zeros(measures, len(boundaries)).layers).assign(
        date=pd.Timestamp(day).as_unit("ns"), parts=1, observed=False, lost=False, read="", used=""
    )


def whole_rows(sums: pd.DataFrame, measures: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows for pieces of series, with the scenes `used`; and the sums that still wait for a part."""
    joined = sums[sums["parts"] > 1].groupby(_SHARED, as_index=False).sum()
    is_whole = joined["arrived"] == joined["parts"]
    whole = pd.concat([sums[sums["parts"] == 1], joined[is_whole]]).astype({"observed": bool, "lost": bool})
    total = Sums(measures, whole.filter(like="sum ").to_numpy().T)
    rows = whole[["boundary", "date", "pixels", *CELL, "observed", "used"]].assign(
        **total.means(),
        seen_pixels=total.seen.astype(np.float32),
        clear_pixels=total.clear.astype(np.float32),
        read=whole["read"].mask(whole["lost"], ""),
    )
    return rows, joined[~is_whole]


def scenes_used(rows: pd.DataFrame) -> dict[str, str]:
    """For each day on which any of the rows was observed, the ids of its scenes."""
    names = rows.loc[rows["observed"], ["date", "used"]].drop_duplicates().groupby("date")["used"].sum()
    return {f"{day:%Y-%m-%d}": _distinct(text) for day, text in names.items()}


def scenes_read(text: str) -> list[SceneRead]:
    """From a row's `read`."""
    return [SceneRead.parse(line) for line in text.splitlines()]


def _rows_of_sums(boundaries: pd.DataFrame, layers: np.ndarray) -> pd.DataFrame:
    columns = {name: boundaries[name].to_numpy() for name in ("boundary", "pixels", *CELL)}
    return pd.DataFrame(columns | {f"sum {n}": layer for n, layer in enumerate(layers)}).assign(arrived=1)


def _distinct(names: str) -> str:
    return " ".join(sorted(set(names.split())))
