"""A project: one self-contained folder."""

from __future__ import annotations

import sqlite3
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import geopandas as gpd
import pandas as pd
import tomli_w
from filelock import FileLock

from grazing_core import storage
from grazing_core.errors import InputError
from grazing_core.project.runs import Run, Runs, damaged
from grazing_core.seasons import Season

if TYPE_CHECKING:
    from grazing_core.imagery.archive import Imagery
    from grazing_core.imagery.pieces import Piece

FORMAT = 1
SETTINGS_FILE = "project.toml"

ProjectLike: TypeAlias = "Project | Path | str"


class Project:
    """Reads what the user brought. Results are reached through `runs`."""

    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.runs = Runs(self.root)
        self.tiles_folder = self.root / "tiles"
        self._frozen_season: Season | None = None

    @classmethod
    def exists(cls, path: Path | str) -> bool:
        return (Path(path).expanduser() / SETTINGS_FILE).is_file()

    @classmethod
    def open(cls, project: ProjectLike) -> Project:
        if isinstance(project, Project):
            return project
        if not cls.exists(project):
            raise InputError(
                f"{project} is not a project: it has no {SETTINGS_FILE}. Make one with `grazing init`."
            )
        opened = cls(Path(project))
        opened._settings()
        return opened

    @classmethod
    def create(cls, path: Path | str, *, simulated: bool = False) -> Project:
        """Start a project in a folder. Other files there stay, and an existing project is just opened."""
        project = cls(Path(path))
        project.root.mkdir(parents=True, exist_ok=True)
        with FileLock(project.root / ".lock"):
            if not cls.exists(path):
                project._refuse_taken_names()
                project.runs.start()
                project._write_settings({"format": FORMAT, "name": project.root.name, "simulated": simulated})
        return cls.open(path)

    def as_of(self, run: Run) -> Project:
        """A read-only view of the project as it was when `run` was made."""
        lineage = self.runs.lineage(run)
        view = Project(self.root)
        view.runs = Runs(self.root, {kind: source.id for kind, source in lineage.items()})
        seasons = (source.settings["season"] for source in lineage.values() if "season" in source.settings)
        view._frozen_season = next((Season(*days) for days in seasons), None)
        return view

    @property
    def name(self) -> str:
        return str(self._settings().get("name", self.root.name))

    @property
    def simulated(self) -> bool:
        return bool(self._settings().get("simulated", False))

    @property
    def season(self) -> Season:
        """The season that was set, or else the usual one for the project's hemisphere."""
        if self._frozen_season:
            return self._frozen_season
        if chosen := self._settings().get("season"):
            return Season(str(chosen.get("start")), str(chosen.get("end")))
        bounds = self.bounds()
        return Season.for_latitude((bounds[1] + bounds[3]) / 2 if bounds else 0)

    def set_season(self, season: Season) -> None:
        with self.runs.transaction():
            self._write_settings({**self._settings(), "season": {"start": season.start, "end": season.end}})

    def bounds(self) -> tuple[float, float, float, float] | None:
        """West, south, east and north of the fields, or else of the area or the imagery."""
        for kind in ("fields", "area"):
            if (run := self.runs.current(kind)) and (bounds := run.bounds(kind)):
                return bounds
        return self.imagery().bounds

    def fields(self, year: int | None = None) -> gpd.GeoDataFrame:
        """One row per field, with the boundary that applies in `year` (default: the latest)."""
        return fields_of(self.runs.current("fields"), year)

    def area(self) -> gpd.GeoDataFrame | None:
        run = self.runs.current("area")
        return run.table("area") if run else None

    def labels(self) -> pd.DataFrame:
        return self._label_table("labels", {"field_id": "str", "year": "int64", "label": "str"})

    def events(self) -> pd.DataFrame:
        day = "datetime64[ns]"
        return self._label_table("events", {"field_id": "str", "event": "str", "start": day, "end": day})

    def imagery(self, run: Run | None = None) -> Imagery:
        """The stored imagery: as it is now, or as an earlier "imagery" run recorded it."""
        from grazing_core.imagery.archive import Imagery

        run = run or self.runs.current("imagery")
        try:
            return Imagery.from_index(self.tiles_folder, run.table("pieces") if run else None)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(self.root / "runs" / "imagery") from error

    def add_pieces(self, pieces: Sequence[Piece]) -> int:
        """Publish pieces written to `tiles_folder`. Returns how many the project did not have yet."""
        from grazing_core.imagery.archive import Imagery

        with self.runs.transaction():
            stored = {piece.name: piece for piece in self.imagery().pieces}
            new = {piece.name: piece for piece in pieces if piece.name not in stored}
            if new:
                with self.runs.create("imagery") as draft:
                    draft.write_table(
                        "pieces", Imagery(self.tiles_folder, [*stored.values(), *new.values()]).index()
                    )
        return len(new)

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        """One transaction on what people entered. Writers wait for each other."""
        path = self.root / "records.sqlite"
        try:
            with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection, connection:
                connection.execute("PRAGMA trusted_schema = OFF")
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{path} could not be used ({error}), so nothing was saved. Check the free disk space and "
                "the file's permissions, or restore it from a copy."
            ) from error

    def _label_table(self, name: str, types: dict[str, str]) -> pd.DataFrame:
        run = self.runs.current("labels")
        return run.table(name) if run and run.has(name) else pd.DataFrame(columns=list(types)).astype(types)

    def _refuse_taken_names(self) -> None:
        # Old runs and jobs get cleaned up, which must never reach someone's own files.
        for name in ("runs", "tiles", "jobs", "manifest.json"):
            path = self.root / name
            if path.exists() and not (name == "manifest.json" and self.runs.is_empty()):
                raise InputError(
                    f"{self.root} already holds {name!r}, a name that projects use. Choose a new folder."
                )

    def _settings(self) -> dict[str, Any]:
        path = self.root / SETTINGS_FILE
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8"))
            stored_format = int(settings["format"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(path) from error
        if stored_format > FORMAT:
            raise InputError(
                f"{self.root} has project format {stored_format}, which is newer than this version reads "
                f"({FORMAT}). Upgrade Grazing Monitor to open it."
            )
        return settings

    def _write_settings(self, settings: dict[str, Any]) -> None:
        storage.write_text(self.root / SETTINGS_FILE, tomli_w.dumps(settings))


def fields_of(run: Run | None, year: int | None = None, ids: Sequence[str] | None = None) -> gpd.GeoDataFrame:
    """The fields of a "fields" run. Where boundaries differ by year, the nearest year's applies."""
    if run is None:
        columns = {"field_id": pd.Series(dtype="str"), "area_ha": pd.Series(dtype="float64")}
        return gpd.GeoDataFrame(columns, geometry=[], crs=4326)
    return boundaries_in(run.table("fields", filters=[("field_id", "in", list(ids))] if ids else None), year)


def boundaries_in(fields: gpd.GeoDataFrame, year: int | None) -> gpd.GeoDataFrame:
    if "boundary_year" not in fields:
        return fields
    years = fields["boundary_year"].astype("float64")
    # The 0.1 breaks ties towards the earlier year. An undated boundary serves every year without its own.
    distance = ((years + 0.1 - (9999 if year is None else year)).abs()).fillna(0.5 if year else 1e6)
    nearest = distance.groupby(fields["field_id"], sort=False).idxmin()
    return fields.loc[nearest].reset_index(drop=True)
