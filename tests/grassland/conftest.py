import shutil

import pytest

from grazing_core import map_grassland
from grazing_core.project.folder import Project
from harness.grassland_scene import simulate


@pytest.fixture(scope="session")
def scene():
    """Simulated: 64 by 64 pixels, whose grass and crops are easy to tell apart."""
    return simulate(64, dates=24, overlap=0.03)


@pytest.fixture(scope="session")
def samples_file(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / "samples.gpkg"
    scene.samples(120).to_file(path)
    return path


@pytest.fixture(scope="session")
def compared(scene, samples_file, tmp_path_factory):
    """The project after the whole comparison, and the result. Tests that write use `project`."""
    stored = scene.store(tmp_path_factory.mktemp("compared") / "project")
    with pytest.MonkeyPatch.context() as patch:
        # Enough for so plain a scene.
        patch.setattr("grazing_core.grassland.method.cnn.STEPS", 25)
        patch.setattr("grazing_core.grassland.method.forest_search.TREES", (5, 10))
        return stored, map_grassland(stored, samples_file, grass="grass")


@pytest.fixture(scope="session")
def model_file(compared):
    return compared[1]["model_path"]


@pytest.fixture
def project(compared, tmp_path):
    return Project.open(shutil.copytree(compared[0].root, tmp_path / "copy"))
