"""Adds each field's hectares and the user's own columns to rows about fields."""

import pandas as pd

from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project


def with_own_columns(project: Project, frame: pd.DataFrame) -> pd.DataFrame:
    """They follow the result's columns. One whose name is taken, in any letter case, gains "_original"."""
    if "field_id" not in frame:
        return frame
    taken, added = {str(name).lower() for name in frame} | {"geometry"}, {}
    for name, cells in _attributes(project, frame).items():
        if name in frame and (name == "area_ha" or _as_text(frame[name]).equals(_as_text(cells))):
            continue
        free = str(name)
        while free.lower() in taken:
            free += "_original"
        taken.add(free.lower())
        added[free] = cells
    return frame.join(pd.DataFrame(added, frame.index))


def _attributes(project: Project, frame: pd.DataFrame) -> pd.DataFrame:
    """As they were in each row's season."""
    seasons = frame.groupby("year") if "year" in frame and len(frame) else [(None, frame)]
    parts = []
    for year, rows in seasons:
        index = field_index(project, None if year is None else int(year))
        own = index.attributes.drop(columns=["field_id", "boundary_year"], errors="ignore")
        parts.append(
            own.reset_index(drop=True).reindex(index.positions(rows["field_id"])).set_axis(rows.index)
        )
    joined = pd.concat(parts).reindex(frame.index)
    # Codes of mixed types, as when a closed season's differ from today's, fit no file format.
    mixed = [name for name in joined if len({part[name].dtype.kind for part in parts if name in part}) > 1]
    return joined.astype({name: "str" for name in mixed if joined[name].dtype == object})


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.astype("str").fillna("")
