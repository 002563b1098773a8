import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from sklearn.metrics import normalized_mutual_info_score
from support.pastures import ndvi, paddock_project, series_of

from grazing_core import InputError, cluster_pastures, export, import_data, init, jsontext, table
from grazing_core.cli import main
from grazing_core.pastures.method import segments
from grazing_core.pastures.workflow.report import report_section
from grazing_core.pastures.workflow.settings import Settings
from grazing_core.project.folder import Project
from harness import builders

DATES = pd.date_range("2021-08-01", "2022-07-31", freq="16D")
KINDS = np.tile([0, 1, 2], 8)


def values_of(kinds=KINDS, **options):
    return ndvi(kinds, DATES, np.random.default_rng(0), **options)


def strips(path, shift=0):
    """The farm's first land use, as polygons or as a raster of 20 m pixels."""
    if path.suffix == ".gpkg":
        shapes = [builders.plot(east + shift, 0, 200, 600) for east in (0, 200, 400)]
        gpd.GeoDataFrame({"use": ["lush", "rough", "crop"]}, geometry=shapes, crs=builders.CRS).to_file(path)
        return path
    grid = builders.grid(30, 30, 20, left=builders.LEFT + shift)
    with rasterio.open(path, "w", "GTiff", 30, 30, 1, builders.CRS, grid.transform, "uint8") as raster:
        raster.write(np.tile(np.arange(30) // 10 + 1, (30, 1)).astype("uint8"), 1)
        raster.update_tags(1, CLASS_1="lush", CLASS_2="rough", CLASS_3="crop")
    return path


def test_the_farms_types_and_its_change_are_found(farm):
    result = cluster_pastures(farm)
    assert result["periods"] == ["2019-2020", "2021-2022"] and result["units"] == "segments"
    hectares = [list(kind["hectares"].values()) for kind in result["types"]]
    np.testing.assert_allclose(hectares, [[12, 10], [12, 12], [12, 14]], rtol=0.002)
    assert "2.0 ha clearly changed" in result.summary
    changed = table(farm, "pasture-changes").query("change == 'changed'")
    assert changed[["from_cluster", "to_cluster"]].to_numpy().tolist() == [[1, 3]]


def test_the_paddocks_layer_has_one_outline_for_each_paddock_and_period(farm, tmp_path):
    cluster_pastures(farm, name={3: "Oats"})
    export(farm, "pasture-paddocks", tmp_path / "paddocks.gpkg")
    rows = gpd.read_file(tmp_path / "paddocks.gpkg").set_index(["field_id", "period"])
    assert len(rows) == 4 and rows.index.is_unique
    north = rows.loc["north", "2021-2022"]
    assert north[["cluster", "name", "type_1_name"]].tolist() == [3, "Oats", "Type 1"]
    sizes = north[["share", "type_1_ha", "type_2_ha", "type_3_ha", "no_type_ha"]].tolist()
    assert sizes == pytest.approx([8 / 18, 4, 6, 8, 0], abs=0.02)


def test_scenes_are_counted_by_month_and_by_cloud(farm):
    scenes = table(farm, "pasture-scenes")
    # Of the farm's 73 dates, every seventh is under cloud.
    assert scenes[["scenes", "clear_scenes"]].sum().tolist() == [73, 62]
    assert len(scenes) == 48 and scenes.iloc[0].tolist() == ["2019-01", 2, 1]


def test_pure_segments_are_flagged_counted_and_can_be_clustered_alone(farm, tmp_path):
    path = strips(tmp_path / "use.gpkg", shift=60)
    gpd.read_file(path).to_file(path, layer="another")
    result = cluster_pastures(farm, reference=path, layer="use", leave_out=["mixed"])
    rows = table(farm, "pastures").query("period == '2019-2020'").to_crs(builders.CRS)
    classes = gpd.read_file(path, layer="use").buffer(0.1)
    within_one = rows.geometry.map(lambda segment: classes.contains(segment).any())
    assert rows["pure"].tolist() == within_one.tolist() == rows["cluster"].notna().tolist()
    assert 0 < result["pure_count"] == within_one.sum() < len(rows)


def test_segment_size_is_in_hectares_over_several_patches(farm, monkeypatch):
    monkeypatch.setattr(segments, "PATCH_PIXELS", 30)
    cluster_pastures(farm, segment_ha=1.5)
    first = table(farm, "pastures").query("period == '2019-2020'")
    assert len(first) == 24 and first.to_crs(builders.CRS).union_all().area == pytest.approx(360_000)


def test_every_format_holds_the_same_types(farm, tmp_path):
    cluster_pastures(farm, name={3: "=crop <b>"})
    for suffix in ("csv", "gpkg", "kml", "tif"):
        export(farm, "pastures", tmp_path / f"types.{suffix}")
    rows = pd.read_csv(tmp_path / "types.csv")
    assert set(rows.loc[rows["cluster"] == 3, "name"]) == {"'=crop <b>"}
    assert gpd.read_file(tmp_path / "types.gpkg")["unit_id"].tolist() == rows["unit_id"].tolist()
    assert (tmp_path / "types.kml").read_text().count("<Polygon>") == len(rows)
    with rasterio.open(tmp_path / "types.tif") as raster:
        assert (
            raster.descriptions == ("2019-2020", "2021-2022")
            and raster.transform == builders.grid().transform
        )
        assert (raster.read(1) == np.arange(60) // 20 + 1).all() and (raster.read(2)[:10, :20] == 3).all()


@pytest.mark.parametrize("name", ["use.tif", "use.gpkg"])
def test_a_reference_scores_pure_segments_and_is_kept(farm, tmp_path, name):
    result = cluster_pastures(farm, reference=strips(tmp_path / name))
    scores = result["agreement"]
    assert scores["2019-2020"]["nmi"] == pytest.approx(1) and scores["2021-2022"]["purity"] < 1
    shifted = cluster_pastures(farm, reference=strips(tmp_path / f"shifted {name}", 60))
    assert 0 < shifted["agreement"]["2019-2020"]["units_scored"] < scores["2019-2020"]["units_scored"]
    cluster_pastures(farm, reference=tmp_path / name)
    (tmp_path / name).unlink()
    cluster_pastures(farm, 2, leave_out=["Crop"], segment_ha=0.5)
    left_out = table(farm, "pastures").query("period == '2019-2020' and cluster.isna()")
    assert set(left_out["reason"]) == {"left out: Crop"} and left_out["area_ha"].sum() == pytest.approx(
        12, 0.01
    )


def test_a_run_that_fails_leaves_the_reference_and_all_else_as_it_was(farm, tmp_path):
    (tmp_path / "text.tif").write_text("no picture")
    cases = {
        "does not reach": {"reference": strips(tmp_path / "far.tif", 50_000)},
        "not reach the": {"reference": strips(tmp_path / "far.gpkg", 50_000)},
        "cannot be read": {"reference": tmp_path / "text.tif"},
        "no column": {"reference_column": "colour"},
        "Nothing here is 'rocks'": {"leave_out": ["rocks"]},
        "needs B03": {"leave_out": ["trees"]},
        "no data from": {"years": (1990, 1991)},
    }
    cluster_pastures(farm, reference=strips(tmp_path / "use.gpkg"), leave_out=["crop"])
    before = farm.runs.manifest().current
    other = gpd.read_file(tmp_path / "use.gpkg").assign(use=["a", "b", "c"])
    other.to_file(tmp_path / "other.gpkg")
    cases["Nothing here is 'crop'"] = {
        "reference": tmp_path / "other.gpkg",
        "leave_out": ["crop"],
        "segment_ha": 1,
    }
    for words, settings in cases.items():
        with pytest.raises(InputError, match=words):
            cluster_pastures(farm, **settings)
    assert farm.runs.manifest().current == before
    assert set(table(farm, "pastures")["reference"].dropna()) == {"lush", "rough", "crop"}
    assert not farm.outdated(farm.runs.current("pastures"))


@pytest.mark.parametrize(
    "settings",
    [
        {"k": 1},
        {"k": "many"},
        {"k": 2.5},
        {"method": "x"},
        {"segment_ha": 0},
        {"warp_days": -1},
        {"years": [2020]},
    ],
)
def test_bad_settings_are_refused(farm, settings):
    with pytest.raises(InputError, match=r", not |no choice"):
        cluster_pastures(farm, **settings)


def test_the_steps_of_a_run_that_failed_are_cleared_away(farm, monkeypatch):
    with pytest.raises(InputError):
        cluster_pastures(farm, segment_ha=1, leave_out=["rocks"])
    assert len(list(farm.root.glob("runs/pasture_units/*"))) == 2
    monkeypatch.setattr("grazing_core.project.runs.GRACE_SECONDS", -1)
    cluster_pastures(farm, 2)
    assert list(farm.root.glob("runs/pasture_units/*")) == [farm.runs.current("pasture_units").path]


def test_too_many_segments_are_refused(farm, monkeypatch):
    monkeypatch.setattr("grazing_core.pastures.workflow.units.MOST_SEGMENTS", 100)
    with pytest.raises(InputError, match=r"--segment-ha` to 0\.4"):
        cluster_pastures(farm, segment_ha=0.1)


def test_another_k_or_method_reuses_the_distances(farm):
    before = farm.runs.ids("pasture_units", "pasture_distances")
    assert cluster_pastures(farm, 2, method="kmedoids")["k"] == 2
    assert cluster_pastures(farm, "auto", method="hierarchical")["k"] == 3
    assert farm.runs.ids(*before) == before


def test_the_comparison_holds_every_combination(farm, tmp_path):
    scores = pd.DataFrame(
        cluster_pastures(farm, reference=strips(tmp_path / "use.tif"), compare=True)["comparison"]
    )
    assert len(scores.drop_duplicates(["period", "method", "distance", "k"])) == 2 * (3 * 2 + 1) * 3
    assert scores.query("period == '2019-2020' and k == 3")["ari"].tolist() == [1] * 7


def test_gaps_are_filled_and_an_empty_series_has_no_type(tmp_path):
    values = values_of([0, 0, 1, 1, 1])
    values[7, 0] = values[:, 4] = np.nan
    project = paddock_project(tmp_path, values, DATES)
    result = cluster_pastures(project, 2)
    rows = table(project, "pastures")
    assert rows["cluster"].tolist() == [1, 1, 2, 2, pd.NA] and set(rows["period"]) == {"2021-2022"}
    assert rows["gaps_filled"].tolist()[:2] == [0.043, 0] and rows["reason"][4] == "too few clear dates"
    assert "left 1 unit without a type" in result.notes[0]


def test_fewer_shapes_than_types_are_explained(tmp_path):
    result = cluster_pastures(paddock_project(tmp_path, values_of([0, 0, 2, 2], noise=0), DATES), 4)
    assert result["k"] == 2 and "only 2 distinct shapes" in result.notes[0]


def test_the_report_says_what_land_has_no_type(farm, tmp_path):
    assert "Check that the imagery" not in " ".join(report_section(farm).paragraphs)
    builders.fields({"wide": builders.plot(0, 0, 1200, 600)}).to_file(tmp_path / "wide.gpkg")
    init(farm, tmp_path / "wide.gpkg", allow_moved=True)
    result = cluster_pastures(farm, 2, reference=strips(tmp_path / "use.gpkg"), leave_out=["crop"])
    text, typed = " ".join(report_section(farm).paragraphs), table(farm, "pastures").dropna(subset="cluster")
    assert "paddocks add up to 72 ha, and their segments to only 36 ha" in text
    assert f"among {typed['unit_id'].nunique()} of {result['unit_count']} segments" in text


def test_a_project_with_too_little_says_what_it_lacks(tmp_path):
    with pytest.raises(InputError, match="no imagery or series"):
        cluster_pastures(Project.create(tmp_path / "empty"))
    with pytest.raises(InputError, match="3 clear dates"):
        cluster_pastures(paddock_project(tmp_path / "short", values_of()[:2], DATES[:2]))
    radar = series_of(values_of(), DATES).rename(columns={"NDVI": "VV"})
    with pytest.raises(InputError, match="optical"):
        cluster_pastures(builders.project_with(tmp_path / "radar", series=radar))


def test_series_alone_by_command_and_refreshed_on_export(tmp_path, capsys):
    project = builders.project_with(tmp_path / "p", series=series_of(values_of(), DATES))
    settings = Settings(k=2, years=[2021, 2022], warp_days=20.0, leave_out=["water"], paper=True)
    assert main(["pastures", str(project.root), *settings.arguments(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["settings"] == jsontext.plain(settings)
    builders.supply(project, "imported_series", series_of(values_of(KINDS[:9]), DATES))
    export(project, "pastures", tmp_path / "types.csv")
    assert pd.read_csv(tmp_path / "types.csv")["cluster"].value_counts().tolist() == [6, 3]
    assert project.runs.current("pastures").settings_as(Settings) == settings
    assert report_section(project).pictures == []


def test_the_report_shows_the_types_and_their_change(farm, tmp_path):
    section = report_section(farm)
    assert "2.0 ha clearly changed" in section.paragraphs[1]
    assert next(iter(section.tables.values()))["2021-2022"].tolist() == ["10", "12", "14"]
    assert [list(picture.legend) for picture in section.pictures][1] == ["Became Type 3", "Unchanged"]
    assert report_section(Project.create(tmp_path / "empty")) is None


def test_damaged_distances_get_a_message(farm):
    next(farm.runs.current("pasture_distances").path.glob("*/matrix.npy")).write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        cluster_pastures(farm, 4)


def real_types(folder, fields, project):
    init(project, fields=folder / fields)
    import_data(project, [folder / "series.parquet"])
    result, units = cluster_pastures(project), table(project, "pastures")
    return result["distance"], units.merge(table(project, "fields"), left_on="unit_id", right_on="field_id")


def test_the_default_tells_real_pasture_types_apart(shared_data, tmp_path):
    distance, rows = real_types(shared_data / "cerrado-types", "fields.gpkg", tmp_path)
    assert (distance, len(rows)) == ("blend", 707)
    assert normalized_mutual_info_score(rows["type"], rows["cluster"]) >= 0.85


def test_the_default_tells_real_meadows_from_winter_and_summer_crops(shared_data, tmp_path):
    distance, rows = real_types(shared_data / "france-points", "points.gpkg", tmp_path)
    groups = rows["label"].str.replace("maize|sunflower|soy|sorghum", "summer", regex=True)
    rows = rows.assign(group=groups.str.extract("(meadow|^winter|summer)")[0]).dropna(
        subset=["group", "cluster"]
    )
    assert distance == "euclidean" and normalized_mutual_info_score(rows["group"], rows["cluster"]) >= 0.6
