"""Fields' series from a project's imagery, as tasks that each have fields of their own."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.imagery.archive import HomeTile, Imagery


@dataclass(frozen=True)
class ExtractionTask:
    imagery: Imagery
    window: HomeTile
    start: pd.Timestamp | None
    end: pd.Timestamp | None

    def run(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The series, and each field's number of `pixels` and `share_on_imagery`."""
        from grazing_core.imagery.weights import coverage_weights
        from grazing_core.imagery.zonal import window_series

        ids, geobox = self.window.fields["field_id"], self.window.geobox
        weights = coverage_weights(self.window.fields.geometry, geobox)
        series = window_series(self.imagery, geobox, weights, ids, self.start, self.end)
        seen = series.pop("pixels").groupby(series["field_id"]).max() if len(series) else pd.Series()
        pixels = weights.sum(axis=1).astype(float)
        share = np.minimum(seen.reindex(ids).fillna(0).to_numpy(float) / np.maximum(pixels, 1e-9), 1)
        coverage = {"field_id": ids.to_numpy(), "pixels": pixels, "share_on_imagery": share}
        return series, pd.DataFrame(coverage)


def extraction_tasks(
    imagery: Imagery,
    fields: gpd.GeoDataFrame,
    start: pd.Timestamp | None = None,
    end: pd.Timestamp | None = None,
) -> list[ExtractionTask]:
    """For the days from `start` to `end`, inclusive. A field off the imagery is in no task."""
    return [
        ExtractionTask(imagery.within(window.geobox), window, start, end)
        for window in imagery.home_windows(fields[["field_id", "geometry"]])
    ]
