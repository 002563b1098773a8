"""The farmer's report and the auditor's, on simulated series with planted cuts and on real meadows."""

import re
import shutil
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from support.pages import Page
from support.swards import CUTS, points, sward

import grazing_core as grazing
from grazing_core.detection.method.familiarity import LABELS_HELP
from grazing_core.inspection.views.farmer_wording import Wording, with_reasons
from grazing_core.inspection.views.map_drawing import spread_out
from grazing_core.project.folder import Project
from harness import builders
from harness.shared_data import DATA

RULE = '[[rule]]\nname = "Late cut"\nkind = "no mowing"\nto = "{}"\n'
JARGON = r"times as many as chance|from a risk of|out.of.fold|field-season|\bAUC\b|95% interval|\$[a-z]"


def set_rule(project, last_day, **options):
    (file := Path(project).parent / "rules.toml").write_text(RULE.format(last_day))
    grazing.rules(project, file, **options)


@pytest.fixture(scope="module")
def farms(tmp_path_factory):
    cuts = {"early": CUTS, "late": ("07-20",), "theirs": CUTS, "theirs too": ()}
    series = pd.concat([sward(name, days) for name, days in cuts.items()])
    own = {"farm": ["A/1", "A/1", "Neighbour", "Neighbour"], "crop": "<b>hay</b>", "remark": "Watch him"}
    fields = points(cuts).assign(**own, area_ha=1.5)
    root = builders.project_with(tmp_path_factory.mktemp("farms") / "project", fields, series=series).root
    set_rule(root, "06-30")
    return root


@pytest.fixture
def project(farms, tmp_path):
    return shutil.copytree(farms, tmp_path / "project")


def words(project, **options):
    html = Path(grazing.report(project, **options)["path"]).read_text(encoding="utf-8")
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", html, flags=re.S)).split())


def set_wording(project, text):
    (file := project.parent / "wording.toml").write_text(text, encoding="utf-8")
    grazing.report_wording(project, file)


def test_a_farmer_reads_about_their_own_fields_and_nothing_else(project):
    seed = grazing.plan(project, visits=4)["seed"]
    text = words(project, holding="A/1")
    for expected in (
        "about 1 of your 2 fields",
        "1. Field early Please reply",
        "crop: <b>hay</b> 1.50 hectares",
        "Mowing between 7 June and 12 June 2023",
        "No mowing is allowed from 1 April to 30 June. A rule appears not to be met",
        "2. Field late No reply needed",
        "What to send in reply",
        "Contains modified Copernicus Sentinel data 2023",
    ):
        assert expected in text
    assert not re.search(f"theirs|Neighbour|neighbours|Watch him|budget|seed|{seed}", text)
    with pytest.raises(grazing.InputError, match="The holdings are 'A/1', 'Neighbour'"):
        grazing.report(project, holding="Nobody")


def test_the_wording_can_be_translated_and_runs_nothing(project):
    months = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
    set_wording(
        project,
        f'title = "Betrieb $holding {{{{ 7 * 7 }}}} {{say.__class__}} <script>"\nmonths = "{months}"\n'
        'event_between = "$event: $first bis $last."\n[names]\nmowing = "Mahd"\n"this field" = "<i>Schlag"',
    )
    text = words(project, holding="A/1")
    assert "Betrieb A/1 {{ 7 * 7 }} {say.__class__} <script>" in text
    assert "Mahd: 7 Juni bis 12 Juni 2023." in text and "<i>Schlag" in text and "1 Okt" in text
    grazing.undo(project)
    assert "Satellite check" in words(project, holding="A/1")


def test_the_reasons_are_offered_for_translation_and_any_left_in_english_are_named(project):
    grazing.table(project, "checks")
    set_wording(
        project, 'language = "de"\ndate = "$day. $month $year"\nmonths = "1 2 3 4 5 Juni 7 8 9 10 11 12"'
    )
    offered, english = grazing.report_wording(project)["wording"], "Cut between $day1 and $day2."
    assert "still in English" in grazing.report(project, holding="A/1").notes[-1]
    set_wording(project, offered.replace(f'= "{english}"', '= "Gemäht vom $day1. bis $day2."'))
    assert "Gemäht vom 7. bis 12. Juni 2023." in words(project, holding="A/1")
    assert grazing.report_wording(project)["wording"].count(english) == 1


def test_a_translated_sentence_is_not_taken_for_the_start_of_a_longer_one():
    say = Wording.parse('language = "de"\n[reasons]\n"Cut between $day1 and $day2." = "Gemäht bis $day2."')
    longer = "Cut between 12 and 17 June 2024: too close to call for a rule that runs from 1 to 14 June 2024."
    assert say.reason("Cut between 12 and 17 June 2024.") == "Gemäht bis 17 June 2024."
    assert say.reason(longer) == longer and len(say.untranslated([longer])) == 1


def test_a_farmer_is_not_advised_to_train_a_model():
    for text in ("", with_reasons('title = "Ours"', [LABELS_HELP])):
        assert Wording.parse(text).reason(f"It may not be grass. {LABELS_HELP}") == "It may not be grass."


def test_the_chart_s_months_differ_in_any_language():
    say = Wording.parse('months = "janvier février mars avril mai juin juillet août sept oct nov déc"')
    assert [say.short_month(number) for number in (4, 5, 6, 7)] == ["avr", "mai", "juin", "juil"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('titel = "x"', "The nearest is 'title'"),
        ('title = "$seed"', "cannot fill in 'seed'"),
        ('title = "${holding.__class__}"', r"has a \$ without a name"),
        ('[reasons]\n"Cut on $day1." = "Am $tag."', "cannot fill in 'tag'"),
        ("title = 3", "must be text"),
        ('months = "Jan"', "twelve names"),
        ("title = ", "not valid TOML"),
        ('field = "Schlag"\ntitle = "Ihr "Grünland""\n', "the quotes in 'title = \"Ihr"),
    ],
)
def test_a_bad_wording_names_the_line_and_the_fix(project, text, problem):
    with pytest.raises(grazing.InputError, match=problem):
        set_wording(project, text)


def test_an_auditor_needs_no_plan_and_gets_the_measured_errors(project):
    text, scores = words(project, audit=True), Project.open(project).runs.current("verdicts").table("scores")
    used = scores[~scores["found"]]
    assert f"but flagged {used['flagged'].sum()} of {len(used)}" in text
    for expected in ("Not met 2 3.0 hectares", "No plan has been issued", "starter model", "Copernicus"):
        assert expected in text


def test_no_report_speaks_like_a_statistician(project, tmp_path):
    before = words(project)
    grazing.plan(project, visits=3, random_share="50%")
    grazing.table(project, "plan")[["field_id"]].assign(outcome="no activity").to_csv(tmp_path / "seen.csv")
    grazing.outcomes(project, tmp_path / "seen.csv")
    texts = [before, words(project), words(project, audit=True), words(project, holding="Neighbour")]
    assert [re.findall(JARGON, text) for text in texts] == [[]] * 4
    assert "An inspector visited the field" in texts[-1]


def test_a_closed_season_s_reports_outlast_its_rules_and_data(project):
    grazing.close(project, year=2023)
    before = [words(project, holding="A/1"), words(project, audit=True)]
    set_rule(project, "05-01")
    builders.supply(Project.open(project), "imported_series", sward("early"))
    assert [words(project, holding="A/1"), words(project, audit=True)] == before
    assert "Closed the 2023 season" in before[1]
    assert "Late cut</b>: 2 not met" in str(
        [one.proto.body for one in Page("rules", Project.open(project)).app.get("html")]
    )


def test_the_page_offers_a_holding_s_report_and_saves_the_wording(project):
    page = Page("reports", Project.open(project))
    assert page.app.subheader[0].value == "A reply is asked for on 1 of 2 fields"
    page = Page("reports", Project.open(project), {"reports tab": "The farmer's wording"})
    page.set("text_area", "The words", 'title = "Our letter"')
    page.click("Save the wording")
    assert words(project, holding="A/1").startswith("Our letter")


def test_marks_on_one_spot_are_spread_out_and_others_stay():
    centres = np.array([[30.0, 30.0]] * 58 + [[600.0, 400.0]])
    places = spread_out(centres, np.full(59, 8))
    assert pdist(places).min() >= 16 - 1e-9 and places.min() >= 8
    assert (places[[0, -1]] == centres[[0, -1]]).all()


@pytest.mark.skipif(not (DATA / "managed-grassland").exists(), reason="needs the managed-grassland data set")
def test_a_real_season_goes_from_rules_to_a_farmer_s_report(tmp_path):
    folder, project = DATA / "managed-grassland", tmp_path / "real"
    series = pd.read_parquet(folder / "series.parquet")
    series[series["date"].dt.year == 2021].to_parquet(tmp_path / "2021.parquet")
    grazing.init(project, folder / "fields.gpkg")
    grazing.import_data(project, tmp_path / "2021.parquet")
    set_rule(project, "06-14", holding_column="site")
    grazing.export(project, "checks", tmp_path / "checks.csv")
    broken = pd.read_csv(tmp_path / "checks.csv").query("result == 'not met'").iloc[0]
    text = words(project, holding=broken["site"])
    assert f"Field {broken['field_id']} Please reply" in text and broken["reason"] in text
    assert set(re.findall(r"site\d+", text)) == {broken["site"]}
