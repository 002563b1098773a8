"""What users supplied or trained, as a list of changes that only grows.

Each change keeps what it brought as parts of its own. What the project holds is the sum of the parts in
force, published as the current run of each kind. Taking a change back is one more change.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import reduce
from typing import TYPE_CHECKING

import pandas as pd

from grazing_core.project import imported
from grazing_core.project.manifest import Change
from grazing_core.project.run import Run
from grazing_core.project.sums import SUPPLIED, Difference, accumulates, difference, is_same

if TYPE_CHECKING:
    from grazing_core.imagery.pieces import Piece
    from grazing_core.project.folder import Project
    from grazing_core.seasons import Season


@dataclass(frozen=True)
class Part:
    """Something supplied and not yet stored. With `alone`, the earlier parts of its kind stop counting.

    A table whose shapes are packed has their `extent`.
    """

    kind: str
    table: pd.DataFrame
    settings: object = None
    other_tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    alone: bool = False
    extent: tuple[float, ...] | None = None


@dataclass(frozen=True)
class SeriesPart:
    """Series as `layers.staged` left them."""

    staged: Run
    alone: bool = False
    kind: str = imported.KIND


@dataclass(frozen=True)
class Effect:
    """What new parts do to a project. `reread` has the earlier changes that came from the same files.

    `overlapping` has those that came from some of them along with others, and so go on counting.
    """

    changed: bool
    differences: dict[str, Difference]
    reread: list[Change]
    overlapping: list[Change]


@dataclass(frozen=True)
class _Outcome:
    """What a project would hold of a kind, which for series is not worked out, and how that differs."""

    total: pd.DataFrame | None
    difference: Difference | None


def season_part(season: Season) -> Part:
    return Part("chosen_season", pd.DataFrame({"start": [season.start], "end": [season.end]}))


def changes(project: Project) -> list[Change]:
    """Oldest first."""
    return project.runs.manifest().changes


def undone_by(history: Sequence[Change]) -> dict[int, int]:
    """For each change that is taken back, the number of the undo. One that was itself undone is none."""
    undone: dict[int, int] = {}
    for change in reversed(history):
        if change.undoes and change.number not in undone:
            undone[change.undoes] = change.number
    return undone


def in_force(history: Sequence[Change]) -> list[Change]:
    undone = undone_by(history)
    return [change for change in history if change.number not in undone]


def parts_in_force(project: Project, kind: str, without: Iterable[str] = ()) -> list[str | None]:
    """The parts that count, oldest first. None stands for a return to the default."""
    standing = in_force(changes(project))
    replaced = {*without, *(part for change in standing for part in change.replaces)}
    return [
        change.parts[kind]
        for change in standing
        if kind in change.parts and change.parts[kind] not in replaced
    ]


def supply(
    project: Project,
    text: str,
    parts: Sequence[Part | SeriesPart],
    sources: Sequence[str] = (),
    *,
    dry_run: bool = False,
) -> Effect:
    """Add parts as one change. A file that is read again takes the place of its earlier reading.

    Nothing is recorded if the project holds all this already, and has it from the same files.
    """
    with project.runs.transaction():
        standing = in_force(changes(project))
        related = [change for change in standing if set(change.sources) & set(sources)]
        reread = [change for change in related if set(change.sources) <= set(sources)]
        replaces = [part for change in reread for part in _added_parts(change)]
        for part in parts:
            if part.alone:
                replaces += filter(None, (change.parts.get(part.kind) for change in standing))
        outcomes = {part.kind: outcome for part in parts if (outcome := _outcome(project, part, replaces))}
        differences = {kind: one.difference for kind, one in outcomes.items() if one.difference}
        replaced = {part for change in standing for part in change.replaces}
        counting = [change for change in related if not set(_added_parts(change)) <= replaced]
        effect = Effect(
            changed=bool(outcomes.keys() - {"notices"}),
            differences=differences,
            reread=[change for change in counting if change in reread],
            overlapping=[change for change in counting if change not in reread],
        )
        is_known = not sources or any(set(sources) == set(change.sources) for change in counting)
        if not dry_run and (outcomes or not is_known):
            worth_keeping = [part for part in parts if part.kind in outcomes or accumulates(part.kind)]
            ids = {part.kind: _store(project, part) for part in worth_keeping}
            _append(project, Change(0, "", text, dict(ids), tuple(replaces), tuple(sources)))
            for kind, outcome in outcomes.items():
                _publish(project, kind, outcome.total)
            for kind in {kind for change in reread for kind in change.parts} - ids.keys():
                add_up(project, kind)
        return effect


def record(
    project: Project, text: str, parts: Mapping[str, str | None], replaces: Sequence[str] = ()
) -> Change:
    """Add runs that are stored already, such as a trained model, as one change."""
    with project.runs.transaction():
        change = _append(project, Change(0, "", text, dict(parts), tuple(replaces)))
        for kind in parts:
            add_up(project, kind)
        return change


def complete(project: Project, kind: str, part_id: str, fuller_id: str, text: str) -> None:
    """Put a fuller run in a part's place in its own change, so that one undo takes back both."""
    with project.runs.transaction() as manifest:
        for row, change in enumerate(manifest.changes):
            if change.parts.get(kind) == part_id:
                manifest.changes[row] = replace(change, text=text, parts={**change.parts, kind: fuller_id})
        add_up(project, kind)


def take_back(project: Project, change: Change, text: str) -> Change:
    with project.runs.transaction():
        undo = _append(project, Change(0, "", text, undoes=change.number))
        subject = origin(changes(project), change)
        replaced = {kind for kind, part in project.runs.manifest().parts() if part in subject.replaces}
        for kind in sorted({*subject.parts, *replaced}):
            add_up(project, kind)
        return undo


def origin(history: Sequence[Change], change: Change) -> Change:
    """The change that an undo is about in the end."""
    return origin(history, history[change.undoes - 1]) if change.undoes else change


def drop_part(project: Project, part_id: str, why: str) -> None:
    """Note in its changes that the project no longer has a part."""
    with project.runs.transaction() as manifest:
        for row, change in enumerate(manifest.changes):
            if part_id in change.parts.values():
                rest = {kind: part for kind, part in change.parts.items() if part != part_id}
                # What a user's file replaced stays so. What a saved sum stood in for counts again.
                replaces = change.replaces if change.sources or rest else ()
                manifest.changes[row] = replace(change, parts=rest, replaces=replaces, sources=(), gone=why)


def empty(project: Project, change: Change, why: str) -> None:
    with project.runs.transaction() as manifest:
        manifest.changes[change.number - 1] = replace(change, parts={}, sources=(), gone=why)


def add_up(project: Project, kind: str) -> None:
    """Make the current run of a kind the sum of its parts in force."""
    ids = parts_in_force(project, kind)
    if kind == imported.KIND:
        imported.add_up(project, list(filter(None, ids)))
        return
    if kind not in SUPPLIED or not SUPPLIED[kind].add:
        project.runs.make_current(kind, ids[-1] if ids else None)
        return
    total = _total(project, kind, ids)
    current = project.runs.ids(kind)[kind]
    is_dropped = current not in ids and (kind, current) in project.runs.manifest().parts()
    if is_dropped or not is_same(_held(project, kind), total):
        _publish(project, kind, total)


def add_downloads(project: Project, pieces: Sequence[Piece]) -> None:
    """Fetched imagery is no change of the user's: it can be had again, and imports lie on top of it."""
    from grazing_core.imagery.archive import Imagery

    index = Imagery(project.tiles_folder, pieces).index()
    if earlier := project.runs.current("downloads"):
        index = pd.concat([earlier.table("pieces"), index]) if pieces else earlier.table("pieces")
    with project.runs.create("downloads") as draft:
        draft.write_table("pieces", index.drop_duplicates("name"))
    _publish(project, "imagery", _total(project, "imagery", parts_in_force(project, "imagery")))


def _append(project: Project, change: Change) -> Change:
    with project.runs.transaction() as manifest:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        manifest.changes.append(replace(change, number=len(manifest.changes) + 1, time=now))
        return manifest.changes[-1]


def _added_parts(change: Change) -> list[str]:
    return [part for kind, part in change.parts.items() if part and accumulates(kind)]


def _outcome(project: Project, part: Part | SeriesPart, replaces: list[str]) -> _Outcome | None:
    """None if the project holds all this already."""
    if isinstance(part, SeriesPart):
        ids, held = parts_in_force(project, part.kind, without=replaces), project.runs.current(part.kind)
        staying = [project.runs.get(part.kind, one) for one in ids if one]
        if held and ids == parts_in_force(project, part.kind):
            staying = [held]
        rows = imported.compare(held, staying, part.staged)
        return _Outcome(None, rows) if rows else None
    supplied, table = SUPPLIED[part.kind], _held(project, part.kind)
    total = _sum_with(project, part, table, replaces)
    if is_same(table, total) and _same_other_tables(project, part):
        return None
    return _Outcome(total, difference(table, total, supplied.key) if supplied.add and supplied.key else None)


def _held(project: Project, kind: str) -> pd.DataFrame | None:
    run = project.runs.current(kind)
    return run.packed_table(SUPPLIED[kind].table) if run else None


def _same_other_tables(project: Project, part: Part) -> bool:
    run = project.runs.current(part.kind)
    return all(
        run and run.has(name) and is_same(run.table(name), table) for name, table in part.other_tables.items()
    )


def _sum_with(project: Project, part: Part, held: pd.DataFrame | None, replaces: list[str]) -> pd.DataFrame:
    add = SUPPLIED[part.kind].add
    if add is None:
        return part.table
    staying = parts_in_force(project, part.kind, without=replaces)
    if staying != parts_in_force(project, part.kind):
        held = _total(project, part.kind, staying)
    return part.table if held is None else add(held, part.table)


def _total(project: Project, kind: str, ids: Sequence[str | None]) -> pd.DataFrame | None:
    runs = [project.runs.get(kind, part) for part in ids if part]
    if kind == "imagery" and (downloads := project.runs.current("downloads")):
        runs.insert(0, downloads)
    add = SUPPLIED[kind].add
    if not runs or add is None:
        return None
    total = reduce(add, (run.table(SUPPLIED[kind].table) for run in runs))
    return _without_lost(project, total) if kind == "imagery" else total


def _without_lost(project: Project, index: pd.DataFrame) -> pd.DataFrame | None:
    """Pieces that `repair` has set aside count again once they are stored anew."""
    if run := project.runs.current("lost_pieces"):
        lost = [
            piece.name
            for piece in project.imagery(run).pieces
            if not piece.path(project.tiles_folder).exists()
        ]
        index = index[~index["name"].isin(lost)]
    return index if len(index) else None


def _store(project: Project, part: Part | SeriesPart) -> str:
    if isinstance(part, SeriesPart):
        return imported.store(project.runs, part.staged)
    with project.runs.create(part.kind, settings=part.settings, current=False) as draft:
        if part.extent:
            draft.write_packed(SUPPLIED[part.kind].table, part.table, part.extent)
        else:
            draft.write_table(SUPPLIED[part.kind].table, part.table)
        for name, table in part.other_tables.items():
            draft.write_table(name, table)
    return draft.run.id


def _publish(project: Project, kind: str, total: pd.DataFrame | None) -> None:
    """A part that stands alone is its own sum, so a first import is written only once."""
    ids = parts_in_force(project, kind)
    if kind == imported.KIND:
        add_up(project, kind)
    elif total is None:
        project.runs.make_current(kind, None)
    elif not SUPPLIED[kind].add or (len(ids) == 1 and kind != "imagery"):
        project.runs.make_current(kind, ids[-1])
    else:
        with project.runs.create(kind) as draft:
            draft.write_table(SUPPLIED[kind].table, total)
