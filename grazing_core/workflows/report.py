"""`grazing report`: a plan with its evidence, and the project's other results, in one printable file."""

from collections.abc import Sequence
from datetime import date
from importlib import import_module
from pathlib import Path

from grazing_core import __version__, progress, storage
from grazing_core.display.report import Report, write_report
from grazing_core.display.section import Section
from grazing_core.errors import InputError
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.result import Result
from grazing_core.sources.notices import counted
from grazing_core.workflows.detect.verb import verdicts_run
from grazing_core.workflows.inspection.plan_archive import issued_plan
from grazing_core.workflows.inspection.plan_candidates import texts
from grazing_core.workflows.inspection.report import InspectionPart, plan_part, verdicts_part
from grazing_core.workflows.series import has_series

_OTHER_ANALYSES = ("pastures", "grassland")


def report(
    project: ProjectLike,
    output: Path | str | None = None,
    *,
    plan_id: str | None = None,
    fields: Sequence[str] = (),
) -> Result:
    """Write the report of the latest plan, or of `plan_id`, from the data as they were when it was issued.

    Before any plan, it covers the latest season's suspect fields. With `fields`, it names no others.
    """
    project = Project.open(project)
    if output and Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so {Path(output).name!r} must end in .html.")
    fields = texts(fields)
    progress.report("Gathering the results")
    others = [] if fields else _other_sections(project)
    part: InspectionPart | None = None
    if plan_id or project.runs.current("plan"):
        plan = issued_plan(project, plan_id)
        plan_id, part = plan.id, plan_part(project, plan, fields)
    elif fields or project.runs.current("verdicts") or (has_series(project) and not others):
        part = verdicts_part(project, verdicts_run(project), fields)
    elif not others:
        raise InputError("There is nothing to report yet. Add imagery or series, then run `grazing detect`.")

    path = Path(output).expanduser() if output else report_path(project, plan_id, some_fields=bool(fields))
    content = Report(
        title=f"{part.title}: {project.name}" if part else project.name,
        subtitle=f"{part.subtitle if part else ''} Printed {date.today()}, Grazing Monitor {__version__}.",
        simulated=project.simulated,
        headline=part.headline if part else None,
        sections=[*(part.sections if part else []), *others],
        sheets=part.sheets if part else [],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with storage.replacing(path) as draft:
        write_report(content, draft)
    sheets = part.sheet_count if part else 0
    return Result(
        f"Wrote the report to {path}, with {counted(sheets, 'evidence sheet')}.",
        {
            "path": str(path),
            "plan_id": plan_id,
            "sheets": sheets,
            "sections": [s.title for s in content.sections],
        },
    )


def report_path(project: Project, plan_id: str | None, *, some_fields: bool = False) -> Path:
    name = f"plan-{plan_id}" if plan_id else "report"
    return project.root / "reports" / f"{name}{'-chosen-fields' * some_fields}.html"


def _other_sections(project: Project) -> list[Section]:
    # Imported only where there is a result, since these modules bring their analyses with them.
    sections = (
        import_module(f"grazing_core.workflows.{kind}.report").report_section(project)
        for kind in _OTHER_ANALYSES
        if project.runs.current(kind)
    )
    return [section for section in sections if section]
