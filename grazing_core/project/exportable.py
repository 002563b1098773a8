"""How a workflow offers its results to `grazing export`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from grazing_core.project.folder import Project


@dataclass(frozen=True)
class Exportable:
    """A table, which gains its fields' geometry if it has none, and perhaps a GeoTIFF writer and caveats."""

    table: Callable[[Project], pd.DataFrame]
    raster: Callable[[Project, Path], object] | None = None
    notes: Callable[[Project], list[str]] | None = None
    # The same result, with its classes cut at another probability.
    at_threshold: Callable[[float], "Exportable"] | None = None
    # Whether one season of it is read as that season was closed.
    closes: bool = False
    # The colour that the maps give each value of the column `cluster`.
    type_colours: Callable[[Project], dict[int, str]] | None = None
