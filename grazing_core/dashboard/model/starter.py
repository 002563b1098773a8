"""The starter model, which a project uses until it has trained its own."""

import json
import re

import streamlit as st

from grazing_core.dashboard.model.scores import show_mistakes
from grazing_core.detection.season_files import STARTER, VALIDATION_FILE, load_starter
from grazing_core.detection.verdicts import Judge, Policy
from grazing_core.display.model import spread_figure
from grazing_core.workflows.train.labels import NO_ACTIVITY_TARGET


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
    judge = Judge.from_validation(scores, Policy())
    st.divider()
    note = (
        "The starter at its own sites, not yours: from its stored quantiles, at the threshold for 'suspect'."
    )
    show_mistakes(scores, judge.restate(scores)["risk"] >= judge.risk_threshold, NO_ACTIVITY_TARGET, note)
    with st.expander("Model card: its data, credit and limits"):
        card = (STARTER / "README.md").read_text(encoding="utf-8")
        st.markdown(re.sub("^#", "###", card, flags=re.MULTILINE))
