"""Keeps data on its land when boundaries are replaced: series, labels and reviews follow a field's id.

Shapes are packed here, and unpacked only where they differ.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from grazing_core.errors import InputError
from grazing_core.execution import map_here
from grazing_core.ids import among
from grazing_core.imagery.ground import METRES_PER_DEGREE, PIXEL_METRES
from grazing_core.project import history, records
from grazing_core.project.folder import Project
from grazing_core.project.layers import series_ids
from grazing_core.project.run import Run
from grazing_core.project.sums import SUPPLIED
from grazing_core.sources.notices import Log
from grazing_core.sources.vectors.boundaries import Boundaries
from grazing_core.sources.vectors.features import SHAPES_AT_ONCE, unpacked
from grazing_core.wording import counted, listed

# Two shapes are the same land if they share more than this. Above a half, no shape can have two matches.
SHARED_AREA = 0.5
# About two pixels, in degrees of latitude.
POINT_TOLERANCE = 2 * PIXEL_METRES / METRES_PER_DEGREE

_BY_FIELD = ("imported_series", "labels", "events")


class MovedLand(InputError):
    """New boundaries would put a field's data on other land."""


def placed(project: Project, boundaries: Boundaries, allow_moved: bool, log: Log) -> Boundaries:
    """New boundaries, with ids under which the project's data stays where it was."""
    fields, with_data = boundaries.table, _ids_with_data(project)
    if not boundaries.id_columns:
        fields = _with_earlier_ids(project, fields, with_data, log)
    _check_land(project, fields, with_data, allow_moved, log)
    return replace(boundaries, table=fields)


def refuse_other_land(project: Project, fields: pd.DataFrame) -> None:
    """For shapes that came with a series: a known id keeps its boundary, so its rows must be of that land."""
    if len(moved := _moved_ids(project, fields)):
        raise MovedLand(
            f"The series put {counted(len(moved), 'field')} on other land than before: {listed(moved)}. "
            "Give these places ids of their own, or take the earlier import back: `grazing history` gives "
            "its ID for `grazing undo PROJECT ID`."
        )


def _with_earlier_ids(project: Project, fields: pd.DataFrame, with_data: pd.Series, log: Log) -> pd.DataFrame:
    """Fields that were numbered by row, with the id that their land already has, or else an unused number.

    If none of them lies on known land, the numbers stay.
    """
    ids, taken = pd.Series(None, fields.index, "str"), [with_data]
    for earlier in _earlier_boundaries(project):
        taken.append(earlier["field_id"])
        unmatched, free = fields[ids.isna()], earlier[~among(earlier["field_id"], ids.dropna())]
        ids = ids.fillna(_ids_by_shape(unmatched, free))
        if ids.notna().all():
            break
    if ids.isna().all() or ids.equals(fields["field_id"]):
        return fields
    known, new = int(ids.notna().sum()), int(ids.isna().sum())
    numbers = pd.concat(taken)
    first = int(np.max(numbers[numbers.str.fullmatch(r"\d{1,15}")].astype("int64").to_numpy(), initial=0)) + 1
    ids[ids.isna()] = [str(number) for number in range(first, first + new)]
    log.notes[:] = [note for note in log.notes if "the fields are numbered" not in note]
    log.note(
        f"No column is plainly the id, so the fields were matched by their shapes: {known:,} keep their ids, "
        "whatever their rows. Export the fields to see each one's id."
    )
    if new:
        log.note(f"Numbers from {first} go to {counted(new, 'field')} on land that is new to the project.")
    return fields.assign(field_id=ids)


def _check_land(
    project: Project, fields: pd.DataFrame, with_data: pd.Series, allow_moved: bool, log: Log
) -> None:
    """Refuse ids that have data and now lie elsewhere, and name the data that is left without a field."""
    moved = _moved_ids(project, fields)
    if len(at_stake := moved[among(moved, with_data)]) and not allow_moved:
        raise MovedLand(
            f"The file puts {counted(len(at_stake), 'field')} on other land than before: {listed(at_stake)}. "
            "Their series, labels and reviews would move with them, so nothing was replaced. Check "
            "--id-column, or choose --allow-moved if the earlier boundaries were wrong."
        )
    if len(moved):
        log.note(f"On other land than before: {listed(moved)}.")
    for kind in _BY_FIELD:
        if run := project.runs.current(kind):
            held = _ids_in(run)
            if len(orphans := held[~among(held, fields["field_id"])]):
                log.note(
                    f"The project has {SUPPLIED[kind].title} for ids that match no field: {listed(orphans)}. "
                    "They are kept."
                )


def _earlier_boundaries(project: Project) -> Iterator[pd.DataFrame]:
    """All that the project has had, starting with those in force, newest first."""
    standing = [*history.parts_in_force(project, "fields"), project.runs.ids("fields")["fields"]]
    ever = [part for kind, part in project.runs.manifest().parts() if kind == "fields"]
    for part in dict.fromkeys(filter(None, reversed([*ever, *standing]))):
        yield project.runs.get("fields", part).packed_table("fields", ["field_id", "geometry"])


def _ids_with_data(project: Project) -> pd.Series:
    """What was taken back counts too, since it can be brought back."""
    manifest = project.runs.manifest()
    columns = [
        _ids_in(project.runs.get(kind, run_id))
        for kind, run_id in {*manifest.parts(), *manifest.in_use()}
        if kind in (*_BY_FIELD, "plan")
    ]
    columns += [
        records.history(project, kind)["field_id"]
        for kind in (records.Review, records.RuleReview, records.Outcome)
    ]
    return pd.concat(columns).drop_duplicates()


def _ids_in(run: Run) -> pd.Series:
    if run.kind == "imported_series":
        return series_ids(run)
    table = "visits" if run.kind == "plan" else SUPPLIED[run.kind].table
    return run.table(table, ["field_id"])["field_id"].drop_duplicates()


def _moved_ids(project: Project, fields: pd.DataFrame) -> pd.Series:
    """A field that has grown or shrunk has not moved. With yearly boundaries, any one of them may match."""
    moved, unseen = [pd.Series(dtype="str")], fields[["field_id", "geometry"]]
    for earlier in _earlier_boundaries(project):
        pairs = unseen.merge(earlier, on="field_id", suffixes=("", "_earlier"))
        stayed = pairs.loc[_is_same_land(pairs["geometry"], pairs["geometry_earlier"]), "field_id"]
        moved.append(pairs.loc[~among(pairs["field_id"], stayed), "field_id"])
        if (unseen := unseen[~among(unseen["field_id"], pairs["field_id"])]).empty:
            break
    return pd.concat(moved).drop_duplicates()


def _is_same_land(shapes: pd.Series, others: pd.Series) -> np.ndarray:
    def compare(rows: np.ndarray) -> np.ndarray:
        return (
            _shared_area(unpacked(shapes.iloc[rows]), unpacked(others.iloc[rows]), np.minimum) > SHARED_AREA
        )

    same: np.ndarray = shapes.to_numpy() == others.to_numpy()
    batches = np.array_split(np.flatnonzero(~same), len(same) // SHAPES_AT_ONCE + 1)
    same[~same] = np.concatenate(list(map_here(compare, batches, "Comparing with the earlier boundaries")))
    return same


def _ids_by_shape(fields: pd.DataFrame, earlier: pd.DataFrame) -> pd.Series:
    """For each field that has one, the id of the earlier field that it best coincides with."""
    shapes, earlier_shapes = unpacked(fields["geometry"]), unpacked(earlier["geometry"])
    inside = shapely.point_on_surface(shapes)
    row, other = shapely.STRtree(earlier_shapes).query(inside, "dwithin", POINT_TOLERANCE)
    pairs = pd.DataFrame(
        {
            "row": fields.index[row],
            "field_id": earlier["field_id"].array[other],
            "share": _shared_area(shapes[row], earlier_shapes[other], np.maximum),
            "distance": shapely.distance(inside[row], earlier_shapes[other]),
        }
    )
    best = pairs[pairs["share"] > SHARED_AREA].sort_values(["share", "distance"], ascending=[False, True])
    return best.drop_duplicates("row").drop_duplicates("field_id").set_index("row")["field_id"]


def _shared_area(shapes: np.ndarray, others: np.ndarray, of: np.ufunc) -> np.ndarray:
    """Pair by pair, as a share of the smaller or the larger. A point shares all if it is close, else none."""
    shares = shapely.equals_exact(shapes, others).astype(float)
    differ = np.flatnonzero(shares == 0)
    shapes, others = shapes[differ], others[differ]
    areas = shapely.area(shapes), shapely.area(others)
    has_area = np.minimum(*areas) > 0
    shared = shapely.area(shapely.intersection(shapes, others)) / np.where(has_area, of(*areas), 1)
    shares[differ] = np.where(has_area, shared, shapely.dwithin(shapes, others, POINT_TOLERANCE))
    return shares
