import shutil

import pytest
from support.pastures import farm_project

from grazing_core import cluster_pastures
from grazing_core.project.folder import Project


@pytest.fixture(scope="package")
def clustered_farm(tmp_path_factory):
    project = farm_project(tmp_path_factory.mktemp("farm"))
    cluster_pastures(project)
    return project.root


@pytest.fixture
def farm(clustered_farm, tmp_path):
    """A copy of the simulated farm, with its types found."""
    return Project.open(shutil.copytree(clustered_farm, tmp_path / "farm"))
