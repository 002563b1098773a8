import numpy as np
import pandas as pd
import pytest

import grazing_core as grazing
from grazing_core.errors import InputError
from grazing_core.grassland.method.area import allocate, estimate_area, is_one_part

NAMES = ("other", "grass")


def test_a_class_that_is_absent_from_the_map_still_gets_its_area():
    estimate = estimate_area(np.array([[0, 0], [2, 18]]), np.array([0.0, 100.0]), NAMES)
    assert estimate.area == pytest.approx([10, 90])
    assert estimate.standard_error == pytest.approx([6.9, 6.9], abs=0.05)
    assert np.isnan(estimate.users_accuracy[0])
    assert estimate.users_accuracy[1] == pytest.approx(0.9)


def test_the_worked_example_of_olofsson_and_others():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    estimate = estimate_area(counts, np.array([18_000.0, 13_500, 288_000, 580_500]), tuple("abcd"))
    assert estimate.area == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=1)
    assert 1.96 * estimate.standard_error == pytest.approx([6158, 3756, 15_510, 16_282], abs=1)


@pytest.mark.parametrize(
    ("mapped", "grass_within"), [(0.4, (0.1, 0.85)), (0.05, (0.01, 0.7)), (0.6, (0.02, 0.99))]
)
def test_intervals_cover_the_truth_at_about_their_stated_rate(mapped, grass_within):
    generator, hectares = np.random.default_rng(0), 1000 * np.array([1 - mapped, mapped])
    points, truth = allocate((100 * hectares).astype(int), 300), hectares @ grass_within
    covered = []
    for grass in generator.binomial(points, grass_within, (1000, 2)):
        estimate = estimate_area(np.column_stack([points - grass, grass]), hectares, NAMES)
        covered.append(estimate.low[1] <= truth <= estimate.high[1])
    assert 0.925 <= np.mean(covered) <= 0.995


def test_a_rare_class_gets_enough_points_and_an_absent_one_none():
    assert allocate(np.array([99_000, 1000]), 300).tolist() == [250, 50]
    assert allocate(np.array([0, 40]), 300).tolist() == [0, 40]


def true_cover(scene, points):
    columns, rows = ~scene.grid.transform @ tuple(
        points.to_crs(str(scene.grid.crs)).get_coordinates().T.values
    )
    return np.where(scene.grass[rows.astype(int), columns.astype(int)], "Grass", "other")


@pytest.fixture
def sheet(project, scene):
    grazing.estimate_grass_area(project, points=200)
    points = grazing.table(project, "grass-sample")
    return pd.DataFrame({"point_id": points["point_id"], "cover": true_cover(scene, points)})


def test_the_reference_sample_corrects_a_biased_map(project, scene, tmp_path):
    biased = grazing.map_grassland(project, threshold=0.01)
    grazing.estimate_grass_area(project, points=400)
    grazing.export(project, "grass-sample", tmp_path / "points.xlsx")
    filled = pd.read_excel(tmp_path / "points.xlsx", engine="calamine")
    assert list(filled) == ["point_id", "cover", "longitude", "latitude"]
    filled["cover"] = true_cover(scene, grazing.table(project, "grass-sample"))
    filled.sample(frac=1, random_state=0).to_excel(tmp_path / "points.xlsx", index=False)
    low, high = grazing.estimate_grass_area(project, tmp_path / "points.xlsx")["interval_ha"]
    assert low <= scene.grass.sum() / 100 <= high < biased["grass_ha"]


def test_a_sheet_outlives_a_new_map_and_a_new_draw(project, sheet, tmp_path):
    sheet.loc[:9, "cover"] = "unsure"
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    first = grazing.estimate_grass_area(project, tmp_path / "sheet.csv")
    assert "10 of the 200 points have no label" in first.notes[-1]
    grazing.map_grassland(project, threshold=0.3)
    grazing.estimate_grass_area(project, seed=1)
    assert grazing.estimate_grass_area(project, tmp_path / "sheet.csv")["grass_ha"] == first["grass_ha"]


def test_the_export_has_the_counts_and_says_where_the_interval_is_wider_than_olofssons(project, tmp_path):
    grazing.estimate_grass_area(project, points=100)
    points = project.runs.current("grass_sample").table("points").sort_values("mapped_as_grass")
    in_grass = int(points["mapped_as_grass"].sum())
    points["cover"] = np.where(points["mapped_as_grass"], "grass", "other")

    def estimate(wrong):
        sheet = points[["point_id", "cover"]].copy()
        sheet.iloc[wrong, 1] = sheet.iloc[wrong, 1].map({"grass": "other", "other": "grass"})
        sheet.to_csv(tmp_path / "sheet.csv", index=False)
        notes = grazing.estimate_grass_area(project, tmp_path / "sheet.csv").notes
        return " ".join(notes), grazing.table(project, "grass-area").set_index("class")

    notes, rows = estimate([0, 1, 2])
    counts = rows[["points_seen_as_grass", "points_seen_as_other"]].to_numpy().tolist()
    assert counts == [[in_grass, 0], [3, 97 - in_grass]]
    assert "wider than Olofsson's" in notes and f"the {in_grass} points mapped as grass," in notes
    assert (rows["low_ha"] < rows["olofsson_low_ha"]).all()
    notes, rows = estimate([0, 1, 2, -1, -2])
    assert "Olofsson" not in notes
    assert rows["low_ha"].tolist() == pytest.approx(rows["olofsson_low_ha"].tolist())


def test_faulty_sheets_are_refused_by_name(project, sheet, tmp_path):
    faulty = {
        "'gras'": sheet.replace("Grass", "gras"),
        "is empty": sheet.assign(cover=None),
        "not those of a sample": sheet.assign(point_id=range(200)),
        "Row 3 has a cover but no point_id": sheet.assign(point_id=sheet["point_id"].mask(sheet.index == 1)),
        "both grass and other": pd.concat([sheet, sheet.assign(cover="other")]),
        "mapped as grass have a label": sheet[sheet["cover"] == "other"],
    }
    for message, rows in faulty.items():
        rows.to_csv(tmp_path / "sheet.csv", index=False)
        with pytest.raises(InputError, match=message):
            grazing.estimate_grass_area(project, tmp_path / "sheet.csv")
    assert project.runs.current("grass_area") is None


@pytest.mark.parametrize(("written", "blank"), [("Grass", "other"), ("other", "grass")])
def test_a_sheet_with_one_cover_left_blank_is_refused(project, sheet, tmp_path, written, blank):
    mistaken = sheet["cover"].mask(sheet.index < 12, written)  # so that both classes of the map have labels
    sheet.assign(cover=mistaken.where(mistaken == written)).to_csv(tmp_path / "sheet.csv", index=False)
    with pytest.raises(InputError, match=f"the blanks seem to mean {blank}"):
        grazing.estimate_grass_area(project, tmp_path / "sheet.csv")


def test_a_sheet_that_was_labelled_from_the_north_down_says_so(project, sheet, tmp_path):
    is_north = grazing.table(project, "grass-sample").geometry.y.rank() > 80
    for rows, is_flagged in ((is_north, True), (sheet.index >= 80, False)):
        sheet[rows].to_csv(tmp_path / "sheet.csv", index=False)
        notes = " ".join(grazing.estimate_grass_area(project, tmp_path / "sheet.csv").notes)
        assert ("in one part of the land" in notes) == is_flagged


def test_points_near_the_yard_are_one_part_and_random_ones_are_not():
    generator = np.random.default_rng(0)
    places = generator.random((300, 2))
    assert is_one_part(np.hypot(*(places - 0.5).T) < 0.2, places)
    assert not any(
        is_one_part(generator.random(300) < share, places) for share in np.linspace(0.05, 0.95, 30)
    )


def test_own_points_count_once_and_must_lie_on_the_map(project, scene, tmp_path):
    def estimate(points):
        points.to_file(tmp_path / "own.gpkg")
        return grazing.estimate_grass_area(project, tmp_path / "own.gpkg", own_sample=True, grass="grass")

    points = scene.samples(60, seed=5)
    thrice = estimate(pd.concat([points.assign(cover=None), points, points]))
    assert (thrice["points"], thrice["interval_ha"]) == (60, estimate(points)["interval_ha"])
    with pytest.raises(InputError, match="same place both grass and other"):
        estimate(pd.concat([points, points.assign(cover="grass")]))
    with pytest.raises(InputError, match="None of its points lies on the map"):
        estimate(points.set_geometry(points.translate(5000)))


def test_own_words_for_grass_add_to_the_sheets_own(project, sheet, tmp_path):
    sheet.to_csv(tmp_path / "plain.csv", index=False)
    mixed = sheet["cover"].mask((sheet["cover"] == "Grass") & (sheet.index < 50), "meadow")
    sheet.assign(cover=mixed).to_csv(tmp_path / "mixed.csv", index=False)
    estimate = grazing.estimate_grass_area(project, tmp_path / "mixed.csv", grass="meadow")
    assert estimate["counts"] == grazing.estimate_grass_area(project, tmp_path / "plain.csv")["counts"]


def test_own_random_points_serve_but_the_training_samples_do_not(project, scene, samples_file, tmp_path):
    scene.samples(300, seed=5).to_file(tmp_path / "own.gpkg")
    estimate = grazing.estimate_grass_area(project, tmp_path / "own.gpkg", own_sample=True, grass="grass")
    assert estimate["grass_ha"] == pytest.approx(scene.grass.sum() / 100, rel=0.02)
    with pytest.raises(InputError, match="training samples"):
        grazing.estimate_grass_area(project, samples_file, own_sample=True, grass="grass")
