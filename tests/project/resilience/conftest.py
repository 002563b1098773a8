import shutil
from functools import partial

import pytest
from support import workshop

from grazing_core.imagery.pieces import write_pieces
from grazing_core.intake.workflow import imagery
from harness.stac_server import StacServer


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workshop")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        # Several tiles, so that there is work to share.
        patch.setattr(imagery, "write_pieces", partial(write_pieces, side=70))
        workshop.build()
    return folder


@pytest.fixture
def copy(original, tmp_path):
    """Makes a working folder with a project `p`, and the files that commands can bring into it."""
    return lambda name: shutil.copytree(original, tmp_path / name)


@pytest.fixture
def folder(copy, monkeypatch):
    """Such a folder, as the working directory."""
    here = copy("here")
    monkeypatch.chdir(here)
    return here


@pytest.fixture(scope="session")
def fetch_line():
    """A `fetch` command, whose catalogue is on loopback."""
    with StacServer() as server:
        workshop.publish_scenes(server)
        yield f"fetch p --years 2023 --sensors optical --stac-url {server.url}"
