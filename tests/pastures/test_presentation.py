"""What is said and shown of the types: their descriptions, their report, and their colours in exports."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from grazing_core import export, report
from grazing_core.pastures.method.profiles import describe
from grazing_core.pastures.views.maps import Legend, by_stability
from grazing_core.pastures.workflow import exports
from grazing_core.pastures.workflow.report import report_section
from grazing_core.ui.views import palette

# A lowland sward whose NDVI, as in real imagery, is highest under the lowest sun.
YEAR = [0.87, 0.72, 0.70, 0.80, 0.52, 0.70, 0.61, 0.68, 0.64, 0.68, 0.82, 0.93]
CURVE = pd.DataFrame({"cluster": 1, "date": pd.date_range("2023", periods=12, freq="MS"), "median": YEAR})


@pytest.mark.parametrize(
    ("latitude", "month"), [(51, "April"), (38, "December"), (-46, "December"), (None, "December")]
)
def test_a_type_is_never_greenest_in_a_month_of_low_sun(latitude, month):
    assert describe(CURVE, "NDVI", latitude)[1].startswith(f"Greenest in {month}")


def test_a_type_that_was_seen_only_in_midwinter_is_still_described():
    assert "0.82 to 0.93" in describe(CURVE[10:], "NDVI", 51)[1]


def test_the_report_has_the_curves_and_the_paddocks_of_the_page(farm):
    section = report_section(farm)
    paddocks = section.tables["Hectares of each type by paddock, in 2021-2022"].set_index("Paddock")
    assert paddocks.round().to_dict("list") == {
        "Type 1 (ha)": [4, 6],
        "Type 2 (ha)": [6, 6],
        "Type 3 (ha)": [8, 6],
    }
    html = Path(report(farm, only="pastures")["path"]).read_text(encoding="utf-8")
    (drawing,) = section.drawings
    assert list(drawing.legend) == ["Type 1", "Type 2", "Type 3"]
    assert all(f'fill="none" stroke="{colour}"' in html for colour in drawing.legend.values())


def test_stability_has_three_levels_in_colours_that_no_type_has():
    colouring = by_stability(np.array([0.59, 0.6, 0.9, np.nan]))
    assert colouring.codes.tolist() == [0, 1, 2, 3]
    assert not set(colouring.legend.values()) & set(palette.CATEGORIES)


def test_exported_types_have_the_colours_of_the_map(farm, tmp_path, monkeypatch):
    colours = {1: "#000001", 2: "#000002", 3: "#000003"}
    monkeypatch.setattr(exports, "legend_of", lambda *_: Legend(dict.fromkeys(colours, "a"), colours))
    export(farm, "pastures", tmp_path / "types.kml", year=2021)
    kml = (tmp_path / "types.kml").read_text(encoding="utf-8")
    assert all(f"<styleUrl>#c{colour[1:]}<" in kml for colour in colours.values())
