"""The units of measurements, and what the user says about files that do not say it themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from grazing_core.errors import InputError

# Exports write these where they have no value.
FILL_VALUES = (-32768, -32767, -9999, -999, 32767, 65535)
_SMALLEST_FILL = min(map(abs, FILL_VALUES))
# Those of GDAL and NetCDF lie near the end of the range of floats, and text files round them.
_HUGE_FILL = 1e30
COUNTS_SCALE = 1e-4
# Snow in low sun reaches the first, and no reflectance is near the second.
BRIGHTEST_SNOW, BRIGHTEST = 2, 10
# The median of backscatter over land, whether in decibels or in linear power.
LEAST_RADAR, MOST_RADAR = -60, 2


@dataclass(frozen=True)
class Units:
    """What the user says of a file's values: reflectance = (value - offset) * scale."""

    scale: float | None = None
    offset: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale <= 1:
            raise InputError(
                f"--scale {self.scale:g} is not a factor to reflectance. For 0-10,000 it is 0.0001."
            )
        if self.offset is not None and not np.isfinite(self.offset):
            raise InputError("--offset must be a number, such as 1000 or 0.")

    @property
    def reflectance_offset(self) -> float | None:
        """1000 and 0.1 both mean ESA's offset, whichever sign they are given."""
        if self.offset is None:
            return None
        size = abs(self.offset)
        return size * (self.scale or COUNTS_SCALE) if size >= 1 else size


@dataclass(frozen=True, kw_only=True)
class Hints:
    """The options of an import, for what a file does not say itself."""

    id_columns: Sequence[str] | None = None
    date_order: str | None = None
    sheet: str | None = None
    # For imagery and series.
    bands: Sequence[str] | None = None
    crs: str | None = None
    units: Units = field(default_factory=Units)
    # For labels.
    mapping: Mapping[str, str] | Sequence[str] | None = None
    label_column: str | None = None
    year: int | None = None


def without_fill(values: np.ndarray) -> np.ndarray:
    if not values.size or max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) < _SMALLEST_FILL:
        return values
    return np.where(np.isin(values, FILL_VALUES) | (np.abs(values) > _HUGE_FILL), np.float32(np.nan), values)


def counts_scale(brightest: np.ndarray) -> float:
    """The factor to reflectance, from the brightest band of each observation."""
    brightest = brightest[brightest > 0]
    if not len(brightest) or np.median(brightest) <= BRIGHTEST_SNOW:
        return 1.0
    if np.quantile(brightest, 0.95) <= np.iinfo(np.uint8).max:
        raise InputError(
            f"Its bands hold values around {np.median(brightest):.3g}, which is neither reflectance "
            "from 0 to 1 nor from 0 to 10,000. Give the factor with --scale, such as 0.01 for percent."
        )
    return COUNTS_SCALE


def ndvi_scale(values: np.ndarray, units: Units) -> float:
    # Each value counts once, so that no fill value decides, however many rows have it.
    size = np.unique(np.abs(values[np.isfinite(values)]))
    if not len(size) or np.quantile(size, 0.75) <= 1.5:
        return 1.0
    if size.max() > 1000:
        return COUNTS_SCALE
    if units.scale is None:
        raise InputError(
            f"Its NDVI holds values around {np.median(size):.3g}, which is neither from -1 to 1 nor from "
            "-10,000 to 10,000. Give the factor with --scale, such as 0.01 for percent."
        )
    return units.scale


def valid_ndvi(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) <= 1.001, values, np.float32(np.nan))


def is_linear_power(values: np.ndarray) -> bool:
    """Whether radar backscatter is in linear power. Over land, decibels are negative."""
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values):
        return False
    typical = np.median(values)
    if not LEAST_RADAR < typical < MOST_RADAR:
        raise InputError(
            f"Its radar values are around {typical:.4g}, which is neither decibels nor linear power. "
            "Export calibrated backscatter, in either."
        )
    return bool(typical > 0)


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.where(power > 0, power, np.float32(np.nan)))
