import re
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

import grazing_core as grazing
from grazing_core.grassland.page import setup
from grazing_core.grassland.views.text import percent
from grazing_core.grassland.workflow.report import report_section
from grazing_core.grassland.workflow.results import latest_estimate
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.resources import ROOT
from grazing_core.sources.vectors import samples
from grazing_core.ui.widgets.text import CONTROLS, in_page_words
from harness import builders


def opened(project, tab=None):
    page = AppTest.from_file(ROOT / "pages" / "grassland_map.py", default_timeout=60)
    page.session_state["project"] = str(project.root)
    if tab:
        page.session_state["grassland tab"] = tab
    assert not page.run().exception
    return page


def figures(page):
    return {metric.label: metric.value for metric in page.metric}


def captions(page):
    return " ".join(caption.value for caption in page.caption).replace("\\", "")


def test_the_page_opens_on_the_map_and_the_slider_moves_its_figures(compared):
    project, result = compared
    page = opened(project)
    before = figures(page)
    assert before["Grass on the map"] == f"{result['grass_ha']:.1f} ha"
    assert len(page.get("deck_gl_json_chart")) == 3
    assert len(page.get("plotly_chart")) == 4
    assert not page.warning
    page.slider[0].set_value(0.99).run()
    after = figures(page)
    assert all(after[name] != before[name] for name in ("Grass on the map", "Accuracy"))
    assert f"At a threshold of 0.99 it is right for {after['Accuracy']}" in captions(page)
    assert "Move the threshold" in page.warning[0].value


def test_the_slider_stays_where_it_is_when_the_same_map_is_made_anew(project):
    page, before = opened(project), project.runs.ids("grassland")
    page.slider[0].set_value(0.3).run()
    grazing.map_grassland(project)
    assert project.runs.ids("grassland") != before and page.run().slider[0].value == 0.3


def test_the_report_of_the_map_has_the_scores_as_the_page_shows_them(compared, tmp_path):
    project, result = compared
    assert "Report" in [button.label for button in opened(project, "New map").get("download_button")]
    assert grazing.report(project, tmp_path / "r.html", only="grassland")["sections"] == ["Grassland map"]
    assert f">{result['models']['svm']['accuracy']:.3f}<" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_map_without_its_comparison_offers_it(project, samples_file, monkeypatch):
    started = []
    monkeypatch.setattr(Job, "start", lambda job, arguments: started.append(arguments))
    result = grazing.map_grassland(project, samples_file, grass="grass", compare=False)
    page = opened(project)
    assert figures(page)["Accuracy"] == percent(result["accuracy"])
    next(button for button in page.button if button.label == "Compare all models").click().run()
    assert started == [["grass-compare", str(project.root)]]


def test_a_percentage_has_the_digits_of_the_tables():
    for right in range(1000, 1999):
        assert percent(right / 2000).replace(".", "") == f"{right / 2000:.3f}%".removeprefix("0.")


def test_the_features_tab_has_the_five_experiments(compared):
    assert len(opened(compared[0], "Features").dataframe[0].value) == 5


def test_an_area_estimate_outlives_other_models_pixel_sizes_and_dates(project, tmp_path):
    grazing.estimate_grass_area(project, points=40)
    sheet = grazing.table(project, "grass-sample").assign(cover="grass")
    sheet[["point_id", "cover"]].to_csv(tmp_path / "sheet.csv", index=False)
    grazing.estimate_grass_area(project, tmp_path / "sheet.csv")
    assert figures(opened(project, "Area estimate"))["Grass, estimated"] == "41.0 ha"
    grazing.map_grassland(project, classifier="rf", resolution=30)
    page = opened(project, "Area estimate")
    assert figures(page)["Grass, estimated"] == "41.0 ha"
    assert page.dataframe[1].value["Seen as grass"].sum() == 40
    earlier = replace(latest_estimate(project), period="2019-01-01 to 2019-12-31")
    with project.runs.create("grass_area") as draft:
        draft.summary = earlier
    page = opened(project, "Area estimate")
    assert "Grass, estimated" not in figures(page)
    assert "other dates" in page.info[0].value and page.dataframe[1].value["Seen as grass"].sum() == 40


def test_a_map_of_the_first_release_is_shown_marked_and_survives_with_its_fieldwork(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "compatibility" / "format-1.zip", tmp_path)
    project = Project.open(tmp_path / "project")
    page = opened(project, "Area estimate")
    assert "out of date" in page.warning[0].value and "Map again" in [button.label for button in page.button]
    before, points = figures(page), grazing.table(project, "grass-sample")
    assert "out of date" not in " ".join(report_section(project).paragraphs)
    page = opened(project, "Area estimate")
    (warning,) = page.warning  # about its few samples, and no longer about its age
    assert warning.value.startswith("From only") and figures(page) == before
    assert "earlier version, and cannot tell" in captions(page)
    points[["point_id"]].assign(cover="grass").to_csv(tmp_path / "sheet.csv", index=False)
    assert grazing.estimate_grass_area(project, tmp_path / "sheet.csv")["points"] == 100


def test_each_option_that_a_message_offers_is_a_control_of_the_page(compared, samples_file):
    sources = [*(ROOT / "grazing_core" / "grassland").glob("[mw]*/*.py"), Path(samples.__file__)]
    text = re.sub(r"`grazing [^`]*`", "", " ".join(path.read_text(encoding="utf-8") for path in sources))
    # These are named only when the value given was wrong, and the page gives none or a right one.
    offered = set(re.findall(r"--[a-z][a-z-]+", text)) - {"--no-map", "--seed", "--threshold"}
    assert len(offered) > 8 and "--" not in in_page_words(" ".join(offered)).replace("\\", "")
    training, saved = opened(compared[0], "New map"), opened(compared[0], "New map")
    training.text_input(key="grass samples file path").set_value(str(samples_file))
    saved.radio[0].set_value("Apply a saved model")
    labels = []
    for page, tab in ((training, "New map"), (saved, "New map"), (opened(compared[0]), "Area estimate")):
        page.session_state["grassland tab"] = tab
        labels += [getattr(element, "label", "") for element in page.run().main]
    assert [flag for flag in offered if not any(label.startswith(CONTROLS[flag]) for label in labels)] == []


def test_the_area_form_passes_on_how_to_read_the_file(compared, samples_file, monkeypatch):
    started = []
    monkeypatch.setattr(Job, "start", lambda job, arguments: started.append(arguments))
    page = opened(compared[0], "Area estimate")
    page.text_input(key="grass reference path").set_value(str(samples_file))
    page.checkbox(key="grass reference own").check()
    page.session_state["grassland tab"] = "Area estimate"
    next(button for button in page.run().button if button.label == "Estimate the area").click()
    page.session_state["grassland tab"] = "Area estimate"
    page.run()
    assert started[0][2:] == [str(samples_file), "--own-sample"]


def test_an_empty_project_is_told_what_to_do(tmp_path):
    assert "has none yet" in opened(builders.project_with(tmp_path)).info[0].value


def test_the_form_starts_on_the_column_that_names_grass(compared, scene, tmp_path):
    coded = scene.samples(30).rename(columns={"cover": "LULC_NAME"})
    coded.insert(0, "code", 1300)
    coded.to_file(tmp_path / "coded.gpkg")
    page = opened(compared[0], "New map")
    page.text_input(key="grass samples file path").set_value(str(tmp_path / "coded.gpkg"))
    page.session_state["grassland tab"] = "New map"
    assert page.run().multiselect[0].value == ["grass"]


@pytest.mark.parametrize("label", ["grass", "--model=x"])
def test_the_form_starts_the_command_with_the_users_labels(scene, tmp_path, monkeypatch, label):
    started = []
    monkeypatch.setattr(Job, "start", lambda job, arguments: started.append(arguments))
    scene.samples(30).replace("grass", label).to_file(tmp_path / "samples.gpkg")
    page = opened(scene.store(tmp_path / "project", ("radar",)))
    page.text_input(key="grass samples file path").set_value(str(tmp_path / "samples.gpkg")).run()
    page.multiselect[0].set_value([label]).run()
    next(button for button in page.button if button.label == "Make the map").click().run()
    assert started[0][2:] == [
        f"--samples={tmp_path / 'samples.gpkg'}",
        "--label-column=cover",
        f"--grass={label}",
    ]


@pytest.mark.parametrize(("asked_later_by", "looks"), [(60, True), (-60, False)])
def test_the_page_looks_for_a_jobs_map_only_until_it_shows_it(compared, monkeypatch, asked_later_by, looks):
    project, looked = compared[0], []
    asked = datetime.fromisoformat(project.runs.current("grassland").created).timestamp() + asked_later_by
    monkeypatch.setattr(Job, "is_running", lambda job: True)
    monkeypatch.setattr(Job, "_read", lambda job, name: {"asked": asked})
    monkeypatch.setattr(setup, "_reload_at_new_map", lambda *arguments: looked.append(arguments))
    opened(project)
    assert bool(looked) == looks
