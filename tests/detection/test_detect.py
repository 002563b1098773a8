import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.swards import CUTS, meadow_and_fallow, points, series_project, sward

from grazing_core import InputError, cli, detect, table
from grazing_core.detection.workflow import batches
from grazing_core.detection.workflow.detect import verdicts_run
from grazing_core.detection.workflow.verdicts import COLUMNS, VerdictsSummary, outdated, read_verdicts
from grazing_core.seasons import Season
from harness import builders

CHANCES = ["p_grazed", "p_mown", "p_no_activity"]


def verdicts(project, **options):
    detect(project, **options)
    return table(project, "verdicts").set_index("field_id")


def replace_series(project, series):
    builders.supply(project, "imported_series", series)


@pytest.fixture
def project(tmp_path):
    return series_project(tmp_path, meadow_and_fallow())


def test_the_starter_tells_a_meadow_from_a_fallow_and_dates_the_cuts(project):
    rows = verdicts(project)
    assert rows["status"].to_dict() == {"fallow": "suspect", "meadow": "ok"}
    assert rows.loc["meadow", "p_mown"] > 0.7
    assert "no activity, against 1 in 20 overall" in rows.loc["fallow", "reason"]
    assert rows.loc["meadow", "reason"].startswith("Cut between")
    cuts = table(project, "events").query("event == 'mowing'")
    assert cuts["field_id"].tolist() == ["meadow"] * 2
    assert (cuts["date"] - pd.to_datetime([f"2023-{day}" for day in CUTS])).dt.days.abs().max() <= 5
    facts = detect(project)
    assert (facts["model"], facts["validated_here"], facts["seen_in_training"]) == ("starter", False, False)


def test_probabilities_do_not_contradict_each_other(project):
    grazed, mown, none = verdicts(project)[CHANCES].to_numpy().T
    assert (np.maximum(grazed, mown) <= 1 - none + 1e-9).all()
    assert (grazed + mown >= 1 - none - 1e-9).all()


@pytest.mark.parametrize("bands", [["B04", "B08"], ["B02", "B03", "B04", "B08"], ["NDVI"]])
def test_fewer_bands_still_tell_a_meadow_from_a_fallow(tmp_path, bands):
    series = meadow_and_fallow().eval("NDVI = (B08 - B04) / (B08 + B04)")
    rows = verdicts(series_project(tmp_path, series[["field_id", "date", *bands, "clear"]]))
    assert (rows["status"] == "ok").to_dict() == {"fallow": False, "meadow": True}
    assert rows.loc["fallow", "risk"] > 0.15
    assert rows["cuts"].tolist() == [0, 2]
    assert rows["p_grazed"].notna().tolist() == ["B02" in bands] * 2, "without the blue it would be a guess"


def test_series_without_optical_bands_are_refused(tmp_path):
    radar = meadow_and_fallow()[["field_id", "date", "clear"]].assign(VV=-12.0)
    with pytest.raises(InputError, match=r"needs NDVI.*have VV"):
        detect(series_project(tmp_path, radar))


def test_a_lone_series_without_any_field_file_is_judged(tmp_path):
    assert verdicts(builders.project_with(tmp_path, series=sward("a")))["status"].tolist() == ["suspect"]


def test_every_field_and_season_has_a_row(tmp_path):
    series = pd.concat([sward("a", year=2022), sward("a"), sward("cloudy").assign(clear=False)])
    rows = verdicts(builders.project_with(tmp_path, points(["a", "cloudy", "unseen"]), series=series))
    assert len(rows) == 6
    assert rows.loc["cloudy", "reason"].str[:10].tolist() == ["No data fo", "Too cloudy"]
    assert rows.loc["unseen", "reason"].str.startswith("Off the imagery").all()
    assert set(rows.drop("a")["status"]) == {"not assessable"}
    assert rows.drop("a")[[*CHANCES, "risk"]].isna().all(axis=None)


def test_a_project_that_is_all_cloud_gets_rows_and_a_note(tmp_path):
    result = detect(series_project(tmp_path, meadow_and_fallow().assign(clear=False)))
    assert result["statuses"]["not assessable"] == 2
    assert "no clear date" in result.notes[-1]


def test_a_year_with_only_late_scenes_gets_a_warning_and_no_verdict(tmp_path):
    late = sward("a", CUTS, 2022)
    project = series_project(tmp_path, pd.concat([sward("a", CUTS, 2021), late[late["date"].dt.month >= 10]]))
    assert any("no verdict" in note for note in detect(project).notes)
    assert table(project, "verdicts")["status"].tolist() == ["ok", "not assessable"]
    assert set(table(project, "events")["year"]) == {2021}


def test_tiny_polygons_keep_their_rows_and_are_not_scored(tmp_path):
    series = sward("any")
    bands = {band: series[band].to_numpy()[:, None, None] for band in ("B04", "B08")}
    shapes = {
        "strip": builders.plot(8, 0, 4, 200),
        "square": builders.plot(50, 50, 9, 9),
        "field": builders.plot(100, 100, 60, 60),
        "far": builders.plot(9000, 0, 60, 60),
    }
    cube = builders.cube(builders.grid(), series["date"], **bands, clear=True)
    rows = verdicts(builders.project_with(tmp_path, builders.fields(shapes), [cube]))
    assert rows["p_no_activity"].notna().tolist() == [False, False, True, False]
    assert set(rows["status"].drop("field")) == {"not assessable"}
    assert rows["reason"].str[:9].tolist()[:2] == ["Too small"] * 2
    assert rows.loc["far", "reason"].startswith("Off the imagery")


def test_as_of_is_provisional_and_blind_to_later_dates(tmp_path):
    series = meadow_and_fallow()
    whole = series_project(tmp_path / "whole", pd.concat([series, meadow_and_fallow(2024)]))
    cut_off = series_project(tmp_path / "cut", series[series["date"] <= "2023-07-31"])
    early, same = (verdicts(one, as_of="2023-07-31") for one in (whole, cut_off))
    pd.testing.assert_frame_equal(early, same)
    assert early["provisional"].all()
    assert early.loc["fallow", "risk"] > 5 * early.loc["meadow", "risk"]
    assert table(whole, "events")["date"].max() <= pd.Timestamp("2023-07-31")


def test_data_that_stop_in_the_season_give_a_provisional_ranking(tmp_path):
    series = meadow_and_fallow()
    rows = verdicts(series_project(tmp_path, series[series["date"] < "2023-08-25"]))
    assert rows["provisional"].all()
    assert rows["reason"].str.endswith("Provisional, as of 2023-08-21.").all()


def test_how_far_a_season_has_got_is_a_fact_about_each_field(tmp_path):
    series = meadow_and_fallow()
    to_july, late_row = series[series["date"] < "2023-08-01"], sward("late")[58:59]
    before = verdicts(series_project(tmp_path / "before", to_july))
    after = verdicts(series_project(tmp_path / "after", pd.concat([to_july, late_row])))
    assert before["provisional"].all()
    pd.testing.assert_frame_equal(after.drop("late"), before, atol=1e-5)


def test_events_and_cleared_fields_come_from_the_start_of_the_season(project):
    rows = verdicts(project, as_of="2023-06-24")
    assert rows["status"].to_dict() == {"fallow": "not assessable", "meadow": "ok"}
    assert rows.loc["meadow", "reason"].endswith("between 7 and 12 June. Provisional, as of 2023-06-24.")
    assert table(project, "events")["event"].tolist() == ["mowing"]


def test_later_seasons_do_not_change_a_verdict(tmp_path):
    alone = verdicts(series_project(tmp_path / "alone", sward("a", year=2021)))
    later = [sward("a", year=2021), sward("a", CUTS, 2022), sward("b", CUTS, 2022)]
    among = verdicts(series_project(tmp_path / "among", pd.concat(later)))
    pd.testing.assert_frame_equal(among.iloc[:1], alone, atol=1e-5)


def test_may_is_too_early(project):
    assert verdicts(project, as_of="2023-05-31")["reason"].str.startswith("Too early").all()


def test_requiring_grazing_leaves_a_mown_field_uncertain_and_is_remembered(project):
    rows = verdicts(project, require="grazing")
    assert rows["status"].to_dict() == {"fallow": "suspect", "meadow": "uncertain"}
    assert "cannot tell" in rows.loc["meadow", "reason"]
    assert detect(project)["target"] == "not grazed"


def test_a_higher_prevalence_raises_the_chances(project):
    usual, high = verdicts(project), verdicts(project, prevalence="20%")
    odds = [
        rows.loc["fallow", "p_no_activity"] / (1 - rows.loc["fallow", "p_no_activity"])
        for rows in (usual, high)
    ]
    assert odds[1] / odds[0] == pytest.approx((0.2 / 0.8) / (0.05 / 0.95))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"year": 1999}, "Choose one of 2023"),
        ({"as_of": "31/07/2023"}, "YYYY-MM-DD"),
        ({"as_of": "2020-07-31"}, "before the first season"),
        ({"prevalence": 0}, "above 0"),
        ({"require": "sheep"}, "activity or grazing"),
    ],
)
def test_bad_options_are_named(project, options, message):
    with pytest.raises(InputError, match=message):
        detect(project, **options)


def test_one_year_gets_the_verdicts_that_it_gets_among_all(tmp_path):
    project = series_project(tmp_path, pd.concat([meadow_and_fallow(2022), meadow_and_fallow()]))
    one, every = verdicts(project, year=2022), verdicts(project)
    pd.testing.assert_frame_equal(one, every[every["year"] == 2022])
    assert set(verdicts(project, year=2023)["year"]) == {2022, 2023}


def test_new_data_refresh_the_verdicts_and_lift_the_old_limits(project):
    detect(project, year=2023, as_of="2023-07-31", prevalence=0.1)
    first = verdicts_run(project)
    assert verdicts_run(project).id == first.id
    replace_series(project, pd.concat([meadow_and_fallow(), meadow_and_fallow(2024)]))
    assert project.outdated(first)
    summary = verdicts_run(project).summary_as(VerdictsSummary)
    assert (summary.years, summary.as_of, summary.prevalence) == ([2023, 2024], None, 0.1)


def test_a_shorter_season_leaves_out_the_cuts_after_it(project):
    detect(project)
    project.set_season(Season("05-01", "07-31"))
    assert table(project, "events").query("event == 'mowing'")["date"].dt.month.tolist() == [6]
    assert table(project, "verdicts")["p_no_activity"].notna().all()


def test_a_field_that_stops_being_mown_is_found_despite_its_past(tmp_path):
    past = [sward("a", CUTS, year) for year in (2020, 2021, 2022)]
    assert verdicts(series_project(tmp_path, pd.concat([*past, sward("a")])))["status"].iloc[-1] != "ok"


def test_small_batches_in_worker_processes_give_the_same(tmp_path, monkeypatch):
    series = pd.concat([sward(name, CUTS[: seed % 3], seed=seed) for seed, name in enumerate("aZé0_bB")])
    together = verdicts(series_project(tmp_path / "one", series))
    monkeypatch.setattr(batches, "FIELDS_PER_BATCH", 2)
    pd.testing.assert_frame_equal(verdicts(series_project(tmp_path / "many", series)), together, atol=1e-5)


def test_a_newly_declared_column_reaches_stored_verdicts(project, monkeypatch):
    stored = verdicts_run(project)
    monkeypatch.setitem(COLUMNS["verdicts"], "latitude", "float64")
    assert read_verdicts(stored)["latitude"].isna().all()
    assert outdated(project, stored)
    assert table(project, "verdicts")["latitude"].tolist() == [50.5, 50.5]


def test_the_command_prints_json(project, capsys):
    assert (
        cli.main(["detect", str(project.root), "--as-of", "2023-08-31", "--prevalence", "10%", "--json"]) == 0
    )
    printed = json.loads(capsys.readouterr().out)
    assert (printed["as_of"], printed["prevalence"]) == ("2023-08-31", 0.1)


def test_the_starter_runs_without_heavy_libraries(tmp_path):
    project = series_project(tmp_path, meadow_and_fallow())
    script = (
        "import sys, grazing_core; grazing_core.detect(sys.argv[1]); "
        "print([name for name in ('torch', 'numba', 'sklearn') if name in sys.modules])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, project.root], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "[]"
