"""The model that a project judges with, and its predictions for every field that has a clear date."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grazing_core.detection.familiarity import Familiarity
from grazing_core.detection.observations import KEY
from grazing_core.detection.screening import screen
from grazing_core.detection.season_files import load_model, load_starter
from grazing_core.detection.season_model import Prediction, SeasonModel
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery import indices
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.seasons import Season
from grazing_core.workflows.series import read_series

STARTER, SEASON, ENSEMBLE = "starter", "season", "cnn-lstm"
NAMES = {
    STARTER: "the starter model",
    SEASON: "the project's season model",
    ENSEMBLE: "the project's CNN-LSTM",
}
ROWS_PER_TASK = 60_000


@dataclass(frozen=True)
class ActiveModel:
    """`validation` has out-of-fold probabilities by label: the project's own, if `run` is set."""

    kind: str
    run: Run | None
    validation: pd.DataFrame

    @classmethod
    def of(cls, project: Project) -> "ActiveModel":
        run = project.runs.current("model")
        if run is None:
            return cls(STARTER, None, load_starter().scores)
        if run.summary.get("kind") not in NAMES:
            raise InputError(
                "The project's model is of a kind that this version lacks. Run `grazing train` again."
            )
        return cls(run.summary["kind"], run, run.table("validation").dropna(subset="p_no_activity"))

    def predict(
        self,
        project: Project,
        series: Run,
        fields: gpd.GeoDataFrame,
        years: Sequence[int],
        as_of: pd.Timestamp | None,
    ) -> tuple[Prediction, pd.DataFrame | None]:
        """The prediction, and the members' votes where the model has any."""
        if self.run and self.kind == ENSEMBLE:
            return self._with_ensemble(project, self.run, series, fields, years, as_of)
        model = (
            load_model(self.run.path / "model") if self.run and self.kind == SEASON else load_starter().model
        )
        if model.simulated and not project.simulated:
            raise InputError(
                "This model was fitted to the simulated demo, so it may not score real imagery. "
                "Run `grazing train` on this project's own labels."
            )
        if "NDVI" not in indices.available(bands := series.summary["bands"]):
            raise InputError(
                f"Detection needs NDVI, or the bands B04 and B08, but the series have {', '.join(bands) or 'no bands'}. "
                "Add optical data with `grazing fetch` or `grazing import`."
            )
        return _in_tasks(model, series, fields, project.season, years, as_of), None

    def _with_ensemble(
        self,
        project: Project,
        run: Run,
        series: Run,
        fields: gpd.GeoDataFrame,
        years: Sequence[int],
        as_of: pd.Timestamp | None,
    ) -> tuple[Prediction, pd.DataFrame]:
        """The ensemble gives the probabilities. The starter's detector finds the cuts, of which it knows nothing."""
        from grazing_core.workflows.chips import ensemble_predictions

        voted, votes = ensemble_predictions(project, run, years, as_of)
        season = project.season
        trained = screen(
            read_series(series, self.validation["field_id"].unique().tolist()), fields, season
        ).usable
        familiarity = Familiarity.fit(trained)
        watcher = load_starter().model.events_only(familiarity, season)
        watched = _in_tasks(watcher, series, fields, season, years, as_of)
        seasons = watched.seasons.drop(columns=["p_grazed", "p_no_activity"]).merge(
            voted[[*KEY, "p_grazed", "p_no_activity", "reason"]], "left", KEY
        )
        unseen = seasons.pop("reason").fillna("The CNN-LSTM has no data of the kind that it was trained on.")
        seasons["problem"] = seasons["problem"].where(seasons["problem"] != "", unseen)
        return Prediction(seasons, watched.events), votes


def _in_tasks(
    model: SeasonModel,
    series: Run,
    fields: gpd.GeoDataFrame,
    season: Season,
    years: Sequence[int],
    as_of: pd.Timestamp | None,
) -> Prediction:
    """A season at a time, in runs of whole fields, so that memory follows one season's series."""
    parts = []
    places = fields.set_index("field_id", drop=False)[["field_id", "geometry"]]
    # The tasks already fill the cores.
    with threadpool_limits(1):
        for year in years:
            rows = read_series(series, None, *season.bounds(year))
            edges = np.unique([0, *rows["field_id"].searchsorted(rows["field_id"][::ROWS_PER_TASK])])
            chunks = (rows[first:last] for first, last in zip(edges, [*edges[1:], len(rows)]))
            tasks = [(chunk, places[places.index.isin(chunk["field_id"].unique())]) for chunk in chunks]
            parts += map_tasks(
                partial(_predict, model, season, as_of), tasks, f"Reading the {season.name(year)} season"
            )
    seasons, events = zip(*((part.seasons, part.events) for part in parts))
    return Prediction(pd.concat(seasons, ignore_index=True), pd.concat(events, ignore_index=True))


def _predict(
    model: SeasonModel,
    season: Season,
    as_of: pd.Timestamp | None,
    task: tuple[pd.DataFrame, gpd.GeoDataFrame],
) -> Prediction:
    return model.predict(*task, season, as_of)
