import json
import shutil
import zipfile

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from pyproj import Geod
from support.user_files import PLOTS, contents, imported, read_fields, text_file

import grazing_core as grazing
from grazing_core import InputError
from grazing_core.cli import main
from grazing_core.intake.workflow.preview import preview_boundaries
from grazing_core.intake.workflow.store import notices
from grazing_core.project.folder import Project
from grazing_core.sources.notices import Log
from grazing_core.sources.vectors.files import layer_names
from harness import builders

FIELDS = builders.fields(PLOTS).drop(columns="area_ha")
TRUE_HECTARES = [
    abs(Geod(ellps="WGS84").geometry_area_perimeter(shape)[0]) / 1e4 for shape in FIELDS.geometry
]
BOW_TIE = "POLYGON ((9 50, 9.001 50.001, 9.001 50, 9 50.001, 9 50))"
SQUARE = "POLYGON ((9 51, 9.001 51, 9.001 51.001, 9 51.001, 9 51))"


def saved(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".csv":
        frame.to_wkt(rounding_precision=-1).to_csv(path, index=False, sep=";")
    else:
        frame.to_file(path, driver={".kml": "KML"}.get(path.suffix))
    return path


@pytest.mark.parametrize(
    ("suffix", "crs"),
    [
        (".gpkg", 3857),
        (".shp", 3035),
        (".geojson", 4326),
        (".kml", 4326),
        (".gml", 4326),
        (".gml", 31467),
        (".fgb", 25832),
        (".parquet", 32632),
        (".csv", 4326),
    ],
)
def test_ids_and_areas_are_the_same_in_every_format_and_projection(tmp_path, suffix, crs):
    fields = read_fields(saved(FIELDS.to_crs(crs), tmp_path / f"fields{suffix}"))
    assert sorted(fields["field_id"]) == sorted(PLOTS)
    assert fields.set_index("field_id").loc[list(PLOTS), "area_ha"].tolist() == pytest.approx(
        TRUE_HECTARES, rel=1e-4
    )
    assert fields.total_bounds == pytest.approx(FIELDS.total_bounds, abs=1e-6)


@pytest.mark.parametrize(
    ("inner", "outer"), [("Åker 2024/f.shp", "f.zip"), ("f.gpkg", "f.gpkg.zip"), ("doc.kml", "f.kmz")]
)
def test_archives(tmp_path, inner, outer):
    saved(FIELDS, tmp_path / "content" / inner)
    text_file(tmp_path / "content" / "metadata.xml", "<about/>")
    shutil.move(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "content"), tmp_path / outer)
    assert read_fields(tmp_path / outer)["field_id"].tolist() == list(PLOTS)


def test_an_archive_of_archives_or_of_a_table(tmp_path):
    saved(FIELDS, tmp_path / "table" / "f.csv")
    inner = shutil.make_archive(tmp_path / "outer" / "region", "zip", tmp_path / "table")
    for path in (inner, shutil.make_archive(tmp_path / "all", "zip", tmp_path / "outer")):
        assert read_fields(path)["field_id"].tolist() == list(PLOTS)


def test_geoparquet_with_nested_columns_and_geoarrow(tmp_path):
    FIELDS.assign(crops=[["hay"], [], None]).to_parquet(
        tmp_path / "f.parquet", geometry_encoding="geoarrow", write_covering_bbox=True
    )
    assert grazing.init(tmp_path / "p", tmp_path / "f.parquet")["area_ha"] == pytest.approx(
        sum(TRUE_HECTARES)
    )


def test_kml_attributes_in_an_html_description(tmp_path):
    tables = [f"<table><tr><td>FLIK</td>\n<td>DE&amp;{number}</td></tr></table>" for number in range(3)]
    path = saved(FIELDS[["geometry"]].assign(Description=tables), tmp_path / "f.kml")
    assert read_fields(path, ["flik"])["field_id"].tolist() == ["DE&0", "DE&1", "DE&2"]


def test_a_shapefile_whose_text_was_cut_inside_a_letter(tmp_path):
    path = saved(FIELDS.assign(crop="Grünland"), tmp_path / "f.shp")
    table = path.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace("ünland".encode(), b"\xc3      ", 1))
    assert read_fields(path)["crop"].tolist()[1:] == ["Grünland"] * 2


def test_layers_named_after_years_are_yearly_boundaries(tmp_path):
    for year in (2021, 2022):
        FIELDS.to_file(tmp_path / "f.gpkg", layer=f"parcels_{year}")
    assert read_fields(tmp_path / "f.gpkg")["boundary_year"].tolist() == [2021] * 3 + [2022] * 3


def test_a_table_of_coordinates(tmp_path):
    path = text_file(tmp_path / "p.csv", "Plot;Latitude;Longitude\n01;50,5;9,25")
    fields = read_fields(path)
    assert (fields["field_id"][0], fields.geometry[0]) == ("01", shapely.Point(9.25, 50.5))
    path = text_file(tmp_path / "p.csv", "id,x,y\n1,500000,5600000")
    with pytest.raises(InputError, match="--crs"):
        read_fields(path)
    assert read_fields(path, crs="32632").geometry[0].x == pytest.approx(9)


def test_long_and_numeric_ids_stay_exact(tmp_path):
    ids = pd.array([2**60 + 1, None, 5], "Int64")
    fields = read_fields(saved(FIELDS.assign(field_id=ids, block=[1.0, 2.0, 3.0]), tmp_path / "f.gpkg"))
    assert fields["field_id"].tolist() == [str(2**60 + 1), "unnamed-2", "5"]
    assert read_fields(tmp_path / "f.gpkg", ["BLOCK"])["field_id"].tolist() == ["1", "2", "3"]


def test_a_repeated_id_needs_a_second_column_which_tables_then_share(tmp_path):
    parcels = FIELDS.drop(columns="field_id").assign(block=["61", "61", "62"], part=["1A", "2", "1A"])
    path = saved(parcels, tmp_path / "f.gpkg")
    assert preview_boundaries(path).unique_ids == [["block", "part"]]
    with pytest.raises(InputError, match=r"not unique: '61'.*'block part'"):
        grazing.init(tmp_path / "p", path, id_columns=["block"])
    assert not (tmp_path / "p").exists()
    assert "numbered 1 to 3" in grazing.init(tmp_path / "p", path).notes[0]
    grazing.init(tmp_path / "p", path, id_columns=["block", "part"])
    table = text_file(tmp_path / "s.csv", "Block,Part,date,NDVI\n61,2,2021-05-01,0.5")
    assert imported(Project.open(tmp_path / "p"), table).index[0][0] == "61_2"


@pytest.mark.parametrize("column", ["field_id", "parcel_id"])
def test_boundaries_may_differ_by_year(tmp_path, column):
    shapes = [builders.plot(0, 0, 100, 100), builders.plot(0, 0, 300, 100)]
    yearly = gpd.GeoDataFrame({column: "a", "Year": [2021, 2022]}, geometry=shapes, crs=builders.CRS)
    assert grazing.init(tmp_path / "p", saved(yearly, tmp_path / "f.gpkg"))["fields"] == 1
    project = Project.open(tmp_path / "p")
    assert [round(project.fields(year)["area_ha"][0]) for year in (2021, 2022)] == [1, 3]


def test_every_repaired_or_rejected_row_is_stored_with_its_reason(tmp_path):
    ring, line = "LINESTRING (9 52, 9.001 52, 9 52.001, 9 52)", "LINESTRING (9 50, 9.1 50)"
    shapes = {"bow": BOW_TIE, "good": SQUARE, "none": "", "cut": "POLYGON ((9", "ring": ring, "line": line}
    text = "field_id;wkt\n" + "".join(f"{name};{wkt}\n" for name, wkt in shapes.items()) + f"good;{SQUARE}"
    result = grazing.init(tmp_path / "p", text_file(tmp_path / "f.csv", text))
    assert (result["fields"], result["repaired"], result["rejected"]) == (3, 2, 4)
    stored = notices(tmp_path / "p")
    assert dict(zip(stored["row"], stored["action"])) == {
        **dict.fromkeys([2, 6], "repaired"),
        **dict.fromkeys([4, 5, 7, 8], "rejected"),
    }
    fields = Project.open(tmp_path / "p").fields()
    assert fields.is_valid.all()
    assert fields["area_ha"][0] == pytest.approx(0.4, abs=0.01)


def test_a_field_across_the_date_line_has_its_true_area(tmp_path):
    wkt = "POLYGON ((179.999 -17, -179.999 -17, -179.999 -16.999, 179.999 -16.999, 179.999 -17))"
    assert read_fields(text_file(tmp_path / "f.csv", f"id;wkt\n1;{wkt}"))["area_ha"][0] == pytest.approx(
        2.36, abs=0.01
    )


@pytest.mark.parametrize(
    ("actual", "declared", "message"),
    [
        (32632, None, "names no coordinate reference"),
        (32632, 4326, "impossible"),
        (4326, 3006, "look like degrees"),
    ],
)
@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_a_missing_or_impossible_crs_is_named(tmp_path, actual, declared, message):
    path = saved(FIELDS.to_crs(actual).set_crs(declared, allow_override=True), tmp_path / "f.shp")
    with pytest.raises(InputError, match=f"f.shp: .*{message}.*--crs"):
        read_fields(path)
    assert read_fields(path, crs=f"EPSG:{actual}")["area_ha"].tolist() == pytest.approx(
        TRUE_HECTARES, rel=1e-4
    )


def test_of_several_layers_the_polygons_are_read_or_the_user_chooses(tmp_path):
    path, log = tmp_path / "f.gpkg", Log()
    FIELDS.set_geometry(FIELDS.representative_point()).to_file(path, layer="gates")
    FIELDS.to_file(path, layer="parcels")
    assert read_fields(path, log=log)["area_ha"].all() and "'parcels'" in log.notes[0]
    FIELDS.assign(trees=1).to_file(path, layer="woods")
    with pytest.raises(InputError, match="--layer"):
        read_fields(path)
    assert layer_names(path) == ["gates", "parcels", "woods"]
    assert "trees" in preview_boundaries(path, "woods").columns
    assert "trees" in read_fields(path, layer="woods")


def test_a_file_that_points_to_another_is_refused(tmp_path):
    source = f"<SrcDataSource>{saved(FIELDS, tmp_path / 'f.gpkg')}</SrcDataSource>"
    virtual = f'<OGRVRTDataSource><OGRVRTLayer name="f">{source}</OGRVRTLayer></OGRVRTDataSource>'
    with pytest.raises(InputError, match="only points to other files"):
        read_fields(text_file(tmp_path / "f.gml", virtual))


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".kml", ".gml", ".parquet", ".zip", ".xlsx"])
def test_a_file_cut_short_gets_a_message(tmp_path, suffix):
    path = tmp_path / f"f{suffix}"
    if suffix in (".zip", ".xlsx"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("f.geojson", FIELDS.to_json())
    else:
        saved(FIELDS, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"^f{suffix}: "):
        read_fields(path)


def test_init_again_changes_only_what_is_given(project, tmp_path, capsys):
    before = contents(project)
    assert not grazing.init(project, tmp_path / "fields.parquet")["changed"]
    with pytest.raises(InputError, match="13-01"):
        grazing.init(project, saved(FIELDS[:1], tmp_path / "one.gpkg"), season=("13-01", "04-30"))
    assert contents(project) == before
    arguments = [
        "init",
        str(project.root),
        "--area",
        str(tmp_path / "one.gpkg"),
        "--season",
        "11-01",
        "05-31",
    ]
    assert main([*arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["season"] == ["11-01", "05-31"]
    assert (len(project.fields()), len(project.area()), project.season.crosses_new_year) == (3, 1, True)


def test_new_boundaries_report_the_labels_that_lose_their_field(project, tmp_path):
    grazing.label(project, text_file(tmp_path / "l.csv", "field_id,year,label\nNA,2021,mown"))
    result = grazing.init(project, saved(FIELDS[:1], tmp_path / "one.gpkg"))
    assert "labels for ids that match no field: 'NA'" in result.notes[0]
