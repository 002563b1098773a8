"""What a file holds, for choosing its options before it is imported. Nothing here changes a project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from grazing_core.intake.workflow.store import known_fields
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.sources.notices import Log, reading
from grazing_core.sources.tables.ids import unique_columns
from grazing_core.sources.tables.labels import UnknownWords, read_labels
from grazing_core.sources.units import Hints
from grazing_core.sources.vectors.boundaries import default_id_columns
from grazing_core.sources.vectors.files import open_vector
from grazing_core.sources.vectors.geometry import is_usable

_SAMPLES, _ROWS_SAMPLED = 3, 1000


@dataclass(frozen=True)
class BoundaryPreview:
    """`unique_ids` has the columns, or pairs, that could be the id. `crs` is None if none is named.

    `samples` has the first few different values of each column.
    """

    columns: list[str]
    default_id: list[str]
    unique_ids: list[list[str]]
    crs: str | None
    samples: dict[str, list[str]]


def preview_boundaries(path: Path | str, layer: str | None = None) -> BoundaryPreview:
    with reading(path):
        features = open_vector(path, layer, Log())
        attributes = features.attributes
        return BoundaryPreview(
            columns=list(attributes),
            default_id=default_id_columns(features.table, Path(path)),
            unique_ids=unique_columns(attributes),
            crs=features.crs.name if features.crs and is_usable(features.crs) else None,
            samples={name: _samples(cells) for name, cells in attributes.items()},
        )


def _samples(cells: pd.Series) -> list[str]:
    return cells.dropna().head(_ROWS_SAMPLED).astype("str").drop_duplicates().head(_SAMPLES).tolist()


def unknown_words(project: ProjectLike, file: Path | str, **options: Any) -> UnknownWords | None:
    """The words of a label file that need a mapping, given the options of `label`."""
    project = Project.open(project)
    try:
        read_labels(file, known_fields(project), project.season, Hints(**options), Log())
    except UnknownWords as unknown:
        return unknown
    return None
