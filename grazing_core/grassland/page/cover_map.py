"""The headline: hectares, accuracy, and the map with its samples, at a threshold that the user moves."""

import math
from collections.abc import Sequence
from pathlib import Path

import pydeck as pdk
import streamlit as st

from grazing_core.grassland.method import rasters
from grazing_core.grassland.method.rasters import MapPicture
from grazing_core.grassland.page.setup import map_again_button
from grazing_core.grassland.views import figures as drawing
from grazing_core.grassland.views import text as words
from grazing_core.grassland.workflow.results import GrassMap, latest_estimate
from grazing_core.imagery.grids import lonlat_bounds
from grazing_core.project.folder import Project
from grazing_core.ui.views import maps, palette
from grazing_core.ui.widgets import cache
from grazing_core.ui.widgets.field_map import field_map
from grazing_core.ui.widgets.files import export_menu, report_button
from grazing_core.ui.widgets.maps import show_legend, show_map
from grazing_core.ui.widgets.text import plain

PICTURE_SIDE = 1200
MOST_DOTS = 1000
# Maps of one area at two pixel sizes differ by less than this share.
SAME_LAND = 0.02


@st.fragment
def show_cover(project: Project, mapped: GrassMap) -> None:
    left, right = st.columns([5, 2], gap="medium")
    with right:
        figures = st.container(horizontal=True)
        threshold = st.slider(
            "Grass from a probability of",
            0.01,
            0.99,
            mapped.settings.threshold,
            # Not the map's id: a comparison that ends makes the map anew, while the slider is in use.
            key=f"grass threshold {mapped.summary.model} {mapped.settings.threshold}",
            help="Higher calls less land grass, and is more often right where it does.",
        )
        with figures:
            _show_extent(mapped, threshold)
            _show_estimate(project, mapped)
            _show_accuracy(mapped, threshold)
        dots = _sample_layers(mapped, threshold)
        _offer_output(project, mapped, threshold)
    with left:
        if mapped.summary.has_raster:
            show_picture(project, picture_of(mapped.raster), threshold, "grass", dots=dots)
        else:
            _show_fields(project, mapped, threshold, dots)
    if caveats := mapped.caveats(threshold):
        st.warning("\n\n".join(map(plain, caveats)))
    st.caption(plain(f"Imagery of {mapped.summary.period}. {mapped.model_sentence(threshold)}"))


@st.cache_resource(max_entries=4, show_spinner=False)
def picture_of(path: Path) -> MapPicture:
    return rasters.read_picture(path, PICTURE_SIDE)


def show_picture(
    project: Project,
    picture: MapPicture,
    threshold: float,
    key: str,
    *,
    dots: Sequence[pdk.Layer] = (),
    bounds: maps.Bounds | None = None,
) -> None:
    cover = maps.raster_layer("cover", drawing.cover_picture(picture, threshold), picture.grid)
    legend = drawing.legend_of(picture) | _legend_of(dots)
    show_map(project, [cover, *dots], legend, key, bounds=bounds or lonlat_bounds(picture.grid))


def _show_extent(mapped: GrassMap, threshold: float) -> None:
    if not mapped.summary.has_raster:
        p_grass = cache.table(mapped.run, "field_grass")["p_grass"]
        st.metric("Fields of grass", f"{(p_grass >= threshold).sum():,} of {p_grass.count():,}")
        return
    levels = cache.table(mapped.run, "levels")
    counted = words.hectares(levels.loc[levels["p_grass"] >= threshold, "hectares"].sum())
    whole = f"of {words.hectares(levels['hectares'].sum())} mapped"
    _metric("Grass on the map", counted, whole, "A count of pixels, with the map's errors in it.")


def _show_estimate(project: Project, mapped: GrassMap) -> None:
    area = latest_estimate(project)
    if not area or not mapped.summary.mapped_ha or not area.shares_dates_with(mapped.summary.period):
        return
    below = f"95%: {' to '.join(map(words.hectares, area.interval_ha))}"
    if not math.isclose(area.mapped_ha, mapped.summary.mapped_ha, rel_tol=SAME_LAND):
        below += f", in {words.hectares(area.mapped_ha)}"
    meaning = plain(" ".join(["This is the figure to report.", words.area_sentence(area), *area.notes]))
    _metric("Grass, estimated", words.hectares(area.grass_ha), below, meaning)


def _show_accuracy(mapped: GrassMap, threshold: float) -> None:
    accuracy = mapped.accuracy_at(threshold)
    if mapped.held_out is None or accuracy is None:
        _metric("Accuracy", "Unknown", "not validated here", words.unvalidated_sentence(mapped.summary))
    else:
        below = f"of {len(mapped.held_out):,} held-out samples"
        meaning = "Each sample is judged by a model that was trained without its block of land."
        _metric("Accuracy", words.percent(accuracy), below, meaning)
    if outside := mapped.summary.outside_share:
        meaning = "Outside the model's area of applicability (Meyer and Pebesma 2021), as marked on the map."
        _metric("Unlike the samples", words.share(outside), "accuracy unknown there", meaning)


def _metric(label: str, value: str, below: str, meaning: str) -> None:
    st.metric(label, value, below, delta_color="off", delta_arrow="off", help=meaning, width="content")


def _sample_layers(mapped: GrassMap, threshold: float) -> list[pdk.Layer]:
    if mapped.held_out is None:
        return []
    held_out = mapped.held_out.assign(outcome=drawing.outcomes_of(mapped.held_out, threshold))
    choices = ["All", "Mistakes", "None"] if mapped.summary.has_raster else ["Mistakes", "None"]
    default = choices[0] if len(held_out) <= MOST_DOTS else "Mistakes"
    meaning = "Each was judged without its block, so a mistake can lie where the finished map is right."
    shown = st.segmented_control(
        "Samples", choices, default=default, required=True, key="grass samples", help=meaning
    )
    is_right = held_out["outcome"] == drawing.RIGHT
    layers = []
    for name, rows, radius in (("right", is_right & (shown == "All"), 2.5), ("wrong", ~is_right, 5)):
        if shown != "None" and rows.any():
            dots = held_out[rows].sample(min(rows.sum(), MOST_DOTS), random_state=0)
            tips = [
                f"Label: {label}. Grass: {p:.0%} likely." for label, p in zip(dots["label"], dots["p_grass"])
            ]
            colours = dots["outcome"].map(drawing.OUTCOMES).tolist()
            line = "#333333" if name == "right" else "#ffffff"
            layers.append(
                maps.point_layer(name, dots.geometry, colours, tooltips=tips, radius=radius, line=line)
            )
    return layers


def _legend_of(dots: Sequence[pdk.Layer]) -> dict[str, str]:
    names = {"right": [drawing.RIGHT], "wrong": [drawing.MISSED, drawing.MISTAKEN]}
    return {name: drawing.OUTCOMES[name] for layer in dots for name in names[layer.id]}


def _offer_output(project: Project, mapped: GrassMap, threshold: float) -> None:
    if project.outdated(mapped.run):
        st.caption("Map again to export, so that the file is the map on screen.")
        return
    suffixes = [".tif"] if mapped.summary.has_raster else []
    if len(cache.table(mapped.run, "field_grass")):
        suffixes += [".gpkg", ".xlsx", ".csv"]
    with st.container(horizontal=True):
        export_menu(project, "grassland", suffixes, "Export the map", threshold=threshold)
        report_button(project, "grassland")
    if threshold != (kept := mapped.settings.threshold):
        st.caption(f"Exports use {threshold:g}. The report and new points use {kept:g} until you keep it.")
        map_again_button(project, mapped, "Keep this threshold", threshold, primary=False)


def _show_fields(project: Project, mapped: GrassMap, threshold: float, dots: list[pdk.Layer]) -> None:
    fields = cache.table(mapped.run, "field_grass")
    is_outside = fields.get("applicable_share", 1) == 0
    fields["cover"] = drawing.cover_of(fields["p_grass"], is_outside, threshold)
    colours = drawing.COVER | (drawing.OUTSIDE if mapped.summary.outside_share else {})
    colours[drawing.UNSEEN] = palette.GREY
    chosen = field_map(project, fields, colours, "grass fields", column="cover", over=dots)
    if dots:
        show_legend(_legend_of(dots))
    for p_grass in fields.loc[fields["field_id"] == chosen, "p_grass"].dropna():
        st.write(plain(f"Field {chosen} is {p_grass:.0%} likely to be grass."))
