import shutil

from support.pages import Page

from grazing_core.project.folder import Project


def test_a_real_project_is_not_offered_a_model_of_a_simulated_one(compared, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAZING_HOME", str(home := tmp_path / "home"))
    other = Project.open(shutil.copytree(compared[0].root, home / "other"))
    own = Project.create(home / "own")
    offered = []
    for simulated in (False, True):
        other._write_settings(other._settings() | {"simulated": simulated})
        offered.append("Other models" in [box.label for box in Page("model", own).app.selectbox])
    assert offered == [True, False]
