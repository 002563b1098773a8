"""What the user says about files that do not say it themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grazing_core.sources.units import Units


@dataclass(frozen=True, kw_only=True)
class Hints:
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
