"""When the optical satellite passes, and the cloud, shadow and haze that it looks through."""

from dataclasses import dataclass

import numpy as np

from grazing_core.demo.landscape import Landscape
from grazing_core.demo.noise import shifted, smooth_noise

REVISIT_DAYS = 5
# The chance that a pass is not wholly overcast, in a year of normal rain.
USABLE_IN_SUMMER, USABLE_IN_WINTER = 0.72, 0.24
CLOUDLESS_SHARE = 0.55
SHADOW_PIXELS = (22, 9)
SCL_SHADOW, SCL_VEGETATION, SCL_CLOUD, SCL_SNOW = 3, 4, 9, 11


@dataclass(frozen=True)
class Sky:
    """Opacity of `cloud` and depth of `shadow` on the 10 m grid, from 0 to 1."""

    cloud: np.ndarray
    shadow: np.ndarray

    def scene_classes(self, snow: bool) -> np.ndarray:
        """The catalogue's mask at 20 m. Like the real one, it misses haze and the thin rims of clouds."""
        cloud, shadow = self.cloud[::2, ::2], self.shadow[::2, ::2]
        ground = SCL_SNOW if snow else SCL_VEGETATION
        return np.select([cloud > 0.035, shadow > 0.2], [SCL_CLOUD, SCL_SHADOW], ground).astype(np.uint8)


def usable_days(landscape: Landscape, year: int) -> np.ndarray:
    """The places in the weather's calendar of the year's passes that show some ground."""
    days = landscape.weather.days
    passes = np.flatnonzero((days.year == year) & (np.arange(len(days)) % REVISIT_DAYS == 2))
    summer = np.isin(days.month[passes], range(4, 11))
    chance = (
        np.where(summer, USABLE_IN_SUMMER, USABLE_IN_WINTER) / landscape.definition.rain[str(year)] ** 0.3
    )
    # Systematic sampling with jitter: gaps vary, but no month of the season goes missing by bad luck.
    credit = np.cumsum(chance * landscape.definition.random(f"passes {year}").uniform(0.3, 1.7, len(passes)))
    return passes[np.diff(np.floor(credit), prepend=0) > 0]


def cloud_pattern(landscape: Landscape) -> np.ndarray:
    """A sky several times the landscape's size, of which each pass sees one part."""
    rows, columns = landscape.layout.elevation.shape
    return smooth_noise(landscape.definition.random("clouds"), (rows + 420, columns + 420), 26, 9, 3.5, 1.5)


def draw_sky(pattern: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> Sky:
    down, right = SHADOW_PIXELS
    thickness = shifted(
        rng,
        rng.choice([-1, 1]).item() * np.rot90(pattern, int(rng.integers(4))),
        (shape[0] + down, shape[1] + right),
    )
    haze = np.float32(min(rng.exponential(0.006), 0.025)) * (1 + 0.4 * thickness[down:, right:]).clip(0, 1.35)
    if rng.random() < CLOUDLESS_SHARE:
        return Sky(haze, np.zeros(shape, dtype=np.float32))
    opacity = ((thickness - rng.uniform(0.1, 1.9)) / 0.9).clip(0, 1)
    # Shadows fall to the north-north-west of their clouds.
    return Sky(np.maximum(opacity[:-down, :-right] ** 1.5, haze), (2.5 * opacity[down:, right:]).clip(0, 1))
