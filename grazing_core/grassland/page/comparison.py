"""The models side by side, and what their features contribute."""

from dataclasses import fields
from pathlib import Path

import pandas as pd
import streamlit as st

from grazing_core.evaluation.folds import HOLDOUT, SPATIAL
from grazing_core.evaluation.metrics import Confusion
from grazing_core.grassland.method import rasters
from grazing_core.grassland.method.catalogue import PROTOCOLS
from grazing_core.grassland.method.records import METRICS, USUAL_THRESHOLD
from grazing_core.grassland.page.cover_map import picture_of, show_picture
from grazing_core.grassland.page.setup import JOB
from grazing_core.grassland.views import figures as drawing
from grazing_core.grassland.views import text as words
from grazing_core.grassland.workflow.results import GrassMap, Training
from grazing_core.imagery.grids import lonlat_bounds
from grazing_core.project.folder import Project
from grazing_core.ui.views import figures
from grazing_core.ui.widgets import cache
from grazing_core.ui.widgets.field_map import field_map
from grazing_core.ui.widgets.files import export_menu
from grazing_core.ui.widgets.jobs import is_running, job_button
from grazing_core.ui.widgets.text import plain

_TABLES = [".xlsx", ".csv"]


def show_models(project: Project, mapped: GrassMap, training: Training) -> None:
    scores, kinds = cache.table(training.run, "scores"), list(training.summary.models)
    _show_scores(words.model_table(scores))
    st.caption(
        f"Scored on {training.summary.blocks:,} blocks of land, each predicted by a model that never saw it. "
        f"Everything on this tab is at a threshold of {USUAL_THRESHOLD:g}."
    )
    if training.is_compared:
        st.caption(
            "The last two columns are accuracies in the paper's random splits, which test next to the "
            "training samples and so tend to flatter."
        )
        _show_two_maps(project, mapped, kinds)
    else:
        _offer_comparison(project)
    _show_mistakes(scores, kinds)
    if training.is_compared:
        st.subheader("Are the differences real?", anchor=False)
        st.dataframe(words.mcnemar_table(cache.table(training.run, "mcnemar")), hide_index=True)
        st.caption(
            "McNemar's test, in spatial blocks. A p under 0.05 is unlikely to be chance, if the samples are "
            "far enough apart to be independent. Pixels of one field are not."
        )
    with st.container(horizontal=True):
        export_menu(project, "grass-scores", _TABLES, "Export the scores")
        if training.is_compared:
            export_menu(project, "grass-mcnemar", _TABLES, "Export McNemar's test")
    for note in training.summary.notes:
        st.caption(plain(note))


def _offer_comparison(project: Project) -> None:
    if is_running(project, JOB):
        st.info("The other models are being compared. This map gives way only if one is clearly better.")
    else:
        st.info("One model is trained so far. The comparison adds the paper's three, and its experiments.")
    job_button(project, "Compare all models", ["grass-compare", project.root], JOB, primary=False)


def _show_scores(table: pd.DataFrame) -> None:
    st.dataframe(table.style.format(precision=3), hide_index=True, placeholder="undefined")


def _show_mistakes(scores: pd.DataFrame, kinds: list[str]) -> None:
    st.subheader("Mistakes", anchor=False)
    protocol = _protocol(list(scores["protocol"].unique()), "grass mistakes protocol")
    rows = scores[scores["protocol"] == protocol].set_index("model")
    for column, kind in zip(st.columns(max(len(kinds), 2)), kinds):
        column.markdown(f"**{words.title(kind)}**")
        counts = Confusion(*(int(rows.loc[kind, cell.name]) for cell in fields(Confusion)))
        matrix = figures.confusion_figure(counts, "Grass", "Other", 230)
        column.plotly_chart(matrix, key=f"confusion {kind}", config={"displayModeBar": False})


def _protocol(choices: list[str], key: str) -> str:
    return st.segmented_control(
        "Held out in", choices, default=SPATIAL, required=True, format_func=PROTOCOLS.__getitem__, key=key
    )


def _show_two_maps(project: Project, mapped: GrassMap, kinds: list[str]) -> None:
    in_use = mapped.summary.model
    defaults = (in_use, next(kind for kind in kinds if kind != in_use))
    for column, side, default in zip(st.columns(2), ("Left", "Right"), defaults):
        with column:
            kind = st.selectbox(f"{side} map", kinds, kinds.index(default), format_func=words.title)
            if mapped.summary.has_raster:
                whole = picture_of(mapped.raster)
                shown = _previews(mapped.run.path).get(kind, whole.unmarked())
                show_picture(project, shown, USUAL_THRESHOLD, side, bounds=lonlat_bounds(whole.grid))
            else:
                table = cache.table(mapped.run, "field_models")
                table["cover"] = drawing.cover_of(table[kind], False, USUAL_THRESHOLD)
                field_map(project, table, drawing.COVER, f"grass {side}", column="cover")


@st.cache_resource(max_entries=4, show_spinner=False)
def _previews(folder: Path) -> dict[str, rasters.MapPicture]:
    return rasters.read_previews(folder / rasters.PREVIEWS)


def show_features(project: Project, mapped: GrassMap, training: Training) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Which data matter?", anchor=False)
        if training.is_compared:
            _show_experiments(cache.table(training.run, "scores"))
        else:
            _offer_comparison(project)
    with right:
        _show_importance(training, mapped.summary.model)
        export_menu(project, "grass-importance", _TABLES, "Export the importance")


def _show_experiments(scores: pd.DataFrame) -> None:
    st.plotly_chart(drawing.accuracy_figure(words.experiment_table(scores)), config={"displayModeBar": False})
    table = words.experiment_table(scores, _protocol([SPATIAL, HOLDOUT], "grass experiments protocol"))
    _show_scores(table[["Features", *map(str.capitalize, METRICS)]])
    st.caption("The paper's five experiments, each a random forest. One without data is left out.")


def _show_importance(training: Training, in_use: str) -> None:
    st.subheader("Which features matter?", anchor=False)
    kinds = list(training.summary.models)
    kind = st.selectbox("Model", kinds, kinds.index(in_use), format_func=words.title)
    importance = cache.table(training.run, "importance")
    figure = drawing.importance_figure(importance[importance["model"] == kind])
    st.plotly_chart(figure, config={"displayModeBar": False})
    st.caption(
        "Measured on held-out blocks, with the standard error across folds. Features that can stand in "
        "for each other all score low."
    )
