"""One row for every field and season, whatever the model could or could not see."""

from collections.abc import Sequence

import geopandas as gpd
import pandas as pd

from grazing_core.detection.method.classifier import PROBABILITIES
from grazing_core.detection.method.observations import KEY
from grazing_core.imagery.ground import FEWEST_PIXELS
from grazing_core.labels import NO_DATA
from grazing_core.project.run import Run
from grazing_core.project.series import series_ids

LEAST_SHARE_ON_IMAGERY = 0.5
TOO_SMALL = "Too small or too narrow: the field spans fewer than 3 x 3 pixels."
OFF_IMAGERY = "Off the imagery: most or all of the field lies outside the project's scenes."
NO_SERIES = "Off the imagery: the project has no imagery or series for this field."


def unmeasurable(series: Run) -> dict[str, pd.Series]:
    """By cause, the fields whose pixels cannot stand for them. Imported series are taken as they come."""
    coverage = series.table("coverage")
    return {
        OFF_IMAGERY: coverage["field_id"][coverage["share_on_imagery"] < LEAST_SHARE_ON_IMAGERY],
        TOO_SMALL: coverage["field_id"][coverage["pixels"] < FEWEST_PIXELS - 1e-3],
    }


def every_field_and_season(
    seasons: pd.DataFrame, fields: gpd.GeoDataFrame, series: Run, years: Sequence[int]
) -> pd.DataFrame:
    """`seasons` with the field-seasons that it lacks. A row with a `problem` has no probabilities."""
    observed = series_ids(series)
    ids = pd.Series(fields["field_id"] if len(fields) else observed, name="field_id", dtype="str")
    rows = ids.to_frame().merge(pd.DataFrame({"year": years}), "cross").merge(seasons, "left", KEY)
    causes = {NO_SERIES: ids[~ids.isin(observed)], **unmeasurable(series)}
    problem = rows["problem"].fillna(NO_DATA)
    for cause, affected in causes.items():
        problem = problem.mask(rows["field_id"].isin(affected), cause)
    rows.loc[problem != "", [*PROBABILITIES, "cuts"]] = float("nan")
    return rows.assign(problem=problem, clear_dates=rows["clear_dates"].fillna(0).astype(int))
