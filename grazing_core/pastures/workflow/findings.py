"""Reads a "pastures" run, for the verb, the page, the report and the exports."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from odc.geo.geobox import GeoBox

from grazing_core.imagery.ground import SQUARE_METRES_PER_HECTARE
from grazing_core.pastures.method import change, overlay
from grazing_core.pastures.method.alignment import SHOWN_WARP_DAYS, Alignment, align
from grazing_core.pastures.method.periods import period_title
from grazing_core.pastures.method.signals import PAPER_CLEAR_SHARE
from grazing_core.pastures.method.succession import LandSample, Overlap, TypeMap
from grazing_core.pastures.views.text import rounded
from grazing_core.pastures.workflow.settings import Settings
from grazing_core.pastures.workflow.steps import DistancesSummary, TypesSummary, source_of
from grazing_core.pastures.workflow.units import native_grid, read_values, unit_weights
from grazing_core.project.folder import Project, fields_of
from grazing_core.project.run import Run
from grazing_core.wording import counted

TOO_CLOUDY = "too few clear dates"
RIM_PIXELS = 0.25


def type_map(units: gpd.GeoDataFrame, clusters: Mapping[str, np.ndarray], segmented: bool) -> TypeMap:
    """Segments are numbered anew whenever they are cut, so only fields are known by their ids."""
    ids: Sequence[str] = [] if segmented else units["unit_id"].tolist()
    return TypeMap(units.geometry, ids, unit_weights(units), clusters)


class Findings:
    """Nothing in it changes, so pages may share one. Arrays have a value for each row of `units`."""

    def __init__(self, project: Project, run: Run) -> None:
        self.run, self.settings, self.summary = run, run.settings_as(Settings), run.summary_as(TypesSummary)
        self.distances_run = source_of(project, run, "pasture_distances")
        self.units_run = source_of(project, self.distances_run, "pasture_units")
        has_fields = self.units_run.inputs["fields"]
        self._fields_run = source_of(project, self.units_run, "fields") if has_fields else None
        self.periods, self.descriptions = self.summary.periods, self.summary.descriptions
        self.colours = self.summary.colours or {number: number - 1 for number in self.descriptions}
        self.distance = self.distances_run.summary_as(DistancesSummary).distance or self.settings.distance
        # With earlier maps, by their stored text. A page asks for them whenever it is drawn.
        self.overlaps: dict[str, Overlap] = {}

    @cached_property
    def units(self) -> gpd.GeoDataFrame:
        return self.units_run.table("units")

    @cached_property
    def classes(self) -> pd.DataFrame:
        return self.distances_run.table("classes")

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self.run.table("curves")

    @cached_property
    def map(self) -> TypeMap:
        return type_map(
            self.units, {period: self.clusters(period) for period in self.periods}, self.segmented
        )

    @cached_property
    def sample(self) -> LandSample:
        return LandSample.of(self.map)

    @cached_property
    def types(self) -> pd.DataFrame:
        return self.run.table("types")

    @property
    def ids(self) -> pd.api.extensions.ExtensionArray:
        return self.column("unit_id", self.periods[0]).array

    @cached_property
    def weights(self) -> np.ndarray:
        return unit_weights(self.units_run.table("units", ["area_ha"]))

    @property
    def measure(self) -> str:
        """What `weights` count."""
        return "fields" if (self.weights == 1).all() else "hectares"

    @property
    def segmented(self) -> bool:
        return self.summary.units == "segments"

    @property
    def noun(self) -> str:
        return "segment" if self.segmented else "field"

    def column(self, name: str, period: str) -> pd.Series:
        start = self.periods.index(period) * len(self.weights)
        return self.types[name].iloc[start : start + len(self.weights)]

    def clusters(self, period: str) -> np.ndarray:
        """From 1, and 0 for a unit without a type."""
        return self.column("cluster", period).to_numpy(int, na_value=0)

    def changes(self, before: str, after: str) -> np.ndarray:
        separation = np.fmin(*(np.array(self.summary.separation[name], float) for name in (before, after)))
        return change.states(self.clusters(before) - 1, self.clusters(after) - 1, separation)

    def totals(self) -> pd.DataFrame:
        """The weight of each type (row) in each period (column)."""
        size = max(self.descriptions) + 1
        sums = {name: np.bincount(self.clusters(name), self.weights, size) for name in self.periods}
        return pd.DataFrame(sums).loc[list(self.descriptions)]

    def flows(self, spans: Iterable[tuple[str, str]]) -> pd.DataFrame:
        """The weight that goes from each type to each other one, between each pair of periods."""
        keys = ["from_period", "to_period", "from_cluster", "to_cluster", "change"]
        moves = []
        for before, after in spans:
            parts = (before, after, self.clusters(before), self.clusters(after), self.changes(before, after))
            units = pd.DataFrame({**dict(zip(keys, parts)), self.measure: self.weights})
            moves.append(units.groupby(keys, as_index=False).sum())
        return pd.concat(moves, ignore_index=True) if moves else pd.DataFrame(columns=[*keys, self.measure])

    def scenes(self) -> pd.DataFrame:
        """The number of `scenes` in each `month`, and of `clear_scenes`, which have at most 10% cloud."""
        dates = self.units_run.table("scenes")
        clear = (dates["clear_share"] >= PAPER_CLEAR_SHARE).set_axis(dates["date"]).resample("MS")
        counts = pd.DataFrame({"scenes": clear.size(), "clear_scenes": clear.sum().astype(int)})
        return counts.set_axis(counts.index.strftime("%Y-%m")).reset_index(names="month")

    def alignment(self, unit: int, period: str) -> Alignment:
        """The curve of a unit that has a type, against that type's median."""
        values, steps = read_values(self.units_run, period)
        curves = self.curves[self.curves["period"] == period]
        usual = curves[curves["cluster"] == self.clusters(period)[unit]].set_index("date")["median"]
        return align(pd.Series(values[unit, :, -1], steps), usual, self.shown_warp_days)

    @property
    def shown_warp_days(self) -> float:
        return SHOWN_WARP_DAYS if self.settings.warp_days is None else self.settings.warp_days

    def change_sentence(self, before: str, after: str) -> str:
        states, span = self.changes(before, after), f"from {period_title(before)} to {period_title(after)}"
        sure, unsure = (self.weights[states == state].sum() for state in (change.CHANGED, change.UNCERTAIN))
        if not pd.notna(states).any():
            return f"No land has a type in both periods, so change {span} is unknown."
        if not sure + unsure:
            return f"Nothing changed type {span}."
        doubt = f" Another {self.amount(unsure)} may have, between types that are hard to tell apart."
        return f"{self.amount(sure)} clearly changed type {span}.{doubt if unsure else ''}"

    def amount(self, weight: float) -> str:
        if self.measure == "fields":
            return counted(round(weight), "field")
        return f"{rounded(weight, self.measure)} ha"

    @cached_property
    def paddocks(self) -> gpd.GeoDataFrame:
        """The fields that have an area."""
        fields = fields_of(self._fields_run)
        return fields[shapely.get_dimensions(fields.geometry.to_numpy()) == 2].reset_index(drop=True)

    def paddock_hectares(self, period: str) -> pd.DataFrame:
        """A row for each of `paddocks`, and a column for each type, with 0 for land that has none."""
        parts, size = self._paddock_parts, max(self.descriptions) + 1
        cells = parts["paddock"].to_numpy() * size + self.clusters(period)[parts["unit"]]
        sums = np.bincount(cells, parts["hectares"], len(self.paddocks) * size).astype(float)
        sums = sums.reshape(-1, size)
        sums[:, 0] = np.maximum(self.paddocks["area_ha"] - sums[:, 1:].sum(axis=1), 0)
        return pd.DataFrame(sums, index=self.paddocks["field_id"])[[*self.descriptions, 0]]

    def painted(self, most_pixels: int, dots: bool = False) -> tuple[np.ndarray, GeoBox]:
        """The position of the unit at each pixel, or -1, and the pixels' grid."""
        grid = overlay.grid_over(self.units.geometry, most_pixels, native_grid(self.units_run))
        return (overlay.paint_dotted if dots else overlay.paint)(self.units.geometry, grid), grid

    @cached_property
    def _paddock_parts(self) -> pd.DataFrame:
        paddocks, sizes = self.paddocks, self.units["area_ha"].to_numpy()
        if not (grid := native_grid(self.units_run)):
            own = pd.Index(self.ids).get_indexer(paddocks["field_id"])
            return pd.DataFrame({"paddock": np.arange(len(own)), "unit": own, "hectares": sizes[own]})
        parts = overlay.shared_shares(self.units.geometry, paddocks.geometry)
        parts["hectares"] = parts["share"] * sizes[parts["unit"]]
        # Segments follow pixels, so they miss a thin rim of each paddock, which is shared among its types.
        perimeters = paddocks.to_crs(str(grid.crs)).length.to_numpy()
        rim = perimeters * RIM_PIXELS * grid.transform.a / SQUARE_METRES_PER_HECTARE
        whole = paddocks["area_ha"].to_numpy()
        covered = np.maximum(np.bincount(parts["paddock"], parts["hectares"], len(paddocks)), 1e-9)
        parts["hectares"] *= np.where(whole - covered <= rim, whole / covered, 1)[parts["paddock"]]
        return parts
