"""Pasture types for every two-year period."""

import math
from collections.abc import Sequence
from pathlib import Path

from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.runs import Run
from grazing_core.result import Result
from grazing_core.workflows.exportable import Exportable
from grazing_core.workflows.pastures_distances import distances_run
from grazing_core.workflows.pastures_reference import import_reference
from grazing_core.workflows.pastures_settings import WARP_DAYS, Settings
from grazing_core.workflows.pastures_types import types_run
from grazing_core.workflows.pastures_units import units_run


def cluster_pastures(
    project: ProjectLike,
    k: int | str = 3,
    *,
    years: Sequence[int] | None = None,
    units: str | None = None,
    segment_ha: float | None = None,
    method: str | None = None,
    linkage: str = "ward",
    distance: str = "dtw",
    warp_days: float | None = None,
    reference: Path | str | None = None,
    reference_column: str | None = None,
    leave_out: Sequence[str] = (),
    paper: bool = False,
    compare: bool = False,
    seed: int = 0,
) -> Result:
    """Group segments, or paddocks, into `k` types that keep their meaning from period to period."""
    project = Project.open(project)
    if warp_days is None:
        warp_days = math.inf if paper else WARP_DAYS
    settings = Settings(
        k=int(k) if str(k).isdecimal() else k,
        years=years,
        units=units,
        segment_ha=segment_ha,
        method=method or ("kmedoids" if paper else "consensus"),
        linkage=linkage,
        distance=distance,
        warp_days=None if warp_days == math.inf else warp_days,
        leave_out=[leave_out] if isinstance(leave_out, str) else [str(word) for word in leave_out],
        paper=paper,
        seed=seed,
    )
    if reference or reference_column:
        import_reference(project, reference, reference_column)
    run = pastures_run(project, settings)
    return Result("Found the pasture types.", run.summary)


def pastures_run(project: Project, settings: Settings | None = None) -> Run:
    """The up-to-date "pastures" run, by default with the last settings. Only what has changed is redone."""
    if settings is None:
        last = project.runs.current("pastures")
        if last and not project.runs.is_stale(last):
            return last
        settings = Settings.of(last) if last else Settings()
    units = units_run(project, settings)
    return types_run(project, units, distances_run(project, units, settings), settings)


EXPORTS = {"pastures": Exportable(lambda project: pastures_run(project).table("types"))}
