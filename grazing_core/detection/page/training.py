"""The controls that train a model, put another in use, or make the paper's tables."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import streamlit as st

from grazing_core.detection.page.model import show_metrics
from grazing_core.detection.workflow.registry import AUTO, MODELS, STARTER, heading
from grazing_core.detection.workflow.train.options import FEWEST_LABELS, FEWEST_PER_CLASS, MOST_FOLDS
from grazing_core.detection.workflow.trained import PaperTableSummary, description, models, with_weakness
from grazing_core.detection.workflow.verdicts import current_find
from grazing_core.errors import InputError
from grazing_core.labels import TARGET_OPTION, Find
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import has_series
from grazing_core.ui.widgets import cache, jobs, projects
from grazing_core.ui.widgets.navigation import link
from grazing_core.ui.widgets.text import in_page_words, plain

_FINDS = {Find.NO_ACTIVITY: "No activity, or in use", Find.NOT_GRAZED: "Grazed, or not"}
_SOURCES = {None: "Image chips where there are any", "series": "Series only (quicker)"}
_RECIPES = {"quick": "Quick", "paper": "The paper's layers and 300 epochs"}


def can_train(project: Project, labelled: pd.DataFrame) -> bool:
    return len(labelled) >= FEWEST_LABELS and has_series(project)


def show_training(project: Project, labelled: pd.DataFrame, run: Run | None) -> list[str]:
    """Returns the chosen options, as arguments of the command."""
    st.subheader("Train on your labels", anchor=False)
    if not can_train(project, labelled):
        _say_what_is_missing(project, len(labelled))
        return []
    counts = ", ".join(f"{count:,} {label}" for label, count in labelled["label"].value_counts().items())
    sentence = f"The project has {len(labelled):,} labels: {counts}."
    if visits := int((labelled["source"] == "visit").sum()):
        sentence += f" {visits:,} come from visits."
    st.markdown(sentence)
    with st.expander("Settings"):
        arguments = _settings(project)
    if why := project.outdated(run) if run else "":
        st.warning(f"{why} The model in use was trained before that.")
    command = ["train", project.root, *arguments]
    jobs.job_button(
        project, "Train again" if run else "Train", command, "train", primary=bool(why or not run)
    )
    return arguments


def show_other_models(project: Project) -> None:
    """The starter, this project's earlier models, and those in use in the other projects."""
    in_use = project.runs.ids("model")["model"] or STARTER
    choices: dict[tuple[str, Path | None], str] = {}
    with suppress(InputError):  # A damaged model has been reported above.
        for run in reversed(project.runs.kept("model")):
            choices[run.id, None] = with_weakness(run)
    choices[STARTER, None] = "The starter model, as it ships"
    choices.pop((in_use, None), None)
    for other in _other_projects(project):
        with suppress(InputError):
            # What a model learned from a simulation says nothing about real fields.
            if (theirs := other.runs.current("model")) and (project.simulated or not other.simulated):
                choices[theirs.id, other.root] = f"From the project {other.name!r}: {description(theirs)}"
    if not choices:
        return
    st.subheader("Use another model", anchor=False)
    run_id, source = st.selectbox("Other models", list(choices), format_func=choices.__getitem__)
    if st.button("Put it in use"):
        try:
            st.toast(plain(models(project, use=run_id, from_project=source).summary))
        except InputError as error:
            st.error(in_page_words(error))
        else:
            st.rerun()


def show_splits(project: Project, arguments: list[str]) -> None:
    st.subheader("The paper's five splits", anchor=False)
    if run := project.runs.current("splits"):
        leading = {"split": "Split", "trained": "Trained on", "held_out": "Held out"}
        show_metrics(cache.table(run, "splits"), leading)
        if why := project.outdated(run):
            st.warning(f"These scores are out of date. {why}")
    st.caption(
        "The paper's layers tell grazed from no activity. Each split holds out a random fifth of the "
        "labels, by whole sites. The model in use stays as it is."
    )
    label = "Run the splits again" if run else "Run the splits"
    jobs.job_button(project, label, ["train", project.root, "--splits", *arguments], "splits", primary=False)


def show_variants(project: Project, arguments: list[str]) -> None:
    st.subheader("The paper's nine variants", anchor=False)
    run = project.runs.current("variants")
    if run:
        table = cache.table(run, "variants")
        show_metrics(table[table["not_run"] == ""], {"variant": "Variant"})
        summary = run.summary_as(PaperTableSummary)
        st.caption(
            f"Grazed against no activity, on {summary.labels:,} held-out field-seasons in {summary.folds} "
            "folds. Small differences are chance."
        )
        if why := project.outdated(run):
            st.warning(f"These scores are out of date. {why}")
        meanings = (
            f"**{plain(r.variant)}:** {plain(r.meaning)}. {plain(r.not_run)}" for r in table.itertuples()
        )
        st.caption("  \n".join(meanings))
    else:
        st.caption(
            "Trains the CNN-LSTM with one part left out at a time, to show which matter on your fields. "
            "The model in use stays as it is. On series this takes a minute or two; on image chips, "
            "without a GPU, it can take half an hour."
        )
    label = "Run the variants again" if run else "Run the variants"
    jobs.job_button(
        project, label, ["train", project.root, "--variants", *arguments], "variants", primary=False
    )


def _say_what_is_missing(project: Project, labels: int) -> None:
    if labels >= FEWEST_LABELS:
        st.info("The labelled fields have no imagery or series yet.")
        link("data", "Add imagery", primary=True)
        return
    st.info(
        f"Training needs {FEWEST_LABELS} labelled field-seasons, with at least {FEWEST_PER_CLASS} in use and "
        f"{FEWEST_PER_CLASS} with no activity; this project has {labels or 'none'}. Add a table of labels, "
        "or enter what inspectors found on their visits."
    )
    with st.container(horizontal=True):
        link("data", "Add labels", primary=True, tab="Labels")
        link("inspections", "Plan visits")


def _other_projects(project: Project) -> list[Project]:
    """Looked at as they are: opening one would also upgrade it."""
    return [Project(path) for path in projects.known() if path != project.root and Project.exists(path)]


def _model_name(kind: str) -> str:
    return "Compare all, keep the best" if kind == AUTO else heading(kind)


def _settings(project: Project) -> list[str]:
    left, right = st.columns(2)
    finds = list(Find)
    find = right.selectbox(
        "Verdicts tell apart", finds, finds.index(current_find(project)), format_func=_FINDS.__getitem__
    )
    chosen = {
        "model": left.selectbox("Model", [AUTO, *MODELS], format_func=_model_name),
        "target": TARGET_OPTION[find],
        "source": left.radio("The CNN-LSTM sees", _SOURCES, format_func=_SOURCES.__getitem__),
        "recipe": right.radio("The CNN-LSTM's training", _RECIPES, format_func=_RECIPES.__getitem__),
        "folds": left.number_input("Folds", 2, MOST_FOLDS, 5),
        "seed": right.number_input("Seed", 0, 1_000_000, 0),
    }
    return [f"--{name}={value}" for name, value in chosen.items() if value is not None]
