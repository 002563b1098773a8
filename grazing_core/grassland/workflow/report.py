"""The grassland section of the printable report."""

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.grassland.method import rasters
from grazing_core.grassland.method.records import USUAL_THRESHOLD
from grazing_core.grassland.views import figures as drawing
from grazing_core.grassland.views import text as words
from grazing_core.grassland.workflow.mapping import fresh_map
from grazing_core.grassland.workflow.results import GrassMap, Training, latest_estimate, latest_map
from grazing_core.project.folder import Project
from grazing_core.ui.views import pictures
from grazing_core.ui.views.section import Picture, Section

PICTURE_SIDE = 900


def report_section(project: Project) -> Section | None:
    if not (mapped := latest_map(project)):
        return None
    section = Section("Grassland map", [])
    try:
        mapped = fresh_map(project)
    except InputError as error:  # The rest of the report is still worth having.
        reason = project.outdated(mapped.run)
        section.paragraphs.append(f"This map is out of date. {reason} It could not be made again: {error}")
    threshold = mapped.settings.threshold
    section.paragraphs.append(words.extent_sentence(mapped.summary, threshold))
    if area := latest_estimate(project):
        section.paragraphs.extend([words.area_sentence(area), *words.area_notes(area)])
        section.tables["Stratified area estimate (Olofsson et al. 2014)"] = words.area_table(area)
        section.tables["The reference points behind the estimate"] = words.count_table(area)
    section.paragraphs.extend([mapped.model_sentence(threshold), *mapped.caveats(threshold)])
    if mapped.training:
        _add_comparison(section, mapped.training)
    if mapped.summary.has_raster:
        section.pictures.append(_picture(mapped))
    return section


def _add_comparison(section: Section, training: Training) -> None:
    scores, usual = training.run.table("scores"), f"at a threshold of {USUAL_THRESHOLD:g}"
    splits = ", and their accuracy in random splits" if training.is_compared else ""
    heading = f"Models in spatial blocks{splits}, {usual}"
    section.paragraphs.extend(training.summary.notes)
    section.tables[heading] = _as_on_the_page(words.model_table(scores))
    if len(experiments := words.experiment_table(scores)) > 1:
        section.tables[f"The random forest on each group of features, {usual}"] = _as_on_the_page(experiments)


def _as_on_the_page(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.3f}", na_action="ignore")


def _picture(mapped: GrassMap) -> Picture:
    thinned = rasters.read_picture(mapped.raster, PICTURE_SIDE)
    rgba = drawing.cover_picture(thinned, mapped.settings.threshold, alpha=255)
    zoom = PICTURE_SIDE // max(thinned.p_grass.shape)
    png = pictures.png(rgba.repeat(zoom, axis=0).repeat(zoom, axis=1))
    return Picture(f"Grass, {mapped.summary.period}. North is up.", png, drawing.legend_of(thinned))
