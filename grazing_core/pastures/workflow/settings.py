"""The settings of a pasture run, checked once, and which of them each stored step depends on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from grazing_core.errors import InputError
from grazing_core.pastures.method.succession import MOST_TYPES

METHODS = {
    "consensus": "Consensus",
    "kmedoids": "K-Medoids",
    "hierarchical": "Hierarchical",
    "kmeans": "K-Means",
}
DISTANCES = {"auto": "Automatic", "blend": "Blend", "dtw": "DTW", "euclidean": "Euclidean"}
LINKAGES = ("ward", "complete", "average")
UNITS = ("segments", "paddocks")
MIXED = "mixed"  # leaves out the units that are not pure, as the paper does
NEVER_GREEN = "never green"  # left out without being asked for


@dataclass(frozen=True)
class UnitSettings:
    units: str | None
    segment_ha: float | None
    years: Sequence[int] | None
    paper: bool


@dataclass(frozen=True)
class DistanceSettings:
    distance: str
    warp_days: float | None
    leave_out: Sequence[str]
    seed: int
    paper: bool


@dataclass(frozen=True)
class ComparisonSettings:
    linkage: str


@dataclass(frozen=True)
class Settings:
    """As the user gave them. None leaves the choice to the data, or sets no limit."""

    k: int | str = 3
    years: Sequence[int] | None = None
    units: str | None = None
    segment_ha: float | None = None
    method: str = "consensus"
    linkage: str = "ward"
    distance: str = "auto"
    warp_days: float | None = None
    leave_out: Sequence[str] = ()
    paper: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.k != "auto" and self.k not in range(2, MOST_TYPES + 1):
            raise InputError(f"The number of types is from 2 to {MOST_TYPES}, or auto, not {self.k!r}.")
        options = {"method": METHODS, "distance": DISTANCES, "linkage": LINKAGES, "units": (*UNITS, None)}
        for name, choices in options.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(
                    f"{value!r} is no choice of {name}. Choose from {', '.join(filter(None, choices))}."
                )
        if self.years is not None and len(self.years) != 2:
            raise InputError(f"Give the years as the first and the last, not as {list(self.years)}.")
        if self.segment_ha is not None and not 0 < self.segment_ha < math.inf:
            raise InputError(f"The segment size is a number of hectares above 0, not {self.segment_ha}.")
        if self.warp_days is not None and not 0 <= self.warp_days < math.inf:
            raise InputError(f"The warp limit is a number of days, 0 or more, not {self.warp_days}.")
        if self.seed < 0:
            raise InputError(f"The seed is a whole number, 0 or more, not {self.seed}.")

    @classmethod
    def usual(cls, paper: bool) -> Self:
        """The defaults, or those of the published method."""
        return cls(method="kmedoids", distance="dtw", paper=True) if paper else cls()

    @property
    def for_units(self) -> UnitSettings:
        return UnitSettings(self.units, self.segment_ha, self.years, self.paper)

    @property
    def for_distances(self) -> DistanceSettings:
        return DistanceSettings(self.distance, self.warp_days, self.leave_out, self.seed, self.paper)

    @property
    def for_comparison(self) -> ComparisonSettings:
        return ComparisonSettings(self.linkage)

    def arguments(self) -> list[str]:
        """The options of `grazing pastures` that give these settings."""
        options = [f"-k={self.k}", *(f"--leave-out={word}" for word in self.leave_out)]
        if self.paper:
            options.append("--paper")
        if self.years:
            options += ["--years", *map(str, self.years)]
        for name in ("units", "segment_ha", "method", "linkage", "distance", "warp_days", "seed"):
            if (value := getattr(self, name)) is not None:
                options.append(f"--{name.replace('_', '-')}={value}")
        return options
