"""Pasture types for every two-year period."""

from collections.abc import Sequence
from pathlib import Path

from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.runs import Run
from grazing_core.result import Result
from grazing_core.workflows.exportable import Exportable
from grazing_core.workflows.pastures.compare import comparison_run
from grazing_core.workflows.pastures.distances import distances_run
from grazing_core.workflows.pastures.export import paddock_table, types_table, write_raster
from grazing_core.workflows.pastures.findings import Findings
from grazing_core.workflows.pastures.names import type_names
from grazing_core.workflows.pastures.reference import import_reference
from grazing_core.workflows.pastures.settings import Settings
from grazing_core.workflows.pastures.summary import caveats, comparison_table, summary_facts, summary_lines
from grazing_core.workflows.pastures.types import types_run
from grazing_core.workflows.pastures.units import units_run


def cluster_pastures(
    project: ProjectLike,
    k: int | str = 3,
    *,
    years: Sequence[int] | None = None,
    units: str | None = None,
    segment_ha: float | None = None,
    method: str | None = None,
    linkage: str = "ward",
    distance: str | None = None,
    warp_days: float | None = None,
    reference: Path | str | None = None,
    reference_column: str | None = None,
    leave_out: Sequence[str] = (),
    paper: bool = False,
    compare: bool = False,
    seed: int = 0,
) -> Result:
    """Group segments, or paddocks, into `k` types that keep their meaning from period to period.

    The reference, a file or a column of the fields, scores the types and never shapes them. The project
    keeps it for later runs. `paper` clusters each period on its own, from raw bands on cloud-free dates.
    """
    project = Project.open(project)
    settings = Settings(
        k=int(k) if str(k).isdecimal() else k,
        years=years,
        units=units,
        segment_ha=segment_ha,
        method=method or ("kmedoids" if paper else "consensus"),
        linkage=linkage,
        distance=distance or ("dtw" if paper else "blend"),
        warp_days=warp_days,
        leave_out=[leave_out] if isinstance(leave_out, str) else [str(word) for word in leave_out],
        paper=paper,
        seed=seed,
    )
    if reference or reference_column:
        import_reference(project, units_run(project, settings), reference, reference_column)
    run = pastures_run(project, settings)
    findings, names = Findings(project, run), type_names(project, run)
    lines, facts = summary_lines(findings, names), summary_facts(findings, names)
    if compare:
        table = comparison_run(project, run).table("comparison")
        lines.append(comparison_table(table).to_string(index=False))
        facts["comparison"] = table.to_dict("records")
    return Result("\n".join(lines), facts, caveats(findings, project.simulated))


def pastures_run(project: Project, settings: Settings | None = None) -> Run:
    """The up-to-date "pastures" run, by default with the last settings. Only what has changed is redone."""
    if settings is None:
        last = project.runs.current("pastures")
        if last and not project.runs.is_stale(last):
            return last
        settings = Settings.of(last) if last else Settings()
    units = units_run(project, settings)
    return types_run(project, units, distances_run(project, units, settings), settings)


def _findings(project: Project) -> tuple[Findings, dict[int, str]]:
    run = pastures_run(project)
    return Findings(project, run), type_names(project, run)


EXPORTS = {
    "pastures": Exportable(
        lambda project: types_table(*_findings(project)),
        lambda project, path: write_raster(*_findings(project), path),
    ),
    "pasture-paddocks": Exportable(lambda project: paddock_table(*_findings(project))),
    "pasture-changes": Exportable(lambda project: Findings(project, pastures_run(project)).flows()),
    "pasture-comparison": Exportable(
        lambda project: comparison_run(project, pastures_run(project)).table("comparison")
    ),
}
