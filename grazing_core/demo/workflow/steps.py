"""The steps of the demo's build. Each verb is imported in its turn, to reach the first page sooner."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from shutil import rmtree

import numpy as np
import rasterio

import grazing_core as verbs
from grazing_core import progress, storage
from grazing_core.compliance.workflow.scheme import set_rules_from
from grazing_core.demo.method.definition import BUILT, LAND_USES, WATER, WOOD, Definition
from grazing_core.demo.method.landscape import GRASS, Landscape
from grazing_core.demo.method.satellites import Satellites
from grazing_core.project.folder import Project
from grazing_core.resources import DATA

VISITED_SHARE = 0.1
COST_PER_VISIT = 250


def write_fields(landscape: Landscape, path: Path) -> Path:
    landscape.fields().to_file(path, index=False)
    return path


def write_elevation(landscape: Landscape, path: Path) -> Path:
    return _write_raster(landscape, landscape.layout.elevation, path, {})


def write_land_use(landscape: Landscape, year: int, path: Path) -> Path:
    names = {f"CLASS_{code}": name for code, name in enumerate(LAND_USES, start=1)}
    return _write_raster(landscape, landscape.land_use_map(year), path, names)


def write_scenes(satellites: Satellites, year: int, folder: Path) -> list[Path]:
    """A year's NetCDF cubes: one for each optical pixel size, and one for radar."""
    cubes = {f"s2_{size}m": cube for size, cube in satellites.optical(year).items()}
    cubes["s1"] = satellites.radar(year)
    paths = [folder / f"simulated_{name}_{year}.nc" for name in cubes]
    for path, cube in zip(paths, cubes.values()):
        cube.to_netcdf(path)
    return paths


def _write_raster(landscape: Landscape, image: np.ndarray, path: Path, tags: dict[str, str]) -> Path:
    grid = landscape.definition.grid()
    layout = {"width": grid.width, "height": grid.height, "crs": str(grid.crs), "transform": grid.transform}
    with rasterio.open(path, "w", count=1, dtype=image.dtype, compress="deflate", **layout) as raster:
        raster.write(image, 1)
        raster.update_tags(1, **tags)
    return path


@dataclass
class DemoSteps:
    project: Project
    definition: Definition
    reference: Path

    @cached_property
    def landscape(self) -> Landscape:
        return Landscape.simulate(self.definition)

    @cached_property
    def satellites(self) -> Satellites:
        return Satellites.over(self.landscape)

    @property
    def land_use_map(self) -> Path:
        return self.reference / f"land_use_{self.definition.years[0]}.tif"

    @property
    def grass_samples(self) -> Path:
        return self.reference / "grass_samples.gpkg"

    def import_fields(self) -> None:
        with self._scratch() as folder:
            verbs.init(self.project, fields=write_fields(self.landscape, folder / "fields.gpkg"))
        # They are checked when a page or the plan first asks, so the first map does not wait for that.
        set_rules_from(self.project, DATA / "demo_rules.toml")

    def import_last_year(self) -> None:
        with self._scratch() as folder:
            verbs.import_data(self.project, write_scenes(self.satellites, self.definition.years[-1], folder))

    def import_earlier_years(self) -> None:
        """In one import, so that the verdicts on show are out of date only for a moment."""
        years = self.definition.years[:-1]
        with self._scratch() as folder:
            write_elevation(self.landscape, folder / "dem.tif")
            for done, year in enumerate(years):
                progress.report(f"Simulating {year}", done, len(years))
                write_scenes(self.satellites, year, folder)
            verbs.import_data(self.project, sorted(folder.iterdir()))
        del self.satellites

    def write_references(self) -> None:
        self.reference.mkdir(exist_ok=True)
        with storage.replacing(self.land_use_map) as path:
            write_land_use(self.landscape, self.definition.years[0], path)
        with storage.replacing(self.grass_samples) as path:
            self.landscape.grass_samples().to_file(path)
        storage.write_text(self.reference / "changes.csv", self.landscape.changes().to_csv(index=False))
        with self.project.runs.create("truth") as draft:
            draft.write_table("truth", self.landscape.truth())

    def import_labels(self) -> None:
        with self._scratch() as folder:
            for name, table in (("labels", self.landscape.labels()), ("events", self.landscape.events())):
                table.to_csv(folder / f"{name}.csv", index=False)
                verbs.label(self.project, folder / f"{name}.csv")

    def detect(self) -> None:
        verbs.detect(self.project)

    def cluster_pastures(self) -> None:
        verbs.cluster_pastures(
            self.project, reference=self.land_use_map, leave_out=[WOOD, WATER, BUILT], compare=True
        )

    def map_grassland(self) -> None:
        year = self.definition.years[-1]
        start, end = f"{year}-01-01", f"{year}-12-31"
        verbs.map_grassland(
            self.project,
            self.grass_samples,
            label_column="cover",
            grass=[GRASS],
            start=start,
            end=end,
            compare=False,
        )

    def compare_grass_models(self) -> None:
        if self.definition.compare_grass_models:
            verbs.compare_grass_models(self.project)

    def estimate_grass_area(self) -> None:
        verbs.estimate_grass_area(self.project)
        sample = verbs.table(self.project, "grass-sample")
        is_grass = self.landscape.cover_at(sample.geometry) == GRASS
        visited = sample[["point_id"]].assign(cover=np.where(is_grass, GRASS, "other"))
        sheet = self.reference / "area_sample.csv"
        storage.write_text(sheet, visited.to_csv(index=False))
        verbs.estimate_grass_area(self.project, sheet)

    def train(self) -> None:
        options = {name: value for name, value in asdict(self.definition.training).items() if value}
        verbs.train(self.project, **options)

    def plan(self) -> None:
        # A build that was killed just after this step must not issue a second plan.
        if not self.project.runs.current("plan"):
            verbs.plan(
                self.project,
                visit=VISITED_SHARE,
                eligible_column="declared_use",
                eligible=["pasture"],
                cost_per_visit=COST_PER_VISIT,
            )

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A temporary folder with a fixed name, so that the next build clears what a killed one left."""
        folder = self.project.root / f"{storage.UNFINISHED}demo"
        rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            rmtree(folder, ignore_errors=True)
