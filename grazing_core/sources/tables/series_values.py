"""A table's measurements as reflectance and decibels, with one `clear` flag and one row per day.

The rows come in batches of whole fields. What their values mean is decided once, for the whole file: on
witnesses from every batch, and for ESA's offset on every row.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.execution import map_here
from grazing_core.imagery.bands import COHERENCE, MEASURES, OPTICAL, ORBIT, RADAR
from grazing_core.sources import offsets
from grazing_core.sources import units as unit_rules
from grazing_core.sources.bands import MASKS, YES_OR_NO, brightness, has_fmask_bits, mask_kind
from grazing_core.sources.notices import REJECTED, Log
from grazing_core.sources.offsets import OddFields, SceneEvidence, Signs
from grazing_core.sources.products import refuse_landsat_values, renumber_hls
from grazing_core.sources.tables import corrections
from grazing_core.sources.tables.batches import Shelf
from grazing_core.sources.tables.cells import Commas, as_flags, as_measurements
from grazing_core.sources.units import Units
from grazing_core.wording import counted

# Units are judged on about this many rows.
SAMPLE_ROWS = 300_000

Bands = dict[str, np.ndarray]


def as_measured(rows: pd.DataFrame, commas: Commas, log: Log) -> pd.DataFrame:
    """`field_id`, `date`, the orbit, and the bands and masks as numbers in the file's own units."""
    columns = {name: rows[name] for name in ("field_id", "date", ORBIT) if name in rows}
    for band in rows.columns.intersection(MEASURES):
        values = unit_rules.without_fill(as_measurements(rows[band], commas).to_numpy())
        if band not in OPTICAL:
            # What Earth Engine's unmask and a shapefile put for no value. Hardly any measurement is that.
            is_fill = np.isin(values, (0, -1) if band == "NDVI" else 0)
            values = np.where(is_fill, np.float32(np.nan), values) if is_fill.any() else values
        if band in COHERENCE:
            impossible = (values < 0) | (values > 1)
            log.rows(rows.loc[impossible, "field_id"], REJECTED, f"its {band} is not between 0 and 1")
            values = np.where(impossible, np.float32(np.nan), values)
        columns[band] = values
    for name in rows.columns.intersection([*_masks_in(rows), "fmask"]):
        columns[name] = (as_flags if name in YES_OR_NO else as_measurements)(rows[name], commas).astype(
            "float32"
        )
    return pd.DataFrame(columns, rows.index, copy=False)


def witnesses(rows: pd.DataFrame, batches: int) -> pd.DataFrame:
    """A batch's share of the sample, and the rare rows that can settle a question by themselves.

    Those are the one with each column's largest value, and the first with each day, each set of empty
    cells, each orbit and each class of a mask.
    """
    size = -(-SAMPLE_ROWS // batches)
    if len(rows) <= size:
        return rows
    chosen = np.zeros(len(rows), bool)
    chosen[np.random.default_rng(0).choice(len(rows), size, replace=False)] = True
    gaps = np.zeros(len(rows), np.int64)
    for bit, name in enumerate(rows.columns.intersection([*MEASURES, *MASKS])):
        values = rows[name].to_numpy()
        if np.isnan(values[top := values.argmax()]):
            gaps |= np.isnan(values).astype(np.int64) << bit
            top = np.nan_to_num(values, nan=-np.inf).argmax()
        chosen[top] = True
        if name in MASKS:
            chosen |= ~pd.Index(np.floor(values) + np.ceil(values)).duplicated()
    if ORBIT in rows:
        chosen |= ~pd.DataFrame({"gaps": gaps, ORBIT: rows[ORBIT].array}).duplicated().to_numpy()
    if gaps.any():
        chosen |= ~pd.Index(gaps).duplicated()
    return rows[chosen | ~rows["date"].duplicated().to_numpy()]


def standard_series(
    batches: Shelf, seen: pd.DataFrame, ids: pd.Series, units: Units, log: Log
) -> Iterator[pd.DataFrame]:
    """The series form of each batch that `as_measured` gave. `seen` has the witnesses of them all.

    In both, `field_id` is a position among the `ids`.
    """
    meaning = _Meaning.of(seen, units, log)
    days = np.unique(seen["date"].to_numpy())
    offset = _Offset(units.reflectance_offset or 0, days if units.offset else days[:0])
    if units.offset is None and meaning.optical:
        offset = _find_offset(batches, meaning, days, ids, log)
    finish = partial(_finished, batches, meaning, offset, ids)
    logs, snowy, fractions = [], 0, 0
    for batch in map_here(finish, range(len(batches)), "Saving the series"):
        logs.append(batch.log)
        snowy, fractions = snowy + batch.snowy, fractions + batch.fractions
        yield batch.series
    if fractions:
        log.note(f"It mixes reflectance from 0 to 10,000 with {counted(fractions, 'row')} from 0 to 1.")
    if snowy:
        log.note(f"Snow shows in {counted(snowy, 'row')}, now marked as not clear.")
    log.join(logs, ids)


@dataclass(frozen=True)
class _Scale:
    """What brings the optical bands to reflectance. Joined exports mix rows and bands of both scales."""

    factor: float
    is_stated: bool
    bands: frozenset[str]

    @classmethod
    def of(cls, optical: Bands, units: Units) -> Self:
        if not optical:
            return cls(1, False, frozenset())
        brightest = reduce(np.fmax, optical.values())
        in_counts = np.isfinite(brightest) if units.scale else brightest > unit_rules.BRIGHTEST
        factor = units.scale or unit_rules.counts_scale(brightest)
        if factor == 1 and units.scale is None and in_counts.any():
            factor = unit_rules.counts_scale(brightest[in_counts])
        if factor == 1:
            return cls(1, False, frozenset())
        for band, values in optical.items():
            _refuse_thousands_points(band, values[in_counts])
        scaled = (
            band for band, values in optical.items() if units.scale or (values > unit_rules.BRIGHTEST).any()
        )
        return cls(factor, bool(units.scale), frozenset(scaled))

    def reflectance(self, optical: Bands) -> tuple[Bands, int]:
        """Also how many rows among counts were reflectance already."""
        if not optical:
            return {}, 0
        brightest = reduce(np.fmax, optical.values())
        # Every band at zero is a pixel outside the image, and below zero it is a fill value.
        if len(optical) > 1 and (outside := brightest <= 0).any():
            optical = {
                band: np.where(outside, np.float32(np.nan), values) for band, values in optical.items()
            }
        if self.factor == 1:
            return optical, 0
        in_counts = np.isfinite(brightest) if self.is_stated else brightest > unit_rules.BRIGHTEST
        divisor = np.where(in_counts, round(1 / self.factor, 6), 1).astype(np.float32)
        scaled = {
            band: values / divisor if band in self.bands else values for band, values in optical.items()
        }
        return scaled, int((brightest[~in_counts] > 0).sum())


@dataclass(frozen=True)
class _Meaning:
    """What a file's columns hold. `masks` has, by column, its entry of `MASKS` and the factor to that."""

    bands: list[str]
    is_hls: bool
    masks: dict[str, tuple[str, float]]
    scale: _Scale
    ndvi_scale: float
    linear_bands: list[str]
    orbits: pd.Index

    @classmethod
    def of(cls, rows: pd.DataFrame, units: Units, log: Log) -> Self:
        bands = {
            band: rows[band].to_numpy() for band in MEASURES if band in rows and rows[band].notna().any()
        }
        if not bands:
            raise InputError("Its band columns hold no values. Export it again.")
        is_hls = "fmask" in rows and has_fmask_bits(rows["fmask"].to_numpy(), bands.get("B04", np.zeros(1)))
        if is_hls:
            renumber_hls(bands)
        optical = {band: values for band, values in bands.items() if band in OPTICAL}
        visible = brightness(bands)
        masks = {name: mask_kind(name, rows[name].to_numpy(), visible, log) for name in _masks_in(rows)}
        ndvi_scale = unit_rules.ndvi_scale(bands["NDVI"], units) if "NDVI" in bands else 1
        scale = _Scale.of(optical, units)
        refuse_landsat_values(scale.reflectance(optical)[0])
        linear = [band for band in RADAR if band in bands and unit_rules.is_linear_power(bands[band])]
        return cls(list(bands), is_hls, masks, scale, ndvi_scale, linear, _orbits_in(rows, log))

    @property
    def optical(self) -> list[str]:
        return [band for band in self.bands if band in OPTICAL]

    def values(self, rows: pd.DataFrame) -> tuple[Bands, int]:
        """The bands, the optical ones as reflectance with any offset in it. See `_Scale.reflectance`."""
        bands = {band: rows[band].to_numpy() for band in MEASURES if band in rows}
        if self.is_hls:
            renumber_hls(bands)
        bands = {
            band: bands[band] if band in bands else np.full(len(rows), np.nan, "float32")
            for band in self.bands
        }
        optical, fractions = self.scale.reflectance({band: bands[band] for band in self.optical})
        return bands | optical, fractions

    def clear(self, rows: pd.DataFrame) -> np.ndarray | None:
        """What the table's own masks say. An empty cell objects to nothing."""
        says = [
            MASKS[kind](rows[name].to_numpy() * factor) | rows[name].isna().to_numpy()
            for name, (kind, factor) in self.masks.items()
        ]
        return reduce(np.logical_and, says) if says else None

    def signs(self, rows: pd.DataFrame) -> Signs:
        bands, _ = self.values(rows)
        return Signs.of({band: bands[band] for band in self.optical}, self.clear(rows))


@dataclass(frozen=True)
class _Offset:
    size: float
    days: np.ndarray

    def is_in(self, rows: pd.DataFrame) -> np.ndarray:
        return rows["date"].isin(self.days).to_numpy() if len(self.days) else np.zeros(len(rows), bool)


@dataclass(frozen=True)
class _Finished:
    series: pd.DataFrame
    log: Log
    snowy: int
    fractions: int


def _find_offset(batches: Shelf, meaning: _Meaning, days: np.ndarray, ids: pd.Series, log: Log) -> _Offset:
    def by_day(number: int) -> SceneEvidence:
        rows = batches[number]
        return meaning.signs(rows).by_scene(np.searchsorted(days, rows["date"].to_numpy()), len(days))

    def odd_fields(number: int) -> OddFields:
        rows = batches[number]
        return OddFields.among(meaning.signs(rows), rows, offset.is_in(rows))

    numbers, stage = range(len(batches)), "Looking for ESA's offset"
    evidence = reduce(add, map_here(by_day, numbers, stage))
    carries = offsets.scenes_with_offset(
        evidence, days, np.zeros(len(days), bool), meaning.scale.factor != 1, log
    )
    offset = _Offset(offsets.OFFSET, days[carries])
    if evidence.counts.lifted[~carries].sum() >= offsets.LIFTED_DATES:
        offsets.require_one_offset(list(map_here(odd_fields, numbers, stage)), ids, log)
    return offset


def _finished(batches: Shelf, meaning: _Meaning, offset: _Offset, ids: pd.Series, number: int) -> _Finished:
    rows, log = batches[number], Log()
    (bands, fractions), clear, shifted = meaning.values(rows), meaning.clear(rows), offset.is_in(rows)
    if "NDVI" in bands:
        scaled = bands["NDVI"] * np.float32(meaning.ndvi_scale)
        bands["NDVI"] = unit_rules.valid_ndvi(scaled)
        impossible = np.isnan(bands["NDVI"]) & ~np.isnan(scaled)
        log.rows(rows.loc[impossible, "field_id"], REJECTED, "its NDVI is not between -1 and 1")
        if {"B04", "B08"} <= set(bands):
            bands["NDVI"][shifted] = np.nan
    for band in meaning.optical if shifted.any() else ():
        lowered = np.where(bands[band] == 0, np.float32(np.nan), bands[band] - np.float32(offset.size))
        bands[band] = np.where(shifted, lowered, bands[band])
    for band in meaning.linear_bands:
        bands[band] = unit_rules.decibels(bands[band])
    series = pd.DataFrame({"field_id": rows["field_id"], "date": rows["date"], **bands}, copy=False)
    if len(meaning.orbits):
        series = corrections.with_orbits(series, rows[ORBIT], meaning.orbits, log)
    series["clear"] = corrections.has_optical(series) & (True if clear is None else clear)
    before_snow = series["clear"].sum()
    series = corrections.completed(series)
    snowy = int(before_snow - series["clear"].sum())
    series = corrections.one_row_a_day(series, log)
    return _Finished(
        series.assign(field_id=ids.array.take(series["field_id"].to_numpy())), log, snowy, fractions
    )


def _masks_in(rows: pd.DataFrame) -> list[str]:
    """`clear` has the last word."""
    return ["clear"] if "clear" in rows else list(rows.columns.intersection(list(MASKS)))


def _orbits_in(rows: pd.DataFrame, log: Log) -> pd.Index:
    if ORBIT not in rows:
        return pd.Index([])
    labels = pd.Index(
        rows.loc[corrections.has_any(rows, corrections.RADAR_MEASURES), ORBIT].dropna().unique()
    )
    if not corrections.orbit_numbers(labels).isin(corrections.RELATIVE_ORBITS).all():
        log.note("Its orbits are not relative ones, from 1 to 175, so the dates will tell the tracks apart.")
    return labels


def _refuse_thousands_points(band: str, counts: np.ndarray) -> None:
    """Among counts, 3.512 is far more likely 3512 written with a point than a band that is nearly black."""
    doubtful = counts[(counts > 1) & (counts < 20) & (counts % 1 > 0)]
    beside_counts = len(doubtful) > 0.05 * len(counts) and (counts >= 100).any()
    if beside_counts or len(doubtful) > 0.5 * len(counts):
        raise InputError(
            f"{band} has {doubtful[0]:g} among values from 0 to 10,000, so the point could be a thousands "
            "separator. Save the numbers without one."
        )
