import shutil

import pytest
from support.user_files import new_project

from grazing_core.project.folder import Project


@pytest.fixture(scope="session")
def _started(tmp_path_factory):
    return new_project(tmp_path_factory.mktemp("started")).root.parent


@pytest.fixture
def project(_started, tmp_path):
    return Project.open(shutil.copytree(_started, tmp_path, dirs_exist_ok=True) / "project")
