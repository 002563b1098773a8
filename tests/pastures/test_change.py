"""Simulated paddocks over three periods."""

import numpy as np
import pandas as pd
import pytest
from support.pastures import CROP, LUSH, ROUGH, ndvi, paddock_project

from grazing_core import cluster_pastures, table
from grazing_core.pastures.method import change
from grazing_core.pastures.method.profiles import never_green
from grazing_core.pastures.method.signals import prepare
from grazing_core.pastures.method.tracking import Snapshot, choose_basis

DATES = pd.date_range("2019-01-05", "2024-12-25", freq="15D")
PERIOD = (DATES.year.to_numpy() - 2019) // 2
KINDS = np.repeat([LUSH, ROUGH, CROP], [50, 40, 30])


def types_of(tmp_path, values, **settings):
    project = paddock_project(tmp_path, values, DATES)
    cluster_pastures(project, **settings)
    found = table(project, "pastures")
    return found["cluster"].to_numpy(int).reshape(3, -1), found


def history(*kinds):
    rng = np.random.default_rng(0)
    return np.choose(PERIOD[:, None], [ndvi(one, DATES, rng) for one in kinds])


@pytest.mark.parametrize("settings", [{}, {"k": 2}, {"k": 5}, {"method": "kmedoids"}, {"method": "kmeans"}])
def test_a_dry_period_changes_nothing(tmp_path, settings):
    values = history(KINDS, KINDS, KINDS) + np.random.default_rng(1).normal(0, 0.02, len(KINDS))
    # The drought leaves lush pasture looking as rough pasture did before it.
    values[PERIOD == 1] *= 0.6
    types, found = types_of(tmp_path, values, **settings)
    assert (types == types[0]).all()
    assert set(found["change"].dropna()) == {"unchanged"}


def test_land_without_types_shows_no_change(tmp_path):
    rng, same = np.random.default_rng(1), np.zeros(200, int)
    _, found = types_of(tmp_path, history(same, same, same) + rng.normal(0, 0.01, 200))
    assert not (found["change"] == "changed").any() and (found["change"] == "uncertain").sum() <= 4


@pytest.mark.parametrize("converted", [3, 20, 35, 50])
def test_conversions_are_found_however_large(tmp_path, converted):
    later = KINDS.copy()
    later[:converted] = CROP
    types, found = types_of(tmp_path, history(KINDS, KINDS, later))
    assert (types == np.array([KINDS, KINDS, later]) + 1).all()
    assert (found["change"] == "changed").sum() == converted


def test_a_type_that_appears_later(tmp_path):
    before = np.where(KINDS == CROP, LUSH, KINDS)
    types, _ = types_of(tmp_path, history(before, before, KINDS))
    assert (types == np.array([before, before, KINDS]) + 1).all()


def test_the_papers_periods_are_matched(tmp_path):
    later = np.roll(KINDS, 4)
    types, _ = types_of(tmp_path, history(KINDS, later, KINDS), paper=True)
    assert (types == np.array([KINDS, later, KINDS]) + 1).all()


def test_change_between_close_types_is_uncertain():
    separation = np.array([[np.nan, 3, 9], [3, np.nan, 9], [9, 9, np.nan]])
    states = change.states(np.array([0, 0, 0, -1]), np.array([0, 1, 2, 1]), separation)
    assert states.tolist() == ["unchanged", "uncertain", "changed", None]


def test_the_changes_export_has_names_and_the_first_period_against_the_last(tmp_path):
    middle, last = KINDS.copy(), KINDS.copy()
    middle[:5], last[3:9] = CROP, CROP
    project = paddock_project(tmp_path, history(KINDS, middle, last), DATES)
    cluster_pastures(project, name=["1=Rye", "3=Oats"])
    rows = table(project, "pasture-changes").query("change == 'changed'").round(0)
    assert rows[["span", "from_period", "to_period", "from_name", "to_name", "fields"]].values.tolist() == [
        ["to the next period", "2019-2020", "2021-2022", "Rye", "Oats", 5],
        ["to the next period", "2021-2022", "2023-2024", "Rye", "Oats", 4],
        ["to the next period", "2021-2022", "2023-2024", "Oats", "Rye", 3],
        ["first to last", "2019-2020", "2023-2024", "Rye", "Oats", 6],
    ]


def test_series_that_stop_early_go_on_like_their_kind():
    values = history(KINDS, KINDS, KINDS)
    values[(DATES > "2020-06-20") & (PERIOD == 0), ::2] = np.nan
    signals = prepare(values[PERIOD == 0].T[:, :, None], 15 * np.arange((PERIOD == 0).sum()), ["NDVI"])
    # Crops were at their peak when last seen, and must not stay there.
    short, whole = (signals.values[KINDS == CROP][start::2, -8:].mean() for start in (0, 1))
    assert short == pytest.approx(whole, rel=0.05)


def test_a_period_of_a_few_months_does_not_define_the_types():
    rng = np.random.default_rng(0)
    labels = [KINDS, np.arange(len(KINDS)) % 3]
    whole, part = (
        np.eye(3)[own] + rng.normal(0, noise, (len(own), 3)) for own, noise in zip(labels, (0.3, 0.01))
    )
    snapshots = [Snapshot(own, places, places) for own, places in zip(labels, (whole, part))]
    assert choose_basis(snapshots, np.array([12, 12])) == 1
    assert choose_basis(snapshots, np.array([12, 5])) == 0


def test_a_few_ponds_do_not_use_up_a_type(tmp_path):
    values = history(KINDS, KINDS, KINDS)[PERIOD == 0]
    values[:, :3] = -0.3
    project = paddock_project(tmp_path, values, DATES[PERIOD == 0])
    assert "Left out: never green, 3" in " ".join(cluster_pastures(project).notes)
    found = table(project, "pastures")
    assert set(found["reason"][:3]) == {"left out: never green"}
    assert (found["cluster"][3:] == KINDS[3:] + 1).all()
    assert not never_green(np.linspace(0.25, 0.45, 100)[:, None]).any()  # dry land is not a pond
