"""Series from a project's imagery. What an earlier run extracted is kept, up to the first new day."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.execution import map_tasks
from grazing_core.imagery.series import merge_series
from grazing_core.project import layers
from grazing_core.project.folder import Project, boundaries_in
from grazing_core.project.layers import Layer
from grazing_core.project.run import Run
from grazing_core.sources.tables.batches import FieldBatches, Scratch

PIXELS_PER_HECTARE = 100
_COVERAGE = {
    "field_id": "str",
    "pixels": float,
    "share_on_imagery": float,
    "series_only": bool,
    "unfetched": bool,
}
_SAME_SHARE = 1e-4
_GRID = ["crs", "left", "top", "pixel_width", "pixel_height", "columns", "rows"]


@dataclass(frozen=True)
class Extraction:
    """`seen` has the coverage of each field on the imagery, as `ExtractionTask.run` gives it."""

    layers: list[Layer]
    ids: pd.Series
    seen: pd.DataFrame


def extract(project: Project, fields: Run, imagery: Run, earlier: Run | None, scratch: Path) -> Extraction:
    """`earlier` is a sound "series" run of the same fields, season and code, if there is one."""
    since = _first_new_day(project, earlier, imagery) if earlier else None
    if earlier is None or since is None:
        return _extract_since(project, fields, imagery, None, iter(()), no_coverage(), scratch)
    held, seen = layers.own_layers(earlier), earlier.table("seen")
    if pd.isna(since):
        return Extraction(held, earlier.table("extracted_ids")["field_id"], seen)
    kept = [layer for layer in held if max(layer.years) < str(since.year)]
    begun = (rows for layer in held if layer not in kept for rows in earlier.batches(layer.name))
    new = _extract_since(
        project, fields, imagery, since, (rows[rows["date"] < since] for rows in begun), seen, scratch
    )
    if _shows_more(new.seen, seen):
        # Earlier days then showed only a part of some field, and no longer count as clear.
        return extract(project, fields, imagery, None, scratch)
    ids = layers.united_ids([earlier.table("extracted_ids")["field_id"], new.ids])
    return Extraction([*kept, *new.layers], ids, new.seen)


def coverage(fields: Run, seen: pd.DataFrame) -> pd.DataFrame:
    """`seen` for every field. One off the imagery has no pixels to count, so its area stands in."""
    areas = fields.table("fields", ["field_id", "area_ha"]).groupby("field_id")["area_ha"].max()
    table = seen.set_index("field_id").astype(float).reindex(areas.index, fill_value=0.0)
    pixels = table["pixels"].where(table["share_on_imagery"] > 0, areas * PIXELS_PER_HECTARE)
    return table.assign(pixels=pixels).reset_index().astype(_COVERAGE)


def no_coverage() -> pd.DataFrame:
    return pd.DataFrame(columns=list(_COVERAGE)).astype(_COVERAGE)


def boundary_periods(
    project: Project, fields: gpd.GeoDataFrame
) -> Iterator[tuple[gpd.GeoDataFrame, pd.Timestamp | None, pd.Timestamp | None]]:
    """Each set of boundaries, with the first and last day for which it applies."""
    if "boundary_year" not in fields or fields["field_id"].is_unique:
        yield fields, None, None
        return
    season = project.season
    turn = season.start if season.crosses_new_year else "01-01"
    # One year more at each end, which stands for all years without boundaries of their own.
    years = range(int(fields["boundary_year"].min()) - 1, int(fields["boundary_year"].max()) + 2)
    for year in years:
        start = None if year == years[0] else pd.Timestamp(f"{year}-{turn}")
        end = None if year == years[-1] else pd.Timestamp(f"{year + 1}-{turn}") - pd.Timedelta(days=1)
        yield boundaries_in(fields, year), start, end


def _first_new_day(project: Project, earlier: Run, imagery: Run) -> pd.Timestamp | None:
    """NaT if there is none. None unless the imagery has only gained dates, on the tiles that it had."""
    if earlier.table("seen", ["unfetched"])["unfetched"].any():
        return None
    before = project.runs.get("imagery", earlier.inputs["imagery"] or "").table("pieces")
    after = imagery.table("pieces")
    tiles = len(before[_GRID].drop_duplicates())
    if after["name"][: len(before)].tolist() != before["name"].tolist():
        return None
    if len(after[_GRID].drop_duplicates()) > tiles:
        return None
    return pd.Timestamp(min(" ".join(after["days"][len(before) :]).split(), default="NaT"))


def _shows_more(now: pd.DataFrame, before: pd.DataFrame) -> bool:
    share, earlier = (seen.set_index("field_id")["share_on_imagery"] for seen in (now, before))
    return bool((share.sub(earlier, fill_value=0) > _SAME_SHARE).any())


def _extract_since(
    project: Project,
    fields: Run,
    imagery_run: Run,
    since: pd.Timestamp | None,
    known_rows: Iterator[pd.DataFrame],
    known_seen: pd.DataFrame,
    scratch: Path,
) -> Extraction:
    from grazing_core.imagery.extraction import ExtractionTask, extraction_tasks

    boundaries, imagery = fields.table("fields"), project.imagery(imagery_run)
    shares = known_seen.set_index("field_id")["share_on_imagery"]
    tasks = [
        task
        for shapes, start, end in boundary_periods(project, boundaries)
        if not (since and end and end < since)
        for task in extraction_tasks(
            imagery, shapes, max(filter(None, (start, since)), default=None), end, shares
        )
    ]
    seen = [known_seen]

    def new_rows() -> Iterator[pd.DataFrame]:
        for series, covered in map_tasks(ExtractionTask.run, tasks, "Averaging the imagery over each field"):
            seen.append(covered)
            yield series

    days = len({day for piece in imagery.pieces for day in piece.days.split()})
    ids = boundaries["field_id"].drop_duplicates().sort_values(ignore_index=True)
    staged = _in_order(chain(known_rows, new_rows()), ids, days, scratch)
    return Extraction(layers.own_layers(staged), layers.series_ids(staged), _largest(seen))


def _in_order(frames: Iterator[pd.DataFrame], ids: pd.Series, days: int, scratch: Path) -> Run:
    """Fields arrive by place, and are stored by id."""
    positions, columns = pd.Index(ids), dict[str, None]()
    with closing(Scratch(scratch)) as file:
        batches = FieldBatches(np.full(len(ids), days), file)
        for rows in frames:
            codes, distinct = pd.factorize(rows["field_id"])
            batches.add(rows.assign(field_id=positions.get_indexer(distinct)[codes]))
            columns |= dict.fromkeys(rows if len(rows) else ())
        in_order = (merge_series([batches.take(number)]) for number in batches.numbers)
        named = (rows.assign(field_id=ids.array.take(rows["field_id"].to_numpy())) for rows in in_order)
        return layers.staged((layers.with_columns(rows, list(columns)) for rows in named), scratch)


def _largest(seen: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(seen).groupby("field_id", as_index=False).max()
