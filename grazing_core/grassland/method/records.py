"""The settings and summaries that are stored with a model, a map, a reference sample and an estimate."""

from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from grazing_core.grassland.method.area import Z_95
from grazing_core.grassland.method.periods import Period, Periods

USUAL_THRESHOLD = 0.5


def is_right(held_out: pd.DataFrame, threshold: float = USUAL_THRESHOLD) -> pd.Series:
    """Whether each sample's `p_grass` gives its `grass`."""
    return (held_out["p_grass"] >= threshold) == held_out["grass"]


@dataclass(frozen=True)
class Scores:
    """In spatial blocks, at the usual threshold. One that is undefined is None."""

    accuracy: float
    kappa: float | None = None
    f1: float | None = None
    precision: float | None = None
    recall: float | None = None


METRICS = tuple(metric.name for metric in fields(Scores))


@dataclass(frozen=True)
class TrainingSettings:
    samples: str  # the file's name
    grass: tuple[Any, ...]
    ignore: tuple[Any, ...] = ()
    label_column: str | None = None
    crs: str | None = None
    classifier: str | None = None
    block_m: float | None = None
    block_column: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class TrainingSummary:
    """`reason` is why the comparison chose as it did. The dictionaries go by kind of classifier."""

    chosen: str
    samples: int
    grass_samples: int
    blocks: int
    block_m: float | None
    periods: Periods
    notes: list[str]
    reason: str = ""
    models: dict[str, Scores] = field(default_factory=dict)
    tuned: dict[str, dict[str, Any]] = field(default_factory=dict)
    features: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class MapSettings:
    """`training` is the id of this project's "grass_model" run, or None for a model from elsewhere."""

    periods: Periods
    resolution: float | None
    threshold: float
    training: str | None


@dataclass(frozen=True)
class MapSummary:
    """A map of pixels has hectares, and a map of fields, made from series, has counts."""

    model: str
    period: str
    scores: Scores
    notes: list[str]
    newest_training: str | None
    mapped_ha: float | None = None
    grass_ha: float | None = None
    mapped_fields: int = 0
    grass_fields: int = 0
    # The share of the map outside the model's area of applicability. None if the model has none.
    outside_share: float | None = None
    # False if the map was made with fewer features than the scores were measured with.
    is_as_scored: bool = True

    @property
    def has_raster(self) -> bool:
        return self.mapped_ha is not None


@dataclass(frozen=True)
class Ground:
    """The dates and the land that a map describes."""

    period: str
    mapped_ha: float


@dataclass(frozen=True)
class SampleDesign:
    """All that an estimate needs to know of the map that its points were drawn from."""

    ground: Ground
    map: str
    strata_ha: list[float]  # mapped as other cover, and as grass
    seed: int = 0


@dataclass(frozen=True)
class SampleSummary:
    points: int
    in_grass: int
    prefix: str


@dataclass(frozen=True)
class ClassArea:
    mapped_ha: float
    estimated_ha: float
    standard_error_ha: float
    low_ha: float
    high_ha: float
    users_accuracy: float | None
    producers_accuracy: float | None


@dataclass(frozen=True)
class AreaSummary:
    grass_ha: float
    interval_ha: tuple[float, float]
    standard_error_ha: float
    overall_accuracy: float
    points: int
    counts: list[list[int]]  # [class on the map][class on the ground], other cover first
    classes: dict[str, ClassArea]
    period: str
    notes: list[str] = field(default_factory=list)

    @property
    def mapped_ha(self) -> float:
        return sum(area.mapped_ha for area in self.classes.values())

    def olofsson_interval(self, name: str) -> tuple[float, float]:
        """The estimate plus and minus 1.96 standard errors (Olofsson et al. 2014, equations 10 and 11)."""
        area = self.classes[name]
        margin = Z_95 * area.standard_error_ha
        return max(area.estimated_ha - margin, 0), min(area.estimated_ha + margin, self.mapped_ha)

    def shares_dates_with(self, period: str) -> bool:
        """Whether most of the shorter period lies in the other, as June to December does in its year."""
        own, other = Period.parse(self.period), Period.parse(period)
        return 2 * own.cut_to(other).days > min(own.days, other.days)
