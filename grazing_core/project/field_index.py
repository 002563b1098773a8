"""Finds fields by id and by place, however many there are."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from grazing_core.ids import positions
from grazing_core.imagery.ground import METRES_PER_DEGREE, SIDES
from grazing_core.project.folder import Project, boundaries_in, fields_of
from grazing_core.project.layers import series_ids
from grazing_core.project.run import Run, reading
from grazing_core.project.runs import Runs

if TYPE_CHECKING:
    from scipy.spatial import KDTree

Bounds = tuple[float, float, float, float]
NOT_THE_USERS = ("field_id", "area_ha", "boundary_year", "geometry")


class FieldIndex:
    """The fields of a "fields" run, or the ids of an "imported_series" run, which have no place.

    Each part is read when it is first needed. All are shared between callers, so none may be changed.
    Positions are rows of `attributes`.
    """

    def __init__(self, root: Path, run: Run | None, year: int | None) -> None:
        self._root, self._run, self._year = root, run, year
        self._has_shapes = run is not None and run.kind == "fields"

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """All columns but the shapes."""
        if self._run is None or self._has_shapes:
            return self._project().field_table(year=self._year)
        ids = series_ids(self._run)
        return pd.DataFrame({"field_id": ids, "area_ha": np.nan})

    @cached_property
    def fields(self) -> gpd.GeoDataFrame:
        """With every shape, which takes seconds for a country. `at` reads only some."""
        return fields_of(self._run, self._year) if self._has_shapes else self.at(np.arange(len(self.ids)))

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.attributes["field_id"])

    @cached_property
    def boxes(self) -> np.ndarray:
        """A row of west, south, east and north for each field. NaN for one without a place."""
        if not self._has_shapes:
            return np.full((len(self.ids), len(SIDES)), np.nan)
        return self._project().field_boxes(self._year)[SIDES].to_numpy("float64")

    @cached_property
    def located(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.boxes[:, 0]))

    @cached_property
    def extent(self) -> Bounds | None:
        return bounds_of(self.boxes) if self.located.any() else None

    def at(self, positions: np.ndarray | Sequence[int]) -> gpd.GeoDataFrame:
        """These fields, with their shapes."""
        rows = self.attributes.iloc[positions]
        shapes = np.full(len(rows), None)
        if self._run and self._has_shapes and len(rows):
            shapes = _stored_shapes(self._run, self._stored_rows[positions])
        return gpd.GeoDataFrame(rows, geometry=shapes, crs=4326)

    def positions(self, ids: pd.Series | list[str]) -> np.ndarray:
        """-1 for an id that no field has."""
        wanted = pd.Index(ids, dtype="str")
        if self.ids.equals(wanted):
            return np.arange(len(wanted))
        if 2 * len(wanted) > len(self.ids):
            return positions(wanted, self.ids)
        # Narrowed down first, since hashing a country's ids to find one takes ten times as long.
        present = np.flatnonzero(positions(self.ids, wanted) >= 0)
        return np.asarray(np.append(present, -1)[positions(wanted, self.ids[present])])

    def bounds(self, positions: np.ndarray) -> Bounds:
        return bounds_of(self.boxes[positions])

    def touching(self, bounds: Bounds) -> np.ndarray:
        """Whether each field's box reaches into the bounds."""
        west, south, east, north = self.boxes.T
        return np.asarray(
            (east >= bounds[0]) & (north >= bounds[1]) & (west <= bounds[2]) & (south <= bounds[3])
        )

    def nearest(self, position: int, count: int, metres: float) -> np.ndarray:
        """The field itself and those around it, nearest first."""
        if not self.located[position]:
            return np.array([position])
        distances, found = self._tree.query(
            self._metres[position], range(1, count + 1), distance_upper_bound=metres
        )
        return np.flatnonzero(self.located)[found[np.isfinite(distances)]]

    def _project(self) -> Project:
        project = Project(self._root)
        project.runs = Runs(self._root, {self._run.kind: self._run.id} if self._run else {})
        return project

    @cached_property
    def _stored_rows(self) -> np.ndarray:
        if self._run is None or "boundary_year" not in self.attributes:
            return np.arange(len(self.ids))
        stored = self._run.table("fields", ["field_id", "boundary_year"]).reset_index(names="row")
        return np.asarray(boundaries_in(stored, self._year)["row"])

    @cached_property
    def _metres(self) -> np.ndarray:
        west, south, east, north = self.boxes.T
        across = np.cos(np.radians(np.nanmean(south)))
        return np.column_stack([(west + east) * across, south + north]) * (METRES_PER_DEGREE / 2)

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self._metres[self.located], leafsize=256, compact_nodes=False, balanced_tree=False)


def bounds_of(boxes: np.ndarray) -> Bounds:
    west, south, east, north = boxes.T
    return float(np.nanmin(west)), float(np.nanmin(south)), float(np.nanmax(east)), float(np.nanmax(north))


def user_columns(project: Project) -> list[str]:
    """The columns that came with the user's fields."""
    return [name for name in field_index(project).attributes if name not in NOT_THE_USERS]


def field_index(project: Project, year: int | None = None) -> FieldIndex:
    project = project.in_season(year)
    kind = "fields" if project.runs.ids("fields")["fields"] else "imported_series"
    source = (project.root, kind, project.runs.ids(kind)[kind])
    latest = _index(*source, None)
    return _index(*source, year) if year and "boundary_year" in latest.attributes else latest


@lru_cache(maxsize=4)
def _index(root: Path, kind: str, run_id: str | None, year: int | None) -> FieldIndex:
    return FieldIndex(root, Runs(root).get(kind, run_id) if run_id else None, year)


def _stored_shapes(run: Run, rows: np.ndarray) -> np.ndarray:
    """Reads only the row groups that hold these rows."""
    encoded = np.empty(len(rows), object)
    with reading(run.path / "fields.parquet") as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        groups = np.searchsorted(starts, rows, "right") - 1
        for group in np.unique(groups):
            column = file.read_row_group(group, ["geometry"])["geometry"]
            encoded[groups == group] = column.take(rows[groups == group] - starts[group]).to_numpy()
    return np.asarray(shapely.from_wkb(encoded))
