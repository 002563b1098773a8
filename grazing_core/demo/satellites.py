"""A year of Sentinel-2 and Sentinel-1 scenes of the landscape, shaped like the real products."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from odc.geo.xr import xr_coords

from grazing_core.demo.definition import BUILT, CROP, WATER, WOOD
from grazing_core.demo.growth import LEAVES, Vegetation, grow
from grazing_core.demo.landscape import Landscape
from grazing_core.demo.noise import coarsen, shifted
from grazing_core.demo.sky import Sky, cloud_pattern, draw_sky, usable_days
from grazing_core.demo.surface import Surface, make_surfaces

BANDS = ("B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B11", "B12")
# The bands of each pixel size, in multiples of 10 m.
BANDS_AT = {1: ("B02", "B03", "B04", "B08"), 2: ("B05", "B06", "B07", "B8A", "B11", "B12"), 6: ("B01", "B09")}
# How fast leaves hide the ground: visible light stops at the first leaf, near infrared passes several.
EXTINCTION = np.array([0.72, 0.72, 0.68, 0.74, 0.62, 0.23, 0.23, 0.23, 0.23, 0.23, 0.46, 0.56], np.float32)
# Errors of the atmospheric correction are largest in the blue.
AEROSOL = np.array([1.2, 1.0, 0.8, 0.65, 0.6, 0.5, 0.45, 0.4, 0.4, 0.4, 0.2, 0.15], np.float32)
SENSOR_NOISE = 0.0012
REFLECTANCE_STEP = 0.0001

RADAR_REVISIT_DAYS = 12
RADAR_LOOKS = 16
# VV and VH in dB: of bare ground, and what a closed canopy adds.
BACKSCATTER = {
    CROP: (-11, -21, -1.5, 4),
    WOOD: (-9, -14.5, 0.5, 0.5),
    WATER: (-22, -28, 0, 0),
    BUILT: (-5, -13, 0, 0),
}
GRASS_BACKSCATTER = (-11.5, -19.5, -1.5, 1)


@dataclass(frozen=True)
class Satellites:
    """What all scenes have in common. `ground` is (patch, band) and `roughness` is per patch."""

    landscape: Landscape
    vegetation: Vegetation
    surfaces: dict[int, Surface]
    clouds: np.ndarray
    noise: np.ndarray
    ground: np.ndarray
    tint: np.ndarray
    roughness: np.ndarray

    @classmethod
    def over(cls, landscape: Landscape) -> "Satellites":
        definition, patches = landscape.definition, landscape.layout.patches
        rng = definition.random("sensor")
        rows, columns = landscape.layout.elevation.shape
        # No two swards are the same green, nor two soils the same brown.
        tint = rng.lognormal(0, 0.045, (len(patches), 1)) + rng.normal(0, 0.06, (len(patches), 1)) * AEROSOL
        return cls(
            landscape,
            grow(definition, landscape.weather, landscape.farming),
            make_surfaces(landscape, list(BANDS_AT)),
            cloud_pattern(landscape),
            SENSOR_NOISE * rng.standard_normal((6, rows + 64, columns + 64), dtype=np.float32),
            np.stack([definition.spectrum(name) for name in patches["ground"]]),
            tint,
            np.where(patches["land_use"] == WOOD, 0.15, 0.022),
        )

    def optical(self, year: int) -> dict[int, xr.Dataset]:
        """A year's scenes by pixel size in metres: reflectance as scaled integers, and the mask at 20 m."""
        rng = self.landscape.definition.random(f"optical {year}")
        days = usable_days(self.landscape, year)
        stacks = {
            factor: np.empty((len(bands), len(days), *self.surfaces[factor].shape), dtype=np.uint16)
            for factor, bands in BANDS_AT.items()
        }
        masks = []
        for step, day in enumerate(days):
            sky = draw_sky(self.clouds, self.surfaces[1].shape, rng)
            masks.append(sky.scene_classes(self.landscape.weather.snow[day]))
            reflectance, response = self._patch_reflectance(day, rng)
            for factor, bands in BANDS_AT.items():
                rows = [BANDS.index(band) for band in bands]
                image = self._ground_image(self.surfaces[factor], day, reflectance[rows], response[rows])
                image = self._seen_through(sky, image, factor, rows, rng)
                stacks[factor][:, step] = (image / REFLECTANCE_STEP).clip(1)
        scaling = {"scale_factor": np.float32(REFLECTANCE_STEP), "_FillValue": np.uint16(0)}
        cubes = {
            10 * factor: self._cube(dict(zip(BANDS_AT[factor], stack)), days, factor, scaling)
            for factor, stack in stacks.items()
        }
        cubes[20]["SCL"] = self._cube({"SCL": np.stack(masks)}, days, 2, {})["SCL"]
        return cubes

    def radar(self, year: int) -> xr.Dataset:
        """A year's VV and VH in dB at 20 m, with speckle."""
        definition, weather = self.landscape.definition, self.landscape.weather
        rng = definition.random(f"radar {year}")
        days = np.flatnonzero(weather.days.year == year)[3::RADAR_REVISIT_DAYS]
        uses = self.landscape.farming.land_use[definition.years.index(year)]
        bare, canopy = np.array([BACKSCATTER.get(use, GRASS_BACKSCATTER) for use in uses]).T.reshape(2, 2, -1)
        bare = bare + rng.normal(0, 0.9, len(uses))
        surface = self.surfaces[2]
        scenes = []
        for day in days:
            closure = 1 - np.exp(-0.5 * self.vegetation.leaf_area[day])
            moisture = 2.5 * (weather.wet_surface[day] + weather.soil_water[day] - 1) * (1 - 0.6 * closure)
            power = surface.mix(10 ** ((bare + canopy * closure + moisture) / 10))
            scenes.append(10 * np.log10(power * rng.gamma(RADAR_LOOKS, 1 / RADAR_LOOKS, power.shape)))
        vv, vh = np.stack(scenes, axis=1, dtype=np.float32)
        return self._cube({"VV": vv, "VH": vh}, days, 2, {"units": "dB"})

    def _patch_reflectance(self, day: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Reflectance as (band, patch), and its response to a relative change in leaf area.

        Beer's law: R = leaves + (ground - leaves) * exp(-extinction * leaf area).
        """
        definition, weather = self.landscape.definition, self.landscape.weather
        bare = self.vegetation.bare[day, :, None]
        ground = self.ground * (1 - bare) + definition.spectrum("soil") * bare
        ground *= 1.05 - 0.25 * weather.wet_surface[day]
        leaves = np.stack([definition.spectrum(name) for name in LEAVES])[self.vegetation.leaves[day]]
        leaf_area = self.vegetation.leaf_area[day, :, None] * rng.lognormal(0, 0.035, bare.shape)
        showing = (ground - leaves) * np.exp(-EXTINCTION * leaf_area)
        reflectance = (leaves + showing) * self.tint * rng.lognormal(0, 0.025) + AEROSOL * rng.normal(
            0, 0.002
        )
        response = -EXTINCTION * leaf_area * showing
        if weather.snow[day]:
            buried = np.where(self.landscape.layout.patches["land_use"] == WOOD, 0.2, 0.92)[:, None]
            reflectance += buried * (definition.spectrum("snow") - reflectance)
            response *= 1 - buried
        return reflectance.T, response.T

    def _ground_image(
        self, surface: Surface, day: int, reflectance: np.ndarray, response: np.ndarray
    ) -> np.ndarray:
        weather = self.landscape.weather
        patchiness, roughness = surface.mix(np.stack([self.vegetation.patchiness[day], self.roughness]))
        grazing = surface.grazing[weather.days[day].year % len(surface.grazing)]
        drought = np.float32(max(0.0, 0.75 - weather.soil_water[day]))
        lushness = 0.1 * surface.vigour - 0.3 * drought * surface.dryness + 0.35 * patchiness * grazing
        image = surface.mix(reflectance) + lushness.clip(-0.8, 0.45) * surface.mix(response)
        image *= surface.sunlit * (1 + roughness * surface.grain)
        return image

    def _seen_through(
        self, sky: Sky, image: np.ndarray, factor: int, rows: list[int], rng: np.random.Generator
    ) -> np.ndarray:
        cloud, shadow = coarsen(sky.cloud, factor), coarsen(sky.shadow, factor)
        image *= (1 - 0.62 * shadow) * (1 - cloud)
        image += self.landscape.definition.spectrum("cloud")[rows, None, None] * cloud
        image += shifted(rng, self.noise[: len(rows)], cloud.shape)
        return image

    def _cube(self, layers: dict[str, np.ndarray], days: np.ndarray, factor: int, attrs: dict) -> xr.Dataset:
        coords = {
            "time": self.landscape.weather.days[days],
            **xr_coords(self.landscape.definition.grid(10 * factor)),
        }
        attrs = attrs | {"grid_mapping": "spatial_ref"}
        return xr.Dataset(
            {name: (("time", "y", "x"), layer, attrs) for name, layer in layers.items()}, coords
        )
