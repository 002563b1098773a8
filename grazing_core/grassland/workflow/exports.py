"""What the grassland map offers to `grazing export`."""

import shutil
from functools import partial
from pathlib import Path

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.grassland.method import rasters
from grazing_core.grassland.views.text import applicability_sentence, area_notes
from grazing_core.grassland.workflow.area import area_rows, reference_sheet
from grazing_core.grassland.workflow.map_grassland import check_threshold
from grazing_core.grassland.workflow.mapping import field_shares, fresh_map, model_in_use
from grazing_core.grassland.workflow.results import latest_estimate, latest_training
from grazing_core.project.exportable import Exportable
from grazing_core.project.folder import Project


def _field_table(project: Project, threshold: float | None = None) -> pd.DataFrame:
    mapped = fresh_map(project)
    shares = field_shares(project, mapped, threshold or mapped.settings.threshold)
    if shares.empty:
        raise InputError(
            "A table has a row for each field, and the project has none. Export the map as .tif, or add "
            "fields with `grazing init PROJECT --fields FILE`."
        )
    return shares


def _write_map(project: Project, path: Path, threshold: float | None = None) -> None:
    mapped = fresh_map(project)
    if not mapped.summary.has_raster:
        raise InputError("The project has series but no imagery, so there is no raster. Export it as .csv.")
    mapped.run.verify()
    if threshold is None or threshold == mapped.settings.threshold:
        shutil.copyfile(mapped.raster, path)
    else:
        rasters.copy_at_threshold(mapped.raster, path, threshold)


def _map_notes(project: Project) -> list[str]:
    summary = fresh_map(project).summary
    return [applicability_sentence(summary), *summary.notes]


def _map_at(threshold: float) -> Exportable:
    check_threshold(threshold)
    table, raster = partial(_field_table, threshold=threshold), partial(_write_map, threshold=threshold)
    return Exportable(table, raster, _map_notes)


def _comparison_table(name: str, project: Project) -> pd.DataFrame:
    """From the comparison behind the map, or the latest if the map's model came from elsewhere."""
    if not (latest := latest_training(project)):
        raise InputError("No grassland model was trained here. Train one with `grazing grassland --samples`.")
    table = (model_in_use(project).training or latest).run.table(name)
    if name == "mcnemar" and table.empty:
        raise InputError("McNemar's test needs several models. Run `grazing grass-compare PROJECT` first.")
    return table


def _area_notes(project: Project) -> list[str]:
    area = latest_estimate(project)
    return area_notes(area) if area else []


EXPORTS = {
    "grassland": Exportable(_field_table, _write_map, _map_notes, at_threshold=_map_at),
    "grass-scores": Exportable(partial(_comparison_table, "scores")),
    "grass-importance": Exportable(partial(_comparison_table, "importance")),
    "grass-mcnemar": Exportable(partial(_comparison_table, "mcnemar")),
    "grass-sample": Exportable(reference_sheet),
    "grass-area": Exportable(area_rows, notes=_area_notes),
}
