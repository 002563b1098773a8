"""The machinery between the networks and the events, on built series."""

import numpy as np
import pandas as pd
import pytest
from support.swards import CUTS, points, sward

from grazing_core.detection.method import events
from grazing_core.detection.method.augmentation import Augmenter, Examples
from grazing_core.detection.method.event_training import _at_their_falls
from grazing_core.detection.method.events import Activity, dated_events
from grazing_core.detection.method.observations import BANDS, Observations, clear_rows
from grazing_core.detection.method.plain_cuts import PlainCuts
from grazing_core.detection.method.season_files import load_starter
from grazing_core.seasons import Season


def observed(*swards):
    series = pd.concat(swards)
    return Observations.of(clear_rows(series), points(series["field_id"]), Season())


def with_ndvi(values, step_days):
    dates = pd.date_range("2023-06-01", periods=len(values), freq=f"{step_days}D")
    return observed(pd.DataFrame({"field_id": "f", "date": dates, "NDVI": values}))


def test_a_field_is_read_alike_wherever_the_blocks_end(monkeypatch):
    seen = observed(sward("a", CUTS), sward("b")[30:31], sward("c"), sward("d", CUTS[:1]), sward("e")[40:41])
    detector = load_starter().model.detectors["nine bands"]
    whole = detector.activity(seen, BANDS)
    monkeypatch.setattr(events, "ROWS_PER_BLOCK", 7)
    np.testing.assert_allclose(detector.activity(seen, BANDS).cuts, whole.cuts, atol=1e-6)
    assert whole.cuts.sum(axis=1).round().tolist() == [2, 0, 0, 1, 0]


def test_grazing_ends_with_its_season_and_gives_way_to_a_cut():
    seen = observed(sward("a"), sward("b"))
    cuts, grazing = np.zeros((2, 2, seen.length), np.float32)
    grazing[0, -10:], grazing[1, :60], cuts[1, 50] = 0.5, 0.7, 0.9
    found = dated_events(Activity(cuts, grazing), seen)
    assert found[["owner", "event", "date"]].values.tolist() == [
        [1, "mowing", 50],
        [0, "grazing", seen.length - 10],
        [1, "grazing", seen.day[0]],
    ]
    assert found["confidence"].tolist() == pytest.approx([0.9, 0.5, 0.7])


def test_rounding_errors_do_not_move_a_cut():
    seen = observed(sward("a"), sward("b"))
    cuts = np.zeros((2, seen.length), np.float32)
    cuts[:, 50:52] = [[0.45001, 0.45], [0.45, 0.45001]]
    assert dated_events(Activity(cuts, 0 * cuts), seen)["date"].tolist() == [50, 50]


def test_grazing_between_two_dates_is_one_event_though_a_cut_divides_it():
    seen = with_ndvi([0.8, 0.6], 90)
    cuts, grazing = np.zeros((2, 1, seen.length), np.float32)
    grazing[0, 65:150], cuts[0, 110] = 0.2, 0.9
    assert dated_events(Activity(cuts, grazing), seen)["event"].tolist() == ["mowing", "grazing"]


@pytest.mark.parametrize(
    ("ndvi", "latitude", "found"),
    [
        pytest.param({"06-01": 0.8, "06-11": 0.8, "10-20": 0.8, "04-20": 0.5}, 48, 0, id="across a winter"),
        pytest.param({"11-25": 0.8, "12-05": 0.8, "12-15": 0.5}, 48, 0, id="in a winter alone"),
        pytest.param({"11-25": 0.8, "12-05": 0.8, "12-15": 0.5}, -45, 1, id="in a southern summer"),
        pytest.param({"11-25": 0.8, "12-05": 0.8, "12-15": 0.5}, 36, 1, id="where grass grows in winter"),
        pytest.param({"06-01": 0.8, "06-11": 0.8, "12-05": 0.8, "12-15": 0.5}, 48, 1, id="a sudden fall"),
    ],
)
def test_the_fading_of_winter_is_no_cut(ndvi, latitude, found):
    dates = pd.to_datetime([f"{2023 + (day < '06')}-{day}" for day in ndvi])
    rows = pd.DataFrame({"field_id": "f", "date": dates, "NDVI": ndvi.values()})
    seen = Observations.of(clear_rows(rows), points(["f"], latitude), Season("06-01", "05-31"))
    assert len(dated_events(events.Detector().activity(seen, ()), seen)) == found


@pytest.mark.parametrize("bands", ["nine bands", "NDVI"])
def test_a_long_gap_on_even_grass_is_no_cut(bands):
    lush = sward("a", CUTS[:1])
    seen = observed(lush[~lush["date"].between("2023-07-25", "2023-09-15")])
    found = load_starter().model.detectors[bands].activity(seen, BANDS if bands != "NDVI" else ())
    assert found.cuts[0, 110:].sum() < 0.2


def test_a_gap_counts_its_last_days_and_is_unknown_if_one_of_them_is():
    seen = with_ndvi([0.8] * 4, 30)
    daily = np.zeros((1, seen.length))
    daily[0, seen.day[0] + 2] = daily[0, seen.day[2]] = 1
    daily[0, seen.day[3] - 1] = np.nan
    examples = Examples.of(seen, (), daily)
    np.testing.assert_array_equal(examples.in_gaps(), [0, 1, 1, np.nan])
    np.testing.assert_array_equal(examples.in_gaps(24), [0, 0, 1, np.nan])


def test_a_recorded_cut_moves_to_a_fall_nearby_but_not_to_a_far_one():
    seen = with_ndvi([0.8, 0.8, 0.8, 0.8, 0.5, 0.6, 0.7], 5)
    recorded = pd.DataFrame({"owner": 0, "first": [seen.day[3] - 2, seen.day[0]]})
    assert _at_their_falls(recorded, seen)["first"].tolist() == [seen.day[3] + 1, seen.day[0]]


def test_a_fall_in_two_steps_is_a_plain_cut_and_a_faint_one_on_lush_grass_is_unknown():
    wilting = PlainCuts.of(with_ndvi([0.85, 0.85, 0.77, 0.69, 0.68, 0.72], 3)).daily()
    assert np.nansum(wilting) == 1
    for level, is_unknown in ((0.92, True), (0.7, False)):
        seen = with_ndvi(level - np.array([0, 0, 0.06, 0.06, 0.06]), 5)
        assert np.isnan(PlainCuts.of(seen).daily()[0, seen.day[2]]) == is_unknown


def test_lowland_seasons_keep_their_ndvi_in_the_bands_of_real_ones():
    seen, lowland = observed(sward("a", CUTS)), with_ndvi([0.9, 0.5, 0.7], 5)
    real = Examples.of(seen, BANDS, np.nan_to_num(PlainCuts.of(seen).daily()))
    plain = Examples.of(lowland, (), np.zeros((1, seen.length)))
    values = Augmenter(np.random.default_rng(0)).coloured(plain, real).observations().values
    assert values["NDVI"] == pytest.approx([0.9, 0.5, 0.7], abs=1e-4)
    assert values["B12"][1] > values["B12"][0]


def even_swards(count, step_days):
    dates = pd.date_range("2023-05-01", periods=8, freq=f"{step_days}D")
    seen = observed(
        *(pd.DataFrame({"field_id": str(one), "date": dates, "NDVI": 0.8}) for one in range(count))
    )
    return Examples.of(seen, (), np.zeros((count, seen.length)))


@pytest.mark.parametrize(("step_days", "spreads"), [(5, True), (20, False)])
def test_haze_lingers_only_to_the_same_fields_next_date_if_that_is_soon(step_days, spreads):
    chosen = np.tile(np.isin(np.arange(8), (2, 7)), 30)[:, None]
    hazy = Augmenter(np.random.default_rng(0)).with_spoilt_dates(even_swards(30, step_days), chosen)
    assert np.flatnonzero(hazy.spoilt.reshape(30, 8).any(axis=0)).tolist() == (
        [2, 3, 7] if spreads else [2, 7]
    )


def test_a_veil_lowers_a_whole_season_alike_and_a_second_sensor_only_some_dates():
    def ndvi(**shares):
        copy = Augmenter(np.random.default_rng(0), **shares).varied(even_swards(30, 5))
        return copy.observations().values["NDVI"].reshape(30, 8)

    veil, sensor = (ndvi() - ndvi(**{name: 1}) for name in ("veiled_share", "two_sensor_share"))
    assert veil.mean() > 0.05
    assert (veil.min(axis=1) > 0.8 * veil.max(axis=1)).all()
    assert sensor.min() == 0
    assert 0.2 < (sensor > 0).mean() < 0.6
