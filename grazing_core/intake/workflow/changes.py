"""The way back: list what users supplied or trained, take any of it back, or delete it for good."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from grazing_core.errors import InputError
from grazing_core.project import history as store
from grazing_core.project.closing import CLOSING
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.manifest import Change
from grazing_core.result import Result
from grazing_core.wording import counted

DELETED = "deleted for good"


@dataclass(frozen=True)
class Entry:
    """A change as users see it. `state` is empty while all of it counts."""

    id: int
    time: str
    what: str
    state: str
    is_undo: bool
    can_undo: bool
    can_forget: bool

    @property
    def when(self) -> str:
        return f"{datetime.fromisoformat(self.time).astimezone():%Y-%m-%d %H:%M}"


def entries(project: Project) -> list[Entry]:
    """Newest first."""
    changes = store.changes(project)
    undone = store.undone_by(changes)
    replacers = {part: change.number for change in store.in_force(changes) for part in change.replaces}
    listing = []
    for change in reversed(changes):
        states = [change.gone] if change.gone else []
        if change.number in undone:
            states.append(f"taken back by {undone[change.number]}")
        elif replacer := next((replacers[part] for part in change.parts.values() if part in replacers), None):
            states.append(f"replaced by {replacer}")
        holds_something = bool(store.origin(changes, change).parts)
        can_undo = change.number not in undone and holds_something and not _is_overtaken(changes, change)
        can_forget = change.number in undone and any(change.parts.values())
        state, is_undo = ", ".join(states), bool(change.undoes)
        listing.append(Entry(change.number, change.time, change.text, state, is_undo, can_undo, can_forget))
    return listing


def history(project: ProjectLike) -> Result:
    """List what was supplied, trained and taken back, newest first."""
    listing = entries(Project.open(project))
    lines = [
        f"{entry.id:>3}  {entry.when}  {entry.what}" + (f"  [{entry.state}]" if entry.state else "")
        for entry in listing
    ]
    return Result(
        "\n".join(lines) or "Nothing has been added to the project yet.", {"changes": [*map(vars, listing)]}
    )


def undo(project: ProjectLike, id: int | None = None) -> Result:
    """Take back the change with this number, which may itself be an undo.

    Without one, the latest change that still stands goes, so each call steps further back.
    """
    project = Project.open(project)
    with project.runs.transaction():
        changes = store.changes(project)
        change = _latest(project, changes) if id is None else _undoable(changes, id)
        subject = store.origin(changes, change)
        was_standing = subject.number not in store.undone_by(changes)
        text = f"{'Took' if was_standing else 'Brought'} back change {subject.number}: {subject.text}"
        done = store.take_back(project, change, text)
    return Result(
        f"{text}.",
        {"undone": change.number, "id": done.number},
        [f"This is change {done.number}. To reverse it, run `grazing undo PROJECT {done.number}`."],
    )


def forget(project: ProjectLike, id: int) -> Result:
    """Delete for good what a change brought, to free the disk. It must have been taken back first."""
    project = Project.open(project)
    with project.runs.transaction() as manifest:
        change = _numbered(manifest.changes, id)
        if not change.parts:
            raise InputError(f"Change {id} holds nothing to delete. `grazing history` lists the others.")
        if change.number not in store.undone_by(manifest.changes):
            raise InputError(
                f"Change {id} still stands. Take it back first, with `grazing undo PROJECT {id}`."
            )
        store.empty(project, change, DELETED)
        listed_elsewhere = set(manifest.parts())
        own = [
            (kind, part)
            for kind, part in change.parts.items()
            if part and (kind, part) not in listed_elsewhere
        ]
        pieces = [
            piece
            for kind, part in own
            if kind == "imagery"
            for piece in project.imagery(project.runs.get(kind, part)).pieces
        ]
        for kind, part in own:
            project.runs.discard(kind, part)
    # The tiles go only once the manifest is without them.
    with project.runs.transaction():
        in_use = _pieces_in_use(project)
        for piece in pieces:
            if piece.name not in in_use:
                piece.delete(project.tiles_folder)
    still_needed = [part for kind, part in own if project.runs.folder(kind, part).exists()]
    notes = (
        ["Results that were made from it keep their copy until they are replaced."] if still_needed else []
    )
    return Result(f"Deleted what change {id} brought: {change.text}.", {"id": change.number}, notes)


def _latest(project: Project, changes: Sequence[Change]) -> Change:
    latest = next((entry for entry in entries(project) if entry.can_undo and not entry.is_undo), None)
    if latest is None:
        raise InputError(
            "There is nothing to take back. To reverse an undo, give its number from `grazing history`."
        )
    return changes[latest.id - 1]


def _undoable(changes: Sequence[Change], number: int) -> Change:
    change = _numbered(changes, number)
    subject = store.origin(changes, change)
    if not subject.parts:
        why = f"What it brought was {subject.gone}" if subject.gone else "It changed nothing"
        raise InputError(f"Change {subject.number} cannot be taken back or brought back. {why}.")
    if by := store.undone_by(changes).get(change.number):
        raise InputError(
            f"Change {number} was already taken back, by change {by}. To reverse that, undo {by}."
        )
    if _is_overtaken(changes, change):
        latest = max(one.number for one in changes if store.origin(changes, one) == subject)
        raise InputError(
            f"Taking back change {number} would do nothing, since change {latest} has overtaken it. "
            f"To reverse that, undo {latest}."
        )
    return change


def _is_overtaken(changes: Sequence[Change], change: Change) -> bool:
    """Whether a later undo of the same change would keep things as they are, were this undo taken back."""
    if not change.undoes:
        return False
    subject = store.origin(changes, change).number
    afterwards = [*changes, Change(len(changes) + 1, "", "", undoes=change.number)]
    return (subject in store.undone_by(changes)) == (subject in store.undone_by(afterwards))


def _numbered(changes: Sequence[Change], number: int) -> Change:
    if not (str(number).isdecimal() and 1 <= int(number) <= len(changes)):
        raise InputError(
            f"There is no change {number}: the project has {counted(len(changes), 'change')}. "
            "`grazing history` lists them."
        )
    return changes[int(number) - 1]


def _pieces_in_use(project: Project) -> set[str]:
    """Those of any part or download, and those that an issued plan or a closed season shows as evidence."""
    ids = [*project.runs.ids("imagery", "downloads").items(), *project.runs.manifest().parts()]
    frozen = [*project.runs.kept("plan"), *project.runs.kept(CLOSING)]
    ids += [("imagery", project.as_of(run).runs.ids("imagery")["imagery"]) for run in frozen]
    return {
        name
        for kind, run_id in ids
        if kind in ("imagery", "downloads") and run_id and project.runs.folder(kind, run_id).exists()
        for name in project.runs.get(kind, run_id).table("pieces", ["name"])["name"]
    }
