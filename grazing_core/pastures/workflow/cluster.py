"""Pasture types for every two-year period."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from grazing_core.pastures.workflow import report
from grazing_core.pastures.workflow.comparison import comparison_run
from grazing_core.pastures.workflow.distances import distances_run
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.pastures.workflow.names import hand_over, legend_of, name_types, parse_names
from grazing_core.pastures.workflow.reference import ReferenceSource, import_reference
from grazing_core.pastures.workflow.settings import Settings
from grazing_core.pastures.workflow.types import Predecessor, types_run
from grazing_core.pastures.workflow.units import units_run
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.run import Run
from grazing_core.result import Result
from grazing_core.storage import DamageError


def cluster_pastures(
    project: ProjectLike,
    k: int | str | None = None,
    *,
    years: Sequence[int] | None = None,
    units: str | None = None,
    segment_ha: float | None = None,
    method: str | None = None,
    linkage: str | None = None,
    distance: str | None = None,
    warp_days: float | None = None,
    reference: Path | str | None = None,
    reference_column: str | None = None,
    layer: str | None = None,
    crs: str | None = None,
    leave_out: Sequence[str] = (),
    paper: bool = False,
    compare: bool = False,
    name: Mapping[int, str] | Sequence[str] = (),
    seed: int | None = None,
) -> Result:
    """Group segments, or paddocks, into `k` types (by default 3) that keep their meaning over the periods.

    The reference, a file or a column of the fields, scores the types and never shapes them. The project
    keeps it for later runs. `layer` and `crs` are those of its polygons.
    `paper` clusters each period on its own, from raw bands on cloud-free dates.
    `name` maps types' numbers to names. With no other setting, it names the types that the project has.
    """
    project, names = Project.open(project), parse_names(name)
    words = [leave_out] if isinstance(leave_out, str) else [str(word) for word in leave_out]
    settings = _given(
        paper,
        k=int(str(k)) if str(k).isdecimal() else k,
        years=None if years is None else list(years),
        units=units,
        segment_ha=segment_ha,
        method=method,
        linkage=linkage,
        distance=distance,
        warp_days=warp_days,
        leave_out=words or None,
        seed=seed,
    )
    if names and not settings and (last := project.runs.current("pastures")):
        # The numbers are those that the user saw, which an update could change.
        name_types(project, Findings(project, last), names)
        names, settings = {}, last.settings_as(Settings)
    source = None
    if reference or reference_column:
        source = ReferenceSource(
            Path(reference).expanduser() if reference else None, reference_column, layer, crs
        )
    findings = Findings(project, pastures_run(project, settings or Settings(), source))
    if names:
        name_types(project, findings, names)
    return _result(project, findings, compare)


def pastures_run(
    project: Project,
    settings: Settings | None = None,
    source: ReferenceSource | None = None,
) -> Run:
    """The up-to-date "pastures" run, by default with the last settings. Only what has changed is redone."""
    if settings is None:
        last = project.runs.current("pastures")
        if last and not project.outdated(last):
            return last
        settings = last.settings_as(Settings) if last else Settings()
    units = units_run(project, settings.for_units)
    reference = (
        import_reference(project, units, source) if source else project.runs.current("pasture_reference")
    )
    measured = distances_run(project, units, reference, settings.for_distances)
    return types_run(project, units, measured, settings, _predecessor(project))


def _given(paper: bool, **options: Any) -> Settings | None:
    """None if no setting was given."""
    given = {name: value for name, value in options.items() if value is not None}
    return replace(Settings.usual(paper), **given) if given or paper else None


def _predecessor(project: Project) -> Predecessor | None:
    """Ready the current types to hand on their names and colours. Damaged ones must not block new ones."""
    if not (run := project.runs.current("pastures")):
        return None
    try:
        findings = Findings(project, run)
        return Predecessor(
            findings.sample,
            hand_over(project, findings),
            findings.settings,
            findings.distances_run.id,
            findings.summary.silhouettes,
        )
    except DamageError:
        return None


def _result(project: Project, findings: Findings, compare: bool) -> Result:
    legend = legend_of(project, findings)
    lines, facts = report.summary_lines(findings, legend), report.summary_facts(findings, legend)
    tables = []
    if not (scores := report.agreement_table(findings)).empty:
        tables += [f"Agreement with {findings.summary.reference}:", scores.to_string(index=False)]
    if compare:
        comparison = comparison_run(project, findings).table("comparison")
        tables.append(report.comparison_table(comparison).to_string(index=False))
        facts["comparison"] = comparison.to_dict("records")
    notes = [*legend.notes, *report.caveats(findings, project.simulated)]
    return Result("\n".join(lines), facts, notes, details="\n".join(tables))
