"""How well the model in use does, be it the starter or one trained on this project's labels."""

import json
import re

import pandas as pd
import streamlit as st

from grazing_core.detection.method.season_files import STARTER, VALIDATION_FILE, load_starter
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.detection.views.model import (
    METRIC_NAMES,
    calibration_figure,
    fold_figure,
    learning_figure,
    spread_figure,
)
from grazing_core.detection.workflow.registry import heading, title
from grazing_core.detection.workflow.train.labels import in_paper_metrics
from grazing_core.detection.workflow.train.scores import (
    MAJORITY_VOTE,
    SUSPECT_THRESHOLD,
    decisions,
    paper_confusion,
)
from grazing_core.detection.workflow.trained import FINAL_FIT, ModelSummary, model_warnings
from grazing_core.errors import InputError
from grazing_core.labels import Find
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.ui.views import palette
from grazing_core.ui.views.figures import confusion_figure
from grazing_core.ui.widgets import cache
from grazing_core.ui.widgets.field_map import field_map
from grazing_core.ui.widgets.text import in_page_words, plain

_HEIGHT = 380
_RULES = {
    MAJORITY_VOTE: "The majority of the ten members decides.",
    SUSPECT_THRESHOLD: "A field is flagged by the threshold for 'suspect' that the other folds set.",
}


def show_mistakes(rows: pd.DataFrame, called: pd.Series, find: Find, note: str) -> None:
    """`called` marks the rows that the model takes for finds."""
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Confusion matrix", anchor=False)
        st.plotly_chart(confusion_figure(paper_confusion(rows, called, find), "grazed", find, 320))
        if left_out := int((~in_paper_metrics(rows, find)).sum()):
            note += f" As in the paper, the {left_out:,} field-seasons that were only mown are left out."
        st.caption(note)
    with right:
        st.subheader("Calibration", anchor=False)
        st.plotly_chart(
            calibration_figure(find.among(rows["label"]), find.chance(rows), rows.get("weight"), find)
        )
        st.caption(
            "On the dotted line, a probability means what it says, among fields like the labelled ones. "
            "Verdicts restate it for the share of fields with no activity that you expect."
        )


def show_metrics(table: pd.DataFrame, leading: dict[str, str]) -> None:
    """The paper's eight metrics and the AUC, after the `leading` columns, which map to their headings."""
    numbers = {
        name: st.column_config.NumberColumn(words, format="%.2f") for name, words in METRIC_NAMES.items()
    }
    st.dataframe(
        table[[*leading, *METRIC_NAMES]], hide_index=True, column_config=leading | numbers, placeholder="–"
    )


def show_starter() -> None:
    starter = load_starter()
    scores, card = starter.scores, json.loads((STARTER / VALIDATION_FILE).read_text(encoding="utf-8"))
    st.markdown(
        "**The starter model is in use, and has not been validated here.** These scores are from the "
        f"{len(scores):,} European field-seasons that it was built on, each scored without its own site. "
        "On your fields it may do worse."
    )
    left, right = st.columns([3, 1], gap="medium")
    left.plotly_chart(spread_figure(scores))
    left.caption("Boxes hold the middle half of each label's fields, and whiskers reach from 5% to 95%.")
    ranks = "The chance that such a field is ranked above another of its region: 0.5 is chance, 1 is perfect."
    right.metric("No activity (AUC)", f"{card['auc']['no_activity']:.2f}", help=ranks)
    right.metric("Grazed or not (AUC)", f"{card['auc']['grazed']:.2f}", help=ranks)
    right.metric("Dates of cuts (F1)", f"{card['cuts']['f1']:.2f}", help="Found within 12 days.")


def show_starter_details() -> None:
    scores = load_starter().scores
    rule = VerdictRule.from_validation(scores, Policy())
    st.divider()
    note = (
        "The starter at its own sites, not yours: from its stored quantiles, at the threshold for 'suspect'."
    )
    show_mistakes(scores, rule.flags(scores), Find.NO_ACTIVITY, note)
    with st.expander("Model card: its data, credit and limits"):
        card = (STARTER / "README.md").read_text(encoding="utf-8")
        st.markdown(re.sub("^#", "###", card, flags=re.MULTILINE))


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
    summary = run.summary_as(ModelSummary)
    st.markdown(f"**The {title(summary.kind)} is in use.** {plain(summary.reason)}")
    for warning in model_warnings(project, run):
        st.warning(in_page_words(warning))
    if summary.source:
        st.info(
            plain(f"These scores are from the project {summary.source!r}. It has not been validated here.")
        )
        scores = st.container()
    else:
        left, scores = st.columns([6, 5], gap="medium")
        with left:
            _show_folds(project, run)
    scores.plotly_chart(fold_figure(cache.table(run, "metrics"), heading, _HEIGHT + 30))
    scores.caption(
        f"AUC is the chance that a field labelled '{summary.target}' is ranked above another field of its "
        "region or fold. Each bar is on the labels that its model can assess."
    )
    for note in summary.notes:
        st.caption(plain(note))


def show_details(run: Run) -> None:
    summary = run.summary_as(ModelSummary)
    _show_scores(run, summary)
    if run.has("curves"):
        curves = cache.table(run, "curves")
        for kind, own in curves.groupby("model") if "model" in curves else [("", curves)]:
            _show_curves(own, kind, summary)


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


def _show_scores(run: Run, summary: ModelSummary) -> None:
    st.divider()
    comparison, metrics = cache.table(run, "comparison"), cache.table(run, "metrics")
    kinds = sorted(comparison["model"].unique(), key=lambda kind: kind != summary.kind)
    choices = st.container(horizontal=True, gap="large")
    kind = kinds[0]
    if len(kinds) > 1:
        kind = choices.radio("Scores of", kinds, format_func=heading, horizontal=True, key="scores of")
    rows = comparison[comparison["model"] == kind]
    called = decisions(rows)
    rule = next(iter(called))
    if len(called) > 1:
        rule = choices.radio("Decided by", list(called), format_func=str.capitalize, horizontal=True)
    show_mistakes(rows, called[rule], summary.target, _RULES[rule])
    st.subheader("Scores by fold", anchor=False)
    shown = metrics[(metrics["model"] == kind) & (metrics["rule"] == rule)]
    show_metrics(shown, {"fold": "Fold", "labels": "Labels"})


def _show_curves(curves: pd.DataFrame, kind: str, summary: ModelSummary) -> None:
    """Release 0.1.0 stored no `kind` with its curves."""
    st.subheader(f"Learning curves of the {title(kind)}" if kind else "Learning curves", anchor=False)
    final = curves["fold"] == FINAL_FIT
    st.plotly_chart(learning_figure(curves, final), key=f"curves {kind}")
    sentences = [f"It learned from {summary.inputs[kind]}."] if kind in summary.inputs else []
    sentences.append("Each thin line is one fold.")
    if final.any():
        sentences.append("The bold one is the fit to all labels.")
    if curves["held_out_loss"].notna().any():
        sentences.append("Training stops once the loss on the kept sites no longer falls.")
    st.caption(plain(" ".join(sentences)))
