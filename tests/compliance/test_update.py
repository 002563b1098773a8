"""An update takes over what has not changed, and must end where a full run does. The series are simulated."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from support.swards import CUTS, points, sward

from grazing_core import detect, import_data, resources, rules, table, undo, update
from grazing_core.compliance.method.rule_file import EXAMPLES, rules_text
from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.workflow import batches, reading
from grazing_core.detection.workflow.models.season import Starter
from grazing_core.project.folder import Project
from grazing_core.seasons import Season
from harness import builders

NAMES, YEARS, LAST_DAY = list("abcd"), (2022, 2023), "2023-07-31"
FIELDS = points(NAMES)
WHOLE = pd.concat(
    [sward(name, CUTS[: seed % 3], year, seed=seed) for seed, name in enumerate(NAMES) for year in YEARS],
    ignore_index=True,
)
SO_FAR = WHOLE[WHOLE["date"] <= LAST_DAY]
NEXT_DAY = WHOLE.loc[WHOLE["date"] > LAST_DAY, "date"].min()
ALL = {(year, number) for year in YEARS for number in (0, 1)}


@pytest.fixture(scope="module", autouse=True)
def _two_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "FIELDS_PER_BATCH", 2)
        patch.setattr(batches, "map_apart", batches.map_tasks)
        yield


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("update")
    project = builders.project_with(folder / "project", FIELDS)
    add(project, SO_FAR)
    (folder / "rules.toml").write_text(rules_text([EXAMPLES[1], EXAMPLES[6]]))
    rules(project, folder / "rules.toml")
    update(project)
    return project.root


@pytest.fixture
def project(template, tmp_path):
    return Project.open(shutil.copytree(template, tmp_path / "project"))


def results(project):
    return {what: table(project, what) for what in ("verdicts", "events", "checks")}


def read_by_update(project, monkeypatch):
    """The batches that an update reads again, once its results are found to be those of a full run."""
    read, tables = set(), reading.ReadingJob.tables

    def noting(job, *arguments):
        read.add((job.batch.year, int(job.batch.label[:3])))
        return tables(job, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(reading.ReadingJob, "tables", noting)
        update(project)
    updated, anew = (
        results(project),
        Project.open(shutil.copytree(project.root, project.root.parent / "anew")),
    )
    for kind in ("verdicts", "checks"):
        anew.runs.make_current(kind, None)
    detect(anew, prevalence=project.runs.current("verdicts").summary["prevalence"])
    for what, rows in results(anew).items():
        pd.testing.assert_frame_equal(updated[what], rows, check_exact=True)
    return read


def add(project, rows):
    rows.to_parquet(file := project.root.parent / "more.parquet")
    import_data(project, file)


def add_date(project, names):
    add(project, WHOLE[(WHOLE["date"] == NEXT_DAY) & WHOLE["field_id"].isin(names)])


def test_a_new_date_has_only_its_season_and_its_fields_read_again(project, monkeypatch):
    before = table(project, "verdicts")
    add_date(project, ["c", "d"])
    assert read_by_update(project, monkeypatch) == {(2023, 1)}
    assert (table(project, "verdicts")["seen_to"] > before["seen_to"]).sum() == 2


def test_an_undo_brings_the_old_results_back(project, monkeypatch):
    before = results(project)
    add_date(project, NAMES)
    update(project)
    undo(project)
    assert read_by_update(project, monkeypatch) == {(2023, 0), (2023, 1)}
    pd.testing.assert_frame_equal(table(project, "checks"), before["checks"], check_exact=True)


def test_a_corrected_old_date_reaches_the_later_seasons(project, monkeypatch):
    old = (SO_FAR["field_id"] == "a") & SO_FAR["date"].between("2022-06-10", "2022-06-25")
    add(project, SO_FAR[old].assign(B08=0.2))
    assert read_by_update(project, monkeypatch) == {(2022, 0), (2023, 0)}


def test_moved_boundaries_are_read_again(project, monkeypatch):
    builders.supply(project, "fields", FIELDS.set_geometry(FIELDS.translate(0, 1)))
    assert read_by_update(project, monkeypatch) == ALL


def test_a_field_that_goes_is_listed_and_the_others_are_not(project, monkeypatch):
    builders.supply(project, "fields", FIELDS[1:])
    assert read_by_update(project, monkeypatch) == ALL
    changes = table(project, "changes")
    assert set(changes["field_id"]) == {"a"} and set(changes["after"]) == {""}


def test_another_model_reads_everything_again(project, monkeypatch):
    assert table(project, "verdicts")["p_no_activity"].notna().all()
    monkeypatch.setattr(
        Starter, "season_model", replace(load_starter().model, season=Season("11-01", "03-31"))
    )
    monkeypatch.setattr(resources, "starter_version", lambda: "another")
    assert read_by_update(project, monkeypatch) == ALL
    assert table(project, "verdicts")["p_no_activity"].isna().all()


def test_another_prevalence_reads_nothing_again(project, monkeypatch):
    before = table(project, "verdicts")["risk"]
    monkeypatch.setattr(reading.ReadingJob, "tables", pytest.fail)
    detect(project, prevalence="20%")
    assert (table(project, "verdicts")["risk"] > before).all()


def test_nothing_is_taken_from_damaged_results(project):
    next(project.runs.current("verdicts").path.glob("gaps.2022.*")).write_bytes(b"damaged")
    detect(project, prevalence="6%")
    assert not project.runs.current("verdicts").damaged_files()


def test_a_season_whose_rows_stop_early_is_over_once_a_later_one_has_begun(tmp_path):
    project = builders.project_with(tmp_path, FIELDS[:1], series=WHOLE[WHOLE["date"] < "2022-08-15"])
    assert table(project, "verdicts")["provisional"].tolist() == [True]
    builders.supply(project, "imported_series", WHOLE[~WHOLE["date"].between("2022-08-15", "2023-03-01")])
    assert table(project, "verdicts")["provisional"].tolist() == [False, False]


def test_batches_without_any_row_in_a_season_are_judged_too(tmp_path):
    series = WHOLE[WHOLE["field_id"].isin(["a", "b"]) & (WHOLE["date"].dt.year == 2023)]
    series = pd.concat([series, sward("c", year=2020)])
    rows = table(builders.project_with(tmp_path, points(list("abcdef")), series=series), "verdicts")
    judged = rows[rows["risk"].notna()]
    assert (len(rows), judged["field_id"].tolist(), judged["year"].tolist()) == (
        12,
        list("abc"),
        [2023, 2023, 2020],
    )
