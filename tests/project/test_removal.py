from pathlib import Path

import pytest

from grazing_core.project import removal
from grazing_core.project.folder import Project
from grazing_core.seasons import Season


def test_a_removal_that_fails_half_way_leaves_the_project_whole(tmp_path, monkeypatch):
    project, season, rename = Project.create(tmp_path / "farm"), Season("05-01", "09-30"), Path.rename
    project.set_season(season)

    def held_open(path, target):
        if path.name == "manifest.json":
            raise PermissionError(13, "In use", str(path))
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(PermissionError):
        patch.setattr(Path, "rename", held_open)
        removal.remove(project, tmp_path)
    assert (project.root / "runs").is_dir() and not removal.removed(tmp_path)

    place = removal.remove(project, tmp_path)
    assert not project.root.exists() and removal.removed(tmp_path) == [place]
    assert Project.open(removal.restore(place, tmp_path)).season == season
