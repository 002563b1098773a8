"""Text as Excel and older GIS tools save it, and maps as people draw them."""

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from support.user_files import read_fields, text_file

from grazing_core import InputError
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.reader import read_table
from grazing_core.sources.vectors.boundaries import read_area, read_boundaries
from grazing_core.sources.vectors.samples import read_samples
from harness import builders

SQUARES = [builders.plot(100 * at, 0, 90, 90) for at in range(3)]


def shapefile(folder, ids, encoding, **columns):
    """Without the .cpg file that names the encoding."""
    fields = builders.fields(dict(zip(ids, SQUARES)), **columns).drop(columns="area_ha")
    fields.to_file(folder / "fields.shp", encoding=encoding)
    (folder / "fields.cpg").unlink()
    return folder / "fields.shp"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", ["Büro Süd", "Søndergård", "Pâture à côté – 5 €"])
def test_excels_encodings_give_the_same_text(tmp_path, encoding, name):
    text = "field_id\tinspector\r\n" + "a\tAnn\r\n" * 3000 + f"b\t{name}\r\n"
    (tmp_path / "visits.txt").write_bytes(text.encode(encoding))
    assert read_table(tmp_path / "visits.txt").iloc[-1].tolist() == ["b", name]


@pytest.mark.parametrize(
    "last", ["Total;;2", ";Total;2", "Total: 2 fields;;", "Gesamtergebnis;;2", "Totalt;2;"]
)
def test_a_row_of_totals_is_skipped(tmp_path, last):
    path, log = (
        text_file(tmp_path / "t.csv", f"rank;field_id;outcome\n1;a;mown\n2;b;mown\n;;\n{last}\n"),
        Log(),
    )
    assert read_table(path, log=log)["field_id"].tolist() == ["a", "b"]
    assert log.table()["reason"].tolist() == ["it holds totals"]


@pytest.mark.parametrize(("row", "cell"), [(0, " "), (80, "Ask Ann")])
def test_a_stray_cell_on_another_sheet_makes_no_difference(tmp_path, row, cell):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"field_id": ["a"], "label": ["mown"]}).to_excel(book, index=False)
        book.book.add_worksheet("Sheet2").write(row, 2, cell)
    assert read_table(tmp_path / "t.xlsx").to_numpy().tolist() == [["a", "mown"]]


def test_samples_keep_their_shapes_in_a_column_of_any_name(tmp_path):
    path = text_file(tmp_path / "s.csv", "id,shape,cover\n1,POINT (9 50),grass\n2,POINT (9.1 50),other")
    samples = read_samples(path, ["grass"])
    assert samples.geometry.x.tolist() == [9, 9.1]
    assert samples["field_id"].isna().all()


@pytest.mark.parametrize(
    ("ids", "encoding"), [(["Lúka", "Łąka", "Žďár"], "utf-8"), (["Lúka", "Große Wiese", "7"], "cp1252")]
)
def test_a_shapefile_that_names_no_encoding_keeps_its_ids(tmp_path, ids, encoding):
    fields = read_fields(shapefile(tmp_path, ids, encoding, ägare=["Sjö", None, "Ek"]))
    assert fields["field_id"].tolist() == ids
    assert fields["ägare"].fillna("").tolist() == ["Sjö", "", "Ek"]


def test_ids_that_read_differently_by_code_page_raise_a_question(tmp_path):
    path = shapefile(tmp_path, ["Lúka", "Łąka"], "cp1250")
    with pytest.raises(InputError, match=r"'Łąka' in 1250.*fields\.cpg"):
        read_fields(path)
    text_file(path.with_suffix(".cpg"), "1250")
    assert read_fields(path)["field_id"].tolist() == ["Lúka", "Łąka"]
    (tmp_path / "fields.csv").write_bytes("field_id,lon,lat\nŁąka,15,47".encode("cp1250"))
    with pytest.raises(InputError, match=r"'Łąka' in 1250.*CSV UTF-8"):
        read_fields(tmp_path / "fields.csv")


def drawn_map(**columns):
    inside, outside = SQUARES[0].centroid, shapely.Point(builders.LEFT - 50, builders.TOP)
    shapes = [inside, *SQUARES[:2], outside]
    return gpd.GeoDataFrame(pd.DataFrame(columns), geometry=shapes, crs=builders.CRS).to_crs(4326)


def test_troughs_on_a_drawn_map_are_no_fields(tmp_path):
    drawn_map(Name=["Trough", "Top", "Low", "Trough"]).to_file(tmp_path / "farm.kml", driver="KML")
    fields = read_boundaries(tmp_path / "farm.kml", log=(log := Log())).fields
    assert fields["field_id"].to_dict() == {1: "Top", 2: "Low"}
    assert "2 rows ignored ('Trough'): it is a point among outlines" in log.notes[0]


@pytest.mark.parametrize(
    ("column", "kept"), [("paddock", ["b", "c", "d"]), ("field_id", ["a", "b", "c", "d"])]
)
def test_in_other_files_only_a_point_inside_a_field_is_left_out(tmp_path, column, kept):
    drawn_map(**{column: list("abcd")}).to_file(tmp_path / "farm.geojson")
    assert read_fields(tmp_path / "farm.geojson")["field_id"].tolist() == kept


def test_an_option_for_the_layer_is_offered_only_where_there_is_one(tmp_path):
    for layer in ("fields", "woods"):
        builders.fields({"a": SQUARES[0]}, **{layer: [1]}).to_file(tmp_path / "both.gpkg", layer=layer)
    with pytest.raises(InputError, match=r"file of its own\. Or choose it with --layer\.$"):
        read_boundaries(tmp_path / "both.gpkg")
    with pytest.raises(InputError, match=r"file of its own\.$"):
        read_area(tmp_path / "both.gpkg")
    assert len(read_area(tmp_path / "both.gpkg", layer="woods")) == 1
