"""The `train` verb, on simulated farms."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from support.labelled_farms import labels_table, set_labels

import grazing_core
from grazing_core import InputError, cli, labels
from grazing_core.detection.method.calibration import Calibration
from grazing_core.detection.method.sites import TrainingSites
from grazing_core.detection.workflow.models import ensemble_training as train_ensemble
from grazing_core.detection.workflow.train.labels import Folds, within_budget
from grazing_core.detection.workflow.train.scores import beats_chance, choose, fold_metrics
from grazing_core.detection.workflow.trained import ModelSummary
from grazing_core.evaluation.metrics import auc
from grazing_core.labels import Find
from grazing_core.project.folder import Project
from harness.builders import fields, plot


def test_auto_compares_three_models_on_the_same_folds_and_keeps_the_best(compared):
    project, result = compared
    run = project.runs.current("model")
    rows = run.table("comparison")
    assert set(rows["model"]) == set(result["models"]) == {"season", "cnn-lstm", "starter"}
    assert (rows.groupby("field_id")["fold"].nunique() == 1).all()
    assert (rows.groupby(rows["field_id"].str[0])["fold"].nunique() == 1).all()
    by_fold = {
        kind: np.mean(
            [auc(f["label"] == labels.NO_ACTIVITY, f["p_no_activity"]) for _, f in own.groupby("fold")]
        )
        for kind, own in rows.groupby("model")
    }
    assert run.summary_as(ModelSummary).aucs == pytest.approx(by_fold)
    assert by_fold[result["model"]] == pytest.approx(max(by_fold.values()))
    assert min(by_fold["season"], by_fold["cnn-lstm"]) > 0.9
    assert "against" in result["reason"]
    assert grazing_core.detect(project)["model"] == result["model"]


def test_the_papers_network_learns_from_other_folds_and_from_mown_fields_only_for_the_grazing_target(
    labelled, monkeypatch
):
    taught, fit = [], train_ensemble.fit
    monkeypatch.setattr(
        train_ensemble, "fit", lambda samples, *a, **k: taught.append(len(samples)) or fit(samples, *a, **k)
    )
    grazing_core.train(labelled, "cnn-lstm", recipe="paper", folds=3, epochs=1)
    assert taught == [24, 24, 24, 36]
    grazing_core.train(labelled, "cnn-lstm", target="grazed", recipe="paper", folds=3, epochs=1)
    assert taught[4:] == [32, 32, 32, 48]


def test_the_starter_is_not_scored_on_its_own_sites(labelled, monkeypatch):
    monkeypatch.setattr(
        TrainingSites,
        "contain",
        lambda self, shapes: shapes.to_crs(32632).bounds["minx"].to_numpy() < 505_000,
    )
    grazing_core.train(labelled, "starter")
    assert set(labelled.runs.current("model").table("validation")["field_id"].str[0]) == set("2345")
    monkeypatch.setattr(TrainingSites, "contain", lambda self, shapes: np.ones(len(shapes), bool))
    with pytest.raises(InputError, match=r"48 of the 48 .* not evidence"):
        grazing_core.train(labelled, "starter")


def test_the_command_prints_the_papers_eight_metrics_for_each_fold(labelled, capsys):
    assert (
        cli.main(["train", str(labelled.root), "--model=cnn-lstm", "--epochs=2", "--folds=2", "--json"]) == 0
    )
    folds = json.loads(capsys.readouterr().out)["folds"]
    assert [fold["fold"] for fold in folds] == ["1", "2"]
    classes = [f"{score}_{kind}" for score in ("precision", "recall") for kind in ("grazed", "no_activity")]
    assert {"accuracy", "f1", "precision", "recall", *classes} <= set(folds[0])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (labels_table()[:0], "no labels"),
        (labels_table()[:10], "Too few labels.* 3 'no activity' and 7"),
        (labels_table().assign(label=labels.GRAZED), "one class only"),
        (labels_table().assign(year=2019), "labels are for 2019, but the project has data for 2023"),
        (labels_table().assign(label=[labels.NO_ACTIVITY] * 8 + [labels.GRAZED] * 40), "lie at one site"),
        (
            labels_table().assign(field_id=lambda rows: "x" + rows["field_id"]),
            "none is among the project's fields",
        ),
    ],
)
def test_labels_that_cannot_train_get_a_clear_message_and_the_model_stays(compared, table, message):
    project, result = compared
    set_labels(project, table)
    with pytest.raises(InputError, match=message):
        grazing_core.train(project)
    assert project.runs.current("model").id == result["run"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forest"}, "Choose one of: auto"),
        ({"folds": 1}, "--folds cannot be 1"),
        ({"splits": True, "variants": True}, "one at a time"),
        ({"epochs": 0}, "--epochs cannot be 0"),
        ({"seed": -1}, "--seed cannot be -1"),
        ({"model": "cnn-lstm", "source": "chips"}, "No labelled field has imagery"),
    ],
)
def test_impossible_options_are_named(labelled, options, message):
    with pytest.raises(InputError, match=message):
        grazing_core.train(labelled, **options)


def test_without_grazed_labels_auto_goes_on_without_the_papers_network(labelled):
    set_labels(labelled, labels_table().replace(labels.GRAZED, labels.MOWN))
    result = grazing_core.train(labelled, recipe="paper", folds=2)
    assert "one class only" in result["left_out"]["cnn-lstm"]
    assert set(result["models"]) == {"season", "starter"}


def test_chips_that_outgrow_memory_give_way_to_series_unless_they_were_asked_for(on_chips, monkeypatch):
    def train_within(labels_that_fit, source):
        monkeypatch.setattr(train_ensemble, "CHIP_BYTES", (labels_that_fit + 0.5) * 12_000)
        result = grazing_core.train(on_chips, "cnn-lstm", source=source, folds=2, epochs=1)
        return on_chips.runs.get("model", result["run"]).summary_as(ModelSummary)

    assert train_within(40, None).inputs == {"cnn-lstm": "series of B04, B08"}
    assert "a random 40 of the 48 labels" in str(train_within(40, "chips").notes)
    with pytest.raises(InputError, match="chips of only 5 fit"):
        train_within(5, "chips")


def test_variants_fill_the_table_and_leave_the_model_alone(on_chips):
    model = on_chips.runs.ids("model")
    table = pd.DataFrame(
        grazing_core.train(on_chips, variants=True, source="series", folds=2, epochs=1)["variants"]
    )
    assert len(table) == 9
    assert table.loc[table["not_run"] != "", "variant"].tolist() == ["No-poly", "Poly-input"]
    assert table.loc[table["not_run"] == "", "accuracy"].between(0, 1).all()
    assert on_chips.runs.ids("model") == model


def test_the_papers_five_splits_hold_out_whole_sites_and_leave_the_model_alone(labelled, monkeypatch):
    taught, fit = [], train_ensemble.Trainer.fit
    monkeypatch.setattr(
        train_ensemble.Trainer,
        "fit",
        lambda self, rows, report: taught.append(frozenset(rows["group"])) or fit(self, rows, report),
    )
    table = pd.DataFrame(grazing_core.train(labelled, splits=True, epochs=3)["splits"]).set_index("split")
    splits = table.drop(["Mean", "Median"])
    assert (splits["trained"] + splits["held_out"]).tolist() == [36] * 5
    assert sorted(splits["trained"]) == sorted(6 * len(sites) for sites in taught)
    assert len(set(taught)) == 5
    assert table.loc["Mean", "accuracy"] == pytest.approx(splits["accuracy"].mean())
    assert labelled.runs.current("model") is None


def test_training_fields_keep_the_papers_distance_from_held_out_ones():
    places = fields({str(i): plot(i * 400, 0, 10, 10) for i in range(120)})
    rows = places.assign(label=[labels.GRAZED, labels.NO_ACTIVITY] * 60, group=np.arange(120) // 12)
    metres = rows.to_crs(32632)
    for split in Folds.make(rows, Find.NO_ACTIVITY, 5, seed=0).splits:
        assert metres.iloc[split.train].distance(metres.iloc[split.test].union_all()).min() > 850
        assert len(split.train) > 80


def test_a_part_of_the_labels_keeps_the_rare_ones_and_weighs_them_back():
    rows = gpd.GeoDataFrame({"label": [labels.NO_ACTIVITY] * 20 + [labels.GRAZED] * 980, "weight": 1.0})
    part = within_budget(rows, pd.Series(1, rows.index), 100, seed=0)
    finds = part["label"] == labels.NO_ACTIVITY
    assert (len(part), finds.sum()) == (100, 20)
    assert np.average(finds, weights=part["weight"]) == pytest.approx(0.02)


def test_calibration_undoes_the_oversampling_of_unused_fields():
    rows = pd.DataFrame({"label": [labels.NO_ACTIVITY, labels.GRAZED] * 500, "weight": [0.1, 0.9] * 500})
    rows = rows.assign(p_grazed=0.5, p_no_activity=0.5)
    calibrated = Calibration.fit(rows)(rows).loc[0, ["p_grazed", "p_no_activity"]]
    assert calibrated.tolist() == pytest.approx([0.9, 0.1], abs=0.005)


def test_validation_scores_the_cnn_lstm_with_its_cuts_and_one_calibration(compared):
    rows = compared[0].runs.current("model").table("comparison").query("model == 'cnn-lstm'")
    uncut, cut = rows[rows["cuts"] == 0].sort_values("vote"), rows[rows["cuts"] > 0]
    assert uncut["p_no_activity"].is_monotonic_decreasing
    assert len(cut) >= 10
    assert (cut["p_no_activity"] < np.interp(cut["vote"], uncut["vote"], uncut["p_no_activity"])).all()


def test_the_papers_first_split_gives_its_published_scores():
    # 27 of 30 grazed and 20 of 29 unused fields are right. Fields that were only mown do not count.
    label = [labels.GRAZED] * 30 + [labels.NO_ACTIVITY] * 29 + [labels.MOWN] * 9
    vote = np.repeat([0.9, 0.1, 0.1, 0.9, 0.1], [27, 3, 20, 9, 9])
    rows = pd.DataFrame(
        {"label": label, "vote": vote, "p_no_activity": 1 - vote, "suspect": False, "fold": 0}
    )
    scores = fold_metrics(rows, Find.NO_ACTIVITY).loc[0, "accuracy":].tolist()
    assert scores == pytest.approx([0.797, 0.794, 0.810, 0.795, 0.750, 0.870, 0.900, 0.690], abs=6e-4)


def test_a_model_cannot_win_by_scoring_only_a_few_easy_fields():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"label": [labels.NO_ACTIVITY, labels.GRAZED] * 50, "fold": 0, "group": np.arange(100) // 10}
    )
    truth = (rows["label"] == labels.NO_ACTIVITY).astype(float)
    noisy = rows.assign(p_no_activity=truth + rng.normal(0, 1, 100))
    choice = choose({"season": noisy, "starter": rows.assign(p_no_activity=truth)[:30]}, Find.NO_ACTIVITY)
    assert (choice.kind, list(choice.left_out)) == ("season", ["starter"])
    choice = choose({"season": noisy, "starter": rows.assign(p_no_activity=truth)[:80]}, Find.NO_ACTIVITY)
    assert (choice.kind, choice.compared) == ("starter", 80)
    assert "Its lead holds" in choice.reason


def test_a_lead_between_two_guesses_is_rarely_said_to_hold():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"label": [labels.NO_ACTIVITY, labels.GRAZED] * 100, "fold": 0, "group": np.arange(200) // 25}
    )
    guesses = (
        {kind: rows.assign(p_no_activity=rng.random(200)) for kind in ("season", "starter")}
        for _ in range(10)
    )
    reasons = [choose(pair, Find.NO_ACTIVITY).reason for pair in guesses]
    assert sum("could be chance" in reason for reason in reasons) >= 8


@pytest.mark.parametrize("count", [20, 48, 400])
def test_guesses_rarely_pass_for_better_than_chance_however_few_the_labels(count):
    rng = np.random.default_rng(0)
    label = np.resize([labels.NO_ACTIVITY, labels.GRAZED, labels.GRAZED, labels.MOWN], count)
    rows = pd.DataFrame({"label": label, "fold": np.arange(count) // 4 % 5})
    guesses = (rows.assign(p_no_activity=rng.random(count)) for _ in range(200))
    assert sum(beats_chance(one, Find.NO_ACTIVITY) for one in guesses) <= 10
    assert beats_chance(rows.assign(p_no_activity=label == labels.NO_ACTIVITY), Find.NO_ACTIVITY)


def test_without_dated_cuts_validation_still_flags_unused_fields(shared_data, tmp_path):
    """At the starter's own sites it cannot lend its cut detector to the folds."""
    folder = shared_data / "managed-grassland"
    grazing_core.init(tmp_path, folder / "fields.gpkg")
    grazing_core.import_data(tmp_path, folder / "series.parquet")
    grazing_core.label(tmp_path, folder / "labels.csv")
    grazing_core.train(tmp_path, "season", folds=3)
    rows = Project.open(tmp_path).runs.current("model").table("validation")
    flagged = rows.groupby("label")["suspect"].mean()
    assert flagged["no activity"] > 0.3
    assert flagged["mown"] < 0.1
