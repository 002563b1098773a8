"""The controls of a fetch, with its size."""

from datetime import date

import streamlit as st

from grazing_core.intake.workflow.fetch import plan as fetch_plan
from grazing_core.intake.workflow.fetch.receipts import IMAGERY, SERIES, last_settings
from grazing_core.project.folder import Project
from grazing_core.seasons import Season
from grazing_core.sources.stac.batches import Size, in_units
from grazing_core.sources.stac.providers import DEFAULT_PROVIDER, PROVIDERS
from grazing_core.ui.widgets import jobs, messages, state
from grazing_core.ui.widgets.text import CONTROLS

JOB = "fetch"
OTHER = "other"
_SENSORS = {"optical": "Sentinel-2 (optical)", "radar": "Sentinel-1 radar", "elevation": "Elevation"}
_KEPT = {IMAGERY: "All imagery", SERIES: "Only the fields' series"}
ORBITS = ("ascending", "descending")
RESOLUTIONS = (10, 20, 30, 60, 100, 200)
_CATALOGUES = {name: provider.title for name, provider in PROVIDERS.items()} | {
    OTHER: "Another STAC catalogue"
}


def show_fetching(project: Project) -> None:
    boundaries = project.runs.ids("fields", "area")
    if not any(boundaries.values()):
        st.info("Add boundaries first, to say where to fetch.")
        return
    earlier = last_settings(project)
    offered = range(date.today().year, fetch_plan.FIRST_YEAR - 1, -1)
    left, right = st.columns(2)
    usual = list(earlier.years or last_season_years(project.season))
    years = left.multiselect("Years", offered, **state.kept("fetch years", usual))
    source = _choose_catalogue(right, earlier.catalogue)
    with st.expander("Radar, elevation and pixel size"):
        st.caption("Verdicts and pasture types need Sentinel-2 alone. The grassland map can use all three.")
        sensors = st.multiselect(
            CONTROLS["--sensors"],
            _SENSORS,
            format_func=_SENSORS.__getitem__,
            **state.kept("fetch sensors", list(earlier.sensors or ["optical"])),
        )
        metres = st.select_slider(
            f"{CONTROLS['--resolution']} in metres",
            sorted({*RESOLUTIONS, earlier.resolution}),
            **state.kept("fetch resolution", earlier.resolution),
        )
        orbit = st.selectbox(
            CONTROLS["--orbit"], ORBITS, None, placeholder="Both", **state.kept("fetch orbit", earlier.orbit)
        )

    size, options = None, [f"--orbit={orbit}"] if orbit else []
    with messages.errors_in_place():
        held = (project.root, project.runs.ids("fields", "area", "fetched"))
        usual_keep = _usual_keep(project, held, metres)
        keep = _choose_keep(usual_keep) if boundaries["fields"] else IMAGERY
        options += [f"--keep={keep}"] if keep != usual_keep else []
        size = _size(project, (project.root, boundaries), len(years), sensors, metres, keep)
    if size and years and sensors:
        _show_size(size)
    if project.season.crosses_new_year:
        st.caption("The season crosses New Year, so each one needs both of its years.")
    arguments = [
        JOB,
        project.root,
        source,
        f"--resolution={metres}",
        *options,
        "--years",
        *years,
        "--sensors",
        *sensors,
    ]
    unready = not (years and sensors and source and size)
    jobs.job_button(project, "Fetch imagery", arguments, JOB, disabled=unready)
    jobs.job_button(
        project,
        "Ask the catalogue what is new",
        [*arguments, "--dry-run"],
        "search",
        primary=False,
        disabled=unready,
    )


def last_season_years(season: Season, today: date | None = None) -> list[int]:
    """The calendar years of the latest season that has ended."""
    today = today or date.today()
    ended = today.year - (f"{today:%m-%d}" <= season.end)
    return [ended - 1, ended] if season.crosses_new_year else [ended]


def _choose_catalogue(column: st.delta_generator.DeltaGenerator, used: str | None) -> str | None:
    """The option that names the catalogue, or None while its address is missing."""
    by_address = {provider.url: name for name, provider in PROVIDERS.items()}
    first = by_address.get(used, OTHER) if used else DEFAULT_PROVIDER
    name = column.selectbox(
        "Catalogue",
        _CATALOGUES,
        format_func=_CATALOGUES.__getitem__,
        help="All are free and need no account. The catalogue learns roughly where the fields lie.",
        **state.kept("catalogue", first),
    )
    if name != OTHER:
        return f"--provider={name}"
    kept = state.kept("catalogue address", used if first == OTHER else "")
    address = st.text_input(CONTROLS["--stac-url"], placeholder="https://", **kept)
    return f"--stac-url={address.strip()}" if address and address.strip() else None


def _choose_keep(usual: str) -> str:
    kept = state.kept(f"fetch keep, usually {usual}", usual)
    keep = st.radio(CONTROLS["--keep"], _KEPT, format_func=_KEPT.__getitem__, horizontal=True, **kept)
    if keep == SERIES:
        st.caption(
            "Large projects keep only series, with each field's spread. A field's pictures are fetched when "
            "it is opened, reviewed or reported. Maps of pixels and the CNN-LSTM on chips need all imagery."
        )
    return str(keep)


def _show_size(size: Size) -> None:
    st.markdown(f"Up to **{in_units(size.download)}** to download, and **{in_units(size.stored)}** on disk.")
    st.caption("Cloudy scenes, and dates that the project already has, make it less.")


@st.cache_data(max_entries=32, show_spinner="Working out the size")
def _size(
    _project: Project, boundaries: object, years: int, sensors: list[str], metres: int, keep: str
) -> Size:
    return fetch_plan.usual_size(_project, years, sensors, metres, keep)


@st.cache_data(max_entries=32, show_spinner=False)
def _usual_keep(_project: Project, held: object, metres: int) -> str:
    return fetch_plan.usual_keep(_project, metres)
