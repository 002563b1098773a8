"""Applying a model to a project: the "grassland" run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from grazing_core.errors import InputError
from grazing_core.grassland.method import features, mapping, rasters
from grazing_core.grassland.method.model import GrassModel, Tally, columns_of, load_model, save_model
from grazing_core.grassland.method.periods import Period, Periods, check_same_season
from grazing_core.grassland.method.records import MapSettings, MapSummary
from grazing_core.grassland.views.text import share
from grazing_core.grassland.workflow.inputs import INPUTS, FieldSeries, Inputs, Pixels, inputs_of
from grazing_core.grassland.workflow.results import (
    GrassMap,
    Training,
    kept_training,
    latest_map,
    latest_training,
    model_path,
)
from grazing_core.project.folder import Project
from grazing_core.project.run import Draft
from grazing_core.sources.vectors.geometry import hectares

NOTABLE_SHARE = 0.01
MOST_ALIEN_SHARE = 0.5
LEAST_SAMPLED_SHARE = 0.25

Rivals = Mapping[str, GrassModel]


@dataclass(frozen=True)
class ModelSource:
    """A model's file, its comparison if that was made here, and the dates to map if they are settled."""

    path: Path
    training: Training | None
    periods: Periods | None = None

    @classmethod
    def trained(cls, training: Training, kind: str | None = None) -> "ModelSource":
        if kind and kind not in training.summary.models:
            raise InputError(f"The model {kind!r} was not trained here. Train it with --samples.")
        path = model_path(training.run.path, kind or training.summary.chosen)
        return cls(path, training, training.summary.periods)

    def settings(self, periods: Periods, resolution: float | None, threshold: float) -> MapSettings:
        return MapSettings(periods, resolution, threshold, self.training.run.id if self.training else None)


def model_in_use(project: Project, kind: str | None = None) -> ModelSource:
    """The model and dates of the latest map, unless another model has been trained or put back since."""
    training, mapped = latest_training(project), latest_map(project)
    if mapped and (not training or mapped.summary.newest_training == training.run.id):
        if mapped.training:
            source = ModelSource.trained(mapped.training, kind or mapped.summary.model)
            return replace(source, periods=mapped.settings.periods)
        if kind in (None, mapped.summary.model):
            return ModelSource(mapped.model_path, None, mapped.settings.periods)
    if not training:
        raise InputError("Give labelled places with --samples and --grass, or a saved model with --model.")
    return ModelSource.trained(training, kind)


def fresh_map(project: Project) -> GrassMap:
    """The latest map, made again at its own pixel size and threshold if it is out of date."""
    if not (mapped := latest_map(project)):
        raise InputError(
            "The project has no grassland map yet. Make one with `grazing grassland PROJECT --samples FILE "
            "--grass VALUE`, or with --model."
        )
    if not project.outdated(mapped.run):
        return mapped
    source, old = model_in_use(project), mapped.settings
    settings = source.settings(source.periods or old.periods, old.resolution, old.threshold)
    return apply_model(project, inputs_of(project), load_model(source.path), settings)


def apply_model(
    project: Project,
    inputs: Inputs,
    model: GrassModel,
    settings: MapSettings,
    awaited: Training | None = None,
) -> GrassMap:
    """A map that is made for an `awaited` training, which is not in use yet, does not become current."""
    if model.origin.simulated and not project.simulated:
        raise InputError(
            "This model was trained on simulated data, so it says nothing about real imagery. Train one on "
            "real samples with --samples."
        )
    versions = project.versions(*INPUTS, "grass_model") | ({"grass_model": awaited.run.id} if awaited else {})
    usable = _usable(model, inputs, settings)
    period = settings.periods.behind(usable.columns)
    check_same_season(model.periods.behind(usable.columns), period)
    training = kept_training(project, settings.training)
    rivals = _rivals(training, model.kind, inputs, settings)
    notes = _differences(model, inputs, period)
    summary = MapSummary(model.kind, str(period), model.scores, notes, versions["grass_model"])
    with project.runs.create("grassland", versions, settings, current=not awaited) as draft:
        save_model(model, model_path(draft.path, model.kind))
        draft.summary = replace(summary, is_as_scored=usable.columns == model.columns)
        if isinstance(inputs, Pixels):
            tally = _map_pixels(project, inputs, usable, rivals, settings, draft)
        else:
            tally = _map_fields(inputs, usable, rivals, settings, draft)
            notes += project.imagery().pixel_notes("Whole fields were classified, not pixels.")
        notes += _caveats(tally, "the imagery" if isinstance(inputs, Pixels) else "the fields", period)
        if training:
            land_ha = draft.summary.mapped_ha if isinstance(inputs, Pixels) else _spanned_ha(inputs.fields)
            notes += _in_one_corner(_spanned_ha(training.run.table("samples")), land_ha)
        if usable.classifiers[0].applicability:
            draft.summary = replace(draft.summary, outside_share=tally.outside / tally.mapped)
    return GrassMap.of(project, draft.run)


def _usable(model: GrassModel, inputs: Inputs, settings: MapSettings) -> GrassModel:
    return model.for_dates(settings.periods).narrowed_to(inputs.measures)


def _rivals(training: Training | None, kind: str, inputs: Inputs, settings: MapSettings) -> Rivals:
    """The other models of the comparison, whose maps the page shows beside this one."""
    if not training:
        return {}
    paths = {
        other: model_path(training.run.path, other) for other in training.summary.models if other != kind
    }
    return {other: _usable(load_model(path), inputs, settings) for other, path in paths.items()}


def _map_pixels(
    project: Project, inputs: Pixels, model: GrassModel, rivals: Rivals, settings: MapSettings, draft: Draft
) -> Tally:
    area, path = project.area(), draft.path / rasters.MAP
    outline = None if area is None else area.geometry
    levels, tally = mapping.write_map(inputs.imagery, model, settings, path, outline, rivals)
    draft.write_table("levels", levels)
    fields = project.fields(settings.periods.seasonal.end.year)
    draft.write_table("field_grass", rasters.field_grass(path, fields, settings.threshold))
    grass_ha = levels.loc[levels["p_grass"] >= settings.threshold, "hectares"].sum()
    draft.summary = replace(draft.summary, mapped_ha=levels["hectares"].sum(), grass_ha=grass_ha)
    return tally


def _map_fields(
    inputs: FieldSeries, model: GrassModel, rivals: Rivals, settings: MapSettings, draft: Draft
) -> Tally:
    models = {model.kind: model, **rivals}
    needed = columns_of(models.values())
    table = inputs.features_of(inputs.fields, needed, settings.periods)
    by_model = {kind: each.predict(table, needed) for kind, each in models.items()}
    ids = pd.DataFrame({"field_id": inputs.fields["field_id"]})
    draft.write_table("field_models", ids.assign(**{kind: each.p_grass for kind, each in by_model.items()}))
    prediction = by_model[model.kind]
    p_grass = prediction.p_grass.astype(float)
    is_grass = _all_or_none(p_grass, settings.threshold)
    applicable = prediction.applicable.astype(float)
    draft.write_table(
        "field_grass", ids.assign(p_grass=p_grass, grass_share=is_grass, applicable_share=applicable)
    )
    counts = {"mapped_fields": prediction.tally.mapped, "grass_fields": int(np.nansum(is_grass))}
    draft.summary = replace(draft.summary, **counts)
    return prediction.tally


def _all_or_none(p_grass: np.ndarray, threshold: float) -> np.ndarray:
    """A series has one value for the whole field, which is therefore all grass or none."""
    return np.where(np.isfinite(p_grass), p_grass >= threshold, np.nan)


def field_shares(project: Project, mapped: GrassMap, threshold: float) -> pd.DataFrame:
    """The map's table of fields, at any threshold."""
    shares = mapped.run.table("field_grass")
    if threshold == mapped.settings.threshold:
        return shares
    if not mapped.summary.has_raster:
        return shares.assign(grass_share=_all_or_none(shares["p_grass"].to_numpy(), threshold))
    fields = project.fields(mapped.settings.periods.seasonal.end.year)
    return rasters.field_grass(mapped.raster, fields, threshold)


def _differences(model: GrassModel, inputs: Inputs, period: Period) -> list[str]:
    """Between what the model was trained on and what it is given."""
    notes = []
    if lacking := features.lacking(model.columns, inputs.measures):
        notes.append(f"The project has no {', '.join(lacking)}, so the features are narrowed.")
    if (trained := model.periods.behind(model.columns)) != period:
        notes.append(f"The model was trained and scored on other dates: {trained}.")
    return notes


def _spanned_ha(places: gpd.GeoDataFrame) -> float:
    hull = shapely.geometrycollections(places.geometry.to_numpy()).convex_hull
    return float(hectares(gpd.GeoSeries([hull], crs=places.crs)).iloc[0])


def _in_one_corner(sampled_ha: float, land_ha: float) -> list[str]:
    """Held-out blocks lie among the samples, and the area of applicability misses much of what is new."""
    if sampled_ha >= LEAST_SAMPLED_SHARE * land_ha:
        return []
    return [
        f"The samples span only {share(sampled_ha / land_ha)} of the land, and their accuracy holds only "
        "there. Elsewhere the map may be mostly wrong, even where it is not marked. Add samples all over."
    ]


def _caveats(tally: Tally, whole: str, period: Period) -> list[str]:
    if not tally.mapped:
        raise InputError(
            f"None of {whole} has enough clear dates from {period} inside the project's area. Add imagery, "
            "or choose other dates with --from and --to."
        )
    if (alien := tally.alien / tally.mapped) > MOST_ALIEN_SHARE:
        raise InputError(
            f"{alien:.0%} of {whole} is unlike anything that the model was trained on, so its map would be "
            "a guess. Train a model with --samples from across this landscape."
        )
    notes = []
    if (unseen := tally.unseen / (tally.mapped + tally.unseen)) >= NOTABLE_SHARE:
        notes.append(f"{unseen:.0%} of {whole} had too few clear dates for a class.")
    if (partial := tally.partial / tally.mapped) >= NOTABLE_SHARE:
        notes.append(
            f"{partial:.0%} of {whole} was clear in far fewer months than the model's samples, and is marked "
            "as unlike them. Add imagery of the missing months, or train on samples there."
        )
    if (narrowed := tally.narrowed / tally.mapped) >= NOTABLE_SHARE:
        notes.append(f"{narrowed:.0%} of {whole} had no radar or terrain, so fewer features were used there.")
    return notes
