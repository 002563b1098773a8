"""A map on which some fields are lit, and the rest of the landscape is dimmed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from grazing_core.dashboard.field_map import field_map
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project

_DIMMED = {"not picked": "#39434fc8", "not eligible": "#14181ec8"}


def lit_map(
    project: Project, year: int, rows: np.ndarray, codes: np.ndarray, colours: Mapping[str, str], key: str
) -> str | None:
    """`rows` places the eligible fields in the field index, and `codes` gives each a colour, or -1 for none.

    Every field is always drawn, so that a change sends the browser only new colours. Returns the chosen id.
    """
    ids, legend = field_index(project, year).ids, {**colours, **_DIMMED}
    everywhere = np.full(len(ids), len(colours) + 1)
    everywhere[rows] = np.where(codes < 0, len(colours), codes)
    frame = pd.DataFrame({"field_id": ids, "status": pd.Categorical.from_codes(everywhere, list(legend))})
    if len(rows) == len(ids):
        legend.popitem()
    return field_map(project, frame, legend, key, year=year, height=360)
