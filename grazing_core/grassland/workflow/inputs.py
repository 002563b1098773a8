"""What a grassland map is made from: the project's imagery, or else its series and field attributes."""

from collections.abc import Sequence
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.grassland.method import features, places
from grazing_core.grassland.method.periods import Periods
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import SeriesSummary, read_series, series_ids, series_run
from grazing_core.sources.notices import UNMATCHED, Log
from grazing_core.sources.tables.cells import as_numbers
from grazing_core.sources.tables.columns import find_column
from grazing_core.sources.tables.ids import KnownFields, matched_ids

INPUTS = ("imagery", "imported_series", "fields", "area")
FIELDS_PER_TASK = 10_000
# In degrees, about a metre: a sample and a field that is a point are then the same place.
SAME_PLACE = 1e-5


class Pixels:
    """A project with a cube. Samples become pixels."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.imagery = project.imagery()
        self.measures = places.measures_in(self.imagery)
        self.dates = self.imagery.dates("optical" if self.imagery.bands() else "radar").to_numpy()
        self.bounds = self.imagery.bounds

    def locate(self, samples: gpd.GeoDataFrame, year: int, seed: int, log: Log) -> gpd.GeoDataFrame:
        if samples.geometry.isna().all():
            samples = _joined_by_id(samples, self.project.fields(year), log)
        return places.as_points(samples, self.imagery.grid_over(), seed)

    def features_of(self, samples: gpd.GeoDataFrame, columns: Sequence[str], periods: Periods) -> np.ndarray:
        return places.point_features(self.imagery, samples.geometry, columns, periods)


class FieldSeries:
    """A project without a cube. Samples are fields."""

    def __init__(self, project: Project) -> None:
        self.run = series_run(project)
        summary = self.run.summary_as(SeriesSummary)
        self.dates = np.array(summary.dates, "datetime64[D]")
        self.bounds = project.bounds()
        fields = project.fields()
        if fields.empty:
            ids = series_ids(self.run)
            fields = gpd.GeoDataFrame({"field_id": ids}, geometry=[None] * len(ids), crs=4326)
        named = {name: column for name in features.TERRAIN if (column := find_column(fields, name))}
        relief = {name: as_numbers(fields[column]) for name, column in named.items()}
        self.fields = fields[["field_id", "geometry"]].assign(**relief)
        self.measures = [*summary.bands, *(name for name in relief if relief[name].notna().any())]

    def locate(self, samples: gpd.GeoDataFrame, year: int, seed: int, log: Log) -> gpd.GeoDataFrame:
        by_id = samples["field_id"].notna().any()
        joined = (
            _joined_by_id(samples, self.fields, log) if by_id else _joined_by_place(samples, self.fields, log)
        )
        disputed = joined.groupby("field_id")["grass"].transform("nunique") > 1
        log.rows(joined.loc[disputed, "field_id"], UNMATCHED, "its field is labelled both grass and other")
        joined = joined[~disputed].drop_duplicates("field_id")
        return joined.assign(geometry=joined.representative_point(), group=np.arange(len(joined)))

    def features_of(self, samples: pd.DataFrame, columns: Sequence[str], periods: Periods) -> np.ndarray:
        wanted = (
            pd.DataFrame(self.fields.drop(columns="geometry")).set_index("field_id").loc[samples["field_id"]]
        )
        # In the order of the stored series, so that each task reads one stretch of the file.
        order = wanted.index.argsort()
        batches = np.array_split(order, -(-len(order) // FIELDS_PER_TASK) or 1)
        tasks = [wanted.iloc[batch].reset_index() for batch in batches]
        compute = partial(_series_features, self.run, columns, periods)
        table = np.empty((len(wanted), len(columns)), np.float32)
        table[order] = np.concatenate(list(map_tasks(compute, tasks, "Summarising the series")))
        return table


Inputs = Pixels | FieldSeries


def inputs_of(project: Project) -> Inputs:
    imagery = project.imagery()
    return Pixels(project) if imagery.bands() or imagery.bands("radar") else FieldSeries(project)


def _series_features(run: Run, columns: Sequence[str], periods: Periods, fields: pd.DataFrame) -> np.ndarray:
    series = read_series(run, fields["field_id"].tolist(), periods.seasonal.start, periods.seasonal.end)
    return places.field_features(series, fields, columns, periods)


def _joined_by_id(samples: gpd.GeoDataFrame, fields: gpd.GeoDataFrame, log: Log) -> gpd.GeoDataFrame:
    """The samples with their fields' shapes, or with their own where a field has none."""
    if fields.empty:
        raise InputError("The samples have no coordinates, and the project has no fields for them to name.")
    ids = matched_ids(samples["field_id"], KnownFields(fields["field_id"]), log)
    samples = samples.loc[ids.index].assign(field_id=ids)
    shapes = fields.set_index("field_id").geometry.loc[samples["field_id"]].set_axis(samples.index)
    samples = samples.set_geometry(shapes.where(shapes.notna() & ~shapes.is_empty, samples.geometry))
    if samples.geometry.isna().all():
        raise InputError(
            "Spatial validation needs to know where the samples are. Give them coordinates, or add the "
            "fields' shapes with `grazing init PROJECT --fields FILE`."
        )
    log.rows(samples.loc[samples.geometry.isna(), "field_id"], UNMATCHED, "its field has no shape")
    return samples[samples.geometry.notna()]


def _joined_by_place(samples: gpd.GeoDataFrame, fields: gpd.GeoDataFrame, log: Log) -> gpd.GeoDataFrame:
    sample, field = fields.sindex.nearest(samples.representative_point(), False, SAME_PLACE)
    if not len(sample):
        raise InputError(
            "Without imagery, samples join the series by field, but none has the field_id of a field or lies "
            "in one. Add a field_id column, or import imagery."
        )
    outside = ~np.isin(np.arange(len(samples)), sample)
    log.rows(samples.loc[outside, "field_id"], UNMATCHED, "it lies in no field")
    return samples.iloc[sample].assign(field_id=fields["field_id"].to_numpy()[field])
