"""The stored steps, from units to types: what each one's summary holds, and when a step can be reused.

A step is stored without becoming current. All become current together once the types are found, so a run
that fails or is cancelled leaves the project as it was.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from affine import Affine
from odc.geo.geobox import GeoBox

from grazing_core.pastures.method.agreement import Agreement
from grazing_core.project.folder import Project
from grazing_core.project.run import Draft, Run


@dataclass(frozen=True)
class PixelGrid:
    shape: tuple[int, int]
    transform: tuple[float, ...]
    crs: str

    def geobox(self) -> GeoBox:
        return GeoBox(self.shape, Affine(*self.transform), self.crs)


@dataclass(frozen=True)
class UnitsSummary:
    """Of "pasture_units". `steps` has each period's dates, and `grid` the pixels that make up segments."""

    units: str
    bands: list[str]
    steps: dict[str, list[str]]
    grid: PixelGrid | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ReferenceSummary:
    """Of "pasture_reference". `names` has the class of each code. A column of the fields has none."""

    source: str
    names: dict[int, str] = field(default_factory=dict)
    field_column: str | None = None


@dataclass(frozen=True)
class DistancesSummary:
    """Of "pasture_distances". `distance` is the one that was measured, which 0.1.0 has in its settings."""

    periods: list[str]
    notes: list[str]
    reference: str | None
    distance: str = ""


@dataclass(frozen=True)
class TypesSummary:
    """Of "pastures". `basis` is the period that defines the types, and `k` the number that was asked for.

    `separation` is `(type, type)` for each period. `colours` are places in the palette; 0.1.0 stored none.
    """

    units: str
    periods: list[str]
    basis: str
    k: int
    band: str
    descriptions: dict[int, str]
    separation: dict[str, list[list[float | None]]]
    silhouettes: dict[int, float | None]
    reference: str | None
    agreement: dict[str, Agreement]
    notes: list[str]
    colours: dict[int, int] = field(default_factory=dict)


def reusable(project: Project, kind: str, settings: object, *sources: Run | None) -> Run | None:
    """The current run of a kind if it is up to date, unless one of its sources is about to be replaced."""
    given = {source.kind: source.id for source in sources if source}
    return project.fresh(kind, settings) if project.runs.ids(*given) == given else None


def source_of(project: Project, run: Run, kind: str) -> Run:
    return project.runs.get(kind, dict(run.sources)[kind])


@contextmanager
def pending(
    project: Project, kind: str, inputs: Mapping[str, str | None], settings: object
) -> Iterator[Draft]:
    """Store a step that is not current yet. It counts as replaced, so it is cleared if it never is."""
    with project.runs.create(kind, inputs, settings, current=False) as draft:
        yield draft
    with project.runs.transaction():
        in_use = project.runs.ids(kind)[kind]
        project.runs.make_current(kind, draft.run.id)
        project.runs.make_current(kind, in_use)
