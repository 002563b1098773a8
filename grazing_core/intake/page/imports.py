"""Series, rasters and labels from the user's own files."""

from datetime import date
from pathlib import Path
from typing import Any

import streamlit as st

from grazing_core.intake.workflow.files import import_data, is_visit_list, label
from grazing_core.intake.workflow.preview import unknown_words
from grazing_core.project import history
from grazing_core.project.folder import Project
from grazing_core.result import Result
from grazing_core.sources.tables.labels import UnknownWords
from grazing_core.storage import files_in
from grazing_core.ui.widgets import jobs, messages
from grazing_core.ui.widgets.files import file_input
from grazing_core.ui.widgets.navigation import link
from grazing_core.ui.widgets.text import CONTROLS, DATE_ORDERS, in_page_words, plain
from grazing_core.wording import counted

# A column with more different words than this is not one of labels.
MOST_WORDS = 40
# Up to this size, files are read within seconds.
PREVIEW_BYTES = 50_000_000
_ELSEWHERE = "covers none of the fields"


def show_import(project: Project) -> None:
    formats = "Series as CSV, Excel or Parquet. Imagery and elevation as NetCDF, Zarr or dated GeoTIFFs."
    # Emptied by an import, whose files would otherwise be read once more for the preview.
    key = f"import {len(history.changes(project))}"
    paths = file_input("Series and rasters", key, many=True, help=formats)
    st.caption(formats)
    options = _import_options("import")
    arguments = ["import", project.root, *paths, *_as_arguments(options)]
    ready = False
    if sum(map(_size, paths)) > PREVIEW_BYTES:
        # Reading these takes long, so it happens outside the page, and only if it is wanted.
        jobs.job_button(
            project, "Check what it would change", [*arguments, "--dry-run"], "check", primary=False
        )
        ready = True
    elif paths and not jobs.is_running(project, "import"):
        with messages.errors_in_place():
            ready = _show_preview(_import_preview(project, paths, _state(project, paths), options))
    jobs.job_button(project, "Import", arguments, "import", disabled=not ready)


def show_labels(project: Project) -> None:
    content = "A table of field_id, year and label; or of field_id, event, start and end."
    paths = file_input("Labels", f"labels {len(history.changes(project))}", help=content)
    if not paths:
        st.caption(
            f"{content} Verdicts need no labels, but labels let you train and check a model of your own."
        )
        return
    options, state = _label_options("labels"), _state(project, paths)
    with messages.errors_in_place():
        if _is_visit_list(project, paths[0], state, options["sheet"]):
            st.info("This is a filled-in visit list. Give it on the Inspections page's Outcomes tab.")
            link("inspections", "Open Outcomes", primary=True, tab="Outcomes")
            return
        unknown = _unknown_words(project, paths[0], state, options)
        mapping = _choose_meanings(unknown) if unknown else {}
        held = any(project.runs.ids("labels", "events").values())
        replace = held and st.checkbox("In place of the earlier ones", help="They stay in the history.")
        choices = options | {"mapping": mapping, "replace": replace}
        ready = mapping is not None and _show_preview(_label_preview(project, paths[0], state, choices))
        if st.button("Add the labels", type="primary", disabled=not ready):
            with st.spinner("Saving the labels"):
                result = label(project, paths[0], **choices)
            messages.announce(result)


def _show_preview(result: Result) -> bool:
    """Returns whether there is anything to import."""
    if not result["changed"]:
        st.caption("The project holds all that is in these files.")
        return False
    # Most likely the wrong file, which must not hide among the notes.
    elsewhere = [note for note in result.notes if _ELSEWHERE in note]
    show = st.warning if elsewhere or result["overwritten"] or result["removed"] else st.info
    show(in_page_words(" ".join([result.summary, *elsewhere])))
    messages.show_notes([note for note in result.notes if note not in elsewhere])
    return True


def _table_options(key: str) -> dict[str, Any]:
    left, middle, right = st.columns(3)
    id_column = left.text_input(CONTROLS["--id-column"], placeholder="Automatic", key=f"{key} id").strip()
    sheet = middle.text_input(CONTROLS["--sheet"], placeholder="Automatic", key=f"{key} sheet").strip()
    date_order = right.selectbox(
        CONTROLS["--date-order"],
        DATE_ORDERS,
        None,
        format_func=DATE_ORDERS.__getitem__,
        placeholder="Automatic",
        key=f"{key} dates",
    )
    return {
        "id_columns": [id_column] if id_column else None,
        "sheet": sheet or None,
        "date_order": date_order,
    }


def _import_options(key: str) -> dict[str, Any]:
    with st.expander("If the files need explaining"):
        table = _table_options(key)
        left, right = st.columns(2)
        crs = left.text_input(CONTROLS["--crs"], placeholder="From the file", key=f"{key} crs")
        bands = right.text_input(
            CONTROLS["--bands"], placeholder="In order, like B04 B08 SCL", key=f"{key} bands"
        )
        scale = left.number_input(
            CONTROLS["--scale"],
            value=None,
            format="%g",
            step=1e-4,
            placeholder="Factor to reflectance",
            key=f"{key} scale",
        )
        offset = right.selectbox(
            CONTROLS["--offset"], (0, 1000), None, placeholder="Automatic", key=f"{key} offset"
        )
    names = [name.lstrip("-") for name in bands.replace(",", " ").split()]
    return table | {"crs": crs.strip() or None, "scale": scale, "offset": offset, "bands": names or None}


def _label_options(key: str) -> dict[str, Any]:
    with st.expander("If the file needs explaining"):
        table = _table_options(key)
        left, right = st.columns(2)
        column = left.text_input(CONTROLS["--label-column"], placeholder="Automatic", key=f"{key} column")
        year = right.number_input(
            CONTROLS["--year"],
            1980,
            date.today().year,
            None,
            placeholder="Where the table has none",
            key=f"{key} year",
        )
    return table | {"label_column": column.strip() or None, "year": year}


def _as_arguments(options: dict[str, Any]) -> list[str]:
    """The keywords of `import_data`, as the command takes them."""
    arguments = [f"--id-column={column}" for column in options["id_columns"] or ()]
    for name in ("sheet", "date_order", "crs", "scale", "offset"):
        if options[name] is not None:
            arguments.append(f"--{name.replace('_', '-')}={options[name]}")
    return [*arguments, "--bands", *options["bands"]] if options["bands"] else arguments


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in files_in(path))


def _state(project: Project, paths: list[Path]) -> object:
    """All that a preview depends on besides its options. A file at a typed path may be saved again."""
    saved = [file.stat().st_mtime_ns for path in paths for file in files_in(path)]
    return project.root, len(history.changes(project)), project.runs.ids("plan"), saved


@st.cache_resource(max_entries=4, show_spinner="Checking what this would change")
def _import_preview(_project: Project, paths: list[Path], state: object, options: dict[str, Any]) -> Result:
    return import_data(_project, paths, dry_run=True, **options)


@st.cache_resource(max_entries=4, show_spinner="Checking what this would change")
def _label_preview(_project: Project, path: Path, state: object, options: dict[str, Any]) -> Result:
    return label(_project, path, dry_run=True, **options)


def _choose_meanings(unknown: UnknownWords) -> dict[str, str] | None:
    """None until every word has a meaning."""
    if len(unknown.words) > MOST_WORDS:
        st.error(
            f"The column has {len(unknown.words):,} different words, so it hardly holds labels. "
            f"Name the right one as “{CONTROLS['--label-column']}”."
        )
        return None
    st.info("Say what these words mean.")
    columns = st.columns(2)
    chosen = {
        word: columns[number % 2].selectbox(
            f"{plain(word)} ({counted(rows, 'row')})", unknown.meanings, None, key=f"meaning of {word}"
        )
        for number, (word, rows) in enumerate(unknown.words.items())
    }
    return {word: meaning for word, meaning in chosen.items() if meaning} if all(chosen.values()) else None


@st.cache_resource(max_entries=4, show_spinner=False)
def _is_visit_list(_project: Project, path: Path, state: object, sheet: str | None) -> bool:
    return is_visit_list(_project, path, sheet)


@st.cache_resource(max_entries=4, show_spinner="Reading the labels")
def _unknown_words(
    _project: Project, path: Path, state: object, options: dict[str, Any]
) -> UnknownWords | None:
    return unknown_words(_project, path, **options)
