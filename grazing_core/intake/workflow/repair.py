"""Checks every stored file against its checksum, and makes a damaged project usable again.

Whatever the project stops using is moved to `set-aside` first. Only drafts of killed commands are deleted.
"""

import shutil
import sqlite3
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from grazing_core import storage
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.pieces import Piece
from grazing_core.intake.workflow.fetch.receipts import forget_pieces
from grazing_core.project import history, imported
from grazing_core.project.closing import CLOSING
from grazing_core.project.folder import FORMAT, SETTINGS_FILE, Project, ProjectLike
from grazing_core.project.layers import own_layers
from grazing_core.project.run import RECORD_FILE, Run, checksums
from grazing_core.project.runs import unfinished
from grazing_core.project.sums import SUPPLIED, accumulates
from grazing_core.result import Result
from grazing_core.storage import DamageError
from grazing_core.wording import listed

SET_ASIDE = "set-aside"
_DAMAGED = "set aside as damaged"
_BRING_IMAGERY = "Run `grazing fetch` or `grazing import` again."
# What no command makes again by itself. Everything else follows from these.
_REMEDIES = {
    "fields": "Run `grazing init --fields` again. Until then, any earlier boundaries are in use.",
    "area": "Run `grazing init --area` again.",
    "chosen_season": "Run `grazing init --season` again.",
    "imagery": _BRING_IMAGERY,
    "downloads": "Run `grazing fetch` again.",
    "imported_series": "Run `grazing import` again.",
    "labels": "Run `grazing label` again.",
    "events": "Run `grazing label` again.",
    "rules": "Run `grazing rules` with the file again. Until then, any earlier rules are in use.",
    "holding_column": "Run `grazing rules --holding-column` again.",
    "wording": "Run `grazing report-wording` with the file again.",
    "notices": "It only listed repaired rows.",
    "model": "Run `grazing train` again. Until then, verdicts come from an earlier model or the starter.",
    "grass_model": "Run `grazing grassland --samples` again. The map keeps its own copy of its model.",
    "closing": "The season is open again. Restore it from a copy, or run `grazing close` again.",
    "plan": "An issued plan can only be restored from a copy. Its outcomes are kept.",
}
_NOTHING_LOST = "Nothing was lost."


@dataclass(frozen=True)
class _Finding:
    what: str
    remedy: str


def repair(project: ProjectLike) -> Result:
    """Check a project, mend what can be mended, and move the rest of what is damaged to `set-aside`."""
    findings = []
    root = project.root if isinstance(project, Project) else Path(project)
    if Project.exists(root) and _checked(root).runs.restore_manifest():
        findings.append(_Finding("manifest.json", "Its spare copy has taken its place."))
    project = Project.open(project)
    _check_records(project)  # A refusal after the mending would leave unsaid what was set aside.
    with project.runs.transaction():
        findings += _repair_runs(project)
    findings += _withdraw_pieces(project) + _withdraw_pictures(project)
    with project.runs.transaction():
        findings += _clear_leftovers(project)

    facts = {"damaged": [finding.what for finding in findings]}
    if not findings:
        return Result(f"Nothing that {project.name} uses is damaged.", facts)
    notes = [f"{finding.what} was damaged. {finding.remedy}" for finding in findings]
    if project.simulated:
        notes.append("To get the whole demo back, delete its folder and run `grazing demo`.")
    shelf = project.root / SET_ASIDE
    where = f" What was damaged is in {shelf}." if shelf.exists() else ""
    return Result(f"{project.name} can be used again.{where}", facts, notes)


def _checked(root: Path) -> Project:
    project = Project(root)
    try:
        project.check_format()
    except DamageError as error:
        raise InputError(
            f"{SETTINGS_FILE} is damaged ({error.__cause__}), and its settings cannot be guessed. Correct it "
            f"in a text editor. It needs the line `format = 1`, which opens every format up to {FORMAT}, and "
            "in a demo also `simulated = true`."
        ) from error
    return project


def _repair_runs(project: Project) -> list[_Finding]:
    manifest = project.runs.manifest()
    parts, in_use = set(manifest.parts()), set(manifest.in_use())
    findings, damaged = [], []
    for kind, run_id in _damaged_runs(project):
        if (kind, run_id) in parts and _mend(project, kind, run_id):
            findings.append(_Finding(f"runs/{kind}/{run_id}", _NOTHING_LOST))
        elif (kind, run_id) in parts | in_use or project.runs.folder(kind, run_id).exists():
            damaged.append((kind, run_id))
    # A sum that is sound still holds what its damaged parts brought. That of series only names its parts.
    sums = {
        kind: run for kind, run in manifest.current.items() if (kind, run) not in damaged and _adds_up(kind)
    }
    standing = {kind: history.parts_in_force(project, kind) for kind in sums}
    saved = {
        kind for kind, run in damaged if run in standing.get(kind, ()) and sums[kind] not in standing[kind]
    }
    for kind, run_id in damaged:
        remedy = _remedy(project, kind, run_id, sums) + _lost_evidence(project, kind, run_id)
        findings.append(_Finding(f"runs/{kind}/{run_id}", remedy))
    for kind, run_id in damaged:
        _set_aside(project, project.runs.folder(kind, run_id))
        project.runs.withdraw(kind, run_id)
        history.drop_part(project, run_id, _DAMAGED)
    for kind in sorted(saved):
        earlier = [part for part in history.parts_in_force(project, kind) if part and part != sums[kind]]
        text = f"Saved the {SUPPLIED[kind].title} as a whole, since a part was damaged"
        history.record(project, text, {kind: sums[kind]}, earlier)
    if any(kind == "downloads" for kind, _ in damaged):
        _recover_downloads(project, "imagery" in sums)
    for kind in sorted({kind for kind, _ in damaged} & {*SUPPLIED, "model", "grass_model", "closing"}):
        history.add_up(project, kind)
    return findings


def _damaged_runs(project: Project) -> list[tuple[str, str]]:
    manifest = project.runs.manifest()
    waiting, damaged = sorted({*manifest.in_use(), *manifest.parts()}), []
    for kind, run_id in waiting:
        try:
            run = project.runs.get(kind, run_id)
            waiting += [source for source in run.sources if source not in waiting]
            run.verify()
        except DamageError:
            damaged.append((kind, run_id))
    return damaged


def _adds_up(kind: str) -> bool:
    return kind in SUPPLIED and SUPPLIED[kind].add is not None


def _remedy(project: Project, kind: str, run_id: str, sums: dict[str, str]) -> str:
    manifest = project.runs.manifest()
    change = next((change for change in manifest.changes if run_id in change.parts.values()), None)
    if change:
        counts = run_id in history.parts_in_force(project, kind)
        if counts and kind in sums:
            return f"Its data is still in use, but change {change.number} can no longer be taken back."
        in_use = counts and (accumulates(kind) or manifest.current.get(kind) == run_id)
        if not in_use:
            return f"It held change {change.number} ({change.text}). That was not in use."
        held = f"It held change {change.number} ({change.text}), which no longer counts. {_REMEDIES[kind]}"
        if kind == imported.KIND and run_id != history.parts_in_force(project, kind)[-1]:
            held += (
                " The other imports still count. If a later one corrected this file, import that again too."
            )
        return held
    if (kind, run_id) not in manifest.in_use():
        return "It is an earlier result."
    if kind in SUPPLIED or (kind == "downloads" and "imagery" in sums):
        return "It was added up again from its parts."
    return _REMEDIES.get(kind, "The command that needs it makes it again.")


def _lost_evidence(project: Project, kind: str, run_id: str) -> str:
    """Plans and closed seasons keep to the very runs that they were made from, so no remedy reaches them."""
    manifest, sentences = project.runs.manifest(), ""
    plans = [
        one for one in manifest.kept.get("plan", []) if _rests_on(project, ("plan", one), (kind, run_id))
    ]
    if plans:
        sentences += f" Still whole, but without some of their evidence: the plans {listed(plans)}."
    closed = filter(None, history.parts_in_force(project, CLOSING))
    if any(_rests_on(project, (CLOSING, one), (kind, run_id)) for one in closed):
        sentences += " A closed season lacks some of its evidence until it is reopened, and closed again."
    return sentences


def _rests_on(project: Project, run: tuple[str, str], source: tuple[str, str]) -> bool:
    waiting = [run]
    for made in waiting:
        with suppress(DamageError):
            waiting += [one for one in project.runs.get(*made).sources if one not in waiting]
    return source in waiting[1:]


def _mend(project: Project, kind: str, run_id: str) -> bool:
    """Keep a part whose table is sound, without its damaged record or side files. Returns whether it did."""
    folder = project.runs.folder(kind, run_id)
    if kind not in SUPPLIED or not folder.resolve().is_relative_to(project.root):
        return False
    try:
        run = Run.read(folder)
        harmed = run.damaged_files()
    except DamageError:
        run, harmed = Run(kind, run_id, folder, "", "", {}, {}, {}, checksums(folder)), [RECORD_FILE]
    try:
        is_series = kind == imported.KIND
        tables = [layer.name for layer in own_layers(run)] if is_series else [SUPPLIED[kind].table]
        if not tables or any(f"{table}.parquet" in harmed for table in tables):
            return False
        for table in tables:
            deque(run.batches(table), maxlen=0)
    except DamageError:
        return False
    for name in harmed:
        _set_aside(project, folder / name)
    replace(
        run, files={name: checksum for name, checksum in run.files.items() if name not in harmed}
    ).write_record()
    return True


def _recover_downloads(project: Project, sum_is_sound: bool) -> None:
    if sum_is_sound:
        parts = (
            project.runs.get(kind, part)
            for kind, part in project.runs.manifest().parts()
            if kind == "imagery"
        )
        from_files = {piece.name for run in parts for piece in project.imagery(run).pieces}
        history.add_downloads(
            project, [piece for piece in project.imagery().pieces if piece.name not in from_files]
        )
    else:  # Or else `fetch` would say that there is nothing new.
        project.runs.make_current("fetched", None)


def _withdraw_pieces(project: Project) -> list[_Finding]:
    if project.runs.current("lost_pieces"):  # They may have been restored from a copy.
        with project.runs.transaction():
            history.add_up(project, "imagery")
    pieces = project.imagery().pieces
    sound = map_tasks(partial(Piece.is_sound, folder=project.tiles_folder), pieces, "Checking the imagery")
    damaged = [piece for piece, is_sound in zip(pieces, sound) if not is_sound]
    if not damaged:
        return []
    # The files go first: were one left in place, the next import would take it for finished.
    for piece in damaged:
        _set_aside(project, piece.path(project.tiles_folder), follow_links=True)
    with project.runs.transaction():
        forget_pieces(project, damaged)
        earlier = project.imagery(run).pieces if (run := project.runs.current("lost_pieces")) else []
        with project.runs.create("lost_pieces") as draft:
            draft.write_table("pieces", Imagery(project.tiles_folder, [*earlier, *damaged]).index())
        history.add_up(project, "imagery")
    return [
        _Finding(f"imagery from {source}", _BRING_IMAGERY) for source in sorted({p.source for p in damaged})
    ]


def _withdraw_pictures(project: Project) -> list[_Finding]:
    if not project.runs.current("pictures"):
        return []
    from grazing_core.intake.workflow.fetch.pictures import Pictures

    pictures = Pictures(project.root)
    if not (damaged := [one for one in pictures.imagery.pieces if not one.is_sound(project.tiles_folder)]):
        return []
    for piece in damaged:
        _set_aside(project, piece.path(project.tiles_folder), follow_links=True)
    pictures.forget(damaged)
    return [_Finding("A picture of a field", "It is fetched again when it is wanted.")]


def _clear_leftovers(project: Project) -> list[_Finding]:
    """Drafts of killed commands go. A finished run that the manifest has never heard of is set aside."""
    for folder in (project.root, project.root / "reports", *project.tiles_folder.glob(".drafts")):
        storage.clear_abandoned(folder)
    findings = []
    replaced = project.runs.manifest().replaced
    with suppress(DamageError):
        for folder in project.runs.unlisted():
            name = f"{folder.parent.name}/{folder.name}"
            if name not in replaced and not unfinished(folder):
                _set_aside(project, folder)
                remedy = (
                    "The manifest may be older than the project: check `grazing history` for what is missing."
                )
                findings.append(_Finding(f"The record of runs/{name}", remedy))
    return findings


def _check_records(project: Project) -> None:
    try:
        with project.database() as database:
            if database.execute("PRAGMA quick_check").fetchone() == ("ok",):
                return
    except InputError as error:
        if isinstance(error.__cause__, sqlite3.OperationalError):  # The disk, a permission or a lock.
            raise
    raise InputError(
        "The project's reviews and visit outcomes (records.sqlite) are damaged. Restore that file from a "
        "copy, or move it away and enter them again. Then run `grazing repair PROJECT` again."
    )


def _set_aside(project: Project, path: Path, follow_links: bool = False) -> None:
    """`tiles` may be a link to a larger disk. Any other link in someone else's project may lead anywhere."""
    if path.exists() and (follow_links or path.resolve().is_relative_to(project.root)):
        shelf = project.root / SET_ASIDE
        shelf.mkdir(exist_ok=True)
        shutil.move(path, shelf / f"{len(list(shelf.iterdir())) + 1}-{path.parent.name}-{path.name}")
