"""A boundary file, from its upload through a preview into a project, and the rows that needed repair."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import streamlit as st

from grazing_core.intake.page.projects import new_folder, suggested_name
from grazing_core.intake.workflow.files import ReadBoundaries, init
from grazing_core.intake.workflow.land import MovedLand, placed
from grazing_core.intake.workflow.preview import BoundaryPreview, preview_boundaries
from grazing_core.project import history
from grazing_core.project.folder import Project
from grazing_core.sources.notices import Log, reading
from grazing_core.sources.vectors.boundaries import read_area
from grazing_core.sources.vectors.files import VECTOR_SUFFIXES, layer_names
from grazing_core.sources.vectors.geometry import hectares
from grazing_core.ui.widgets import cache, messages
from grazing_core.ui.widgets.files import export_menu, file_input
from grazing_core.ui.widgets.projects import switch_project
from grazing_core.ui.widgets.text import CONTROLS, in_page_words, plain
from grazing_core.wording import counted

FIELDS, AREA = "Fields", "An area to cover whole"
NEW, THIS = "A new project", "This project"
MOST_ROWS = 20_000
_LONGEST_SAMPLE = 24
HEADINGS = {"source": "File", "row": "Row", "field_id": "Field", "action": "What happened", "reason": "Why"}


@dataclass(frozen=True, eq=False)
class Preview:
    """What a file would bring in. `shapes` has `field_id` and `area_ha`. An area has no `fields`."""

    shapes: gpd.GeoDataFrame
    notices: pd.DataFrame
    notes: list[str]
    fields: ReadBoundaries | None = None


def times_given(project: Project) -> int:
    """It changes when boundaries come in, and not when they are taken back."""
    return sum(kind in ("fields", "area") for kind, _ in project.runs.manifest().parts())


def show_boundaries(project: Project) -> Preview | None:
    key = f"boundaries {times_given(project)}"
    formats = "GeoPackage, shapefile, GeoJSON, KML, GML, GeoParquet, or a table with WKT or coordinates."
    paths = file_input("Boundary file", key, many=True, help=formats)
    if not paths:
        st.caption(formats)
        return None
    if (path := file_of_parts(paths)) is None:
        st.error("Give one boundary file at a time, or the parts of one shapefile.")
        return None
    preview = None
    with messages.errors_in_place():
        role = st.radio("The shapes are", (FIELDS, AREA), horizontal=True)
        options = _choose_options(path, role)
        preview = _read(path, _version(paths), role, options)
        _offer_import(project, path, role, options, preview)
    return preview


def file_of_parts(paths: list[Path]) -> Path | None:
    """The one to open of a file that comes with others, such as a shapefile. None for unrelated files."""
    known = [path for suffix in VECTOR_SUFFIXES for path in paths if path.suffix.lower() == suffix]
    main_file = (known or paths)[0]
    # ArcGIS adds NAME.shp.xml, and GDAL NAME.gpkg.aux.xml.
    is_one = all(path.stem == main_file.stem or path.name.startswith(f"{main_file.name}.") for path in paths)
    return main_file if is_one else None


def _choose_options(path: Path, role: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    layers = _layers(path, _version([path])) if role == FIELDS else []
    if len(layers) > 1:
        options["layer"] = st.selectbox(CONTROLS["--layer"], layers, None, placeholder="Automatic")
    contents = _contents(path, _version([path]), options.get("layer"))
    left, right = st.columns(2)
    if role == FIELDS:
        unique = "; ".join(" + ".join(columns) for columns in contents.unique_ids[:6]) or "none"
        options["id_columns"] = left.multiselect(
            CONTROLS["--id-column"],
            contents.columns,
            contents.default_id,
            format_func=lambda column: _with_samples(column, contents.samples[column]),
            placeholder="Number the fields",
            help=f"Several columns are joined. These are unique: {plain(unique)}",
            key=f"id columns {path} {options}",
        )
    crs = (right if role == FIELDS else left).text_input(
        CONTROLS["--crs"],
        placeholder=contents.crs or "Missing: type one, like EPSG:3006",
        help="Needed only where the file names none, or a wrong one.",
        key=f"crs {path}",
    )
    return options | {"crs": crs.strip() or None}


def _with_samples(column: str, values: list[str]) -> str:
    shown = ", ".join(value[:_LONGEST_SAMPLE] for value in values)
    return f"{column} ({shown or 'empty'})"


def _offer_import(project: Project, path: Path, role: str, options: dict[str, Any], preview: Preview) -> None:
    messages.show_notes(preview.notes)
    kind = "fields" if role == FIELDS else "area"
    replaces = project.runs.ids(kind)[kind] is not None
    # The demo takes nothing in, and what a project holds is replaced only by choice.
    target = NEW if project.simulated else st.radio("Into", (THIS, NEW), int(replaces), horizontal=True)
    what = counted(preview.shapes["field_id"].nunique(), "field") if role == FIELDS else "this area"
    if target == NEW:
        name = st.text_input("Name of the new project", suggested_name(path))
        label = f"Start a project with {what}"
    else:
        label = f"Replace the project's {kind} with {what}" if replaces else f"Add {what}"
    ready, allow_moved = True, False
    if target == THIS and replaces and preview.fields:
        ready, allow_moved = _show_replacement(project, preview.fields, (path, _version([path]), options))
    if st.button(label, type="primary", disabled=not ready):
        folder = new_folder(name) if target == NEW else project.root
        with st.spinner("Saving the boundaries"):
            if preview.fields:
                result = init(folder, preview.fields, allow_moved=allow_moved)
            else:
                result = init(folder, area=path, **options)
        if target == NEW:
            switch_project(folder, result)
        messages.announce(result)


def _show_replacement(project: Project, read: ReadBoundaries, file: object) -> tuple[bool, bool]:
    """What would become of the project's data. Returns whether to go on, and whether ids may move."""
    state = (project.root, len(history.changes(project)), file)
    outcome = _replacement(project, read, state)
    if isinstance(outcome, MovedLand):
        st.warning(in_page_words(outcome))
        allowed = st.checkbox(CONTROLS["--allow-moved"], key=f"allow moved {state}")
        return allowed, allowed
    for note in outcome:
        (st.warning if "match no field" in note else st.info)(in_page_words(note))
    return True, False


@st.cache_resource(max_entries=2, show_spinner="Comparing with the project's fields")
def _replacement(_project: Project, _read: ReadBoundaries, state: object) -> list[str] | MovedLand:
    """The notes that the preview lacks. A refusal is returned, so that the cache keeps it too."""
    log = Log(_read.log.source)
    try:
        placed(_project, _read.boundaries, False, log)
    except MovedLand as moved:
        return moved
    return log.notes


def _version(paths: list[Path]) -> list[int]:
    """A file at a typed path may be saved again."""
    return [path.stat().st_mtime_ns for path in paths]


@st.cache_resource(max_entries=2, show_spinner=False)
def _layers(path: Path, version: list[int]) -> list[str]:
    with reading(path):
        return layer_names(path)


@st.cache_resource(max_entries=2, show_spinner="Opening the file")
def _contents(path: Path, version: list[int], layer: str | None) -> BoundaryPreview:
    return preview_boundaries(path, layer)


@st.cache_resource(max_entries=2, show_spinner="Checking the shapes")
def _read(path: Path, version: list[int], role: str, options: dict[str, Any]) -> Preview:
    if role == FIELDS:
        read = ReadBoundaries.of(path, **options)
        return Preview(
            read.boundaries.fields[["field_id", "area_ha", "geometry"]],
            read.log.table(),
            read.log.notes,
            read,
        )
    log = Log(path.name)
    shapes = read_area(path, log=log, **options)
    return Preview(shapes.assign(field_id="Area", area_ha=hectares(shapes.geometry)), log.table(), log.notes)


def show_notices(project: Project, preview: Preview | None) -> None:
    """Those of the file in hand, or else of all that the project has taken in."""
    if preview:
        if len(preview.notices):
            _show_table("Rows of this file that will be repaired or rejected", preview.notices)
    elif (run := project.runs.current("notices")) and len(
        table := cache.table(run, "notices").dropna(subset="action")
    ):
        _show_table("Rows that were repaired or rejected", table)
        export_menu(project, "notices", [".xlsx", ".csv"], "Export these rows")
    elif any(project.runs.ids("fields", "imported_series", "labels").values()):
        st.caption("No row of the project's files was repaired or rejected.")


def _show_table(title: str, table: pd.DataFrame) -> None:
    st.subheader(title, anchor=False)
    counts = table["action"].value_counts()
    names = {action: f"{count:,} {action}" for action, count in counts.items()}
    action = (
        st.pills("Show only", names, format_func=names.__getitem__, key=title) if len(names) > 1 else None
    )
    shown = table[table["action"] == action] if action else table
    st.dataframe(shown[list(HEADINGS)].head(MOST_ROWS).rename(columns=HEADINGS), hide_index=True)
    if len(shown) > MOST_ROWS:
        st.caption(f"The first {MOST_ROWS:,} of {len(shown):,} rows. The export has them all.")
