"""The markers are written by hand here, so that every result has a known right answer."""

import numpy as np
import pandas as pd
import pytest

from grazing_core.compliance.method import settling
from grazing_core.compliance.method.checking import check
from grazing_core.compliance.method.rules import Kind, Rule
from grazing_core.compliance.method.sightings import Seen
from grazing_core.labels import Find
from grazing_core.seasons import Season

NORTH = Season()
LATE_CUT, BY_JULY = Rule("Late", Kind.NO_MOWING, last="06-14"), Rule("July", Kind.MOWING, last="07-31")
USED, UNPLOUGHED, GRASS = (Rule("", kind) for kind in (Kind.ACTIVITY, Kind.NO_PLOUGHING, Kind.GRASS_COVER))
STANDING = {"status": "suspect", "p_no_activity": 0.4, "p_mown": 0.2, "p_grazed": 0.4}
ARABLE = {"status": "not grassland", "cover": "arable", "cover_reason": "Ploughed.", "event": "ploughing"}


def judged(rule, *windows, cloud=None, until=None, event="mowing", season=NORTH, **verdict):
    """One field in 2023. `windows` are those of its events, and `cloud` a gap without any."""
    start, end = season.bounds(2023)

    def dated(days):
        dates = [pd.Timestamp(f"2023-{day}") for day in days]
        return [day + pd.DateOffset(years=int(day < start and season.crosses_new_year)) for day in dates]

    one_day, seen_to = pd.Timedelta(days=1), dated([until])[0] if until else end
    cuts = windows if event == "mowing" else ()
    gaps = [(start - one_day, start, np.nan), (seen_to, end + one_day, np.nan)]
    gaps += [(*dated(days), 0.95) for days in cuts] + ([(*dated(cloud), 0.0)] if cloud else [])
    row = {"status": "ok", "reason": "As judged.", "p_no_activity": 0.01, "p_mown": 0.9, "p_grazed": 0.2}
    row |= {"cuts": len(cuts), "provisional": bool(until), "seen_to": seen_to}
    row |= {"cover": "grass", "cover_doubt": False, "cover_reason": ""}
    events = pd.DataFrame(map(dated, windows), columns=["earliest", "latest"], dtype="datetime64[ns]")
    tables = (
        pd.DataFrame([row | verdict]),
        events.assign(event=event, confidence=0.95),
        pd.DataFrame(gaps, columns=["earliest", "latest", "cuts"]),
    )
    seen = Seen.of(season, 2023, Find.NO_ACTIVITY, *(table.assign(field_id="a") for table in tables))
    return check(rule, seen).assign(field_id="a", year=2023, settled_by="", settled_at="")


@pytest.mark.parametrize(
    ("rule", "windows", "others", "result", "words"),
    [
        (LATE_CUT, [("06-02", "06-07")], {}, "not met", "Cut between 2 and 7 June 2023"),
        (LATE_CUT, [("06-12", "06-17")], {}, "cannot tell", "12 and 17 June 2023: too close to call"),
        (LATE_CUT, [("06-28", "07-03")], {}, "met", "next was between 28 June and 3 July"),
        (LATE_CUT, [("07-20", "07-25")], {"cloud": ("05-05", "06-25")}, "cannot tell", "5 May and 25 June"),
        (LATE_CUT, [], {"cloud": ("07-01", "08-25"), **STANDING}, "met", "1 April to 14 June 2023"),
        (LATE_CUT, [("06-02", "06-07")], {"p_mown": 0.1}, "cannot tell", "grazed down"),
        (LATE_CUT, [("04-25", "06-10")], {}, "cannot tell", "not confirmed"),
        (LATE_CUT, [("06-02", "06-07")], {"until": "06-07"}, "pending", "end on 7 June"),
        (LATE_CUT, [("06-02", "06-07")], {"until": "06-12"}, "not met", "Cut between"),
        (BY_JULY, [("06-02", "06-07")], {"until": "07-01"}, "met", "Cut between"),
        (BY_JULY, [], {"until": "07-20", **STANDING}, "pending", "end on 20 July"),
        (BY_JULY, [("08-20", "08-25")], {}, "not met", "No cut was seen"),
        (BY_JULY, [], {"cloud": ("06-01", "07-20"), **STANDING}, "cannot tell", "could hide"),
        (BY_JULY, [], {"status": "not assessable"}, "cannot tell", "As judged"),
        (Rule("", Kind.MOWING, "10-15", "12-15"), [], STANDING, "cannot tell", "outside the season"),
        (USED, [], {}, "met", "signs of use"),
        (USED, [], STANDING, "cannot tell", "only a visit can prove it"),
        (USED, [], STANDING | {"p_no_activity": 0.9}, "not met", "only a visit can prove it"),
        (Rule("", Kind.ACTIVITY, within_seasons=3), [], STANDING, "not met", "left standing"),
        (USED, [], {"until": "08-01", **STANDING}, "pending", "1 August"),
        (USED, [], {"status": "uncertain", "p_no_activity": 0.1}, "cannot tell", "too weak"),
        (USED, [("05-01", "05-10")], ARABLE, "cannot tell", "Not grassland"),
        (
            Rule("", Kind.ACTIVITY, last="06-30"),
            [("08-20", "08-25")],
            {"p_grazed": 0.05},
            "not met",
            "No cut",
        ),
        (Rule("", Kind.GRAZING), [], {"p_grazed": 0.95, "p_mown": 0.1}, "met", "signs of grazing"),
        (Rule("", Kind.GRAZING), [("06-02", "06-07")], {"p_grazed": 0.05}, "cannot tell", "looks mown"),
        (UNPLOUGHED, [("03-01", "03-10")], ARABLE, "not met", "Ploughed"),
        (
            Rule("", Kind.NO_PLOUGHING, last="07-31"),
            [("09-01", "09-10")],
            ARABLE,
            "met",
            "1 and 10 September",
        ),
        (Rule("", Kind.NO_PLOUGHING, "08-01"), [("05-01", "05-10")], ARABLE, "cannot tell", "1 and 10 May"),
        (UNPLOUGHED, [], {}, "met", "No bare soil"),
        (UNPLOUGHED, [], {"cloud": ("06-01", "08-15")}, "cannot tell", "could hide ploughing"),
        (
            GRASS,
            [],
            {"status": "not grassland", "cover": "woody", "cover_reason": "Wood."},
            "not met",
            "Wood",
        ),
        (GRASS, [], {"cover_doubt": True, "cover_reason": "Dark."}, "cannot tell", "Dark"),
        (GRASS, [], {"until": "08-01"}, "pending", "1 August"),
    ],
)
def test_a_result_follows_from_the_windows_of_the_markers(rule, windows, others, result, words):
    answer = judged(rule, *windows, **others).iloc[0]
    assert (answer["result"], words in answer["reason"]) == (result, True), answer["reason"]


def test_a_rule_reaches_across_new_year():
    rule, south = Rule("", Kind.NO_MOWING, "12-01", "01-31"), Season("10-01", "04-30")
    assert judged(rule, ("12-28", "01-03"), season=south)["reason"][0] == (
        "Cut between 28 December 2023 and 3 January 2024."
    )
    assert judged(rule, ("02-10", "02-15"), season=south)["result"][0] == "met"


@pytest.mark.parametrize(("first", "last"), [("01-01", None), (None, "12-31"), ("01-01", "12-31")])
def test_days_around_the_season_cover_all_of_it(first, last):
    season = Season("03-01", "10-31")
    assert Rule("", Kind.MOWING, first, last).period(season, 2023) == season.bounds(2023)


@pytest.mark.parametrize("season", [NORTH, Season("10-01", "04-30")])
@pytest.mark.parametrize("days", [("01-01", "12-31"), ("07-01", "06-30"), ("03-01", "02-29")])
def test_a_rule_for_the_whole_year_covers_any_season(season, days):
    assert Rule("", Kind.MOWING, *days).period(season, 2023) == season.bounds(2023)


def test_the_chance_rises_from_met_through_doubt_to_not_met():
    windows = [("06-28", "07-03"), ("06-10", "06-17"), ("06-02", "06-07")]
    met, close, broken = (judged(LATE_CUT, window)["chance"][0] for window in windows)
    assert met < 0.2 < close < 0.85 < broken


@pytest.mark.parametrize(
    ("rule", "windows", "others", "visit", "result", "settled"),
    [
        (USED, [], STANDING, ("grazed", ""), "met", True),
        (USED, [], {}, ("no activity", "2023-09-20"), "not met", True),
        (USED, [], {}, ("no activity", "2023-05-02"), "met", False),
        (USED, [("09-25", "09-30")], {}, ("no activity", "2023-09-20"), "met", False),
        (LATE_CUT, [("06-02", "06-07")], {}, ("grazed", "2023-08-01"), "met", True),
        (LATE_CUT, [("06-02", "06-07")], {}, ("mown", "2023-08-01"), "not met", False),
        (LATE_CUT, [("06-12", "06-17")], {}, ("mown", "2023-06-13"), "not met", True),
        (BY_JULY, [], STANDING, ("mown", "2023-09-01"), "cannot tell", True),
        (BY_JULY, [("07-02", "07-07"), ("09-02", "09-07")], {}, ("no activity", "2023-06-10"), "met", False),
        (UNPLOUGHED, [], {}, ("ploughed", "2023-11-20"), "not met", True),
        (GRASS, [("05-01", "05-10")], ARABLE, ("mown", ""), "met", True),
    ],
)
def test_a_visit_settles_what_it_could_have_seen(rule, windows, others, visit, result, settled):
    visits = pd.DataFrame(
        [("a", 2023, *visit, "now")], columns=[*settling.KEY, "outcome", "visit_date", "entered"]
    )
    answer = settling.settle(
        rule, NORTH, judged(rule, *windows, **others), settling.from_visits(visits)
    ).iloc[0]
    assert (answer["result"], answer["settled_by"] == "visit") == (result, settled)


@pytest.mark.parametrize(
    ("results", "last"),
    [
        (["not met", "not met", "not met"], "not met"),
        (["met", "not met", "not met"], "met"),
        (["met", "not met", "not met", "not met"], "not met"),
        (["not met", "cannot tell", "not met"], "cannot tell"),
        (["not met", "not met"], "cannot tell"),
        (["not met", "not met", "pending"], "pending"),
    ],
)
def test_a_rule_over_three_seasons_is_met_by_any_and_broken_only_by_all(results, last):
    checks = pd.DataFrame({"field_id": "a", "year": range(2020, 2020 + len(results)), "result": results})
    checks = checks.assign(reason="So.", chance=0.5, settled_by="", settled_at="")
    assert (
        settling.across_seasons(Rule("", Kind.ACTIVITY, within_seasons=3), NORTH, checks).iloc[-1].result
        == last
    )


def test_rules_that_one_cause_breaks_count_once_in_the_chance_that_any_is_broken():
    checks = pd.DataFrame(
        {"rule": list("abc"), "kind": ["activity", "mowing", "no ploughing"], "chance": [0.4, 0.5, 0.2]}
    ).assign(field_id="f", year=2023, result=["not met", "cannot tell", "met"])
    (worst,) = settling.any_broken(checks).itertuples()
    assert (worst.rule, worst.chance) == ("a", pytest.approx(1 - 0.5 * 0.8))
