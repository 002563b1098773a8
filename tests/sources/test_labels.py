import pandas as pd
import pytest
from support.user_files import PLOTS, contents, text_file

import grazing_core as grazing
from grazing_core import InputError
from grazing_core.cli import main
from grazing_core.intake.workflow.preview import unknown_words
from grazing_core.intake.workflow.store import notices
from grazing_core.seasons import Season
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.ids import KnownFields
from grazing_core.sources.tables.labels import read_labels
from grazing_core.sources.units import Hints

CLEAN = [["007", 2021, "grazed and mown"], ["007", 2022, "mown"], ["NA", 2021, "no activity"]]


def read(folder, text, log=None, season=None, **hints):
    known = KnownFields(pd.Series(list(PLOTS)))
    path = text_file(folder / "labels.csv", text)
    _, rows = read_labels(path, known, season or Season(), Hints(**hints), log or Log())
    return rows.sort_values(list(rows))


@pytest.mark.parametrize(
    "text",
    [
        "field_id,year,label\n007,2021,grazed and mown\n007,2022,mown\nNA,2021,no activity",
        "Visits\n\nFIELD ID;Year;Label\n"
        "007 ;2021.0;Mown & Grazed\n;;\n007;2022/23;MOWED.\nna;2021;No_Activity",
        "parcel,2021,2022\n007,grazed+mown,cut\nNA,no activity,",
        "parcel,2020,2021-22,2022/2023\n007,,grazed+mown,cut\nNA,,no activity,",
        "parcel,label 2020,X2021,2022 label (draft)\n007,,grazed+mown,cut\nNA,,no activity,",
        "field_id,year,grazed,mown\n007,2021,yes,1\n007,2022,no,1\nNA,2021,0,FALSE",
        "field_id,date,label\n007,2021-05-20,mown\n"
        "007,2021-08-01,grazed\n007,2022-06-01,mown\nNA,2021-09-01,no activity",
    ],
)
def test_every_layout_gives_the_same_labels(tmp_path, text):
    assert read(tmp_path, text).to_numpy().tolist() == CLEAN


def test_a_date_falls_in_the_season_that_started_before_it(tmp_path):
    rows = read(tmp_path, "field_id,date,label\n007,2022-02-01,mown", season=Season("10-01", "04-30"))
    assert rows["year"].tolist() == [2021]


def test_every_row_left_out_is_logged(tmp_path):
    text = "field_id,year,label\n007,2021,mown\n007,2021,mown\n007,2022,\n,2021,mown\n007,,mown\nX,2021,mown"
    log = Log()
    assert len(read(tmp_path, text + "\nNA,2021,mown\nNA,2021,no activity", log)) == 1
    assert log.table().set_index("row")["action"].to_dict() == {
        **{3: "ignored", 7: "unmatched"},
        **dict.fromkeys([4, 5, 6, 8, 9], "rejected"),
    }


@pytest.mark.parametrize("names", ["date_from,date_to", "start,stop", "event_date,finish"])
def test_an_events_own_dates_come_before_the_date_of_its_record(tmp_path, names):
    events = read(tmp_path, f"field_id,event,date,{names}\n007,grazing,2021-12-01,2021-06-01,2021-06-20")
    assert events[["start", "end"]].astype(str).to_numpy().tolist() == [["2021-06-01", "2021-06-20"]]


def test_events_share_one_date_order(tmp_path):
    text = "field_id,activity,from,to\n007,Grazed,01/06/2021,20/06/2021\nNA,cut,02/05/2021,"
    text += "\nNA,grazing,02/07/2021,01/07/2021"
    log = Log()
    events = read(tmp_path, text, log)
    assert events["event"].tolist() == ["grazing", "mowing"]
    assert events["start"].astype(str).tolist() == ["2021-06-01", "2021-05-02"]
    assert events["end"].isna().tolist() == [False, True]
    assert log.table()["reason"].tolist() == ["it ends before it starts"]


@pytest.mark.parametrize(
    ("text", "hints", "message"),
    [
        ("field_id,label\n007,mown", {}, "--year"),
        ("field_id,year,what\n007,2021,mown", {}, "--label-column"),
        ("field_id,year,label\n007,21,mown", {}, "Row 2 .*not a year"),
        ("field_id,year,label\n007,2021,not grazed", {}, "'not grazed'"),
        ("field_id,year,label\n007,2021,grazed?", {}, "without a known meaning"),
        ("field_id,year,label\n007,2021,hay", {"mapping": ["hay=straw"]}, "'straw'"),
        ("field_id,year,label\n007,2021,hay", {"mapping": ["hay"]}, "WORD=MEANING"),
        ("field_id,event,start,end\n007,grazing,,2021-06-20", {}, "its start is empty"),
        ("field_id;event;date\n007;mowing;01.06.2021, 20.07.2021", {}, "Row 2 .*not a date"),
        ("field_id,event,date\n007,mowing,2021-06-01 2021-07-20", {}, "Row 2 .*not a date"),
        ("field_id,year,label\nX,2021,mown", {}, "None of its ids"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, hints, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **hints)


def test_unknown_words_are_offered_for_mapping(project, tmp_path, capsys):
    path = text_file(tmp_path / "l.csv", "field_id,year,label\n007,2021,Slåtter\nNA,2021,?\n007,2022,Slåtter")
    before = contents(project)
    assert unknown_words(project, path).words == {"Slåtter": 2, "?": 1}
    assert main(["label", str(project.root), str(path)]) == 1
    assert "--map 'Slåtter=" in capsys.readouterr().err
    assert contents(project) == before
    assert main(["label", str(project.root), str(path), "--map", "slåtter=mown", "?=ignore"]) == 0
    assert project.labels()["label"].tolist() == ["mown", "mown"]
    assert notices(project)["action"].tolist() == ["ignored"]


def test_later_files_add_and_correct(project, tmp_path):
    first = text_file(tmp_path / "a.csv", "field_id,year,label\n007,2021,mown\nNA,2021,mown")
    events = text_file(tmp_path / "e.csv", "field_id,event,start\n007,mowing,2021-06-01")
    for path in (first, events):
        grazing.label(project, path)
    before = contents(project)
    assert not any(grazing.label(project, path)["changed"] for path in (first, events))
    assert contents(project) == before
    second = text_file(tmp_path / "b.csv", "field_id,label\nNA,grazed")
    assert grazing.label(project, second, year=2021)["overwritten"] == 1
    assert project.labels()["label"].tolist() == ["mown", "grazed"]
    grazing.label(project, second, year=2021, replace=True)
    assert (len(project.labels()), len(project.events())) == (1, 1)
