import gc
from pathlib import Path
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import grazing_core as grazing
from grazing_core.exports.writers import write
from grazing_core.project.folder import Project
from harness import builders

AWKWARD = [
    "007",
    "7",
    "1e5",
    "NA",
    "=1+1",
    "'=x",
    "@home",
    "-5",
    "a,b;c",
    'say "hi"',
    "Åker <b>&",
    "2021-03-04",
]
WORDS = st.text(st.characters(categories=["L", "N", "P", "S"], max_codepoint=0x24F), min_size=1, max_size=8)


def project_of(folder, ids, **columns):
    shapes = {name: builders.plot(200 * number, 0, 100, 100 + number) for number, name in enumerate(ids)}
    return builders.project_with(folder, builders.fields(shapes, **columns))


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".parquet", ".kml"])
@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(more=st.lists(WORDS.filter(lambda word: "<" not in word), max_size=5))
def test_exported_fields_come_back_with_the_same_ids_and_areas(tmp_path_factory, suffix, more):
    folder = tmp_path_factory.mktemp("fields")
    # KML breaks up markup, because globe viewers would show it as HTML.
    ids = [name for name in dict.fromkeys(AWKWARD + more) if suffix != ".kml" or "<" not in name]
    project = project_of(folder / "first", ids)
    grazing.export(project, "fields", folder / f"fields{suffix}")
    grazing.init(folder / "second", fields=folder / f"fields{suffix}")
    before, after = (
        Project.open(folder / name).fields().set_index("field_id") for name in ("first", "second")
    )
    assert sorted(after.index) == sorted(ids)
    assert after.loc[ids, "area_ha"].to_numpy() == pytest.approx(before["area_ha"].to_numpy(), rel=2e-3)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(more=st.lists(WORDS, max_size=5), seed=st.integers(0, 99))
def test_exported_series_come_back_the_same(tmp_path_factory, suffix, more, seed):
    folder, random = tmp_path_factory.mktemp("series"), np.random.default_rng(seed)
    ids = list(dict.fromkeys(AWKWARD + more))
    rows = pd.MultiIndex.from_product([ids, pd.date_range("2022-05-03", periods=4, freq="9D")])
    series = rows.to_frame(index=False, name=["field_id", "date"])
    series["B04"], series["B08"] = (
        random.uniform([0.02, 0.2], [0.1, 0.5], (len(series), 2)).astype("float32").T
    )
    series["clear"] = random.random(len(series)) < 0.7
    first, second = project_of(folder / "first", ids), project_of(folder / "second", ids)
    series.to_parquet(folder / "given.parquet")
    grazing.import_data(first, [folder / "given.parquet"])
    grazing.export(first, "series", folder / f"series{suffix}")
    grazing.import_data(second, [folder / f"series{suffix}"])
    assert len(grazing.table(first, "series")) == len(series)
    pd.testing.assert_frame_equal(grazing.table(second, "series"), grazing.table(first, "series"), atol=1e-6)


def test_series_are_drawn_with_the_boundary_of_their_year(tmp_path):
    shapes = [shapely.box(15, 58, east, 58.005) for east in (15.005, 15.007)]
    yearly = gpd.GeoDataFrame({"field_id": "a", "year": [2023, 2024]}, geometry=shapes, crs=4326)
    yearly.to_file(tmp_path / "yearly.gpkg")
    dates = ["2021-06-01", "2023-12-31", "2024-01-01", "2026-06-01"]
    pd.DataFrame({"field_id": "a", "date": dates, "NDVI": 0.6}).to_csv(tmp_path / "s.csv", index=False)
    grazing.init(tmp_path / "p", tmp_path / "yearly.gpkg")
    grazing.import_data(tmp_path / "p", tmp_path / "s.csv")
    for year, easts in ((None, [15.005, 15.005, 15.007, 15.007]), (2021, [15.005])):
        grazing.export(tmp_path / "p", "series", path := tmp_path / "s.geojson", year=year)
        assert gpd.read_file(path).bounds["maxx"].tolist() == pytest.approx(easts)


def test_no_cell_of_a_spreadsheet_is_a_formula(tmp_path):
    project = project_of(tmp_path / "p", AWKWARD, **{"=name": ["+cmd|x"] * len(AWKWARD)})
    for suffix in (".xlsx", ".csv"):
        grazing.export(project, "fields", tmp_path / f"f{suffix}")
    sheet = openpyxl.load_workbook(tmp_path / "f.xlsx").active
    assert [cell.value for cell in sheet["A"]][1:] == AWKWARD
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    cells = pd.read_csv(tmp_path / "f.csv", header=None, dtype=str, keep_default_na=False).stack()
    assert not cells.str.match(r"[=+@]").any()


def test_a_waypoint_lies_inside_its_field_and_keeps_its_name(tmp_path):
    project = project_of(tmp_path / "p", AWKWARD)
    grazing.export(project, "fields", tmp_path / "f.gpx")
    waypoints = gpd.read_file(tmp_path / "f.gpx", layer="waypoints")
    assert waypoints["name"].tolist() == AWKWARD
    assert waypoints.within(project.fields()).all()


def test_markup_in_kml_stays_text(tmp_path):
    grazing.export(project_of(tmp_path / "p", ["<img src=x>"]), "fields", tmp_path / "f.kml")
    text = "".join(ElementTree.parse(tmp_path / "f.kml").getroot().itertext())
    assert ("<img" in text, "img src=x" in text) == (False, True)


def test_a_fid_column_survives_in_a_geopackage(tmp_path):
    grazing.export(project_of(tmp_path / "p", ["a", "b"], fid=[7, 7]), "fields", tmp_path / "f.gpkg")
    assert gpd.read_file(tmp_path / "f.gpkg")["fid_original"].tolist() == [7, 7]


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "old.csv").write_text("mine")
    with pytest.raises(grazing.InputError, match="no imagery or series"):
        grazing.export(project_of(tmp_path / "p", ["a"]), "series", tmp_path / "old.csv")
    assert (tmp_path / "old.csv").read_text() == "mine"


def test_a_users_own_file_is_kept_beside_an_export(tmp_path):
    project = project_of(tmp_path / "p", ["a"])
    for layer in ("roads", "rivers"):
        project.fields().to_file(tmp_path / "mine.gpkg", layer=layer)
    theirs = (tmp_path / "mine.gpkg").read_bytes()
    assert "mine (kept 1).gpkg" in grazing.export(project, "fields", tmp_path / "mine.gpkg").notes[0]
    assert (tmp_path / "mine (kept 1).gpkg").read_bytes() == theirs


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".gpkg"])
def test_exporting_again_keeps_a_copy_only_of_what_someone_changed(tmp_path, suffix):
    project, path = project_of(tmp_path / "p", ["a"]), tmp_path / "out" / f"sheet{suffix}"
    grazing.export(project, "fields", path)
    builders.supply(project, "fields", builders.fields({"b": builders.plot(0, 0, 100, 100)}))
    assert grazing.export(project, "fields", path).notes == []
    for entry in (b"grazed", b"mown"):
        path.write_bytes(entry)
        grazing.export(project, "fields", path)
    assert [kept.read_bytes() for kept in sorted(path.parent.glob("*kept*"))] == [b"grazed", b"mown"]


def test_text_too_long_for_excel_leaves_the_rest_of_its_row(tmp_path):
    project = project_of(tmp_path / "p", ["a"], remark=["x" * 40_000], owner=["Åberg"])
    result = grazing.export(project, "fields", tmp_path / "f.xlsx")
    (row,) = pd.read_excel(tmp_path / "f.xlsx", engine="calamine").itertuples()
    assert (len(row.remark), row.owner, row.area_ha) == (32_767, "Åberg", 1)
    assert "1 cell of 'remark'" in result.notes[0]


def test_a_csv_with_accents_is_marked_for_excel_and_a_plain_one_is_not(tmp_path):
    for name, start in (("Lúka", b"\xef\xbb\xbf"), ("Luka", b'"fi')):
        grazing.export(project_of(tmp_path / name, [name]), "fields", tmp_path / f"{name}.csv")
        assert (tmp_path / f"{name}.csv").read_bytes().startswith(start)


def test_an_unknown_result_lists_the_known_ones(tmp_path):
    with pytest.raises(grazing.InputError, match=r"verdicts.*pastures"):
        grazing.export(project_of(tmp_path / "p", ["a"]), "verdict", tmp_path / "f.csv")


@pytest.mark.parametrize("what", ["pastures", "grass-scores"])
def test_a_result_that_no_plan_keeps_says_to_leave_the_plan_out(tmp_path, what):
    with pytest.raises(grazing.InputError, match="Leave the plan out"):
        grazing.table(project_of(tmp_path / "p", ["a"]), what, plan="any")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_workbook_on_a_full_disk_fails_once():
    with pytest.raises(OSError, match="No space"):
        write(
            pd.DataFrame({"value": np.random.default_rng(0).random(5000)}), Path("/dev/full"), ".xlsx", None
        )
    gc.collect()
