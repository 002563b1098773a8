"""`repair` gives a way on from a damaged import of series, and says what it costs."""

import pandas as pd
from support.inspections import DATES, inspection_project

import grazing_core as grazing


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
