"""The verb and the command, on simulated imagery and series."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio

import grazing_core as grazing
from grazing_core import cli, progress
from grazing_core.errors import InputError
from grazing_core.grassland.method import mapping, places, validation
from grazing_core.grassland.method.features import ALL_COLUMNS
from grazing_core.grassland.method.model import load_model, save_model
from grazing_core.grassland.method.periods import choose_periods
from grazing_core.grassland.views.text import doubt_sentences, percent
from grazing_core.grassland.workflow import training
from grazing_core.grassland.workflow.report import report_section
from grazing_core.grassland.workflow.results import latest_map
from grazing_core.imagery import pieces
from grazing_core.project.folder import Project
from harness import builders, flanders
from harness.grassland_scene import simulate


def bands_of(result):
    with rasterio.open(result["map_path"]) as raster:
        return raster.read()


def with_cubes(scene, **cubes):
    return replace(scene, cubes=scene.cubes | cubes)


def test_all_models_are_scored_on_the_same_folds(compared):
    project, result = compared
    assert list(result["models"]) == ["seasonal", "rf", "svm", "cnn"]
    assert result["models"][result["chosen"]]["accuracy"] > 0.95
    predictions = project.runs.current("grass_model").table("predictions")
    spatial = predictions[predictions["protocol"] == "spatial"]
    assert spatial.groupby("sample")["fold"].agg(["nunique", "size"]).eq([1, 8]).all().all()
    assert (predictions.query("model == 'rf'")["protocol"].value_counts() == [120, 120, 24]).all()


@pytest.fixture
def one_rival(monkeypatch):
    """A short comparison, which the support vector machine wins."""
    model_trials = validation.model_trials
    monkeypatch.setattr(validation, "model_trials", lambda columns: model_trials(columns)[::2])
    monkeypatch.setattr(validation, "EXPERIMENTS", {})
    monkeypatch.setattr(training, "random_splits", lambda *_: [])
    monkeypatch.setattr(validation, "choose", lambda *_: ("svm", "it won"))


@pytest.mark.parametrize("stage", ["Comparing models", "Writing the GeoTIFF"])
def test_a_stopped_comparison_leaves_the_first_map(scene, samples_file, tmp_path, one_rival, stage):
    project, news = scene.store(tmp_path, ("radar",)), []

    def stop_in_the_comparison(text, share):
        if text.startswith("The map shows"):
            news.append((text, latest_map(project)))
        if news and text == stage:
            raise KeyboardInterrupt

    with progress.listening(stop_in_the_comparison), pytest.raises(KeyboardInterrupt):
        grazing.map_grassland(project, samples_file, grass="grass")
    ((text, first),) = news
    assert latest_map(project).run == first.run and not project.outdated(first.run)
    assert f"right for {percent(first.accuracy_at(0.5))} of samples in held-out blocks" in text
    assert grazing.table(project, "grass-scores")["model"].tolist() == ["seasonal"]


def test_a_later_comparison_maps_with_its_winner_and_is_undone_with_its_training(
    compared, project, samples_file, one_rival
):
    first = grazing.map_grassland(project, samples_file, grass="grass", compare=False)
    grazing.map_grassland(project, threshold=0.7)
    result, mapped = grazing.compare_grass_models(project), latest_map(project)
    assert result["models"] == {kind: compared[1]["models"][kind] for kind in ("seasonal", "svm")}
    assert (mapped.summary.model, mapped.settings.threshold) == ("svm", 0.7)
    assert "Support vector machine, used because it won" in result.summary
    assert not project.outdated(mapped.run) and load_model(Path(first["model_path"])).kind == "seasonal"
    assert grazing.compare_grass_models(project)["map_path"] == result["map_path"]
    change = grazing.history(project)["changes"][0]["id"]
    grazing.undo(project)
    assert project.runs.ids("grass_model") == compared[0].runs.ids("grass_model")
    grazing.map_grassland(project)
    grazing.forget(project, change)
    assert not Path(first["model_path"]).exists() and not Path(result["model_path"]).exists()


def test_the_export_is_a_cloud_optimised_geotiff_of_the_planted_grass(project, scene, tmp_path):
    grazing.export(project, "grassland", tmp_path / "grass.tif")
    with rasterio.open(tmp_path / "grass.tif") as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert raster.transform == scene.grid.transform and np.isnan(raster.nodata)
        p_grass, classes, applicable = raster.read()
    assert (classes == (p_grass >= 0.5)).all()
    assert (classes == scene.grass).mean() > 0.99
    summary = latest_map(project).summary
    assert summary.grass_ha == pytest.approx(classes.sum() / 100, rel=2e-3)
    assert summary.outside_share == pytest.approx(1 - applicable.mean())
    assert summary.outside_share < 0.1


def test_the_download_the_sentence_and_the_report_follow_the_threshold(project, tmp_path):
    builders.supply(project, "fields", builders.fields({"all": builders.plot(0, 0, 640, 640)}))
    grazing.export(project, "grassland", tmp_path / "preview.tif", threshold=0.99)
    preview = grazing.table(project, "grassland", threshold=0.99)
    assert latest_map(project).settings.threshold == 0.5
    kept = grazing.map_grassland(project, threshold=0.99)
    with rasterio.open(tmp_path / "preview.tif") as raster:
        np.testing.assert_array_equal(raster.read(), bands_of(kept))
        assert raster.tags()["threshold"] == "0.99"
    pd.testing.assert_frame_equal(preview, grazing.table(project, "grassland"))
    assert preview["grass_share"][0] == pytest.approx(kept["grass_ha"] / kept["mapped_ha"], abs=1e-3)
    held_out = project.runs.current("grass_model").table("predictions")
    held_out = held_out.query("model == 'seasonal' and protocol == 'spatial'")
    accuracy = ((held_out["p_grass"] >= 0.99) == held_out["grass"]).mean()
    assert kept["accuracy"] == accuracy < 0.9
    for text in (kept.summary, " ".join(report_section(project).paragraphs)):
        assert f"At a threshold of 0.99 it is right for {percent(accuracy)}" in text
    for what, threshold in (("fields", 0.3), ("grassland", 30)):
        with pytest.raises(InputError, match="threshold"):
            grazing.table(project, what, threshold=threshold)


def test_the_table_and_the_path_are_for_the_terminal_and_not_in_the_summary(compared):
    result = compared[1]
    assert "Kappa" in str(result) and result["model_path"] in str(result)
    assert "Kappa" not in result.summary and result["model_path"] not in result.summary


def test_importance_and_mcnemars_test_are_exported(compared):
    project, result = compared
    assert grazing.table(project, "grass-mcnemar").to_dict("records") == result["mcnemar"]
    assert len(result["mcnemar"]) == 6
    assert grazing.table(project, "grass-importance").groupby("model").size()["rf"] == 20


def test_a_model_trained_by_mistake_is_undone_with_its_map_and_stays_on_the_disk(project, scene, tmp_path):
    good = bands_of({"map_path": latest_map(project).raster})
    scene.samples(60).to_file(tmp_path / "samples.gpkg")
    mistake = grazing.map_grassland(project, tmp_path / "samples.gpkg", grass="crop", compare=False)
    grazing.undo(project)
    assert project.outdated(latest_map(project).run) == "Another grass model is in use."
    grazing.export(project, "grassland", tmp_path / "grass.tif")
    np.testing.assert_array_equal(bands_of({"map_path": tmp_path / "grass.tif"}), good)
    assert Path(mistake["model_path"]).parent in [run.path for run in project.runs.kept("grass_model")]


@pytest.mark.parametrize(("new_rows", "is_quoted"), [(16, True), (48, False)])
def test_new_cover_is_marked_and_accuracy_is_quoted_only_for_the_rest(
    scene, model_file, tmp_path, new_rows, is_quoted
):
    optical = scene.cubes["optical"].copy(deep=True)
    for band in ("B02", "B03", "B05", "B11"):
        optical[band][:, :new_rows] *= 1.5
    result = grazing.map_grassland(with_cubes(scene, optical=optical).store(tmp_path), model=model_file)
    applicable = bands_of(result)[2]
    assert applicable[:new_rows].mean() < 0.05 and applicable[new_rows:].mean() > 0.9
    assert f"applicability), which is {result['outside_share']:.0%}" in result.summary
    assert ("its accuracy was" in result.summary) == is_quoted


def test_monthly_values_map_their_own_year_and_no_other(scene, tmp_path):
    def early_or_late(year, grass_is_early):
        dates = pd.date_range(f"{year}-01-01", periods=12, freq="MS")
        peak = np.where(scene.grass == grass_is_early, 3, 8)
        ndvi = 0.2 + 0.6 * np.exp(-((np.arange(12)[:, None, None] - peak) ** 2) / 2)
        ndvi += np.random.default_rng(year).normal(0, 0.03, ndvi.shape)
        return builders.cube(scene.grid, dates, NDVI=ndvi, clear=True)

    project = builders.project_with(tmp_path / "own", cubes=[early_or_late(2024, True)])
    scene.samples(150).to_file(tmp_path / "samples.gpkg")
    own = grazing.map_grassland(project, tmp_path / "samples.gpkg", grass="grass", compare=False)
    assert own["tuned"] == {"seasonal": {"timing": True}}
    assert (bands_of(own)[1] == scene.grass).mean() > 0.98
    swapped = builders.project_with(tmp_path / "other", cubes=[early_or_late(2022, False)])
    other = grazing.map_grassland(swapped, model=own["model_path"])
    assert (bands_of(other)[1] == scene.grass).mean() > 0.35  # by its timing, it would get every pixel wrong
    assert "accuracy is unknown" in other.summary
    assert load_model(Path(own["model_path"])).classifiers[0].applicability.samples.shape == (150, 4)


def test_the_command_applies_a_saved_model_to_another_project_and_year(model_file, tmp_path, capsys):
    other = simulate(40, dates=30, year=2021, overlap=0.03, seed=3)
    root = other.store(tmp_path / "other").root
    assert cli.main(["grassland", str(root), "--model", model_file, "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["chosen"] == "seasonal" and answer["model_path"] == model_file
    assert "not validated here" in answer["summary"]
    assert (bands_of(answer)[1] == other.grass).mean() > 0.98


def test_the_map_does_not_depend_on_how_it_is_cut_into_parts(compared, project, monkeypatch):
    monkeypatch.setattr(mapping, "TILE_PIXELS", 40)
    for kind in ("seasonal", "rf"):
        in_parts = bands_of(grazing.map_grassland(project, classifier=kind))[0]
        if kind == "seasonal":
            whole = bands_of(compared[1])[0]
        else:  # Its preview was made in one part, and its slopes need a margin.
            with rasterio.open(compared[0].runs.current("grassland").path / "previews.tif") as raster:
                whole = raster.read(1)
        np.testing.assert_allclose(in_parts, whole, atol=1.1 / mapping.LEVELS)


def test_a_coarser_map_has_about_the_same_hectares(compared, project):
    coarse = grazing.map_grassland(project, resolution=40)
    assert bands_of(coarse).shape == (3, 16, 16)
    assert coarse["grass_ha"] == pytest.approx(compared[1]["grass_ha"], rel=0.03)


def test_training_reads_only_around_the_samples(tmp_path, monkeypatch):
    grid, dates = builders.grid(256, 256), pd.date_range("2024-06-01", periods=3, freq="MS")
    ndvi = np.arange(256)[:, None] / 256
    imagery = builders.project_with(
        tmp_path, cubes=[builders.cube(grid, dates, NDVI=ndvi, clear=True)]
    ).imagery()
    windows, read = [], pieces.Piece.read
    monkeypatch.setattr(pieces.Piece, "read", lambda *given: windows.append(given[3]) or read(*given))
    points = gpd.GeoSeries(
        [builders.plot(at, at, 10, 10).centroid for at in (0, 2400, 9000)], crs=builders.CRS
    )
    table = places.point_features(
        imagery, points, ["NDVI:median"], choose_periods(dates.to_numpy(), None, None)
    )
    np.testing.assert_allclose(table[:, 0], [0, 240 / 256, np.nan], atol=1e-4)
    assert {(part.stop - part.start) for window in windows for part in window[1:]} == {1}


def test_cloud_and_land_outside_the_area_have_no_class(scene, model_file, tmp_path):
    optical = scene.cubes["optical"].copy(deep=True)
    optical["clear"][2:, :16] = False
    project = with_cubes(scene, optical=optical).store(tmp_path)
    with project.runs.create("area") as draft:
        draft.write_table(
            "area",
            gpd.GeoSeries([builders.plot(0, 0, 640, 640) - builders.plot(0, 320, 320, 320)], crs=builders.CRS)
            .to_crs(4326)
            .to_frame("geometry"),
        )
    result = grazing.map_grassland(project, model=model_file)
    expected = np.zeros((64, 64), bool)
    expected[:16], expected[32:, :32] = True, True
    assert (np.isnan(bands_of(result)) == expected).all()
    assert result["mapped_ha"] == pytest.approx((~expected).sum() / 100, rel=2e-3)
    assert any("33% of the imagery had too few clear dates" in note for note in result.notes)


def test_fields_added_later_get_their_share_of_grass_on_export(project, scene):
    shapes = {"across": builders.plot(40, 0, 400, 240), "away": builders.plot(9000, 0, 100, 100)}
    with project.runs.create("fields") as draft:
        draft.write_table("fields", builders.fields(shapes))
    shares = grazing.table(project, "grassland").set_index("field_id")
    assert shares.loc["across", "grass_share"] == pytest.approx(scene.grass[:24, 4:44].mean(), abs=0.01)
    assert shares.loc["away"].isna().all()


def test_missing_radar_and_terrain_narrow_the_features_and_say_so(scene, samples_file, model_file, tmp_path):
    project = scene.store(tmp_path, ("optical",))
    applied = grazing.map_grassland(project, model=model_file)
    assert "no VH, VV" in applied.notes[0]
    trained = grazing.map_grassland(project, samples_file, grass="grass", classifier="svm", compare=False)
    assert any("no radar or terrain" in note for note in trained.notes)
    assert len(trained["features"]["svm"]) == 15
    assert (bands_of(applied)[1] == scene.grass).mean() > 0.97
    assert (bands_of(trained)[1] == scene.grass).mean() > 0.85


def test_radar_over_half_the_land_leaves_no_hole(scene, model_file, tmp_path):
    project = with_cubes(scene, radar=scene.cubes["radar"].isel(x=slice(32))).store(tmp_path)
    result = grazing.map_grassland(project, model=model_file)
    assert (bands_of(result)[1] == scene.grass).mean() > 0.98
    assert any("50% of the imagery had no radar" in note for note in result.notes)


def test_a_model_checks_bands_season_and_landscape_before_it_maps(scene, model_file, tmp_path):
    optical = scene.cubes["optical"]
    glaring = optical.assign({band: optical[band] + 0.6 for band in ("B04", "B05", "B06", "B12")})
    cases = {
        "needs B11": optical.drop_vars("B11"),
        "another part of the year": optical.isel(time=slice(8)),
        "unlike anything": glaring,
    }
    for number, (message, cube) in enumerate(cases.items()):
        project = with_cubes(scene, optical=cube).store(tmp_path / str(number), ("optical",))
        with pytest.raises(InputError, match=message):
            grazing.map_grassland(project, model=model_file)
        assert project.runs.current("grassland") is None


def test_a_model_of_simulated_data_never_scores_real_imagery(project, scene, samples_file, tmp_path):
    Project.create(tmp_path / "made-up", simulated=True)
    simulated = grazing.map_grassland(
        scene.store(tmp_path / "made-up"), samples_file, grass="grass", compare=False
    )
    with pytest.raises(InputError, match="trained on simulated data"):
        grazing.map_grassland(project, model=simulated["model_path"])


def test_a_damaged_model_gets_a_clear_message(model_file, tmp_path):
    path = tmp_path / "model.safetensors"
    whole = Path(model_file).read_bytes()
    for content in (b"", whole[:2000], whole[:-5] + bytes([whole[-5] ^ 1]) + whole[-4:], b"field_id,cover\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load_model(path)

    model = load_model(Path(model_file))
    arrays = dict(model.classifiers[0].arrays)
    arrays["children"] = arrays["children"] + np.uint32(10**6)
    save_model(replace(model, classifiers=(replace(model.classifiers[0], arrays=arrays),)), path)
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grass": ["grass", "crop"]}, "0 of other cover"),
        ({"grass": []}, "which labels mean grass"),
        ({"start": "2019-01-01", "end": "2019-12-31"}, "no data from"),
        ({"start": "June"}, "not a date"),
        ({"classifier": "magic"}, "--classifier"),
        ({"resolution": 0}, "--resolution"),
        ({"threshold": 50}, "--threshold"),
        ({"crs": "EPSG:32633"}, "lie on the project's imagery"),
        ({"block_m": 1e5}, "--block-size"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(compared, samples_file, options, message):
    project = compared[0]
    before = project.runs.ids("grass_model", "grassland")
    with pytest.raises(InputError, match=message):
        grazing.map_grassland(project, samples_file, **{"grass": "grass", **options})
    assert project.runs.ids(*before) == before


@pytest.fixture
def series_project(scene, tmp_path):
    """One pixel of each parcel as a field with a series. The column `hint` gives the label away."""
    centres = {"y": slice(4, None, 8), "x": slice(4, None, 8)}
    series = scene.cubes["optical"].assign(scene.cubes["radar"]).isel(centres).to_dataframe().reset_index()
    series = series.assign(field_id=series["x"].astype(str) + series["y"].astype(str), date=series["time"])
    fields = series.drop_duplicates("field_id")
    cover = np.where(scene.grass[4::8, 4::8].ravel(), "grass", "crop")
    columns = {
        "field_id": fields["field_id"].to_numpy(),
        "hint": cover == "grass",
        "Slope": np.arange(64) % 7,
    }
    points = gpd.GeoDataFrame(
        columns, geometry=gpd.points_from_xy(fields["x"], fields["y"]), crs=builders.CRS
    )
    series = series.drop(columns=["time", "x", "y", "spatial_ref"]).sort_values(["field_id", "date"])
    project = builders.project_with(
        tmp_path / "series", points.to_crs(4326).assign(area_ha=0.0), series=series
    )
    return project, points.assign(cover=cover)


def test_without_a_cube_samples_join_the_series_by_id_or_by_place(series_project, tmp_path):
    project, points = series_project
    points[["field_id", "cover"]][:50].to_csv(tmp_path / "ids.csv", index=False)
    points[["cover", "geometry"]][:50].to_file(tmp_path / "places.gpkg")
    for name in ("ids.csv", "places.gpkg"):
        result = grazing.map_grassland(
            project, tmp_path / name, grass="grass", classifier="svm", compare=False
        )
        assert result["samples"] == 50
        assert [name for name in result["features"]["svm"] if name.islower()] == ["slope"]
        assert ((grazing.table(project, "grassland")["p_grass"] >= 0.5) == points["hint"]).mean() > 0.95
    strict = grazing.table(project, "grassland", threshold=0.999)
    assert (strict["grass_share"] == (strict["p_grass"] >= 0.999)).all()
    assert strict["applicable_share"].mean() == pytest.approx(1 - result["outside_share"])
    with pytest.raises(InputError, match="no raster"):
        grazing.export(project, "grassland", tmp_path / "grass.tif")


def test_a_column_of_sites_replaces_the_square_blocks(series_project, tmp_path):
    project, points = series_project
    points.assign(farm=np.arange(64) // 16).to_file(tmp_path / "farms.gpkg")
    grazing.map_grassland(project, tmp_path / "farms.gpkg", grass="grass", block_column="Farm", compare=False)
    folds = project.runs.current("grass_model").table("predictions").sort_values("sample")["fold"].to_numpy()
    assert (folds.reshape(4, 16) == folds[::16, None]).all() and len(set(folds)) == 4


def test_a_pixel_and_its_series_have_the_same_features(compared, series_project):
    project, points = series_project
    imagery = compared[0].imagery()
    periods = choose_periods(imagery.dates().to_numpy(), None, None)
    columns = [name for name in ALL_COLUMNS if not name.startswith(("elevation", "slope", "aspect"))]
    from_series = places.field_features(grazing.table(project, "series"), points, columns, periods)
    np.testing.assert_allclose(
        places.point_features(imagery, points.geometry, columns, periods), from_series, atol=0.02
    )


def test_the_report_has_the_map_and_the_comparison(compared, tmp_path):
    assert report_section(builders.project_with(tmp_path)) is None
    section = report_section(compared[0])
    assert [len(table) for table in section.tables.values()] == [4, 5]
    assert section.pictures[0].png.startswith(b"\x89PNG")


def test_the_page_and_the_exports_import_neither_torch_nor_numba():
    modules = "grazing_core.grassland.workflow.exports, grazing_core.grassland.page.comparison"
    script = f"import sys, {modules}; print([m for m in ('torch', 'numba', 'sklearn') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.fixture(scope="module")
def chips(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("flanders")
    flanders.flanders_projects(shared_data, folder)
    return folder


def test_the_default_model_carries_from_one_flemish_chip_to_the_other(shared_data, chips):
    accuracies = []
    for known, other in (flanders.CHIPS, flanders.CHIPS[::-1]):
        samples = shared_data / "flanders" / known / "land_cover.tif"
        trained = grazing.map_grassland(chips / known, samples, grass=13, compare=False, make_map=False)
        accuracies.append(flanders.on_other_chip(shared_data, chips, other, trained["model_path"]))
    assert np.mean([scores["accuracy"] for scores in accuracies]) >= 0.87


def test_a_forest_that_fails_on_the_other_flemish_chip_quotes_no_accuracy_there(
    shared_data, chips, monkeypatch
):
    monkeypatch.setattr("grazing_core.grassland.method.forest_search.TREES", (10,))
    known, other = flanders.CHIPS
    samples = shared_data / "flanders" / known / "land_cover.tif"
    trained = grazing.map_grassland(chips / known, samples, grass=13, classifier="rf", compare=False)
    applied = grazing.map_grassland(chips / other, model=trained["model_path"])
    assert trained["outside_share"] < 0.05 and applied["outside_share"] > 0.5
    assert "its accuracy was" not in applied.summary


def test_land_seen_in_part_of_the_year_is_unlike_the_samples(scene, model_file, tmp_path):
    optical = scene.cubes["optical"].copy(deep=True)
    optical["clear"][optical["time"].dt.month.values % 2 == 0, :16] = False
    result = grazing.map_grassland(with_cubes(scene, optical=optical).store(tmp_path), model=model_file)
    p_grass, _, applicable = bands_of(result)
    assert np.isfinite(p_grass[:16]).mean() > 0.8 and np.nanmean(applicable[:16]) < 0.05
    assert applicable[16:].mean() > 0.8
    assert any("far fewer months" in note for note in result.notes)


def test_samples_in_one_corner_or_repeated_do_not_vouch_for_the_map(compared, project, scene, tmp_path):
    assert not any("samples span only" in note for note in compared[1].notes)
    assert "From only" not in str(compared[1])
    samples = scene.samples(200)
    left, bottom, right, top = samples.total_bounds
    corner = samples.cx[: left + 0.45 * (right - left), : bottom + 0.45 * (top - bottom)]
    pd.concat([corner] * 3).to_file(tmp_path / "corner.gpkg")
    result = grazing.map_grassland(project, tmp_path / "corner.gpkg", grass="grass", compare=False)
    assert any("samples span only" in note for note in result.notes)
    assert f"From only {corner.geometry.nunique()} places" in str(result)


def test_samples_of_another_year_than_the_imagery_are_named(project, scene, tmp_path):
    scene.samples(60).assign(Year=[2021] * 40 + [2024] * 20).to_file(tmp_path / "old.gpkg")
    result = grazing.map_grassland(
        project, tmp_path / "old.gpkg", grass="grass", compare=False, make_map=False
    )
    assert any("40 of the 60 samples are of another year, mostly 2021" in note for note in result.notes)


def test_a_model_that_is_trained_for_later_says_when_it_only_guesses(project, scene, tmp_path):
    samples = scene.samples(200)
    samples.assign(cover=np.random.default_rng(0).permutation(samples["cover"])).to_file(tmp_path / "s.gpkg")
    result = grazing.map_grassland(project, tmp_path / "s.gpkg", grass="grass", compare=False, map=False)
    assert any("little better than a guess" in note for note in result.notes)


def test_an_accuracy_that_hides_a_rare_cover_says_so():
    rows = np.arange(200)
    held_out = gpd.GeoDataFrame(
        {"grass": rows < 10, "p_grass": rows < 2}, geometry=gpd.points_from_xy(rows, rows)
    )
    assert "only 2 of the 10 samples of grass" in doubt_sentences(held_out, 0.5)[0]
    assert doubt_sentences(held_out.assign(p_grass=rows < 9), 0.5) == []
    assert "from 84% to 100%" in doubt_sentences(held_out[-20:], 0.5)[0]


def test_a_doubt_blames_the_threshold_or_the_labels_where_they_are_the_cause():
    rows = np.arange(200)
    held_out = gpd.GeoDataFrame(
        {"grass": rows < 80, "p_grass": np.where(rows < 80, 0.8, 0.2)},
        geometry=gpd.points_from_xy(rows, rows),
    )
    (doubt,) = doubt_sentences(held_out, 0.9)
    assert doubt.endswith("Move the threshold towards 0.5.")
    (doubt,) = doubt_sentences(held_out.assign(grass=rows % 2 == 0), 0.5)
    assert "labels were true on the imagery's dates" in doubt
