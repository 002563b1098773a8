"""Fits the season model to labels and dated events."""

from collections.abc import Collection, Mapping, Sequence

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.method.classifier import HORIZONS
from grazing_core.detection.method.classifier_training import fit_classifier
from grazing_core.detection.method.cover import read_cover
from grazing_core.detection.method.coverage import well_observed
from grazing_core.detection.method.event_training import fit_detectors
from grazing_core.detection.method.events import Detector
from grazing_core.detection.method.familiarity import Familiarity
from grazing_core.detection.method.features import season_features
from grazing_core.detection.method.markers import Sward
from grazing_core.detection.method.observations import BAND_SETS, Observations, clear_rows, places_of
from grazing_core.detection.method.season_model import SeasonModel, is_typical
from grazing_core.errors import InputError
from grazing_core.evaluation.folds import spatial_folds
from grazing_core.ids import KEY
from grazing_core.seasons import Season

FEWEST_SEASONS = 10
INNER_FOLDS = 5


def fit_season_model(
    series: pd.DataFrame,
    labelled: gpd.GeoDataFrame,
    events: pd.DataFrame | None,
    season: Season,
    *,
    fields: pd.DataFrame | None = None,
    starter: Mapping[str, Detector] | None = None,
    simulated: bool = False,
    seed: int = 0,
    band_sets: Collection[str] | None = None,
) -> SeasonModel:
    """`labelled` has field_id, year, label and geometry, and may have `weight`, `region` and `group`.

    `fields` has the labelled ones and their neighbours, and `series` their earlier seasons too. The
    `starter`'s detectors serve where there are few dated events. The band sets default to those that the
    labelled fields have, and NDVI.
    """
    places = places_of(labelled if fields is None else fields)
    series = series[series["field_id"].isin(places["field_id"])]
    seen = well_observed(series, places, season)
    labels = labelled.drop_duplicates(KEY, keep="last").merge(seen.keys[KEY])
    if len(labels) < FEWEST_SEASONS:
        raise InputError(
            f"Only {len(labels)} of the {len(labelled)} labelled field-seasons have enough clear dates of "
            f"NDVI (or B04 and B08), and the season model needs {FEWEST_SEASONS}. Add labels or imagery."
        )
    labels = _with_sample_columns(labels, seed)
    rows = seen.keys.merge(labels, "left", KEY).set_axis(seen.keys.index)
    known = seen.only(rows["label"].notna())
    familiarity = Familiarity.fit(known)
    cover = read_cover(clear_rows(series), seen.keys, season).seasons
    is_familiar = familiarity.problems(seen, np.ones(len(seen))) == ""
    rows["typical"] = is_typical(cover.assign(gap="")) & is_familiar & ~cover["unmasked"]

    wanted = band_sets or {name for name, _ in known.by_bands(BAND_SETS)} | {"NDVI"}
    names = [
        name for name in wanted if any(len(part) >= FEWEST_SEASONS for _, part in known.by_bands([name]))
    ]
    telling = known.where(known.telling_rows())
    detectors = fit_detectors(telling, labels, events, season, sorted(names), starter, seed)
    classifiers = {}
    for name, detector in detectors.items():
        ((_, own),) = seen.by_bands([name])
        features = [_features_until(horizon, own, BAND_SETS[name], detector) for horizon in HORIZONS]
        classifiers[name] = fit_classifier(features, rows.loc[own.keys.index])
    return SeasonModel(detectors, classifiers, familiarity, season, simulated)


def _with_sample_columns(rows: gpd.GeoDataFrame, seed: int) -> pd.DataFrame:
    """Field, year and label, with the inner `fold`, `group`, `region` and `weight` that regressions need."""
    groups = rows["group"] if "group" in rows else rows["field_id"]
    fold = np.arange(len(rows)) % INNER_FOLDS
    if groups.nunique() > 1:
        fold = spatial_folds(rows.geometry, INNER_FOLDS, groups, strata=rows["label"], seed=seed)
    return pd.DataFrame(rows[[*KEY, "label"]]).assign(
        fold=fold,
        group=groups,
        region=pd.factorize(rows["region"])[0] if "region" in rows else 0,
        weight=rows.get("weight", 1.0),
    )


def _features_until(
    horizon: float, observations: Observations, bands: Sequence[str], detector: Detector
) -> pd.DataFrame:
    """As a run at this share of the season would see them."""
    seen = observations.day <= horizon * observations.length
    # Every season keeps its first date, so that the rows of all horizons match.
    seen[observations.starts] = True
    sward = Sward.of(observations.where(seen), detector, bands)
    return season_features(sward.observations, bands, sward.activity)
