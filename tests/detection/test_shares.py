import numpy as np
import pandas as pd
import pytest
import shapely
from support.swards import meadow_and_fallow, series_project

import grazing_core as grazing
from grazing_core.detection.workflow.shares import with_shares
from harness import builders

DATES = pd.to_datetime(["2023-06-02", "2023-06-12", "2023-06-17", "2023-06-27"])
# Each field is 20 pixels square, and its western columns are cut between the second date and the third.
COLUMNS_CUT = {"whole": 20, "half": 10, "strip": 4, "uncut": 0, "clouded": 20}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    grid = builders.grid(20, 20 * len(COLUMNS_CUT))
    cut = np.concatenate([np.arange(20) < columns for columns in COLUMNS_CUT.values()])
    ndvi = 0.8 - np.array([0, 0, 0.3, 0.2])[:, None, None] * cut
    ndvi = ndvi + np.random.default_rng(0).normal(0, 0.01, (len(DATES), *grid.shape))
    clear = np.ones(ndvi.shape, bool)
    clear[2:, :, 85:] = False
    cube = builders.cube(grid, DATES, B04=0.3 * (1 - ndvi) / (1 + ndvi), B08=0.3, clear=clear)
    shapes = {name: builders.plot(200 * place, 0, 200, 200) for place, name in enumerate(COLUMNS_CUT)}
    shapes |= {"point": shapely.centroid(shapes["whole"]), "elsewhere": builders.plot(9000, 0, 200, 200)}
    return builders.project_with(tmp_path_factory.mktemp("shares"), builders.fields(shapes), [cube])


def shares(project, ids, earliest=DATES[1], latest=DATES[2], sensor="optical"):
    events = pd.DataFrame({"field_id": ids, "year": 2023, "earliest": earliest, "latest": latest})
    return with_shares(project, events.assign(sensor=sensor))["share"].tolist()


def test_a_half_mown_field_shows(project):
    assert shares(project, ["half", "whole", "strip"]) == pytest.approx([0.5, 1, 0.2], abs=0.04)


def test_an_interval_between_images_is_read_from_the_images_around_it(project):
    assert shares(project, ["half"], *pd.to_datetime(["2023-06-13", "2023-06-20"])) == [
        pytest.approx(0.5, abs=0.04)
    ]


def test_there_is_no_share_where_imagery_does_not_show_the_event(project):
    assert np.isnan(shares(project, ["uncut", "clouded", "point", "elsewhere"])).all()
    assert np.isnan(shares(project, ["point"])).all()
    assert np.isnan(shares(project, ["elsewhere"])).all()
    assert np.isnan(shares(project, ["half"], sensor="radar")).all()


def test_there_is_no_share_without_imagery(tmp_path):
    events = grazing.table(series_project(tmp_path, meadow_and_fallow()), "events")
    assert len(events) and events["share"].isna().all()


def test_detect_exports_the_share_of_a_cut(tmp_path):
    days = np.arange(0, 210, 5)
    growth = np.interp(days, [0, 40, 170, 210], [0.6, 0.87, 0.85, 0.7])
    regrowth = np.interp(days, [74, 75, 110], [0, 0.45, 0])
    ndvi = growth[:, None, None] - regrowth[:, None, None] * (np.arange(20) < 10)
    cube = builders.cube(
        builders.grid(), pd.Timestamp("2023-04-01") + pd.to_timedelta(days, "D"), NDVI=ndvi, clear=True
    )
    project = builders.project_with(
        tmp_path, builders.fields({"half": builders.plot(0, 0, 200, 200)}), [cube]
    )
    grazing.detect(project)
    cuts = grazing.table(project, "events").query("event == 'mowing'")
    assert cuts["share"].tolist() == [pytest.approx(0.5, abs=0.04)]
