"""A model that was trained on this project's labels."""

import pandas as pd
import streamlit as st

from grazing_core.dashboard import cache
from grazing_core.dashboard.field_map import field_map
from grazing_core.dashboard.frame import plain
from grazing_core.dashboard.model.scores import show_metrics, show_mistakes
from grazing_core.display import palette
from grazing_core.display.model import fold_figure, learning_figure
from grazing_core.errors import InputError
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.workflows.train.labels import FINAL_FIT, TARGETS
from grazing_core.workflows.train.scores import MAJORITY_VOTE, NAMES, SUSPECT_THRESHOLD, decisions

_HEIGHT = 380
_TITLES = {kind: name[0].upper() + name[1:] for kind, name in NAMES.items()}
_RULES = {
    MAJORITY_VOTE: "The majority of the ten members decides.",
    SUSPECT_THRESHOLD: "A field is flagged when its risk passes the threshold for 'suspect'.",
}


def current_model(project: Project) -> Run | None:
    """Training again mends a damaged model, so the error must not end the page before that button."""
    try:
        if run := project.runs.current("model"):
            run.verify()
    except InputError as error:
        st.error(plain(f"{error} Training again replaces this model."))
        return None
    return run


def show_comparison(project: Project, run: Run) -> None:
    summary = run.summary
    st.markdown(f"**The {NAMES[summary['kind']]} is in use.** {plain(summary['reason'])}")
    left, right = st.columns([6, 5], gap="medium")
    with left:
        _show_folds(project, run)
    with right:
        st.plotly_chart(fold_figure(cache.table(run, "metrics"), _TITLES, _HEIGHT + 30))
        st.caption(
            f"AUC is the chance that a field labelled '{plain(summary['target'])}' is ranked above another "
            "field of its region or fold. Each bar is on the labels that its model can assess."
        )
    for note in summary["notes"]:
        st.caption(plain(note))


def show_details(run: Run) -> None:
    _show_scores(run)
    if run.has("curves"):
        _show_curves(cache.table(run, "curves"), run.summary["cnn_lstm"])


def _show_folds(project: Project, run: Run) -> None:
    folds = cache.table(run, "folds").drop_duplicates("field_id")
    names = {fold: f"Fold {fold + 1}" for fold in sorted(folds["fold"].unique())}
    colours = {name: palette.category(fold) for fold, name in names.items()}
    field_map(
        project, folds.assign(fold=folds["fold"].map(names)), colours, "folds", column="fold", height=_HEIGHT
    )
    st.caption(
        "Each fold was scored by models that learned only from the other folds. Neighbours stay together."
    )


def _show_scores(run: Run) -> None:
    st.divider()
    comparison, metrics = cache.table(run, "comparison"), cache.table(run, "metrics")
    kinds = sorted(comparison["model"].unique(), key=lambda kind: kind != run.summary["kind"])
    choices = st.container(horizontal=True, gap="large")
    kind = kinds[0]
    if len(kinds) > 1:
        kind = choices.radio(
            "Scores of", kinds, format_func=_TITLES.__getitem__, horizontal=True, key="scores of"
        )
    rows = comparison[comparison["model"] == kind]
    called = decisions(rows)
    rule = next(iter(called))
    if len(called) > 1:
        rule = choices.radio("Decided by", list(called), format_func=str.capitalize, horizontal=True)
    show_mistakes(rows, called[rule], TARGETS[run.settings["target"]], _RULES[rule])
    st.subheader("Scores by fold", anchor=False)
    shown = metrics[(metrics["model"] == kind) & (metrics["rule"] == rule)]
    show_metrics(shown, {"fold": "Fold", "labels": "Labels"})


def _show_curves(curves: pd.DataFrame, inputs: dict) -> None:
    st.subheader("Learning curves of the CNN-LSTM", anchor=False)
    final = curves["fold"] == FINAL_FIT
    st.plotly_chart(learning_figure(curves, final))
    seen = "image chips" if inputs["chips"] else "series"
    st.caption(
        f"It learned from {seen} of {plain(', '.join(inputs['bands']))}. Each thin line is one fold."
        + " The bold one is the fit to all labels." * bool(final.any())
        + " Training stops once the loss on the kept sites no longer falls."
        * bool(curves["held_out_loss"].notna().any())
    )
