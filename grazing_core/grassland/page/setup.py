"""Making a map: from samples, or with a saved model."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from grazing_core.errors import InputError
from grazing_core.grassland.method.catalogue import KINDS
from grazing_core.grassland.views import text as words
from grazing_core.grassland.workflow.results import GrassMap, latest_training, model_path
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.ui.widgets.files import download_name, file_input
from grazing_core.ui.widgets.jobs import job_button
from grazing_core.ui.widgets.text import CONTROLS, in_page_words

JOB = "grassland"
_POLL_SECONDS = 0.25
_GRASS_HINTS = ("grass", "grassland", "pasture", "meadow")
_FIRST_IMAGERY = "2014-01-01"

Options = dict[str, object]


def as_arguments(options: Mapping[str, object]) -> list[str]:
    """True stands for a flag and a list for a repeated option. None and False are left out."""
    return [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
        if value is not None and value is not False
    ]


def map_again_button(
    project: Project, mapped: GrassMap, label: str, threshold: float, *, primary: bool = True
) -> None:
    arguments = as_arguments({"threshold": threshold, "resolution": mapped.settings.resolution})
    job_button(project, label, ["grassland", project.root, *arguments], "grass-map-again", primary=primary)


def await_map(project: Project, mapped: GrassMap | None) -> None:
    """The job stores its map and goes on to compare models, so its end is too late to show the map."""
    job = Job.named(project.root, JOB)
    # Looking on once its map is shown would slow the comparison.
    if job.is_running() and not (mapped and job.predates(mapped.run.created)):
        _reload_at_new_map(project, mapped.run.id if mapped else None)


@st.fragment(run_every=_POLL_SECONDS)
def _reload_at_new_map(project: Project, shown: str | None) -> None:
    if project.runs.ids("grassland")["grassland"] != shown:
        st.rerun()


def show_setup(project: Project, mapped: GrassMap | None) -> None:
    ways = ["Train on labelled samples", "Apply a saved model"]
    is_training = st.radio("How", ways, horizontal=True, label_visibility="collapsed") == ways[0]
    left, right = st.columns(2, gap="medium")
    with left:
        source = _samples() if is_training else _saved_model(project)
    with right:
        settings = _map_settings() | (_training_settings() if is_training else {})
    arguments = ["grassland", project.root, *as_arguments(source | settings)]
    job_button(project, "Make the map", arguments, JOB, disabled=not source)
    if mapped:
        path = mapped.model_path
        st.download_button(
            "Save this map's model",
            path.read_bytes,
            download_name(project, path.name),
            on_click="ignore",
            type="tertiary",
        )


def crs_input(key: str) -> str | None:
    return (
        st.text_input(CONTROLS["--crs"], placeholder="From the file, or like EPSG:32736", key=key).strip()
        or None
    )


def _samples() -> Options:
    """Empty until there is enough to train on."""
    kinds = "Points or polygons with a column of labels, a table with field ids, or a GeoTIFF of class codes."
    if not (files := file_input(CONTROLS["--samples"], "grass samples file", help=kinds)):
        return {}
    crs = crs_input("grass samples crs")
    try:
        choices = _label_choices(files[0], files[0].stat().st_mtime_ns, crs)
    except InputError as error:
        st.error(in_page_words(error))
        return {}
    likeliest_first = sorted(choices, key=lambda column: not _likely_grass(choices[column]))
    column = st.selectbox(CONTROLS["--label-column"], likeliest_first)
    grass = st.multiselect(CONTROLS["--grass"], choices[column], _likely_grass(choices[column]))
    ignore = st.multiselect("Labels to leave out", [value for value in choices[column] if value not in grass])
    if not grass:
        return {}
    return {"samples": files[0], "label-column": column, "grass": grass, "ignore": ignore, "crs": crs}


def _likely_grass(labels: list[str]) -> list[str]:
    return [label for label in labels if label.casefold() in _GRASS_HINTS]


@st.cache_data(max_entries=4, show_spinner="Reading the samples")
def _label_choices(path: Path, modified: int, crs: str | None) -> dict[str, list[str]]:
    from grazing_core.sources.vectors.samples import label_choices

    return label_choices(path, crs)


def _saved_model(project: Project) -> Options:
    if files := file_input(CONTROLS["--model"], "grass model file", help="A .safetensors file."):
        return {"model": files[0]}
    if not (training := latest_training(project)):
        return {}
    kinds = list(training.summary.models)
    chosen = kinds.index(training.summary.chosen)
    kind = st.selectbox("Or a model of this project", kinds, chosen, format_func=words.title)
    return {"model": model_path(training.run.path, kind)}


def _map_settings() -> Options:
    with st.container(horizontal=True):
        meaning = "The imagery to use. Empty: its latest year. Use the year in which the labels were true."
        start = st.date_input(CONTROLS["--from"], None, _FIRST_IMAGERY, format="YYYY-MM-DD", help=meaning)
        end = st.date_input(CONTROLS["--to"], None, _FIRST_IMAGERY, format="YYYY-MM-DD")
    label = f"{CONTROLS['--resolution']} in metres"
    resolution = st.number_input(label, 1, 1000, None, 10, placeholder="The imagery's own")
    return {"from": start, "to": end, "resolution": resolution}


def _training_settings() -> Options:
    classifier = st.selectbox(
        CONTROLS["--classifier"], KINDS, None, format_func=words.title, placeholder="The model that does best"
    )
    meaning = "Models are scored on square blocks of land that they never saw."
    label = f"{CONTROLS['--block-size']} in metres"
    block_m = st.number_input(label, 10, None, None, 100, placeholder="As large as possible", help=meaning)
    compare = st.toggle("Compare all models", True, help="The map comes first, and this follows.")
    return {"classifier": classifier, "block-size": block_m, "no-compare": not compare}
