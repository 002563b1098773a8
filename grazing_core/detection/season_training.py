"""Fits the season model to labels and dated events."""

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core import labels
from grazing_core.detection.event_training import fit_detector
from grazing_core.detection.familiarity import Familiarity
from grazing_core.detection.heads import Head, Sample
from grazing_core.detection.observations import BAND_SETS, KEY, Observations
from grazing_core.detection.screening import screen
from grazing_core.detection.season_model import HORIZONS, Heads, Reader, SeasonModel, by_bands
from grazing_core.detection.traits import GRAZING_TRAITS, MOWING_TRAITS, USE_TRAITS, chosen, season_traits
from grazing_core.errors import InputError
from grazing_core.evaluation.folds import spatial_folds
from grazing_core.seasons import Season

FEWEST_SEASONS = 10
PENALTY = 10.0


def fit_season_model(
    series: pd.DataFrame,
    labelled: gpd.GeoDataFrame,
    events: pd.DataFrame | None,
    season: Season,
    *,
    borrowed: SeasonModel | None = None,
    simulated: bool = False,
    seed: int = 0,
    band_sets: tuple[str, ...] | None = None,
) -> SeasonModel:
    """`labelled` has field_id, year, label and geometry, and may have `weight`, `region` and `group`.

    `borrowed` lends its event detectors where there are few dated events. The band sets default to those
    that the labelled fields have, and NDVI for any field that has less.
    """
    usable = screen(series[series["field_id"].isin(labelled["field_id"].unique())], labelled, season).usable
    rows = (
        usable.keys[KEY]
        .reset_index()
        .merge(labelled.drop_duplicates(KEY, keep="last"), on=KEY)
        .set_index("index")
    )
    if len(rows) < FEWEST_SEASONS:
        raise InputError(
            f"Only {len(rows)} of the {len(labelled)} labelled field-seasons have enough clear dates of NDVI "
            f"(or B04 and B08), and the season model needs {FEWEST_SEASONS}. Add labels or imagery."
        )
    usable = usable.where(usable.keys.index.isin(rows.index)[usable.owner])
    rows = _with_sample_columns(gpd.GeoDataFrame(rows, crs=labelled.crs), seed)
    readers = {}
    for name in band_sets or {name for name, _ in by_bands(usable, list(BAND_SETS))} | {"NDVI"}:
        observations = next(by_bands(usable, [name]))[1]
        if len(observations) >= FEWEST_SEASONS:
            lender = borrowed.readers.get(name) if borrowed else None
            readers[name] = _fit_reader(observations, name, rows, events, season, lender, seed)
    return SeasonModel(readers, Familiarity.fit(usable), season, simulated)


def _with_sample_columns(rows: gpd.GeoDataFrame, seed: int) -> gpd.GeoDataFrame:
    groups = rows["group"] if "group" in rows else rows["field_id"]
    several = groups.nunique() > 1
    return rows.assign(
        fold=spatial_folds(rows.geometry, groups=groups, strata=rows["label"], seed=seed) if several else 0,
        region=pd.factorize(rows["region"])[0] if "region" in rows else 0,
        weight=rows.get("weight", 1.0),
    )


def _fit_reader(
    observations: Observations,
    name: str,
    rows: pd.DataFrame,
    events: pd.DataFrame | None,
    season: Season,
    lender: Reader | None,
    seed: int,
) -> Reader:
    bands = BAND_SETS[name]
    own = rows.loc[observations.keys.index]
    detector = fit_detector(
        observations, bands, own, events, season, lender.detector if lender else None, seed
    )
    heads = []
    for horizon in HORIZONS:
        seen = observations.where(observations.day <= horizon * observations.length)
        traits = season_traits(seen, bands, detector.activity(seen, bands))
        heads.append(_fit_heads(traits, rows.loc[traits.index]))
    return Reader(detector, tuple(heads))


def _fit_heads(traits: pd.DataFrame, rows: pd.DataFrame) -> Heads:
    sample = Sample(*(rows[name].to_numpy() for name in ("region", "fold", "weight")))
    idle = (rows["label"] == labels.NO_ACTIVITY).to_numpy()
    mown, grazed = labels.is_mown(rows["label"]).to_numpy(), labels.is_grazed(rows["label"]).to_numpy()

    def head(names: tuple[str, ...], truth: np.ndarray, among: np.ndarray) -> Head:
        return Head.fit(chosen(traits, names)[among], truth[among], sample.take(among), PENALTY)

    everything = np.ones(len(rows), bool)
    return Heads(
        head(USE_TRAITS, idle, everything),
        head(MOWING_TRAITS, mown, ~idle),
        head(GRAZING_TRAITS, grazed, mown),
    )
