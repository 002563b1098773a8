"""The simulated landscape holds what its definition promises, and its imagery shows it."""

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from grazing_core.demo.method.definition import CROP, LAND_USES, PASTURES, Definition
from grazing_core.demo.method.farming import CONTINUOUS, LABEL_OF, ROTATIONAL
from grazing_core.demo.method.landscape import Landscape
from grazing_core.demo.method.satellites import Satellites
from grazing_core.imagery.bands import OPTICAL
from grazing_core.imagery.masks import CLEAR_SCENE_CLASSES
from grazing_core.labels import NO_ACTIVITY, PLOUGHED, is_grazed, is_mown

WET_YEAR, DRY_YEAR = 2021, 2022


@pytest.fixture(scope="module")
def full():
    return Landscape.simulate(Definition.load())


@pytest.fixture(scope="module")
def satellites():
    return Satellites.over(Landscape.simulate(Definition.load(small=True)))


def clear_ndvi(satellites, year):
    cubes = satellites.optical(year)
    clear = np.isin(cubes[20]["SCL"], CLEAR_SCENE_CLASSES).repeat(2, axis=1).repeat(2, axis=2)
    scenes = xr.decode_cf(cubes[10])
    return ((scenes["B08"] - scenes["B04"]) / (scenes["B08"] + scenes["B04"])).where(clear)


def pixels_of(satellites, year, land_uses):
    return np.isin(satellites.landscape.land_use_map(year), [LAND_USES.index(use) + 1 for use in land_uses])


def test_there_are_over_500_irregular_fields_that_do_not_overlap(full):
    fields = full.fields()
    assert len(fields) >= 500
    assert fields["field_id"].is_unique
    assert fields.is_valid.all()
    assert fields.union_all().area == pytest.approx(fields.area.sum(), rel=1e-4)
    assert (fields.area / shapely.area(shapely.oriented_envelope(fields.geometry))).median() < 0.92
    assert fields.area.quantile(0.9) > 3 * fields.area.quantile(0.1)


def test_every_land_use_and_way_of_farming_occurs(full):
    truth = full.truth()
    assert sorted(set(truth["year"])) == list(range(2017, 2025))
    assert set(np.unique(full.land_use_map(2017))) == set(range(1, len(LAND_USES) + 1))
    assert set(truth["management"].dropna()) == {*LABEL_OF, PLOUGHED} >= {ROTATIONAL, CONTINUOUS}
    assert truth["label"].isna().equals((truth["land_use"] == CROP) | (truth["management"] == PLOUGHED))


def test_five_to_ten_percent_of_grassland_has_no_activity_each_year(full):
    grass = full.truth().dropna(subset="label")
    assert (grass["label"] == NO_ACTIVITY).groupby(grass["year"]).mean().between(0.05, 0.1).all()


def test_labels_are_a_part_of_the_truth_and_agree_with_the_events(full):
    labels, events = full.labels(), full.events()
    assert len(labels.merge(full.truth())) == len(labels)
    assert labels["field_id"].nunique() < len(full.fields()) / 2
    counts = pd.crosstab([events["field_id"], events["start"].dt.year], events["event"])
    happened = counts.reindex(pd.MultiIndex.from_frame(labels[["field_id", "year"]]), fill_value=0) > 0
    assert happened["mowing"].tolist() == list(is_mown(labels["label"]))
    assert happened["grazing"].tolist() == list(is_grazed(labels["label"]))


def test_a_few_declared_pastures_have_been_ploughed(full):
    last = full.truth().query("year == 2024").merge(full.fields())
    false = last[(last["declared_use"] == "pasture") & (last["land_use"] == CROP)]
    assert 3 <= len(false) <= 25
    assert set(false["field_id"]) < set(full.changes()["field_id"])
    assert set(full.changes()["year"]) == {2019, 2021, 2023}


def test_pastures_that_are_ploughed_late_in_the_last_year_see_no_use_afterwards(full):
    events = full.farming.events.join(full.fields()["declared_use"], on="patch")
    last = events.sort_values("end").groupby("patch").tail(1)
    ploughed = last[last["event"] == "ploughing"]
    assert 5 <= len(ploughed) == (events["event"] == "ploughing").sum()
    assert ploughed["start"].between("2024-08-15", "2024-10-05").all()
    assert (ploughed["declared_use"] == "pasture").all()


def test_grass_samples_lie_on_what_they_name(full):
    fields = full.fields().merge(full.truth().query("year == 2024"))
    inside = full.grass_samples().sjoin(fields.set_geometry(fields.buffer(-8)))
    assert len(inside) > 300
    assert (inside["cover"] == "grass").tolist() == inside["land_use"].isin(PASTURES).tolist()


def test_a_year_is_the_same_whichever_years_were_drawn_before(satellites):
    satellites.optical(WET_YEAR)
    again = Satellites.over(Landscape.simulate(Definition.load(small=True)))
    for size, cube in satellites.optical(DRY_YEAR).items():
        xr.testing.assert_identical(cube, again.optical(DRY_YEAR)[size])
    xr.testing.assert_identical(satellites.radar(DRY_YEAR), again.radar(DRY_YEAR))


def test_scenes_have_twelve_bands_and_both_cloud_and_shadow(satellites):
    cubes = satellites.optical(DRY_YEAR)
    assert {band for cube in cubes.values() for band in cube} == {*OPTICAL, "SCL"}
    infrared, classes = xr.decode_cf(cubes[20])["B8A"], cubes[20]["SCL"]
    shadow, ground, cloud = (float(infrared.where(classes == code).median()) for code in (3, 4, 9))
    assert shadow < 0.75 * ground < ground < cloud


def test_a_dry_summer_browns_the_grass(satellites):
    def late_summer(year):
        ndvi = clear_ndvi(satellites, year).sel(time=slice(f"{year}-07-15", f"{year}-09-15"))
        return np.nanmedian(ndvi.to_numpy()[:, pixels_of(satellites, year, PASTURES)])

    assert 0.75 < late_summer(WET_YEAR) < 0.9
    assert 0.5 < late_summer(DRY_YEAR) < late_summer(WET_YEAR) - 0.04


def test_cuts_show_in_the_imagery_on_their_dates(satellites):
    landscape = satellites.landscape
    ndvi = clear_ndvi(satellites, WET_YEAR)
    painted = landscape.layout.paint(landscape.definition, 10)
    cuts = landscape.farming.events.query(f"event == 'mowing' and start.dt.year == {WET_YEAR}")
    drops = []
    for cut in cuts[cuts["patch"].isin(landscape.fields().index)].itertuples():
        series = pd.DataFrame(ndvi.to_numpy()[:, painted == cut.patch], ndvi["time"]).mean(axis=1).dropna()
        drops.append(series[series.index < cut.start].iloc[-1] - series[series.index >= cut.start].iloc[0])
    assert len(drops) > 10
    assert 0.1 < np.median(drops) < 0.4


def test_radar_tells_wood_from_grass_from_water(satellites):
    cross = satellites.radar(WET_YEAR)["VH"].mean("time").to_numpy()
    wood, grass = (
        np.median(cross[pixels_of(satellites, WET_YEAR, uses)[::2, ::2]]) for uses in (["wood"], PASTURES)
    )
    assert -12 > wood > grass + 2
    assert pixels_of(satellites, WET_YEAR, ["water"])[::2, ::2].flat[cross.argmin()]
