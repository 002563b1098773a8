import shutil

import pytest
from support.inspections import inspection_project

from grazing_core.project.folder import Project


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return inspection_project(tmp_path_factory.mktemp("inspection") / "project").root


@pytest.fixture
def project(template, tmp_path):
    """100 fields in falling order of risk: see `support.inspections`."""
    return Project.open(shutil.copytree(template, tmp_path / "project"))
