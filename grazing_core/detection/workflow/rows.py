"""One row for every field and season, whatever the model could or could not see."""

import numpy as np
import pandas as pd

from grazing_core.detection.method.classifier import PROBABILITIES
from grazing_core.ids import among, positions
from grazing_core.imagery.ground import FEWEST_PIXELS
from grazing_core.labels import NO_DATA
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import series_ids

LEAST_SHARE_ON_IMAGERY = 0.5
TOO_SMALL = "Too small or too narrow: the field spans fewer than 3 x 3 pixels."
OFF_IMAGERY = "Off the imagery: most or all of the field lies outside the project's scenes."
NOT_FETCHED = "No series yet: the field's boundary is new or has changed. Fetch again."
NO_SERIES = "Off the imagery: the project has no imagery or series for this field."


def unmeasurable(series: Run) -> dict[str, pd.Series]:
    """By cause, the fields whose pixels cannot stand for them. Imported series are taken as they come."""
    coverage = series.table("coverage")
    return {
        OFF_IMAGERY: coverage["field_id"][coverage["share_on_imagery"] < LEAST_SHARE_ON_IMAGERY],
        TOO_SMALL: coverage["field_id"][coverage["pixels"] < FEWEST_PIXELS - 1e-3],
        NOT_FETCHED: coverage["field_id"][coverage["unfetched"] & (coverage["share_on_imagery"] == 0)],
    }


def field_places(project: Project) -> pd.DataFrame:
    """field_id, longitude and latitude, without reading the shapes."""
    boxes = project.field_boxes()
    return boxes[["field_id"]].assign(
        longitude=(boxes["west"] + boxes["east"]) / 2, latitude=(boxes["south"] + boxes["north"]) / 2
    )


def fields_to_judge(project: Project, series: Run) -> pd.DataFrame:
    """`field_places`, with a `problem` that rules out any verdict, or "".

    Without boundaries, the fields are those of the series, and have no place.
    """
    fields, observed = field_places(project), series_ids(series)
    if fields.empty:
        fields = observed.to_frame("field_id").reindex(columns=fields.columns)
    ids = fields["field_id"]
    causes = {"": ids[:0], NO_SERIES: ids[~among(ids, observed)], **unmeasurable(series)}
    cause = np.zeros(len(ids), np.int8)
    for number, affected in enumerate(causes.values()):
        cause[among(ids, affected)] = number
    return fields.assign(problem=pd.Categorical.from_codes(cause, list(causes)))


def every_field(seasons: pd.DataFrame, fields: pd.DataFrame, year: int) -> pd.DataFrame:
    """One year's `seasons`, with all these `fields_to_judge`. A row with a `problem` has no probabilities."""
    found = positions(fields["field_id"], seasons["field_id"])
    rows = seasons.reset_index(drop=True).reindex(found).set_axis(fields.index)
    problem = rows["problem"].fillna(NO_DATA).where(fields["problem"] == "", fields["problem"].astype("str"))
    return rows.assign(
        **{name: rows[name].where(problem == "") for name in (*PROBABILITIES, "cuts")},
        field_id=fields["field_id"],
        year=year,
        problem=problem,
        clear_dates=rows["clear_dates"].fillna(0).astype(int),
    )
