"""Which model is in use, what is said about it, and the ways back. On simulated farms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from support.labelled_farms import copy_of, labels_table, set_labels
from support.pages import Page
from support.swards import meadow_and_fallow, series_project

import grazing_core as grazing
from grazing_core import InputError, cli, labels
from grazing_core.detection.workflow.models.protocol import Subject, VerdictModel
from grazing_core.detection.workflow.models.season import Starter
from grazing_core.detection.workflow.registry import MODELS
from grazing_core.model_file import Card, read_model, write_model
from grazing_core.project.freshness import MissingDates
from grazing_core.project.series import read_series
from grazing_core.seasons import Season
from harness import builders
from harness.stac_items import planetary
from harness.stac_server import StacServer

CHECKED = "checked against this project"
TRUE_PREVALENCE = 0.25


@dataclass(frozen=True)
class AutumnGreen(VerdictModel):
    """Grass that is browner in October than the labelled fields were shows no activity."""

    title = "autumn rule"
    noise = 0.0

    usual: float

    @staticmethod
    def greenness(subject):
        rows = read_series(subject.series, subject.field_ids())
        rows = rows[rows["date"].dt.month == 10]
        return rows.groupby(["field_id", rows["date"].dt.year.rename("year")])["NDVI"].mean()

    @classmethod
    def fit(cls, lesson):
        return cls(float(cls.greenness(Subject.of_rows(lesson.project, lesson.rows)).mean()))

    def predict(self, subject):
        green = self.greenness(subject)
        green += np.random.default_rng(0).normal(0, self.noise, len(green))
        chances = (0.5 + self.usual - green).clip(0.01, 0.99).rename("p_no_activity").reset_index()
        return Starter().predict(subject).rescored(chances, "Not seen in October.")

    def save(self, path, origin):
        write_model(path, Card("autumn", ("NDVI",), None, origin), {"usual": np.array([self.usual])})

    @classmethod
    def load(cls, path):
        return read_model(path, ["autumn"], lambda card, arrays: cls(float(arrays["usual"][0])))


@pytest.fixture
def autumn(monkeypatch):
    monkeypatch.setitem(MODELS, "autumn", f"{__name__}:AutumnGreen")


@pytest.fixture(scope="module")
def _trained(_labelled, tmp_path_factory):
    project = copy_of(_labelled, tmp_path_factory.mktemp("trained") / "farm")
    run_id = grazing.train(project, "season", folds=3)["run"]
    grazing.detect(project, prevalence=TRUE_PREVALENCE)
    return project, run_id


@pytest.fixture
def trained(_trained, tmp_path):
    """With verdicts by a good season model, and that model's id."""
    return copy_of(_trained[0], tmp_path / "trained"), _trained[1]


def shuffle_labels(project):
    table = labels_table()
    set_labels(project, table.assign(label=np.random.default_rng(0).permutation(table["label"])))


def words(page, project):
    app = Page(page, project).app
    parts = (app.markdown, app.caption, app.info, app.warning)
    return " ".join(part.value for kind in parts for part in kind).replace("\\", "")


def suspects(project):
    return set(grazing.table(project, "verdicts").query("status == 'suspect'")["field_id"])


def test_a_registered_model_is_trained_used_and_shown(labelled, autumn):
    assert cli.main(["train", str(labelled.root), "--model=autumn", "--folds=3"]) == 0
    assert "with the autumn rule" in grazing.detect(labelled).summary
    assert suspects(labelled) == set(labels_table().query("label == 'no activity'")["field_id"])
    assert f"Verdicts by the autumn rule, {CHECKED}" in words("overview", labelled)
    assert "The autumn rule is in use" in words("model", labelled)
    assert "Autumn rule" in Page("model", labelled).widget("selectbox", "Model").options
    assert grazing.table(labelled, "verdicts")[["p_grazed", "p_mown"]].isna().all(axis=None)


def test_a_model_that_learned_shuffled_labels_does_not_take_over(trained):
    project, good = trained
    before = suspects(project)
    assert len(before) == 12
    shuffle_labels(project)
    result = grazing.train(project, "season", folds=3)
    assert not result["in_use"]
    assert "not clearly better than chance" in result.summary
    assert project.runs.current("model").id == good
    assert suspects(project) == before


def test_a_weak_model_that_is_forced_is_never_called_checked_and_can_be_undone(trained):
    project, good = trained
    assert CHECKED in words("overview", project)
    shuffle_labels(project)
    assert grazing.train(project, "season", folds=3, force=True)["in_use"]
    result = grazing.detect(project)
    assert not result["validated_here"]
    assert "in use is not clearly better than chance" in str(result)
    assert CHECKED not in words("overview", project)
    grazing.undo(project)
    assert project.runs.current("model").id == good


def test_a_model_that_is_clearly_worse_on_the_same_labels_does_not_take_over(trained, autumn, monkeypatch):
    project, good = trained
    monkeypatch.setattr(AutumnGreen, "noise", 0.2)
    result = grazing.train(project, "autumn", folds=3)
    assert 0.7 < result["models"]["autumn"]["auc"] < 0.95
    assert "clearly worse than the season model" in result.summary
    assert project.runs.current("model").id == good


def test_a_model_that_no_longer_works_gives_way(trained, autumn, monkeypatch):
    project, _ = trained
    monkeypatch.setattr(AutumnGreen, "noise", 0.2)
    (project.runs.current("model").path / "validation.parquet").write_bytes(b"")
    assert grazing.train(project, "autumn", folds=3)["in_use"]


def test_the_starter_and_any_earlier_model_can_be_put_back(trained):
    project, good = trained
    own = grazing.table(project, "verdicts")
    assert cli.main(["models", str(project.root), "--use", "starter"]) == 0
    assert grazing.detect(project)["model"] == "starter"
    assert [(one["id"], one["in_use"]) for one in grazing.models(project)["models"]] == [(good, False)]
    Page("model", project).click("Put it in use")
    pd.testing.assert_frame_equal(grazing.table(project, "verdicts"), own)
    with pytest.raises(InputError, match=f"Choose one of: starter, {good}"):
        grazing.models(project, use="last week's")


def test_a_model_can_be_applied_to_another_project(trained, _labelled, tmp_path):
    source, _ = trained
    other = copy_of(_labelled, tmp_path / "other")
    set_labels(other, labels_table()[:0])
    assert cli.main(["models", str(other.root), "--from", str(source.root)]) == 0
    result = grazing.detect(other, prevalence=TRUE_PREVALENCE)
    assert (result["model"], result["validated_here"]) == ("season", False)
    assert "withdrawn" not in str(result)
    assert suspects(other) == suspects(source)
    assert "field_id" not in other.runs.current("model").table("validation")
    assert CHECKED not in words("overview", other)
    assert "has not been validated here" in words("model", other)


def test_a_model_that_cannot_read_another_projects_data_is_refused_there(on_chips, tmp_path):
    other = series_project(tmp_path / "other", meadow_and_fallow())
    with pytest.raises(InputError, match="needs B04, B08, which the project's imagery lacks"):
        grazing.models(other, from_project=on_chips)
    assert other.runs.current("model") is None


def test_a_model_of_chips_is_refused_where_only_series_were_fetched(on_chips, tmp_path):
    lean = builders.project_with(tmp_path / "lean", builders.fields({"a": builders.plot(100, 100, 200, 200)}))
    with StacServer() as server:
        planetary(server, "2023-06-01")
        grazing.fetch(lean, 2023, stac_url=server.url, keep="series")
    with pytest.raises(InputError, match=r"trained on chips needs imagery\..* with --keep imagery"):
        grazing.models(lean, from_project=on_chips)
    assert lean.runs.current("model") is None


@pytest.mark.parametrize("way", ["replace", "undo"])
def test_whatever_uses_the_model_says_that_its_labels_were_withdrawn(trained, tmp_path, way):
    project, _ = trained
    if way == "replace":
        labels_table()[8:].to_csv(tmp_path / "fewer.csv", index=False)
        grazing.label(project, tmp_path / "fewer.csv", replace=True)
    else:
        grazing.undo(project, 3)
    said = f"learned from {8 if way == 'replace' else 48} labels, since withdrawn"
    results = [
        grazing.detect(project),
        grazing.models(project),
        grazing.review(project, "0-1", "confirm", reviewer="A"),
        grazing.export(project, "verdicts", tmp_path / "verdicts.csv"),
    ]
    results += [grazing.simulate(project, visit="10%"), grazing.plan(project, visit="10%")]
    assert all(said in str(result) for result in results)
    assert not results[0]["validated_here"]
    assert all(said in words(page, project) for page in ("overview", "fields", "model"))
    assert CHECKED not in words("overview", project)


def test_labels_that_are_only_added_to_are_not_called_withdrawn(trained):
    project, _ = trained
    more = pd.DataFrame({"field_id": ["0-0"], "year": 2022, "label": labels.MOWN})
    set_labels(project, pd.concat([labels_table(), more]))
    assert "withdrawn" not in str(grazing.detect(project))
    assert "The labels have changed" in words("model", project)


def test_training_for_a_find_and_requiring_it_are_one_setting(trained):
    project, _ = trained
    grazing.train(project, "season", target="grazed", folds=3)
    assert grazing.detect(project)["target"] == "not grazed"
    assert grazing.detect(project, require="activity")["target"] == "no activity"
    assert grazing.detect(project)["target"] == "no activity"
    grazing.detect(project, require="grazing")
    assert grazing.train(project, "starter", folds=3)["target"] == "not grazed"


@pytest.mark.parametrize("name", ["overview", "fields", "model"])
def test_a_new_last_day_of_the_season_marks_the_page_with_a_button(trained, name):
    project, _ = trained
    assert "out of date" not in words(name, project)
    project.set_season(Season("04-01", "09-15"))
    assert "out of date. The season has changed." in words(name, project)
    assert not Page(name, project).widget("button", "Update the verdicts").disabled
    grazing.table(project, "verdicts")
    assert "out of date" not in words(name, project)


def test_a_probability_that_validation_does_not_bear_out_is_empty(labelled):
    set_labels(labelled, labels_table().query("label != 'mown'"))
    grazing.train(labelled, "season", folds=3)
    rows = grazing.table(labelled, "verdicts")
    assert rows["p_mown"].isna().all()
    assert rows["p_grazed"].notna().any()
    chances = words("fields", labelled).split("The model's chances:")[1].split(".")[0]
    assert "grazed" in chances
    assert "mown" not in chances


def test_a_stopped_fetch_is_named_where_verdicts_are_provisional(tmp_path):
    series = meadow_and_fallow()
    project = series_project(tmp_path, series[series["date"] < "2023-08-01"])
    with project.runs.create("missing_dates") as draft:
        draft.summary = MissingDates({"Sentinel-2": ["2023-08-05", "2023-08-10"]})
    assert "2 Sentinel-2 dates are missing" in str(grazing.detect(project))
    said = words("overview", project)
    assert "2 Sentinel-2 dates are missing" in said
    assert "2 are provisional: dates are missing" in said
