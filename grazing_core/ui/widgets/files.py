"""Files that enter and leave through the browser."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

import grazing_core
from grazing_core import storage
from grazing_core.errors import InputError
from grazing_core.project.folder import Project
from grazing_core.ui.widgets.access import allowed_path
from grazing_core.ui.widgets.text import UPLOADS, in_page_words, plain

_PATHS = "It must lie in the projects' folder, or in one that was allowed when the dashboard was started."
FORMATS = {
    ".xlsx": "Excel",
    ".csv": "CSV",
    ".gpkg": "GeoPackage",
    ".geojson": "GeoJSON",
    ".kml": "KML",
    ".gpx": "GPX",
    ".tif": "GeoTIFF",
    ".parquet": "Parquet",
}


def export_menu(
    project: Project, what: str, suffixes: Sequence[str], label: str = "", period: str = "", **options: Any
) -> None:
    """A menu of downloads, each written only when it is clicked. `options` are those of `export`.

    `period` stands in the file's name in place of the season of `year`.
    """
    if not period and options.get("year"):
        period = project.season.name(options["year"])
    threshold = f"from {options['threshold']:.0%}".replace("%", "pct") if options.get("threshold") else ""
    with st.popover(label or f"Export {what}", icon=":material/download:"):
        for suffix in suffixes:
            name = download_name(project, f"{what}{suffix}", period, options.get("plan_id", ""), threshold)
            # A globe viewer lists a file by the name written in it. A GeoPackage's layer keeps the plain one.
            content = partial(
                _exported, project.root, what, name if suffix == ".kml" else what + suffix, options
            )
            key = f"export {label} {name}"
            st.download_button(FORMATS[suffix], content, name, key=key, on_click="ignore", width="stretch")


def report_button(project: Project, analysis: str) -> None:
    """The printable report of one analysis, written when it is clicked."""
    content, name = (
        partial(_reported, project.root, analysis),
        download_name(project, "report.html", analysis),
    )
    st.download_button("Report", content, name, on_click="ignore", icon=":material/print:")


def download_name(project: Project, file: str, *parts: str) -> str:
    """As in Hill-farm_verdicts_2023-24.csv, so that downloads can be told apart later."""
    words = [project.name, Path(file).stem, *parts, "simulated" if project.simulated else ""]
    return "_".join(re.sub(r"\W+", "-", word).strip("-") for word in words if word) + Path(file).suffix


def file_input(label: str, key: str, *, many: bool = False, help: str | None = None) -> list[Path]:
    """The uploaded files, saved side by side in a temporary folder, or else the path that was typed."""
    given = st.file_uploader(label, key=f"{key} upload", accept_multiple_files=many, help=help)
    typed = st.text_input(
        "Or a path on this computer",
        key=f"{key} path",
        placeholder="For large files and folders",
        help=_PATHS,
    )
    if uploads := given if isinstance(given, list) else [given] if given else []:
        return _saved(uploads)
    if not typed.strip():
        return []
    try:
        path = allowed_path(typed)
    except InputError as error:
        st.error(in_page_words(error))
        return []
    if not path.exists():
        st.error(f"There is nothing at {plain(path)}. Check the spelling, and give the whole path.")
        return []
    return [path]


def _exported(root: Path, what: str, name: str, options: dict[str, Any]) -> bytes:
    with TemporaryDirectory() as folder:
        grazing_core.export(root, what, Path(folder) / name, **options)
        return (Path(folder) / name).read_bytes()


def _reported(root: Path, analysis: str) -> bytes:
    with TemporaryDirectory() as folder:
        grazing_core.report(root, path := Path(folder) / "report.html", only=analysis)
        return path.read_bytes()


def _saved(uploads: list[UploadedFile]) -> list[Path]:
    names = [Path(upload.name).name for upload in uploads]
    if repeated := {name for name in names if names.count(name) > 1}:
        st.error(f"Two uploads are called {plain(min(repeated))}. Remove or rename one of them.")
        return []
    folder = Path(_upload_folder().name) / f"{hash(tuple(upload.file_id for upload in uploads)):x}"
    folder.mkdir(exist_ok=True)
    for name, upload in zip(names, uploads):
        if not (folder / name).exists():
            with storage.replacing(folder / name) as draft:
                draft.write_bytes(upload.getbuffer())
    return [folder / name for name in names]


@st.cache_resource(show_spinner=False)
def _upload_folder() -> TemporaryDirectory[str]:
    """Lives as long as the server, since a job may read an upload after its page was closed."""
    return TemporaryDirectory(prefix=UPLOADS)
