"""The stored result, read once for all visitors."""

from pathlib import Path

import streamlit as st

from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.workflows.pastures.findings import Findings


def findings_of(project: Project, run: Run) -> Findings:
    return _findings(project, run, run.path)


@st.cache_resource(max_entries=4, show_spinner=False)
def _findings(_project: Project, _run: Run, folder: Path) -> Findings:
    return Findings(_project, _run)
