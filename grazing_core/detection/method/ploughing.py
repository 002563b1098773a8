"""When a sward gave way to bare soil. Nothing here is fitted, so it holds in any climate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from grazing_core.detection.method.ground_series import BROWNING_RATE, CLEAR_CHANGE, Ground, Spans

# Grass that was just cut, or is dead, stays above one of these.
BARE_SWARD, BARE_NDVI = 0.29, 0.35
# A tillage index this low is mineral soil: neither litter, snow nor cloud.
SOIL_NDTI = 0.12
# Without that sign, bare ground has to last: a few days to rule out cloud, and in winter until snow is gone.
LASTING_DAYS, LASTING_WINTER_DAYS = 4, 60


@dataclass(frozen=True)
class BareSpells:
    """For each row of `ground`: whether it is `bare`, and the `first` row of its spell.

    A spell may begin in a thaw, but only rows after the thaw are evidence.
    """

    ground: Ground
    bare: np.ndarray
    first: np.ndarray

    @classmethod
    def of(cls, ground: Ground) -> Self:
        low = (ground.sward < BARE_SWARD) & (ground.ndvi < BARE_NDVI)
        return cls(ground, low & ~ground.thawing, _first_of_spell(low, ground))

    @cached_property
    def soil(self) -> np.ndarray:
        return self.bare & (self.ground.ndti < SOIL_NDTI)

    @cached_property
    def sudden(self) -> np.ndarray:
        """The bare rows whose spell began with a step down that browning does not explain."""
        step, wait = -np.diff(self.ground.sward, prepend=np.float32(0)), self.ground.wait
        stripped = self.bare & (step > CLEAR_CHANGE + BROWNING_RATE * wait)
        return self.bare & stripped[self.first]

    def ploughed(self, season: Spans, snowless: Spans) -> np.ndarray:
        """For each field-season, a row that confirms a sudden spell which reaches into it, or -1.

        `snowless` is the part of the season in which a low NDVI is unlikely to be patchy snow.
        """
        ground, sudden, soil = self.ground, self.sudden, self.soil
        began = ground.moment[self.first]
        lasted = ground.moment - began
        whole = ground.between(season.start, season.horizon)
        uncontradicted = np.zeros(len(soil), bool)
        uncontradicted[whole.last[whole.counts > 0]] = True
        shown = soil & ((lasted >= LASTING_DAYS) | uncontradicted)
        anytime = whole.first_of(sudden & (shown | (lasted >= LASTING_WINTER_DAYS)))
        # Soil that is first seen just after the season counts if the last green date lies inside it.
        anytime = np.where(ground.moment[self.first[anytime] - 1] < season.end, anytime, -1)
        summer = ground.between(snowless.start, snowless.horizon).first_of(sudden & (lasted >= LASTING_DAYS))
        in_time = (summer >= 0) & (began[summer] >= snowless.start) & (began[summer] <= snowless.end)
        return np.where(in_time, summer, anytime)

    def just_bare(self, season: Spans) -> np.ndarray:
        """The last row of each field-season, if it is a sudden drop that nothing has followed, or else -1."""
        seen = self.ground.between(season.start, season.horizon)
        inside = (seen.counts > 0) & (self.ground.moment[seen.last] <= season.end)
        return np.where(inside & self.sudden[seen.last], seen.last, -1)

    def interval(self, rows: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The moments on either side of the beginning of these rows' spells.

        Soil under straw can read as dead grass, so the interval opens on the last date with any green. Where
        the field had none when first seen, it opens with the season, at `start`.
        """
        ground, first = self.ground, self.first[rows]
        latest, brown = ground.moment[first], _first_of_spell(ground.ndvi < BARE_NDVI, ground)[first]
        before = np.where(ground.follows[brown], ground.moment[brown - 1], start)
        return np.minimum(before, latest), latest


def _first_of_spell(marked: np.ndarray, ground: Ground) -> np.ndarray:
    """For each marked row, the first of its unbroken run. For any other, itself."""
    continues = marked & np.roll(marked, 1) & ground.follows
    return np.asarray(np.maximum.accumulate(np.where(continues, 0, np.arange(len(marked)))))
