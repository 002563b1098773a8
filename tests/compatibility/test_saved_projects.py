"""A simulated project that release 0.1.0 saved still opens, whole.

The archive holds the project, and under `expected` what each export gave at the time.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import grazing_core as grazing
from grazing_core.project.folder import Project


@pytest.fixture
def saved(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def assert_as_saved(found, path):
    expected = pd.read_parquet(path)
    pd.testing.assert_frame_equal(
        pd.DataFrame(found)[expected.columns], expected, atol=1e-4, check_dtype=False
    )


def test_every_result_is_as_it_was_saved(saved):
    tables = sorted(saved.glob("expected/*.parquet"))
    assert len(tables) == 12
    for path in tables:
        assert_as_saved(grazing.table(saved / "project", path.stem), path)
    grazing.repair(saved / "project")
    assert not (saved / "project" / "set-aside").exists()


def test_its_imagery_and_models_give_the_same_results_again(saved):
    project = Project.open(saved / "project")
    with project.runs.transaction():
        for kind in ("series", "verdicts", "grassland"):
            project.runs.withdraw(kind, project.runs.current(kind).id)
    grazing.detect(project)
    grazing.map_grassland(project)
    for what in ("series", "verdicts", "grassland"):
        assert_as_saved(grazing.table(project, what), saved / "expected" / f"{what}.parquet")


def test_a_plan_made_with_an_earlier_model_still_answers_an_appeal(saved):
    plan = grazing.table(saved / "project", "plan")
    report = grazing.report(saved / "project", fields=[plan["field_id"][0]])
    page = Path(report["path"]).read_text(encoding="utf-8")
    assert plan["field_id"][0] in page
    assert "season model" in page
