"""The steps of an inspection season, as tabs. Only the open one is drawn."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

BUDGET, DESK_REVIEW, PLAN, TAKE_OUTDOORS, OUTCOMES = STEPS = (
    "Budget",
    "Desk review",
    "Plan",
    "Take it outdoors",
    "Outcomes",
)
KEY = "inspection step"


def choose_step() -> tuple[str, DeltaGenerator]:
    tabs = st.tabs(STEPS, key=KEY, on_change="rerun")
    return next((step, tab) for step, tab in zip(STEPS, tabs) if tab.open)


def open_tab(step: str) -> None:
    """For a button's callback."""
    st.session_state[KEY] = step
