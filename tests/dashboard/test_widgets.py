import re

import numpy as np
import pydeck as pdk
from streamlit.testing.v1 import AppTest

from grazing_core.project.folder import Project
from grazing_core.ui.views.maps import View, recolour
from grazing_core.ui.widgets import maps


def menus(root):
    from grazing_core.project.folder import Project
    from grazing_core.ui.widgets.files import export_menu

    for threshold in (0.5, 0.07):
        export_menu(Project.open(root), "grassland", [".tif"], threshold=threshold)


def test_a_download_is_named_after_its_threshold(tmp_path):
    app = AppTest.from_function(menus, args=[Project.create(tmp_path / "farm").root]).run()
    names = [button.key.split()[-1] for button in app.get("download_button")]
    assert names == ["farm_grassland_from-50pct.tif", "farm_grassland_from-7pct.tif"]


def plain_map(root):
    from grazing_core.project.folder import Project
    from grazing_core.ui.widgets.maps import show_map

    show_map(Project.open(root), [], {}, "grass", bounds=(5.0, 52.0, 5.1, 53.0))


def test_the_scale_under_any_map_follows_its_zoom(tmp_path, monkeypatch):
    app = AppTest.from_function(plain_map, args=[Project.create(tmp_path).root])
    assert "110 km across" in app.run().get("html")[0].proto.body
    monkeypatch.setattr(maps, "moved_view", lambda *_: View((5.0, 52.0, 5.01, 52.01), 14))
    assert "1.1 km across" in app.run().get("html")[0].proto.body


def test_each_field_keeps_its_own_colour_beyond_the_tenth():
    layer, codes = pdk.Layer("PolygonLayer"), [10, 3, 11, 0]
    recolour(layer, np.array(codes), ["#000000"] * 12)
    digits = re.findall(r"\('(\d+)'\)\[n\] \* (\d+)", layer.get_fill_color)
    assert [sum(int(text[n]) * int(factor) for text, factor in digits) for n in range(4)] == codes
