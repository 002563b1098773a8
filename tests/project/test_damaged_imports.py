"""`repair` gives a way on from a damaged import of series, and says what it costs."""

import pandas as pd
import pytest
from support.inspections import DATES, inspection_project
from support.pages import Page
from support.swards import CUTS, points, sward

import grazing_core as grazing
from harness import builders


def test_a_damaged_import_is_set_aside_whole_and_what_rests_on_it_is_named(tmp_path):
    project = inspection_project(tmp_path / "p", 20)
    plan_id = grazing.plan(project, visits=1)["plan_id"]
    (path,) = project.root.glob("runs/imported_series/*/series-*.parquet")
    later = pd.DataFrame({"field_id": ["007"], "date": DATES[0], "NDVI": 0.4})
    later.to_csv(tmp_path / "later.csv", index=False)
    grazing.import_data(project, tmp_path / "later.csv")
    path.write_bytes(damaged := path.read_bytes()[:-20])

    (note,) = grazing.repair(project).notes
    assert "no longer counts. Run `grazing import` again. The other imports still count" in note
    assert plan_id in note
    assert [kept.read_bytes() for kept in project.root.glob("set-aside/*/series-*")] == [damaged]
    assert grazing.table(project, "series")["field_id"].tolist() == ["007"]
    assert grazing.repair(project)["damaged"] == []
    for what in ("series", "coverage"):
        with pytest.raises(grazing.InputError, match="Leave the plan out"):
            grazing.table(project, what, plan=plan_id)


def test_a_closed_season_whose_series_were_set_aside_keeps_its_results_and_gives_the_way_on(tmp_path):
    series = sward("a", CUTS)
    project = builders.project_with(tmp_path / "p", points({"a": CUTS}), series=series)
    grazing.close(project, year=2023)
    closing = grazing.history(project)["changes"][0]["id"]
    next(project.root.glob("runs/imported_series/*/series-*.parquet")).write_bytes(b"")
    assert "A closed season lacks some of its evidence" in grazing.repair(project).notes[0]
    series.to_csv(tmp_path / "again.csv", index=False)
    grazing.import_data(project, tmp_path / "again.csv")

    assert any("reopen the season" in warning.value for warning in Page("fields", project).app.warning)
    with pytest.raises(grazing.InputError, match="reopen the season"):
        grazing.report(project, fields=["a"])
    with pytest.raises(grazing.InputError, match="reopen the season"):
        grazing.export(project, "series", tmp_path / "series.csv", year=2023)
    assert len(grazing.table(project, "verdicts", year=2023)) == 1
    grazing.undo(project, closing)
    grazing.close(project, year=2023)
    assert grazing.report(project, fields=["a"])["sheets"] == 1
