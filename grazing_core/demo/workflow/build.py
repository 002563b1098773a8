"""Builds the demo project, by handing simulated files to the same verbs that users call."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.jobs import Job
from grazing_core.result import Result

if TYPE_CHECKING:
    from grazing_core.demo.method.definition import Definition

JOB = "demo"
STAGES = ("all", "first", "rest")
REFERENCE_FOLDER = "reference"


@dataclass(frozen=True)
class DemoSettings:
    """Which landscape a demo shows. `definition` is a checksum."""

    small: bool
    definition: str


@dataclass(frozen=True)
class DemoSummary:
    """The titles of the finished steps, and the last whole stage."""

    steps: tuple[str, ...] = ()
    built: str | None = None


@dataclass(frozen=True)
class _Step:
    """Doing a step twice does no harm. `effort` is its part of the progress bar."""

    title: str
    effort: float
    work: Callable[[], object]


def create_demo(project: ProjectLike, stage: str = "all", small: bool = False) -> Result:
    """Build a project on a simulated landscape, or finish one that was interrupted.

    The "first" stage ends with verdicts, those of the last year first. "rest" and "all" go on to map
    pasture types and grassland, train a model and plan visits. What is already built stays as it is.
    """
    from grazing_core.demo.method.definition import Definition

    if stage not in STAGES:
        raise InputError(f"The demo has no stage {stage!r}. Choose from {', '.join(STAGES)}.")
    definition = Definition.load(small)
    demo = _open_or_start(project.root if isinstance(project, Project) else Path(project).expanduser())
    with FileLock(demo.root / ".demo.lock"):
        _claim(demo, definition, small)
        first, rest = _steps(demo, definition)
        if not demo_built(demo):
            _build(demo, first, "first")
        if stage != "first":
            _build(demo, rest, "all")
    years = definition.years
    fields = len(demo.fields())
    return Result(
        f"The demo in {demo.root} has {fields} simulated fields over {years[0]}-{years[-1]}. "
        "Open it with `grazing app`, followed by that folder.",
        {"project": str(demo.root), "fields": fields, "years": years, "built": demo_built(demo)},
        ["The landscape is simulated: no accuracy measured on it says anything about real imagery."],
    )


def demo_built(project: ProjectLike) -> str | None:
    """How far a demo has got: "first", "all", or None."""
    if not isinstance(project, Project) and not Project.exists(project):
        return None
    record = Project.open(project).runs.current("demo")
    return record.summary_as(DemoSummary).built if record else None


def finish_demo(path: Path) -> None:
    """Have a background job build whatever the demo in this folder still lacks."""
    if demo_built(path) != "all":
        project = Project.open(path) if Project.exists(path) else Project.create(path, simulated=True)
        Job.named(project.root, JOB).start([JOB, str(project.root)])


def _open_or_start(path: Path) -> Project:
    if not Project.exists(path) and (path / REFERENCE_FOLDER).exists():
        raise InputError(
            f"{path} already holds {REFERENCE_FOLDER!r}, which the demo writes. Choose a new folder."
        )
    project = Project.create(path, simulated=True)
    # One reading of the manifest, since another command may be building the same demo.
    held = project.runs.ids("demo", "fields", "area", "imagery", "imported_series")
    if not project.simulated or (any(held.values()) and not held["demo"]):
        raise InputError(
            f"{path} is a project of its own, and was left as it is. Give the demo a new folder."
        )
    return project


def _claim(project: Project, definition: "Definition", small: bool) -> None:
    """Record which landscape this is, so that the imagery of two is never mixed.

    A demo that an earlier version took through the first stage has all its imagery, and may be finished.
    """
    settings = DemoSettings(small, hashlib.sha256(repr(definition).encode()).hexdigest())
    record = project.runs.current("demo")
    if record is None:
        with project.runs.create("demo", settings=settings) as draft:
            draft.summary = DemoSummary()
        return
    held = record.settings_as(DemoSettings)
    if held.small != small or (held != settings and not record.summary_as(DemoSummary).built):
        size = "small" if held.small else "full-size"
        raise InputError(
            f"{project.root} holds a {size} demo of another landscape. Delete it or choose a new one."
        )


def _steps(project: Project, definition: "Definition") -> tuple[list[_Step], list[_Step]]:
    from grazing_core.demo.workflow.steps import DemoSteps

    steps = DemoSteps(project, definition, project.root / REFERENCE_FOLDER)
    first = [
        _Step("Laying out the fields", 2, steps.import_fields),
        _Step(f"Simulating {definition.years[-1]}", 2, steps.import_last_year),
        _Step(f"Judging each field in {definition.years[-1]}", 2, steps.detect),
        _Step("Writing down the truth", 0.5, steps.write_references),
        _Step("Adding labels", 0.5, steps.import_labels),
        _Step("Simulating the earlier years", 4, steps.import_earlier_years),
        _Step("Judging each field in every year", 2, steps.detect),
    ]
    rest = [
        _Step("Finding pasture types", 3, steps.cluster_pastures),
        _Step("Mapping grassland", 1, steps.map_grassland),
        _Step("Training a model", 6, steps.train),
        _Step("Judging each field with the new model", 2, steps.detect),
        _Step("Planning the visits", 0.3, steps.plan),
        _Step("Comparing grass models", 4, steps.compare_grass_models),
        _Step("Estimating the area of grass", 0.3, steps.estimate_grass_area),
    ]
    return first, rest


def _build(project: Project, steps: list[_Step], stage: str) -> None:
    total = sum(step.effort for step in steps)
    for number, step in enumerate(steps):
        record = project.runs.get("demo", str(project.runs.ids("demo")["demo"]))
        done = record.summary_as(DemoSummary)
        if step.title in done.steps:
            continue
        with _one_bar(step, sum(earlier.effort for earlier in steps[:number]), total):
            step.work()
        with project.runs.create("demo", settings=record.settings_as(DemoSettings)) as draft:
            draft.summary = DemoSummary((*done.steps, step.title), stage if step is steps[-1] else done.built)


@contextmanager
def _one_bar(step: _Step, done: float, total: float) -> Iterator[None]:
    """Show the stages inside a step as one bar for the whole build, which never runs backwards."""
    outside = copy_context()
    furthest = 0.0

    def forward(_: str, share: float) -> None:
        nonlocal furthest
        furthest = max(furthest, share)
        outside.copy().run(progress.report, step.title, done + furthest * step.effort, total)

    forward(step.title, 0)
    with progress.listening(forward):
        yield
