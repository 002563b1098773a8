from streamlit.testing.v1 import AppTest

from grazing_core.project.folder import Project


def menus(root):
    from grazing_core.project.folder import Project
    from grazing_core.ui.widgets.files import export_menu

    for threshold in (0.5, 0.07):
        export_menu(Project.open(root), "grassland", [".tif"], threshold=threshold)


def test_a_download_is_named_after_its_threshold(tmp_path):
    app = AppTest.from_function(menus, args=[Project.create(tmp_path / "farm").root]).run()
    names = [button.key.split()[-1] for button in app.get("download_button")]
    assert names == ["farm_grassland_from-50pct.tif", "farm_grassland_from-7pct.tif"]
