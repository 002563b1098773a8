"""Series are stored once, merged as they are read, and extracted from imagery only where it is new."""

import numpy as np
import pandas as pd
import pytest

import grazing_core as grazing
from grazing_core.imagery.extraction import ExtractionTask
from grazing_core.imagery.pieces import write_pieces
from grazing_core.project import layers, run
from grazing_core.project.folder import Project
from grazing_core.project.series import load_series, read_series, series_batches, series_ids, series_run
from grazing_core.sources.tables import batches
from harness import builders

IDS = list("abcdef")
DAYS = pd.to_datetime(["2022-12-30", "2023-01-02", "2023-06-01", "2023-06-08"])
ROWS = pd.MultiIndex.from_product([IDS, DAYS], names=["field_id", "date"]).to_frame(index=False)
ROWS = ROWS.assign(NDVI=(0.5 + ROWS.index / 100).astype("float32"), clear=True)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "ROWS_PER_BATCH", 8)
    monkeypatch.setattr(run, "ROWS_PER_GROUP", 3)
    return Project.create(tmp_path / "p")


def bring(project, rows):
    rows.to_parquet(path := project.root.parent / "series.parquet")
    return grazing.import_data(project, path)


def stored_rows(project):
    return sum(len(pd.read_parquet(path)) for path in project.root.glob("runs/*/*/series-*.parquet"))


def assert_rows(series, expected):
    pd.testing.assert_frame_equal(series, expected.reset_index(drop=True))


def test_the_rows_of_several_imports_are_stored_once_and_read_as_one_table(project):
    bring(project, ROWS[ROWS.date < DAYS[3]])
    bring(project, ROWS[ROWS.date == DAYS[3]])
    series = series_run(project)
    assert (stored_rows(project), series_ids(series).tolist()) == (len(ROWS), IDS)
    assert_rows(read_series(series), ROWS)
    assert_rows(pd.concat(series_batches(series), ignore_index=True), ROWS)
    some = ROWS.loc[ROWS.field_id.isin(["b", "e"]) & (ROWS.date >= DAYS[2]), ["field_id", "date", "NDVI"]]
    assert_rows(read_series(series, ["e", "b", "nowhere"], DAYS[2], None, ["NDVI"]), some)
    assert list(read_series(series, [])) == list(ROWS)


def test_bands_of_two_imports_meet_in_one_row(project):
    bring(project, ROWS[["field_id", "date"]].assign(B04=0.05))
    result = bring(project, ROWS.loc[2:, ["field_id", "date"]].assign(B08=0.45))
    assert (result["changed"], result["added"], result["overwritten"]) == (True, 0, 0)
    ndvi = read_series(series_run(project), columns=["NDVI"])["NDVI"]
    assert ndvi.fillna(0).tolist() == pytest.approx([0, 0, *[0.8] * 22])


def test_a_file_that_grows_every_week_does_not_slow_reading_and_can_still_be_taken_back(project):
    weeks = [ROWS[: 21 + week].assign(NDVI=ROWS.NDVI - week / 10) for week in range(4)]
    results = [bring(project, rows) for rows in weeks]
    assert (results[-1]["added"], results[-1]["overwritten"]) == (1, 23)
    assert sum(layer.rows() for layer in layers.layers_of(series_run(project))) <= 2 * len(ROWS)
    assert_rows(load_series(project), weeks[3])
    grazing.undo(project)
    assert_rows(load_series(project), weeks[2])


def test_after_repair_of_a_damaged_import_the_others_remain(project):
    bring(project, ROWS[:4])
    (first,) = project.root.glob("runs/imported_series/*/series-2023.parquet")
    bring(project, ROWS[4:])
    series_run(project)
    first.write_bytes(b"")
    assert "Run `grazing import` again" in grazing.repair(project).notes[0]
    assert_rows(load_series(project), ROWS[4:])


def test_only_new_dates_are_extracted_and_the_series_are_those_of_a_full_extraction(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "ROWS_PER_BATCH", 4)
    fields = builders.fields({name: builders.plot(50 * at, 0, 40, 40) for at, name in enumerate("cab")})
    cube = builders.cube(builders.grid(), DAYS, B04=0.05, B08=0.45)
    whole = load_series(builders.project_with(tmp_path / "whole", fields, [cube]))
    project = builders.project_with(tmp_path / "weekly", fields, [cube.isel(time=slice(3))])
    series_run(project)
    starts, extract = [], ExtractionTask.run
    monkeypatch.setattr(ExtractionTask, "run", lambda task: starts.append(task.start) or extract(task))
    project.add_pieces(write_pieces(cube.isel(time=[3]), project.tiles_folder, "simulated"))
    assert_rows(load_series(project), whole)
    bring(project, ROWS[:1])
    assert load_series(project)["NDVI"].tolist() == pytest.approx([0.5, *[0.8] * 11])
    assert starts == [DAYS[3]]


@pytest.mark.parametrize("at_the_edge", [[3], [0, 1, 2]], ids=["the new date", "all earlier dates"])
def test_a_swath_edge_through_the_fields_gives_the_same_series_week_by_week(tmp_path, at_the_edge):
    """Half of a field is no clear date, whichever day showed the other half."""
    names = ["inside", "on the edge", "outside"]
    fields = builders.fields({name: builders.plot(50 * at, 0, 40, 40) for at, name in enumerate(names)})
    swath = np.ones((len(DAYS), 1, 20))
    swath[at_the_edge, :, 7:] = np.nan
    cube = builders.cube(builders.grid(), DAYS, B04=0.05 * swath, B08=0.45 * swath)
    whole = builders.project_with(tmp_path / "whole", fields, [cube])
    weekly = builders.project_with(tmp_path / "weekly", fields, [cube.isel(time=slice(3))])
    series_run(weekly)
    weekly.add_pieces(write_pieces(cube.isel(time=[3]), weekly.tiles_folder, "simulated"))
    series = load_series(weekly)
    assert series["clear"].tolist() == [True] * 4 + [day not in at_the_edge for day in range(4)] * 2
    assert_rows(series, load_series(whole))
    assert_rows(series_run(weekly).table("coverage"), series_run(whole).table("coverage"))
