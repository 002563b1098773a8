"""What files bring, as parts for the project's history, and what those would change, in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from grazing_core import storage
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.history import Effect, Part
from grazing_core.project.sums import NOTICE_ORDER
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.ids import KnownFields
from grazing_core.sources.vectors.boundaries import Boundaries
from grazing_core.wording import counted

_ROW_NAMES = {"imported_series": "row", "labels": "label", "events": "event"}


@dataclass(frozen=True)
class BoundaryFile:
    """Fields without a `source` came with their series."""

    id_columns: list[str] = field(default_factory=list)
    source: str | None = ""


def fields_part(boundaries: Boundaries, origin: BoundaryFile) -> Part:
    fields, boxes = boundaries.table, boundaries.boxes
    others = {
        "places": pd.DataFrame({"place": fields.index, "field_id": fields["field_id"].array}),
        "boxes": pd.concat([fields.filter(["field_id", "boundary_year"]), boxes], axis=1),
    }
    extent = (*boxes[["west", "south"]].min(), *boxes[["east", "north"]].max())
    return Part("fields", fields, origin, others, extent=extent)


def known_fields(project: Project) -> KnownFields:
    if (run := project.runs.current("fields")) is None:
        return KnownFields()
    id_columns = run.settings_as(BoundaryFile).id_columns
    if run.has("places"):
        return KnownFields(run.table("places").set_index("place")["field_id"], id_columns)
    return KnownFields(run.table("fields", ["field_id"])["field_id"], id_columns)


def identities(paths: Iterable[Path], *qualifiers: object, named: bool = False) -> list[str]:
    """For each file, text that is the same when it is read again. `qualifiers` say which part was read."""
    found = []
    for path in paths:
        files = storage.files_in(path)
        size, checksum = sum(file.stat().st_size for file in files), sum(map(storage.checksum, files))
        found.append(" ".join(map(str, [size, checksum, path.name if named else "", *qualifiers])))
    return found


def notices(project: ProjectLike) -> pd.DataFrame:
    """Every row that was repaired or left out: `step`, `source`, `row`, `field_id`, `action`, `reason`."""
    run = Project.open(project).runs.current("notices")
    table = run.table("notices") if run else _of_step("", Log())
    return table.dropna(subset="action").reset_index(drop=True)


def notice_parts(project: Project, logs: dict[str, Log], names: Sequence[str] | None = None) -> list[Part]:
    """The notices of each step. They replace earlier ones about the named files, or about any file."""
    earlier = notices(project)
    outdated = earlier[earlier["step"].isin(logs) & (earlier["source"].isin(names) if names else True)]
    table = pd.concat([_of_step(step, log) for step, log in logs.items()] or [earlier[:0]])
    # A row without an action withdraws what was said of a file that is now in order.
    blanks = outdated.loc[~outdated["source"].isin(table["source"]), ["step", "source"]].drop_duplicates()
    table = pd.concat([table, blanks]).astype(table.dtypes).sort_values(NOTICE_ORDER, kind="stable")
    return [Part("notices", table)] if len(table) else []


def notice_counts(log: Log) -> dict[str, Any]:
    table = log.table()
    counts = table["action"].value_counts()
    return {
        **{action: int(counts.get(action, 0)) for action in ("repaired", "rejected", "ignored")},
        "unmatched_ids": table.loc[table["action"] == "unmatched", "field_id"].unique().tolist(),
    }


def effect_facts(effect: Effect) -> dict[str, Any]:
    rows = [difference for kind, difference in effect.differences.items() if kind in _ROW_NAMES]
    totals = {name: sum(getattr(one, name) for one in rows) for name in ("added", "overwritten", "removed")}
    return {"changed": effect.changed, **totals}


def effect_sentence(effect: Effect) -> str:
    if not effect.changed:
        return "The project already held this, so nothing changed."
    sentences = []
    for kind, rows in effect.differences.items():
        if noun := _ROW_NAMES.get(kind):
            removal = f", removes {rows.removed:,}" if rows.removed else ""
            overwriting = f"{rows.overwritten:,}" if rows.overwritten else "none"
            sentences.append(f"That adds {counted(rows.added, noun)}{removal} and overwrites {overwriting}.")
        elif rows.removed:
            sentences.append("That replaces imagery of the same place and dates.")
    if effect.reread:
        numbers = ", ".join(str(change.number) for change in effect.reread)
        sentences.append(f"It takes the place of an earlier reading of the same data (change {numbers}).")
    if effect.overlapping:
        numbers = ", ".join(str(change.number) for change in effect.overlapping)
        sentences.append(
            f"An earlier reading along with other files still counts (change {numbers}). If that one was "
            "wrong, take it back with `grazing undo PROJECT ID`."
        )
    return " ".join(sentences)


def _of_step(step: str, log: Log) -> pd.DataFrame:
    table = log.table()
    table.insert(0, "step", pd.Series(step, index=table.index, dtype="str"))
    return table
