import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.swards import CUTS, SPECTRA, points, sward

from grazing_core import InputError
from grazing_core.detection.method import season_files
from grazing_core.detection.method.neighbours import Neighbours, with_neighbours
from grazing_core.detection.method.network import Network, Recipe
from grazing_core.detection.method.season_files import load_model, load_starter, save_model
from grazing_core.detection.method.season_training import fit_season_model
from grazing_core.detection.method.sites import TrainingSites
from grazing_core.evaluation.metrics import auc
from grazing_core.project.folder import Project
from grazing_core.project.series import load_series
from grazing_core.seasons import Season

SOUTH = Season("10-01", "04-30")
HALF_YEAR = pd.Timedelta(days=183)


def southern_farm(count, seed):
    """Fields whose season crosses New Year. Every third is unused, and the others are cut once."""
    random = np.random.default_rng(seed)
    ids = [f"f{number}" for number in range(count)]
    cuts = pd.Series(pd.Timestamp("2023-06-01") + pd.to_timedelta(random.integers(70, size=count), "D"), ids)
    cuts = cuts.drop(ids[::3])
    swards = [
        sward(one, [f"{cuts[one]:%m-%d}"] if one in cuts else [], seed=seed + n) for n, one in enumerate(ids)
    ]
    series = pd.concat(swards).eval("NDVI = (B08 - B04) / (B08 + B04)")[["field_id", "date", "NDVI"]]
    labelled = points(ids, -36, 0.05).assign(
        year=2023, label=["mown" if one in cuts else "no activity" for one in ids]
    )
    events = pd.DataFrame(
        {"field_id": cuts.index, "event": "mowing", "start": cuts.array + HALF_YEAR, "end": pd.NaT}
    )
    return series.assign(date=series["date"] + HALF_YEAR), labelled, events


@pytest.fixture(scope="module")
def model():
    return fit_season_model(*southern_farm(45, 0), SOUTH)


def test_labels_teach_a_season_that_the_starter_refuses(model):
    series, labelled, events = southern_farm(12, 100)
    prediction = model.predict(series, labelled, SOUTH)
    rows = prediction.seasons.merge(labelled, on=["field_id", "year"])
    assert ((rows["p_no_activity"] > 0.5) == (rows["label"] == "no activity")).sum() == 12
    found = prediction.events.merge(events, on=["field_id", "event"])
    assert len(found) == len(prediction.events) == len(events)
    assert (found["date"] - found["start"]).dt.days.abs().max() <= 5


def test_without_dated_events_a_rule_finds_the_cuts():
    series, labelled, events = southern_farm(18, 0)
    found = fit_season_model(series, labelled, None, SOUTH).predict(series, labelled, SOUTH).events
    assert sorted(found["field_id"]) == sorted(events["field_id"])


def test_a_model_gives_no_probability_for_another_season(model):
    series, labelled, _ = southern_farm(3, 0)
    rows = model.predict(series, labelled, Season("07-03", "11-30")).seasons.query("year == 2023")
    assert rows["unfamiliar"].str.contains("10-01 to 04-30").all()
    assert rows["p_no_activity"].isna().all()


def test_too_few_usable_labels_are_named():
    with pytest.raises(InputError, match="Only 6 of the 6"):
        fit_season_model(*southern_farm(6, 0), SOUTH)


def test_a_saved_model_predicts_the_same(model, tmp_path):
    save_model(model, tmp_path / "model")
    series, labelled, _ = southern_farm(4, 7)
    before, after = (
        one.predict(series, labelled, SOUTH).seasons for one in (model, load_model(tmp_path / "model"))
    )
    pd.testing.assert_frame_equal(before, after)


def test_weights_that_do_not_fit_together_are_refused(model, tmp_path):
    classifier = model.classifiers["NDVI"]
    short = replace(classifier, features=classifier.features[1:])
    save_model(replace(model, classifiers={"NDVI": short}), tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model")


def test_a_model_of_the_first_release_still_tells_its_fields_apart(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "compatibility" / "format-1.zip", tmp_path)
    (settings,) = tmp_path.glob("project/runs/model/*/model/season.json")
    old, project = load_model(settings.parent), Project.open(tmp_path / "project")
    save_model(old, tmp_path / "anew")
    as_opened, as_saved = (
        one.predict(load_series(project), project.fields(), project.season).seasons
        for one in (old, load_model(tmp_path / "anew"))
    )
    pd.testing.assert_frame_equal(as_opened, as_saved)
    rows = as_opened.merge(project.labels(), on=["field_id", "year"])
    assert old.simulated
    assert auc(rows["label"] == "no activity", rows["p_no_activity"]) > 0.9


def test_the_starter_is_small_sound_and_real():
    assert sum(path.stat().st_size for path in season_files.STARTER.iterdir()) < 10e6
    assert not load_model(season_files.STARTER / season_files.MODEL_FILE).simulated
    stored = json.loads((season_files.STARTER / season_files.VALIDATION_FILE).read_text())
    assert load_starter().scores["label"].value_counts().to_dict() == stored["counts"]


def test_training_sites_reach_nearby_fields_only():
    sites = TrainingSites.around(points(["a"]).geometry)
    assert sites.contain(points("abc", step=0.005).geometry).tolist() == [True, True, False]


def test_neighbours_are_the_other_fields_nearby_in_that_year():
    seasons = pd.DataFrame({"year": [2022, 2022, 2022, 2023], "longitude": [9, 9.01, 12, 9], "latitude": 50})
    assert Neighbours.of(seasons).total(np.array([[1.0], [9], [5], [7]])).ravel().tolist() == [9, 1, 0, 0]


def test_the_network_reads_the_row_before_but_not_across_seasons():
    inputs = np.random.default_rng(0).choice([-1.0, 1.0], (2000, 1))
    owner = np.arange(len(inputs)) // 5
    changed = (np.diff(inputs[:, 0], prepend=0) != 0) & (np.diff(owner, prepend=-1) == 0)
    network = Network.fit(inputs, owner, changed, Recipe(1, 200, 0.0, 0.0), seed=0)
    assert ((network.predict(inputs, owner) > 0.5) == changed).all()


def chance_of_no_activity(*swards, step=0.001):
    """Of the first field, in 2023."""
    series = pd.concat(swards)
    seasons = load_starter().model.predict(series, points(series["field_id"], step=step), Season()).seasons
    return seasons.set_index(["field_id", "year"]).loc[("a", 2023), "p_no_activity"]


def test_only_grass_nearby_is_a_neighbour():
    alone, meadows = chance_of_no_activity(sward("a")), [sward(name, CUTS) for name in "bcd"]
    crops = pd.concat(meadows)
    crops.loc[crops["date"] > "2023-08-15", list(SPECTRA)] = [
        0.08,
        0.11,
        0.14,
        0.16,
        0.18,
        0.2,
        0.21,
        0.31,
        0.27,
    ]
    assert chance_of_no_activity(sward("a"), crops) == pytest.approx(alone)
    assert chance_of_no_activity(sward("a"), *meadows, step=1) == pytest.approx(alone)
    assert chance_of_no_activity(sward("a"), *meadows) > alone + 0.02
    assert chance_of_no_activity(*map(sward, "abcd")) < alone - 0.02


def test_an_earlier_season_counts_for_more_than_an_older_one():
    def after(first, second):
        return chance_of_no_activity(sward("a", first, 2021), sward("a", second, 2022), sward("a"))

    assert after((), ()) > after(CUTS, ()) > after((), CUTS) > after(CUTS, CUTS)


def test_training_reads_the_fields_around_the_labelled_ones_or_a_sample_of_them():
    places = pd.DataFrame(
        {"field_id": np.arange(2000), "longitude": np.repeat([9, 12], 1000), "latitude": 50}
    )
    assert with_neighbours(places[990:], pd.Series([995])).tolist() == list(range(990, 1000))
    sample = with_neighbours(places, pd.Series([995]))
    assert 995 in sample.tolist() and sample.max() < 1000 and 150 < len(sample) <= 301
