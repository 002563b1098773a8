"""A project: one self-contained folder."""

from __future__ import annotations

import sqlite3
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import geopandas as gpd
import pandas as pd
import tomli_w
from filelock import FileLock

from grazing_core import resources, storage
from grazing_core.errors import InputError
from grazing_core.imagery.ground import SIDES
from grazing_core.project import freshness, history, migration
from grazing_core.project.closing import closings
from grazing_core.project.run import FACTS, Run
from grazing_core.project.runs import Runs
from grazing_core.seasons import Season
from grazing_core.storage import DamageError, damaged

if TYPE_CHECKING:
    from grazing_core.imagery.archive import Imagery
    from grazing_core.imagery.pieces import Piece

FORMAT = 2
SETTINGS_FILE = "project.toml"

ProjectLike: TypeAlias = "Project | Path | str"


@dataclass(frozen=True)
class _GreenUp:
    green_season: Season | None = None


class Project:
    """Reads what the user brought. Results are reached through `runs`."""

    def __init__(self, root: Path) -> None:
        self.root = storage.reachable(root.expanduser().resolve())
        self.runs = Runs(self.root)
        self.tiles_folder = self.root / "tiles"
        self._frozen_season: Season | None = None

    @classmethod
    def exists(cls, path: Path | str) -> bool:
        return (cls(Path(path)).root / SETTINGS_FILE).is_file()

    @classmethod
    def open(cls, project: ProjectLike) -> Project:
        if isinstance(project, Project):
            return project
        if not cls.exists(project):
            raise InputError(
                f"{project} is not a project: it has no {SETTINGS_FILE}. Make one with `grazing init`."
            )
        opened = cls(Path(project))
        # A season in the settings is from format 1, or was typed there. Either way it joins the history.
        if (settings := opened._settings())["format"] < FORMAT or "season" in settings:
            opened._migrate()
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

    def check_format(self) -> None:
        """Raises if the settings are damaged, or of a newer release."""
        self._settings()

    def as_of(self, run: Run) -> Project:
        """A read-only view of the project as it was when `run` was made."""
        view, inputs = Project(self.root), dict[str, str | None]({run.kind: run.id})
        for made in self.runs.lineage(run).values():
            inputs = made.inputs | inputs
        days = inputs.get("season")
        view._frozen_season = Season(*days.split()) if days else None
        view.runs = Runs(self.root, {kind: id_ for kind, id_ in inputs.items() if id_ and kind not in FACTS})
        return view

    def in_season(self, year: int | None) -> Project:
        """Where to read a season from: the project as it was closed, or else as it is."""
        run = closings(self).get(year) if year and not self.runs.is_frozen else None
        return self.as_of(run) if run else self

    def versions(self, *names: str) -> dict[str, str | None]:
        """What to record as a run's inputs: the current run of each kind, or the value of each fact."""
        ids = self.runs.ids(*names)
        return {name: self._fact(name) if name in FACTS else ids[name] for name in names}

    def outdated(self, run: Run, settings: object = None) -> str:
        """Why a result is out of date, or would be under these settings. Empty if it is current."""
        return freshness.why_outdated(self, run, settings)

    def fresh(self, kind: str, settings: object = None) -> Run | None:
        """The current run of this kind, unless it is out of date."""
        run = self.runs.current(kind)
        return run if run and not self.outdated(run, settings) else None

    def missing_data(self) -> str:
        """What a fetch that did not finish has left out, as a sentence. Empty if nothing."""
        return freshness.missing_data(self)

    @property
    def name(self) -> str:
        return str(self._settings().get("name", self.root.name))

    def rename(self, name: str) -> None:
        """The folder stays where it is, so that links and scripts keep working."""
        with self.runs.transaction():
            self._write_settings(self._settings() | {"name": name})

    @property
    def simulated(self) -> bool:
        return bool(self._settings().get("simulated", False))

    @property
    def season(self) -> Season:
        """The season that was set, or else that of the series' green-up, or the hemisphere's usual one."""
        if self._frozen_season:
            return self._frozen_season
        if chosen := self.runs.ids("chosen_season")["chosen_season"]:
            return _stored_season(self.runs.folder("chosen_season", chosen))
        with suppress(DamageError):  # Damaged series are made again, and their season with them.
            if (run := self.runs.current("series")) and (green := run.summary_as(_GreenUp).green_season):
                return green
        return Season.for_latitude(self.latitude() or 0)

    def latitude(self) -> float | None:
        bounds = self.bounds()
        return (bounds[1] + bounds[3]) / 2 if bounds else None

    def set_season(self, season: Season) -> None:
        history.supply(self, f"Set the season to {season}", [history.season_part(season)])

    def bounds(self) -> tuple[float, float, float, float] | None:
        """West, south, east and north of the fields, or else of the area or the imagery."""
        for kind in ("fields", "area"):
            if (run := self.runs.current(kind)) and (bounds := run.bounds(kind)):
                return bounds
        return self.imagery().bounds

    def fields(self, year: int | None = None) -> gpd.GeoDataFrame:
        """One row per field, with the boundary that applies in `year` (default: the latest)."""
        return fields_of(self.in_season(year).runs.current("fields"), year)

    def field_table(self, columns: Sequence[str] | None = None, year: int | None = None) -> pd.DataFrame:
        """The rows of `fields` without their shapes, which are slow to read. `field_id` always comes."""
        run = self.in_season(year).runs.current("fields")
        if run is None:
            return pd.DataFrame(fields_of(None).drop(columns="geometry"))
        stored = [name for name in run.columns("fields") if name != "geometry"]
        wanted = stored if columns is None else list(dict.fromkeys(["field_id", *columns]))
        keys = [name for name in stored if name == "boundary_year" and name not in wanted]
        return boundaries_in(run.table("fields", [*wanted, *keys]), year)[wanted]

    def field_boxes(self, year: int | None = None) -> pd.DataFrame:
        """For the rows of `fields`: `field_id`, and `west`, `south`, `east` and `north` in degrees."""
        run = self.in_season(year).runs.current("fields")
        if run is None or not run.has("boxes"):
            fields = self.fields(year)
            return fields[["field_id"]].join(fields.bounds.set_axis(SIDES, axis=1))
        return boundaries_in(run.table("boxes"), year)[["field_id", *SIDES]]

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
        """Publish pieces that were fetched into `tiles_folder`. Returns how many are new to the project."""
        with self.runs.transaction():
            run = self.runs.current("imagery")
            held = set(run.table("pieces", ["name"])["name"] if run else ())
            if new := {piece.name: piece for piece in pieces if piece.name not in held}:
                history.add_downloads(self, list(new.values()))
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
        run = self.runs.current(name)
        return run.table(name) if run else pd.DataFrame(columns=list(types)).astype(types)

    def _fact(self, name: str) -> str:
        if name == "season":
            season = self.season
            return f"{season.start} {season.end}"
        if name == "starter":
            return resources.starter_version()
        from grazing_core.project import records

        return str(records.count(self, records.Outcome))

    def _migrate(self) -> None:
        """The settings are written last, so a migration that is killed is simply done again."""
        with self.runs.transaction():
            settings = self._settings()
            if settings["format"] < FORMAT and not history.changes(self):
                migration.from_format_1(self, "season" in settings)
            if days := settings.get("season"):
                self.set_season(self._typed_season(days))
        with self.runs.transaction():
            settings = {name: value for name, value in self._settings().items() if name != "season"}
            self._write_settings(settings | {"format": FORMAT})

    def _typed_season(self, days: Any) -> Season:
        try:
            return Season(days["start"], days["end"])
        except (InputError, KeyError, TypeError) as error:
            raise InputError(
                f"The season in {self.root / SETTINGS_FILE} is {days!r}. Remove it, or write it under "
                '[season] as two days of every year, such as start = "04-01" and end = "10-31".'
            ) from error

    def _refuse_taken_names(self) -> None:
        # Old runs and jobs get cleaned up, which must never reach someone's own files.
        for name in ("runs", "tiles", "jobs", "set-aside", "manifest.json"):
            path = self.root / name
            if path.exists() and not (name == "manifest.json" and self.runs.is_empty()):
                raise InputError(
                    f"{self.root} already holds {name!r}, a name that projects use. Choose a new folder."
                )

    def _settings(self) -> dict[str, Any]:
        path = self.root / SETTINGS_FILE
        try:
            settings = tomllib.loads(storage.read_text(path))
            stored_format = int(settings["format"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(path) from error
        if stored_format > FORMAT:
            raise InputError(
                f"{self.root} has project format {stored_format}, which is newer than this version reads "
                f"({FORMAT}). Upgrade Grazing Monitor to open it."
            )
        return settings | {"format": stored_format}

    def _write_settings(self, settings: dict[str, Any]) -> None:
        storage.write_text(self.root / SETTINGS_FILE, tomli_w.dumps(settings))


@lru_cache(maxsize=8)
def _stored_season(folder: Path) -> Season:
    return Season(*Run.read(folder).table("season").iloc[0])


def fields_of(run: Run | None, year: int | None = None) -> gpd.GeoDataFrame:
    """The fields of a "fields" run. Where boundaries differ by year, the nearest year's applies."""
    if run is None:
        columns = {"field_id": pd.Series(dtype="str"), "area_ha": pd.Series(dtype="float64")}
        return gpd.GeoDataFrame(columns, geometry=[], crs=4326)
    return boundaries_in(run.table("fields"), year)


def boundaries_in(fields: gpd.GeoDataFrame, year: int | None) -> gpd.GeoDataFrame:
    if "boundary_year" not in fields:
        return fields
    years = fields["boundary_year"].astype("float64")
    # The 0.1 breaks ties towards the earlier year. An undated boundary serves every year without its own.
    distance = ((years + 0.1 - (9999 if year is None else year)).abs()).fillna(0.5 if year else 1e6)
    nearest = distance.groupby(fields["field_id"], sort=False).idxmin()
    return fields.loc[nearest].reset_index(drop=True)
