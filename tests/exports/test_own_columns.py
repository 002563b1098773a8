import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import geopandas as gpd
import pandas as pd
import pytest
from support.inspections import inspection_project, write_verdicts

from grazing_core import export, init, outcomes, plan, table
from grazing_core.exports.writers import SUFFIXES
from harness import builders


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The user's columns include names that are ours too."""
    project = inspection_project(tmp_path_factory.mktemp("own") / "project", 12)
    builders.supply(project, "fields", project.fields().assign(Status="leased", outcome="paid", date="x"))
    write_verdicts(project, [0.9] + [0.1] * 11)
    return project


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_verdicts_carry_hectares_and_own_columns_beside_ours(project, tmp_path, suffix):
    export(project, "verdicts", path := tmp_path / f"out{suffix}")
    if suffix in (".kml", ".gpx"):
        assert all(word in path.read_text() for word in ("area_ha", "Status_original", "leased", "suspect"))
        return
    readers = {
        ".csv": pd.read_csv,
        ".parquet": pd.read_parquet,
        ".xlsx": lambda file: pd.read_excel(file, engine="calamine"),
    }
    rows = readers.get(suffix, lambda file: gpd.read_file(file, layer=0))(path)
    assert list(rows)[: len(ours := table(project, "verdicts").columns)] == list(ours)
    assert rows.loc[0, ["status", "Status_original", "use", "area_ha"]].tolist() == [
        "suspect",
        "leased",
        "pasture",
        0.25,
    ]


def test_a_visit_list_with_own_columns_comes_back(project, tmp_path):
    plan(project, visits=2, holding_column="farm")
    export(project, "plan", path := tmp_path / "visits.csv")
    sheet = pd.read_csv(path, dtype=str)
    assert sheet["outcome"].isna().all() and set(sheet["outcome_original"]) == {"paid"}
    sheet.assign(outcome="grazed").to_csv(path, index=False)
    assert outcomes(project, path)["stored"] == 8


def test_a_geopackage_has_a_default_style_by_verdict(project, tmp_path):
    export(project, "verdicts", path := tmp_path / "out.gpkg")
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT f_table_name, f_geometry_column, styleQML FROM layer_styles WHERE useAsDefault"
        [(layer, geometry, qml)] = database.execute(query)
    renderer = ElementTree.fromstring(qml).find("renderer-v2")
    number = renderer.find("categories/category[@value='suspect']").get("symbol")
    colour = renderer.find(f"symbols/symbol[@name='{number}']//Option[@name='color']").get("value")
    assert (layer, geometry, renderer.get("attr"), colour) == ("out", "geom", "status", "213,94,0,180")


def test_a_column_of_durations_is_exported_as_text(tmp_path):
    fields = builders.fields({"a": builders.plot(100, 100, 200, 200)}, rest=pd.to_timedelta(["30D"]))
    fields.to_parquet(tmp_path / "fields.parquet")
    init(tmp_path / "p", tmp_path / "fields.parquet")
    export(tmp_path / "p", "fields", tmp_path / "out.geojson")
    assert gpd.read_file(tmp_path / "out.geojson")["rest"].item().startswith("30 days")
