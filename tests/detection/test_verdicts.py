import numpy as np
import pandas as pd
import pytest

from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.labels import Find

CUT = {"cuts": 1, "cut_earliest": pd.Timestamp("2023-06-12"), "cut_latest": pd.Timestamp("2023-06-17")}
SURE_CUT = CUT | {"cut_is_sure": True}
IN_JULY = {"provisional": True, "seen": 0.5, "seen_to": pd.Timestamp("2023-07-15")}


def scores(label, count, **chances):
    return pd.DataFrame({"label": [label] * count, **chances})


def verdict(no_activity, mown=0.95, policy=None, trained_here=False, **markers):
    rule = VerdictRule.from_validation(load_starter().scores, policy or Policy(), trained_here)
    used = 1 - no_activity
    row = {"p_no_activity": no_activity, "p_mown": mown * used, "p_grazed": 0.5 * used, "problem": ""}
    return rule(pd.DataFrame([row | markers])).iloc[0]


def test_a_model_that_knows_nothing_flags_nobody():
    labels = pd.concat([scores("mown", 50), scores("no activity", 50)], ignore_index=True)
    rows = labels.assign(p_no_activity=0.5, p_grazed=0.2, p_mown=0.4, cuts=0, problem="")
    judged = VerdictRule.from_validation(rows, Policy())(rows)
    assert judged["p_no_activity"].tolist() == pytest.approx([0.05] * 100)
    assert "suspect" not in set(judged["status"])


def test_a_model_that_tells_mown_fields_apart_may_call_one_not_grazed():
    parts = [
        scores("mown", 30, p_grazed=0.05, p_mown=0.99, p_no_activity=0.001, cuts=1),
        scores("grazed and mown", 30, p_grazed=0.95, p_mown=0.99, p_no_activity=0.001, cuts=1),
        scores("no activity", 5, p_grazed=0.02, p_mown=0.02, p_no_activity=0.97, cuts=0),
    ]
    rows = pd.concat(parts, ignore_index=True).assign(problem="")
    judged = VerdictRule.from_validation(rows, Policy(Find.NOT_GRAZED))(rows)
    status = judged.groupby("label")["status"].agg(set)
    assert status.to_dict() == {"mown": {"suspect"}, "grazed and mown": {"ok"}, "no activity": {"suspect"}}


@pytest.mark.parametrize("prevalence", [0.01, 0.05, 0.5, 0.95])
def test_a_cut_rules_out_suspect_without_bending_the_probability(prevalence):
    rows = [verdict(0.999, policy=Policy(prevalence=prevalence), **one) for one in ({}, CUT, SURE_CUT)]
    assert [row["status"] for row in rows] == ["suspect", "uncertain", "ok"]
    assert len({row[name] for row in rows for name in ("p_no_activity", "risk")}) == 1
    assert rows[2]["reason"].startswith("Cut between 12 and 17 June, though")


def test_the_reason_cites_the_cut_and_says_when_it_may_have_been_grazing():
    assert verdict(0.01, **SURE_CUT)["reason"] == "Cut between 12 and 17 June."
    assert verdict(0.01, 0.4, **SURE_CUT)["reason"] == "Cut or grazed down between 12 and 17 June."
    by_radar = SURE_CUT | {"cut_sensor": "radar", "cut_latest": pd.Timestamp("2023-07-02"), "cuts": 3}
    assert verdict(0.01, **by_radar)["reason"] == "Cut between 12 June and 2 July, by radar (3 times in all)."


def test_a_gap_forbids_only_suspect():
    rows = [verdict(chance, gap="A gap.") for chance in (0.001, 0.12, 0.9)]
    assert [row["status"] for row in rows] == ["ok", "uncertain", "not assessable"]
    assert np.isnan(rows[-1]["risk"])


def test_a_faint_cut_clears_a_field_only_when_the_season_is_over():
    assert [verdict(0.12, **CUT, **when)["status"] for when in (IN_JULY, {})] == ["uncertain", "ok"]


def test_what_may_be_a_cereal_is_ok_in_mid_season_only_once_a_cut_grew_back():
    unknown = {"cover": "unknown", "cover_reason": "It may be a crop.", "sward_fell": True}
    for cut in (CUT, SURE_CUT | {"cut_sensor": "radar"}):
        assert verdict(0.001, **unknown, **cut, **IN_JULY)["status"] == "uncertain"
        assert verdict(0.001, **unknown, **cut, **IN_JULY, cut_grew_back=True)["status"] == "ok"
        assert verdict(0.001, **unknown, **cut)["status"] == "ok"


def test_what_may_be_trees_is_ok_only_with_a_cut_or_by_a_model_of_these_fields():
    unknown = {"cover": "unknown", "cover_reason": "It may be trees."}
    assert verdict(0.001, **unknown)[["status", "reason"]].tolist() == ["uncertain", "It may be trees."]
    assert verdict(0.001, **unknown, **SURE_CUT)[["status", "reason"]].tolist() == [
        "uncertain",
        "It may have been cut between 12 and 17 June. It may be trees.",
    ]
    assert verdict(0.001, **unknown, **SURE_CUT, sward_fell=True)["status"] == "ok"
    assert verdict(0.001, trained_here=True, **unknown)["status"] == "ok"
    assert verdict(0.001, **unknown, **SURE_CUT, sward_fell=True, cover_doubt=True)["status"] == "uncertain"


def test_a_radar_cut_shows_grass_only_on_a_lush_sward():
    cut = SURE_CUT | {"cut_sensor": "radar", "cover": "unknown"}
    assert [verdict(0.001, **cut, lush_sward=lush)["status"] for lush in (True, False)] == ["ok", "uncertain"]


def test_a_ploughed_field_is_not_grassland_though_it_was_cut_before():
    row = verdict(0.01, **SURE_CUT, cover="arable", cover_reason="Ploughed.")
    assert row[["status", "reason"]].tolist() == ["not grassland", "Ploughed."]
    assert row[["p_no_activity", "risk"]].isna().all()


def test_a_faint_cut_does_not_show_a_thin_canopy_to_be_grass():
    thin = {"cover": "unknown", "thin_canopy": True, "sward_fell": True}
    assert [verdict(0.001, **thin, **cut)["status"] for cut in (CUT, SURE_CUT)] == ["uncertain", "ok"]


def test_a_season_that_says_nothing_is_no_sign_of_use():
    usual = load_starter().scores["label"].eq("no activity").mean()
    assert [verdict(share * usual)["status"] for share in (0.9, 0.4)] == ["uncertain", "ok"]


def test_the_odds_in_a_reason_agree_with_the_chance_beside_it():
    likely, nearly_sure = verdict(0.94), verdict(0.999)
    assert 0.85 < likely["p_no_activity"] < 0.95 < nearly_sure["p_no_activity"]
    assert "About 9 in 10 such" in likely["reason"] and "Over 9 in 10 such" in nearly_sure["reason"]
