"""Every ordinary mistake has a way back. The files are the simulated examples."""

import pandas as pd
import pytest
from support.user_files import geotiff

import grazing_core as grazing
from grazing_core.project.folder import Project
from grazing_core.resources import DATA
from grazing_core.seasons import Season
from harness import builders

EXAMPLES = DATA / "examples"
SERIES = pd.read_csv(EXAMPLES / "simulated_series.csv", parse_dates=["date"])


@pytest.fixture
def project(tmp_path):
    grazing.init(tmp_path / "p", EXAMPLES / "simulated_fields.geojson")
    grazing.import_data(tmp_path / "p", EXAMPLES / "simulated_series.csv")
    return Project.open(tmp_path / "p")


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def texts(project):
    return [(change["what"].split(":")[0], change["state"]) for change in grazing.history(project)["changes"]]


def test_a_file_read_again_with_the_right_date_order_replaces_its_false_rows(project, tmp_path):
    before = grazing.table(project, "verdicts")
    ambiguous = SERIES[(SERIES["date"].dt.day <= 12) & (SERIES["date"].dt.day != SERIES["date"].dt.month)]
    path = saved(ambiguous, tmp_path / "dates.csv", date_format="%d/%m/%Y")
    false_rows = grazing.import_data(project, path, date_order="mdy")["added"]
    assert len(grazing.table(project, "series")) == len(SERIES) + false_rows > len(SERIES)
    assert grazing.import_data(project, path, date_order="dmy")["removed"] == false_rows
    pd.testing.assert_frame_equal(grazing.table(project, "verdicts"), before)
    assert texts(project)[1] == ("Imported 'dates.csv', with dates read as mdy", "replaced by 4")
    grazing.undo(project)
    assert len(grazing.table(project, "series")) == len(SERIES) + false_rows


def test_correcting_one_file_of_several_says_that_their_first_reading_still_counts(project, tmp_path):
    days = ["2024-05-03", "2024-06-04"]
    paths = [
        saved(SERIES[:1].assign(date=pd.Timestamp(day)), tmp_path / f"{day}.csv", date_format="%d/%m/%Y")
        for day in days
    ]
    grazing.import_data(project, paths, date_order="mdy")
    assert "still counts (change 3)" in grazing.import_data(project, paths[0], date_order="dmy").summary
    assert "still counts" not in grazing.import_data(project, paths, date_order="dmy").summary
    assert grazing.table(project, "series", year=2024)["date"].astype("str").tolist() == days


def test_any_change_is_taken_back_and_so_is_an_undo(project, tmp_path):
    clean = grazing.table(project, "series")
    grazing.import_data(project, saved(SERIES[:50].assign(B04=3000), tmp_path / "cloud.csv"))
    grazing.label(project, EXAMPLES / "simulated_labels.csv")
    cloudy = grazing.table(project, "series")
    assert not cloudy.equals(clean)
    undo = grazing.undo(project, 3)
    pd.testing.assert_frame_equal(grazing.table(project, "series"), clean)
    assert len(project.labels()) == 40
    assert grazing.undo(project, undo["id"]).summary.startswith("Brought back change 3")
    pd.testing.assert_frame_equal(grazing.table(project, "series"), cloudy)
    assert [state for _, state in texts(project)] == ["", "taken back by 6", "", "", "", ""]


def test_an_undo_that_a_later_one_has_overtaken_cannot_be_taken_back(project):
    for number in (2, 3, 2):
        grazing.undo(project, number)
    assert [change["id"] for change in grazing.history(project)["changes"] if change["can_undo"]] == [5, 1]
    with pytest.raises(grazing.InputError, match="undo 5"):
        grazing.undo(project, 4)
    assert grazing.undo(project, 5).summary.startswith("Brought back change 2")
    assert len(grazing.table(project, "series")) == len(SERIES)


def test_undo_without_a_number_steps_further_back_each_time(project):
    project.set_season(Season("05-01", "09-30"))
    assert [grazing.undo(project)["undone"] for _ in range(3)] == [3, 2, 1]
    assert (project.season, len(project.fields())) == (Season(), 0)
    for number, words in (
        (None, "nothing to take back"),
        (2, "already taken back, by change 5"),
        (9, "no change 9"),
    ):
        with pytest.raises(grazing.InputError, match=words):
            grazing.undo(project, number)


def test_results_are_current_again_once_a_mistake_is_taken_back(project, tmp_path):
    grazing.import_data(project, saved(SERIES[:5].assign(B04=600), tmp_path / "good.csv"))
    grazing.detect(project)
    verdicts = project.runs.current("verdicts")
    grazing.import_data(project, saved(SERIES[:5].assign(B04=3000), tmp_path / "bad.csv"))
    assert project.outdated(verdicts) == "The series have changed."
    grazing.undo(project)
    assert project.outdated(verdicts) == ""


def test_the_same_file_twice_is_one_change_and_a_dry_run_none(project, tmp_path):
    assert not grazing.import_data(project, EXAMPLES / "simulated_series.csv")["changed"]
    assert not grazing.init(project, EXAMPLES / "simulated_fields.geojson")["changed"]
    preview = grazing.import_data(
        project, saved(SERIES[:5].assign(B04=600), tmp_path / "s.csv"), dry_run=True
    )
    assert (preview["added"], preview["overwritten"], len(texts(project))) == (0, 5, 2)


def test_a_file_that_adds_nothing_still_counts_when_the_other_is_taken_back(project, tmp_path):
    assert not grazing.import_data(project, saved(SERIES[:5], tmp_path / "few.csv"))["changed"]
    grazing.undo(project, 2)
    assert len(grazing.table(project, "series")) == 5


def test_events_of_two_files_add_up_and_replaced_ones_come_back(project, tmp_path):
    events = pd.read_csv(EXAMPLES / "simulated_events.csv")
    spring = events["start"] < "2023-07-01"
    grazing.label(project, saved(events[spring], tmp_path / "spring.csv"))
    grazing.label(project, saved(events[~spring], tmp_path / "summer.csv"))
    assert len(project.events()) == len(events) == 129
    assert grazing.label(project, saved(events[:2], tmp_path / "two.csv"), replace=True)["removed"] == 127
    grazing.undo(project)
    assert len(project.events()) == 129


def test_a_raster_of_another_place_is_taken_back_and_deleted_only_on_request(project, tmp_path):
    before = grazing.table(project, "verdicts")
    elsewhere = geotiff(tmp_path / "2023-06-01.tif", [500, 4000], builders.grid(), names=["B04", "B08"])
    assert "covers none of the fields" in " ".join(grazing.import_data(project, elsewhere).notes)
    with pytest.raises(grazing.InputError, match="still stands"):
        grazing.forget(project, 3)
    grazing.undo(project)
    pd.testing.assert_frame_equal(grazing.table(project, "verdicts"), before)
    assert (bool(project.imagery()), len(list(project.tiles_folder.glob("*.zarr")))) == (False, 1)
    grazing.forget(project, 3)
    assert list(project.tiles_folder.glob("*.zarr")) == []
    with pytest.raises(grazing.InputError, match="deleted for good"):
        grazing.undo(project, 4)
    assert grazing.repair(project)["damaged"] == []


def test_notices_go_with_their_change(project, tmp_path):
    grazing.import_data(project, saved(SERIES[:2].assign(field_id=["F0356", "nowhere"]), tmp_path / "s.csv"))
    assert grazing.table(project, "notices")["field_id"].tolist() == ["nowhere"]
    grazing.import_data(project, saved(SERIES[:2], tmp_path / "s.csv"))
    assert grazing.table(project, "notices").empty
    grazing.undo(project)
    assert len(grazing.table(project, "notices")) == 1
    grazing.undo(project)
    assert grazing.table(project, "notices").empty


@pytest.mark.parametrize(
    "typed",
    ['season = ["05-01", "08-31"]', '[season]\nstart = "05-01"', '[season]\nstart = "5-1"\nend = "08-31"'],
)
def test_a_mistyped_season_names_the_settings(tmp_path, typed):
    grazing.init(tmp_path)
    with (tmp_path / "project.toml").open("a") as file:
        file.write(typed)
    with pytest.raises(grazing.InputError, match=r"season in .*project\.toml"):
        grazing.history(tmp_path)


def test_a_season_typed_into_the_settings_joins_the_history(project):
    with (project.root / "project.toml").open("a") as file:
        file.write('[season]\nstart = "05-01"\nend = "08-31"\n')
    assert Project.open(project.root).season == Season("05-01", "08-31")
    assert texts(project.root)[0][0] == "Set the season to 1 May to 31 August"
