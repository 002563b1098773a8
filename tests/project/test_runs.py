"""Publishing, replacing and clearing away results and files."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import zarr

from grazing_core import storage
from grazing_core.imagery.zarr_arrays import read_array, write_array
from grazing_core.project import runs
from grazing_core.project.folder import Project

LONG_AGO = (0, time.time() - 2 * storage.ABANDONED_SECONDS)


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project")


def publish(project, kind, value=0, made_from=(), keep=False):
    with project.runs.create(kind, project.runs.ids(*made_from), keep=keep) as draft:
        draft.write_table("values", pd.DataFrame({"value": [value]}))
    return draft.run


def test_a_failed_transaction_publishes_none_of_its_runs(project):
    first = publish(project, "fields")
    with pytest.raises(ZeroDivisionError), project.runs.transaction():
        publish(project, "fields")
        publish(project, "labels", 1 / 0)
    assert project.runs.ids("fields", "labels") == {"fields": first.id, "labels": None}


def test_writers_that_build_on_the_current_run_lose_no_update(project):
    def count(_):
        own = Project.open(project.root)
        with own.runs.transaction():
            publish(own, "count", own.runs.current("count").table("values")["value"].item() + 1)

    publish(project, "count")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(12)))
    assert project.runs.current("count").table("values")["value"].item() == 12


def test_a_run_is_stale_when_a_source_at_any_remove_is_replaced_or_appears(project):
    publish(project, "fields")
    publish(project, "series", made_from=["fields"])
    verdicts = publish(project, "verdicts", made_from=["series"])
    waiting = publish(project, "map", made_from=["model"])
    assert not project.outdated(verdicts)
    assert not project.outdated(waiting)
    publish(project, "fields")
    assert not project.outdated(verdicts), "the same content is no change"
    publish(project, "fields", 1)
    publish(project, "model")
    assert project.outdated(verdicts)
    assert project.outdated(waiting)


def test_replaced_runs_go_after_a_while_unless_a_kept_run_was_made_from_them(project, monkeypatch):
    evidence = publish(project, "verdicts")
    plan = publish(project, "plan", made_from=["verdicts"], keep=True)
    unneeded = publish(project, "verdicts")
    publish(project, "verdicts")
    publish(project, "plan", made_from=["verdicts"], keep=True)
    assert unneeded.path.exists()
    monkeypatch.setattr(runs, "GRACE_SECONDS", -1)
    publish(project, "labels")
    assert [run.path.exists() for run in (unneeded, evidence, plan)] == [False, True, True]
    assert project.as_of(plan).runs.current("verdicts").id == evidence.id


def test_what_killed_commands_left_is_cleared_once_it_is_old(project):
    old = [project.root / "runs/series/old", project.root / f"{storage.UNFINISHED}{'a' * 12}"]
    recent = [project.root / "runs/series/recent", project.root / f"{storage.UNFINISHED}{'b' * 12}"]
    own = project.root / f"{storage.UNFINISHED}novel"
    for folder in (*old, *recent, own):
        folder.mkdir(parents=True)
    for folder in (*old, own):
        os.utime(folder, LONG_AGO)
    publish(project, "labels")
    assert [folder.exists() for folder in (*old, *recent, own)] == [False, False, True, True, True]


def test_a_failed_write_names_the_users_file_and_not_its_draft(tmp_path):
    with pytest.raises(FileNotFoundError) as failure:
        storage.write_text(tmp_path / "absent" / "plan.csv", "")
    assert failure.value.filename == str(tmp_path / "absent" / "plan.csv")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_any_window_of_a_stored_array_is_what_was_written_and_what_zarr_reads(tmp_path, dtype):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 200, (3, 150, 70)).astype(dtype)
    write_array(tmp_path, values, ("time", "y", "x"), 0, {})
    np.testing.assert_array_equal(zarr.open_array(tmp_path, mode="r")[:], values)
    np.testing.assert_array_equal(read_array(tmp_path), values)
    for _ in range(40):
        window = tuple(slice(*sorted(rng.integers(0, size + 1, 2).tolist())) for size in values.shape)
        np.testing.assert_array_equal(read_array(tmp_path, window), values[window])


def test_a_table_in_parts_reads_as_one_and_can_be_taken_over(project):
    with project.runs.create("count") as first:
        for part, value in {"2024.a": 3, "2023.b": 2, "2023.a": 1}.items():
            first.write_table(f"values.{part}", pd.DataFrame({"value": [value]}))
    assert first.run.table("values")["value"].tolist() == [1, 2, 3]
    assert first.run.table("values.2023", filters=[("value", ">", 1)])["value"].tolist() == [2]
    assert first.run.has("values") and not first.run.has("value")
    with project.runs.create("count") as second:
        second.reuse(first.run, "values.2024.a", "before.2024.a")
    assert second.run.table("before")["value"].tolist() == [3] and not second.run.damaged_files()
