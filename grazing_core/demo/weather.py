"""Daily weather over the landscape: what makes grass grow, and what hides it from the satellite."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage

from grazing_core.demo.definition import Definition

SOIL_WATER_MM = 110
RAIN_MM_PER_DAY = 2.6


@dataclass(frozen=True)
class Weather:
    """One value a day. `soil_water` and `wet_surface` run from 0 to 1; temperature is in °C."""

    days: pd.DatetimeIndex
    temperature: np.ndarray
    soil_water: np.ndarray
    wet_surface: np.ndarray
    snow: np.ndarray


def make_weather(definition: Definition) -> Weather:
    rng = definition.random("weather")
    days = pd.date_range(f"{definition.years[0]}-01-01", f"{definition.years[-1]}-12-31")
    wetness = np.array([definition.rain[str(year)] for year in days.year])
    summer = -np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 18) / 365)
    spells = ndimage.gaussian_filter1d(rng.normal(0, 9, len(days)), 5)
    temperature = 8 + 10 * summer + spells + 2 * (1 - wetness)

    rain = rng.exponential(1, len(days)) * (rng.random(len(days)) < 0.45)
    # Scaled by quarter, so that a year defined as dry has a dry summer whatever the draw.
    rain /= pd.Series(rain).groupby([days.year, days.quarter]).transform("mean").to_numpy()
    rain *= RAIN_MM_PER_DAY * wetness

    soil_water = np.empty(len(days))
    store = float(SOIL_WATER_MM)
    for day, demand in enumerate(0.27 * temperature.clip(0)):
        store = min(store + rain[day] - demand * store / SOIL_WATER_MM, SOIL_WATER_MM)
        soil_water[day] = store / SOIL_WATER_MM
    wet_surface = (pd.Series(rain).ewm(halflife=1.5).mean().to_numpy() / 6).clip(0, 1)
    return Weather(days, temperature, soil_water, wet_surface, snow=temperature < -2.5)
