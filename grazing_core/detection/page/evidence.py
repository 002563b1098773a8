"""One field's evidence on a page: its verdict, series, dated chips and the ensemble's votes."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import streamlit as st

from grazing_core.detection.views.evidence import Evidence, measure_name, votes_figure, votes_sentence
from grazing_core.detection.views.series_chart import SeriesChart, Span, events_of, series_figure
from grazing_core.detection.views.verdicts import chances_sentence
from grazing_core.detection.workflow.evidence import field_evidence, why_lost
from grazing_core.detection.workflow.strips import NOT_FETCHED
from grazing_core.detection.workflow.verdicts import VerdictsSummary
from grazing_core.project.folder import Project
from grazing_core.project.series import has_series
from grazing_core.ui.views import pictures
from grazing_core.ui.widgets.text import in_page_words, plain

_CHIP_WIDTH = 104
_POLL_SECONDS = 1
# Pictures that have to be fetched come in the background, while the rest of the evidence is shown.
_fetcher = ThreadPoolExecutor(2)


def show_evidence(project: Project, field_id: str, year: int, key: str = "") -> None:
    """All of it, in one column."""
    if evidence := load_evidence(project, field_id, year):
        show_series(evidence, key)
        show_markers(evidence)
        show_pictures(evidence, key)


def load_evidence(project: Project, field_id: str, year: int) -> Evidence | None:
    """What the verdicts were made from. A field that is newer than they are has today's data."""
    project = project.in_season(year)
    if not has_series(project):
        st.info("This project has no imagery or series yet. Add some on the Data page.")
        return None
    verdicts = project.runs.current("verdicts")
    view = (
        project.as_of(verdicts)
        if verdicts and year in verdicts.summary_as(VerdictsSummary).years
        else project
    )
    if why := why_lost(project) or why_lost(view):
        st.warning(in_page_words(why))
        return None
    runs = view.runs.ids("verdicts", "fields", "imagery", "imported_series")
    subject = (view, project.root, runs, view.season.bounds(year), field_id, year)
    if (evidence := _evidence(*subject)).no_pictures != NOT_FETCHED:
        return evidence
    if (fuller := _with_pictures(*subject)).done():
        if fuller.exception():  # It may have been mended by the next time.
            _with_pictures.clear()
        return fuller.result()
    _reload_when_done(fuller)
    return evidence


def show_markers(evidence: Evidence) -> None:
    """What was seen and when, and after that the model's chances."""
    lines = [event.words[0].upper() + event.words[1:] for event in events_of(evidence)]
    if evidence.verdict is not None:
        lines.append(chances_sentence(evidence.verdict))
    if any(lines):
        st.caption("  \n".join(map(plain, filter(None, lines))))


def show_series(evidence: Evidence, key: str = "", periods: Sequence[Span] = ()) -> None:
    if not evidence.measures:
        st.info("There are no observations of this field in this season.")
        return
    measure = st.selectbox(
        "Index or band",
        evidence.measures,
        format_func=measure_name,
        key=f"measure {key}",
        label_visibility="collapsed",
    )
    figure = series_figure(SeriesChart.of(evidence, measure, periods))
    st.plotly_chart(figure, key=f"series {key}", config={"displayModeBar": False})


def show_pictures(evidence: Evidence, key: str = "") -> None:
    if evidence.chips:
        kind = "true colour" if evidence.true_colour else "NDVI, from brown (bare) to green (dense)"
        st.caption(f"The field on clear days, in {kind}")
        strip = st.container(horizontal=True)
        for chip in evidence.chips:
            strip.image(pictures.png(chip.rgba), f"{chip.date:%d %b %Y}", width=_CHIP_WIDTH)
    if evidence.no_pictures:
        st.caption(in_page_words(evidence.no_pictures))
    if evidence.no_pictures not in ("", NOT_FETCHED):
        st.button("Try the pictures again", key=f"pictures {key}", on_click=_with_pictures.clear)
    if len(evidence.votes):
        st.caption(votes_sentence(evidence.votes))
        st.plotly_chart(votes_figure(evidence.votes), key=f"votes {key}", config={"displayModeBar": False})


@st.cache_resource(max_entries=64, show_spinner="Reading the field's imagery")
def _evidence(_view: Project, root: Path, runs: dict, days: tuple, field_id: str, year: int) -> Evidence:
    return field_evidence(_view, field_id, year, fetch=False)


@st.cache_resource(max_entries=64, show_spinner=False)
def _with_pictures(
    _view: Project, root: Path, runs: dict, days: tuple, field_id: str, year: int
) -> Future[Evidence]:
    return _fetcher.submit(field_evidence, _view, field_id, year)


@st.fragment(run_every=_POLL_SECONDS)
def _reload_when_done(work: Future[Evidence]) -> None:
    if work.done():
        st.rerun()
