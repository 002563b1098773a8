"""The simulated landscape's definition, as read from `data/demo.toml`."""

import tomllib
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from odc.geo.geobox import GeoBox

from grazing_core.resources import DATA

NATIVE = "native pasture"
IMPROVED = "improved pasture"
CROP = "crop"
WOOD = "wood"
WATER = "water"
BUILT = "buildings"
PASTURES = (NATIVE, IMPROVED)
# A land use's code in the reference raster is its place here, counted from one.
LAND_USES = (NATIVE, IMPROVED, CROP, WOOD, WATER, BUILT)


@dataclass(frozen=True)
class Training:
    """Options of `train`. None leaves one at its default."""

    model: str
    source: str
    folds: int | None = None
    epochs: int | None = None


@dataclass(frozen=True)
class Definition:
    """Everything that the landscape follows from. The TOML file explains each value."""

    seed: int
    crs: str
    west: float
    north: float
    width_m: float
    height_m: float
    field_ha: float
    roads: int
    farmsteads: int
    rain: dict[str, float]
    land_use: dict[str, float]
    change_years: list[int]
    change_share: float
    no_activity_share: float
    ploughed_share: float
    labelled_share: float
    labelled_years: list[int]
    training: Training
    compare_grass_models: bool
    spectra: dict[str, list[float]]

    @classmethod
    def load(cls, small: bool = False) -> Self:
        values = tomllib.loads((DATA / "demo.toml").read_text(encoding="utf-8"))
        reductions = values.pop("small")
        if small:
            values |= reductions
        return cls(training=Training(**values.pop("training")), **values)

    @property
    def years(self) -> list[int]:
        return sorted(int(year) for year in self.rain)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.west, self.north - self.height_m, self.west + self.width_m, self.north

    def grid(self, resolution: float = 10) -> GeoBox:
        return GeoBox.from_bbox(self.bounds, self.crs, resolution=resolution, tight=True)

    def spectrum(self, surface: str) -> np.ndarray:
        return np.array(self.spectra[surface], dtype=np.float32)

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that any year can be drawn again without the others."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])
