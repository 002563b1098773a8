"""How each layer's stored values become reflectance or decibels, judged from its tags and its pixels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grazing_core.imagery.bands import OPTICAL, RADAR
from grazing_core.sources import units as unit_rules
from grazing_core.sources.bands import MASKS, brightness, mask_kind
from grazing_core.sources.notices import Log, reading
from grazing_core.sources.offsets import OFFSET, Signs, scenes_with_offset
from grazing_core.sources.rasters.layers import Layer
from grazing_core.sources.rasters.scenes import Acquisition, PixelSample, sample_scenes
from grazing_core.sources.units import FILL_VALUES, Units


def calibrated(scenes: Sequence[Acquisition], units: Units, log: Log) -> list[Acquisition]:
    """The scenes, with each layer's scale, offset and missing values as they really apply."""
    samples = sample_scenes(scenes)
    settled = [replace(scene, layers=dict(scene.layers)) for scene in scenes]
    for members in _alike(scenes, samples):
        layers = [scenes[at].layers[band] for at, band in members]
        with reading(layers[0].path):
            changes = _changes(layers[0], [(samples[at], band) for at, band in members], units, log)
        for (at, band), layer in zip(members, layers):
            settled[at].layers[band] = replace(layer, missing=(*layer.missing, *_fill(layer)), **changes)
    optical = [at for at, scene in enumerate(scenes) if set(scene.layers) & set(OPTICAL)]
    if optical:
        declared = np.array([any(map(_declares_offset, scenes[at].layers.values())) for at in optical])
        carries = np.ones(len(optical), bool)
        if (offset := units.reflectance_offset) is None:
            offset = OFFSET
            carries = _carry_offset(
                [settled[at] for at in optical], [samples[at] for at in optical], declared, log
            )
        for at in np.array(optical)[carries]:
            for band in set(OPTICAL) & set(scene_layers := settled[at].layers):
                scene_layers[band] = replace(scene_layers[band], offset=scene_layers[band].offset - offset)
    return settled


def measured(stored: np.ndarray, layer: Layer) -> np.ndarray:
    """A calibrated layer's values in the project's units. A mask becomes 1 where the ground is seen."""
    values = stored * np.float32(layer.scale) + np.float32(layer.offset)
    if layer.band in MASKS:
        return MASKS[layer.band](values)
    for missing in layer.missing:
        values[stored == missing] = np.nan
    if layer.band == "NDVI":
        return unit_rules.valid_ndvi(values)
    if layer.band in OPTICAL:
        values[np.abs(values) > unit_rules.BRIGHTEST] = np.nan
    return unit_rules.decibels(values) if layer.linear else values


def _fill(layer: Layer) -> tuple[float, ...]:
    """Sentinel products are 0 outside the image, declared or not. Packed about an offset, 0 is data."""
    if layer.band in MASKS or (layer.offset and not _declares_offset(layer)):
        return ()
    if layer.band in RADAR:
        return (0, *FILL_VALUES) if layer.scale == 1 else (0,)
    if layer.band in OPTICAL:
        return (0, *FILL_VALUES)
    return FILL_VALUES if layer.scale == 1 else ()


def _declares_offset(layer: Layer) -> bool:
    return layer.band in OPTICAL and bool(np.isclose(layer.offset, (-OFFSET, -1000)).any())


def _alike(scenes: Sequence[Acquisition], samples: list[PixelSample]) -> list[list[tuple[int, str]]]:
    """Layers that share their units, each as a scene's number and a band. One may be too empty to judge."""
    groups: dict[tuple[object, ...], list[tuple[int, str]]] = defaultdict(list)
    empty = []
    for at, scene in enumerate(scenes):
        for band, layer in scene.layers.items():
            tags = (layer.scale, layer.offset)
            if band not in OPTICAL:
                groups[band, tags, layer.variable and layer.path].append((at, band))
            elif len(values := (sample := unit_rules.without_fill(samples[at][band]))[sample > 0]):
                groups["optical", tags, (values * layer.scale).max() > unit_rules.BRIGHTEST].append(
                    (at, band)
                )
            else:
                empty.append((tags, (at, band)))
    for tags, member in empty:
        max((groups["optical", tags, large] for large in (False, True)), key=len).append(member)
    return [members for members in groups.values() if members]


def _changes(layer: Layer, samples: list[tuple[PixelSample, str]], units: Units, log: Log) -> dict[str, Any]:
    if layer.band == "elevation":
        return {}
    offset = 0 if _declares_offset(layer) else layer.offset
    stored = np.concatenate([sample[band] for sample, band in samples])
    values = np.where(np.isin(stored, _fill(layer)), np.nan, stored * layer.scale + offset)
    if layer.band in RADAR:
        return {"linear": unit_rules.is_linear_power(values)}
    if layer.band in MASKS:
        visible = np.concatenate([brightness(sample) for sample, _ in samples])
        kind, factor = mask_kind(layer.band, values, visible, log.about(layer.path.name))
        return {"band": kind, "scale": layer.scale * factor}
    if layer.band == "NDVI":
        factor = unit_rules.ndvi_scale(values, units)
    else:
        factor = units.scale / layer.scale if units.scale else unit_rules.counts_scale(values)
    return {"scale": layer.scale * factor, "offset": offset * factor}


def _carry_offset(
    scenes: list[Acquisition], samples: list[PixelSample], declared: np.ndarray, log: Log
) -> np.ndarray:
    sizes = [len(next(iter(sample.values()))) for sample in samples]

    def gathered(name: str) -> np.ndarray:
        return np.concatenate(
            [
                measured(sample[name], scene.layers[name])
                if name in sample
                else np.full(size, np.nan, np.float32)
                for scene, sample, size in zip(scenes, samples, sizes)
            ]
        )

    present = {name for scene in scenes for name in scene.layers}
    verdicts = [gathered(name) != 0 for name in {name for scene in scenes for name in scene.masks}]
    bands = {band: gathered(band) for band in OPTICAL if band in present}
    signs = Signs.of(bands, np.logical_and.reduce(verdicts) if verdicts else None)
    return scenes_with_offset(
        signs.by_scene(np.repeat(np.arange(len(scenes)), sizes), len(scenes)),
        np.array([scene.day for scene in scenes], "datetime64[D]"),
        declared,
        any(layer.scale < 1 for scene in scenes for layer in scene.layers.values()),
        log,
    )
